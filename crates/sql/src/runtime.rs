//! What drivers of servers share: a runtime for an async client, a lock that stays alive, and a
//! measure of the distance.

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::RunLock;

/// How long a server should keep the run lock of a holder that has gone silent.
pub const LOCK_TIMEOUT: Duration = Duration::from_secs(60);

/// A spare connection that was in use this recently is taken to be alive.
const SPARE_LIFE: Duration = Duration::from_secs(2);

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

/// Connections whose locks were freed a moment ago, since opening one costs more than copying a
/// small table. Clones share them.
pub struct Spares<C>(Arc<Mutex<Vec<(C, Instant)>>>);

impl<C> Spares<C> {
    /// Keeps a connection that holds no lock.
    pub fn give(&self, connection: C) {
        self.0.lock().push((connection, Instant::now()));
    }

    /// One that is still fresh, if there is any.
    pub fn take(&self) -> Option<C> {
        let mut spares = self.0.lock();
        spares.retain(|(_, since)| since.elapsed() < SPARE_LIFE);
        spares.pop().map(|(connection, _)| connection)
    }
}

impl<C> Default for Spares<C> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<C> Clone for Spares<C> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// The shortest time that a server has taken to answer.
#[derive(Debug, Clone, Copy, Default)]
pub struct RoundTrip(Option<Duration>);

impl RoundTrip {
    /// Below this, waiting for the network costs less than what would be done to avoid it.
    const NEGLIGIBLE: Duration = Duration::from_millis(2);

    /// Times one exchange with the server.
    pub fn time<T>(&mut self, exchange: impl FnOnce() -> T) -> T {
        let (started, answer) = (Instant::now(), exchange());
        self.0 = Some(self.0.unwrap_or(Duration::MAX).min(started.elapsed()));
        answer
    }

    /// That time, if the server is so distant that it matters.
    pub fn if_distant(self) -> Option<Duration> {
        self.0.filter(|time| *time >= Self::NEGLIGIBLE)
    }
}

/// How many bytes of rows a write should hold, for a round trip this long not to matter.
pub fn worth_a_trip(round_trip: Option<Duration>) -> usize {
    const BYTES_PER_MILLISECOND: usize = 1 << 20;
    round_trip.unwrap_or_default().as_millis() as usize * BYTES_PER_MILLISECOND
}
