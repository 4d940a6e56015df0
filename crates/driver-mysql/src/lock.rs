//! Run locks: `GET_LOCK` on a connection of its own, which the server drops when it falls silent.
//!
//! A frozen run's open transaction would still hold its row locks. So each transaction of a holder
//! takes a second named lock, its mark, by which the next holder finds that connection and ends it.

use std::sync::{Arc, Weak};

use mig_core::{Result, Value};
use mig_sql::{LOCK_TIMEOUT, RunLock, keep_alive};
use sha2::{Digest, Sha224};

use crate::link::Link;

struct Holder {
    link: Link,
    lock: String,
}

impl Holder {
    fn ping(&mut self) -> bool {
        self.link.run("DO 0").is_ok()
    }
}

/// Closing the connection frees the lock too, but only a moment later.
impl Drop for Holder {
    fn drop(&mut self) {
        let _ = self.link.run(&format!("DO release_lock('{}')", self.lock));
    }
}

/// Takes the lock called `name` in the database of `owner`, unless someone holds it. Its mark
/// lives as long as it does.
pub(crate) fn take(owner: &Link, name: &str) -> Result<Option<(RunLock, Weak<str>)>> {
    let mut link = Link::open(&owner.address)?;
    link.run(&format!("SET wait_timeout = {}", LOCK_TIMEOUT.as_secs()))?;
    // Names are server-wide and have at most 64 characters.
    let digest = Sha224::new().chain_update(owner.address.database()).chain_update([0]);
    let lock = format!("mig_{}", const_hex::encode(digest.chain_update(name).finalize()));
    let mark: Arc<str> = format!("{lock}_tx").into();
    if link.value(&format!("SELECT get_lock('{lock}', 0)"), &[])? != Value::Int(1) {
        return Ok(None);
    }
    let stale = link.value(&format!("SELECT is_used_lock('{mark}')"), &[])?.as_int();
    if let Some(id) = stale.filter(|&id| id != i64::from(owner.status().id())) {
        // It may be gone already, or be another user's. Then the first write waits for it.
        let _ = link.run(&format!("KILL {id}"));
    }
    let (mut holder, weak) = (Holder { link, lock }, Arc::downgrade(&mark));
    Ok(Some((Box::new((keep_alive(move || holder.ping()), mark)), weak)))
}
