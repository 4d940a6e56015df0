//! Reads saved rows back, to compare them with what a pipeline gives now.

use foldhash::HashMap;
use mig_core::{Purpose, Result, Text, Value};
use mig_sql::Connection;

use crate::keyed_table::KeyedTable;
use crate::shape::key_text;

/// A [`Store`](crate::Store) that is open for reading.
pub trait Inspector: Send {
    /// For each row, how it differs from the one that is stored, or none if none is.
    fn compare(
        &self,
        db: &mut dyn Connection,
        rows: Vec<Expected>,
    ) -> Result<Vec<Option<Vec<Difference>>>>;
}

/// A processed row, and the id that it was saved under.
#[derive(Debug)]
pub struct Expected {
    /// The parts of its destination id.
    pub id: Vec<Value>,
    /// A value for each property.
    pub values: Vec<Value>,
}

/// A property that is not stored as the pipeline gives it.
#[derive(Debug, Clone)]
pub struct Difference {
    /// Its name.
    pub property: Text,
    /// What the pipeline gives.
    pub expected: Value,
    /// What is stored.
    pub found: Value,
}

impl Inspector for KeyedTable {
    fn compare(
        &self,
        db: &mut dyn Connection,
        mut rows: Vec<Expected>,
    ) -> Result<Vec<Option<Vec<Difference>>>> {
        let (dialect, key) = (db.dialect(), self.shape.key());
        rows.iter_mut().try_for_each(|row| dialect.fit_row(&mut row.id, &key.columns))?;
        let ids: Vec<_> = rows.iter().flat_map(|row| &row.id).cloned().collect();
        let mut stored = HashMap::default();
        db.select(&self.shape.table, &key, &ids, &mut |row| {
            dialect.fit_row(&mut row[..self.shape.keys], &key.columns)?;
            let name = key_text(&row[..self.shape.keys]);
            stored.insert(name, row.iter_mut().map(Value::take).collect::<Vec<_>>());
            Ok(())
        })?;
        let compare = |mut row: Expected| {
            let found = stored.get(&key_text(&row.id))?;
            Some(self.differences(db, self.cells(&mut row.values), found))
        };
        Ok(rows.into_iter().map(compare).collect())
    }
}

impl KeyedTable {
    fn differences(
        &self,
        db: &dyn Connection,
        row: Vec<Value>,
        found: &[Value],
    ) -> Vec<Difference> {
        let columns = &self.shape.table.columns;
        let compare = |(index, mut expected): (usize, Value)| {
            let (column, mut found) = (&columns[index], found[index].clone());
            let is_given =
                index < self.shape.keys && (self.keeps_id || self.numbered == Some(index));
            let is_default = expected.is_null() && column.default.is_some();
            if is_given
                || is_default
                || (index >= self.shape.keys && !self.shape.overwritten[index])
            {
                return None;
            }
            // A value that does not fit stays as it is, and so differs.
            let _ = [&mut expected, &mut found].map(|value| db.dialect().fit(value, column));
            let differs =
                !is_same(&expected, &found) && !expected.to_string().contains(Purpose::UNKNOWN);
            differs.then(|| Difference { property: column.name.clone(), expected, found })
        };
        row.into_iter().enumerate().filter_map(compare).collect()
    }
}

/// Whether `found` is `expected` as a database gives it back.
fn is_same(expected: &Value, found: &Value) -> bool {
    let parse = |json: &str| serde_json::from_str::<Value>(json).ok();
    match (expected, found) {
        _ if expected == found => true,
        (Value::Null, _) | (_, Value::Null) => false,
        (Value::Decimal(one), Value::Decimal(other)) => one.same_number(other),
        (Value::Json(one), Value::Json(other)) => {
            parse(one).is_some_and(|it| Some(it) == parse(other))
        }
        (Value::Bool(flag), Value::Int(number)) => i64::from(*flag) == *number,
        _ => expected.to_string() == found.to_string(),
    }
}
