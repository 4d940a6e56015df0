//! The `solrcp` program. It reads arguments, calls `mig-solr-copy` and prints.

mod args;

use std::time::Instant;

use clap::{CommandFactory, Parser};
use mig_cli::{Console, Exit, count, print, print_json};
use mig_core::{Error, Result};
use mig_driver_solr::Location;
use mig_engine::{Mismatch, Stage};
use mig_solr_copy::{Copy, Outcome, Place, Purge, Verdict};
use serde_json::json;

use crate::args::{Args, Command};

/// Of each kind of difference, more than this would only scroll the first away.
const SHOWN_DIFFERENCES: u64 = 1000;

fn main() -> std::process::ExitCode {
    let args = Args::parse();
    let mut console = Console::default();
    // A follower runs many short plans, and tells of its progress in lines.
    console.progress = !args.common.no_progress && !args.how.follow;
    console.conclude(run(args, &console)).into()
}

fn run(
    Args { command, sides, how, shard, common, source, target }: Args,
    console: &Console,
) -> Result<Exit> {
    let only_verify = matches!(command, Some(Command::Verify(_)));
    let (sides, how, stage) = match command {
        Some(Command::Purge { url, query, yes }) => {
            let location = Location::parse(&url, target.access(&common))?;
            let counted = Purge::count(&location, common.selection(Vec::from_iter(query)))?;
            return purge(counted, &location, yes, common.json);
        }
        Some(Command::Generate(what)) => return what.run(Args::command()),
        Some(Command::Verify(sides)) => (sides, how, None),
        Some(Command::Plan(it)) => (it.sides, it.how, Some(Stage::Plan(it.shards))),
        Some(Command::Finish(it)) => (it.sides, it.how, Some(Stage::Finish(it.shards))),
        None => {
            let sides = sides.ok_or_else(|| Error::config("give a source and a target"))?;
            (sides, how, shard.map(Stage::Shard))
        }
    };
    let source = Place::parse(&sides.source, source.access(&common))?;
    let target = Place::parse(&sides.target, target.access(&common))?;
    let then_verify = how.verify && !matches!(stage, Some(Stage::Shard(_)));
    let (is_following, options) = (how.follow, common.options(sides, how, stage));
    let engine =
        options.max_rate.into_iter().fold(console.engine(), mig_engine::Engine::with_max_rate);
    let mut copy = Copy { source, target, options, engine, say: &|line| console.note(line) };
    if only_verify {
        return verify(&copy, None, common.json);
    }
    let started = Instant::now();
    let outcome = copy.run()?;
    if let Some(Stage::Plan(shards)) = stage {
        return match common.json {
            true => print_json(&json!({"shards": shards})),
            false => print(format!("Planned {}.", count(shards.into(), "shard"))),
        }
        .map(|()| Exit::Success);
    }
    report(&outcome, started.elapsed().as_secs_f64(), common.json)?;
    let copied = Exit::of(outcome.complete && outcome.rejected == 0);
    if !(then_verify && outcome.complete) {
        return Ok(copied);
    } else if is_following {
        copy.engine = copy.engine.detached();
    }
    let verified = verify(&copy, Some(&outcome), common.json);
    Ok(Exit::of_all([copied, console.conclude(verified)]))
}

fn report(outcome: &Outcome, seconds: f64, json: bool) -> Result<()> {
    if json {
        return print_json(outcome);
    }
    let Outcome { copied, deleted, rejected, complete, .. } = *outcome;
    let verb = if complete { "Copied" } else { "Stopped after" };
    let others = [(deleted, "deleted"), (rejected, "rejected")]
        .into_iter()
        .filter(|(number, _)| *number > 0);
    let others: String = others.map(|(number, what)| format!(", {number} {what}")).collect();
    print(format!("{verb} {} in {seconds:.1} s{others}.", count(copied, "document")))
}

fn verify(copy: &Copy<'_>, after: Option<&Outcome>, json: bool) -> Result<Exit> {
    let mut shown = [0; 3];
    let verdict = copy.verify(after, &mut |difference| {
        let (kind, word, fields) = match &difference.kind {
            Mismatch::Missing => (0, "missing", &[][..]),
            Mismatch::Extra => (1, "extra", &[][..]),
            Mismatch::Changed(fields) => (2, "differs", &fields[..]),
        };
        shown[kind] += 1;
        match (json, fields) {
            (true, _) => {
                print_json(&json!({"difference": word, "key": difference.key, "fields": fields}))
            }
            _ if shown[kind] > SHOWN_DIFFERENCES => Ok(()),
            (_, []) => print(format!("{word} {}", difference.key)),
            _ => {
                print(format!("{word} {} in {}", difference.key, fields.join(", ").escape_debug()))
            }
        }
    })?;
    let Verdict { source, target, missing, extra, differing, is_clean } = verdict;
    if json {
        print_json(&verdict)?;
    } else {
        let (source, found) = (
            count(source, "document"),
            format!("{missing} missing, {extra} extra, {differing} differing"),
        );
        print(format!("Compared {source} with {target} in the target: {found}."))?;
    }
    Ok(Exit::of(is_clean))
}

fn purge(purge: Purge, location: &Location, yes: bool, json: bool) -> Result<Exit> {
    let (number, documents) = (purge.count, count(purge.count, "document"));
    if !yes {
        let refusal = Error::config(format!("this would delete {documents} from {location}"));
        return Err(refusal.with_hint("add --yes to do it"));
    }
    purge.run()?;
    match json {
        true => print_json(&json!({"deleted": number})),
        false => print(format!("Deleted {documents} from {location}.")),
    }
    .map(|()| Exit::Success)
}
