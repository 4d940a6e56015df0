//! Any SQL database as an [`Endpoint`], in terms of [`Connection`] alone.

mod checkpoint;
mod design;
mod loader;
mod marks;
mod open;
mod pool;
mod publish;
mod read;
mod references;
mod upsert;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use mig_core::{Error, Reader, Registry, Result, Text, Type, Value, redact};
use parking_lot::Mutex;

use self::checkpoint::Ledger;
use self::marks::Marks;
use self::pool::Pool;
use crate::{
    Access, Connection, Database, Design, Dialect, Drivers, Endpoint, Listing, Load, Loader,
    Openers, Scan, Snapshot, Surveyed, Table, TableColumn, TableName,
};

/// The store at a location, among the [`Drivers`] and [`Openers`] in the registry.
pub fn endpoint(location: &str, access: Access, registry: &Registry) -> Result<Arc<dyn Endpoint>> {
    let drivers = registry.service::<Drivers>();
    if let Some(database) = drivers.find(location) {
        return database.endpoint(access);
    }
    let opened = registry.service::<Openers>().0.iter().find_map(|open| open(location, registry));
    opened.unwrap_or_else(|| {
        let urls: Vec<_> = drivers.0.iter().map(|it| format!("{}//…", it.prefixes()[0])).collect();
        let message = format!("`{}` is not a location that is supported", redact(location));
        let is_sqlite = [".sqlite", ".sqlite3", ".db"].iter().any(|it| location.ends_with(it));
        let hint = match is_sqlite && !location.contains("://") {
            true => format!("a SQLite file is written as sqlite://{}", redact(location)),
            false => {
                format!("give a URL such as {}, or a file with a known ending", urls.join(", "))
            }
        };
        Err(Error::config(message).with_hint(hint))
    })
}

impl Database {
    /// This database as a store of tables. A server is connected to at once.
    pub fn endpoint(&self, access: Access) -> Result<Arc<dyn Endpoint>> {
        let pool = Pool::new(self.clone(), access);
        let dialect = self.file_dialect().map_or_else(|| pool.with(|db| Ok(db.dialect())), Ok)?;
        let (ledger, marks, frozen, surveyed) = Default::default();
        let store = Store { pool, dialect, ledger, marks, frozen, surveyed };
        Ok(Arc::new(SqlEndpoint(store.into())))
    }
}

/// What an endpoint shares with its readers and loaders.
struct Store {
    pool: Pool,
    dialect: &'static dyn Dialect,
    ledger: Ledger,
    marks: Marks,
    frozen: Mutex<Option<Arc<read::Frozen>>>,
    /// What the last survey found under each name.
    surveyed: Mutex<HashMap<TableName, Option<Surveyed>>>,
}

impl Store {
    /// Asks something of a database without creating it.
    fn look<T: Default>(&self, ask: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        if self.pool.database.exists() { self.pool.with(ask) } else { Ok(T::default()) }
    }

    /// Something about a table, from the survey if that has covered it.
    fn recall<T>(
        &self,
        table: &TableName,
        pick: impl FnOnce(&Surveyed) -> Option<T>,
        ask: impl FnOnce(&mut dyn Connection) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let known = self.surveyed.lock().get(table).map(|it| it.as_ref().and_then(pick));
        known.map_or_else(|| self.look(ask), Ok)
    }

    fn set_frozen(&self, frozen: Option<read::Frozen>) {
        *self.frozen.lock() = frozen.map(Arc::new);
    }
}

struct SqlEndpoint(Arc<Store>);

impl fmt::Display for SqlEndpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.pool.database.fmt(f)
    }
}

impl Endpoint for SqlEndpoint {
    fn engine(&self) -> &'static str {
        self.0.dialect.name()
    }

    fn dialect(&self) -> Option<&'static dyn Dialect> {
        Some(self.0.dialect)
    }

    fn database(&self) -> Option<&Database> {
        Some(&self.0.pool.database)
    }

    fn default_schema(&self) -> Result<Option<Text>> {
        self.0.look(|db| db.default_schema())
    }

    fn table_name(&self, text: &str) -> Result<TableName> {
        Ok(match text.split_once('.').filter(|_| self.0.dialect.has_schemas()) {
            Some((schema, name)) if self.place(&text.into())?.is_none() => {
                let is_default = self.default_schema()?.is_some_and(|it| it == schema);
                TableName { schema: (!is_default).then(|| schema.into()), name: name.into() }
            }
            _ => text.into(),
        })
    }

    fn list(&self) -> Result<Listing> {
        let mut listing = self.0.pool.with(|db| db.list())?;
        let is_ours = |name: &str| {
            [checkpoint::TABLE, marks::TABLE].contains(&name) || design::is_aside(name)
        };
        listing.tables.retain(|table| !is_ours(&table.name));
        Ok(listing)
    }

    fn survey(&self, tables: &[TableName]) -> Result<()> {
        let names = [tables, &[checkpoint::TABLE.into()]].concat();
        let found = if tables.len() > 1 { self.0.look(|db| db.survey(&names))? } else { vec![] };
        *self.0.surveyed.lock() = names.into_iter().zip(found).collect();
        Ok(())
    }

    fn place(&self, table: &TableName) -> Result<Option<String>> {
        self.0.recall(table, |it| Some(it.place.clone()), |db| db.place(table))
    }

    fn describe(&self, table: &TableName) -> Result<Option<Table>> {
        self.0.recall(table, |it| Some(it.table.clone()), |db| db.describe(table))
    }

    fn describe_query(&self, query: &str) -> Result<Table> {
        Ok(Table::new("query", self.0.pool.with(|db| db.describe_query(read::bare(query)))?))
    }

    fn range_key(&self, table: &Table) -> Option<Text> {
        let [name] = table.primary_key.as_slice() else { return None };
        let column = table.column(name)?;
        let is_integer =
            matches!(column.ty, Type::Int { bits, unsigned } if bits < 64 || !unsigned);
        // Where rows have a locator, types are loose, and only the locator is surely an integer.
        let is_sure = self.0.dialect.row_locator().is_none() || column.identity;
        (is_integer && is_sure).then(|| column.name.clone())
    }

    fn key_bounds(&self, table: &TableName, key: &str) -> Result<Option<(i64, i64)>> {
        let (table, key) = (self.0.dialect.table(table), self.0.dialect.quote(key));
        let sql =
            format!("SELECT (SELECT min({key}) FROM {table}), (SELECT max({key}) FROM {table})");
        let row = self.0.pool.with(|db| db.rows(&sql, &[]))?.concat();
        Ok(row[0].as_int().zip(row[1].as_int()))
    }

    fn estimate_rows(&self, table: &TableName) -> Result<Option<u64>> {
        self.0.recall(table, |it| it.rows, |db| db.estimate_rows(table))
    }

    fn freeze(&self, tables: &[TableName]) -> Result<Snapshot> {
        let frozen = read::Frozen::begin(&self.0.pool, tables)?;
        let snapshot = frozen.as_ref().map_or(Snapshot::None, read::Frozen::reach);
        self.0.set_frozen(frozen);
        Ok(snapshot)
    }

    fn thaw(&self) -> bool {
        self.0.frozen.lock().take().is_some_and(|frozen| frozen.was_missed())
    }

    fn read(&self, scan: &Scan) -> Result<Box<dyn Reader>> {
        read::open(&self.0, scan)
    }

    fn design(&self, load: &Load) -> Result<Design> {
        design::design(self.0.dialect, load, self.describe(&load.table.name)?)
    }

    #[inline]
    fn fit(&self, value: &mut Value, column: &TableColumn) -> Result<()> {
        self.0.dialect.fit(value, column)
    }

    fn loads_side_by_side(&self) -> bool {
        !self.0.dialect.has_one_writer()
    }

    fn load(&self, load: &Load) -> Result<Box<dyn Loader>> {
        Ok(Box::new(match &load.shard {
            Some(shard) => open::join(&self.0, load, shard)?,
            None => open::open(&self.0, load)?,
        }))
    }

    fn saved(&self, load: &Load) -> Result<Option<String>> {
        let entries = self.0.look(|db| checkpoint::peek(db, &load.table.name))?;
        let part = load.shard.as_ref().map_or(0, |shard| shard.index + 1);
        let found = entries.into_iter().find(|it| it.part == part && !it.state.is_empty());
        Ok(found.filter(|it| it.fingerprint == load.fingerprint).map(|it| it.state))
    }

    fn check(&self, load: &Load) -> Result<()> {
        design::adapt(self.0.dialect, load)?;
        let Some(existing) = self.describe(&load.table.name)? else { return Ok(()) };
        let has_checkpoints = self.place(&checkpoint::TABLE.into())?.is_some();
        let left = |db: &mut dyn Connection| {
            if has_checkpoints { checkpoint::peek(db, &existing.name) } else { Ok(Vec::new()) }
        };
        self.0.look(|db| open::check(db, load, &existing, left))
    }

    fn is_unfinished(&self, table: &TableName) -> Result<bool> {
        self.0.look(|db| Ok(checkpoint::peek(db, table)?.first().is_some_and(|entry| entry.made)))
    }

    fn link(&self, table: &Table) -> Result<Vec<Error>> {
        let present = (self as &dyn Endpoint).require(&table.name)?.foreign_keys;
        self.0.pool.with(|db| references::link(db, table, &present))
    }

    fn forget(&self, tables: &[TableName]) -> Result<()> {
        self.0.look(|db| self.0.ledger.remove(db, tables))
    }

    fn tidy(&self, tables: &[TableName]) -> Result<()> {
        self.0.look(|db| self.0.ledger.tidy(db, tables))
    }

    fn mark(&self, name: &str) -> Result<Option<String>> {
        self.0.look(|db| self.0.marks.get(db, name))
    }

    fn set_mark(&self, name: &str, text: &str) -> Result<()> {
        self.0.pool.with(|db| self.0.marks.set(db, name, text))
    }
}
