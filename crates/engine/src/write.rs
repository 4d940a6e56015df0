//! Drives a destination: transactions, retries, and finding the bad row in a batch.

use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use backon::{BlockingRetryable, ExponentialBuilder};
use mig_core::{
    BadRows, Batch, Commit, Ending, Error, ErrorKind, Failure, Outputs, Result, Row, Rows, Schema,
    Tally, Writer, Written,
};

use crate::Event;
use crate::flow::{Message, Outlet, Shared};

const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(20))
    .with_max_delay(Duration::from_secs(5))
    .with_max_times(12)
    .with_jitter();

/// How long rows are held back for the sake of a larger write.
const LINGER: Duration = Duration::from_millis(100);

/// An open destination and its rules.
pub(crate) struct Sink {
    pub writer: Box<dyn Writer>,
    pub bad_rows: BadRows,
    pub commit: Commit,
    /// The schema of the rejected rows that leave by its output.
    pub rejects: Arc<Schema>,
}

impl Sink {
    pub(crate) fn run(
        mut self,
        inbox: Receiver<Message>,
        outlet: &mut Outlet,
        shared: &Shared<'_>,
    ) -> Ending {
        let mut tally = Tally::default();
        let drained = self.drain(inbox, outlet, shared, &mut tally);
        let mut ending = *drained.as_ref().unwrap_or(&Ending::Stopped);
        shared.settle(drained.map(drop));
        if self.commit == Commit::AtEnd {
            let keep = ending != Ending::Stopped && !shared.has_failed();
            if !(keep && shared.settle(self.writer.commit())) {
                shared.settle(self.writer.rollback());
                tally = Tally { failed: tally.failed, ..Tally::default() };
            }
        }
        if shared.has_failed() {
            ending = Ending::Failed;
        }
        *shared.tally.lock() += tally;
        if shared.settle(self.writer.finish(ending)) { ending } else { Ending::Failed }
    }

    fn drain(
        &mut self,
        inbox: Receiver<Message>,
        outlet: &mut Outlet,
        shared: &Shared<'_>,
        tally: &mut Tally,
    ) -> Result<Ending> {
        if self.commit == Commit::AtEnd {
            self.writer.begin()?;
        }
        let mut next = None;
        loop {
            let batch = match next.take().or_else(|| inbox.recv().ok()) {
                Some(Message::End(_)) => return Ok(Ending::Complete),
                Some(Message::Rows(_, batch)) if !shared.engine.is_cancelled() => batch,
                _ => return Err(Error::stopped()),
            };
            let batch = match self.writer.appetite() {
                0 => batch,
                appetite => gather(batch, appetite, &inbox, &mut next),
            };
            self.write_batch(&batch, outlet, shared, tally)?;
            if self.writer.is_full() {
                return Ok(Ending::Full);
            }
        }
    }

    /// Writes a batch in as many parts as the writer asks for. A stop takes effect between them.
    fn write_batch(
        &mut self,
        batch: &Batch,
        outlet: &mut Outlet,
        shared: &Shared<'_>,
        tally: &mut Tally,
    ) -> Result<()> {
        let mut left = batch.rows();
        loop {
            let rows = left.slice(0..self.writer.prepare(left)?);
            left = left.slice(rows.len()..left.len());
            let mut written = Written::default();
            let result = match self.commit {
                Commit::EachBatch => self.commit_rows(rows, shared, &mut written),
                Commit::AtEnd => self.write_rows(rows).map(|all| written = all),
            };
            *tally += written.tally;
            shared.advance(written.tally, batch.progress.filter(|_| left.is_empty()));
            self.report_failures(batch, written.failures, outlet, shared)?;
            result?;
            if !self.writer.is_full() && written.tally.total() != rows.len() as u64 {
                return Err(Error::fatal("the destination lost count of its rows; this is a bug"));
            }
            if left.is_empty() || self.writer.is_full() {
                return Ok(());
            }
            if shared.engine.is_cancelled() {
                return Err(Error::stopped());
            }
        }
    }

    /// Writes rows in one transaction or, if its commit is what finds a bad row, in several.
    fn commit_rows(
        &mut self,
        rows: Rows<'_>,
        shared: &Shared<'_>,
        done: &mut Written,
    ) -> Result<()> {
        let outcome = match self.transact(shared, |sink| sink.write_rows(rows)) {
            Err(cause) if cause.kind() == ErrorKind::Row && rows.len() > 1 => {
                let half = rows.len() / 2;
                self.commit_rows(rows.slice(0..half), shared, done)?;
                return self.commit_rows(rows.slice(half..rows.len()), shared, done);
            }
            Err(cause) if cause.kind() == ErrorKind::Row => {
                self.transact(shared, |sink| sink.reject(rows.get(0), cause.clone()))
            }
            other => other,
        };
        done.append(outcome?);
        Ok(())
    }

    fn transact(
        &mut self,
        shared: &Shared<'_>,
        work: impl Fn(&mut Self) -> Result<Written>,
    ) -> Result<Written> {
        let attempt = || {
            let written = self.writer.begin().and_then(|()| work(self));
            written.and_then(|written| self.writer.commit().map(|()| written)).inspect_err(|_| {
                // If the connection has gone, the server undoes the transaction by itself.
                let _ = self.writer.rollback();
            })
        };
        attempt
            .retry(RETRIES)
            .when(|error| error.kind() == ErrorKind::Transient && !shared.engine.is_cancelled())
            .notify(|error, _| {
                let context = format_args!("{}: trying the batch again", shared.plan);
                shared.engine.emit(Event::Warning(&error.clone().context(context)));
            })
            .call()
    }

    /// Writes rows into the open transaction. After a refusal it tries half as many and after a
    /// success twice as many, so rare bad rows cost a search and dense ones about a write each.
    fn write_rows(&mut self, mut rows: Rows<'_>) -> Result<Written> {
        let mut written = Written::default();
        let mut stride = rows.len();
        while !rows.is_empty() && !self.writer.is_full() {
            let first = rows.get(0);
            let sound = rows.iter().take(stride).take_while(|row| row.fault.is_none()).count();
            let outcome = match first.fault {
                Some(fault) => Err(fault.clone().with_kind(ErrorKind::Row)),
                None => self.writer.write(rows.slice(0..sound)),
            };
            match outcome {
                Ok(part) => {
                    stride = stride.saturating_mul(2);
                    written.append(part);
                }
                Err(error) if error.kind() != ErrorKind::Row => return Err(error),
                Err(_) if sound > 1 => {
                    stride = sound / 2;
                    continue;
                }
                Err(cause) => written.append(self.reject(first, cause)?),
            }
            rows = rows.slice(sound.max(1)..rows.len());
        }
        self.abort_at(written.failures.first())?;
        Ok(written)
    }

    fn reject(&mut self, row: Row<'_>, cause: Error) -> Result<Written> {
        let written = self.writer.reject(row, cause)?;
        self.abort_at(written.failures.first())?;
        Ok(written)
    }

    fn abort_at(&self, failure: Option<&Failure>) -> Result<()> {
        match (self.bad_rows, failure) {
            (BadRows::Abort, Some(failure)) => Err(Error::fatal(failure.to_string())),
            _ => Ok(()),
        }
    }

    fn report_failures(
        &self,
        batch: &Batch,
        failures: Vec<Failure>,
        outlet: &mut Outlet,
        shared: &Shared<'_>,
    ) -> Result<()> {
        for failure in &failures {
            shared.engine.emit(Event::Rejected { plan: shared.plan, failure });
        }
        if failures.is_empty() || !outlet.is_connected() {
            return Ok(());
        }
        let mut rejects = batch.derive(self.rejects.clone());
        for Failure { number, values, error, .. } in failures {
            rejects.push(number, values.into_iter().chain([error.to_string().into()]));
        }
        outlet.send(0, rejects)
    }
}

/// Joins to `first` the batches that follow it soon. What cannot be joined is left in `next`.
fn gather(
    first: Batch,
    appetite: usize,
    inbox: &Receiver<Message>,
    next: &mut Option<Message>,
) -> Batch {
    let (started, mut bytes, mut later) = (Instant::now(), first.weight(), Vec::new());
    while bytes < appetite && next.is_none() {
        match inbox.recv_timeout(LINGER.saturating_sub(started.elapsed())) {
            Ok(Message::Rows(_, batch)) if batch.origin() == first.origin() => {
                bytes += batch.weight();
                later.push(batch);
            }
            Ok(other) => *next = Some(other),
            Err(_) => break,
        }
    }
    first.join(later)
}
