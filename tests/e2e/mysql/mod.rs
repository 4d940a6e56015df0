//! The MySQL driver on a real server, MariaDB unless `MYSQL_URL` names another.

mod driver;
mod import;

use mig_core::Value;
use mig_driver_mysql::MySql;
use mig_sql::{Access, Connection, Driver, Table};
use mig_testkit::servers::{MARIADB, MARIADB_TLS};

/// An empty database, which is dropped with this.
pub(crate) struct Scratch {
    name: String,
    pub url: String,
    db: Box<dyn Connection>,
}

impl Scratch {
    pub(crate) fn new(topic: &str) -> Self {
        let (server, name) = (MARIADB.url(), format!("mig_mysql_{topic}"));
        let create = format!("DROP DATABASE IF EXISTS {name}; CREATE DATABASE {name}");
        MySql.connect(&server, Access::Write).unwrap().run_script(&create).unwrap();
        let mut url = url::Url::parse(&server).unwrap();
        url.set_path(&name);
        Self { name, db: MySql.connect(url.as_str(), Access::Write).unwrap(), url: url.into() }
    }

    pub(crate) fn another(&self) -> Box<dyn Connection> {
        MySql.connect(&self.url, Access::Write).unwrap()
    }

    #[track_caller]
    fn sql(&mut self, statements: &str) {
        self.db.run_script(statements).unwrap();
    }

    fn table(&mut self, name: &str) -> Table {
        self.db.require_table(&name.into()).unwrap()
    }

    /// The result as `1,a 2,b`, with `-` for null.
    #[track_caller]
    fn rows(&mut self, query: &str) -> String {
        let show = |value: &Value| if value.is_null() { "-".into() } else { value.to_string() };
        let line = |row: &Vec<Value>| row.iter().map(show).collect::<Vec<_>>().join(",");
        self.db.rows(query, &[]).unwrap().iter().map(line).collect::<Vec<_>>().join(" ")
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = self.db.run_script(&format!("ROLLBACK; DROP DATABASE {}", self.name));
    }
}

#[test]
fn tls_is_used_and_checked_as_the_url_asks() {
    let trusted = MARIADB_TLS.url();
    let (plain, _) = trusted.split_once('?').unwrap();
    for (url, refusal) in [
        (trusted.clone(), None),
        (plain.into(), None),
        (format!("{plain}?ssl-mode=required"), None),
        (format!("{plain}?ssl-mode=verify_identity"), Some("certificate")),
        (trusted.replace("127.0.0.1", "localhost"), Some("certificate")),
        (format!("{plain}?ssl-mode=disabled"), Some("")),
    ] {
        match (MySql.connect(&url, Access::Read), refusal) {
            (Ok(mut db), None) => assert_eq!(db.value("SELECT 1", &[]).unwrap(), 1.into()),
            (Err(error), Some(cause)) => assert!(error.message().contains(cause), "{url}: {error}"),
            (outcome, _) => panic!("{url}: {:?}", outcome.err()),
        }
    }
}
