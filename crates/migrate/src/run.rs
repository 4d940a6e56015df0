//! A claimed migration and its connection, which the plans of one command share.

use std::sync::Arc;

use mig_core::Result;
use mig_idmap::{Activity, Claim, MapHome};
use mig_sql::{Access, Connection};
use mig_store::Store;
use parking_lot::{Mutex, MutexGuard};

pub(crate) struct Link {
    pub db: Box<dyn Connection>,
    pub claim: Claim,
    /// Whether the open transaction holds work that a failed write must not take with it.
    has_written: bool,
    /// Whether each attempt begins a transaction itself, once it is done with a service, and has
    /// it committed at once.
    pub defers_begin: bool,
}

impl Link {
    pub(crate) fn begin(&mut self) -> Result<()> {
        self.has_written = false;
        self.db.begin()?;
        self.claim.check(&mut *self.db)?;
        if self.defers_begin { self.db.commit() } else { Ok(()) }
    }

    pub(crate) fn commit(&mut self) -> Result<()> {
        if self.defers_begin { Ok(()) } else { self.db.commit() }
    }

    /// Runs `work` in the open transaction, so that nothing of it remains after a `Row` error.
    ///
    /// Most transactions are one write, which needs no savepoint: it can start again instead.
    pub(crate) fn attempt<T>(
        &mut self,
        work: impl FnOnce(&mut dyn Connection) -> Result<T>,
    ) -> Result<T> {
        if self.defers_begin {
            let db = &mut *self.db;
            let done = work(db).and_then(|done| self.claim.fence(db).map(|()| done));
            return done
                .and_then(|done| db.commit().map(|()| done))
                .or_else(|error| db.rollback().and(Err(error)));
        }
        if std::mem::replace(&mut self.has_written, true) {
            return self.db.attempt(|db| work(db));
        }
        let result = work(&mut *self.db);
        if result.as_ref().is_err_and(|error| error.kind() == mig_core::ErrorKind::Row) {
            self.db.rollback()?;
            self.begin()?;
        }
        result
    }

    /// Runs `work` in a transaction of its own, unless another run has taken over.
    pub(crate) fn transaction<T>(
        &mut self,
        work: impl FnOnce(&mut dyn Connection, &Claim) -> Result<T>,
    ) -> Result<T> {
        self.db.transaction(|db| self.claim.fence(db).and_then(|()| work(db, &self.claim)))
    }
}

/// The exclusive right to import or roll back one migration. Call [`Run::release`] at the end.
#[derive(Clone)]
pub struct Run {
    pub(crate) id: Arc<str>,
    pub(crate) maps: MapHome,
    pub(crate) store: Arc<dyn Store>,
    link: Arc<Mutex<Link>>,
}

impl Run {
    /// Connects and claims the migration for `activity`, unless it is busy.
    pub fn start(
        maps: &MapHome,
        id: &str,
        store: Arc<dyn Store>,
        activity: Activity,
    ) -> Result<Self> {
        let mut db = maps.database.connect(Access::Write)?;
        let claim = Claim::take(&mut *db, &maps.prefix, id, activity, &store.identity())?;
        let link =
            Arc::new(Mutex::new(Link { db, claim, has_written: false, defers_begin: false }));
        Ok(Self { id: id.into(), maps: maps.clone(), store, link })
    }

    pub(crate) fn link(&self) -> MutexGuard<'_, Link> {
        // After a panic the open transaction is simply never committed.
        self.link.lock()
    }

    /// Marks the migration as idle again.
    pub fn release(self) -> Result<()> {
        let Link { db, claim, .. } = &mut *self.link();
        db.rollback()?;
        claim.release(&mut **db)
    }
}
