//! Copies one table: resumes or starts over, splits it into key ranges, and tries again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use mig_core::{Ending, Error, ErrorKind, Job, Result, Tally};
use mig_engine::Rejects;
use mig_sql::{Closing, KeyRange, Load, Loader, Mode, Scan, is_outgrown};
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use crate::pass::{self, Pass, Rules, Scanned};
use crate::plan::Task;
use crate::prepare::{Fitter, Position, Prepare, Tracking, is_changed_source};
use crate::shards::Sieve;
use crate::since::Since;
use crate::{Copied, Copier};

/// How much all passes together may gather for a distant target.
const GATHERED_BYTES: usize = 8 << 20;
const RETRIES: u32 = 6;
const FIRST_RETRY_PAUSE: Duration = Duration::from_millis(50);

/// What a run decides for one of its tables.
pub(crate) struct Setting {
    pub rejects: Option<Arc<Rejects>>,
    pub expected_rows: Option<u64>,
    /// Into how many key ranges to split it.
    pub parts: usize,
    /// How many of them may be read at once.
    pub readers: usize,
    /// How many passes, of this table and of others, share the memory.
    pub passes: usize,
}

/// Why a load must be opened again.
pub(crate) enum Setback {
    Transient(Error),
    /// The columns must be learned from all rows; if true, the rows so far must go.
    WrongGuess(bool),
    ChangedSource,
    Final(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        match error.kind() {
            _ if is_outgrown(&error) => Self::WrongGuess(true),
            _ if is_changed_source(&error) => Self::ChangedSource,
            ErrorKind::Transient => Self::Transient(error),
            _ => Self::Final(error),
        }
    }
}

pub(crate) struct TableCopy<'a> {
    pub copier: &'a Copier,
    setting: &'a Setting,
    pub task: &'a mut Task,
    outcome: Copied,
}

/// The keys of a part: after the first, and through the second.
pub(crate) fn range_of(bounds: &[i64], part: usize) -> (Option<i64>, Option<i64>) {
    (part.checked_sub(1).map(|before| bounds[before]), bounds.get(part).copied())
}

impl Copier {
    /// If the task's columns were guessed wrongly, it is left with the right ones.
    pub(crate) fn copy_table(&self, task: &mut Task, setting: &Setting) -> Copied {
        let (started, table) = (Instant::now(), task.name.clone());
        let (tally, ending, elapsed) = (Tally::default(), Ending::Complete, Duration::ZERO);
        let outcome =
            Copied { table, tally, resumed: 0, ending, error: None, elapsed, is_new: false };
        let mut copy = TableCopy { copier: self, setting, task, outcome };
        match copy.persist() {
            Ok(()) => {}
            Err(error) if error.kind() == ErrorKind::Stopped => {
                copy.outcome.ending = Ending::Stopped
            }
            Err(error) => (copy.outcome.ending, copy.outcome.error) = (Ending::Failed, Some(error)),
        }
        Copied { elapsed: started.elapsed(), ..copy.outcome }
    }
}

impl TableCopy<'_> {
    fn persist(&mut self) -> Result<()> {
        let mut retries = 0;
        loop {
            let setback = match self.copier.options.stage {
                Some(stage) => self.attempt_stage(stage),
                None => self.attempt(retries < RETRIES),
            };
            let (name, restarted) = (&self.task.name, std::mem::take(&mut self.task.load.restart));
            match setback {
                Ok(()) => return Ok(()),
                Err(Setback::WrongGuess(restart)) if self.task.scan.guessed => {
                    *self.task = self.copier.without_guess(self.task)?;
                    self.task.load.restart = restart;
                }
                Err(Setback::ChangedSource) if !restarted => {
                    self.copier.warn(format!("{name}: the source has changed since the copy was interrupted, so it starts over"));
                    self.task.load.restart = true;
                }
                Err(Setback::Transient(error)) if retries < RETRIES => {
                    self.copier.warn(format!("{name}: trying again: {error}"));
                    std::thread::sleep(
                        (FIRST_RETRY_PAUSE * 2_u32.pow(retries)).mul_f64(1.0 + fastrand::f64()),
                    );
                    retries += 1;
                }
                Err(Setback::Transient(error) | Setback::Final(error)) => return Err(error),
                Err(_) => return Err(Error::fatal("the source changes while it is read")),
            }
        }
    }

    fn attempt(&mut self, may_retry: bool) -> Result<(), Setback> {
        let since = Since::open(self.copier, self.task)?;
        let mut load = self.task.load.clone();
        if since.is_some() && load.mode == Mode::Upsert {
            // Going on from a checkpoint would miss what has changed behind it.
            load.fingerprint.clear();
        }
        let (loader, mut passes) = (self.open_loader(&load)?, Vec::new());
        let result =
            self.open_passes(loader, &mut passes).and_then(|()| self.run_passes(&passes, &since));
        let (passes, result) = Self::reclaim(passes, result);
        self.close(passes, result, may_retry)?;
        match since {
            Some(since) if self.outcome.tally.failed == 0 && self.outcome.resumed == 0 => {
                since.store(self.copier)?
            }
            _ => {}
        }
        Ok(())
    }

    pub(crate) fn open_loader(&mut self, load: &Load) -> Result<Box<dyn Loader>> {
        let loader = self.copier.target.load(load)?;
        let keeps_no_definition = self.copier.target.dialect().is_none();
        self.outcome.is_new =
            loader.is_new() || (keeps_no_definition && self.copier.options.is_all());
        Ok(loader)
    }

    /// Takes the passes back once they have run, and learns from them whether to try again.
    pub(crate) fn reclaim(
        passes: Vec<Arc<Mutex<Pass>>>,
        result: Result<(), Setback>,
    ) -> (Vec<Pass>, Result<(), Setback>) {
        let passes: Vec<_> =
            passes.into_iter().filter_map(Arc::into_inner).map(|it| it.into_inner()).collect();
        let result = match result {
            Err(Setback::Final(error)) if passes.iter().any(|pass| pass.may_retry) => {
                Err(Setback::Transient(error))
            }
            other => other,
        };
        (passes, result)
    }

    /// The column by which the source is read in order, if it has one.
    pub(crate) fn range_key(&self) -> Option<usize> {
        let key = self.copier.source.range_key(&self.task.from)?;
        self.task.scan.table.names().position(|name| name == key)
    }

    /// Adds the pass of a load's first loader, unless its checkpoint is of other columns.
    pub(crate) fn open_first(
        &self,
        loader: Box<dyn Loader>,
        passes: &mut Vec<Arc<Mutex<Pass>>>,
    ) -> Result<Arc<Mutex<Pass>>, Setback> {
        let (task, options) = (&*self.task, &self.copier.options);
        let rules = Arc::new(Rules {
            table: task.name.clone(),
            columns: task.column_names(),
            key: task.key_indexes(),
            rejects: self.setting.rejects.clone(),
            reject_limit: options.reject_limit(),
            lists_all: options.mode.is_atomic(),
            // An upsert holds further copies of its rows.
            largest_write: GATHERED_BYTES
                / self.setting.passes
                / if options.mode == Mode::Upsert { 2 } else { 1 },
        });
        let columns: Vec<_> = task.scan.table.columns.iter().map(|it| (&it.name, &it.ty)).collect();
        let shape = xxh3_64(format!("{columns:?} {:?}", self.range_key()).as_bytes());
        let first = Arc::new(Mutex::new(Pass::new(loader, 0, shape, rules)?));
        passes.push(first.clone());
        if first.lock().state.shape != shape {
            return Err(if task.scan.guessed {
                Setback::WrongGuess(false)
            } else {
                Setback::ChangedSource
            });
        }
        Ok(first)
    }

    fn open_passes(
        &mut self,
        loader: Box<dyn Loader>,
        passes: &mut Vec<Arc<Mutex<Pass>>>,
    ) -> Result<(), Setback> {
        let first = self.open_first(loader, passes)?;
        let mut first = first.lock();
        let (resumes, shape, rules) = (first.has_committed, first.state.shape, first.rules.clone());
        let bounds =
            if resumes { first.state.bounds.clone() } else { self.split(self.setting.parts)? };
        for part in 1..=bounds.len() as u32 {
            match first.loader.part(part)? {
                Some(loader) => {
                    passes.push(Arc::new(Pass::new(loader, part, shape, rules.clone())?.into()))
                }
                None if resumes => return Err(Setback::ChangedSource),
                None => break,
            }
        }
        if !resumes && passes.len() > 1 {
            first.state.bounds = bounds;
            first.commit()?;
        }
        drop(first);
        Ok(self.take_stock(passes, resumes)?)
    }

    /// The last key of each part but the last.
    pub(crate) fn split(&self, parts: usize) -> Result<Vec<i64>> {
        let (table, parts) = (&self.task.scan.table, parts as i128);
        let Some(key) = self.range_key().filter(|_| parts > 1) else { return Ok(Vec::new()) };
        let bounds = self.copier.source.key_bounds(&table.name, &table.columns[key].name)?;
        let Some((low, high)) = bounds else { return Ok(Vec::new()) };
        let span = i128::from(high) - i128::from(low);
        Ok((1..parts).map(|part| (i128::from(low) + span * part / parts) as i64).collect())
    }

    /// Says what is resumed, and brings the rejects file into line with the checkpoints.
    pub(crate) fn take_stock(&mut self, passes: &[Arc<Mutex<Pass>>], resumes: bool) -> Result<()> {
        let (name, mut rows) = (&self.task.name, 0);
        for pass in passes.iter().map(|pass| pass.lock()) {
            rows += pass.state.position.rows;
            let (failed, rejects) = (pass.state.failed, self.setting.rejects.as_ref());
            let listed =
                rejects.map(|it| it.keep(&pass.stream, failed, !resumes)).transpose()?.unwrap_or(0);
            if listed < failed {
                self.copier.warn(format!(
                    "{name}: an earlier run rejected {} rows that this one does not list",
                    failed - listed
                ));
            }
        }
        if rows > 0 && passes.iter().any(|pass| !pass.lock().state.done) {
            self.copier.warn(format!(
                "{name}: resuming after {rows} rows, so the copy is not of one moment"
            ));
        }
        self.outcome.resumed = rows;
        Ok(())
    }

    fn run_passes(
        &self,
        passes: &[Arc<Mutex<Pass>>],
        since: &Option<Since>,
    ) -> Result<(), Setback> {
        let bounds = passes[0].lock().state.bounds.clone();
        let errors = Mutex::new(Vec::new());
        let mut job = Job { parallel: self.setting.readers, ..Job::sequential() };
        for (part, pass) in passes.iter().enumerate().filter(|(_, pass)| !pass.lock().state.done) {
            let (range, parts) = (range_of(&bounds, part), passes.len() as u64);
            let name = match parts {
                1 => self.task.name.clone(),
                _ => format!("{} ({}/{parts})", self.task.name, part + 1),
            };
            let errors = &errors;
            job.add(Vec::new(), move || {
                let ran = self.run_pass(name, pass, range, since.clone(), None, parts);
                ran.map_err(|error| errors.lock().push(error)).is_ok()
            });
        }
        if self.copier.engine.run_job(job) {
            return Ok(());
        }
        let errors = errors.into_inner();
        let worst = errors.into_iter().min_by_key(|error| error.kind() == ErrorKind::Stopped);
        Err(worst.unwrap_or_else(Error::stopped).into())
    }

    pub(crate) fn run_pass(
        &self,
        name: String,
        pass: &Arc<Mutex<Pass>>,
        (after, through): (Option<i64>, Option<i64>),
        since: Option<Since>,
        sieve: Option<Sieve>,
        parts: u64,
    ) -> Result<()> {
        let (task, locked) = (&*self.task, pass.lock());
        let (saved, fitter) =
            (locked.state.position, Fitter::new(self.copier, task, &locked.loader.table().columns));
        let catches_up = since.is_some() && task.load.mode == Mode::Upsert;
        let tracking = match self.range_key() {
            _ if !locked.loader.is_resumable() || catches_up => Tracking::None,
            Some(column) => Tracking::Key(column),
            None => Tracking::Digest,
        };
        drop(locked);
        let mut scan =
            Scan { since: since.as_ref().and_then(Since::condition), ..task.scan.clone() };
        scan.for_same_engine = self.copier.source.engine() == self.copier.target.engine();
        let (mut position, mut skipping) =
            (Position::default(), Some(saved).filter(|it| it.rows > 0));
        if let Tracking::Key(column) = tracking {
            let column = scan.table.columns[column].name.clone();
            scan.range = Some(KeyRange { column, after: saved.key.or(after), through });
            (scan.rows_before, position, skipping) = (saved.rows, saved, None);
        }
        let expected_rows =
            self.setting.expected_rows.map(|rows| rows / parts).filter(|_| !catches_up);
        let schema = Arc::new(scan.table.schema());
        let prepare = |positions| Prepare {
            fitter,
            tracking,
            position,
            skipping,
            since,
            sieve,
            expected_rows,
            positions,
            schema,
        };
        pass::run(
            &self.copier.engine,
            name,
            Scanned(self.copier.source.clone(), scan),
            prepare,
            pass.clone(),
        )
    }

    fn close(
        &mut self,
        passes: Vec<Pass>,
        result: Result<(), Setback>,
        may_retry: bool,
    ) -> Result<(), Setback> {
        let gives_up = match &result {
            Err(Setback::Final(error)) => error.kind() != ErrorKind::Stopped,
            Err(Setback::Transient(_)) => !may_retry,
            _ => false,
        };
        let is_kept = passes.iter().any(|pass| pass.has_committed)
            && !(gives_up && self.task.load.mode.is_atomic());
        let has_wrong_columns = self.outcome.is_new && self.copier.target.dialect().is_some();
        let closing = match result {
            Ok(()) => Closing::Publish,
            Err(Setback::WrongGuess(true)) if has_wrong_columns => Closing::Discard,
            Err(_) if is_kept => Closing::Suspend,
            Err(_) => Closing::Discard,
        };
        self.finish(passes, result, closing)
    }

    /// Closes the loaders, and counts what they have committed.
    pub(crate) fn finish(
        &mut self,
        passes: Vec<Pass>,
        result: Result<(), Setback>,
        closing: Closing,
    ) -> Result<(), Setback> {
        let (mut closed, tally) = (Ok(()), &mut self.outcome.tally);
        *tally = Tally::default();
        for pass in passes.into_iter().rev() {
            *tally += Tally { failed: pass.state.failed, ..pass.committed.tally() };
            closed = closed.and(pass.loader.finish(closing));
        }
        if self.task.load.mode.is_atomic() && (result.is_err() || closed.is_err()) {
            *tally = Tally { failed: tally.failed, ..Tally::default() };
        }
        // Rows have been written, so no error here is a refusal.
        let closed = closed.map_err(|it| {
            if it.kind() == ErrorKind::Config { it.with_kind(ErrorKind::Fatal) } else { it }
        });
        result.and(closed.map_err(Setback::from))
    }
}
