//! Open connections, and who shares them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use mig_core::{Error, ErrorKind, Result};
use mig_sql::{Access, Dialect, Drivers, Table, TableName};
use parking_lot::{Mutex, MutexGuard};

use super::Connection;
use crate::{Context, Host};

/// The connections of one run.
///
/// Each step has its own, as in Kettle. They share one if the run is one transaction, and on a
/// SQLite file that is written, where they would otherwise wait for each other.
#[derive(Default)]
pub struct Pool {
    /// Whether nothing is committed before the end.
    pub is_one_transaction: bool,
    /// Whether nothing may be written.
    pub is_read_only: bool,
    /// The URLs that some step writes to.
    pub written: HashSet<String>,
    shared: Mutex<HashMap<String, Arc<Mutex<Session>>>>,
    /// Opened ahead, for the first step that asks.
    spare: Mutex<HashMap<String, Session>>,
}

/// A connection and its transaction. One that is dropped undoes what is open.
pub struct Session {
    /// The connection.
    pub db: Box<dyn mig_sql::Connection>,
    is_open: bool,
    commits_at_end: bool,
}

impl Session {
    /// Whether a transaction is open.
    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// Starts a transaction, unless one is open.
    pub fn begin(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.is_open, true) { Ok(()) } else { self.db.begin() }
    }

    /// Commits what is open, unless the whole run is one transaction.
    pub fn commit(&mut self) -> Result<()> {
        if self.commits_at_end || !std::mem::take(&mut self.is_open) {
            Ok(())
        } else {
            self.db.commit()
        }
    }

    /// Does work in the open transaction so that, if it fails, nothing of it remains.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.db.savepoint()?;
        let result = work(self);
        match (self.db.end_savepoint(result.is_ok()), result) {
            (Err(_), Err(error)) => Err(error.with_kind(ErrorKind::Fatal)),
            (ended, result) => ended.and(result),
        }
    }

    /// Undoes what is open.
    pub fn rollback(&mut self) -> Result<()> {
        self.is_open = false;
        self.db.rollback()
    }
}

impl Pool {
    /// Connects ahead, to learn whether that can be done.
    pub fn reach(&self, connection: &Connection, host: &Host) -> Result<()> {
        if !self.spare.lock().contains_key(&connection.url) {
            let session = self.connect(connection, host)?;
            self.spare.lock().insert(connection.url.clone(), session);
        }
        Ok(())
    }

    fn connect(&self, connection: &Connection, host: &Host) -> Result<Session> {
        if let Some(session) = self.spare.lock().remove(&connection.url) {
            return Ok(session);
        }
        // Only a file is spared: a query on a server may call a function that writes.
        let only_reads =
            self.is_read_only || (is_file(connection) && !self.written.contains(&connection.url));
        let open = || {
            let database = host.registry.service::<Drivers>().require(&connection.url)?;
            let mut db = database.connect(if only_reads { Access::Read } else { Access::Write })?;
            // The drivers work in UTC, but `now()` in a user's SQL must mean what it did under JDBC.
            match (db.dialect().name(), host.zone.iana_name()) {
                ("postgres", Some(zone)) => {
                    db.run_script(&format!("SET TIME ZONE {}", db.dialect().literal(&zone.into())))?
                }
                ("mysql", _) => db.run_script("SET time_zone = DEFAULT")?,
                _ => {}
            }
            Ok(db)
        };
        let named =
            |error: Error| error.context(format_args!("the connection `{}`", connection.name));
        let db = open().map_err(|error| named(error).with_kind(ErrorKind::Config))?;
        let mut session = Session { db, is_open: false, commits_at_end: self.is_one_transaction };
        if self.is_one_transaction && !only_reads {
            session.begin()?;
        }
        Ok(session)
    }

    /// Ends a run that is one transaction by committing each connection, and closes them all.
    pub fn close(&self, commit: bool) -> Result<()> {
        self.spare.lock().clear();
        std::mem::take(&mut *self.shared.lock()).into_values().try_for_each(|session| {
            let mut session = session.lock();
            session.commits_at_end = false;
            if commit { session.commit() } else { session.rollback() }
        })
    }
}

fn is_file(connection: &Connection) -> bool {
    connection.url.starts_with("sqlite:")
}

/// A step's way to a database.
#[derive(Clone)]
pub struct Link {
    /// What the file says of it.
    pub connection: Connection,
    /// How it spells things.
    pub dialect: &'static dyn Dialect,
    /// Whether other steps use it too. It must then not be held while rows are passed on.
    pub is_shared: bool,
    session: Arc<Mutex<Session>>,
}

impl Context {
    /// Connects.
    pub fn link(&self, connection: &Connection) -> Result<Link> {
        let pool = &self.run.pool;
        let is_shared = pool.is_one_transaction
            || (is_file(connection) && pool.written.contains(&connection.url));
        let known = pool.shared.lock().get(&connection.url).cloned();
        let session = match known {
            Some(session) => session,
            None => Arc::new(pool.connect(connection, &self.run.host)?.into()),
        };
        if is_shared {
            pool.shared.lock().insert(connection.url.clone(), session.clone());
        }
        let dialect = session.lock().db.dialect();
        Ok(Link { connection: connection.clone(), dialect, is_shared, session })
    }
}

impl Link {
    /// Takes the connection.
    pub fn session(&self) -> MutexGuard<'_, Session> {
        self.session.lock()
    }

    /// Asks something that may fail, without spoiling an open transaction.
    pub fn ask<T>(&self, ask: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let mut session = self.session();
        if session.is_open { session.attempt(ask) } else { ask(&mut session) }
    }

    /// The table that a step means, if there is one. Its name may be quoted, or hold its schema.
    pub fn find_table(&self, schema: &str, name: &str) -> Result<Option<Table>> {
        let (schema, name) =
            name.rsplit_once('.').filter(|_| schema.is_empty()).unwrap_or((schema, name));
        let folds = self.dialect.name() == "postgres" && !self.connection.quotes_all;
        let spell = |name: &str, fold: bool| match unquoted(name) {
            bare if fold && bare == name => bare.to_lowercase().into(),
            bare => bare.into(),
        };
        for fold in [folds, false] {
            let schema = (!schema.is_empty()).then(|| spell(schema, fold));
            if let Some(table) =
                self.session().db.describe(&TableName { schema, name: spell(name, fold) })?
            {
                return Ok(Some(table));
            }
        }
        Ok(None)
    }

    /// As [`Link::find_table`], for one that must be there.
    pub fn table(&self, schema: &str, name: &str) -> Result<Table> {
        self.find_table(schema, name)?.ok_or_else(|| {
            let dot = if schema.is_empty() { "" } else { "." };
            Error::fatal(format!(
                "the connection `{}` has no table `{schema}{dot}{name}`",
                self.connection.name
            ))
        })
    }

    /// Some columns of a table, whose names may be quoted.
    pub fn columns(
        table: &Table,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Table> {
        let names = names.into_iter().map(|name| unquoted(name.as_ref()).to_owned());
        table.project(names).map_err(|error| error.with_kind(ErrorKind::Fatal))
    }

    /// Removes every row of a table. Where the engine allows, a rollback brings them back.
    pub fn truncate(&self, session: &mut Session, table: &Table) -> Result<()> {
        let is_undoable = self.dialect.name() != "mysql" || !session.commits_at_end;
        let verb = if self.dialect.has_one_writer() || !is_undoable {
            "DELETE FROM"
        } else {
            "TRUNCATE TABLE"
        };
        session.db.run_script(&format!("{verb} {}", self.dialect.table(&table.name)))
    }
}

fn unquoted(name: &str) -> &str {
    let pairs = [('"', '"'), ('`', '`'), ('[', ']')];
    pairs
        .iter()
        .find_map(|(open, close)| name.strip_prefix(*open)?.strip_suffix(*close))
        .unwrap_or(name)
}
