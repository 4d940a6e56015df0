//! Steps that work on a SQL database.

pub mod change;
pub mod combination;
pub mod dimension;
pub mod execute;
pub mod insert;
pub mod join;
pub mod keys;
pub mod lookup;
mod matcher;
pub mod procedure;
pub mod query;
mod writer;

use mig_core::{Result, Value};
use mig_kettle::db::{Binder, Link};
use mig_kettle::{Context, Fields};
use mig_sql::Table;

/// Some columns of a table, and the fields that fill them.
#[derive(Clone)]
pub struct Columns {
    pub table: Table,
    pub binders: Vec<Binder>,
}

impl Columns {
    /// From the names of each column and its field.
    pub fn new<'a>(
        context: &Context,
        link: &Link,
        table: &Table,
        fields: &Fields,
        pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self> {
        let (columns, sources): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let table = Link::columns(table, columns)?;
        let binder =
            |(index, column): (usize, _)| Binder::new(context, link, index, &fields[index], column);
        let binders =
            fields.indexes(sources)?.into_iter().zip(&table.columns).map(binder).collect();
        Ok(Self { table, binders })
    }

    /// The values of some rows, as the columns store them.
    pub fn values<'a>(&self, rows: impl IntoIterator<Item = &'a [Value]>) -> Result<Vec<Value>> {
        let rows = rows.into_iter();
        let mut values = Vec::with_capacity(rows.size_hint().0 * self.binders.len());
        for row in rows {
            for binder in &self.binders {
                values.push(binder.stored(row)?);
            }
        }
        Ok(values)
    }

    pub fn insert<'a>(
        &self,
        db: &mut dyn mig_sql::Connection,
        rows: impl IntoIterator<Item = &'a [Value]>,
    ) -> Result<()> {
        let values = self.values(rows)?;
        if values.is_empty() { Ok(()) } else { db.insert(&self.table, &values) }
    }
}
