//! What identifies a row, and the indexes and foreign keys among tables that are copied together.

use std::sync::Arc;

use mig_core::{Error, Job, Result, Text};
use mig_sql::{Endpoint, ForeignKey, Index, Mode, TableName};

use crate::names::Naming;
use crate::plan::{Task, targets};
use crate::run::WAITING_JOBS;
use crate::{Copier, Summary};

impl Copier {
    /// The key is `--key`, else the source's primary key, else the target's.
    pub(crate) fn settle_key(&self, task: &mut Task) -> Result<()> {
        let (options, table) = (&self.options, &task.load.table);
        let named = |name: &String| {
            let by_source_name =
                task.scan.table.names().position(|it| it == name).map(|at| &table.columns[at]);
            Ok(table
                .column(name)
                .or(by_source_name)
                .map_or_else(|| table.require(name), Ok)?
                .name
                .clone())
        };
        let mut key: Vec<Text> = options.key.iter().map(named).collect::<Result<_>>()?;
        if key.is_empty() {
            key = renamed(task, &task.from.primary_key).unwrap_or_default();
        }
        task.load.table.primary_key = key.clone();
        let upserts = options.mode == Mode::Upsert;
        if self.target.dialect().is_some()
            && (upserts || key.is_empty())
            && let Some(existing) = self.target.describe(&task.load.table.name)?
        {
            let own_name = |name: &Text| Some(task.load.table.column(name)?.name.clone());
            let theirs: Option<Vec<_>> = existing.primary_key.iter().map(own_name).collect();
            if options.key.is_empty() && !existing.is_unique(&key) {
                key = theirs.filter(|theirs| !theirs.is_empty()).unwrap_or(key);
            }
            if upserts && !key.is_empty() && !existing.is_unique(&key) {
                self.warn(format!(
                    "`{}` has no unique index on the key, so each batch reads all of it",
                    task.name
                ));
            }
        }
        if upserts && key.is_empty() {
            let error = Error::config(format!("`{}` has no key to merge by", task.name));
            return Err(error.with_hint("name its columns with --key"));
        }
        task.load.key = key;
        let in_source: Vec<_> =
            task.key_indexes().iter().map(|&at| &task.scan.table.columns[at].name).collect();
        task.load.key_is_unique = task.from.is_unique(&in_source) && options.types.is_empty();
        Ok(())
    }

    /// Adds the foreign keys of new tables, and refreshes the statistics of all. Those that have
    /// keys come last and one at a time, as they lock other tables.
    pub(crate) fn link_tables(&self, tasks: &[Task], summary: &mut Summary) -> Result<()> {
        for (has_keys, parallel) in [(false, self.jobs_or(WAITING_JOBS)), (true, 1)] {
            let mut outcomes = vec![Ok(Vec::new()); tasks.len()];
            let mut job = Job { parallel, ..Job::sequential() };
            for ((task, copied), outcome) in tasks.iter().zip(&summary.tables).zip(&mut outcomes) {
                if task.load.table.foreign_keys.is_empty() != has_keys {
                    job.add(Vec::new(), move || {
                        let mut table = task.load.table.clone();
                        table.foreign_keys.retain(|_| copied.is_new);
                        *outcome = self.target.link(&table);
                        outcome.is_ok()
                    });
                }
            }
            let is_whole = self.engine.run_job(job);
            outcomes
                .into_iter()
                .try_for_each(|it| it.map(|found| summary.problems.extend(found)))?;
            if !is_whole {
                return Err(if self.engine.is_cancelled() {
                    Error::stopped()
                } else {
                    Error::fatal("linking crashed; this is a bug")
                });
            }
        }
        Ok(())
    }
}

/// The target's names for these source columns, if all of them are copied.
fn renamed(task: &Task, columns: &[Text]) -> Option<Vec<Text>> {
    let rename = |name: &Text| {
        let own = &task.scan.table.column(name)?.name;
        Some(
            task.load.table.columns[task.scan.table.names().position(|it| it == own)?].name.clone(),
        )
    };
    columns.iter().map(rename).collect()
}

/// Gives each new table its source's indexes, and its foreign keys to tables that are copied too.
pub(crate) fn bring_keys(naming: &mut Naming<'_>, tasks: &mut [Task], target: &dyn Endpoint) {
    let companions: Arc<[TableName]> = targets(tasks).into();
    for at in 0..tasks.len() {
        let (task, into) = (&tasks[at], &companions[at]);
        let (mut indexes, mut keys, mut left) = (Vec::new(), Vec::new(), Vec::new());
        for index in &task.from.indexes {
            match renamed(task, &index.columns) {
                Some(columns) => indexes.push(Index {
                    name: naming.part_of(into, &index.name),
                    columns,
                    ..*index
                }),
                None => left.push(format!("index `{}`", index.name)),
            }
        }
        for key in &task.from.foreign_keys {
            let Some(mut brought) =
                foreign_key(task, key, tasks).filter(|_| target.dialect().is_some())
            else {
                left.push(format!("foreign key to `{}`", key.parent));
                continue;
            };
            let lacks = |action: &&Text| {
                target.dialect().is_some_and(|it| it.referential_action(action).is_none())
            };
            let lacking = [&key.on_delete, &key.on_update].into_iter().filter(lacks);
            left.extend(
                lacking.map(|action| format!("the action {action} of its key to `{}`", key.parent)),
            );
            brought.name = key.name.as_ref().map(|name| naming.part_of(into, name));
            keys.push(brought);
        }
        let task = &mut tasks[at];
        (task.load.table.indexes, task.load.table.foreign_keys) = (indexes, keys);
        task.load.companions = companions.clone();
        task.left_behind.extend(left);
    }
}

fn foreign_key(task: &Task, key: &ForeignKey, tasks: &[Task]) -> Option<ForeignKey> {
    let alike = |it: &&Task| {
        it.from.name.schema == key.parent.schema
            && it.from.name.name.eq_ignore_ascii_case(&key.parent.name)
    };
    let parent = tasks.iter().find(alike)?;
    Some(ForeignKey {
        columns: renamed(task, &key.columns)?,
        parent: parent.load.table.name.clone(),
        parent_columns: renamed(parent, &key.parent_columns)?,
        ..key.clone()
    })
}

/// The tasks in an order that puts each after those it refers to, as far as cycles allow. Each
/// comes with the places, in that order, of the earlier ones that it shares a key with.
pub(crate) fn parents_first(tasks: &[Task]) -> Vec<(usize, Vec<usize>)> {
    let parents = |task: &Task| -> Vec<usize> {
        let index = |name: &TableName| task.load.companions.iter().position(|it| it == name);
        task.load.table.foreign_keys.iter().filter_map(|key| index(&key.parent)).collect()
    };
    let parents: Vec<_> = tasks.iter().map(parents).collect();
    let (mut order, mut seen) = (Vec::new(), vec![false; tasks.len()]);
    let mut stack: Vec<_> = (0..tasks.len()).rev().map(|index| (index, false)).collect();
    while let Some((index, is_ready)) = stack.pop() {
        if is_ready {
            order.push(index);
        } else if !std::mem::replace(&mut seen[index], true) {
            stack.push((index, true));
            stack.extend(parents[index].iter().map(|&parent| (parent, false)));
        }
    }
    let linked = |a: usize, b: usize| parents[a].contains(&b) || parents[b].contains(&a);
    let with_earlier = |(place, &index): (usize, &usize)| {
        (index, (0..place).filter(|&it| linked(order[it], index)).collect())
    };
    order.iter().enumerate().map(with_earlier).collect()
}
