//! Writes rows and checkpoints in the same transactions.

use std::borrow::Cow;
use std::sync::Arc;

use mig_core::{Error, ErrorKind, Result, Rows, Tally, Value, Written};

use super::checkpoint::{Claim, Entry};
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
    pub made_now: bool,
    pub can_roll_back: bool,
}

pub(super) struct SqlLoader {
    store: Arc<Store>,
    db: Box<dyn Connection>,
    target: Arc<Target>,
    /// The receiving columns that the database does not compute.
    writable: Table,
    upsert: Option<Upsert>,
    /// As it was last committed.
    entry: Entry,
    uncommitted: u64,
    /// Statements that must run before a truncate commits.
    restore: Vec<String>,
    _lock: Option<RunLock>,
}

impl SqlLoader {
    pub(super) fn new(
        store: Arc<Store>,
        mut db: Box<dyn Connection>,
        target: Arc<Target>,
        part: u32,
        lock: Option<RunLock>,
    ) -> Result<Self> {
        let Target { load, receiving, claim, entries, made, .. } = &*target;
        let entry = match entries.iter().find(|entry| entry.part == part) {
            Some(entry) => entry.clone(),
            None => {
                let entry = Entry { part, added: 0, state: String::new(), ..entries[0].clone() };
                claim.iter().try_for_each(|claim| claim.add(&mut *db, &entry))?;
                entry
            }
        };
        db.set_foreign_key_checks(!(*made || load.mode.is_atomic()) && load.companions.is_empty())?;
        let mut writable = receiving.clone();
        writable.columns.retain(|column| !column.generated);
        let upsert =
            (load.mode == Mode::Upsert).then(|| Upsert::new(receiving, design::key_indexes(load)));
        let restore = Vec::new();
        Ok(Self {
            store,
            db,
            target,
            writable,
            upsert,
            entry,
            uncommitted: 0,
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
        if self.entry.added + self.uncommitted > 0 && self.db.pour(&self.writable, &values)? {
            return Ok(());
        }
        self.db.attempt(|db| db.insert(&self.writable, &values))
    }

    fn keyed(&mut self) -> Result<(&Upsert, &mut dyn Connection)> {
        let upsert = self.upsert.as_ref().ok_or_else(|| Error::fatal("this load has no key"))?;
        Ok((upsert, &mut *self.db))
    }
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

    fn part(&mut self, part: u32) -> Result<Option<Box<dyn Loader>>> {
        if self.target.claim.is_none() || self.store.dialect.has_one_writer() {
            return Ok(None);
        }
        let mut db = self.store.pool.take()?;
        db.set_durable(false)?;
        Ok(Some(Box::new(Self::new(self.store.clone(), db, self.target.clone(), part, None)?)))
    }

    fn begin(&mut self) -> Result<()> {
        self.uncommitted = 0;
        self.db.begin()?;
        if self.target.load.mode == Mode::Truncate {
            self.restore = self.db.empty(&self.writable.name)?;
        }
        Ok(())
    }

    fn write(&mut self, rows: Rows<'_>) -> Result<Written> {
        let tally = match &self.upsert {
            Some(upsert) => self.db.attempt(|db| upsert.merge(db, rows.values())),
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
        let (db, Target { load, claim, .. }) = (&mut *self.db, &*self.target);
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
        self.db.rollback()
    }

    fn finish(mut self: Box<Self>, closing: Closing) -> Result<()> {
        let db = &mut *self.db;
        if self.entry.part == 0 {
            match closing {
                Closing::Publish => publish::publish(db, &self.target).inspect_err(|_| {
                    if self.target.load.mode == Mode::Replace {
                        // The error that matters is the one that is returned.
                        let _ = publish::discard(db, &self.store, &self.target, 0);
                    }
                })?,
                Closing::Suspend => db.advance_identity(&self.writable)?,
                Closing::Discard => {
                    publish::discard(db, &self.store, &self.target, self.entry.added)?
                }
            }
        }
        db.set_foreign_key_checks(true)?;
        db.set_durable(true)?;
        self.store.pool.give(self.db);
        Ok(())
    }
}
