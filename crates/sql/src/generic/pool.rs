//! Connections that outlive one table, since opening one costs more than copying a small table.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use mig_core::Result;

use crate::{Access, Connection, Database};

/// A connection that was in use this recently is taken to be alive.
const TRUSTED_PAUSE: Duration = Duration::from_millis(500);

pub(super) struct Pool {
    pub database: Database,
    access: Access,
    idle: Mutex<Vec<(Box<dyn Connection>, Instant)>>,
}

impl Pool {
    pub(super) fn new(database: Database, access: Access) -> Self {
        Self { database, access, idle: Mutex::default() }
    }

    pub(super) fn take(&self) -> Result<Box<dyn Connection>> {
        loop {
            let Some((mut db, since)) = lock(&self.idle).pop() else {
                return self.database.connect(self.access);
            };
            // A server may have closed it during a long load.
            if since.elapsed() < TRUSTED_PAUSE || db.query("SELECT 1", &[], &mut |_| Ok(())).is_ok()
            {
                return Ok(db);
            }
        }
    }

    /// Takes back a connection that has no transaction and its first settings.
    pub(super) fn give(&self, db: Box<dyn Connection>) {
        lock(&self.idle).push((db, Instant::now()));
    }

    /// Lends a connection. After an error there is no telling its state, so it is closed.
    pub(super) fn with<T>(&self, work: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        let mut db = self.take()?;
        let done = work(&mut *db)?;
        self.give(db);
        Ok(done)
    }
}

/// Nothing that is guarded here is left half changed by a panic.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
