//! A scratch database on each engine, nearby and at a distance.

use anyhow::{Result, anyhow};
use mig_core::Value;
use mig_sql::{Access, Connection, Drivers, TableName};
use mig_testkit::distant;
use mig_testkit::servers::{MARIADB, POSTGRES, Running, Server};
use tempfile::TempDir;

use super::Args;
use super::measure::Measure;
use super::report::Table;

pub const ENGINES: [(&str, Option<&Server>); 3] =
    [("SQLite", None), ("PostgreSQL", Some(&POSTGRES)), ("MariaDB", Some(&MARIADB))];
const NAME: &str = "mig_bench_scratch";

/// It is gone when this is dropped.
pub struct Scratch {
    pub engine: &'static str,
    pub url: String,
    /// The same by way of a 20 ms round trip, if it is on a server.
    pub distant_url: Option<String>,
    server_url: Option<String>,
    folder: TempDir,
    _running: Running,
}

/// A figure that waits for its table.
pub struct Distant {
    job: String,
    ours: Measure,
    limit: f64,
}

impl Distant {
    pub fn add_to(self, table: &mut Table<'_>) -> Result<()> {
        table.add(&self.job, self.ours, "nearby, plus connecting once", self.limit)
    }
}

fn connect(url: &str) -> Result<Box<dyn Connection>> {
    Ok(mig_app::registry().service::<Drivers>().require(url)?.connect(Access::Write)?)
}

/// The URL of another database on the same server.
pub fn beside(server: &str, database: &str) -> Result<String> {
    let mut url = url::Url::parse(server)?;
    url.set_path(database);
    Ok(url.into())
}

/// Runs statements that each end a line, and reads the rows of those that are queries.
pub fn run(db: &mut dyn Connection, script: &str) -> Result<()> {
    script.split(";\n").map(str::trim).filter(|it| !it.is_empty()).try_for_each(|sql| {
        let is_query = sql.starts_with("SELECT");
        let ran = if is_query { db.query(sql, &[], &mut |_| Ok(())) } else { db.run_script(sql) };
        ran.map_err(|error| anyhow!("{sql:.200}: {error}"))
    })
}

/// Times `work` on a new connection, and the connecting too.
pub fn time(url: &str, work: impl FnOnce(&mut dyn Connection) -> Result<()>) -> Result<f64> {
    Ok(Measure::of_call(|| work(&mut *connect(url)?))?.seconds)
}

/// Times statements in one transaction.
pub fn time_script(url: &str, script: &str) -> Result<f64> {
    time(url, |db| {
        db.begin()?;
        run(db, script)?;
        Ok(db.commit()?)
    })
}

impl Scratch {
    pub fn new((engine, server): (&'static str, Option<&Server>)) -> Result<Self> {
        let (running, folder) = (Running::start(server.as_slice())?, tempfile::tempdir()?);
        let server_url = server.map(|it| running.url(it)).transpose()?;
        let server_url = server_url.map(|url| url.to_string_lossy().into_owned());
        let url = match &server_url {
            Some(server) => beside(server, NAME)?,
            None => format!("sqlite://{}", folder.path().join("scratch.sqlite").display()),
        };
        let distant_url = server.map(|_| distant(&url)).transpose()?;
        let scratch = Self { engine, url, distant_url, server_url, folder, _running: running };
        scratch.empty().map(|()| scratch)
    }

    pub fn empty(&self) -> Result<()> {
        let Some(server) = &self.server_url else {
            let mut files = std::fs::read_dir(self.folder.path())?;
            return Ok(files.try_for_each(|file| std::fs::remove_file(file?.path()))?);
        };
        run(
            &mut *connect(server)?,
            &format!("DROP DATABASE IF EXISTS {NAME};\nCREATE DATABASE {NAME}"),
        )
    }

    pub fn run(&self, script: &str) -> Result<()> {
        run(&mut *connect(&self.url)?, script)
    }

    /// Makes the table `numbers`, whose `n` counts from 1.
    pub fn count_to(&self, last: u64) -> Result<()> {
        let mut db = connect(&self.url)?;
        db.run_script("CREATE TABLE numbers (n bigint)")?;
        let name = TableName { schema: None, name: "numbers".into() };
        let table = db.describe(&name)?.ok_or_else(|| anyhow!("the table is missing"))?;
        let part = |first| Vec::from_iter((first..=last).take(10_000).map(Value::from));
        let mut firsts = (1..=last).step_by(10_000);
        Ok(db.transaction(|db| firsts.try_for_each(|first| db.insert(&table, &part(first))))?)
    }

    /// Gives the planner statistics, as a database in use would have them.
    pub fn analyze(&self) -> Result<()> {
        if self.engine == "PostgreSQL" { self.run("VACUUM ANALYZE") } else { Ok(()) }
    }

    /// Sets a job at a distance beside the same nearby, and the least that the distance can add.
    pub fn distant(&self, job: &str, ours: Measure, near: Measure) -> Result<Distant> {
        let query = time(self.distant_url.as_ref().unwrap_or(&self.url), |db| run(db, "SELECT 1"))?;
        Ok(Distant { job: format!("{job}, {}", self.engine), ours, limit: near.seconds + query })
    }

    pub fn wants(&self, args: &Args, job: &str) -> bool {
        args.wants(&format!("{job}, {}", self.engine))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let drop = |server: &String| run(&mut *connect(server)?, &format!("DROP DATABASE {NAME}"));
        if let Some(Err(error)) = self.server_url.as_ref().map(drop) {
            eprintln!("{error}");
        }
    }
}
