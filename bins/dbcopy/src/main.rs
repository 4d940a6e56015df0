//! The `dbcopy` program. It reads arguments, calls `mig-copy` and prints.

mod args;
mod report;
mod stores;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use mig_cli::{Console, Exit};
use mig_copy::Copier;
use mig_core::{Error, ErrorKind, Result};
use mig_engine::Stage;
use mig_sql::Access;

use crate::args::{Args, Command, Pair};
use crate::report::Report;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let Args { command, pair, copy, shard } = Args::parse();
    let console = Console::default();
    let result = match &command {
        Some(Command::Verify(pair)) => verify(pair, console.clone()),
        Some(Command::Plan(it)) => {
            run(&it.pair, &it.copy, Some(Stage::Plan(it.shards)), console.clone())
        }
        Some(Command::Finish(it)) => {
            run(&it.pair, &it.copy, Some(Stage::Finish(it.shards)), console.clone())
        }
        Some(Command::Generate(what)) => what.run(Args::command()),
        None => run(&pair, &copy, shard.map(Stage::Shard), console.clone()),
    };
    console.conclude(result).into()
}

fn copier(
    pair: &Pair,
    options: mig_copy::Options,
    access: Access,
    console: &mut Console,
) -> Result<Copier> {
    console.progress = !pair.no_progress;
    let (registry, [source, target]) = (stores::registry(), pair.locations()?);
    let open = |location, access| {
        mig_sql::endpoint(location, access, &registry)
            .map_err(|error| error.with_kind(ErrorKind::Config))
    };
    let (source, target) = std::thread::scope(|scope| {
        let (target, source) = (scope.spawn(|| open(target, access)), open(source, Access::Read));
        Ok::<_, Error>((source?, target.join().expect("opening a store does not panic")?))
    })?;
    let engine =
        pair.max_rate.into_iter().fold(console.engine(), |engine, rate| engine.with_max_rate(rate));
    Ok(Copier { source, target, options, engine })
}

fn verify(pair: &Pair, mut console: Console) -> Result<Exit> {
    let summary = copier(pair, pair.options()?, Access::Read, &mut console)?.verify()?;
    Report { console, json: pair.json, upserts: false, stage: None }.summary(&summary)
}

fn run(
    pair: &Pair,
    copy: &args::CopyFlags,
    stage: Option<Stage>,
    mut console: Console,
) -> Result<Exit> {
    let options = mig_copy::Options { stage, ..copy.options(pair)? };
    let upserts = options.mode == mig_sql::Mode::Upsert;
    let access = if copy.preview.is_some() { Access::Read } else { Access::Write };
    let copier = copier(pair, options, access, &mut console)?;
    let report = Report { console, json: pair.json, upserts, stage };
    match copy.preview {
        Some(rows) => {
            copier.preview(rows, |preview| report.preview(&preview)).map(|()| Exit::Success)
        }
        None => report.summary(&copier.run(&|copied| report.table(copied))?),
    }
}
