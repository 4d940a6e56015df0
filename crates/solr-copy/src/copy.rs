//! One copy from start to end: the checks, the choice of a way, and the waves of documents.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use mig_core::{Ending, Error, ErrorKind, NodeId, Plan, Result};
use mig_driver_solr::{Changes, Collection, Lanes, Location, Target, persist};
use mig_engine::Rejects;
use serde::{Deserialize, Serialize};

use crate::file::Dump;
use crate::follow::Range;
use crate::input::{Input, Position};
use crate::journal::{Checkpoint, Rejected};
use crate::{Copy, Outcome, Place, Via, checks};

const DEFAULT_WRITERS: RangeInclusive<usize> = 2..=8;
/// Indexing is several times slower than reading.
const READERS_FOR_SOLR: usize = 2;
const MOST_DEFAULT_READERS: usize = 4;

/// Where a copy into a collection stands.
#[derive(Serialize, Deserialize)]
pub(crate) enum State {
    /// The target is fetching segments, none of whose versions that matter is above this.
    Segments(i64),
    Documents(Position),
    Following(Vec<Range>),
    /// A shard is done.
    Sent {
        copied: u64,
        rejected: u64,
    },
}

impl Copy<'_> {
    /// Copies. A `Config` error means that no document was written.
    pub fn run(&self) -> Result<Outcome> {
        let options = &self.options;
        for side in [&self.source, &self.target] {
            if let (Some(rejects), Place::File(file)) = (&options.rejects, side) {
                Rejects::keep_apart(rejects, file)?;
            }
        }
        if options.stage.is_some() {
            self.check_sharding()?;
        }
        let needs_two = options.create || options.follow || options.via == Some(Via::Segments);
        match (&self.source, &self.target) {
            (Place::File(_), Place::File(_)) => {
                Err(Error::config("one side must be a Solr collection"))
            }
            (Place::File(_), _) | (_, Place::File(_)) if needs_two => {
                Err(Error::config("--create, --follow and --via segments need two collections"))
            }
            (_, Place::File(path)) => self.to_file(path),
            (_, Place::Solr(location)) => self.to_collection(location),
        }
    }

    /// Opens the source. `key` is what the target calls its key.
    pub(crate) fn input(&self, key: &str) -> Result<Input> {
        let changes = &self.options.changes;
        let key = changes.rename.iter().find(|(_, new)| new == key).map_or(key, |(old, _)| old);
        let input = Input::open(&self.source, &self.options.selection, key)?;
        input.extracts().iter().try_for_each(|extract| checks::readable(extract, changes))?;
        checks::distinct_names(&input, changes)?;
        if let Input::File(file) = &input
            && file.left_out > 0
        {
            let (source, left_out) = (&self.source, file.left_out);
            (self.say)(&format!("{source} is part of a result: Solr had found {left_out} more."));
        }
        Ok(input)
    }

    /// The user's changes, and the fields to drop as Solr makes them again.
    pub(crate) fn changes(&self, input: &Input) -> Changes {
        let mut changes = self.options.changes.clone();
        changes.exclude.extend(input.extracts().iter().flat_map(|it| it.contents.parts.clone()));
        changes
    }

    pub(crate) fn lanes(&self, input: &Input, target: &Arc<Target>) -> Lanes {
        // Solr indexes a request on one CPU, and more requests than CPUs only make more segments.
        let cpus = if target.location().solr.is_local() {
            cpus()
        } else {
            4 * target.collection.shards.len()
        };
        let count = self
            .options
            .jobs
            .unwrap_or(cpus.clamp(*DEFAULT_WRITERS.start(), *DEFAULT_WRITERS.end()));
        Lanes {
            target: target.clone(),
            changes: self.changes(input),
            count,
            most_rows: self.engine.burst(),
        }
    }

    fn to_file(&self, path: &Path) -> Result<Outcome> {
        refuse_other_format(path)?;
        let (input, job) = (self.input("")?, self.job());
        let (dump, position) = Dump::open(path, &job, self.changes(&input))?;

        let readers = self.options.jobs.unwrap_or(cpus().min(MOST_DEFAULT_READERS));
        let write = |plan: &mut Plan, source| _ = plan.destination(source, dump.clone());
        let outcome =
            self.send(&input, position, readers, write, |it| dump.checkpoint(&job, it))?;
        if outcome.complete {
            dump.publish()?;
        }
        Ok(outcome)
    }

    fn to_collection(&self, location: &Location) -> Result<Outcome> {
        let (input, target) = self.open_both(location)?;
        let mut held = target.collection.indexes()?;
        checks::apart(&input, &target.collection, &held)?;
        checks::fits(&input, &target, &self.options.changes)?;
        if let Some(stage) = self.options.stage {
            return self.run_stage(stage, &input, &Arc::new(target));
        } else if self.options.follow {
            self.check_following(&input, &target)?;
        }
        let mut checkpoint = Checkpoint::lock(self)?;
        let (target, mut state) = (Arc::new(target), checkpoint.load()?);

        if let Some(State::Segments(newest)) = state.take_if(|it| matches!(it, State::Segments(_)))
        {
            crate::segments::undo(&target, newest).map_err(after_writing)?;
            held = target.collection.indexes()?;
        }
        let was_empty = state.is_none() && held.iter().all(|index| index.num_docs == 0);
        let fetched = self.try_segments(&input, &target, &held, &mut checkpoint)?;
        let outcome = match (fetched, state) {
            (_, state) if self.options.follow => {
                self.follow(input, &target, &mut checkpoint, state, fetched)
            }
            (Some(copied), _) => {
                // An earlier run's list of rejected documents is no longer true.
                checkpoint
                    .clear()
                    .and_then(|()| Rejected::open(self, 0))
                    .map(|_| Outcome { via: Via::Segments, ..finished(copied, 0) })
            }
            (None, state) => self.by_documents(&input, &target, &mut checkpoint, state),
        };
        Ok(Outcome { was_empty, ..outcome.map_err(after_writing)? })
    }

    /// Nothing is created for a source that is refused. Otherwise both are looked at side by side.
    fn open_both(&self, location: &Location) -> Result<(Input, Target)> {
        let open =
            || Target::open(Collection::open(location)?, self.options.target_schema.as_deref());
        match self.source {
            Place::File(_) => open().and_then(|target| Ok((self.input(&target.key)?, target))),
            Place::Solr(_) if self.options.create => {
                let input = self.input("")?;
                self.create(&input.extracts()[0].collection, location)?;
                Ok((input, open()?))
            }
            Place::Solr(_) => std::thread::scope(|scope| {
                let (target, input) = (scope.spawn(open), self.input(""));
                Ok((input?, target.join().expect("opening a target does not panic")?))
            }),
        }
    }

    fn by_documents(
        &self,
        input: &Input,
        target: &Arc<Target>,
        checkpoint: &mut Checkpoint,
        state: Option<State>,
    ) -> Result<Outcome> {
        let outcome = self.deliver(input, target, checkpoint, state, Position::default())?;
        if !outcome.complete {
            return Ok(outcome);
        }
        let held = target.committed_count(least_held(input, &outcome))?;
        checkpoint.clear()?;
        confirm(input, target, held, outcome)
    }

    /// Sends the documents from the checkpoint on, or else from `start`.
    pub(crate) fn deliver(
        &self,
        input: &Input,
        target: &Arc<Target>,
        checkpoint: &mut Checkpoint,
        state: Option<State>,
        start: Position,
    ) -> Result<Outcome> {
        let position = match state {
            Some(State::Documents(position)) if target.committed_count(0)? >= position.copied => {
                position
            }
            Some(_) => {
                (self.say)(
                    "Starting over: the target no longer holds what the interrupted copy wrote.",
                );
                start
            }
            None => start,
        };
        checkpoint.save(&State::Documents(position.clone()))?;
        let lanes = self.lanes(input, target);
        let write = |plan: &mut Plan, source| lanes.add_to(plan, source);
        let save = |position: &Position| checkpoint.save(&State::Documents(position.clone()));
        self.send(input, position, READERS_FOR_SOLR, write, save)
    }

    /// Runs a plan for each wave, and saves the position between two.
    fn send(
        &self,
        input: &Input,
        start: Position,
        readers: usize,
        write: impl Fn(&mut Plan, NodeId),
        mut save: impl FnMut(&Position) -> Result<()>,
    ) -> Result<Outcome> {
        if start.read() > 0 {
            (self.say)(&format!("Resuming after {} documents.", start.read()));
        }
        let waves = input.waves(&self.source, &start, readers, &self.options)?;
        let rejected = Rejected::open(self, start.rejected)?;
        let name = self.target.to_string();
        let report = rejected.listen(&self.engine).run_parts(&name, |done| {
            let (copied, failed) = (start.copied + done.created, start.rejected + done.failed);
            let position = Position { cursor: waves.cursor(), copied, rejected: failed };
            rejected.settle()?;
            if waves.is_done(position.read()) {
                return Ok(None);
            } else if done.total() > 0 {
                save(&position)?;
            }
            let mut plan = Plan::new(&name);
            let source = plan.source(waves.next(position.read()));
            write(&mut plan, source);
            Ok(Some(plan))
        });
        rejected.settle()?;
        if let Some(error) = report.error {
            return Err(after_writing(error));
        }
        let outcome =
            finished(start.copied + report.tally.created, start.rejected + report.tally.failed);
        let complete = report.ending == Ending::Complete;
        if complete {
            self.look_again(input).map_err(after_writing)?;
        }
        Ok(Outcome { complete, ..outcome })
    }

    /// A live source may have gained what the reads did not ask for.
    fn look_again(&self, input: &Input) -> Result<()> {
        for before in input.extracts() {
            let Some(now) = persist(|| before.changed())? else { continue };
            checks::readable(&now, &self.options.changes)?;
            if !before.reads_all_of(&now) {
                let place = &now.collection.location;
                return Err(Error::fatal(format!(
                    "{place} gained child documents or a new kind of field during the copy"
                ))
                .with_hint("copy it again"));
            }
        }
        Ok(())
    }
}

/// Checks a finished copy against the number of documents that the target now holds.
pub(crate) fn confirm(
    input: &Input,
    target: &Target,
    held: u64,
    outcome: Outcome,
) -> Result<Outcome> {
    if held < least_held(input, &outcome) {
        let (place, copied) = (target.location(), outcome.copied);
        return Err(Error::fatal(format!("{place} took {copied} documents but holds only {held}"))
                .with_hint("keys come twice, or an update processor drops documents; `solrcp verify` names them"));
    }
    Ok(outcome)
}

/// Only in a file that is no dump may a key come twice.
fn least_held(input: &Input, outcome: &Outcome) -> u64 {
    if matches!(input, Input::File(file) if !file.is_dump) { 0 } else { outcome.copied }
}

fn cpus() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub(crate) fn finished(copied: u64, rejected: u64) -> Outcome {
    Outcome { via: Via::Documents, copied, deleted: 0, rejected, complete: true, was_empty: false }
}

/// Once something may have been written, nothing counts as a refusal.
pub(crate) fn after_writing(error: Error) -> Error {
    error.with_kind(ErrorKind::Fatal)
}

/// A dump is JSON Lines, which must not pass for another format.
fn refuse_other_format(path: &Path) -> Result<()> {
    let name = path.to_string_lossy().to_lowercase();
    let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
    match [".csv", ".tsv", ".xml", ".xlsx", ".parquet", ".zip"]
        .iter()
        .find(|it| name.ends_with(**it))
    {
        Some(ending) => Err(Error::config(format!("solrcp writes JSON Lines, not {ending}"))
            .with_hint("name the file .jsonl, .jsonl.gz or .jsonl.zst; dbcopy writes tables")),
        None => Ok(()),
    }
}
