//! Connections that outlive one table, since opening one costs more than copying a small table.

use std::time::{Duration, Instant};

use mig_core::Result;
use parking_lot::Mutex;

use crate::{Access, Connection, Database};

/// A connection that was in use this recently is taken to be alive.
const TRUSTED_PAUSE: Duration = Duration::from_millis(500);

/// A connection that keeps a load's settings, as the next load will mostly want the same.
pub(super) struct Loading {
    pub db: Box<dyn Connection>,
    /// None while it is as it was opened, which is durable.
    is_durable: Option<bool>,
    checks_keys: bool,
}

impl Loading {
    fn new(db: Box<dyn Connection>) -> Self {
        Self { db, is_durable: None, checks_keys: true }
    }

    pub(super) fn set_durable(&mut self, durable: bool) -> Result<()> {
        let is_so = self.is_durable.replace(durable) == Some(durable);
        if is_so { Ok(()) } else { self.db.set_durable(durable) }
    }

    pub(super) fn set_foreign_key_checks(&mut self, on: bool) -> Result<()> {
        let is_so = std::mem::replace(&mut self.checks_keys, on) == on;
        if is_so { Ok(()) } else { self.db.set_foreign_key_checks(on) }
    }
}

pub(super) struct Pool {
    pub database: Database,
    access: Access,
    idle: Mutex<Vec<(Loading, Instant)>>,
}

impl Pool {
    pub(super) fn new(database: Database, access: Access) -> Self {
        Self { database, access, idle: Mutex::default() }
    }

    /// A connection with whatever settings it was left with.
    pub(super) fn take_for_load(&self) -> Result<Loading> {
        loop {
            let Some((mut idle, since)) = self.idle.lock().pop() else {
                return self.database.connect(self.access).map(Loading::new);
            };
            // A server may have closed it during a long load.
            if since.elapsed() < TRUSTED_PAUSE
                || idle.db.query("SELECT 1", &[], &mut |_| Ok(())).is_ok()
            {
                return Ok(idle);
            }
        }
    }

    /// Takes back a connection that has no transaction.
    pub(super) fn give_after_load(&self, connection: Loading) {
        self.idle.lock().push((connection, Instant::now()));
    }

    /// A connection with its first settings.
    pub(super) fn take(&self) -> Result<Box<dyn Connection>> {
        let mut taken = self.take_for_load()?;
        taken.set_foreign_key_checks(true)?;
        if taken.is_durable.is_some() {
            taken.set_durable(true)?;
        }
        Ok(taken.db)
    }

    /// Takes back a connection that has no transaction and its first settings.
    pub(super) fn give(&self, db: Box<dyn Connection>) {
        self.give_after_load(Loading::new(db));
    }

    /// Lends a connection. After an error there is no telling its state, so it is closed.
    pub(super) fn with<T>(&self, work: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        let mut db = self.take()?;
        let done = work(&mut *db)?;
        self.give(db);
        Ok(done)
    }
}
