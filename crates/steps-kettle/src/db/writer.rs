//! Commit sizes, error hops and the search for a refused row, for every step that changes a table.
//!
//! Several commits' worth of rows go in one transaction. If that fails, they are split at the
//! commits, so that just the rows stay that Kettle would have left.

use std::sync::Arc;
use std::time::{Duration, Instant};

use mig_core::{Batch, ErrorKind, Result, Rows, Schema, Value};
use mig_kettle::db::{Link, Session};
use mig_kettle::{Context, Operator, Out, Row, Site};

/// Rows that do not fill a commit wait for the next batch, up to this size.
const MOST_HELD: usize = 4 << 20;
/// While rows come quickly, they are gathered into writes of this size.
const GATHERED: usize = 1 << 20;
const GATHERED_FOR: Duration = Duration::from_millis(50);
/// If a write takes longer than that, as on a distant server, they are gathered to this size.
const GATHERED_WHEN_SLOW: usize = 3 << 20;
const POURED_FOR: Duration = Duration::from_secs(1);
const RETRIES: u32 = 8;

/// What a [`Change`] did to some rows.
#[derive(Default)]
pub struct Applied {
    pub inserted: u64,
    pub updated: u64,
    /// The values that the step adds, row after row.
    pub added: Vec<Value>,
}

/// The work of one step.
pub trait Change: Send {
    /// Comes before the first rows, or at the end if there are none, in their transaction.
    fn begin(&mut self, _session: &mut Session, _has_rows: bool) -> Result<()> {
        Ok(())
    }

    /// Comes before [`Change::apply`], while the connection is free.
    fn prepare(&mut self, _rows: Rows<'_>) -> Result<()> {
        Ok(())
    }

    /// Inserts rows without waiting for the server, if it is sure to refuse none; else writes nothing.
    fn pour(&mut self, _session: &mut Session, _rows: Rows<'_>) -> Result<bool> {
        Ok(false)
    }

    /// After an error, the caller undoes what was written, and may give some of the rows again.
    fn apply(&mut self, session: &mut Session, rows: &[&[Value]]) -> Result<Applied>;
}

pub struct Writer<C> {
    change: C,
    link: Link,
    context: Context,
    /// Rows in a commit.
    commit: u64,
    /// Whether a refused row is dropped, and not rejected.
    pub ignores_errors: bool,
    /// Whether a failed write leaves nothing behind.
    pub can_undo: bool,
    /// Whether only the last commit need wait for the disk, which is so if it surely writes.
    pub syncs_last: bool,
    /// The fields of the input that do not go on.
    pub dropped: Vec<usize>,
    passes_on: bool,
    has_error_hop: bool,
    pending: Batch,
    held: usize,
    done: u64,
    has_begun: bool,
    written_at: Instant,
    is_slow: bool,
    may_pour: bool,
    /// Since when whole commits have been poured into the open transaction.
    owes_commit: Option<Instant>,
}

impl<C: Change> Writer<C> {
    /// A commit size of zero means one commit.
    pub fn new(site: &Site, link: &Link, commit: u64, change: C) -> Self {
        let schema = Schema::untyped(site.input.iter().map(|field| field.name.clone()));
        Self {
            change,
            link: link.clone(),
            context: site.context.clone(),
            commit: if commit == 0 { u64::MAX } else { commit },
            ignores_errors: false,
            can_undo: true,
            syncs_last: false,
            dropped: Vec::new(),
            passes_on: site.has_output,
            has_error_hop: site.has_error_hop,
            pending: Batch::new(schema.into(), Arc::default(), 0),
            held: 0,
            done: 0,
            has_begun: false,
            written_at: Instant::now(),
            is_slow: false,
            may_pour: !site.has_output,
            owes_commit: None,
        }
    }

    /// The same writer, for this table.
    pub fn into_table(mut self, table: &mig_sql::Table) -> Result<Self> {
        self.can_undo = self.link.session().db.can_roll_back(&table.name)?;
        Ok(self)
    }

    /// How many of the next `count` rows it takes to reach the last commit among them.
    fn through_last_commit(&self, count: usize) -> usize {
        let end = self.done + count as u64;
        (end - end % self.commit).saturating_sub(self.done) as usize
    }

    fn attempt(&mut self, rows: Rows<'_>, commits: bool) -> Result<Applied> {
        self.change.prepare(rows)?;
        let rows: Vec<_> = rows.iter().map(|row| row.values).collect();
        let mut session = self.link.session();
        if !std::mem::replace(&mut self.has_begun, true) {
            session.begin()?;
            self.change
                .begin(&mut session, true)
                .map_err(|error| error.with_kind(ErrorKind::Fatal))?;
        }
        // A transaction of just these rows needs no savepoint, and can be tried again.
        let is_alone = !session.is_open();
        let mut tries = 0;
        loop {
            session.begin()?;
            let applied = match is_alone {
                true => self.change.apply(&mut session, &rows),
                false => session.attempt(|session| self.change.apply(session, &rows)),
            };
            match applied {
                Ok(applied) if commits => {
                    return session
                        .commit()
                        .map(|()| applied)
                        .map_err(|it| it.with_kind(ErrorKind::Fatal));
                }
                Err(error) if is_alone => {
                    session.rollback()?;
                    if error.kind() != ErrorKind::Transient || tries == RETRIES || !self.can_undo {
                        return Err(error);
                    }
                    self.context.run.sleep(Duration::from_millis(20 << tries))?;
                    tries += 1;
                }
                other => return other,
            }
        }
    }

    /// Keeps the server busy while the next rows are converted, by putting the commit off.
    fn pour(&mut self, rows: Rows<'_>, out: &mut Out<'_>) -> Result<bool> {
        if !(self.may_pour && self.syncs_last && self.has_begun) {
            return Ok(false);
        }
        let ends_at_commit = self.through_last_commit(rows.len()) == rows.len();
        if !ends_at_commit || self.owes_commit.is_some_and(|since| since.elapsed() > POURED_FOR) {
            self.pay_commit()?;
        }
        let mut session = self.link.session();
        session.begin()?;
        self.may_pour = self.change.pour(&mut session, rows)?;
        drop(session);
        if !self.may_pour {
            return self.pay_commit().map(|()| false);
        } else if ends_at_commit {
            self.owes_commit.get_or_insert_with(Instant::now);
        }
        let applied = Applied { inserted: rows.len() as u64, ..Applied::default() };
        self.pass_on(rows, applied, out).map(|()| true)
    }

    fn pay_commit(&mut self) -> Result<()> {
        let paid = self.owes_commit.take().map_or(Ok(()), |_| self.link.session().commit());
        paid.map_err(|error| error.with_kind(ErrorKind::Fatal))
    }

    fn write(&mut self, rows: Rows<'_>, is_last: bool, out: &mut Out<'_>) -> Result<()> {
        let (count, whole) = (rows.len(), self.through_last_commit(rows.len()));
        let tolerates = self.ignores_errors || self.has_error_hop;
        let split = match whole {
            _ if !self.can_undo && tolerates && count > 1 => count / 2,
            1.. if whole < count && !is_last => whole,
            _ => match self.attempt(rows, is_last || whole == count) {
                Ok(applied) => return self.pass_on(rows, applied, out),
                Err(error) if error.kind() != ErrorKind::Row => return Err(error),
                Err(error) if count == 1 => {
                    return self.refuse(rows.get(0).values, error, is_last || whole == 1, out);
                }
                Err(error) if !self.can_undo => return Err(error.with_kind(ErrorKind::Fatal)),
                Err(_) => [count / 2, count - 1]
                    .map(|it| self.through_last_commit(it))
                    .into_iter()
                    .find(|it| *it > 0)
                    .unwrap_or(count / 2),
            },
        };
        self.write(rows.slice(0..split), false, out)?;
        self.write(rows.slice(split..count), is_last, out)
    }

    fn refuse(
        &mut self,
        row: &[Value],
        error: mig_core::Error,
        commits: bool,
        out: &mut Out<'_>,
    ) -> Result<()> {
        self.done += 1;
        match self.ignores_errors && !self.has_error_hop {
            true => self
                .context
                .losses
                .note("", "the database refused a row, which was dropped since errors are ignored"),
            false => out.reject_nth(self.done, row, error)?,
        }
        if commits { self.link.session().commit() } else { Ok(()) }
    }

    fn pass_on(&mut self, rows: Rows<'_>, applied: Applied, out: &mut Out<'_>) -> Result<()> {
        self.done += rows.len() as u64;
        out.lines().output += applied.inserted;
        out.lines().updated += applied.updated;
        if !self.passes_on {
            out.lines().written += rows.len() as u64;
            return out.tick();
        }
        let width = applied.added.len() / rows.len();
        let mut added = applied.added.into_iter();
        rows.iter().try_for_each(|row| {
            let kept =
                row.values.iter().enumerate().filter(|(index, _)| !self.dropped.contains(index));
            out.emit(kept.map(|(_, value)| value.clone()).chain(added.by_ref().take(width)))
        })
    }

    fn take_pending(&mut self) -> Batch {
        self.held = 0;
        let empty = Batch::new(self.pending.schema().clone(), Arc::default(), 0);
        std::mem::replace(&mut self.pending, empty)
    }

    fn hold(&mut self, batch: &mut Batch, from: usize) {
        for at in from..batch.len() {
            let row = self.pending.push(0, batch.values_mut(at).iter_mut().map(Value::take));
            self.held += row.iter().map(Value::weight).sum::<usize>() + 1;
        }
    }
}

impl<C: Change> Operator for Writer<C> {
    fn start(&mut self, _: &mut Out<'_>) -> Result<()> {
        self.syncs_last &= !(self.link.is_shared || self.ignores_errors || self.has_error_hop);
        if self.syncs_last { self.link.session().db.set_durable(false) } else { Ok(()) }
    }

    fn row(&mut self, row: &mut Row, _: &mut Out<'_>) -> Result<()> {
        self.pending.push(0, row.drain(..));
        Ok(())
    }

    fn batch(&mut self, mut batch: Batch, out: &mut Out<'_>) -> Result<()> {
        self.hold(&mut batch, 0);
        let wanted = match self.is_slow {
            true => GATHERED_WHEN_SLOW,
            false if self.has_begun && !self.passes_on => GATHERED,
            false => 0,
        };
        if self.held < wanted && self.written_at.elapsed() < GATHERED_FOR {
            return Ok(());
        }
        // A row is kept back so that the last commit, which waits for the disk, has something to write.
        let count = self.pending.len() - usize::from(self.syncs_last);
        let ready = if self.held < MOST_HELD { self.through_last_commit(count) } else { count };
        if ready == 0 {
            return Ok(());
        }
        let (mut rows, started) = (self.take_pending(), Instant::now());
        if !self.pour(rows.rows().slice(0..ready), out)? {
            self.write(rows.rows().slice(0..ready), false, out)?;
        }
        (self.written_at, self.is_slow) = (Instant::now(), started.elapsed() > GATHERED_FOR);
        self.hold(&mut rows, ready);
        Ok(())
    }

    fn finish(&mut self, out: &mut Out<'_>) -> Result<()> {
        let rows = self.take_pending();
        self.pay_commit()?;
        if self.syncs_last {
            self.link.session().db.set_durable(true)?;
        }
        if !rows.is_empty() {
            return self.write(rows.rows(), true, out);
        }
        let mut session = self.link.session();
        if !self.has_begun {
            session.begin()?;
            self.change.begin(&mut session, false)?;
        }
        session.commit()
    }

    fn abandon(&mut self) {
        if let Err(error) = self.pay_commit() {
            self.context.warn(error);
        }
    }
}
