//! `dbcopy` on tables of several shapes, beside PostgreSQL's own dump and load of them.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use mig_testkit::built;
use mig_testkit::servers::{POSTGRES, Running};

use super::Args;
use super::measure::{Measure, print_header};
use crate::workspace::succeed;

const SOURCE: &str = "mig_bench_source";
const TARGET: &str = "mig_bench_target";

struct Shape {
    name: &'static str,
    tables: u32,
    rows: u64,
    /// The columns after the key, from the row's number `n`.
    columns: String,
}

fn shapes() -> [Shape; 5] {
    let mixed = "md5(n::text) AS code, (n % 99999 / 100.0)::numeric(12,2) AS amount, n / 7.0::float8 AS rate,
                 timestamp '2020-01-01' + n * interval '1 minute' AS seen, repeat('note ', n % 20) AS note";
    let cell =
        |at| format!("{} AS c{at}", if at % 2 == 0 { "n % 1000" } else { "'v' || n % 1000" });
    let blob = "(SELECT string_agg(sha512((n * 100000::int8 + k)::text::bytea), '') FROM generate_series(1, 16384) k) AS body";
    [
        Shape { name: "mixed", tables: 1, rows: 500_000, columns: mixed.into() },
        Shape { name: "narrow", tables: 1, rows: 2_000_000, columns: "n % 1000 AS v".into() },
        Shape {
            name: "200 columns",
            tables: 1,
            rows: 40_000,
            columns: (1..200).map(cell).collect::<Vec<_>>().join(", "),
        },
        Shape { name: "500 small tables", tables: 500, rows: 100, columns: mixed.into() },
        Shape { name: "1 MB blobs", tables: 1, rows: 150, columns: blob.into() },
    ]
}

pub fn run(args: &Args) -> Result<()> {
    let servers = Running::start(&[&POSTGRES])?;
    let server = servers.url(&POSTGRES)?.to_string_lossy().into_owned();
    let database = |name| format!("{}/{name}", server.rsplit_once('/').map_or("", |it| it.0));
    let (source, target, folder) = (database(SOURCE), database(TARGET), tempfile::tempdir()?);
    let empty =
        |name| psql(&server, &[&drop(name), &format!("CREATE DATABASE {name}"), "CHECKPOINT"]);
    print_header(&["shape", "limit, s", "copy, s", "of limit", "MB", "upsert, s", "verify, s"]);
    for shape in shapes() {
        empty(SOURCE)?;
        fill(&source, &shape, args.scaled(shape.rows))?;
        let which: &[&str] = if shape.tables == 1 { &["--table", "t1"] } else { &["--all"] };
        let dbcopy = |first: &[&str], last: &[&str], expected| {
            Measure::of(
                Command::new(built("dbcopy"))
                    .args(first)
                    .args([&source, &target])
                    .args(which)
                    .args(last),
                expected,
            )
        };
        let round = || {
            empty(TARGET)?;
            let limit = limit(&source, &target, &folder.path().join("dump"), shape.tables)?;
            empty(TARGET)?;
            let copy = dbcopy(&[], &[], "copied")?;
            anyhow::Ok([
                limit,
                copy,
                dbcopy(&[], &["--mode", "upsert"], "unchanged")?,
                dbcopy(&["verify"], &[], "equal")?,
            ])
        };
        let mut best = round()?;
        for _ in 1..args.runs {
            best.iter_mut().zip(round()?).for_each(|(best, next)| *best = best.best(next));
        }
        let ([limit, copy, upsert, verify], name) = (best.map(|it| it.seconds), shape.name);
        let (share, megabytes) =
            (100.0 * limit / copy, best[1..].iter().map(|it| it.megabytes).fold(0.0, f64::max));
        println!(
            "| {name} | {limit:.2} | {copy:.2} | {share:.0}% | {megabytes:.0} | {upsert:.2} | {verify:.2} |"
        );
    }
    psql(&server, &[&drop(SOURCE), &drop(TARGET)])
}

fn drop(database: &str) -> String {
    format!("DROP DATABASE IF EXISTS {database}")
}

fn client(url: &str, statements: &[&str]) -> Command {
    let mut command = Command::new("psql");
    command
        .args(["-Xq", "-v", "ON_ERROR_STOP=1", url])
        .env("PGOPTIONS", "-c client_min_messages=warning");
    command.args(statements.iter().flat_map(|statement| ["-c", statement]));
    command
}

pub(super) fn psql(url: &str, statements: &[&str]) -> Result<()> {
    succeed(&mut client(url, statements))
}

fn fill(url: &str, shape: &Shape, rows: u64) -> Result<()> {
    let first = format!(
        "CREATE TABLE t1 AS SELECT n AS id, {} FROM generate_series(1, {rows}) n",
        shape.columns
    );
    let others = format!(
        "DO $$ BEGIN FOR n IN 2..{} LOOP
           EXECUTE format('CREATE TABLE t%s (LIKE t1 INCLUDING ALL); INSERT INTO t%1$s TABLE t1', n); END LOOP; END $$",
        shape.tables
    );
    psql(url, &[&first, "ALTER TABLE t1 ADD PRIMARY KEY (id)", &others, "VACUUM (FREEZE, ANALYZE)"])
}

/// The slower of the server's own dump and its load of that dump, primary keys included. One table
/// goes by binary `COPY`, and many by `pg_dump`, with statistics as `--all` leaves them.
fn limit(source: &str, target: &str, file: &Path, tables: u32) -> Result<Measure> {
    let pg_dump = |options: &[&str]| {
        Measure::of(Command::new("pg_dump").args(options).arg("--file").arg(file).arg(source), "")
    };
    let script = format!("\\i '{}'", file.display());
    let (dump, load) = if tables > 1 {
        (pg_dump(&[])?, Measure::of(&mut client(target, &[&script, "ANALYZE"]), "")?)
    } else {
        pg_dump(&["--section=pre-data"])?;
        Measure::of(&mut client(target, &[&script]), "")?;
        let copy = |way| format!("\\copy t1 {way} '{}' (FORMAT binary)", file.display());
        let dump = Measure::of(&mut client(source, &[&copy("TO")]), "")?;
        (
            dump,
            Measure::of(
                &mut client(target, &[&copy("FROM"), "ALTER TABLE t1 ADD PRIMARY KEY (id)"]),
                "",
            )?,
        )
    };
    Ok(if dump.seconds > load.seconds { dump } else { load })
}
