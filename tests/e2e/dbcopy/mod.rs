//! `dbcopy` against PostgreSQL, MariaDB, SQLite, MongoDB and files.

mod catching_up;
mod distance;
mod guessing;
mod matrix;
mod migrations;
mod modes;
mod postgres;
mod random;
mod resuming;
mod shards;
mod whole;

use std::cell::RefCell;
use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use mig_core::Result;
use mig_sql::{Access, Connection, Drivers};
use mig_testkit::servers::{MARIADB, POSTGRES, Server};
use mig_testkit::{Ran, Sandbox, built};

pub fn connect(url: &str) -> Box<dyn Connection> {
    let drivers = Drivers(vec![
        Arc::new(mig_driver_postgres::Postgres),
        Arc::new(mig_driver_mysql::MySql),
        Arc::new(mig_driver_sqlite::Sqlite),
    ]);
    drivers.require(url).unwrap().connect(Access::Write).unwrap()
}

/// A name that no other test has, and the server's URL with that database.
fn fresh(server: &Server) -> (String, String) {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let name = format!("dbcopy_{}_{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
    let mut url = url::Url::parse(&server.url()).unwrap();
    url.set_path(&name);
    (name, url.into())
}

fn drop_mongo(url: &str, name: &str) {
    let dropped = async { mongodb::Client::with_uri_str(url).await?.database(name).drop().await };
    mig_sql::runtime().unwrap().block_on(dropped).unwrap();
}

/// An empty database, which goes when this is dropped.
pub struct Db {
    pub url: String,
    connection: RefCell<Box<dyn Connection>>,
    /// The server's URL, and the statement that drops the database.
    clean_up: Option<(String, String)>,
}

impl Db {
    fn on(server: &Server, creating: &str, dropping: &str) -> Self {
        let (name, url) = fresh(server);
        connect(&server.url()).run_script(&format!("CREATE DATABASE {name} {creating}")).unwrap();
        let clean_up = Some((server.url(), format!("DROP DATABASE {name} {dropping}")));
        Self { connection: connect(&url).into(), url, clean_up }
    }

    pub fn postgres() -> Self {
        Self::on(&POSTGRES, "", "WITH (FORCE)")
    }

    pub fn mariadb() -> Self {
        Self::on(&MARIADB, "CHARACTER SET utf8mb4", "")
    }

    fn try_run(&self, script: &str) -> Result<()> {
        script.split(";\n").try_for_each(|sql| self.connection.borrow_mut().run_script(sql))
    }

    /// Runs statements that each end a line with a semicolon.
    #[track_caller]
    pub fn run(&self, script: &str) -> &Self {
        self.try_run(script).unwrap();
        self
    }

    /// A result as `1|a 2|null`.
    #[track_caller]
    fn show(&self, query: &str) -> String {
        let rows = self.connection.borrow_mut().rows(query, &[]).unwrap();
        let cell = |value: &mig_core::Value| {
            if value.is_null() { "null".into() } else { value.to_string() }
        };
        let row = |row: &Vec<_>| row.iter().map(cell).collect::<Vec<String>>().join("|");
        rows.iter().map(row).collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    fn holds(&self, query: &str, expected: &str) -> &Self {
        assert_eq!(self.show(query), expected, "{query} in {}", self.url);
        self
    }

    #[track_caller]
    fn has_tables(&self, expected: &str) {
        let tables = self.connection.borrow_mut().list().unwrap().tables;
        let mut names: Vec<_> = tables.iter().map(ToString::to_string).collect();
        names.sort();
        assert_eq!(names.join(" "), expected, "in {}", self.url);
    }

    /// Waits until a query, which may fail at first, gives a row.
    #[track_caller]
    fn wait_for(&self, query: &str) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while self.connection.borrow_mut().rows(query, &[]).unwrap_or_default().is_empty() {
            assert!(Instant::now() < deadline, "no row came of {query} in {}", self.url);
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Db {
    fn drop(&mut self) {
        self.clean_up.iter().for_each(|(server, sql)| drop(connect(server).run_script(sql)));
    }
}

/// `dbcopy` in a folder of its own.
struct Lab(Sandbox);

impl Lab {
    fn new() -> Self {
        Self(Sandbox::new(built("dbcopy")))
    }

    fn sqlite(&self, name: &str) -> Db {
        let url = format!("sqlite://{}", self.0.path().join(name).display());
        Db { connection: connect(&url).into(), url, clean_up: None }
    }

    /// An empty database of each SQL engine.
    fn each_engine(&self) -> [Db; 3] {
        [Db::postgres(), Db::mariadb(), self.sqlite("target.db")]
    }

    /// Starts it with options that are split at spaces, except between `«` and `»`.
    fn start(&self, first: &[&str], options: &str) -> Child {
        let parts = options.split(['«', '»']).enumerate();
        let words = parts.flat_map(|(at, part)| {
            if at % 2 == 1 { vec![part] } else { part.split_whitespace().collect() }
        });
        self.0.command(&first.iter().copied().chain(words).collect::<Vec<_>>()).spawn().unwrap()
    }

    fn copy(&self, from: &str, to: &str, options: &str) -> Ran {
        self.start(&[from, to], options).into()
    }

    fn verify(&self, from: &str, to: &str, options: &str) -> Ran {
        self.start(&["verify", from, to], options).into()
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}
