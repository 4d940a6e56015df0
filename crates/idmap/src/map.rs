//! Reads and writes a migration's map table, a batch at a time.

use std::sync::OnceLock;

use mig_core::{Column, Error, Result, Text, Type, Value};
use mig_sql::{Connection, Dialect, Table, TableColumn, TableName};

use crate::IdHash;
use crate::layout::{self, DESTINATION_ID, DETAILS, HASH, SOURCE_ID, numbered};

/// What became of a source row. The numbers are Drupal's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum RowStatus {
    /// It is in the destination.
    #[default]
    Imported = 0,
    /// The next import will process it again. A stub is such a row.
    NeedsUpdate = 1,
    /// Its pipeline skipped it.
    Ignored = 2,
    /// It failed.
    Failed = 3,
}

/// What the map says of one source id.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct MapEntry {
    /// Where it is stored in the map table; null until it is.
    pub locator: Value,
    /// The parts of the destination id; none if nothing was written for it.
    pub destination: Vec<Value>,
    /// What became of the row.
    pub status: RowStatus,
    /// Whether the destination row was there before the import, so that a rollback must keep it.
    pub preserve: bool,
    /// A digest of the source row, or empty.
    pub content: Text,
}

/// A source id and its entry.
#[derive(Debug, Clone, PartialEq)]
pub struct MapRow {
    /// The id's hash.
    pub hash: IdHash,
    /// The id's parts.
    pub source: Vec<Value>,
    /// What the map says of it.
    pub entry: MapEntry,
}

/// Map rows by status.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    /// All rows.
    pub rows: u64,
    /// Those that are imported or wait for an update, as drush counts them.
    pub imported: u64,
    /// Those that wait for an update.
    pub needing_update: u64,
    /// Those that failed.
    pub failed: u64,
    /// Those that a rollback keeps.
    pub preserved: u64,
}

/// One migration's map and message tables.
#[derive(Debug, Clone)]
pub struct IdMap {
    /// The map table as it was when this was opened.
    pub(crate) table: Table,
    pub(crate) messages: TableName,
    /// The columns that a new message fills, once they have been looked up.
    pub(crate) message_columns: OnceLock<Table>,
    pub(crate) source_parts: usize,
    pub(crate) destination_parts: usize,
    /// The locator, then every column in Drupal's order.
    columns: Vec<TableColumn>,
}

impl IdMap {
    /// Opens a migration's map, if it has one.
    pub fn open(db: &mut dyn Connection, prefix: &str, migration: &str) -> Result<Option<Self>> {
        let [name, messages] = layout::table_names(prefix, migration);
        db.columns_of(&name)?.map(|table| Self::of(db.dialect(), table, messages)).transpose()
    }

    fn of(dialect: &dyn Dialect, table: Table, messages: TableName) -> Result<Self> {
        let parts = |stem| table.names().filter(|name| name.starts_with(stem)).count();
        let (source_parts, destination_parts) = (parts(SOURCE_ID), parts(DESTINATION_ID));
        let ids =
            numbered(SOURCE_ID, source_parts).chain(numbered(DESTINATION_ID, destination_parts));
        let names = [HASH.into()].into_iter().chain(ids).chain(DETAILS.map(Text::from));
        let mut columns = table.project(names)?.columns;
        let locator = dialect.row_locator().map(|name| TableColumn::new(name, Type::BIGINT));
        columns.insert(0, locator.unwrap_or_else(|| columns[0].clone()));
        let message_columns = OnceLock::new();
        Ok(Self { table, messages, message_columns, source_parts, destination_parts, columns })
    }

    /// Opens a migration's map for writing, making it if need be. A transaction is open.
    pub fn ensure(
        db: &mut dyn Connection,
        prefix: &str,
        migration: &str,
        source: &[Column],
        destination: &[Column],
    ) -> Result<Self> {
        let [name, messages] = layout::table_names(prefix, migration);
        let wanted = layout::map_table(name, source, destination);
        let mut found = Self::open(db, prefix, migration)?;
        if let Some(map) = found.take_if(|map| !map.holds(source, destination)) {
            if map.has_rows(db)? {
                let message =
                    format!("the ids of `{migration}` have changed since it was imported");
                return Err(Error::config(message).with_hint("roll it back, then import it again"));
            }
            db.drop_table(&wanted.name)?;
        }
        let map = match found {
            Some(map) => map,
            None => Self::of(db.dialect(), db.ensure_table(&wanted)?, messages)?,
        };
        map.ensure_messages(db)?;
        map.restore_indexes(db)?;
        Ok(map)
    }

    fn holds(&self, source: &[Column], destination: &[Column]) -> bool {
        let is_integer = |ty: &Type| matches!(ty, Type::Int { .. });
        let mut pairs = self.columns[2..].iter().zip(source.iter().chain(destination));
        (self.source_parts, self.destination_parts) == (source.len(), destination.len())
            && pairs.all(|(stored, wanted)| is_integer(&wanted.ty) || !is_integer(&stored.ty))
    }

    /// The columns that hold the parts of a source id.
    pub fn source_columns(&self) -> &[TableColumn] {
        &self.columns[2..2 + self.source_parts]
    }

    /// The columns that hold the parts of a destination id.
    pub fn destination_columns(&self) -> &[TableColumn] {
        &self.columns[2 + self.source_parts..][..self.destination_parts]
    }

    fn part(&self, columns: &[TableColumn]) -> Table {
        Table::new(self.table.name.clone(), columns.to_vec())
    }

    /// Reads the rows of these source ids. It may also give others, whose hashes tell them apart.
    pub fn fetch<'a>(
        &self,
        db: &mut dyn Connection,
        ids: impl Iterator<Item = (IdHash, &'a Value)>,
        each: impl FnMut(MapRow),
    ) -> Result<()> {
        // An index of integers is a fifth of the size of the hashes', so far more of it is cached.
        if let [column @ TableColumn { ty: Type::Int { .. }, .. }] = self.source_columns() {
            let as_integer = |(_, first_part): (IdHash, &Value)| {
                let mut part = first_part.clone();
                column.ty.fit(&mut part).ok().and(part.as_int())
            };
            let mut numbers: Vec<_> = ids.filter_map(as_integer).collect();
            numbers.sort_unstable();
            let keys: Vec<_> = numbers.into_iter().map(Value::Int).collect();
            return self.select(db, self.source_columns(), &keys, each);
        }
        self.fetch_hashes(db, ids.map(|(hash, _)| hash).collect(), each)
    }

    /// Reads the rows with these hashes.
    pub fn fetch_hashes(
        &self,
        db: &mut dyn Connection,
        mut hashes: Vec<IdHash>,
        each: impl FnMut(MapRow),
    ) -> Result<()> {
        hashes.sort_unstable();
        let keys: Vec<Value> = hashes.into_iter().map(|hash| hash.to_text().into()).collect();
        self.select(db, &self.columns[1..2], &keys, each)
    }

    /// Reads the rows at these locators.
    pub fn fetch_at(&self, db: &mut dyn Connection, locators: &[Value]) -> Result<Vec<MapRow>> {
        let mut rows = Vec::with_capacity(locators.len());
        self.select(db, &self.columns[..1], locators, |row| rows.push(row))?;
        Ok(rows)
    }

    /// Reads the rows at the `count` integer locators that follow `after`.
    pub(crate) fn fetch_after(
        &self,
        db: &mut dyn Connection,
        after: i64,
        count: i64,
        mut each: impl FnMut(MapRow),
    ) -> Result<()> {
        let (dialect, locator) = (db.dialect(), self.locator(db));
        let (columns, table) =
            (dialect.select_list(&self.columns), dialect.table(&self.table.name));
        let sql = format!("SELECT {columns} FROM {table} WHERE {locator} > ? AND {locator} <= ?");
        let range = [after, after.saturating_add(count)].map(Value::Int);
        db.query(&sql, &range, &mut |values| self.read_row(values).map(&mut each))
    }

    /// The locator's column, quoted.
    pub(crate) fn locator(&self, db: &dyn Connection) -> String {
        db.dialect().quote(&self.columns[0].name)
    }

    /// Reads the rows whose `columns` hold these keys, as the columns' collation has it.
    pub fn select(
        &self,
        db: &mut dyn Connection,
        columns: &[TableColumn],
        keys: &[Value],
        mut each: impl FnMut(MapRow),
    ) -> Result<()> {
        let (all, key) = (self.part(&self.columns), self.part(columns));
        db.select(&all, &key, keys, &mut |values| self.read_row(values).map(&mut each))
    }

    fn read_row(&self, values: &mut [Value]) -> Result<MapRow> {
        let [locator, hash, ids @ .., status, action, _, content] = values else {
            unreachable!("a map has at least these columns")
        };
        let (source, destination) = ids.split_at_mut(self.source_parts);
        let take_all = |values: &mut [Value]| values.iter_mut().map(Value::take).collect();
        let unwritten = destination.iter().all(Value::is_null);
        let entry = MapEntry {
            locator: locator.take(),
            destination: if unwritten { Vec::new() } else { take_all(destination) },
            status: row_status(status),
            preserve: action.as_int() != Some(0),
            content: content.as_str().unwrap_or_default().into(),
        };
        Ok(MapRow { hash: self.read_hash(hash)?, source: take_all(source), entry })
    }

    pub(crate) fn read_hash(&self, stored: &Value) -> Result<IdHash> {
        let damaged = || format!("`{}` holds the damaged hash {}", self.table.name, stored.brief());
        IdHash::parse(stored).ok_or_else(|| Error::fatal(damaged()))
    }

    /// The locators and hashes of the next `rows` after the locator `after`, newest first: a row
    /// can then be deleted before the rows that it refers to.
    pub fn page(
        &self,
        db: &mut dyn Connection,
        after: Option<&Value>,
        rows: u64,
    ) -> Result<Vec<(Value, IdHash)>> {
        let dialect = db.dialect();
        let (locator, table) = (self.locator(db), dialect.table(&self.table.name));
        let from = after
            .map_or(String::new(), |_| format!("WHERE {locator} < {}", dialect.placeholder(1)));
        let limit = dialect.limit(rows);
        let sql = format!(
            "SELECT {locator}, {HASH} AS id FROM {table} {from} ORDER BY {locator} DESC {limit}"
        );
        let mut page = Vec::new();
        db.query(&sql, after.map_or(&[], std::slice::from_ref), &mut |row| {
            page.push((row[0].take(), self.read_hash(&row[1])?));
            Ok(())
        })?;
        Ok(page)
    }

    /// Streams each row's locator and hash, with the first part of its destination id.
    pub fn each_place(
        &self,
        db: &mut dyn Connection,
        mut each: impl FnMut(Value, IdHash, &Value) -> Result<()>,
    ) -> Result<()> {
        let (locator, table) = (self.locator(db), db.dialect().table(&self.table.name));
        let id = self.destination_columns().first().map_or("NULL", |column| &column.name);
        let sql = format!("SELECT {locator}, {HASH}, {id} FROM {table}");
        db.query(&sql, &[], &mut |row| each(row[0].take(), self.read_hash(&row[1])?, &row[2]))
    }

    /// Stores rows: new ones are added, and those with a locator are rewritten.
    pub fn save(&self, db: &mut dyn Connection, rows: impl Iterator<Item = MapRow>) -> Result<()> {
        let (dialect, now) = (db.dialect(), jiff::Timestamp::now().as_second());
        let inserted = self.part(&self.columns[1..]);
        let updated =
            self.part(&[&self.columns[..1], &self.columns[2 + self.source_parts..]].concat());
        let (mut inserts, mut updates) = (Vec::new(), Vec::new());
        for MapRow { hash, source, entry } in rows {
            let is_new = entry.locator.is_null();
            let (values, table) =
                if is_new { (&mut inserts, &inserted) } else { (&mut updates, &updated) };
            let start = values.len();
            if is_new {
                values.push(hash.to_text().into());
                values.extend(source);
            } else {
                values.push(entry.locator);
            }
            let padded = entry.destination.into_iter().chain(std::iter::repeat(Value::Null));
            values.extend(padded.take(self.destination_parts));
            let fitted = dialect.fit_row(&mut values[start + 1..], &table.columns[1..]);
            fitted.map_err(|error| error.context("the id map cannot hold the id"))?;
            let details = [entry.status as i64, entry.preserve.into(), now].map(Value::Int);
            values.extend(details.into_iter().chain([entry.content.into()]));
        }
        if !inserts.is_empty() {
            db.insert(&inserted, &inserts)?;
        }
        if !updates.is_empty() {
            db.update(&updated, 1, &updates)?;
        }
        Ok(())
    }

    /// Removes the rows at these locators, with their messages, and gives them.
    pub fn take_at(&self, db: &mut dyn Connection, locators: &[Value]) -> Result<Vec<MapRow>> {
        let (all, key) = (self.part(&self.columns), self.part(&self.columns[..1]));
        let mut rows = Vec::with_capacity(locators.len());
        db.take(&all, &key, locators, &mut |values| self.read_row(values).map(|it| rows.push(it)))?;
        self.clear_messages(db, rows.iter().map(|row| row.hash)).map(|()| rows)
    }

    /// Makes the next import process these rows again, or all rows.
    pub fn mark_for_update(&self, db: &mut dyn Connection, only: Option<&[IdHash]>) -> Result<()> {
        let (table, [status, ..]) = (db.dialect().table(&self.table.name), DETAILS);
        let Some(hashes) = only else {
            let sql = format!("UPDATE {table} SET {status} = 1 WHERE {status} <> 1");
            return db.execute(&sql, &[]).map(drop);
        };
        let pair =
            |hash: &IdHash| [hash.to_text().into(), Value::Int(RowStatus::NeedsUpdate as i64)];
        let values: Vec<_> = hashes.iter().flat_map(pair).collect();
        db.update(&self.table.project([HASH, status])?, 1, &values).map(drop)
    }

    /// Streams the first part of each destination id that a rollback would delete.
    pub fn each_owned(&self, db: &mut dyn Connection, mut each: impl FnMut(&Value)) -> Result<()> {
        let (table, [_, action, ..]) = (db.dialect().table(&self.table.name), DETAILS);
        let sql = format!("SELECT {DESTINATION_ID}1 FROM {table} WHERE {action} = 0");
        db.query(&sql, &[], &mut |row| {
            each(&row[0]);
            Ok(())
        })
    }

    /// Whether there is any row.
    pub fn has_rows(&self, db: &mut dyn Connection) -> Result<bool> {
        Ok(!self.page(db, None, 1)?.is_empty())
    }

    /// Counts the rows.
    pub fn counts(&self, db: &mut dyn Connection) -> Result<Counts> {
        let (table, [status, action, ..]) = (db.dialect().table(&self.table.name), DETAILS);
        // One scan and no sort, which `GROUP BY` would need.
        let tests = [
            format!("{status} < 2"),
            format!("{status} = 1"),
            format!("{status} = 3"),
            format!("{action} <> 0"),
        ];
        let counts = tests.map(|test| format!("count(CASE WHEN {test} THEN 1 END)")).join(", ");
        let row = db.rows(&format!("SELECT count(*), {counts} FROM {table}"), &[])?.concat();
        let [rows, imported, needing_update, failed, preserved] =
            std::array::from_fn(|index| row[index].as_int().unwrap_or(0) as u64);
        Ok(Counts { rows, imported, needing_update, failed, preserved })
    }
}

fn row_status(stored: &Value) -> RowStatus {
    match stored.as_int() {
        Some(0) => RowStatus::Imported,
        Some(2) => RowStatus::Ignored,
        Some(3) => RowStatus::Failed,
        _ => RowStatus::NeedsUpdate,
    }
}
