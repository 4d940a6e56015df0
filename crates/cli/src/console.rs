//! Progress and problems, on standard error.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::{HumanCount, MultiProgress, ProgressBar, ProgressStyle};
use mig_core::{Error, ErrorKind, Result};
use mig_engine::{Engine, Event};
use parking_lot::Mutex;

use crate::output::printable;
use crate::{Exit, Severity, render};

/// More rejected rows than this would only scroll the first ones away.
const SHOWN_REJECTS: u64 = 10;
const PLAIN_LINE_EVERY: Duration = Duration::from_secs(10);
const BAR_STEPS: f64 = 10_000.0;

struct Running {
    bar: Option<ProgressBar>,
    started: Instant,
    last_line: Instant,
    rejects: u64,
}

/// Shows what the engine reports: a bar on a terminal, and occasional plain lines elsewhere.
#[derive(Clone)]
pub struct Console {
    bars: MultiProgress,
    running: Arc<Mutex<HashMap<String, Running>>>,
    is_terminal: bool,
    /// Whether to show progress at all.
    pub progress: bool,
    /// Whether to show rejected rows as they come.
    pub rejects: bool,
    /// Whether Ctrl-C waits for the batch in flight. A command that writes nothing need not.
    pub stops_gently: bool,
    /// Whether the same command goes on from where it was stopped.
    pub resumes: bool,
}

impl Default for Console {
    fn default() -> Self {
        let is_terminal = io::stderr().is_terminal();
        Self {
            bars: MultiProgress::new(),
            running: Arc::default(),
            is_terminal,
            progress: true,
            rejects: true,
            stops_gently: true,
            resumes: true,
        }
    }
}

impl Console {
    /// An engine that reports here. The first Ctrl-C lets it finish the batch in flight; a second
    /// ends the process at once, which is safe too.
    pub fn engine(&self) -> Engine {
        let console = self.clone();
        let engine = Engine::new(move |event| console.show(event));
        if !self.stops_gently {
            return engine;
        }
        let (console, to_cancel) = (self.clone(), engine.clone());
        // Without the handler, a signal just ends the process.
        let _ = ctrlc::set_handler(move || {
            if to_cancel.is_cancelled() {
                std::process::exit(Exit::Failed as i32);
            }
            to_cancel.cancel();
            let next = if console.resumes { " Run the same command to go on." } else { "" };
            console.note(format!("Stopping after this batch.{next}"));
        });
        engine
    }

    /// Writes a line to standard error, above any bar.
    pub fn note(&self, line: impl AsRef<str>) {
        self.write(&printable(line.as_ref()));
    }

    fn write(&self, line: &str) {
        // There is nowhere left to report that standard error is closed.
        let _ = self.bars.suspend(|| writeln!(io::stderr(), "{line}"));
    }

    /// Shows an error or a warning, with its line.
    pub fn problem(&self, severity: Severity, error: &Error) {
        let colour = self.is_terminal && std::env::var_os("NO_COLOR").is_none();
        self.write(&render(severity, error, colour));
    }

    /// Shows the error that ended a command, if any, and gives the exit code.
    pub fn conclude(&self, result: Result<Exit>) -> Exit {
        result.unwrap_or_else(|error| {
            if error.kind() == ErrorKind::Stopped {
                // Whoever was reading the output has seen enough.
                return Exit::Success;
            }
            self.problem(Severity::Error, &error);
            Exit::from(&error)
        })
    }

    fn show(&self, event: Event<'_>) {
        match event {
            Event::Started { plan } => self.begin(plan, Instant::now()),
            Event::Progress { plan, tally, share } => self.advance(plan, tally.total(), share),
            Event::Rejected { plan, failure } => {
                let mut running = self.running.lock();
                let Some(run) = running.get_mut(plan).filter(|_| self.rejects) else { return };
                run.rejects += 1;
                if run.rejects <= SHOWN_REJECTS {
                    self.note(format!("error: {plan}: {failure}"));
                }
            }
            Event::Warning(warning) => self.problem(Severity::Warning, warning),
            Event::Finished(report) => self.end(&report.plan),
        }
    }

    /// Starts to show the progress of something.
    pub fn begin(&self, plan: &str, started: Instant) {
        let bar = (self.progress && self.is_terminal).then(|| self.add_bar(plan));
        self.running
            .lock()
            .insert(plan.into(), Running { bar, started, last_line: started, rejects: 0 });
    }

    /// Shows how many rows are done, and what share of all.
    pub fn advance(&self, plan: &str, rows: u64, share: Option<f64>) {
        if let Some(run) = self.running.lock().get_mut(plan).filter(|_| self.progress) {
            self.show_progress(plan, run, rows, share);
        }
    }

    /// Takes its progress away.
    pub fn end(&self, plan: &str) {
        let Some(run) = self.running.lock().remove(plan) else { return };
        run.bar.iter().for_each(ProgressBar::finish_and_clear);
        if run.rejects > SHOWN_REJECTS {
            self.note(format!("error: {plan}: and {} more rows", run.rejects - SHOWN_REJECTS));
        }
    }

    /// Hides the bars while something else is printed.
    pub fn above_progress<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bars.suspend(print)
    }

    fn add_bar(&self, plan: &str) -> ProgressBar {
        let bar = ProgressBar::no_length()
            .with_style(style("{prefix} {spinner} {msg}"))
            .with_prefix(printable(plan));
        let bar = self.bars.add(bar);
        bar.enable_steady_tick(Duration::from_millis(200));
        bar
    }

    fn show_progress(&self, plan: &str, run: &mut Running, rows: u64, share: Option<f64>) {
        let rate = (rows as f64 / run.started.elapsed().as_secs_f64()) as u64;
        let rows = format!("{} rows, {}/s", HumanCount(rows), HumanCount(rate));
        if let Some(bar) = &run.bar {
            if let Some(share) = share {
                if bar.length().is_none() {
                    bar.set_length(BAR_STEPS as u64);
                    bar.set_style(style("{prefix} {wide_bar} {percent}% {msg}, ETA {eta}"));
                }
                bar.set_position((share * BAR_STEPS) as u64);
            }
            bar.set_message(rows);
        } else if run.last_line.elapsed() >= PLAIN_LINE_EVERY {
            run.last_line = Instant::now();
            let done = share.map(|share| format!(", {:.0}%", share * 100.0)).unwrap_or_default();
            self.note(format!("{plan}: {rows}{done}"));
        }
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}
