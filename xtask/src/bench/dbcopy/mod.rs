//! `dbcopy` beside its peers, and beside what the servers can do by themselves.

mod modes;
mod routes;
mod shapes;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use mig_testkit::built;
use mig_testkit::servers::{MARIADB, MONGODB, POSTGRES, Running, Server};
use tempfile::TempDir;

use super::Args;
use super::measure::Measure;
use crate::workspace::{python, root, succeed};

const SOURCE: &str = "mig_bench_source";
const TARGET: &str = "mig_bench_target";

/// The columns after the key of an ordinary table, from the row's number `n`.
const MIXED: &str = "md5(n::text) AS code, (n % 99999 / 100.0)::numeric(12,2) AS amount, n / 7.0::float8 AS rate,
                     timestamp '2020-01-01' + n * interval '1 minute' AS seen, repeat('note ', n % 20) AS note";

/// The servers and a folder. Its databases go when it is dropped.
struct Lab {
    /// A PostgreSQL database whose tables are `t1`, `t2`, ….
    source: String,
    /// Another on that server, and then one on MariaDB and one on MongoDB.
    targets: [String; 3],
    folder: TempDir,
    _servers: Running,
}

pub fn run(args: &Args) -> Result<()> {
    let lab = Lab::open()?;
    shapes::run(args, &lab)?;
    routes::run(args, &lab)?;
    modes::run(args, &lab)
}

impl Lab {
    fn open() -> Result<Self> {
        let servers = Running::start(&[&POSTGRES, &MARIADB, &MONGODB])?;
        let database = |server: &Server, name: &str| {
            let url = servers.url(server)?.to_string_lossy();
            anyhow::Ok(format!("{}/{name}", url.rsplit_once('/').context("no database")?.0))
        };
        let [postgres, mariadb, mongodb] =
            [&POSTGRES, &MARIADB, &MONGODB].map(|server| database(server, TARGET));
        let (source, targets) = (database(&POSTGRES, SOURCE)?, [postgres?, mariadb?, mongodb?]);
        Ok(Self { source, targets, folder: tempfile::tempdir()?, _servers: servers })
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn sqlite(&self) -> String {
        format!("sqlite://{}", self.file("target.db").display())
    }

    /// Gives the source tables with the key `id` and these other columns, and no others.
    fn fill(&self, tables: u32, rows: u64, columns: &str) -> Result<()> {
        empty(&self.source)?;
        let first = format!(
            "CREATE TABLE t1 AS SELECT n AS id, {columns} FROM generate_series(1, {rows}) n"
        );
        let others = format!(
            "DO $$ BEGIN FOR n IN 2..{tables} LOOP
               EXECUTE format('CREATE TABLE t%s (LIKE t1 INCLUDING ALL); INSERT INTO t%1$s TABLE t1', n); END LOOP; END $$"
        );
        psql(&self.source, &[&first, &add_key(1), &others, "VACUUM (FREEZE, ANALYZE)"])
    }

    /// PostgreSQL's own dump of the source and its load of that dump, primary keys included. One
    /// table goes by binary `COPY`, and many by `pg_dump`, with statistics as `--all` leaves them.
    fn dump_and_load(&self, tables: u32) -> Result<[Measure; 2]> {
        let (target, file) = (&self.targets[0], self.file("dump"));
        let time = |url, statements: &[&str]| Measure::of(&mut client(url, statements), "");
        let pg_dump = |options: &[&str]| {
            let mut command = Command::new("pg_dump");
            Measure::of(command.args(options).arg("--file").arg(&file).arg(&self.source), "")
        };
        let script = format!("\\i '{}'", file.display());
        empty(target)?;
        if tables > 1 {
            return Ok([pg_dump(&[])?, time(target, &[&script, "ANALYZE"])?]);
        }
        pg_dump(&["--section=pre-data"])?;
        time(target, &[&script])?;
        let copy = |way| format!("\\copy t1 {way} '{}' (FORMAT binary)", file.display());
        Ok([time(&self.source, &[&copy("TO")])?, time(target, &[&copy("FROM"), &add_key(1)])?])
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        for url in self.targets.iter().chain([&self.source]) {
            if let Err(error) = succeed(&mut script(&["drop", url])) {
                eprintln!("{error}");
            }
        }
    }
}

fn script(arguments: &[&str]) -> Command {
    let mut command = python();
    command.arg(root().join("xtask/src/bench/dbcopy/peers.py")).args(arguments);
    command
}

/// Empties a database, or removes a file.
fn empty(location: &str) -> Result<()> {
    succeed(&mut script(&["empty", location]))
}

/// Runs `dbcopy`, which must print `expected`.
fn dbcopy(places: &[&str], options: &[&str], expected: &str) -> Result<Measure> {
    let mut command = Command::new(built("dbcopy"));
    Measure::of(command.args(places).args(options).arg("--no-progress"), expected)
}

/// Has a peer copy into an empty target. Adding PostgreSQL's primary keys counts towards its time.
fn peer(tool: &str, from: &str, to: &str, tables: u32) -> Result<Measure> {
    empty(to)?;
    let mut measure = Measure::of(&mut script(&[tool, from, to, &tables.to_string()]), "")?;
    if to.starts_with("postgres") {
        let keys: String = (1..=tables).map(add_key).collect();
        measure.seconds += Measure::of(&mut client(to, &[&keys]), "")?.seconds;
    }
    Ok(measure)
}

/// The best of each measure over `--runs` rounds.
fn best_of<const N: usize>(
    args: &Args,
    mut round: impl FnMut() -> Result<[Measure; N]>,
) -> Result<[Measure; N]> {
    let mut best = round()?;
    for _ in 1..args.runs {
        best.iter_mut().zip(round()?).for_each(|(best, next)| *best = best.best(next));
    }
    Ok(best)
}

fn add_key(table: u32) -> String {
    format!("ALTER TABLE t{table} ADD PRIMARY KEY (id);")
}

fn client(url: &str, statements: &[&str]) -> Command {
    let mut command = Command::new("psql");
    command
        .args(["-Xq", "-v", "ON_ERROR_STOP=1", url])
        .env("PGOPTIONS", "-c client_min_messages=warning");
    command.args(statements.iter().flat_map(|statement| ["-c", statement]));
    command
}

fn psql(url: &str, statements: &[&str]) -> Result<()> {
    succeed(&mut client(url, statements))
}
