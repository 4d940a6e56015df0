//! A table in another store than the id map's, so that no transaction covers both.

use std::sync::{Arc, Weak};

use mig_core::{Batch, Error, Result, Value};
use mig_sql::{Access, Closing, Endpoint, Load, Loader, Mode, Named, Table};
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_128;

use crate::{Claims, Elsewhere, Notebook};

/// The store that holds a migration's table, and its claims there as a mark.
#[derive(Clone)]
pub(crate) struct Host {
    named: Named,
    mark: String,
    /// The store while anyone has it open, so that its connections are shared.
    open: Arc<Mutex<Option<Weak<dyn Endpoint>>>>,
}

impl Host {
    pub(crate) fn new(named: Named, table: &str, migration: &str) -> Self {
        let digest = xxh3_128(format!("rows added to {table}\0by {migration}").as_bytes());
        Self { named, mark: format!("{digest:032x}"), open: Arc::default() }
    }

    pub(crate) fn open(&self) -> Result<Arc<dyn Endpoint>> {
        let mut open = self.open.lock();
        let shared = open.as_ref().and_then(Weak::upgrade);
        let store = shared.map_or_else(|| self.named.open(Access::Write), Ok)?;
        *open = Some(Arc::downgrade(&store));
        Ok(store)
    }
}

impl Notebook for Host {
    fn read(&self) -> Result<String> {
        let store = self.open()?;
        // A file's rows are kept beside the id map, and commit with it.
        let text = if store.only_table().is_some() { None } else { store.mark(&self.mark)? };
        Ok(text.unwrap_or_default())
    }

    fn write(&self, text: &str) -> Result<()> {
        self.open()?.set_mark(&self.mark, text)
    }
}

pub(crate) struct Remote {
    store: Arc<dyn Endpoint>,
    /// The key's columns, then the others, as the store has them.
    table: Table,
    keys: usize,
    claims: Arc<Claims>,
    loader: Mutex<Option<Box<dyn Loader>>>,
}

impl Remote {
    /// Opens `table`, whose first columns are its primary key.
    pub(crate) fn open(
        store: Arc<dyn Endpoint>,
        table: Table,
        claims: Arc<Claims>,
    ) -> Result<Self> {
        let (keys, key) = (table.primary_key.len(), table.primary_key.clone());
        let loader = store.load(&Load { table, mode: Mode::Upsert, key, ..Load::default() })?;
        Ok(Self { store, table: loader.table().clone(), keys, claims, loader: Some(loader).into() })
    }

    /// Converts the first values of a row for their columns.
    pub(crate) fn fit_row(&self, values: &mut [Value]) -> Result<()> {
        values.iter_mut().zip(&self.table.columns).try_for_each(|(value, column)| {
            self.store
                .fit(value, column)
                .map_err(|error| error.context(format_args!("`{}`", column.name)))
        })
    }

    /// Those of `ids` that it holds, converted for their columns.
    pub(crate) fn held(&self, mut ids: Vec<Vec<Value>>) -> Result<Vec<Vec<Value>>> {
        ids.retain_mut(|id| id.len() == self.keys && self.fit_row(id).is_ok());
        let held = self.transaction(|loader| loader.holds(&ids.concat()))?;
        Ok(ids.into_iter().zip(held).filter_map(|(id, is_held)| is_held.then_some(id)).collect())
    }

    pub(crate) fn delete(&self, ids: &[Value]) -> Result<()> {
        let mut ids = ids.to_vec();
        ids.chunks_mut(self.keys).try_for_each(|id| self.fit_row(id))?;
        if let Some(database) = self.store.database() {
            let db = &mut *database.connect(Access::Read)?;
            let (table, key) = (
                db.require_table(&self.table.name)?,
                self.table.project(self.table.names().take(self.keys))?,
            );
            crate::shape::refuse_cascade(db, &table, &key, &ids)?;
        }
        self.transaction(|loader| loader.delete(&ids).map(drop))
    }

    pub(crate) fn finish(&self) -> Result<()> {
        self.loader.lock().take().map_or(Ok(()), |loader| loader.finish(Closing::Publish))
    }

    fn transaction<T>(&self, work: impl FnOnce(&mut dyn Loader) -> Result<T>) -> Result<T> {
        let mut loader = self.loader.lock();
        let loader = loader.as_deref_mut().ok_or_else(|| Error::fatal("the table is closed"))?;
        let done = loader.begin().and_then(|()| work(loader));
        done.and_then(|done| loader.commit("{}").map(|()| done)).inspect_err(|_| {
            // If the connection has gone, the server undoes the transaction by itself.
            let _ = loader.rollback();
        })
    }
}

impl Elsewhere for Remote {
    fn merge(&self, mut values: Vec<Value>, stubs: &[bool]) -> Result<Vec<bool>> {
        let width = self.table.columns.len();
        let keys: Vec<_> =
            values.chunks(width).flat_map(|row| &row[..self.keys]).cloned().collect();
        let held = self.transaction(|loader| loader.holds(&keys))?;
        self.claims.cover(&Vec::from_iter(keys.chunks(self.keys)), &held, |existed| {
            let mut batch = Batch::new(self.table.schema().into(), Arc::default(), stubs.len());
            for (index, row) in values.chunks_mut(width).enumerate() {
                if !(existed[index] && stubs[index]) {
                    batch.push(index as u64 + 1, row.iter_mut().map(Value::take));
                }
            }
            if batch.is_empty() {
                return Ok(());
            }
            self.transaction(|loader| {
                loader.write(batch.rows())?.failures.pop().map_or(Ok(()), |it| Err(it.error))
            })
        })
    }
}
