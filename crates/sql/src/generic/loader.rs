//! Writes rows and checkpoints in the same transactions.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use mig_core::{Error, ErrorKind, Result, Rows, Tally, Value, Written};

use super::checkpoint::{Claim, Entry};
use super::pool::Loading;
use super::upsert::Upsert;
use super::{Store, design, publish, references};
use crate::{Closing, Connection, Load, Loader, Mode, RunLock, Table};

/// What all parts of a load share.
pub(super) struct Target {
    pub load: Load,
    /// The table as it is to end up, if the load makes it.
    pub wanted: Table,
    /// The columns that get the rows, under the name of the table that does.
    pub receiving: Table,
    /// None if no checkpoint is kept.
    pub claim: Option<Claim>,
    /// The parts as they were when the load opened.
    pub entries: Vec<Entry>,
    /// Whether this load made the table, perhaps in an earlier run.
    pub made: bool,
    /// The table, if it was made in this run.
    pub made_now: Option<Table>,
    pub can_roll_back: bool,
}

pub(super) struct SqlLoader {
    store: Arc<Store>,
    connection: Loading,
    target: Arc<Target>,
    /// The receiving columns that the database does not compute.
    writable: Table,
    upsert: Option<Upsert>,
    /// As it was last committed.
    entry: Entry,
    uncommitted: u64,
    /// Whether the open transaction has done nothing yet.
    is_blank: bool,
    /// Whether the last rows were sent without waiting for the server.
    is_pouring: bool,
    /// Statements that must run before a truncate commits.
    restore: Vec<String>,
    _lock: Option<RunLock>,
}

impl SqlLoader {
    pub(super) fn new(
        store: Arc<Store>,
        mut connection: Loading,
        target: Arc<Target>,
        part: u32,
        lock: Option<RunLock>,
    ) -> Result<Self> {
        let Target { load, receiving, claim, entries, made, .. } = &*target;
        let entry = match entries.iter().find(|entry| entry.part == part) {
            Some(entry) => entry.clone(),
            None => {
                let entry = Entry { part, added: 0, state: String::new(), ..entries[0].clone() };
                claim.iter().try_for_each(|claim| claim.add(&mut *connection.db, &entry))?;
                entry
            }
        };
        let checks_keys = !(*made || load.mode.is_atomic()) && load.companions.is_empty();
        connection.set_foreign_key_checks(checks_keys)?;
        let mut writable = receiving.clone();
        writable.columns.retain(|column| !column.generated);
        let upsert =
            (load.mode == Mode::Upsert).then(|| Upsert::new(receiving, design::key_indexes(load)));
        let restore = Vec::new();
        Ok(Self {
            store,
            connection,
            target,
            writable,
            upsert,
            entry,
            uncommitted: 0,
            is_blank: false,
            is_pouring: false,
            restore,
            _lock: lock,
        })
    }

    fn add(&mut self, rows: Rows<'_>) -> Result<()> {
        let (columns, mut values) = (&self.target.receiving.columns, Cow::Borrowed(rows.values()));
        if self.writable.columns.len() < columns.len() {
            let cells = values.iter().zip(columns.iter().cycle());
            values = cells.filter(|(_, it)| !it.generated).map(|(it, _)| it.clone()).collect();
        }
        // A table of one batch would not repay the question whether rows can be poured.
        let db = &mut *self.connection.db;
        self.is_pouring =
            self.entry.added + self.uncommitted > 0 && db.pour(&self.writable, &values)?;
        if self.is_pouring {
            self.is_blank = false;
            return Ok(());
        }
        attempt(db, &mut self.is_blank, |db| db.insert(&self.writable, &values))
    }

    /// Ends with a commit that waits for the disk, since shards rely on what their plan has left.
    fn suspend(&mut self) -> Result<()> {
        self.connection.set_durable(true)?;
        let db = &mut *self.connection.db;
        db.advance_identity(&self.writable)?;
        self.target.claim.iter().try_for_each(|claim| claim.touch(db))
    }

    fn keyed(&mut self) -> Result<(&Upsert, &mut dyn Connection)> {
        let upsert = self.upsert.as_ref().ok_or_else(|| Error::fatal("this load has no key"))?;
        self.is_blank = false;
        Ok((upsert, &mut *self.connection.db))
    }
}

/// As `Connection::attempt`. A transaction that is still blank needs no savepoint to go back to.
fn attempt<T>(
    db: &mut dyn Connection,
    is_blank: &mut bool,
    work: impl FnOnce(&mut dyn Connection) -> Result<T>,
) -> Result<T> {
    if !std::mem::take(is_blank) {
        return db.attempt(|db| work(db));
    }
    let result = work(db);
    if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Row) {
        db.rollback().and_then(|()| db.begin())?;
        *is_blank = true;
    }
    result
}

impl Loader for SqlLoader {
    fn table(&self) -> &Table {
        &self.target.receiving
    }

    fn is_resumable(&self) -> bool {
        self.target.claim.is_some() || self.upsert.is_some()
    }

    fn saved(&self) -> Option<&str> {
        Some(self.entry.state.as_str()).filter(|state| !state.is_empty())
    }

    fn is_new(&self) -> bool {
        self.target.made
    }

    fn round_trip(&self) -> Option<Duration> {
        self.connection.db.round_trip().filter(|_| !self.is_pouring)
    }

    fn part(&mut self, part: u32) -> Result<Option<Box<dyn Loader>>> {
        if self.target.claim.is_none() || self.store.dialect.has_one_writer() {
            return Ok(None);
        }
        let (store, target) = (self.store.clone(), self.target.clone());
        let mut connection = store.pool.take_for_load()?;
        connection.set_durable(false)?;
        Ok(Some(Box::new(Self::new(store, connection, target, part, None)?)))
    }

    fn begin(&mut self) -> Result<()> {
        (self.uncommitted, self.is_blank) = (0, self.target.load.mode != Mode::Truncate);
        self.connection.db.begin()?;
        if self.target.load.mode == Mode::Truncate {
            self.restore = self.connection.db.empty(&self.writable.name)?;
        }
        Ok(())
    }

    fn write(&mut self, rows: Rows<'_>) -> Result<Written> {
        let tally = match &self.upsert {
            Some(upsert) => attempt(&mut *self.connection.db, &mut self.is_blank, |db| {
                upsert.merge(db, rows.values())
            }),
            None => {
                self.add(rows).map(|()| Tally { created: rows.len() as u64, ..Tally::default() })
            }
        };
        let tally = tally.map_err(|error| match error.kind() {
            // The rows before the bad one stay, so none can be tried again.
            ErrorKind::Row if !self.target.can_roll_back => error.with_kind(ErrorKind::Fatal),
            _ => error,
        })?;
        self.uncommitted += tally.created;
        Ok(tally.into())
    }

    fn holds(&mut self, keys: &[Value]) -> Result<Vec<bool>> {
        self.keyed().and_then(|(upsert, db)| upsert.holds(db, keys))
    }

    fn delete(&mut self, keys: &[Value]) -> Result<u64> {
        self.keyed().and_then(|(upsert, db)| upsert.delete(db, keys))
    }

    fn commit(&mut self, state: &str) -> Result<()> {
        let (db, Target { load, claim, .. }) = (&mut *self.connection.db, &*self.target);
        if load.mode == Mode::Truncate {
            references::check_around(db, &self.writable.name, &load.companions, &self.restore)?;
        }
        let added = self.entry.added + self.uncommitted;
        let entry = Entry { added, state: state.into(), ..self.entry.clone() };
        claim.iter().try_for_each(|claim| claim.save(db, &entry))?;
        db.commit()?;
        self.entry = entry;
        Ok(())
    }

    fn rollback(&mut self) -> Result<()> {
        self.connection.db.rollback()
    }

    fn finish(mut self: Box<Self>, closing: Closing) -> Result<()> {
        let db = &mut *self.connection.db;
        if self.entry.part == 0 {
            match closing {
                Closing::Publish => publish::publish(db, &self.target).inspect_err(|_| {
                    if self.target.load.mode == Mode::Replace {
                        // The error that matters is the one that is returned.
                        let _ = publish::discard(db, &self.store, &self.target, 0);
                    }
                })?,
                Closing::Suspend => self.suspend()?,
                Closing::Discard => {
                    publish::discard(db, &self.store, &self.target, self.entry.added)?
                }
            }
        }
        self.store.pool.give_after_load(self.connection);
        Ok(())
    }
}
