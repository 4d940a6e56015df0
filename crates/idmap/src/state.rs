//! A migration's status, high-water mark and last import time, as Drupal keeps them: serialized
//! PHP values by collection and name. They live in a Drupal site's own `key_value` table, so that
//! drush sees them, and anywhere else in `mig_key_value`.

use std::fmt;

use mig_core::{Error, Result, Type, Value};
use mig_sql::{Connection, Table, TableColumn, TableName};

/// The version of everything that this crate stores. It is recorded for each migration.
pub const FORMAT_VERSION: i64 = 1;

const STATUS: &str = "migrate_status";
const HIGH_WATER: &str = "migrate:high_water";
const LAST_IMPORTED: &str = "migrate_last_imported";
const NAME: Type = Type::Text(Some(255));

pub(crate) fn runs_table(prefix: &str) -> TableName {
    format!("{prefix}mig_run").as_str().into()
}

/// What a migration is doing. The numbers are Drupal's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    /// Nothing.
    Idle = 0,
    /// An import is running.
    Importing = 1,
    /// A rollback is running.
    RollingBack = 2,
    /// A run was asked to stop.
    Stopping = 3,
    /// It must not run.
    Disabled = 4,
}

impl fmt::Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["Idle", "Importing", "Rolling back", "Stopping", "Disabled"][*self as usize])
    }
}

/// The stored state of one migration.
#[derive(Debug, Clone)]
pub struct State {
    pub(crate) prefix: String,
    pub(crate) migration: String,
    /// None in a database that no migration has written to.
    table: Option<Table>,
    has_runs: bool,
}

impl State {
    /// Opens the state for reading, refusing one that a later version wrote.
    pub fn open(db: &mut dyn Connection, prefix: &str, migration: &str) -> Result<Self> {
        let (runs, site) = (runs_table(prefix), format!("{prefix}key_value"));
        let found =
            db.describe_columns(&[runs.clone(), "mig_key_value".into(), site.as_str().into()])?;
        let has_runs = found[0].is_some();
        if has_runs {
            let runs = db.dialect().table(&runs);
            let sql = format!(
                "SELECT format FROM {runs} WHERE migration = {}",
                db.dialect().placeholder(1)
            );
            let format = db.value(&sql, &[migration.into()])?.as_int();
            if let Some(format) = format.filter(|&format| format > FORMAT_VERSION) {
                let message = format!(
                    "the state of `{migration}` has format {format}, and this version reads up to {FORMAT_VERSION}"
                );
                return Err(Error::config(message).with_hint("upgrade mig"));
            }
        }
        let table = found[1..]
            .iter()
            .flatten()
            .find_map(|it| it.project(["collection", "name", "value"]).ok());
        Ok(Self { prefix: prefix.into(), migration: migration.into(), table, has_runs })
    }

    /// Opens the state for writing, making its tables if need be. A transaction is open.
    pub(crate) fn ensure(db: &mut dyn Connection, prefix: &str, migration: &str) -> Result<Self> {
        let column = |name, ty| TableColumn::new(name, ty).required();
        let runs = vec![
            column("migration", NAME),
            column("format", Type::BIGINT),
            column("epoch", Type::BIGINT),
            column("destination", Type::Text(None)),
        ];
        let mut state = Self::open(db, prefix, migration)?;
        if !std::mem::replace(&mut state.has_runs, true) {
            db.ensure_table(&Table::new(runs_table(prefix), runs).with_primary_key(["migration"]))?;
        }
        if state.table.is_none() {
            let columns = vec![
                column("collection", NAME),
                column("name", NAME),
                column("value", Type::Bytes(None)),
            ];
            let table =
                Table::new("mig_key_value", columns).with_primary_key(["collection", "name"]);
            state.table = Some(db.ensure_table(&table)?);
        }
        Ok(state)
    }

    fn read(&self, db: &mut dyn Connection, collection: &str) -> Result<Vec<u8>> {
        let Some(table) = &self.table else { return Ok(Vec::new()) };
        let dialect = db.dialect();
        let [first, second] = [1, 2].map(|at| dialect.placeholder(at));
        let (value, table) = (dialect.select_list(&table.columns[2..]), dialect.table(&table.name));
        let sql =
            format!("SELECT {value} FROM {table} WHERE collection = {first} AND name = {second}");
        Ok(match db.value(&sql, &[collection.into(), self.migration.as_str().into()])? {
            Value::Null => Vec::new(),
            Value::Bytes(bytes) => bytes,
            text => text.to_string().into_bytes(),
        })
    }

    fn read_value(&self, db: &mut dyn Connection, collection: &str) -> Result<Value> {
        let stored = self.read(db, collection)?;
        if stored.is_empty() {
            return Ok(Value::Null);
        }
        let damaged = |error| {
            Error::fatal(format!("`{collection}` of `{}` is damaged: {error}", self.migration))
        };
        mig_php::unserialize(&stored).map_err(damaged)
    }

    fn write(&self, db: &mut dyn Connection, collection: &str, stored: Vec<u8>) -> Result<()> {
        let Some(table) = &self.table else { return Ok(()) };
        let mut row = [collection.into(), self.migration.as_str().into(), Value::Bytes(stored)];
        db.dialect().fit_row(&mut row, &table.columns)?;
        db.delete(&table.project(["collection", "name"])?, &row[..2])?;
        db.insert(table, &row)
    }

    /// The stored status, and whether `mig` set it. We write `i:01;` where drush writes `i:1;`:
    /// PHP reads both as 1.
    pub(crate) fn stored_activity(&self, db: &mut dyn Connection) -> Result<(Activity, bool)> {
        let stored = self.read(db, STATUS)?;
        let activity = match mig_php::unserialize(&stored).ok().and_then(|value| value.as_int()) {
            Some(1) => Activity::Importing,
            Some(2) => Activity::RollingBack,
            Some(3) => Activity::Stopping,
            Some(4) => Activity::Disabled,
            _ => Activity::Idle,
        };
        Ok((activity, stored.starts_with(b"i:0") && activity != Activity::Idle))
    }

    pub(crate) fn set_activity(
        &self,
        db: &mut dyn Connection,
        activity: Activity,
        ours: bool,
    ) -> Result<()> {
        let mark = if ours { "0" } else { "" };
        self.write(db, STATUS, format!("i:{mark}{};", activity as u8).into_bytes())
    }

    /// The highest value of the high-water property that a complete import has seen, or null.
    pub fn high_water(&self, db: &mut dyn Connection) -> Result<Value> {
        self.read_value(db, HIGH_WATER)
    }

    /// Moves the high-water mark; null clears it.
    pub fn set_high_water(&self, db: &mut dyn Connection, mark: &Value) -> Result<()> {
        self.write(db, HIGH_WATER, mig_php::serialize(mark))
    }

    /// When the last import ended, unless there was a rollback since.
    pub fn last_imported(&self, db: &mut dyn Connection) -> Result<Option<jiff::Timestamp>> {
        let milliseconds = mig_php::numeric(&self.read_value(db, LAST_IMPORTED)?);
        Ok(milliseconds.and_then(|it| jiff::Timestamp::from_millisecond(it.to_float() as i64).ok()))
    }

    /// Records that an import has just ended, or with `false` that a rollback has.
    pub fn set_imported(&self, db: &mut dyn Connection, imported: bool) -> Result<()> {
        let now = Value::Float(jiff::Timestamp::now().as_millisecond() as f64);
        let value = if imported { now } else { Value::Bool(false) };
        self.write(db, LAST_IMPORTED, mig_php::serialize(&value))
    }
}
