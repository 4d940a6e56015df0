//! Keeps a target in step with a live source, round after round, until it is asked to stop.
//!
//! A round compares the source's keys and versions with a ledger of what was sent. That depends on
//! no clock and on no order of commits.

mod echo;
mod ledger;
mod sync;

use std::sync::Arc;
use std::time::{Duration, Instant};

use echo::Echo;
pub(crate) use ledger::Range;
use ledger::{Ledger, UNSURE};
use mig_core::{Error, Result};
use mig_driver_solr::{Extract, Kind, Lanes, Selection, Target, persist};
use mig_engine::Engine;
use sync::Part;

use crate::copy::State;
use crate::input::Input;
use crate::journal::{Checkpoint, Rejected};
use crate::{Copy, Outcome, Via, checks};

const PAUSE: Duration = Duration::from_millis(500);
const LAG_LINE_EVERY: Duration = Duration::from_secs(5);
/// One range in turn is listed whole this often, in case a clock has jumped.
const AUDIT_EVERY: Duration = Duration::from_secs(10);
/// How long a drain waits for the source to commit what it has accepted.
const COMMIT_WAIT: Duration = Duration::from_secs(16);

struct Follower<'a, 'b> {
    copy: &'a Copy<'b>,
    /// It is never cancelled: a request to stop is met by draining.
    engine: Engine,
    extracts: Vec<Arc<Extract>>,
    key: String,
    key_kind: Kind,
    lanes: Lanes,
    ledger: Ledger<'a>,
    echo: Echo,
    rejected: Rejected,
    is_first: bool,
    outcome: Outcome,
    last_line: Instant,
}

impl Copy<'_> {
    pub(crate) fn check_following(&self, input: &Input, target: &Target) -> Result<()> {
        for extract in input.extracts() {
            let (place, key) = (&extract.collection.location, extract.ordered_key());
            let Some((key, _)) = key.filter(|_| extract.schema.has_versions()) else {
                let needs = "a readable `_version_`, and a uniqueKey of strings or integers";
                return Err(Error::config(format!("to be followed, {place} needs {needs}")));
            };
            if self.options.changes.apply(key) != Some(&target.key) {
                return Err(Error::config(format!(
                    "to follow deletions, `{key}` must be the target's uniqueKey"
                )));
            }
        }
        Ok(())
    }

    /// `fetched` is how many documents have just come by segments.
    pub(crate) fn follow(
        &self,
        input: Input,
        target: &Arc<Target>,
        checkpoint: &mut Checkpoint,
        state: Option<State>,
        fetched: Option<u64>,
    ) -> Result<Outcome> {
        let ranges = match state {
            Some(State::Following(ranges)) if fetched.is_none() => Some(ranges),
            _ => None,
        };
        let (is_resumed, rejected) = (ranges.is_some(), Rejected::open(self, 0)?);
        let (key, key_kind) = input.extracts()[0].ordered_key().expect("it was checked");
        let via = fetched.map_or(Via::Documents, |_| Via::Segments);
        let ledger = Ledger::open(checkpoint, ranges)?;
        let mut follower = Follower {
            copy: self,
            engine: rejected.listen(&self.engine.detached()),
            extracts: input.extracts().to_vec(),
            key: key.into(),
            key_kind,
            lanes: self.lanes(&input, target),
            echo: Echo::of(&ledger)?,
            ledger,
            rejected,
            is_first: true,
            outcome: Outcome {
                via,
                copied: fetched.unwrap_or(0),
                deleted: 0,
                rejected: 0,
                complete: true,
                was_empty: false,
            },
            last_line: Instant::now(),
        };
        if is_resumed {
            follower.check_ledger()?;
        }
        if fetched.is_some() || self.options.delete_missing {
            follower.enter_target(fetched.is_some())?;
        }
        follower.ledger.publish()?;
        follower.run()
    }
}

impl Follower<'_, '_> {
    fn check_ledger(&mut self) -> Result<()> {
        let arrived =
            |index| Ok(self.ledger.load(index)?.values().filter(|it| **it > UNSURE).count() as u64);
        let arrived = (0..self.ledger.ranges.len()).map(arrived).sum::<Result<u64>>()?;
        if self.lanes.target.committed_count(0)? >= arrived {
            (self.copy.say)(&format!("Resuming with {arrived} documents in the target."));
            return Ok(());
        }
        (self.copy.say)("Sending everything again: the target no longer holds all that was sent.");
        self.ledger.doubt()
    }

    /// Enters what the target holds. Only fetched segments have kept the source's versions.
    fn enter_target(&mut self, has_versions: bool) -> Result<()> {
        let options = &self.copy.options;
        let selection =
            Selection { schema: options.target_schema.clone(), ..options.selection.clone() };
        self.lanes.target.commit(true)?;
        let held = [Arc::new(Extract::open(self.lanes.target.collection.clone(), &selection)?)];
        let mut index = 0;
        while index < self.ledger.ranges.len() {
            let mut entries_of =
                self.parts(index, &held, false)?.into_iter().map(|part| part.list(None));
            let mut entries = self.ledger.load(index)?;
            entries_of.try_for_each(|listing| {
                for (key, version) in listing? {
                    entries.entry(key).or_insert(if has_versions { version } else { UNSURE });
                }
                Ok::<_, Error>(())
            })?;
            self.ledger.save(index, &entries)?;
            index += 1;
        }
        Ok(())
    }

    /// The shards' parts of a range, after cutting it if it has grown too large.
    fn parts(
        &mut self,
        index: usize,
        extracts: &[Arc<Extract>],
        publish: bool,
    ) -> Result<Vec<Part>> {
        loop {
            let keys = &self.ledger.ranges[index].keys;
            let parts = Part::all(extracts, keys)?;
            let cuts = Part::cuts(&parts, keys)?;
            if cuts.is_empty() {
                return Ok(parts);
            }
            let old = self.ledger.split(index, cuts, self.key_kind)?;
            // A ledger that is still being entered from the target must not be resumed.
            if publish {
                self.ledger.publish()?;
                std::fs::remove_file(old)?;
            }
        }
    }

    fn run(mut self) -> Result<Outcome> {
        let (mut audited, mut next_audit) = (0, Instant::now() + AUDIT_EVERY);
        while !self.copy.engine.is_cancelled() {
            let started = Instant::now();
            if self.echo.is_due() {
                self.echo.repeat(&mut self.ledger, self.key_kind)?;
            }
            let is_unsettled = self.ledger.ranges.iter().any(|range| range.seen.is_none());
            if self.refresh()? || is_unsettled {
                let is_due = started >= next_audit;
                if is_due {
                    (audited, next_audit) =
                        ((audited + 1) % self.ledger.ranges.len(), started + AUDIT_EVERY);
                }
                self.round(|index| is_due && index == audited)?;
            }
            if std::mem::take(&mut self.is_first) {
                self.show("Caught up, and following until Ctrl-C");
            } else if self.last_line.elapsed() >= LAG_LINE_EVERY {
                self.show(&format!("Following, lag {:.1} s", started.elapsed().as_secs_f64()));
            }
            std::thread::sleep(PAUSE);
        }
        self.drain()
    }

    fn show(&mut self, state: &str) {
        let Outcome { copied, deleted, rejected, .. } = self.outcome;
        (self.copy.say)(&format!(
            "{state}: {copied} written, {deleted} deleted, {rejected} rejected."
        ));
        self.last_line = Instant::now();
    }

    /// Looks at the source again, and says whether it has changed.
    fn refresh(&mut self) -> Result<bool> {
        let mut has_changed = false;
        for extract in &mut self.extracts {
            let Some(now) = persist(|| extract.changed())? else { continue };
            checks::readable(&now, &self.copy.options.changes)?;
            // The last round may have met such documents already, and sent only part of them.
            if !extract.reads_all_of(&now) {
                self.ledger.doubt()?;
            }
            self.lanes.changes.exclude.extend(now.contents.parts.clone());
            (*extract, has_changed) = (now.into(), true);
        }
        Ok(has_changed)
    }

    fn round(&mut self, is_thorough: impl Fn(usize) -> bool) -> Result<()> {
        let before = (self.outcome.copied, self.outcome.deleted);
        let (extracts, mut index) = (self.extracts.clone(), 0);
        while index < self.ledger.ranges.len() {
            let parts = self.parts(index, &extracts, true)?;
            self.sync(index, &parts, is_thorough(index))?;
            index += 1;
            if self.is_first && self.last_line.elapsed() >= LAG_LINE_EVERY {
                self.show(&format!("Catching up, {}%", 100 * index / self.ledger.ranges.len()));
            }
        }
        self.outcome.rejected = self.ledger.ranges.iter().map(|range| range.rejected).sum();
        if before == (self.outcome.copied, self.outcome.deleted) {
            Ok(())
        } else {
            self.lanes.target.commit(false)
        }
    }

    /// Applies all that the source shows by now, comparing every key.
    fn drain(mut self) -> Result<Outcome> {
        (self.copy.say)("Draining.");
        let (deadline, extracts) = (Instant::now() + COMMIT_WAIT, self.extracts.clone());
        for extract in &extracts {
            let shown = || persist(|| extract.collection.again()?.indexes());
            let stale: Vec<_> = shown()?.into_iter().filter(|index| !index.current).collect();
            let is_stale = |now: &[mig_driver_solr::Index]| {
                now.iter().any(|it| {
                    !it.current
                        && stale
                            .iter()
                            .any(|old| (&old.directory, old.version) == (&it.directory, it.version))
                })
            };
            while is_stale(&shown()?) {
                if Instant::now() > deadline {
                    let place = &extract.collection.location;
                    let warning = Error::config(format!(
                        "{place} has accepted writes that it has not committed"
                    ))
                    .with_hint(
                        "they cannot be read yet: commit it, and run the same command again",
                    );
                    self.engine.emit(mig_engine::Event::Warning(&warning));
                    break;
                }
                std::thread::sleep(PAUSE);
            }
        }
        self.refresh()?;
        self.echo.repeat(&mut self.ledger, self.key_kind)?;
        self.round(|_| true)?;
        self.lanes.target.commit(true)?;
        Ok(self.outcome)
    }
}
