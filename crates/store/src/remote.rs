//! A table in another store than the id map's, so that no transaction covers both.
//!
//! Rows are merged by key before the map commits, so a batch can be repeated. But a row that a
//! killed run added would then look as if it had always been there, and a rollback would keep it.
//! So the keys about to be added are first noted in that store, until the map has them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashSet;
use mig_core::{Batch, Error, Result, Text, Value};
use mig_sql::{Closing, Endpoint, Load, Loader, Mode, Table};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::Elsewhere;
use crate::shape::key_text;

pub(crate) struct Remote {
    pub store: Arc<dyn Endpoint>,
    /// The key's columns, then the others, as the store has them.
    pub table: Table,
    keys: usize,
    /// What the store keeps the noted keys under.
    note: String,
    open: Mutex<Open>,
}

struct Open {
    loader: Option<Box<dyn Loader>>,
    /// Digests of the keys that a killed run noted.
    inherited: HashSet<u64>,
    /// Those that this run has noted since the map last committed.
    noted: HashSet<u64>,
    is_stored: bool,
}

fn digest(key: &[Value]) -> u64 {
    xxh3_64(key_text(key).as_bytes())
}

impl Remote {
    /// Opens `table`, whose first columns are its primary key.
    pub(crate) fn open(store: Arc<dyn Endpoint>, table: Table) -> Result<Self> {
        let key: Vec<Text> = table.primary_key.clone();
        let note = format!("{:032x}", xxh3_128(format!("rows added to {}", table.name).as_bytes()));
        let stored = store.mark(&note)?.unwrap_or_default();
        let inherited: HashSet<_> =
            stored.split(' ').filter_map(|it| u64::from_str_radix(it, 16).ok()).collect();
        let keys = key.len();
        let loader = store.load(&Load { table, mode: Mode::Upsert, key, ..Load::default() })?;
        let (table, is_stored) = (loader.table().clone(), !inherited.is_empty());
        let open =
            Open { loader: Some(loader), inherited, noted: HashSet::default(), is_stored }.into();
        Ok(Self { store, table, keys, note, open })
    }

    fn lock(&self) -> MutexGuard<'_, Open> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Converts the first values of a row for their columns.
    pub(crate) fn fit_row(&self, values: &mut [Value]) -> Result<()> {
        values.iter_mut().zip(&self.table.columns).try_for_each(|(value, column)| {
            self.store
                .fit(value, column)
                .map_err(|error| error.context(format_args!("`{}`", column.name)))
        })
    }

    pub(crate) fn delete(&self, ids: &[Value]) -> Result<()> {
        let mut ids = ids.to_vec();
        ids.chunks_mut(self.keys).try_for_each(|id| self.fit_row(id))?;
        if let Some(database) = self.store.database() {
            let db = &mut *database.connect(mig_sql::Access::Read)?;
            let (table, key) = (
                db.require_table(&self.table.name)?,
                self.table.project(self.table.names().take(self.keys))?,
            );
            crate::shape::refuse_cascade(db, &table, &key, &ids)?;
        }
        self.lock().transaction(|loader| loader.delete(&ids).map(drop))
    }

    pub(crate) fn committed(&self) {
        self.lock().noted.clear();
    }

    /// Unless the run `is_whole`, noted keys may still be missing from the map, and stay noted.
    pub(crate) fn finish(&self, is_whole: bool) -> Result<()> {
        let mut open = self.lock();
        if is_whole && open.is_stored {
            self.store.set_mark(&self.note, "")?;
        }
        open.loader.take().map_or(Ok(()), |loader| loader.finish(Closing::Publish))
    }
}

impl Elsewhere for Remote {
    fn merge(&self, mut values: Vec<Value>, stubs: &[bool]) -> Result<Vec<bool>> {
        let (width, mut open) = (self.table.columns.len(), self.lock());
        let keys: Vec<_> =
            values.chunks(width).flat_map(|row| &row[..self.keys]).cloned().collect();
        let held = open.transaction(|loader| loader.holds(&keys))?;
        let mut batch = Batch::new(self.table.schema().into(), Arc::default(), stubs.len());
        let (mut existed, mut seen, noted_before) =
            (Vec::new(), HashSet::default(), open.noted.len());
        for ((row, is_held), is_stub) in values.chunks_mut(width).zip(held).zip(stubs) {
            let key = digest(&row[..self.keys]);
            let is_ours = !is_held || open.inherited.contains(&key) || open.noted.contains(&key);
            let was_there = !seen.insert(key) || !is_ours;
            open.noted.extend(is_ours.then_some(key));
            existed.push(was_there);
            if !(was_there && *is_stub) {
                batch.push(existed.len() as u64, row.iter_mut().map(Value::take));
            }
        }
        if open.noted.len() > noted_before {
            let all: Vec<_> =
                open.noted.union(&open.inherited).map(|key| format!("{key:x}")).collect();
            self.store.set_mark(&self.note, &all.join(" "))?;
            open.is_stored = true;
        }
        if !batch.is_empty() {
            open.transaction(|loader| {
                loader.write(batch.rows())?.failures.pop().map_or(Ok(()), |it| Err(it.error))
            })?;
        }
        Ok(existed)
    }
}

impl Open {
    fn transaction<T>(&mut self, work: impl FnOnce(&mut dyn Loader) -> Result<T>) -> Result<T> {
        let loader =
            self.loader.as_deref_mut().ok_or_else(|| Error::fatal("the table is closed"))?;
        let done = loader.begin().and_then(|()| work(loader));
        done.and_then(|done| loader.commit("{}").map(|()| done)).inspect_err(|_| {
            // If the connection has gone, the server undoes the transaction by itself.
            let _ = loader.rollback();
        })
    }
}
