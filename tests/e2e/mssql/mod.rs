//! SQL Server: the stand-in, or the server at `MSSQL_URL`, whose login must be able to create
//! databases. Each test has one of its own.

mod copy;
mod driver;
mod import;

use std::sync::Mutex;

use mig_driver_mssql::SqlServer;
use mig_driver_postgres::Postgres;
use mig_sql::{Access, Connection, Driver};
use mig_testkit::servers::{POSTGRES, SQL_SERVER};

/// An empty database's URL, and a connection to it.
pub fn fresh(name: &str) -> (String, Box<dyn Connection>) {
    // Babelfish cannot make two databases at once.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    let (server, name) = (SQL_SERVER.url(), format!("mig_e2e_{name}"));
    let connect = |url: &str| SqlServer.connect(url, Access::Write).unwrap();
    let script = format!("DROP DATABASE IF EXISTS {name}\nGO\nCREATE DATABASE {name}");
    connect(&server).run_script(&script).unwrap();
    // Of two settings, the later wins.
    let url = format!("{server}{}database={name}", if server.contains('?') { '&' } else { '?' });
    let db = connect(&url);
    (url, db)
}

/// As [`fresh`], in PostgreSQL.
pub fn fresh_postgres(topic: &str) -> (String, Box<dyn Connection>) {
    let (server, name) = (POSTGRES.url(), format!("mig_mssql_{topic}"));
    let mut admin = Postgres.connect(&server, Access::Write).unwrap();
    admin.run_script(&format!("DROP DATABASE IF EXISTS {name}")).unwrap();
    admin.run_script(&format!("CREATE DATABASE {name}")).unwrap();
    let mut url = url::Url::parse(&server).unwrap();
    url.set_path(&name);
    (url.to_string(), Postgres.connect(url.as_str(), Access::Write).unwrap())
}

/// Each row as its values' text, parted by `|`.
pub fn shown(db: &mut dyn Connection, sql: &str) -> Vec<String> {
    let line = |row: &Vec<_>| row.iter().map(ToString::to_string).collect::<Vec<_>>().join("|");
    db.rows(sql, &[]).unwrap().iter().map(line).collect()
}
