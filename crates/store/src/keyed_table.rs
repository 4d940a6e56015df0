//! Saves each row to one table, by its key. `table` and plain entities both come down to this.

use std::sync::Arc;

use mig_core::{Error, Result, Value};
use mig_sql::Connection;

use crate::remote::Remote;
use crate::shape::key_text;
use crate::{Pending, Role, Saved, Saver, Shape};

/// Where a column's value comes from.
pub(crate) struct Feed {
    /// The index of its property.
    pub property: Option<usize>,
    /// What takes the place of null.
    pub fallback: Value,
}

pub(crate) struct KeyedTable {
    pub shape: Arc<Shape>,
    /// One for each column of the shape.
    pub feeds: Vec<Feed>,
    /// The key column that is numbered when a row leaves it null.
    pub numbered: Option<usize>,
    /// Whether a row keeps the id that it has even if its properties now give another.
    pub keeps_id: bool,
    /// Where the table is, if not beside the id map.
    pub remote: Option<Arc<Remote>>,
}

impl KeyedTable {
    /// Takes a value for each column out of a processed row.
    pub(crate) fn cells(&self, values: &mut [Value]) -> Vec<Value> {
        let cell = |feed: &Feed| match feed.property.map(|index| values[index].take()) {
            None | Some(Value::Null) => feed.fallback.clone(),
            Some(value) => value,
        };
        self.feeds.iter().map(cell).collect()
    }

    fn settle_key(&self, db: &dyn Connection, row: &mut [Value], previous: &[Value]) -> Result<()> {
        let Shape { table, keys, .. } = &*self.shape;
        let mut previous = previous.to_vec();
        let fit_row = |values: &mut [Value]| match &self.remote {
            Some(remote) => remote.fit_row(values),
            None => db.dialect().fit_row(values, &table.columns),
        };
        fit_row(&mut previous)?;
        for (index, old) in previous.iter().enumerate() {
            if self.keeps_id || (row[index].is_null() && self.numbered == Some(index)) {
                row[index] = old.clone();
            }
        }
        fit_row(row)?;
        for (index, (value, column)) in row.iter().zip(&table.columns).enumerate() {
            let needed = index < *keys || (column.required && column.default.is_none());
            if needed && value.is_null() && self.numbered != Some(index) {
                return Err(Error::row(format!(
                    "`{}` needs a value for `{}`",
                    table.name, column.name
                )));
            }
        }
        if !previous.is_empty() && key_text(&previous) != key_text(&row[..*keys]) {
            // Writing under the new key would strand the old row where no rollback finds it.
            let [old, new] = [&previous[..], &row[..*keys]].map(|key| Value::List(key.to_vec()));
            let error = Error::row(format!("the row's key has changed from {old} to {new}"));
            return Err(error.with_hint("roll this row back with --idlist, then import it again"));
        }
        Ok(())
    }
}

impl Saver for KeyedTable {
    fn save(
        &self,
        db: &mut dyn Connection,
        pending: &mut Pending,
        values: &mut [Value],
        role: Role<'_>,
    ) -> Result<Saved> {
        let (previous, is_stub) = match role {
            Role::Row(previous) => (previous, false),
            Role::Stub => (&[][..], true),
        };
        let mut row = self.cells(values);
        if let Some(column) = self.numbered.filter(|&column| row[column].as_str() == Some("")) {
            row[column] = Value::Null;
        }
        self.settle_key(db, &mut row, previous)?;
        if let Some(column) = self.numbered {
            if row[column].is_null() {
                row[column] = pending.next_id(db, &self.shape, column, is_stub)?.into();
                let id = row[..self.shape.keys].to_vec();
                pending.insert(&self.shape, row);
                return Ok(Saved { id, ticket: None });
            }
            pending.note_id(&self.shape, row[column].as_int().unwrap_or(0));
        }
        let id = row[..self.shape.keys].to_vec();
        let ticket = match &self.remote {
            Some(remote) => pending.merge_elsewhere(&(remote.clone() as _), row, is_stub),
            None => pending.merge(&self.shape, row, is_stub),
        };
        Ok(Saved { id, ticket: Some(ticket) })
    }

    fn expect_stubs(
        &self,
        _: &mut dyn Connection,
        pending: &mut Pending,
        count: usize,
    ) -> Result<()> {
        pending.pool(&self.shape.table.name).side_rows += count;
        Ok(())
    }
}

/// Refuses two properties that the database would take for one column.
pub(crate) fn refuse_twins(properties: &[crate::Property]) -> Result<()> {
    for (index, property) in properties.iter().enumerate() {
        let same = |other: &&crate::Property| other.name.eq_ignore_ascii_case(&property.name);
        if let Some(other) = properties[..index].iter().find(same) {
            let message = format!("`{}` and `{}` would be one column", other.name, property.name);
            return Err(Error::config(message).at(&property.place));
        }
    }
    Ok(())
}
