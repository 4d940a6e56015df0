//! Runs a job's entries in order.

use std::sync::mpsc::channel;
use std::thread;

use mig_core::Job;

use crate::Engine;

impl Engine {
    /// Runs a job, and says whether every entry ran and succeeded.
    pub fn run_job(&self, job: Job<'_>) -> bool {
        let mut succeeded = vec![false; job.entries.len()];
        let mut waiting: Vec<_> = job.entries.into_iter().enumerate().collect();
        let (finished, outcomes) = channel();
        let (mut running, mut halted) = (0, false);
        thread::scope(|scope| {
            loop {
                let may_start = running < job.parallel.max(1) && !halted && !self.is_cancelled();
                let is_ready = |after: &[usize]| after.iter().all(|&index| succeeded[index]);
                let next = waiting.iter().position(|(_, entry)| is_ready(&entry.after));
                if let Some(next) = next.filter(|_| may_start) {
                    let (index, entry) = waiting.remove(next);
                    let finished = finished.clone();
                    running += 1;
                    scope.spawn(move || {
                        let run = std::panic::AssertUnwindSafe(entry.run);
                        finished.send((index, std::panic::catch_unwind(run).unwrap_or(false)))
                    });
                } else if running == 0 {
                    break;
                } else if let Ok((index, success)) = outcomes.recv() {
                    running -= 1;
                    succeeded[index] = success;
                    halted |= !success && !job.keep_going;
                }
            }
        });
        succeeded.into_iter().all(|success| success)
    }
}
