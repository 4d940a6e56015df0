//! Keeps the cost of a row flat as a map grows, on an engine with a row locator (SQLite).
//!
//! The map's keys are random, so each batch would rewrite most pages of both its indexes, and a
//! load would take time quadratic in its size. A large load therefore drops the indexes and builds
//! them again at the end, by sorting. The rows themselves are always in the map table; after a
//! crash, the next run that opens the map puts the indexes back.

use mig_core::Result;
use mig_sql::{Connection, Table};

use crate::guide::Locators;
use crate::layout::{self, HASH};
use crate::{Guide, IdMap, MapEntry};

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
    fn last_locator(&self, db: &mut dyn Connection) -> Result<i64> {
        let (locator, table) = (self.locator(db), db.dialect().table(&self.table.name));
        Ok(db.value(&format!("SELECT max({locator}) FROM {table}"), &[])?.as_int().unwrap_or(0))
    }
}

/// Who reads a migration's map while it is imported.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Readers {
    /// Only the import, for each source row.
    Rows,
    /// Its lookups and stubs too.
    Lookups,
    /// Someone who needs the indexes.
    Others,
}

/// Tells when an import can do without its map's indexes, and runs it so from then on.
///
/// A run meets each source id once. So when it has met every row that the map held at its start,
/// each further id is new, as long as nobody else adds to the map. A run that cannot be sure of that
/// keeps track of where the rows are. Copy it at each commit, and go back to the copy after a
/// rollback. At the end, call [`IdMap::restore_indexes`].
#[derive(Clone, Default)]
pub struct BulkLoad {
    /// Whether the indexes may be dropped.
    is_allowed: bool,
    /// The map rows not met yet; `None` if the map must always be read.
    unmet: Option<u64>,
    rows: u64,
    added: u64,
    last_locator: i64,
    /// The locator of the row that was met last, and whether it followed the one before.
    last_met: (i64, bool),
    suspended: bool,
    locators: Option<Locators>,
}

impl BulkLoad {
    /// Starts watching.
    pub fn start(db: &mut dyn Connection, map: &IdMap, readers: Readers) -> Result<Self> {
        // A lookup by the leading parts of an id has no hash to go by.
        let is_allowed =
            readers == Readers::Rows || (readers == Readers::Lookups && map.source_parts == 1);
        if db.dialect().row_locator().is_none() || !is_allowed {
            return Ok(Self::default());
        }
        let (rows, last_locator) = (db.count_rows(&map.table.name)?, map.last_locator(db)?);
        let unmet = (readers == Readers::Rows).then_some(rows);
        Ok(Self { is_allowed, unmet, rows, last_locator, ..Self::default() })
    }

    /// Whether every id from here on is new to the map.
    pub fn expects_only_new_ids(&self) -> bool {
        self.unmet == Some(0)
    }

    /// How to find the next batch's rows.
    pub fn guide(&self) -> Guide {
        let (last, is_in_order) = self.last_met;
        Guide { after: is_in_order.then_some(last), locators: self.locators.clone() }
    }

    /// Notes a source row, which was found in the map or will be added to it.
    pub fn note(&mut self, found: Option<&MapEntry>) {
        self.unmet = self.unmet.and_then(|unmet| unmet.checked_sub(found.is_some().into()));
        self.added += u64::from(found.is_none());
        if let Some(locator) = found.and_then(|entry| entry.locator.as_int()) {
            self.last_met = (locator, locator.checked_sub(1) == Some(self.last_met.0));
        }
    }

    /// Drops or restores the indexes as needed, before the map is read for a write.
    pub fn before_write(&mut self, db: &mut dyn Connection, map: &IdMap) -> Result<()> {
        if !self.is_allowed {
            return Ok(());
        }
        if map.last_locator(db)? != self.last_locator {
            let suspended = std::mem::take(self).suspended;
            return if suspended { map.restore_indexes(db) } else { Ok(()) };
        }
        if !self.suspended && map.suspend_indexes(db, self.rows, self.added)? {
            (self.suspended, self.last_locator) = (true, map.last_locator(db)?);
            if !self.expects_only_new_ids() {
                self.locators.insert(Locators::default()).catch_up(db, map, i64::MIN)?;
            }
        }
        Ok(())
    }

    /// Notes where the map ends, to see next time whether someone else has added to it.
    pub fn after_write(&mut self, db: &mut dyn Connection, map: &IdMap) -> Result<()> {
        if self.is_allowed {
            self.locators.iter().try_for_each(|it| it.catch_up(db, map, self.last_locator))?;
            self.last_locator = map.last_locator(db)?;
        }
        Ok(())
    }
}
