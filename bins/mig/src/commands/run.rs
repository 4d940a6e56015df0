//! `import` and `rollback`. Their summary lines are drush's, word for word.

use mig_app::{ImportRequest, Outcome, Selection};
use mig_cli::{Exit, count, print_json};
use mig_core::{Ending, Error, Result, Tally};
use serde_json::json;

use super::Context;
use crate::args::{Import, Run};
use crate::listing::Format;

impl Context {
    pub(super) fn import(&self, args: &Import) -> Result<Exit> {
        let request = ImportRequest {
            update: args.update,
            sync: args.sync,
            limit: args.limit.filter(|&limit| limit > 0),
            idlist: args.run.rows.idlist(),
            force: args.force,
            execute_dependencies: args.execute_dependencies,
            continue_on_failure: args.run.continue_on_failure,
        };
        let outcomes =
            self.project.import(&selection(&args.run)?, &request, |it| self.summarise(it))?;
        self.conclude(&outcomes)
    }

    pub(super) fn rollback(&self, args: &Run) -> Result<Exit> {
        let (selection, idlist) = (selection(args)?, args.rows.idlist());
        let outcomes =
            self.project.rollback(&selection, idlist.as_ref(), args.continue_on_failure, |it| {
                self.summarise(it)
            })?;
        self.conclude(&outcomes)
    }

    fn summarise(&self, outcome: &Outcome) {
        let id = &outcome.id;
        if let Some(report) = &outcome.removed {
            let rows = match report.tally.deleted {
                0 => "No item has been rolled back".into(),
                deleted => format!("Rolled back {}", count(deleted, "item")),
            };
            self.say(format!("{rows} - done with '{id}'"));
        }
        if let Some(report) = &outcome.imported {
            let Tally { created, updated, failed, skipped, .. } = report.tally;
            let processed = count(processed(report.tally), "item");
            self.say(format!("Processed {processed} ({created} created, {updated} updated, {failed} failed, {skipped} ignored) - done with '{id}'"));
        }
        if outcome.reports().any(|report| report.ending == Ending::Stopped) {
            self.console
                .note(format!("Migration {id} was stopped. Run the same command to go on."));
        }
        if outcome.reports().any(|report| report.tally.failed > 0) {
            self.console.note(format!("`mig messages {id}` lists the rows that failed."));
        }
        self.show_errors(&outcome.errors);
    }

    fn conclude(&self, outcomes: &[Outcome]) -> Result<Exit> {
        let follow_ups: std::collections::BTreeSet<_> =
            outcomes.iter().flat_map(|it| &it.follow_ups).collect();
        follow_ups.into_iter().for_each(|line| self.console.note(format!("Still to do: {line}")));
        let has_run = |outcome: &&Outcome| outcome.reports().next().is_some();
        if self.format == Format::Json {
            print_json(&outcomes.iter().filter(has_run).map(to_json).collect::<Vec<_>>())?;
        }
        Ok(Exit::of_all(outcomes.iter().map(|outcome| match has_run(&outcome) {
            true => Exit::of(outcome.is_clean()),
            false => Exit::of_all(outcome.errors.iter().map(Exit::from)),
        })))
    }
}

fn selection(args: &Run) -> Result<Selection> {
    let selection = args.chosen.selection();
    if !args.all
        && selection.ids.is_empty()
        && selection.groups.is_empty()
        && selection.tags.is_empty()
    {
        return Err(
            Error::fatal("no migration is named").with_hint("give ids, --group, --tag or --all")
        );
    }
    Ok(selection)
}

fn processed(tally: Tally) -> u64 {
    tally.total() - tally.unchanged
}

fn to_json(outcome: &Outcome) -> serde_json::Value {
    let mut object = json!({"id": outcome.id});
    if let Some(report) = &outcome.removed {
        object["rolled_back"] = report.tally.deleted.into();
    }
    if let Some(report) = &outcome.imported {
        let Tally { created, updated, unchanged, skipped, .. } = report.tally;
        let counts = [
            ("processed", processed(report.tally)),
            ("created", created),
            ("updated", updated),
            ("unchanged", unchanged),
            ("ignored", skipped),
        ];
        counts.into_iter().for_each(|(key, count)| object[key] = count.into());
    }
    object["failed"] = outcome.reports().map(|report| report.tally.failed).sum::<u64>().into();
    if let Some(error) = outcome.errors.first() {
        object["error"] = error.to_string().into();
    }
    object
}
