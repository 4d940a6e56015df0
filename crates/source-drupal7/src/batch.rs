//! Rows on their way from a query to the migration.

use indexmap::IndexSet;
use mig_core::{Map, Schema, Text, Value};
use mig_php::to_int;

pub(crate) type Names = IndexSet<Text, foldhash::fast::RandomState>;

/// Consecutive rows, with room for the properties that their plugin adds. It is never empty.
pub(crate) struct Batch<'a> {
    pub names: &'a Names,
    pub values: &'a mut [Value],
}

/// One row of a [`Batch`].
pub(crate) struct Record<'a> {
    names: &'a Names,
    values: &'a mut [Value],
}

impl Batch<'_> {
    pub(crate) fn records(&mut self) -> impl Iterator<Item = Record<'_>> {
        let names = self.names;
        self.values.chunks_mut(names.len()).map(move |values| Record { names, values })
    }

    pub(crate) fn record(&mut self, index: usize) -> Record<'_> {
        let width = self.names.len();
        Record { names: self.names, values: &mut self.values[index * width..][..width] }
    }

    /// One integer column of every row.
    pub(crate) fn ids(&mut self, name: &str) -> Vec<i64> {
        self.records().map(|record| record.int(name)).collect()
    }
}

impl Record<'_> {
    /// A property, which is null if the site has no such column.
    pub(crate) fn get(&self, name: &str) -> &Value {
        self.names.get_index_of(name).map_or(&Value::Null, |index| &self.values[index])
    }

    pub(crate) fn text(&self, name: &str) -> &str {
        self.get(name).as_str().unwrap_or_default()
    }

    pub(crate) fn int(&self, name: &str) -> i64 {
        to_int(self.get(name))
    }

    /// Sets a property. One that the plugin did not announce goes into [`Schema::REST`].
    pub(crate) fn set(&mut self, name: &str, value: impl Into<Value>) {
        if let Some(index) = self.names.get_index_of(name) {
            self.values[index] = value.into();
            return;
        }
        let rest = self.names.get_index_of(Schema::REST).expect("the plugin announced more");
        let mut more: Map = mig_php::array::into_map(self.values[rest].take());
        more.insert(name.into(), value.into());
        self.values[rest] = more.into();
    }

    /// Copies one property over another.
    pub(crate) fn copy(&mut self, from: &str, to: &str) {
        self.set(to, self.get(from).clone());
    }
}
