//! Slow work, such as downloads, done side by side before the rows that need it are written.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use mig_core::{Error, Result, Work, WorkDone};
use parking_lot::{Condvar, Mutex};

/// Enough to hide a server's latency, and few enough to be polite to it.
const THREADS: usize = 8;
/// How long work that is no longer wanted gets to clean up after itself.
const GRACE: Duration = Duration::from_millis(500);

/// The result of one piece of work, once there is one. Dropping it gives the work up.
pub(crate) type Task = OnceLock<Result<WorkDone>>;

#[derive(Default)]
struct Queue {
    waiting: VecDeque<(Weak<Task>, Work)>,
    threads: usize,
}

#[derive(Default)]
struct Pool {
    queue: Mutex<Queue>,
    changed: Condvar,
}

/// The tasks of the rows that are next, by name.
#[derive(Default)]
pub(crate) struct Tasks {
    named: HashMap<String, Arc<Task>>,
    pool: Arc<Pool>,
}

impl Tasks {
    /// Starts `work` in the background, unless a task of that name is known.
    pub(crate) fn start(&mut self, name: String, work: Work) -> Arc<Task> {
        let entry = self.named.entry(name).or_insert_with(|| {
            let task = Arc::default();
            let mut queue = self.pool.queue.lock();
            queue.waiting.push_back((Arc::downgrade(&task), work));
            if queue.threads < THREADS {
                queue.threads += 1;
                let pool = self.pool.clone();
                std::thread::spawn(move || pool.serve());
            }
            task
        });
        entry.clone()
    }

    /// The result of the task called `name`, which is done now if nobody foresaw it.
    pub(crate) fn finish(&mut self, name: String, work: Work) -> Result<WorkDone> {
        self.start(name, work).wait().clone()
    }

    /// Gives up, or forgets the results of, the tasks that nobody else holds.
    pub(crate) fn retain_held(&mut self) {
        self.named.retain(|_, task| Arc::strong_count(task) > 1);
    }

    /// Waits until no work is left, or for `longest`.
    pub(crate) fn wait(&self, longest: Duration) {
        let is_busy = |queue: &mut Queue| queue.threads > 0;
        self.pool.changed.wait_while_for(&mut self.pool.queue.lock(), is_busy, longest);
    }
}

impl Drop for Tasks {
    fn drop(&mut self) {
        self.named.clear();
        self.wait(GRACE);
    }
}

impl Pool {
    fn serve(&self) {
        while let Some((task, work)) = self.next() {
            let is_wanted = || task.strong_count() > 0;
            if is_wanted() {
                let run = std::panic::AssertUnwindSafe(|| work(&is_wanted));
                let result = std::panic::catch_unwind(run)
                    .unwrap_or_else(|_| Err(Error::fatal("a plugin's task panicked")));
                task.upgrade().map(|task| task.set(result));
            }
        }
    }

    /// The next piece of work. When there is none, the thread that asked counts as ended.
    fn next(&self) -> Option<(Weak<Task>, Work)> {
        let mut queue = self.queue.lock();
        let next = queue.waiting.pop_front();
        if next.is_none() {
            queue.threads -= 1;
            self.changed.notify_all();
        }
        next
    }
}
