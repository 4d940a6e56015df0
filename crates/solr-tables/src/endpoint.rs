//! A collection as a store of one table.

use std::fmt;
use std::sync::Arc;

use mig_core::{Error, Reader, Registry, Result, Schema, Type, Value};
use mig_driver_solr::{Access, Collection, Extract, Index, Location, Selection, Target, is_url};
use mig_sql::{Design, Endpoint, Listing, Load, Loader, Scan, Table, TableColumn, TableName};

use crate::{fields, loader, read, write};

/// The endpoint at `http(s)://…/solr/COLLECTION`, if the location is such a URL.
pub fn open(location: &str, _: &Registry) -> Option<Result<Arc<dyn Endpoint>>> {
    let parse = || Location::parse(location, Access::default()).map(|it| Arc::new(Solr(it)) as _);
    (is_url(location) && location.contains("/solr/")).then(parse)
}

struct Solr(Location);

impl fmt::Display for Solr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Endpoint for Solr {
    fn engine(&self) -> &'static str {
        "solr"
    }

    fn only_table(&self) -> Option<TableName> {
        Some(self.0.name.as_str().into())
    }

    fn list(&self) -> Result<Listing> {
        Ok(Listing { tables: Vec::from_iter(self.only_table()), others: Vec::new() })
    }

    fn place(&self, _: &TableName) -> Result<Option<String>> {
        let first =
            |all: Vec<Collection>| Index::of(all[0].shards[0].leader()).map(|it| it.directory);
        Collection::find(&self.0)?.map(first).transpose()
    }

    fn describe(&self, _: &TableName) -> Result<Option<Table>> {
        let Some(all) = Collection::find(&self.0)? else { return Ok(None) };
        let extracts = all.into_iter().map(|it| Extract::open(it, &Selection::default()));
        Ok(Some(read::describe(&extracts.collect::<Result<Vec<_>>>()?)))
    }

    fn read(&self, scan: &Scan) -> Result<Box<dyn Reader>> {
        let selection =
            Selection { filters: Vec::from_iter(scan.filter.clone()), ..Selection::default() };
        let schema: Schema = scan.table.schema();
        Ok(Box::new(read::Rows::new(Extract::open_all(&self.0, &selection)?, schema.into())))
    }

    fn design(&self, load: &Load) -> Result<Design> {
        if Collection::find(&self.0)?.is_none() {
            let table = Table {
                columns: load.table.columns.iter().map(fields::planned).collect(),
                ..load.table.clone()
            };
            return Ok(Design {
                table,
                statements: vec![format!("create the collection {}", self.0.name)],
            });
        }
        let target = Target::open(Collection::open(&self.0)?, None)?;
        let lacking = load.table.columns.iter().filter(|it| write::is_lacking(&target, &it.name));
        let statements =
            lacking.map(|it| Ok(format!("add-field {}", fields::definition(&target.schema, it)?)));
        Ok(Design {
            statements: statements.collect::<Result<_>>()?,
            table: loader::table(&target, load),
        })
    }

    /// A field of several values takes one by itself too.
    fn fit(&self, value: &mut Value, column: &TableColumn) -> Result<()> {
        let is_one = !matches!(value, Value::Null | Value::List(_) | Value::Json(_));
        if matches!(column.ty, Type::List(_)) && is_one && column.ty.fit(value).is_err() {
            *value = vec![value.take()].into();
        }
        column.ty.fit(value)?;
        match value {
            Value::List(items)
                if items.iter().any(|it| matches!(it, Value::Null | Value::List(_))) =>
            {
                Err(Error::row("Solr keeps neither a null nor a list within a list"))
            }
            _ => Ok(()),
        }
    }

    fn load(&self, load: &Load) -> Result<Box<dyn Loader>> {
        Ok(Box::new(loader::Indexer::open(&self.0, load)?))
    }

    fn saved(&self, load: &Load) -> Result<Option<String>> {
        Ok(loader::saved(&self.0, load))
    }

    fn forget(&self, _: &[TableName]) -> Result<()> {
        loader::forget_shards(&self.0)
    }
}
