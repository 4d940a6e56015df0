//! Merges a batch by key in a few statements: one read of the rows that are there, one bulk insert
//! of the new ones, and one staged update of those that differ.
//!
//! Keys and values are compared here and not in SQL, since a collation would call some equal that
//! are not. A key that the target takes for another is then refused by its unique index.

use foldhash::HashMap;
use mig_core::{Error, Result, Tally, Type, Value};
use xxhash_rust::xxh3::xxh3_128;

use crate::{Connection, EachRow, Table, TableColumn};

pub(super) struct Upsert {
    /// The key's columns, then the others that can be written.
    table: Table,
    key: Table,
    /// For each of those columns, its index in a row.
    order: Vec<usize>,
    width: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    New,
    Changed,
    Same,
    /// A later row has the same key.
    Superseded,
}

impl Upsert {
    pub(super) fn new(receiving: &Table, key: Vec<usize>) -> Self {
        let width = receiving.columns.len();
        let others = (0..width).filter(|it| !key.contains(it) && !receiving.columns[*it].generated);
        let order: Vec<_> = key.iter().copied().chain(others).collect();
        let pick = |indexes: &[usize]| {
            let columns = indexes.iter().map(|&index| receiving.columns[index].clone());
            Table::new(receiving.name.clone(), columns.collect())
        };
        Self { table: pick(&order), key: pick(&key), order, width }
    }

    pub(super) fn merge(&self, db: &mut dyn Connection, values: &[Value]) -> Result<Tally> {
        let rows: Vec<_> = values.chunks(self.width).collect();
        let parts = self.key.columns.len();
        let key_of = |row: &&[Value]| {
            self.order[..parts].iter().map(|&at| row[at].clone()).collect::<Vec<_>>()
        };
        let keys: Vec<_> = rows.iter().flat_map(key_of).collect();
        let latest = self.index(&keys);
        let mut fates = vec![Fate::Superseded; rows.len()];
        latest.values().for_each(|&index| fates[index] = Fate::New);
        let mut buffer = Vec::new();
        self.fetch(db, &self.table, &keys, &mut |stored| {
            if let Some(&index) = latest.get(&digest(&stored[..parts], &mut buffer)) {
                let mut pairs = stored.iter().zip(&self.order).skip(parts);
                let same = pairs.all(|(old, &at)| is_same(old, &rows[index][at], &mut buffer));
                // A key that is not unique may have several rows, and any may differ.
                fates[index] =
                    if same && fates[index] != Fate::Changed { Fate::Same } else { Fate::Changed };
            }
            Ok(())
        })?;
        let gather = |wanted: Fate| -> Vec<Value> {
            let chosen = rows.iter().zip(&fates).filter(|(_, fate)| **fate == wanted);
            chosen.flat_map(|(row, _)| self.order.iter().map(|&at| row[at].clone())).collect()
        };
        let count = |wanted: Fate| fates.iter().filter(|fate| **fate == wanted).count() as u64;
        let (created, changed) = (count(Fate::New), count(Fate::Changed));
        if changed > 0 && db.update(&self.table, parts, &gather(Fate::Changed))? != changed {
            return Err(self.ambiguous());
        }
        if created > 0 {
            db.insert(&self.table, &gather(Fate::New))?;
        }
        let (updated, unchanged) = (changed + count(Fate::Superseded), count(Fate::Same));
        Ok(Tally { created, updated, unchanged, ..Tally::default() })
    }

    pub(super) fn holds(&self, db: &mut dyn Connection, keys: &[Value]) -> Result<Vec<bool>> {
        let (stored, mut buffer) = (self.stored(db, keys)?, Vec::new());
        let is_stored = |key| stored.contains_key(&digest(key, &mut buffer));
        Ok(keys.chunks(self.key.columns.len()).map(is_stored).collect())
    }

    pub(super) fn delete(&self, db: &mut dyn Connection, keys: &[Value]) -> Result<u64> {
        let (asked, stored) = (self.index(keys), self.stored(db, keys)?);
        let exact: u64 =
            stored.iter().filter(|(key, _)| asked.contains_key(key)).map(|(_, rows)| rows).sum();
        db.attempt(|db| match db.delete(&self.key, keys)? {
            deleted if deleted > exact => Err(self.ambiguous()),
            deleted => Ok(deleted),
        })
    }

    /// How many rows have each key that the database takes for one of these.
    fn stored(&self, db: &mut dyn Connection, keys: &[Value]) -> Result<HashMap<u128, u64>> {
        let (mut stored, mut buffer) = (HashMap::default(), Vec::new());
        self.fetch(db, &self.key, keys, &mut |key| {
            *stored.entry(digest(key, &mut buffer)).or_default() += 1;
            Ok(())
        })?;
        Ok(stored)
    }

    /// The last place of each key.
    fn index(&self, keys: &[Value]) -> HashMap<u128, usize> {
        let mut buffer = Vec::new();
        keys.chunks(self.key.columns.len()).map(|key| digest(key, &mut buffer)).zip(0..).collect()
    }

    /// Reads at least the rows with these keys, as they would be after [`Dialect::fit`].
    ///
    /// [`Dialect::fit`]: crate::Dialect::fit
    fn fetch(
        &self,
        db: &mut dyn Connection,
        columns: &Table,
        keys: &[Value],
        each: EachRow<'_>,
    ) -> Result<()> {
        let dialect = db.dialect();
        let fitted = &mut |row: &mut [Value]| {
            for (value, column) in row.iter_mut().zip(&columns.columns) {
                // A stored value that does not fit its own column stays as it is, and so differs.
                let _ = dialect.fit(value, column);
            }
            each(row)
        };
        let Some((key, low, high)) = self.dense_span(keys) else {
            return db.select(columns, &self.key, keys, fitted);
        };
        let (list, table) = (dialect.select_list(&columns.columns), dialect.table(&columns.name));
        let key = dialect.quote(&key.name);
        let sql = format!("SELECT {list} FROM {table} WHERE {key} BETWEEN {low} AND {high}");
        db.scan(&sql, &columns.columns, fitted)
    }

    /// The ends of integer keys that lie so close that one range is cheaper to read than a list.
    fn dense_span(&self, keys: &[Value]) -> Option<(&TableColumn, i64, i64)> {
        let [key @ TableColumn { ty: Type::Int { .. }, .. }] = self.key.columns.as_slice() else {
            return None;
        };
        let widen = |(low, high): (i64, i64), key: &Value| {
            key.as_int().map(|it| (low.min(it), high.max(it)))
        };
        let (low, high) = keys.iter().try_fold((i64::MAX, i64::MIN), widen)?;
        (high.abs_diff(low) < 2 * keys.len() as u64).then_some((key, low, high))
    }

    fn ambiguous(&self) -> Error {
        let key = self.key.names().collect::<Vec<_>>().join("`, `");
        Error::row(format!("`{key}` does not pick out exactly one row of `{}`", self.key.name))
    }
}

fn digest(key: &[Value], buffer: &mut Vec<u8>) -> u128 {
    buffer.clear();
    key.iter().for_each(|part| part.write_canonical(buffer));
    xxh3_128(buffer)
}

fn is_same(old: &Value, new: &Value, buffer: &mut Vec<u8>) -> bool {
    old == new
        || digest(std::slice::from_ref(old), buffer) == digest(std::slice::from_ref(new), buffer)
}
