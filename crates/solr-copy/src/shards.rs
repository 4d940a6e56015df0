//! A copy that several machines share. Its plan and each shard's checkpoint are in the state folder.

use std::sync::Arc;
use std::time::SystemTime;

use mig_core::{Error, Result};
use mig_driver_solr::{Cursor, Slicer, Target};
use mig_engine::Stage;
use serde::{Deserialize, Serialize};

use crate::copy::{State, after_writing, confirm, finished};
use crate::input::{Input, Position};
use crate::journal::Checkpoint;
use crate::{Copy, Outcome, Place, Via};

const PLAN: &str = "plan";

#[derive(Serialize, Deserialize)]
struct Plan {
    /// Tells it from earlier plans for the same command.
    made: SystemTime,
    /// Where each shard starts and ends.
    shards: Vec<Cursor>,
    was_empty: bool,
}

impl Plan {
    /// A shard's file, and the job that it must be of.
    fn slot(&self, copy: &Copy<'_>, index: u32) -> (String, String) {
        (format!("shard-{index}"), format!("{} {:?}", copy.job(), self.made))
    }

    fn lock(&self, copy: &Copy<'_>, index: u32) -> Result<Checkpoint> {
        let (name, job) = self.slot(copy, index);
        Checkpoint::named(copy, &name, job)
    }
}

impl Copy<'_> {
    pub(crate) fn check_sharding(&self) -> Result<()> {
        let options = &self.options;
        if !matches!((&self.source, &self.target), (Place::Solr(_), Place::Solr(_))) {
            return Err(Error::config("shards need two collections"));
        } else if options.follow || options.via == Some(Via::Segments) {
            return Err(Error::config("--follow and --via segments do not go with shards"));
        }
        Ok(())
    }

    pub(crate) fn run_stage(
        &self,
        stage: Stage,
        input: &Input,
        target: &Arc<Target>,
    ) -> Result<Outcome> {
        let found = Checkpoint::peek::<Plan>(self, PLAN, &self.job());
        let found = found.map(|plan| (plan.shards.len() as u32, plan));
        match stage {
            Stage::Plan(count) if found.as_ref().is_some_and(|(shards, _)| *shards == count) => {
                (self.say)("The unfinished plan stays as it is.");
                Ok(finished(0, 0))
            }
            Stage::Plan(count) => {
                let mut file = Checkpoint::named(self, PLAN, self.job())?;
                let shards = Slicer::divide(input.extracts(), count)?;
                let was_empty = target.committed_count(0)? == 0;
                file.save(&Plan { made: SystemTime::now(), shards, was_empty })?;
                Ok(finished(0, 0))
            }
            Stage::Shard(shard) => {
                self.copy_shard(&stage.require_plan(found)?, shard.index, input, target)
            }
            Stage::Finish(_) => self.finish(stage, &stage.require_plan(found)?, input, target),
        }
    }

    fn copy_shard(
        &self,
        plan: &Plan,
        index: u32,
        input: &Input,
        target: &Arc<Target>,
    ) -> Result<Outcome> {
        let mut checkpoint = plan.lock(self, index)?;
        let state = checkpoint.load()?;
        if let Some(State::Sent { copied, rejected }) = state {
            return Ok(finished(copied, rejected));
        }
        let start = Position { cursor: plan.shards[index as usize].clone(), ..Position::default() };
        let delivered = self.deliver(input, target, &mut checkpoint, state, start);
        let outcome @ Outcome { copied, rejected, .. } = delivered.map_err(after_writing)?;
        if outcome.complete {
            checkpoint.save(&State::Sent { copied, rejected })?;
        }
        Ok(outcome)
    }

    fn finish(&self, stage: Stage, plan: &Plan, input: &Input, target: &Target) -> Result<Outcome> {
        let mut file = Checkpoint::named(self, PLAN, self.job())?;
        let counts = stage.require_done(|index| {
            let (name, job) = plan.slot(self, index);
            Ok(match Checkpoint::peek(self, &name, &job) {
                Some(State::Sent { copied, rejected }) => Some((copied, rejected)),
                _ => None,
            })
        })?;
        let total =
            finished(counts.iter().map(|it| it.0).sum(), counts.iter().map(|it| it.1).sum());
        let held = target.committed_count(total.copied).map_err(after_writing)?;
        file.clear()?;
        (0..stage.shards()).try_for_each(|index| plan.lock(self, index)?.clear())?;
        confirm(input, target, held, Outcome { was_empty: plan.was_empty, ..total })
    }
}
