//! What a run shows: its log, its progress, and at the end its steps.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::tz::TimeZone;
use mig_app::kettle::{Ended, Level, Notice, Run};
use mig_cli::{Console, Severity, print, printable};
use mig_core::{Error, Result};
use parking_lot::Mutex;

use super::steps::Steps;
use crate::listing::Format;

const PROGRESS_EVERY: Duration = Duration::from_millis(250);

pub struct Log {
    console: Console,
    format: Format,
    level: Level,
    zone: OnceLock<TimeZone>,
    file: Option<File>,
    running: Mutex<Vec<Arc<Run>>>,
    steps: Mutex<Steps>,
}

impl Log {
    pub fn open(
        console: Console,
        format: Format,
        level: Level,
        path: Option<&Path>,
    ) -> Result<Self> {
        let open = |path: &Path| {
            let file = OpenOptions::new().create(true).append(true).open(path);
            file.map_err(|error| Error::config(format!("cannot write {}: {error}", path.display())))
        };
        let (zone, running, steps) = Default::default();
        Ok(Self { console, format, level, zone, file: path.map(open).transpose()?, running, steps })
    }

    pub fn tell_time_in(&self, zone: &TimeZone) {
        self.zone.get_or_init(|| zone.clone());
    }

    pub fn show(&self, notice: Notice<'_>) {
        let line = notice
            .log_line(self.level, self.zone.get().unwrap_or(&TimeZone::UTC))
            .map(|line| printable(&line));
        line.iter().for_each(|line| self.keep(line));
        match (notice, line) {
            (Notice::Started(run), _) => self.running.lock().push(run.clone()),
            (Notice::Finished(run, _), _) => {
                self.running.lock().retain(|it| !std::ptr::eq(&**it, run));
                self.steps.lock().add(run);
            }
            // Not even the level `Nothing` hides a loss or a failure.
            (Notice::Warning(warning), _) => self.console.problem(Severity::Warning, warning),
            (Notice::Failure(error), _) => self.console.problem(Severity::Error, error),
            (_, Some(line)) if self.format != Format::Table => self.console.note(line),
            // A reader that has gone is no reason to stop the run.
            (_, Some(line)) => drop(self.console.above_progress(|| print(line))),
            (_, None) => {}
        }
    }

    fn keep(&self, line: &str) {
        if let Some(Err(error)) =
            self.file.as_ref().map(|mut file| file.write_all(format!("{line}\n").as_bytes()))
        {
            self.console.note(format!("warning: cannot write the log file: {error}"));
        }
    }

    /// The progress is that of the transformation that has been running the longest.
    pub fn while_showing_progress<T>(&self, work: impl FnOnce() -> T) -> T {
        let (working, done) = channel::<()>();
        let watch = move || {
            let mut shown: Option<Arc<Run>> = None;
            loop {
                let is_over = done.recv_timeout(PROGRESS_EVERY) != Err(RecvTimeoutError::Timeout);
                let oldest = self
                    .running
                    .lock()
                    .first()
                    .filter(|_| !is_over && self.level.shows(Level::Basic))
                    .cloned();
                if shown.as_ref().map(Arc::as_ptr) != oldest.as_ref().map(Arc::as_ptr) {
                    shown.iter().for_each(|run| self.console.end(&run.name));
                    oldest.iter().for_each(|run| self.console.begin(&run.name, run.started));
                    shown = oldest;
                }
                if is_over {
                    return;
                }
                if let Some(run) = &shown {
                    let rows = run.steps().iter().map(|it| it.lines.most()).max();
                    self.console.advance(&run.name, rows.unwrap_or(0), None);
                }
            }
        };
        std::thread::scope(|scope| {
            let _working = working;
            scope.spawn(watch);
            work()
        })
    }

    pub fn conclude(&self, name: &str, ended: Ended) {
        let steps = self.steps.lock();
        if self.level.shows(Level::Basic) {
            steps.log_lines().for_each(|line| self.keep(&line));
        }
        if self.format != Format::Table || self.level.shows(Level::Basic) {
            // The exit status is that of the run, whoever is still reading.
            let _ = steps.print(name, ended, self.format);
        }
    }
}
