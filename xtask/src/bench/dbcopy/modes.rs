//! Each mode on each database, nearby and 20 ms away, where a query for each row shows at once.

use anyhow::Result;
use mig_testkit::distant;
use mig_testkit::servers::{Home, SQL_SERVER};

use super::{Lab, MIXED, best_of, dbcopy, empty, psql};
use crate::bench::Args;
use crate::bench::measure::Measure;
use crate::bench::report::Table;

const ROWS: u64 = 50_000;
const SMALL_TABLES: u32 = 10;

/// A name, the options, and what must be printed. Each job finds the target as the last left it.
/// `%` stands for the target, and `@` for the source.
const JOBS: [(&str, &str, &str); 12] = [
    ("`create`", "@ % --table rows --since seen --mode create", "copied"),
    ("`verify`", "verify @ % --table rows", "equal"),
    ("`--since`, nothing new", "@ % --table rows --since seen", "0 inserted"),
    ("`upsert`, all unchanged", "@ % --table rows --mode upsert", "0 updated"),
    ("`upsert`, all changed", "@ % --table changed --into rows --mode upsert", " 0 unchanged"),
    ("`truncate`", "@ % --table rows --mode truncate", "copied"),
    ("`replace`", "@ % --table rows --mode replace", "copied"),
    ("`append`", "@ % --table later --into rows --mode append", "copied"),
    ("`--preview`", "% @ --table rows --into unmade --preview", "CREATE TABLE"),
    ("one tiny table", "@ % --table t1 --into tiny", "copied"),
    ("ten tiny tables", "@ % --all --include t*", "copied"),
    ("ten tiny tables, `upsert`", "@ % --all --include t* --mode upsert", "unchanged"),
];
/// Where two of those are.
const PREVIEW: usize = 8;
const TINY: usize = 9;

fn round(source: &str, target: &str) -> Result<[Measure; JOBS.len()]> {
    let mut measures = [Measure::default(); JOBS.len()];
    for ((_, options, expected), measure) in JOBS.iter().zip(&mut measures) {
        let word = |word| match word {
            "@" => source,
            "%" => target,
            other => other,
        };
        *measure = dbcopy(&Vec::from_iter(options.split(' ').map(word)), &[], expected)?;
    }
    Ok(measures)
}

fn fill(lab: &Lab, rows: u64) -> Result<()> {
    lab.fill(SMALL_TABLES, 5, MIXED)?;
    let table = |name: &str, id: &str, first: u64| {
        format!(
            "CREATE TABLE {name} (LIKE t1 INCLUDING ALL);
             INSERT INTO {name} SELECT {id}, {MIXED} FROM generate_series({first}, {first} + {rows} - 1) n"
        )
    };
    let tables =
        [table("rows", "n", 1), table("changed", "n - 1", 2), table("later", "n", rows + 1)];
    psql(&lab.source, &[&tables.join(";"), "VACUUM (FREEZE, ANALYZE)"])
}

pub(super) fn run(args: &Args, lab: &Lab) -> Result<()> {
    let [postgres, mariadb, mongodb] = lab.targets.clone().map(Some);
    let stores = [
        ("PostgreSQL", postgres),
        ("MariaDB", mariadb),
        ("MongoDB", mongodb),
        ("SQLite", Some(lab.sqlite())),
        ("the stand-in for SQL Server", None),
    ];
    let (mut near, mut far, mut homes) =
        (Table::new(args, "dbcopy: modes"), Vec::new(), Vec::new());
    for (name, url) in stores.iter().filter(|(name, _)| args.wants(&format!("modes: {name}"))) {
        fill(lab, args.scaled(ROWS))?;
        let mut emptied = || match url {
            Some(url) => empty(url).map(|()| url.clone()),
            None => (SQL_SERVER.start)(homes.push_mut(Home::new()?)),
        };
        let nearby = best_of(args, || round(&lab.source, &emptied()?))?;
        let [dump, load] = best_of(args, || lab.dump_and_load(1))?;
        for (index, ((job, ..), measure)) in JOBS.iter().zip(nearby).enumerate().skip(1) {
            let (reference, seconds) = match index {
                TINY => ("`psql` dumping and loading it", dump.seconds + load.seconds),
                _ => ("`create`", nearby[0].seconds),
            };
            near.add(&format!("modes: {name}, {job}"), measure, reference, seconds)?;
        }
        if *name != "SQLite" {
            let away = best_of(args, || round(&lab.source, &distant(&emptied()?)?))?;
            far.push((name, away, nearby));
        }
    }
    let mut table = Table::new(args, "dbcopy: modes at 20 ms");
    for (name, away, nearby) in far {
        // No command can do with less than connecting and a few statements.
        let least = away[PREVIEW].seconds;
        for (((job, ..), away), nearby) in JOBS.iter().zip(away).zip(nearby) {
            let job = format!("modes: {name}, {job}");
            table.add(&job, away, "nearby, plus a distant preview", nearby.seconds + least)?;
        }
    }
    Ok(())
}
