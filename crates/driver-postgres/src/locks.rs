//! Run locks, as advisory locks on a connection of their own. That connection is otherwise idle,
//! so the server can end it when its pings stop, as they do on a lost or frozen machine.

use std::collections::HashSet;
use std::sync::Arc;

use mig_core::{Result, Value};
use mig_sql::{LOCK_TIMEOUT, RunLock, keep_alive};
use parking_lot::Mutex;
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

impl Locks {
    pub(crate) fn open(options: &PgConnectOptions) -> Result<Arc<Self>> {
        let timeout = LOCK_TIMEOUT.as_millis().to_string();
        let client = Client::connect(options, &[("idle_session_timeout", &timeout)])?;
        let keeper = Arc::new(Mutex::new(Keeper { client, held: HashSet::new() }));
        let pinged = keeper.clone();
        let pinger = keep_alive(move || pinged.lock().client.run("SELECT 1").is_ok());
        Ok(Arc::new(Self { keeper, _pinger: pinger.into() }))
    }

    pub(crate) fn try_lock(self: &Arc<Self>, name: &str) -> Result<Option<RunLock>> {
        let key = (xxh3_64(name.as_bytes()) >> 33) as i32;
        let mut keeper = self.keeper.lock();
        if keeper.held.contains(&key) {
            return Ok(None);
        }
        // A transaction of an earlier holder would keep its row locks for as long as it is frozen.
        let take = format!(
            "SELECT NOT pg_try_advisory_xact_lock({WRITER}, $1) WHERE pg_try_advisory_lock({RUN}, $1)"
        );
        let mut has_stale = None;
        keeper.client.call(&take, &[key.into()], &mut |row| {
            has_stale = Some(row[0] == Value::Bool(true));
            Ok(())
        })?;
        let Some(has_stale) = has_stale else { return Ok(None) };
        keeper.held.insert(key);
        let end_stale = format!(
            "SELECT pg_terminate_backend(pid) FROM pg_locks
             WHERE locktype = 'advisory' AND classid = {WRITER} AND objid = {key}
               AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
        );
        if has_stale {
            // Another user's transaction cannot be ended, and is waited for.
            let _ = keeper.client.run(&end_stale);
        }
        Ok(Some(Box::new(Held { locks: self.clone(), key })))
    }

    /// Statements that mark a transaction as the work of these locks' holder.
    pub(crate) fn marks(&self) -> String {
        let mark = |key| format!("; SELECT pg_advisory_xact_lock_shared({WRITER}, {key})");
        self.keeper.lock().held.iter().map(mark).collect()
    }
}

struct Held {
    locks: Arc<Locks>,
    key: i32,
}

impl Drop for Held {
    fn drop(&mut self) {
        let mut keeper = self.locks.keeper.lock();
        keeper.held.remove(&self.key);
        // If the connection has gone, so has the lock.
        let _ = keeper.client.run(&format!("SELECT pg_advisory_unlock({RUN}, {})", self.key));
    }
}
