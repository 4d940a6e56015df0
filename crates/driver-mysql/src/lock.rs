//! Run locks: `GET_LOCK` on a connection of its own, which the server drops when it falls silent.
//!
//! A frozen run's open transaction would still hold its row locks. So each transaction of a holder
//! takes a second named lock, its mark, by which the next holder finds that connection and ends it.

use std::sync::{Arc, Weak};

use mig_core::Result;
use mig_sql::{LOCK_TIMEOUT, RunLock, Spares, keep_alive};
use sha2::{Digest, Sha224};

use crate::link::Link;

struct Holder {
    /// Taken only to be handed on.
    link: Option<Link>,
    lock: String,
    spares: Spares<Link>,
}

impl Holder {
    fn run(&mut self, sql: &str) -> bool {
        self.link.as_mut().is_some_and(|link| link.run(sql).is_ok())
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        if self.run(&format!("DO release_lock('{}')", self.lock)) {
            self.link.take().into_iter().for_each(|link| self.spares.give(link));
        }
    }
}

fn open(owner: &Link) -> Result<Link> {
    let mut link = Link::open(&owner.address)?;
    link.run(&format!("SET wait_timeout = {}", LOCK_TIMEOUT.as_secs())).map(|()| link)
}

/// Takes the lock called `name` in the database of `owner`, unless someone holds it. Its mark
/// lives as long as it does.
pub(crate) fn take(
    owner: &Link,
    name: &str,
    spares: &Spares<Link>,
) -> Result<Option<(RunLock, Weak<str>)>> {
    let mut link = spares.take().map_or_else(|| open(owner), Ok)?;
    // Names are server-wide and have at most 64 characters.
    let digest = Sha224::new().chain_update(owner.address.database()).chain_update([0]);
    let lock = format!("mig_{}", const_hex::encode(digest.chain_update(name).finalize()));
    let mark: Arc<str> = format!("{lock}_tx").into();
    let queries =
        [format!("SELECT get_lock('{lock}', 0)"), format!("SELECT is_used_lock('{mark}')")];
    let answers = link.ask_all(&queries)?.concat().concat();
    if answers[0] != "1".into() {
        spares.give(link);
        return Ok(None);
    }
    let stale = answers[1].as_str().and_then(|id| id.parse::<i64>().ok());
    if let Some(id) = stale.filter(|&id| id != i64::from(owner.status().id())) {
        // It may be gone already, or be another user's. Then the first write waits for it.
        let _ = link.run(&format!("KILL {id}"));
    }
    let mut holder = Holder { link: Some(link), lock, spares: spares.clone() };
    let weak = Arc::downgrade(&mark);
    Ok(Some((Box::new((keep_alive(move || holder.run("DO 0")), mark)), weak)))
}
