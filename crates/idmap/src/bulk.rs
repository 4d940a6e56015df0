//! Keeps the cost of a row flat as a map grows, on an engine with a row locator (SQLite).
//!
//! The map's keys are random, so each batch would rewrite most pages of both its indexes, and a
//! load would take time quadratic in its size. A large load therefore drops the indexes and builds
//! them again at the end, by sorting. The rows themselves are always in the map table; after a
//! crash, the next run that opens the map puts the indexes back.

use mig_core::{Result, Value};
use mig_sql::{Connection, Table};

use crate::IdMap;
use crate::layout::{self, HASH};

/// Below this many changes the indexes cost less than rebuilding them.
const LARGE_CHANGE: u64 = 20_000;

impl IdMap {
    /// Drops the indexes if `changes` to a map of `rows` make that worth while, and says whether
    /// it did. Locators change. A transaction is open.
    pub fn suspend_indexes(
        &self,
        db: &mut dyn Connection,
        rows: u64,
        changes: u64,
    ) -> Result<bool> {
        let dialect = db.dialect();
        if dialect.row_locator().is_none() || changes < LARGE_CHANGE.max(rows / 10) {
            return Ok(false);
        }
        let table = db.require_table(&self.table.name)?;
        let known = [self.source_key(), vec![HASH.into()]];
        if !table.extras.is_empty() || table.indexes.iter().any(|it| !known.contains(&it.columns)) {
            // Someone added an index or trigger of their own, which must not be lost.
            return Ok(false);
        }
        let name = dialect.table(&table.name);
        let statements = if table.primary_key.is_empty() {
            table
                .indexes
                .iter()
                .map(|it| format!("DROP INDEX {}", dialect.quote(&it.name)))
                .collect()
        } else {
            vec![
                dialect.create_table(&Table::new("mig_unkeyed", table.columns)),
                format!("INSERT INTO mig_unkeyed SELECT * FROM {name}"),
                format!("DROP TABLE {name}"),
                format!("ALTER TABLE mig_unkeyed RENAME TO {name}"),
            ]
        };
        statements.iter().try_for_each(|sql| db.execute(sql, &[]).map(drop))?;
        Ok(true)
    }

    /// Builds whichever index is missing. A transaction is open.
    pub fn restore_indexes(&self, db: &mut dyn Connection) -> Result<()> {
        if db.dialect().row_locator().is_none() {
            return Ok(());
        }
        let table = db.require_table(&self.table.name)?;
        for index in
            [layout::hash_index(&table.name), layout::source_index(&table.name, self.source_parts)]
        {
            let mut present =
                table.indexes.iter().map(|it| &it.columns).chain([&table.primary_key]);
            if !present.any(|columns| *columns == index.columns) {
                db.execute(&db.dialect().create_index(&table, &index), &[])?;
            }
        }
        Ok(())
    }

    fn source_key(&self) -> Vec<mig_core::Text> {
        self.source_columns().iter().map(|column| column.name.clone()).collect()
    }

    /// The highest locator, which changes when anyone adds a row.
    fn last_locator(&self, db: &mut dyn Connection) -> Result<Value> {
        let Some(locator) = db.dialect().row_locator() else { return Ok(Value::Null) };
        db.value(
            &format!("SELECT max({locator}) FROM {}", db.dialect().table(&self.table.name)),
            &[],
        )
    }
}

/// Tells when an import need not read its own map, and runs it without indexes from then on.
///
/// A run meets each source id once. So when it has met every row that the map held at its start,
/// each further id is new, as long as nobody else adds to the map. Copy it at each commit, and go
/// back to the copy after a rollback. At the end, call [`IdMap::restore_indexes`].
#[derive(Debug, Clone)]
pub struct BulkLoad {
    /// The map rows not met yet; `None` if the map must always be read.
    unmet: Option<u64>,
    rows: u64,
    added: u64,
    last_locator: Value,
    suspended: bool,
}

impl BulkLoad {
    /// Starts watching. `shared` says that lookups or stubs of this run use the map too.
    pub fn start(db: &mut dyn Connection, map: &IdMap, shared: bool) -> Result<Self> {
        let watched = db.dialect().row_locator().is_some() && !shared;
        let sql = format!("SELECT count(*) FROM {}", db.dialect().table(&map.table.name));
        let rows = if watched { db.value(&sql, &[])?.as_int().unwrap_or(0) as u64 } else { 0 };
        let last_locator = map.last_locator(db)?;
        Ok(Self { unmet: watched.then_some(rows), rows, added: 0, last_locator, suspended: false })
    }

    /// Whether every id from here on is new to the map.
    pub fn expects_only_new_ids(&self) -> bool {
        self.unmet == Some(0)
    }

    /// Notes a source row, which was found in the map or will be added to it.
    pub fn note(&mut self, found: bool) {
        self.unmet = self.unmet.and_then(|unmet| unmet.checked_sub(found.into()));
        self.added += u64::from(!found);
    }

    /// Drops or restores the indexes as needed, before the map is read for a write.
    pub fn before_write(&mut self, db: &mut dyn Connection, map: &IdMap) -> Result<()> {
        if self.unmet.is_some() && map.last_locator(db)? != self.last_locator {
            self.unmet = None;
        }
        match (self.expects_only_new_ids(), self.suspended) {
            (true, false) => self.suspended = map.suspend_indexes(db, self.rows, self.added)?,
            (false, true) => self.suspended = map.restore_indexes(db).map(|()| false)?,
            _ => {}
        }
        Ok(())
    }

    /// Notes where the map ends, to see next time whether someone else has added to it.
    pub fn after_write(&mut self, db: &mut dyn Connection, map: &IdMap) -> Result<()> {
        if self.unmet.is_some() {
            self.last_locator = map.last_locator(db)?;
        }
        Ok(())
    }
}
