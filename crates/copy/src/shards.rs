//! A copy that several machines share. The load's own checkpoint holds the plan and no rows, and
//! each shard has a checkpoint beside it.

use std::sync::Arc;

use mig_core::{Error, Result, Tally, Value};
use mig_engine::{Shard, Stage};
use mig_sql::{Closing, Load, Loader, Mode, Portion};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::Copier;
use crate::pass::{Pass, State};
use crate::plan::Task;
use crate::table::{Setback, TableCopy, range_of};

/// What makes a checkpoint a plan.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Planned {
    shards: u32,
    /// Tells it from earlier plans for the same command.
    id: u64,
}

/// A shard's rows, where no key ranges can be read: it reads all, and keeps those that hash to it.
pub(crate) struct Sieve {
    shard: Shard,
    /// The key, so that rows with one key keep their order, or else every column.
    columns: Vec<usize>,
}

impl Sieve {
    pub(crate) fn keeps(&self, values: &[Value], bytes: &mut Vec<u8>) -> bool {
        bytes.clear();
        self.columns.iter().for_each(|&at| values[at].write_canonical(bytes));
        xxh3_64(bytes) % u64::from(self.shard.count) == u64::from(self.shard.index)
    }
}

/// A plan as it was found in the target.
struct Found {
    text: String,
    state: State,
}

impl Found {
    fn load_for(&self, load: &Load, index: u32) -> Load {
        Load { shard: Some(Portion { index, plan: self.text.clone() }), ..load.clone() }
    }
}

impl Copier {
    fn find_plan(&self, load: &Load) -> Result<Option<(u32, Found)>> {
        let Some(text) = self.target.saved(load)? else { return Ok(None) };
        let state = State::parse(&text)?;
        Ok(state.planned.map(|planned| (planned.shards, Found { text, state })))
    }

    /// The rows of all shards of a table, if they are done.
    fn shards_done(&self, stage: Stage, load: &Load) -> Result<Tally> {
        let plan = stage.require_plan(self.find_plan(load)?)?;
        let tallies = stage.require_done(|index| {
            let saved = self.target.saved(&plan.load_for(load, index))?;
            let state = saved.as_deref().map(State::parse).transpose()?;
            Ok(state.filter(|it| it.done).map(|it| it.tally()))
        })?;
        let mut total = Tally::default();
        tallies.into_iter().for_each(|tally| total += tally);
        Ok(total)
    }

    /// Refuses a stage that could not be done for every table.
    pub(crate) fn check_stage(&self, stage: Stage, tasks: &[Task]) -> Result<()> {
        if self.options.mode == Mode::Truncate {
            return Err(Error::config("`truncate` is one transaction, which shards cannot share")
                .with_hint("use --mode replace"));
        } else if self.options.since.is_some() {
            return Err(Error::config("--since does not go with shards")
                .with_hint("copy in shards without it, and then catch up with it"));
        }
        tasks.iter().try_for_each(|task| {
            let checked = self.find_plan(&task.load).and_then(|found| match stage {
                Stage::Plan(_) if found.is_none() => self.refuse_foreign_keys(task, tasks),
                Stage::Plan(_) => Ok(()),
                Stage::Shard(_) => stage.require_plan(found).map(drop),
                Stage::Finish(_) => self.shards_done(stage, &task.load).map(drop),
            });
            checked.map_err(|error| error.context(&task.name))
        })
    }

    fn refuse_foreign_keys(&self, task: &Task, tasks: &[Task]) -> Result<()> {
        if self.options.mode == Mode::Replace || self.target.dialect().is_none() {
            return Ok(());
        }
        let keys = self.target.describe(&task.load.table.name)?.unwrap_or_default().foreign_keys;
        match keys.iter().find(|key| tasks.iter().any(|it| it.load.table.name == key.parent)) {
            Some(key) => Err(Error::config(format!(
                "it refers to `{}`, whose rows another shard might bring too late",
                key.parent
            ))
            .with_hint("copy the parents first, or let the copy make the tables")),
            None => Ok(()),
        }
    }
}

impl TableCopy<'_> {
    pub(crate) fn attempt_stage(&mut self, stage: Stage) -> Result<(), Setback> {
        let (copier, mut load) = (self.copier, self.task.load.clone());
        let found = copier.find_plan(&load)?;
        match stage {
            Stage::Plan(count) => {
                let other = found.filter(|(planned, _)| *planned != count);
                load.restart |= other.is_some();
                if other.is_some() && load.mode == Mode::Append {
                    stage.require_plan(other)?;
                }
                self.within(stage, &load, |this, pass| this.fix_plan(count, &mut pass.lock()))
            }
            Stage::Shard(shard) => {
                let plan = stage.require_plan(found)?;
                let load = plan.load_for(&load, shard.index);
                self.within(stage, &load, |this, pass| this.copy_shard(shard, &plan.state, pass))
            }
            Stage::Finish(_) => {
                let total = copier.shards_done(stage, &load)?;
                self.within(stage, &load, |_, pass| Ok(take_over(&mut pass.lock(), total)?))
            }
        }
    }

    /// Opens a load for `work`, and closes it. A stage that fails leaves the others' rows alone.
    fn within(
        &mut self,
        stage: Stage,
        load: &Load,
        work: impl FnOnce(&mut Self, &Arc<Mutex<Pass>>) -> Result<(), Setback>,
    ) -> Result<(), Setback> {
        let mut passes = Vec::new();
        let loader: Box<dyn Loader> = self.open_loader(load)?;
        let result = self.open_first(loader, &mut passes).and_then(|pass| work(self, &pass));
        let (passes, result) = Self::reclaim(passes, result);
        let closing = match stage {
            Stage::Finish(_) if result.is_ok() => Closing::Publish,
            _ if load.shard.is_some() || passes.iter().any(|it| it.has_committed) => {
                Closing::Suspend
            }
            _ => Closing::Discard,
        };
        match self.finish(passes, result, closing) {
            Err(Setback::ChangedSource) if !matches!(stage, Stage::Plan(_)) => {
                let error = Error::fatal("the source has changed since its shards were begun");
                Err(error.with_hint("to start over, plan another number of shards").into())
            }
            other => other,
        }
    }

    fn fix_plan(&self, shards: u32, pass: &mut Pass) -> Result<(), Setback> {
        if pass.has_committed {
            self.copier.warn(format!("{}: the unfinished plan stays as it is", self.task.name));
            return Ok(());
        }
        pass.state.bounds = self.split(shards as usize)?;
        pass.state.planned = Some(Planned { shards, id: fastrand::u64(..) });
        if pass.state.bounds.is_empty() && shards > 1 && self.range_key().is_none() {
            let name = &self.task.name;
            self.copier.warn(format!("{name}: with no integer key, each shard reads every row"));
        }
        pass.commit()?;
        if self.copier.find_plan(&self.task.load)?.is_none() {
            let message = "shards need a table with transactions, and the right to make another";
            return Err(Error::config(message).into());
        }
        Ok(())
    }

    fn copy_shard(
        &mut self,
        shard: Shard,
        plan: &State,
        pass: &Arc<Mutex<Pass>>,
    ) -> Result<(), Setback> {
        let State { shape, done, position, .. } = pass.lock().state.clone();
        if shape != plan.shape {
            return Err(Setback::ChangedSource);
        }
        self.take_stock(std::slice::from_ref(pass), position.rows > 0)?;
        if done {
            return Ok(());
        }
        let (range, sieve) = if plan.bounds.is_empty() {
            let key = self.task.key_indexes();
            let all = (0..self.task.load.table.columns.len()).collect();
            ((None, None), Some(Sieve { shard, columns: if key.is_empty() { all } else { key } }))
        } else {
            (range_of(&plan.bounds, shard.index as usize), None)
        };
        let parts = if sieve.is_some() { 1 } else { shard.count.into() };
        let name = format!("{} (shard {shard})", self.task.name);
        Ok(self.run_pass(name, pass, range, None, sieve, parts)?)
    }
}

/// Counts the shards' rows as those of the plan's own pass.
fn take_over(pass: &mut Pass, total: Tally) -> Result<()> {
    if !pass.has_committed {
        return Err(Error::fatal(
            "the shards' rows were deleted, or put in place by an earlier run",
        )
        .with_hint("`dbcopy verify` tells which"));
    }
    pass.state.count(total);
    pass.committed = pass.state.clone();
    pass.check_rejects()
}
