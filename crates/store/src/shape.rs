//! Bulk writes to one table, with the checks that keep keys from merging.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use mig_core::{Error, Result, Text, Value};
use mig_sql::{Connection, Table, TableColumn};

/// The columns that a store writes to one table.
#[derive(Debug)]
pub struct Shape {
    /// The key's columns, then the others.
    pub table: Table,
    /// How many columns the key has.
    pub keys: usize,
    /// For each column, whether it is written over in a row that exists.
    pub overwritten: Vec<bool>,
}

impl Shape {
    pub(crate) fn key(&self) -> Table {
        Table::new(self.table.name.clone(), self.table.columns[..self.keys].to_vec())
    }

    /// Adds rows. A null leaves its column to the default, if there is one.
    pub(crate) fn insert(&self, db: &mut dyn Connection, values: Vec<Value>) -> Result<()> {
        let written =
            |_, column: &TableColumn, value: &Value| !value.is_null() || column.default.is_none();
        self.by_columns(values, written)
            .iter()
            .try_for_each(|(table, values)| db.insert(table, values))
    }

    /// Writes over rows. A null empties its column, unless only a default could take its place.
    fn update(&self, db: &mut dyn Connection, values: Vec<Value>) -> Result<()> {
        let written = |index: usize, column: &TableColumn, value: &Value| {
            let only_default = value.is_null() && column.required && column.default.is_some();
            index < self.keys || (self.overwritten[index] && !only_default)
        };
        for (table, values) in self.by_columns(values, written) {
            let rows = (values.len() / table.columns.len()) as u64;
            if table.columns.len() > self.keys && db.update(&table, self.keys, &values)? != rows {
                return Err(ambiguous(&table));
            }
        }
        Ok(())
    }

    /// Groups rows by which of their columns are `written`, keeping just those.
    fn by_columns(
        &self,
        values: Vec<Value>,
        written: impl Fn(usize, &TableColumn, &Value) -> bool,
    ) -> Vec<(Table, Vec<Value>)> {
        let columns = &self.table.columns;
        let mask = |row| {
            let cells = columns.iter().zip::<&[Value]>(row).enumerate();
            cells.map(|(index, (column, value))| written(index, column, value))
        };
        if !values.is_empty() && values.chunks(columns.len()).all(|row| mask(row).all(|it| it)) {
            return vec![(self.table.clone(), values)];
        }
        let mut groups: IndexMap<Vec<bool>, Vec<Value>> = IndexMap::new();
        for row in values.chunks(columns.len()) {
            let kept = row.iter().zip(mask(row)).filter(|(_, kept)| *kept);
            groups.entry(mask(row).collect()).or_default().extend(kept.map(|(it, _)| it.clone()));
        }
        let with_table = |(mask, values): (Vec<bool>, _)| {
            let kept = columns.iter().zip(mask).filter(|(_, kept)| *kept);
            (Table::new(self.table.name.clone(), kept.map(|(it, _)| it.clone()).collect()), values)
        };
        groups.into_iter().map(with_table).collect()
    }

    /// Adds or writes over each row as its key is new or not, and says which rows were there.
    /// Rows marked in `stubs` are only ever added.
    pub(crate) fn merge(
        &self,
        db: &mut dyn Connection,
        mut values: Vec<Value>,
        stubs: &[bool],
    ) -> Result<Vec<bool>> {
        let width = self.table.columns.len();
        let keys: Vec<_> =
            values.chunks(width).flat_map(|row| &row[..self.keys]).cloned().collect();
        let mut present = existing_keys(db, &self.key(), &keys)?;
        let texts: Vec<_> = keys.chunks(self.keys).map(key_text).collect();
        let last: HashMap<_, _> =
            texts.iter().zip(0..).filter(|(_, index)| !stubs[*index]).collect();
        let (mut inserts, mut updates, mut existed) = (Vec::new(), Vec::new(), Vec::new());
        for ((index, row), text) in values.chunks_mut(width).enumerate().zip(&texts) {
            let is_new = present.insert(text.clone());
            existed.push(!is_new);
            if is_new {
                inserts.extend(row.iter_mut().map(Value::take));
            } else if last.get(text) == Some(&index) {
                updates.extend(row.iter_mut().map(Value::take));
            }
        }
        if !inserts.is_empty() {
            self.insert(db, inserts)?;
            // These rows brought their own ids.
            db.advance_identity(&self.table)?;
        }
        self.update(db, updates)?;
        Ok(existed)
    }
}

/// Deletes the rows with exactly these keys, and no others.
pub(crate) fn delete(
    db: &mut dyn Connection,
    table: &Table,
    key: &Table,
    ids: &[Value],
) -> Result<()> {
    let (dialect, mut ids) = (db.dialect(), ids.to_vec());
    ids.chunks_mut(key.columns.len()).try_for_each(|id| dialect.fit_row(id, &key.columns))?;
    refuse_cascade(db, table, key, &ids)?;
    // Integers have no collation, so a unique key of them needs no look first.
    let is_plain = key.columns.iter().all(|column| column.identity);
    let expected = if is_plain { ids.len() } else { existing_keys(db, key, &ids)?.len() };
    if db.delete(key, &ids)? > expected as u64 { Err(ambiguous(key)) } else { Ok(()) }
}

/// Fails if deleting these rows would make the database delete others, which may not be ours.
pub(crate) fn refuse_cascade(
    db: &mut dyn Connection,
    table: &Table,
    key: &Table,
    ids: &[Value],
) -> Result<()> {
    for (name, link) in
        db.referrers(&table.name)?.into_iter().filter(|(_, it)| it.on_delete == "CASCADE")
    {
        let mut referred = Vec::new();
        db.select(&table.project(&link.parent_columns)?, key, ids, &mut |row| {
            referred.extend_from_slice(row);
            Ok(())
        })?;
        let child = db.require_table(&name)?.project(&link.columns)?;
        let to_itself = name.name.eq_ignore_ascii_case(&table.name.name);
        let going: HashSet<_> =
            ids.chunks(key.columns.len()).filter(|_| to_itself).map(key_text).collect();
        db.select(if to_itself { key } else { &child }, &child, &referred, &mut |row| {
            if going.contains(&key_text(row)) {
                return Ok(());
            }
            let error = Error::row(format!("deleting it would also delete rows of `{name}`"));
            Err(error.with_hint("roll back or remove the rows that refer to it first"))
        })?;
    }
    Ok(())
}

/// Which of these keys the table has. It fails if the table takes another key for one of them.
fn existing_keys(db: &mut dyn Connection, key: &Table, wanted: &[Value]) -> Result<HashSet<Text>> {
    let asked: HashSet<_> = wanted.chunks(key.columns.len()).map(key_text).collect();
    let (dialect, mut found) = (db.dialect(), HashSet::default());
    db.select(key, key, wanted, &mut |stored| {
        dialect.fit_row(stored, &key.columns)?;
        let text = key_text(stored);
        if !asked.contains(&text) {
            let stored: Vec<_> = stored.iter().map(Value::brief).collect();
            let message = format!(
                "`{}` takes the key for another that it holds: {}",
                key.name,
                stored.join(", ")
            );
            return Err(Error::row(message)
                .with_hint("the key's collation ignores case, accents or spaces"));
        }
        found.insert(text);
        Ok(())
    })?;
    Ok(found)
}

/// Text that is equal exactly when the keys are.
pub(crate) fn key_text(key: &[Value]) -> Text {
    use std::fmt::Write;
    let mut text = Text::default();
    for part in key {
        let start = text.len();
        let _ = match part {
            Value::Decimal(number) => {
                write!(text, "{}{:?}", number.is_negative(), number.significant())
            }
            other => write!(text, "{other}"),
        };
        let _ = write!(text, ":{};", text.len() - start);
    }
    text
}

fn ambiguous(table: &Table) -> Error {
    Error::row(format!("the key does not pick out exactly one row of `{}`", table.name))
}
