//! Updates and deletes what matches: by the driver's lists of keys where the condition allows.

use mig_core::{Result, Value};
use mig_kettle::Row;
use mig_sql::{Connection, Table};

use super::Matcher;
use crate::db::Columns;

impl Matcher {
    /// The key's columns, if the drivers' calls for lists of keys can do the work.
    fn plain_key(&self) -> Option<Table> {
        let is_plain = self.is_equality()
            && self.terms.iter().all(|term| term.binders.len() == 1)
            && !self.terms.is_empty();
        is_plain.then(|| {
            Table::new(
                self.table.name.clone(),
                self.terms.iter().map(|term| term.column.clone()).collect(),
            )
        })
    }

    /// Runs `head WHERE …` for one row, whose other values come first. Returns the rows that matched.
    fn for_one(
        &self,
        db: &mut dyn Connection,
        head: &str,
        mut values: Row,
        key: Row,
    ) -> Result<u64> {
        let mut numbers = values.len() + 1..;
        let condition = self
            .condition(&key, || self.link.dialect.placeholder(numbers.next().unwrap_or_default()));
        values.extend(key.into_iter().filter(|it| !it.is_null()));
        db.execute(&format!("{head} WHERE {condition}"), &values)
    }

    fn is_listable(&self, key: &[Value]) -> bool {
        self.terms
            .iter()
            .zip(key)
            .all(|(term, value)| !value.is_null() && term.column.ty.fit(&mut value.clone()).is_ok())
    }

    /// Sets columns of what matches each row. No two rows may match the same.
    pub fn update(
        &self,
        db: &mut dyn Connection,
        columns: &Columns,
        rows: &[&[Value]],
    ) -> Result<()> {
        let dialect = self.link.dialect;
        let settings: Vec<_> = columns
            .table
            .names()
            .zip(1..)
            .map(|(name, at)| format!("{} = {}", dialect.quote(name), dialect.placeholder(at)))
            .collect();
        let head =
            format!("UPDATE {} SET {}", dialect.table(&self.table.name), settings.join(", "));
        let plain = self
            .plain_key()
            .filter(|key| columns.table.names().all(|name| key.column(name).is_none()));
        let mut listed = Row::new();
        for row in rows.iter().filter(|_| !settings.is_empty()) {
            let Some(key) = self.parameters(row)? else { continue };
            match plain.is_some() && self.is_listable(&key) {
                true => listed.extend(key.into_iter().chain(columns.values([*row])?)),
                false => drop(self.for_one(db, &head, columns.values([*row])?, key)?),
            }
        }
        let Some(mut table) = plain.filter(|_| !listed.is_empty()) else { return Ok(()) };
        table.columns.extend(columns.table.columns.iter().cloned());
        db.update(&table, self.terms.len(), &listed).map(drop)
    }

    /// Deletes what matches each row, and returns how many rows that were.
    pub fn delete(&self, db: &mut dyn Connection, rows: &[&[Value]]) -> Result<u64> {
        let (head, plain) = (
            format!("DELETE FROM {}", self.link.dialect.table(&self.table.name)),
            self.plain_key(),
        );
        let (mut listed, mut deleted) = (Row::new(), 0);
        for row in rows {
            match self.parameters(row)? {
                Some(key) if plain.is_some() && self.is_listable(&key) => listed.extend(key),
                Some(key) => deleted += self.for_one(db, &head, Row::new(), key)?,
                None => {}
            }
        }
        plain
            .filter(|_| !listed.is_empty())
            .map_or(Ok(deleted), |table| Ok(deleted + db.delete(&table, &listed)?))
    }
}
