//! Run locks, as advisory locks on a connection of their own. That connection is otherwise idle,
//! so the server can end it when its pings stop, as they do on a lost or frozen machine.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mig_core::{Result, Value};
use mig_sql::{LOCK_TIMEOUT, RunLock, keep_alive};
use sqlx::postgres::PgConnectOptions;
use xxhash_rust::xxh3::xxh3_64;

use crate::client::Client;

/// The first halves of the advisory keys: of the lock itself, and of its holder's transactions.
const RUN: i32 = 0x6d69_6701;
const WRITER: i32 = 0x6d69_6702;

struct Keeper {
    client: Client,
    /// The server would grant one session the same lock twice.
    held: HashSet<i32>,
}

/// The locks taken through one connection.
pub(crate) struct Locks {
    keeper: Arc<Mutex<Keeper>>,
    _pinger: Mutex<RunLock>,
}

fn lock(keeper: &Mutex<Keeper>) -> MutexGuard<'_, Keeper> {
    keeper.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Locks {
    pub(crate) fn open(options: &PgConnectOptions) -> Result<Arc<Self>> {
        let timeout = LOCK_TIMEOUT.as_millis().to_string();
        let client = Client::connect(options, &[("idle_session_timeout", &timeout)])?;
        let keeper = Arc::new(Mutex::new(Keeper { client, held: HashSet::new() }));
        let pinged = keeper.clone();
        let pinger = keep_alive(move || lock(&pinged).client.run("SELECT 1").is_ok());
        Ok(Arc::new(Self { keeper, _pinger: pinger.into() }))
    }

    pub(crate) fn try_lock(self: &Arc<Self>, name: &str) -> Result<Option<RunLock>> {
        let key = (xxh3_64(name.as_bytes()) >> 33) as i32;
        let mut keeper = lock(&self.keeper);
        let take = format!("SELECT WHERE pg_try_advisory_lock({RUN}, {key})");
        if keeper.held.contains(&key) || keeper.client.run(&take)? == 0 {
            return Ok(None);
        }
        keeper.held.insert(key);
        // A transaction of an earlier holder would keep its row locks for as long as it is frozen.
        // The first condition spares the listing of all locks where there is no such transaction.
        let end_stale = "SELECT pg_terminate_backend(pid) FROM pg_locks
            WHERE (SELECT NOT pg_try_advisory_xact_lock($1::int8::int4, $2::int8::int4))
              AND locktype = 'advisory' AND classid = $1::int8::oid AND objid = $2::int8::oid
              AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
        // Another user's transaction cannot be ended, and is waited for.
        let _ = keeper.client.call(end_stale, &[WRITER, key].map(Value::from), &mut |_| Ok(()));
        Ok(Some(Box::new(Held { locks: self.clone(), key })))
    }

    /// Statements that mark a transaction as the work of these locks' holder.
    pub(crate) fn marks(&self) -> String {
        let mark = |key| format!("; SELECT pg_advisory_xact_lock_shared({WRITER}, {key})");
        lock(&self.keeper).held.iter().map(mark).collect()
    }
}

struct Held {
    locks: Arc<Locks>,
    key: i32,
}

impl Drop for Held {
    fn drop(&mut self) {
        let mut keeper = lock(&self.locks.keeper);
        keeper.held.remove(&self.key);
        // If the connection has gone, so has the lock.
        let _ = keeper.client.run(&format!("SELECT pg_advisory_unlock({RUN}, {})", self.key));
    }
}
