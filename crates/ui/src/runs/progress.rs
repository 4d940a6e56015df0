//! What the engine's events and Kettle's notices have said of one run.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use mig_app::{Outcome, PastRun};
use mig_core::{Ending, Error, Result, Tally};
use mig_engine::{Engine, Event};
use mig_kettle::{Level, Lines, Meter, Notice, Run, State};
use mig_spec_kettle::FileKind;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::shown;

const KEPT_LINES: usize = 1000;
/// For each step.
const KEPT_REJECTS: usize = 200;

/// A step with all its copies, or a job entry.
#[derive(Default, Clone, Serialize)]
struct Part {
    state: State,
    lines: Lines,
    rows: u64,
    seconds: f64,
}

#[derive(Default, Serialize)]
struct Rejects {
    fields: Json,
    /// Each starts with its cause.
    rows: Vec<Vec<Option<String>>>,
    count: u64,
}

#[derive(Default)]
struct Progress {
    summary: PastRun,
    log: VecDeque<(&'static str, String)>,
    /// How many lines have left the log's start.
    forgotten: usize,
    parts: BTreeMap<String, Part>,
    rejects: BTreeMap<String, Rejects>,
    /// The transformations whose rows are moving.
    moving: Vec<Arc<Run>>,
    /// The plan that is running: its name, its rows, and its share that is done.
    plan: Option<(String, Tally, Option<f64>)>,
    /// The rows of the plans and transformations that have ended.
    ended_rows: u64,
    /// Whether a plan was stopped, which another process can ask for too.
    was_stopped: bool,
}

#[derive(Clone)]
pub struct Watched {
    pub started: i64,
    pub engine: Engine,
    clock: Instant,
    progress: Arc<Mutex<Progress>>,
}

fn steps(run: &Run) -> BTreeMap<String, Part> {
    let part = |Meter { name, state, lines, elapsed, .. }| {
        (name, Part { state, lines, rows: lines.most(), seconds: elapsed.as_secs_f64() })
    };
    run.steps().into_iter().map(part).collect()
}

impl Progress {
    fn say(&mut self, level: &'static str, text: String) {
        self.log.push_back((level, shown::cut(text)));
        if self.log.len() > KEPT_LINES {
            self.log.pop_front();
            self.forgotten += 1;
        }
    }

    fn complain(&mut self, level: &'static str, error: &Error) {
        let hint = error.hint().map(|hint| format!(" ({hint})")).unwrap_or_default();
        self.say(level, format!("{}{hint}", error.message()));
    }

    /// Notes the steps of the outermost transformation, and returns the rows of its busiest one.
    fn measure(&mut self, run: &Run) -> u64 {
        let steps = steps(run);
        let rows = steps.values().map(|step| step.rows).max().unwrap_or(0);
        if run.depth == 0 {
            self.parts = steps;
        }
        rows
    }

    fn refresh(&mut self, clock: Instant) {
        if self.summary.state == "running" {
            let moving: u64 = self.moving.clone().iter().map(|run| self.measure(run)).sum();
            self.summary.rows =
                self.ended_rows + moving + self.plan.as_ref().map_or(0, |plan| plan.1.total());
            self.summary.seconds = clock.elapsed().as_secs_f64();
        }
    }

    fn hear_event(&mut self, event: Event<'_>) {
        match event {
            Event::Started { plan } => self.plan = Some((plan.into(), Tally::default(), None)),
            Event::Progress { plan, tally, share } => self.plan = Some((plan.into(), tally, share)),
            Event::Rejected { .. } => self.summary.failed += 1,
            Event::Warning(warning) => self.complain("warning", warning),
            Event::Finished(report) => {
                self.was_stopped |= report.ending == Ending::Stopped;
                (self.plan, self.ended_rows) = (None, self.ended_rows + report.tally.total())
            }
        }
    }

    fn hear_notice(&mut self, notice: Notice<'_>, kind: FileKind) {
        // The rows of a transformation that a step executes have been counted by that step.
        let counts = |run: &Run| kind == FileKind::Job || run.depth == 0;
        match notice {
            Notice::Log { level, source, text } => self.say(
                if level == Level::Error { "error" } else { "info" },
                format!("{source}: {text}"),
            ),
            Notice::Warning(warning) => self.complain("warning", warning),
            Notice::Failure(error) => self.complain("error", error),
            Notice::Rejected { step, fields, row, error } => {
                self.summary.failed += 1;
                let rejects = self.rejects.entry(step.into()).or_insert_with(|| Rejects {
                    fields: shown::fields(fields),
                    ..Rejects::default()
                });
                rejects.count += 1;
                if rejects.rows.len() < KEPT_REJECTS {
                    rejects.rows.push(
                        [Some(error.message().into())]
                            .into_iter()
                            .chain(row.iter().map(shown::cell))
                            .collect(),
                    );
                }
            }
            Notice::Started(run) if counts(run) => self.moving.push(run.clone()),
            Notice::Finished(run, succeeded) if counts(run) => {
                self.moving.retain(|it| !std::ptr::eq(&**it, run));
                let rows = self.measure(run);
                self.ended_rows += rows;
                self.say(
                    "info",
                    format!("{}: {}", run.name, if succeeded { "finished" } else { "ended early" }),
                );
            }
            Notice::Entry { file, depth, name, state } => {
                if depth == 0 {
                    self.parts.entry(name.into()).or_default().state = state;
                }
                if state == State::Running {
                    self.say("info", format!("{file}: starting {name}"));
                }
            }
            _ => {}
        }
    }
}

impl Watched {
    pub fn new(summary: PastRun) -> Self {
        let started = summary.started;
        let summary = PastRun { state: "running".into(), ..summary };
        let progress = Arc::new(Mutex::new(Progress { summary, ..Progress::default() }));
        let heard = progress.clone();
        let engine = Engine::new(move |event| heard.lock().hear_event(event));
        Self { started, engine, clock: Instant::now(), progress }
    }

    pub fn kettle_observer(&self, kind: FileKind) -> Arc<dyn Fn(Notice<'_>) + Send + Sync> {
        let progress = self.progress.clone();
        Arc::new(move |notice| progress.lock().hear_notice(notice, kind))
    }

    pub fn note_outcome(
        &self,
        Outcome { id, removed, imported, errors, follow_ups, .. }: &Outcome,
    ) {
        let mut progress = self.progress.lock();
        if let Some(report) = removed {
            progress.say("info", format!("{id}: {} rolled back", report.tally.deleted));
        }
        if let Some(report) = imported {
            let Tally { created, updated, unchanged, skipped, failed, .. } = report.tally;
            let counts = format!(
                "{created} created, {updated} updated, {unchanged} unchanged, {skipped} ignored, {failed} failed"
            );
            progress.say(if failed > 0 { "warning" } else { "info" }, format!("{id}: {counts}"));
        }
        errors.iter().for_each(|error| progress.complain("error", &error.clone().context(id)));
        follow_ups.iter().for_each(|line| progress.say("warning", format!("Still to do: {line}")));
    }

    pub fn is_running(&self) -> bool {
        self.progress.lock().summary.state == "running"
    }

    pub fn summary(&self) -> PastRun {
        self.progress.lock().summary.clone()
    }

    /// Returns how many samples there are now.
    pub(super) fn sample(&self) -> usize {
        let mut progress = self.progress.lock();
        progress.refresh(self.clock);
        let PastRun { seconds, rows, samples, .. } = &mut progress.summary;
        samples.push(((*seconds * 1000.0).round() / 1000.0, *rows));
        samples.len()
    }

    pub(super) fn halve_samples(&self) {
        let samples = &mut self.progress.lock().summary.samples;
        *samples = samples.iter().skip(1).step_by(2).copied().collect();
    }

    /// The page learns of the end only once the run is remembered.
    pub(super) fn end(&self, result: Result<bool>, remember: impl FnOnce(&PastRun) -> Result<()>) {
        self.sample();
        let mut progress = self.progress.lock();
        progress.moving.clear();
        let is_clean = result.map_err(|error| progress.complain("error", &error)).unwrap_or(false);
        let state = match is_clean {
            true => "done",
            false if progress.was_stopped || self.engine.is_cancelled() => "stopped",
            false => "failed",
        };
        progress.summary.state = state.into();
        if let Err(error) = remember(&progress.summary) {
            progress.complain("warning", &error.context("this run is not kept in the history"));
        }
    }

    /// How it stands, with the lines of its log after the first `seen`.
    pub fn watch(&self, seen: usize) -> Json {
        let mut progress = self.progress.lock();
        progress.refresh(self.clock);
        let Progress { summary, log, forgotten, parts, rejects, plan, .. } = &*progress;
        json!({
            "summary": summary,
            "parts": parts.iter().collect::<Vec<_>>(),
            "rejects": rejects.iter().map(|(step, it)| (step, it.count)).collect::<Vec<_>>(),
            "plan": plan.as_ref().map(|(name, _, share)| json!({"name": name, "share": share})),
            "log": log.iter().skip(seen.saturating_sub(*forgotten)).collect::<Vec<_>>(),
            "seen": forgotten + log.len(),
        })
    }

    pub fn rejected(&self, step: &str) -> Json {
        json!(self.progress.lock().rejects.get(step))
    }
}
