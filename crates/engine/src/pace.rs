//! Keeps reading below a rate, so that a live source is not overrun.

use std::num::NonZeroU64;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::Engine;

/// The longest burst, and the longest wait before a request to stop is noticed.
const SLICE: Duration = Duration::from_millis(100);

/// One allowance of rows, shared by every source that an engine reads.
pub(crate) struct Pace {
    rows_per_second: f64,
    /// When the rows read so far are paid for.
    due: Mutex<Instant>,
}

impl Engine {
    /// The same engine, reading no more than this many rows a second from all sources together.
    pub fn with_max_rate(self, rows_per_second: NonZeroU64) -> Self {
        let pace =
            Pace { rows_per_second: rows_per_second.get() as f64, due: Instant::now().into() };
        Self { pace: Some(pace.into()), ..self }
    }

    /// The most rows that a source should gather before it calls [`Engine::pace`].
    pub fn burst(&self) -> usize {
        let rows = |pace: &Pace| (pace.rows_per_second * SLICE.as_secs_f64()).ceil() as usize;
        self.pace.as_deref().map_or(usize::MAX, rows)
    }

    /// Waits until the rate allows for `rows` that were just read.
    pub fn pace(&self, rows: usize) {
        let Some(pace) = &self.pace else { return };
        let until = {
            let mut due = pace.due.lock();
            // Time in which nothing was read earns one burst at most.
            let earliest = Instant::now().checked_sub(SLICE).unwrap_or(*due);
            *due = earliest.max(*due) + Duration::from_secs_f64(rows as f64 / pace.rows_per_second);
            *due
        };
        while let Some(left) = until.checked_duration_since(Instant::now())
            && !self.is_cancelled()
        {
            thread::sleep(left.min(SLICE));
        }
    }
}
