//! The `mig` program as its users meet it, on SQLite.

mod commands;
mod crashes;
mod destinations;
mod drupal;
mod drupal7;
mod entities;
mod files;
mod guarantees;
mod hostile;
mod init;
mod jsonapi;
mod kettle;
mod lookups;
mod model;
mod reruns;
#[cfg(feature = "ui")]
mod ui;

use std::ops::Deref;

use mig_testkit::Sandbox;
use rusqlite::types::Value;

/// A project folder, and its database as another program sees it.
struct Site(Sandbox);

impl Deref for Site {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Site {
    fn new() -> Self {
        Self(Sandbox::new(env!("CARGO_BIN_EXE_mig")))
    }

    /// Adds the migration `id`, from `id.csv` to nodes. `more` is merged over that.
    fn csv(&self, id: &str, rows: &str, more: &str) -> &Self {
        let group = format!(
            "id: {id}\nshared_configuration:\n  source: {{plugin: csv, path: {id}.csv, ids: [id]}}\n  \
             process: {{title: title}}\n  destination: {{plugin: 'entity:node'}}"
        );
        self.write(&format!("migrate_plus.migration_group.{id}.yml"), group);
        self.write(
            &format!("migrate_plus.migration.{id}.yml"),
            format!("id: {id}\nmigration_group: {id}\n{more}"),
        );
        self.write(&format!("{id}.csv"), rows);
        self
    }

    fn db(&self) -> rusqlite::Connection {
        let db = rusqlite::Connection::open(self.path().join("mig.sqlite")).unwrap();
        db.busy_timeout(std::time::Duration::from_secs(60)).unwrap();
        db
    }

    fn sql(&self, statements: &str) {
        self.db().execute_batch(statements).unwrap();
    }

    /// The result as `1,a 2,b`, with `-` for null.
    fn rows(&self, query: &str) -> String {
        let show = |value| match value {
            Value::Null => "-".into(),
            Value::Integer(number) => number.to_string(),
            Value::Real(number) => number.to_string(),
            Value::Text(text) => text,
            Value::Blob(bytes) => String::from_utf8(bytes).unwrap(),
        };
        let db = self.db();
        let mut statement = db.prepare(query).unwrap();
        let width = statement.column_count();
        let row = |row: &rusqlite::Row<'_>| {
            Ok((0..width).map(|at| show(row.get_unwrap(at))).collect::<Vec<_>>().join(","))
        };
        statement.query_map([], row).unwrap().map(Result::unwrap).collect::<Vec<_>>().join(" ")
    }

    fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json")).stdout).unwrap()
    }
}

const THREE: &str = "id,title\n1,a\n2,b\n3,c\n";
const TITLES: &str = "SELECT nid, title FROM node ORDER BY nid";
