//! Copies the write-ahead log into the database on a second thread, while the next batch is written.
//!
//! The log starts over only once a commit has caught up with it, so now and then one still does.

use std::thread::{self, JoinHandle};

use rusqlite::{Connection, OpenFlags};

/// From this many changed rows on, a transaction is worth a thread.
const MANY_CHANGES: u64 = 4096;
/// How long the log gets before a commit catches up with it, in pages.
const LONGEST_LOG: i64 = 12_000;

#[derive(Default)]
pub(crate) struct Checkpoints {
    /// The connection's count of changed rows at its last commit.
    changes: u64,
    running: Option<JoinHandle<()>>,
}

impl Checkpoints {
    pub(crate) fn after_commit(&mut self, db: &Connection) {
        let before = std::mem::replace(&mut self.changes, db.total_changes());
        if self.changes - before >= MANY_CHANGES
            && self.running.as_ref().is_none_or(JoinHandle::is_finished)
        {
            // If none starts, a later commit does its work.
            self.running = start(db);
        }
    }
}

fn start(db: &Connection) -> Option<JoinHandle<()>> {
    let mode = db.pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0)).ok()?;
    let path = db.path().filter(|_| mode == "wal")?.to_owned();
    db.pragma_update(None, "wal_autocheckpoint", LONGEST_LOG).ok()?;
    let copy = move || {
        let other = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE);
        let _ = other.and_then(|other| other.execute_batch("PRAGMA wal_checkpoint(PASSIVE)"));
    };
    thread::Builder::new().spawn(copy).ok()
}

impl Drop for Checkpoints {
    fn drop(&mut self) {
        let _ = self.running.take().map(JoinHandle::join);
    }
}
