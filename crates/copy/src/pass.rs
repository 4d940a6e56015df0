//! One pass of rows into a loader: the checkpoint, and when to commit.
//!
//! The engine offers a commit after every batch. Most offers are passed up, so that the target
//! does not stand idle for them. A transient error then costs more than the engine's one batch, so
//! it ends the pass, and the next starts from the checkpoint.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use mig_core::{
    Column, Destination, Ending, Error, ErrorKind, Failure, Plan, Reader, Result, Row, Rows,
    Schema, Source, Tally, Text, Writer, Written,
};
use mig_engine::{Engine, Rejects, Stream, key_text};
use mig_sql::{Endpoint, Loader, Scan};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::prepare::{Position, Prepare};
use crate::shards::Planned;

/// The first commit comes soon, so that a refused one costs little work.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const PAUSE: Duration = Duration::from_secs(1);
/// A commit takes a few round trips, so with a distant target it waits for this many.
const ROUND_TRIPS_PER_COMMIT: u32 = 100;
/// The first writes are small all the same, since the distance may be misjudged at first.
const FIRST_APPETITE: usize = 256 << 10;

/// What a checkpoint says.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct State {
    /// A digest of the source's columns.
    pub shape: u64,
    pub position: Position,
    pub created: u64,
    pub updated: u64,
    pub unchanged: u64,
    pub skipped: u64,
    pub failed: u64,
    /// Whether the source was read to its end.
    pub done: bool,
    /// In the first part, the last key of each part but the last.
    pub bounds: Vec<i64>,
    /// If this is a plan, those parts are its shards.
    pub planned: Option<Planned>,
}

impl State {
    pub(crate) fn parse(saved: &str) -> Result<Self> {
        serde_json::from_str(saved)
            .map_err(|error| Error::fatal(format!("the checkpoint is damaged: {error}")))
    }

    pub(crate) fn tally(&self) -> Tally {
        let Self { created, updated, unchanged, skipped, failed, .. } = *self;
        Tally { created, updated, unchanged, skipped, failed, deleted: 0 }
    }

    pub(crate) fn count(&mut self, tally: Tally) {
        self.created += tally.created;
        self.updated += tally.updated;
        self.unchanged += tally.unchanged;
        self.skipped += tally.skipped;
        self.failed += tally.failed;
    }
}

/// What is the same for all parts of a table.
pub(crate) struct Rules {
    pub table: String,
    pub columns: Vec<Text>,
    pub key: Vec<usize>,
    pub rejects: Option<Arc<Rejects>>,
    pub reject_limit: u64,
    /// Whether to read on past that limit, to list every bad row.
    pub lists_all: bool,
    /// How many bytes of rows may be gathered for one write.
    pub largest_write: usize,
}

pub(crate) struct Pass {
    pub loader: Box<dyn Loader>,
    /// As it was last committed.
    pub committed: State,
    /// With the open transaction.
    pub state: State,
    /// Whether the target may hold rows of this load. A commit can succeed without an answer.
    pub has_committed: bool,
    /// Whether the error that ended the pass was transient.
    pub may_retry: bool,
    pub stream: Stream,
    pub rules: Arc<Rules>,
    opened: Option<Instant>,
    pause: Duration,
    /// The round trip to the target.
    distance: Duration,
}

impl Pass {
    pub(crate) fn new(
        loader: Box<dyn Loader>,
        part: u32,
        shape: u64,
        rules: Arc<Rules>,
    ) -> Result<Self> {
        let saved = loader.saved().map(State::parse).transpose()?;
        let has_committed = saved.is_some();
        let state = saved.unwrap_or(State { shape, ..State::default() });
        let (committed, stream) = (state.clone(), Stream { table: rules.table.clone(), part });
        let (opened, pause, distance) =
            (None, FIRST_PAUSE, loader.round_trip().unwrap_or_default());
        Ok(Self {
            loader,
            committed,
            state,
            has_committed,
            may_retry: false,
            stream,
            rules,
            opened,
            pause,
            distance,
        })
    }

    fn begin(&mut self) -> Result<()> {
        if self.opened.is_none() {
            self.opened = Some(Instant::now());
            self.loader.begin()?;
        }
        Ok(())
    }

    /// Commits whatever is open, along with the state.
    pub(crate) fn commit(&mut self) -> Result<()> {
        self.begin()?;
        self.rules.rejects.iter().try_for_each(|rejects| rejects.flush())?;
        let state =
            serde_json::to_string(&self.state).map_err(|error| Error::fatal(error.to_string()))?;
        self.has_committed |= self.loader.is_resumable();
        self.loader.commit(&state)?;
        (self.committed, self.opened) = (self.state.clone(), None);
        self.pause = PAUSE;
        Ok(())
    }

    fn rollback(&mut self) -> Result<()> {
        self.opened.take().map_or(Ok(()), |_| self.loader.rollback())
    }

    fn is_due(&self) -> bool {
        let pause = self.pause.max(self.distance * ROUND_TRIPS_PER_COMMIT);
        self.opened.is_some_and(|opened| opened.elapsed() >= pause)
    }

    /// Counts rows, and lists those that failed.
    fn record(&mut self, mut written: Written) -> Result<Written> {
        let Rules { columns, key, rejects, .. } = &*self.rules;
        for failure in &mut written.failures {
            let parts =
                key.iter().filter_map(|&at| Some((columns[at].as_str(), failure.values.get(at)?)));
            failure.key = (!key.is_empty()).then(|| key_text(parts));
            rejects.iter().try_for_each(|rejects| rejects.add(&self.stream, columns, failure))?;
        }
        self.state.count(written.tally);
        Ok(written)
    }

    pub(crate) fn check_rejects(&self) -> Result<()> {
        let (failed, limit) = (self.state.failed, self.rules.reject_limit);
        if failed <= limit {
            return Ok(());
        }
        let rows = if failed == 1 { "row was" } else { "rows were" };
        let outcome =
            if self.rules.lists_all { "the table is as it was" } else { "the copy stops" };
        let error = Error::fatal(format!("{failed} {rows} rejected, so {outcome}"));
        Err(error.with_hint(format!("--max-rejects allows {limit}")))
    }

    /// Keeps an error from the engine's own retries and splitting, which undo just one batch.
    fn conclusive<T>(&mut self, result: Result<T>) -> Result<T> {
        result.map_err(|error| {
            self.may_retry = error.kind() == ErrorKind::Transient;
            if error.kind() == ErrorKind::Stopped {
                error
            } else {
                error.with_kind(ErrorKind::Fatal)
            }
        })
    }

    fn finish(&mut self, ending: Ending) -> Result<()> {
        let result = match ending {
            Ending::Complete => self.check_rejects().and_then(|()| {
                self.state.done = true;
                self.commit()
            }),
            // Had the target failed, nothing would be open. What was read before is good.
            _ if self.opened.is_some()
                && self.loader.is_resumable()
                && self.check_rejects().is_ok() =>
            {
                self.commit()
            }
            _ => Ok(()),
        };
        // If the connection has gone, the server undoes the transaction by itself.
        let _ = self.rollback();
        self.conclusive(result)
    }
}

/// Runs the rows of a scan through a step into a pass.
pub(crate) fn run(
    engine: &Engine,
    name: String,
    source: Scanned,
    prepare: impl FnOnce(std::sync::mpsc::Sender<(usize, Position)>) -> Prepare,
    pass: Arc<Mutex<Pass>>,
) -> Result<()> {
    let (sender, positions) = channel();
    let mut plan = Plan::new(name);
    let rows = plan.source(Arc::new(source));
    let prepared = plan.step([rows], prepare(sender));
    plan.destination(prepared, PassWriter { pass, positions, rows: 0, appetite: FIRST_APPETITE });
    let report = engine.run(plan)?;
    match (report.error, report.ending) {
        (Some(error), _) => Err(error),
        (None, Ending::Complete) => Ok(()),
        (None, _) => Err(Error::stopped()),
    }
}

/// A scan as a plan's source.
pub(crate) struct Scanned(pub Arc<dyn Endpoint>, pub Scan);

impl Source for Scanned {
    fn key(&self) -> Vec<Column> {
        Vec::new()
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        self.0.read(&self.1)
    }
}

struct PassWriter {
    pass: Arc<Mutex<Pass>>,
    /// The length of each batch, and the position at its end.
    positions: Receiver<(usize, Position)>,
    /// How many rows the batches that are being written have.
    rows: usize,
    appetite: usize,
}

impl Destination for PassWriter {
    fn open(self: Box<Self>, _schema: &Arc<Schema>) -> Result<Box<dyn Writer>> {
        Ok(self)
    }
}

impl Writer for PassWriter {
    fn appetite(&self) -> usize {
        let pass = self.pass.lock();
        mig_sql::worth_a_trip(pass.loader.round_trip())
            .min(self.appetite)
            .min(pass.rules.largest_write)
    }

    fn prepare(&mut self, rows: Rows<'_>) -> Result<usize> {
        (self.rows, self.appetite) = (rows.len(), self.appetite.saturating_mul(4));
        Ok(rows.len())
    }

    fn begin(&mut self) -> Result<()> {
        let mut pass = self.pass.lock();
        // Stopping here and not in the batch itself lets its bad rows be reported first.
        let allowed = if pass.rules.lists_all { Ok(()) } else { pass.check_rejects() };
        let begun = allowed.and_then(|()| pass.begin());
        pass.conclusive(begun)
    }

    fn write(&mut self, rows: Rows<'_>) -> Result<Written> {
        let mut pass = self.pass.lock();
        match pass.loader.write(rows).and_then(|written| pass.record(written)) {
            Err(error) if error.kind() == ErrorKind::Row => Err(error),
            other => pass.conclusive(other),
        }
    }

    fn reject(&mut self, row: Row<'_>, cause: Error) -> Result<Written> {
        self.pass.lock().record(Failure::new(row, None, cause).into())
    }

    fn commit(&mut self) -> Result<()> {
        let mut pass = self.pass.lock();
        while self.rows > 0 {
            let (rows, position) = self.positions.recv().map_err(|_| Error::stopped())?;
            (self.rows, pass.state.position) = (self.rows - rows, position);
        }
        let may_commit = pass.loader.is_resumable() && pass.check_rejects().is_ok();
        let committed = if may_commit && pass.is_due() { pass.commit() } else { Ok(()) };
        pass.conclusive(committed)
    }

    fn rollback(&mut self) -> Result<()> {
        self.pass.lock().rollback()
    }

    fn finish(self: Box<Self>, ending: Ending) -> Result<()> {
        self.pass.lock().finish(ending)
    }
}
