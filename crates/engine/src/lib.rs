//! Runs plans and jobs. Batching, back-pressure, retries, rejected rows, rate limits, comparison,
//! cancellation and progress live here, once. It knows no SQL dialect, source format or terminal.
//!
//! Each node of a plan gets a thread and one bounded inbox, so reading, transforming and writing
//! overlap in flat memory.
//!
//! ```
//! use mig_core::{Ending, Plan};
//!
//! let report = mig_engine::Engine::default().run(Plan::new("nothing"))?;
//! assert_eq!((report.ending, report.tally.total()), (Ending::Complete, 0));
//! # Ok::<(), mig_core::Error>(())
//! ```

mod compare;
mod event;
mod flow;
mod job;
mod pace;
mod parts;
mod rejects;
mod run;
mod shard;
mod sorter;
mod write;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use compare::{Comparison, Difference, Mismatch, Side, key_text};
pub use event::{Event, Report};
pub use rejects::{Rejects, Stream};
pub use shard::{MOST_SHARDS, Shard, Stage};
pub use sorter::Sorter;

/// Runs plans and jobs, and tells an observer how they are going. Clones share both the observer
/// and the request to stop.
#[derive(Clone)]
pub struct Engine {
    observer: Arc<dyn Fn(Event<'_>) + Send + Sync>,
    cancelled: Arc<AtomicBool>,
    pace: Option<Arc<pace::Pace>>,
}

impl Engine {
    /// An engine that calls `observer`, from any of its threads, with each event.
    pub fn new(observer: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        Self { observer: Arc::new(observer), cancelled: Arc::default(), pace: None }
    }

    /// Asks all runs to finish the batch in flight and stop.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Whether [`Engine::cancel`] was called.
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    /// The same engine with a request to stop of its own, for work that must follow such a request.
    pub fn detached(&self) -> Self {
        Self { cancelled: Arc::default(), ..self.clone() }
    }

    /// The same engine, which also tells `observer` of each event.
    pub fn also_telling(&self, observer: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        let first = self.observer.clone();
        let both = move |event: Event<'_>| {
            first(event);
            observer(event);
        };
        Self { observer: Arc::new(both), ..self.clone() }
    }

    /// Hands an event to the observer.
    pub fn emit(&self, event: Event<'_>) {
        (self.observer)(event);
    }
}

/// An engine that nobody observes.
impl Default for Engine {
    fn default() -> Self {
        Self::new(|_| {})
    }
}
