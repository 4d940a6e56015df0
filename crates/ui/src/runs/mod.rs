//! Runs that the page has started. They go on if it is closed.

mod progress;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use mig_app::{History, PastRun};
use mig_core::{Error, Result};
use mig_kettle::files;
use parking_lot::Mutex;
use progress::Watched;

use crate::Workspace;
use crate::folder::Folder;

const HISTORY: &str = ".mig/runs.jsonl";
const LISTED: usize = 200;
/// So many runs keep their logs and failed rows.
const KEPT: usize = 20;
const FIRST_INTERVAL: Duration = Duration::from_millis(100);
const MOST_SAMPLES: usize = 120;

#[derive(Default)]
pub struct Runs(Mutex<VecDeque<Watched>>);

impl Runs {
    pub fn find(&self, started: i64) -> Result<Watched> {
        let found = self.0.lock().iter().find(|run| run.started == started).cloned();
        found.ok_or_else(|| Error::config("the log of this run is no longer kept"))
    }

    /// Newest first.
    pub fn list(&self, folder: &Folder) -> Result<Vec<PastRun>> {
        let mut all: Vec<_> = self.0.lock().iter().map(Watched::summary).collect();
        all.extend(History(folder.path(HISTORY)?).read()?);
        all.sort_by_key(|run| std::cmp::Reverse(run.started));
        all.dedup_by_key(|run| run.started);
        all.truncate(LISTED);
        Ok(all)
    }

    fn add(&self, action: &str, subject: String) -> Result<Watched> {
        let mut all = self.0.lock();
        if all.iter().any(|run| run.is_running() && run.summary().subject == subject) {
            return Err(Error::config(format!("{subject} is running already")));
        }
        if all.len() >= KEPT
            && let Some(oldest) = all.iter().position(|run| !run.is_running())
        {
            all.remove(oldest);
        }
        // The time is also the run's id.
        let started = jiff::Timestamp::now()
            .as_millisecond()
            .max(all.back().map_or(0, |last| last.started + 1));
        let run =
            Watched::new(PastRun { started, action: action.into(), subject, ..PastRun::default() });
        all.push_back(run.clone());
        Ok(run)
    }
}

impl Workspace {
    /// Starts `work`, which says whether all went well, and returns the run's id.
    pub(crate) fn start(
        self: &Arc<Self>,
        action: &str,
        subject: String,
        work: impl FnOnce(&Self, &Watched) -> Result<bool> + Send + 'static,
    ) -> Result<i64> {
        let (workspace, run) = (self.clone(), self.runs.add(action, subject)?);
        let started = run.started;
        std::thread::spawn(move || {
            let result = sampled(&run, || work(&workspace, &run));
            run.end(result, |summary| {
                let path = workspace.folder.path(HISTORY)?;
                files::make_parent(&path)?;
                History(path).add(summary)
            });
        });
        Ok(started)
    }
}

/// Does the work while it samples the run, ever less often.
fn sampled(run: &Watched, work: impl FnOnce() -> Result<bool> + Send) -> Result<bool> {
    std::thread::scope(|scope| {
        let (alive, ended) = mpsc::channel::<()>();
        let worker = scope.spawn(move || {
            let _alive = alive;
            work()
        });
        let mut interval = FIRST_INTERVAL;
        while ended.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
            if run.sample() >= MOST_SAMPLES {
                run.halve_samples();
                interval *= 2;
            }
        }
        worker.join().unwrap_or_else(|_| Err(Error::fatal("an internal error ended the run")))
    })
}
