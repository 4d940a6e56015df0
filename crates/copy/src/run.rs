//! A whole command: the refusals, the snapshot, the tables side by side, and the closing work.

use std::sync::Arc;

use mig_core::{Ending, Error, ErrorKind, Job, Result};
use mig_engine::Rejects;
use mig_sql::{Access, Mode, Snapshot, TableName};

use crate::keys::parents_first;
use crate::plan::{Plan, Task, targets};
use crate::since::Since;
use crate::table::Setting;
use crate::{Copied, Copier, Summary, Tables};

/// Below this many rows for each, key ranges gain less than their connections cost.
const ROWS_PER_PART: u64 = 500_000;
const ROWS_PER_ASKED_PART: u64 = 10_000;

/// Work that is mostly waiting for a server is done this many at a time, whatever the cores.
pub(crate) const WAITING_JOBS: usize = 4;
/// A table of up to this many rows is such work.
const FEW_ROWS: u64 = 5_000;

impl Copier {
    /// Copies, calling `each` as each table ends. An `Err` means that no row moved.
    pub fn run(&self, each: &(dyn Fn(&Copied) + Sync)) -> Result<Summary> {
        let options = &self.options;
        // After a wrong guess the copy starts over, which these modes cannot do.
        let may_guess = !matches!(options.mode, Mode::Append | Mode::Upsert)
            && options.since.is_none()
            && options.stage.is_none();
        let Plan { mut tasks, others } = self.plan(may_guess)?;
        self.refuse_early(&tasks)?;
        options.stage.into_iter().try_for_each(|stage| self.check_stage(stage, &tasks))?;
        let is_wanted = |name: &str| tasks.iter().any(|task| task.name == name);
        let rejects = options
            .rejects_file()
            .map(|path| Rejects::open(&path, is_wanted).map(Arc::new))
            .transpose()?;
        if options.opens() && options.before.is_some() {
            self.run_script("--before", &options.before)?;
            self.target.survey(&targets(&tasks))?;
        }
        if options.opens() && tasks.len() > 1 {
            tasks.iter().try_for_each(|task| self.target.check(&task.load))?;
        }
        self.target.survey(&[])?;
        let settings = self.arrange(&mut tasks, rejects.as_ref())?;
        let copied = self.copy_tables(&mut tasks, &settings, each);
        rejects.iter().try_for_each(|rejects| rejects.flush())?;
        if let [Some(Copied { error: Some(error), .. })] = copied.as_slice()
            && error.kind() == ErrorKind::Config
        {
            return Err(error.clone());
        }
        let mut summary =
            Summary { tables: copied.iter().flatten().cloned().collect(), ..Summary::default() };
        let is_whole =
            copied.iter().all(|it| it.as_ref().is_some_and(|it| it.ending == Ending::Complete));
        let closes = is_whole && options.closes();
        let closed = if closes { self.close(&tasks, others, &mut summary) } else { Ok(()) };
        self.end_snapshot(tasks.len());
        if let Err(error) = self.target.tidy(&[]) {
            self.warn(format!("an empty table of checkpoints may be left: {error}"));
        }
        let closed =
            closed.and_then(|()| if closes { self.conclude(&tasks, &summary) } else { Ok(()) });
        summary.problems.extend(closed.err().filter(|error| error.kind() != ErrorKind::Stopped));
        summary.stopped = self.engine.is_cancelled();
        Ok(summary)
    }

    /// Compares both sides, and writes nothing.
    pub fn verify(&self) -> Result<Summary> {
        let (tasks, mut summary) = (self.plan(false)?.tasks, Summary::default());
        self.verify_tables(&tasks, false, &mut summary);
        summary.stopped = self.engine.is_cancelled();
        Ok(summary)
    }

    fn refuse_early(&self, tasks: &[Task]) -> Result<()> {
        let options = &self.options;
        if (options.before.is_some() || options.after.is_some()) && self.target.database().is_none()
        {
            return Err(Error::config(format!(
                "--before and --after run SQL on the target, and {} has none",
                self.target
            )));
        }
        let mut marked = 0;
        for task in tasks {
            marked += usize::from(Since::column(self, task)?.is_some());
        }
        if let Some(column) = options.since.as_ref().filter(|_| marked == 0) {
            return Err(Error::config(format!("--since: no table has a column `{column}`")));
        }
        if matches!(options.tables, Tables::Query(_))
            || self.source.engine() != self.target.engine()
        {
            return Ok(());
        }
        let mut written = Vec::new();
        for task in tasks {
            written.extend(self.target.place(&task.load.table.name)?);
        }
        for Task { from, .. } in tasks.iter().filter(|_| !written.is_empty()) {
            if self.source.place(&from.name)?.is_some_and(|place| written.contains(&place)) {
                let error = Error::config(format!(
                    "`{}` is both read and written: source and target are the same",
                    from.name
                ));
                return Err(error.with_hint("name another table with --into, or another target"));
            }
        }
        Ok(())
    }

    fn run_script(&self, flag: &str, script: &Option<String>) -> Result<()> {
        let (Some(sql), Some(database)) = (script, self.target.database()) else { return Ok(()) };
        let ran = database.connect(Access::Write).and_then(|mut db| db.run_script(sql));
        ran.map_err(|error| error.context(flag).with_kind(ErrorKind::Fatal))
    }

    /// Whether both sides are one database that a reader would keep a writer out of.
    fn shares_one_writer(&self) -> Result<bool> {
        if self.source.engine() != self.target.engine()
            || !self.target.dialect().is_some_and(|it| it.has_one_writer())
        {
            return Ok(false);
        }
        let Some(table) = self.source.list()?.tables.into_iter().next() else { return Ok(false) };
        Ok(self.source.place(&table)? == self.target.place(&table)?)
    }

    /// How many tables to work on side by side, with `usual` for what the options leave open.
    pub(crate) fn jobs_or(&self, usual: usize) -> usize {
        if self.target.loads_side_by_side() { self.options.jobs.unwrap_or(usual).max(1) } else { 1 }
    }

    /// Takes the snapshot, and decides how much is read at once.
    fn arrange(&self, tasks: &mut [Task], rejects: Option<&Arc<Rejects>>) -> Result<Vec<Setting>> {
        let options = &self.options;
        let is_table = !matches!(options.tables, Tables::Query(_));
        let mut settings = Vec::new();
        for task in tasks.iter() {
            let counted = is_table && options.filter.is_none();
            let expected_rows =
                if counted { self.source.estimate_rows(&task.from.name)? } else { None };
            settings.push(Setting {
                rejects: rejects.cloned(),
                expected_rows,
                parts: 1,
                readers: 1,
                passes: 1,
            });
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let small = settings.iter().filter_map(|it| it.expected_rows).filter(|it| *it <= FEW_ROWS);
        let are_most_small = small.count() > tasks.len() / 2;
        let mut jobs = self.jobs_or(if are_most_small { WAITING_JOBS } else { cores.clamp(2, 4) });
        let total: u64 = settings.iter().filter_map(|it| it.expected_rows).sum();
        // Each range keeps a core busy at both ends.
        let (most_parts, least_rows) = match options.jobs {
            Some(_) => (jobs, ROWS_PER_ASKED_PART),
            None => (jobs.min(cores / 2), ROWS_PER_PART),
        };
        let may_split = options.mode != Mode::Truncate
            && options.max_rejects.is_none()
            && options.stage.is_none();
        for setting in settings.iter_mut().filter(|_| may_split) {
            let rows = setting.expected_rows.filter(|rows| *rows > total / 2).unwrap_or(0);
            setting.parts = most_parts.min((rows / least_rows) as usize).max(1);
        }
        let reads = tasks.len().max(settings[0].parts);
        if self.shares_one_writer()? {
            tasks.iter_mut().for_each(|task| task.scan.detached = true);
        } else if is_table && (reads > 1 || options.verify || options.delete_missing) {
            let names: Vec<TableName> = tasks.iter().map(|task| task.from.name.clone()).collect();
            match self.source.freeze(&names)? {
                Snapshot::OneAtATime if options.jobs.is_some() && jobs.min(reads) > 1 => {
                    self.source.thaw();
                    self.warn("with --jobs above 1, this source is not read at one moment");
                }
                Snapshot::OneAtATime => jobs = 1,
                Snapshot::None if reads > 1 => {
                    self.warn("this source has no snapshots, so it is not read at one moment")
                }
                Snapshot::None | Snapshot::Shared => {}
            }
        }
        for setting in &mut settings {
            (setting.parts, setting.readers) = (setting.parts.min(jobs), jobs);
            setting.passes = jobs.min(reads);
        }
        Ok(settings)
    }

    fn end_snapshot(&self, tables: usize) {
        if self.source.thaw() && tables > 1 {
            self.warn("a read had to be repeated, so the tables are not all of one moment");
        }
    }

    /// Gives each table's outcome, or none if it was never begun.
    fn copy_tables(
        &self,
        tasks: &mut [Task],
        settings: &[Setting],
        each: &(dyn Fn(&Copied) + Sync),
    ) -> Vec<Option<Copied>> {
        let order = parents_first(tasks);
        let mut outcomes = vec![None; tasks.len()];
        let mut work: Vec<_> = tasks.iter_mut().zip(&mut outcomes).map(Some).collect();
        let mut job = Job { parallel: settings[0].readers, keep_going: true, ..Job::sequential() };
        for (index, parents) in order {
            let Some((task, outcome)) = work[index].take() else { continue };
            job.add(parents, move || {
                let copied = outcome.insert(self.copy_table(task, &settings[index]));
                let is_alone = settings.len() == 1;
                if copied.ending == Ending::Complete && !self.forgets_last() {
                    // Another run should do this table afresh.
                    copied.error =
                        self.target.forget(std::slice::from_ref(&task.load.table.name)).err();
                    copied.ending =
                        if copied.error.is_some() { Ending::Failed } else { Ending::Complete };
                }
                if !(is_alone
                    && copied.error.as_ref().is_some_and(|it| it.kind() == ErrorKind::Config))
                {
                    each(copied);
                }
                true
            });
        }
        self.engine.run_job(job);
        outcomes
    }

    /// The work that follows once every table is in.
    fn close(&self, tasks: &[Task], others: Vec<String>, summary: &mut Summary) -> Result<()> {
        let options = &self.options;
        self.target.survey(&targets(tasks))?;
        if options.delete_missing {
            for (index, _) in parents_first(tasks).into_iter().rev() {
                let (task, tally) = (&tasks[index], &mut summary.tables[index].tally);
                let deleted = match tally.failed {
                    0 => self.delete_missing(task).map(|deleted| tally.deleted = deleted),
                    _ => Err(Error::fatal("--delete-missing deletes nothing after rejected rows")),
                };
                summary.problems.extend(deleted.err().map(|error| error.context(&task.name)));
            }
        }
        if options.is_all() {
            self.link_tables(tasks, summary)?;
        }
        for (task, copied) in tasks.iter().zip(&summary.tables) {
            let phrases = task.left_behind.iter().filter(|_| copied.is_new);
            summary
                .left_behind
                .extend(phrases.map(|phrase| format!("`{}`: {phrase}", task.from.name)));
        }
        summary.left_behind.extend(others);
        if options.verify {
            let keeps_others = match options.mode {
                Mode::Upsert => !options.delete_missing || options.filter.is_some(),
                mode => mode == Mode::Append,
            };
            self.verify_tables(tasks, keeps_others, summary);
        }
        Ok(())
    }

    /// Whether checkpoints stay to the very end, as doing a table afresh would be wrong.
    fn forgets_last(&self) -> bool {
        matches!(self.options.mode, Mode::Create | Mode::Append) || self.options.stage.is_some()
    }

    /// Runs `--after`, and removes the checkpoints. From then on, the same command is a new copy.
    fn conclude(&self, tasks: &[Task], summary: &Summary) -> Result<()> {
        let options = &self.options;
        if self.engine.is_cancelled() || (options.verify && summary.verified.len() < tasks.len()) {
            return Ok(());
        } else if summary.is_clean() {
            self.run_script("--after", &options.after)?;
        }
        if !self.forgets_last() {
            return Ok(());
        }
        let names = targets(tasks);
        // The second try has a new connection, and learns whether the first got through.
        let forget = || self.target.tidy(&names);
        forget().or_else(|_| forget()).map_err(|error| {
            error
                .context("every row has arrived, but the checkpoint may be left")
                .with_hint("if it is gone, the same command would copy the rows again")
        })
    }

    fn verify_tables(&self, tasks: &[Task], keeps_others: bool, summary: &mut Summary) {
        for task in tasks {
            match self.verify_table(task, keeps_others) {
                Ok(verified) => summary.verified.push(verified),
                Err(error) if error.kind() == ErrorKind::Stopped => break,
                Err(error) => summary
                    .problems
                    .push(error.context(format_args!("cannot verify {}", task.name))),
            }
        }
    }
}
