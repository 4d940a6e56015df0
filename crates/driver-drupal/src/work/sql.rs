//! Short ways to read and write the site's other tables.

use std::sync::Arc;

use mig_core::{Result, Value};
use mig_sql::{Dialect, Table};
use mig_store::Keyed;

use super::Tx;

const FEW_KEYS: usize = 256;

pub(crate) fn integers(ids: impl IntoIterator<Item = i64>) -> Vec<Value> {
    ids.into_iter().map(Value::Int).collect()
}

pub(crate) fn texts(keys: impl IntoIterator<Item = impl ToString>) -> Vec<Value> {
    keys.into_iter().map(|key| key.to_string().into()).collect()
}

/// Selects every column of `table` by `key`.
pub(super) fn select(dialect: &'static dyn Dialect, table: &Table, key: &str) -> Keyed {
    let head =
        format!("SELECT {} FROM {}", dialect.list(table.names()), dialect.table(&table.name));
    Keyed::new(head, dialect.quote(key))
}

pub(super) fn delete(dialect: &'static dyn Dialect, table: &Table, key: &str) -> Keyed {
    Keyed::new(format!("DELETE FROM {}", dialect.table(&table.name)), dialect.quote(key))
}

/// Columns, each with the one value that it must have.
type Conditions<'a> = &'a [(&'a str, &'a str)];

fn narrowed(keyed: Keyed, dialect: &dyn Dialect, conditions: Conditions<'_>) -> Keyed {
    conditions
        .iter()
        .fold(keyed, |keyed, (column, value)| keyed.and(dialect, column, [(*value).into()]))
}

impl Tx<'_> {
    /// A table, if it is there and has rows. Most tables that a save may touch are empty.
    pub(crate) fn filled(&mut self, name: &str) -> Result<Option<Arc<Table>>> {
        let Some(table) = self.site.table(self.db, name)? else { return Ok(None) };
        Ok(self.db.has_rows(&table.name)?.then_some(table))
    }

    /// A table, unless it cannot have rows for `keys`. Few keys cost no more than a look at it.
    fn worth_asking(&mut self, name: &str, keys: Option<&[Value]>) -> Result<Option<Arc<Table>>> {
        match keys.map(<[_]>::len) {
            Some(0) => Ok(None),
            None | Some(..FEW_KEYS) => self.site.table(self.db, name),
            Some(_) => self.filled(name),
        }
    }

    /// Runs the statement that `head` begins for the rows with these keys, if there is such a table.
    fn change(
        &mut self,
        table: &str,
        head: impl FnOnce(String) -> String,
        (key, keys): (&str, Vec<Value>),
        conditions: Conditions<'_>,
    ) -> Result<()> {
        let Some(table) = self.worth_asking(table, Some(&keys))? else { return Ok(()) };
        let dialect = self.db.dialect();
        let statement = Keyed::new(head(dialect.table(&table.name)), dialect.quote(key));
        narrowed(statement, dialect, conditions).execute(self.db, keys)
    }

    /// Some columns of the rows that have one of `keys` in the first of those columns. Without keys,
    /// of all rows.
    pub(crate) fn select<const N: usize>(
        &mut self,
        table: &str,
        columns: [&str; N],
        conditions: Conditions<'_>,
        keys: Option<Vec<Value>>,
    ) -> Result<Vec<[Value; N]>> {
        let mut rows = Vec::new();
        if let Some(table) = self.worth_asking(table, keys.as_deref())? {
            let dialect = self.db.dialect();
            let query = narrowed(
                select(dialect, &table.project(columns)?, columns[0]),
                dialect,
                conditions,
            );
            let mut each = |row: &mut [Value]| {
                rows.push(std::array::from_fn(|at| row[at].take()));
                Ok(())
            };
            match keys {
                Some(keys) => query.each(self.db, keys, &mut each)?,
                None => query.all(self.db, &mut each)?,
            }
        }
        Ok(rows)
    }

    /// Deletes the rows that have one of `keys` in the column `key`, if there is such a table.
    pub(crate) fn delete(
        &mut self,
        table: &str,
        key: &str,
        conditions: Conditions<'_>,
        keys: Vec<Value>,
    ) -> Result<()> {
        self.change(table, |table| format!("DELETE FROM {table}"), (key, keys), conditions)
    }

    /// Sets columns to numbers in the rows that have one of `keys`.
    pub(crate) fn set_numbers(
        &mut self,
        table: &str,
        numbers: &[(&str, i64)],
        keys: (&str, Vec<Value>),
        conditions: Conditions<'_>,
    ) -> Result<()> {
        let term =
            |(name, number): &(&str, i64)| format!("{} = {number}", self.db.dialect().quote(name));
        let terms = numbers.iter().map(term).collect::<Vec<_>>().join(", ");
        self.change(table, |table| format!("UPDATE {table} SET {terms}"), keys, conditions)
    }

    pub(crate) fn insert<const N: usize>(
        &mut self,
        table: &str,
        columns: [&str; N],
        mut rows: Vec<[Value; N]>,
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let (table, dialect) =
            (self.site.require_table(self.db, table)?.project(columns)?, self.db.dialect());
        rows.iter_mut().try_for_each(|row| dialect.fit_row(row, &table.columns))?;
        self.db.insert(&table, rows.as_flattened())
    }

    /// Sets values in `key_value`.
    pub(crate) fn store_values(
        &mut self,
        collection: &str,
        values: Vec<(Value, Value)>,
    ) -> Result<()> {
        self.delete(
            "key_value",
            "name",
            &[("collection", collection)],
            values.iter().map(|it| it.0.clone()).collect(),
        )?;
        let row =
            |(name, value)| [collection.into(), name, Value::Bytes(mig_php::serialize(&value))];
        self.insert(
            "key_value",
            ["collection", "name", "value"],
            values.into_iter().map(row).collect(),
        )
    }

    /// Leaves items for Drupal's cron, and says whether it could: Drupal makes the table on first use.
    pub(crate) fn enqueue(&mut self, queue: &str, items: Vec<Value>) -> Result<bool> {
        if items.is_empty() || self.site.table(self.db, "queue")?.is_none() {
            return Ok(items.is_empty());
        }
        let row =
            |item| [queue.into(), Value::Bytes(mig_php::serialize(&item)), self.work.now.into()];
        self.insert("queue", ["name", "data", "created"], items.into_iter().map(row).collect())
            .map(|()| true)
    }
}
