//! What steps and entries can reach: the process, their run, and their own variables.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use mig_core::{Error, Registry, Result};
use mig_engine::Engine;
use parking_lot::Mutex;

use crate::db::{Affected, Pool};
use crate::{Level, Losses, Meter, Notice, Outcome, ResultFile, Variables};

/// What all runs of one command share.
#[derive(Clone)]
pub struct Host {
    /// Gives the drivers, the connections that override a file's, and the paths to rewrite.
    pub registry: Registry,
    /// Runs the plans, and can stop them.
    pub engine: Engine,
    /// Is told what happens, from any thread.
    pub observer: Arc<dyn Fn(Notice<'_>) + Send + Sync>,
    /// How much is logged.
    pub level: Level,
    /// The zone that dates are in.
    pub zone: TimeZone,
    /// What a script may use.
    pub limits: mig_js::Limits,
    /// The folder that holds `.kettle`.
    pub home: PathBuf,
    /// Where a repository's `/` is.
    pub repository: Option<PathBuf>,
}

/// Runs a child transformation with these parameters, on the result of what came before.
pub type Launch = Arc<dyn Fn(&[(String, String)], Outcome) -> Outcome + Send + Sync>;

/// The next value of a sequence, once it has been used.
pub type Counter = Arc<Mutex<Option<i64>>>;

/// One run of a transformation, or of a job entry.
pub struct Run {
    /// The command that it is part of.
    pub host: Arc<Host>,
    /// The name of the transformation or job.
    pub name: String,
    /// Its file.
    pub path: PathBuf,
    /// How many jobs and transformations lie above it.
    pub depth: usize,
    /// The arguments that Get system info gives.
    pub arguments: Vec<String>,
    /// What the entry before it left.
    pub previous: Outcome,
    /// What it will leave.
    pub outcome: Mutex<Outcome>,
    /// Its connections.
    pub pool: Pool,
    /// What each script that ran at the start did, by the name of its step.
    pub scripts: Mutex<HashMap<String, Affected>>,
    /// The counts of each copy of each step.
    pub meters: Mutex<Vec<Meter>>,
    /// When it started, by the wall clock.
    pub started_at: DateTime,
    /// When it started.
    pub started: Instant,
    counters: Mutex<HashMap<String, Counter>>,
    halted: AtomicBool,
    draining: AtomicBool,
}

impl Run {
    /// A run that starts now.
    pub fn new(host: &Arc<Host>, name: &str, path: &Path, previous: Outcome, pool: Pool) -> Self {
        let (arguments, scripts, outcome, counters, meters, halted, draining) = Default::default();
        Self {
            host: host.clone(),
            name: name.into(),
            path: path.into(),
            depth: 0,
            arguments,
            previous,
            outcome,
            pool,
            scripts,
            counters,
            meters,
            started_at: host.now(),
            started: Instant::now(),
            halted,
            draining,
        }
    }

    /// One meter for each step, with the rows of all its copies and the time of the slowest.
    pub fn steps(&self) -> Vec<Meter> {
        let together = |mut step: Meter, copy: Meter| {
            step.lines += copy.lines;
            step.elapsed = step.elapsed.max(copy.elapsed);
            step.state = step.state.max(copy.state);
            step
        };
        let meters = self.meters.lock();
        let steps = meters.chunk_by(|a, b| a.name == b.name);
        steps.filter_map(|copies| copies.iter().cloned().reduce(together)).collect()
    }

    /// The next value of a named counter, which every step that names it shares.
    pub fn counter(&self, name: &str) -> Counter {
        self.counters.lock().entry(name.into()).or_default().clone()
    }

    /// Stops every step.
    pub fn halt(&self) {
        self.halted.store(true, Ordering::Relaxed);
    }

    /// Has the steps that make rows end, and the others finish with what they have.
    pub fn drain(&self) {
        self.draining.store(true, Ordering::Relaxed);
    }

    /// Whether [`Run::drain`] was called.
    pub fn is_draining(&self) -> bool {
        self.draining.load(Ordering::Relaxed)
    }

    /// Fails with `Stopped` once the run is to end.
    pub fn go_on(&self) -> Result<()> {
        let is_over = self.halted.load(Ordering::Relaxed) || self.host.engine.is_cancelled();
        if is_over { Err(Error::stopped()) } else { Ok(()) }
    }

    /// Waits, unless the run is to end.
    pub fn sleep(&self, time: Duration) -> Result<()> {
        let started = Instant::now();
        while let Some(left) = time.checked_sub(started.elapsed()) {
            self.go_on()?;
            std::thread::sleep(left.min(Duration::from_millis(50)));
        }
        Ok(())
    }
}

impl Host {
    /// What the clock shows, in whole milliseconds.
    pub fn now(&self) -> DateTime {
        let millis = jiff::Timestamp::from_millisecond(jiff::Timestamp::now().as_millisecond());
        self.zone.to_datetime(millis.expect("now is in range"))
    }

    /// Tells the observer.
    pub fn tell(&self, notice: Notice<'_>) {
        (self.observer)(notice);
    }
}

/// One copy of a step, or one job entry, within its run.
#[derive(Clone)]
pub struct Context {
    /// The run.
    pub run: Arc<Run>,
    /// The variables that it sees.
    pub variables: Arc<Variables>,
    /// Its name.
    pub name: Arc<str>,
    /// Which copy it is, from 0.
    pub copy: usize,
    /// What it has changed without failing.
    pub losses: Losses,
    /// Whether the empty string differs from null.
    pub keeps_empty: bool,
}

impl Context {
    /// The context of the first copy.
    pub fn new(run: &Arc<Run>, variables: &Arc<Variables>, name: &str) -> Self {
        let keeps_empty = variables
            .get("KETTLE_EMPTY_STRING_DIFFERS_FROM_NULL")
            .is_some_and(|it| it.eq_ignore_ascii_case("Y"));
        let (run, variables) = (run.clone(), variables.clone());
        Self { run, variables, name: name.into(), copy: 0, losses: Losses::default(), keeps_empty }
    }

    /// The zone that dates are in.
    pub fn zone(&self) -> &TimeZone {
        &self.run.host.zone
    }

    /// Logs a line.
    pub fn log(&self, level: Level, text: &str) {
        if self.run.host.level.shows(level) {
            self.run.host.tell(Notice::Log { level, source: &self.name, text });
        }
    }

    /// Reports something that deserves a look.
    pub fn warn(&self, warning: Error) {
        self.run.host.tell(Notice::Warning(&warning.context(&self.name)));
    }

    /// Warns of what it has changed without failing.
    pub fn report_losses(&self) {
        self.losses.take().into_iter().for_each(|warning| self.warn(warning));
    }

    /// Adds a file to the run's result.
    pub fn add_result_file(&self, path: &Path) {
        let file =
            ResultFile { path: path.into(), kind: "GENERAL".into(), origin: self.name.to_string() };
        self.run.outcome.lock().add_file(file);
    }
}
