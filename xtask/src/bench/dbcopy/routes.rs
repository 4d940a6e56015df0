//! From PostgreSQL to each other store and file format, and back.

use anyhow::{Context, Result};

use super::{Lab, MIXED, best_of, dbcopy, empty, peer, script};
use crate::bench::Args;
use crate::bench::measure::Measure;
use crate::bench::report::Table;

const ROWS: u64 = 200_000;
const ONE_TABLE: [&str; 2] = ["--table", "t1"];

/// What the way there is set beside. The way back has DuckDB too, or else PostgreSQL's own load.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reference {
    DuckDb,
    /// The store making the same rows by itself.
    Server,
    /// PostgreSQL's own dump.
    Dump,
}

fn stores(lab: &Lab) -> Vec<(&'static str, String, Reference)> {
    let file = |ending: &str| lab.file(&format!("t1.{ending}")).display().to_string();
    let known = ["csv", "csv.gz", "csv.zst", "tsv", "json", "jsonl", "parquet"];
    let mut stores = vec![
        ("SQLite", lab.sqlite(), Reference::DuckDb),
        ("MariaDB", lab.targets[1].clone(), Reference::Server),
        ("MongoDB", lab.targets[2].clone(), Reference::Server),
    ];
    stores.extend(known.map(|ending| (ending, file(ending), Reference::DuckDb)));
    stores.extend(["xlsx", "xml"].map(|ending| (ending, file(ending), Reference::Dump)));
    stores
}

pub(super) fn run(args: &Args, lab: &Lab) -> Result<()> {
    let mut stores = stores(lab);
    stores.retain(|(name, ..)| args.wants(&format!("route: {name}")));
    if stores.is_empty() {
        return Ok(());
    }
    lab.fill(1, args.scaled(ROWS), MIXED)?;
    let [dump, load] = best_of(args, || lab.dump_and_load(1))?;
    let (from, back) = (&*lab.source, &*lab.targets[0]);
    let mut table = Table::new(args, "dbcopy: from PostgreSQL to each store, and back");
    for (name, store, reference) in stores {
        let round = || {
            let peers = match reference {
                Reference::DuckDb => {
                    [peer("duckdb", from, &store, 1)?, peer("duckdb", &store, back, 1)?]
                }
                _ => [dump, load],
            };
            [&store, back].into_iter().try_for_each(empty)?;
            let there = dbcopy(&[from, &store], &ONE_TABLE, "copied")?;
            let home = dbcopy(&[&store, back, "--key", "id"], &ONE_TABLE, "copied")?;
            let first = if reference == Reference::Server { clone(&store)? } else { peers[0] };
            Ok([there, home, first, peers[1]])
        };
        let [there, home, first, second] = best_of(args, round)?;
        let names = match reference {
            Reference::DuckDb => ["DuckDB"; 2],
            Reference::Server => ["the server copying the table", "PostgreSQL's own load"],
            Reference::Dump => ["PostgreSQL's own dump", "PostgreSQL's own load"],
        };
        table.add(&format!("route: {name}, writing"), there, names[0], first.seconds)?;
        table.add(&format!("route: {name}, reading"), home, names[1], second.seconds)?;
        empty(&store)?;
    }
    Ok(())
}

fn clone(url: &str) -> Result<Measure> {
    let output = script(&["clone", url]).output()?;
    let seconds = String::from_utf8_lossy(&output.stdout).trim().parse();
    let seconds = seconds.with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
    Ok(Measure { seconds, ..Measure::default() })
}
