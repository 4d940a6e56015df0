//! What drivers of servers share: a runtime for an async client, and a lock that stays alive.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::RunLock;

/// How long a server should keep the run lock of a holder that has gone silent.
pub const LOCK_TIMEOUT: Duration = Duration::from_secs(60);

/// A runtime that works only on the thread that blocks on it, for one connection to own.
#[cfg(feature = "runtime")]
pub fn runtime() -> mig_core::Result<tokio::runtime::Runtime> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?)
}

/// A run lock that calls `ping` several times in each [`LOCK_TIMEOUT`], until that returns false.
/// Dropping the lock drops `ping`, and with it the connection that holds the lock.
pub fn keep_alive(mut ping: impl FnMut() -> bool + Send + 'static) -> RunLock {
    let (stop, stopped) = channel();
    let thread = thread::spawn(move || {
        while stopped.recv_timeout(LOCK_TIMEOUT / 6) == Err(RecvTimeoutError::Timeout) && ping() {}
    });
    Box::new(Pinger { stop, thread: Some(thread) })
}

struct Pinger {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Pinger {
    fn drop(&mut self) {
        // Either fails only if the thread has ended already.
        let _ = self.stop.send(());
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
