//! Walks a job: depth first, in the order of its hops, with loops and parallel branches.

use std::sync::Arc;

use mig_core::{Error, ErrorKind, Job, Result};
use mig_kettle::db::Pool;
use mig_kettle::{Context, Element, Notice, Outcome, Run, State};
use parking_lot::Mutex;

use crate::entries::{self, Turn};
use crate::graph::is_same;
use crate::scope::Scope;
use crate::{KettleFile, Problems};

/// A job's entries and its enabled hops.
pub(crate) struct Chart<'a> {
    entries: Vec<&'a Element>,
    /// From where, to where, and after which result if it matters.
    hops: Vec<(usize, usize, Option<bool>)>,
    start: usize,
}

impl<'a> Chart<'a> {
    pub fn read(file: &'a KettleFile) -> Result<Self> {
        let entries: Vec<_> = file.top().all("entries/entry").collect();
        let number = |text: &str| text.trim().parse().unwrap_or(0_u32);
        // An entry that is drawn twice has one name and two numbers.
        let find = |hop: &Element, end: &str| {
            let (name, copy) = (hop.text_at(end), number(hop.text_at(&format!("{end}_nr"))));
            entries.iter().position(|it| {
                is_same(it.text_at("name"), name) && number(it.text_at("nr")) == copy
            })
        };
        let start = entries
            .iter()
            .position(|it| it.text_at("type") == "SPECIAL" && it.text_at("start") == "Y");
        let start = start.ok_or_else(|| {
            Error::config("the job has no Start entry").at(&file.place(file.top()))
        })?;
        let hop = |hop: &Element| {
            let from = find(hop, "from")?;
            let is_conditional = hop.text_at("unconditional") != "Y" && from != start;
            Some((from, find(hop, "to")?, is_conditional.then(|| hop.text_at("evaluation") != "N")))
        };
        let hops = file
            .top()
            .all("hops/hop")
            .filter(|it| it.text_at("enabled") != "N")
            .filter_map(hop)
            .collect();
        Ok(Self { entries, hops, start })
    }

    pub fn reachable(&self) -> Vec<&'a Element> {
        let mut reached = vec![self.start];
        while let Some(hop) =
            self.hops.iter().find(|hop| reached.contains(&hop.0) && !reached.contains(&hop.1))
        {
            reached.push(hop.1);
        }
        reached.into_iter().map(|index| self.entries[index]).collect()
    }

    fn next(&self, from: usize, succeeded: bool) -> Vec<usize> {
        self.hops
            .iter()
            .filter(|hop| hop.0 == from && hop.2.is_none_or(|wanted| wanted == succeeded))
            .map(|hop| hop.1)
            .collect()
    }
}

struct Walk<'a> {
    scope: &'a Scope,
    chart: Chart<'a>,
    name: String,
    arguments: &'a [String],
    /// The entries that ended a branch with an error that no hop dealt with.
    unhandled: Mutex<Vec<&'a str>>,
}

impl Scope {
    pub(crate) fn run_job(
        &self,
        previous: Outcome,
        arguments: &[String],
    ) -> (Outcome, Option<Error>) {
        let failed = |outcome: Outcome, error| {
            (Outcome { failed: true, errors: outcome.errors.max(1), ..outcome }, Some(error))
        };
        let walk = match Chart::read(&self.file) {
            Ok(chart) => Walk {
                scope: self,
                chart,
                name: self.file.name(),
                arguments,
                unhandled: Mutex::default(),
            },
            Err(error) => return failed(previous, error),
        };
        self.file.log_tables().for_each(|warning| self.host.tell(Notice::Warning(&warning)));
        let outcome = walk.from(walk.chart.start, previous);
        match walk.unhandled.lock().first() {
            _ if self.host.engine.is_cancelled() => {
                failed(outcome, Error::fatal(format!("{} was stopped", walk.name)))
            }
            // Kettle would take the result of the last entry that ran, and hide the error.
            Some(entry) if !outcome.failed => {
                let error = Error::fatal(format!(
                    "{}: a later branch succeeded, but `{entry}` had failed",
                    walk.name
                ));
                failed(
                    outcome,
                    error.with_hint("if that is expected, lead a failure hop from it to Success"),
                )
            }
            _ => (outcome, None),
        }
    }
}

impl Walk<'_> {
    /// The result of the last entry that ran.
    fn from(&self, first: usize, previous: Outcome) -> Outcome {
        let (mut waiting, mut last) = (vec![(first, previous)], Outcome::default());
        while let Some((index, previous)) =
            waiting.pop().filter(|_| !self.scope.host.engine.is_cancelled())
        {
            let element = self.chart.entries[index];
            last = self.run_entry(element, previous);
            let next = self.chart.next(index, !last.failed);
            if next.is_empty() && last.failed && last.errors > 0 {
                self.unhandled.lock().push(element.text_at("name"));
            }
            match element.text_at("parallel") == "Y" && next.len() > 1 {
                true => last = self.side_by_side(next, &last),
                false => waiting.extend(next.into_iter().rev().map(|index| (index, last.clone()))),
            }
        }
        last
    }

    fn side_by_side(&self, firsts: Vec<usize>, previous: &Outcome) -> Outcome {
        let all = Mutex::new(Outcome { failed: false, errors: 0, ..previous.clone() });
        let mut job = Job { parallel: firsts.len(), keep_going: true, ..Job::sequential() };
        for first in firsts {
            let all = &all;
            job.add(Vec::new(), move || {
                let (outcome, mut all) = (self.from(first, previous.clone()), all.lock());
                all.errors += outcome.errors;
                all.rows = outcome.rows.or(all.rows.take());
                outcome.files.into_iter().for_each(|file| all.add_file(file));
                !outcome.failed
            });
        }
        let failed = !self.scope.host.engine.run_job(job);
        Outcome { failed, ..std::mem::take(&mut *all.lock()) }
    }

    /// Its options are read now, with the variables as they stand.
    fn run_entry(&self, element: &Element, previous: Outcome) -> Outcome {
        let (Scope { host, variables, file, .. }, name) = (self.scope, element.text_at("name"));
        let tell = |state| {
            host.tell(Notice::Entry { file: &self.name, depth: variables.depth() - 1, name, state })
        };
        tell(State::Running);
        let mut problems = Problems::default();
        let entry = entries::read(self.scope, element, &mut problems);
        let mut pool = Pool::default();
        pool.written =
            entry.iter().flat_map(|it| &it.connections).map(|it| it.url.clone()).collect();
        let mut run = Run::new(host, &self.name, file.path(), previous, pool);
        (run.arguments, run.outcome) =
            (self.arguments.into(), Outcome { errors: 0, ..run.previous.clone() }.into());
        let turn =
            Turn { context: Context::new(&Arc::new(run), variables, name), scope: self.scope };
        let result = problems.report(host).and_then(|()| {
            let entry = entry.expect("an entry that is not read is an error");
            entry.entry.run(&turn).map_err(|error| error.context(name).at(&entry.place))
        });
        turn.report_losses();
        let mut outcome = std::mem::take(&mut *turn.run.outcome.lock());
        outcome.failed = !*result.as_ref().unwrap_or(&false);
        if let Err(error) = result {
            outcome.errors += 1;
            if error.kind() != ErrorKind::Stopped {
                host.tell(Notice::Failure(&error));
            }
        }
        tell(if outcome.failed { State::Failed } else { State::Done });
        outcome
    }
}
