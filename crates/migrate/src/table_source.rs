//! The sources `table` and `query`: rows of any store that a `--connection` names.

use std::sync::Arc;

use mig_core::{Build, Column, Config, Error, IdFields, Reader, Result, Source, Text};
use mig_sql::{Access, KeyRange, Named, Scan};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

/// The key that Drupal's SQL sources use when they name none.
const USUAL_KEY: &str = "migrate";

/// The rows of a table, a view, a collection or a file.
///
/// ```yaml
/// source: {plugin: table, key: default, table_name: city, id_fields: {id: {type: integer}}}
/// setup: CREATE TABLE city AS SELECT 7 AS id, 'Graz' AS name
/// output: [{id: 7, name: Graz}]
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct TableOptions {
    /// The table. A file needs none.
    table_name: Option<String>,
    /// The columns that identify a row.
    #[serde(alias = "ids")]
    id_fields: IdFields,
    /// The columns to read, besides the id's. By default, all are read.
    #[serde(default)]
    fields: Vec<Text>,
    /// A condition in the store's own language.
    r#where: Option<String>,
    /// The `--connection` that holds it; `migrate` by default, and `default` is `--db`.
    key: Option<String>,
    /// Has no effect: a connection has one location.
    #[serde(rename = "target")]
    #[schemars(with = "Option<mig_core::Value>")]
    _target: Option<IgnoredAny>,
    /// Has no effect: rows are streamed.
    #[serde(rename = "batch_size")]
    #[schemars(with = "Option<mig_core::Value>")]
    _batch_size: Option<IgnoredAny>,
    /// Has no effect: the map is never joined to the source.
    #[serde(rename = "ignore_map")]
    #[schemars(with = "Option<mig_core::Value>")]
    _ignore_map: Option<IgnoredAny>,
}

/// The rows of a query.
///
/// ```yaml
/// source: {plugin: query, key: default, query: SELECT name FROM city, ids: {name: {type: string}}}
/// setup: CREATE TABLE city AS SELECT 7 AS id, 'Graz' AS name
/// output: [{name: Graz}]
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct QueryOptions {
    /// The query, in the store's own language.
    query: String,
    /// The columns that identify a row.
    #[serde(alias = "id_fields")]
    ids: IdFields,
    /// The `--connection` to ask; `migrate` by default, and `default` is `--db`.
    key: Option<String>,
}

struct StoreSource {
    store: Named,
    table: Option<String>,
    fields: Vec<Text>,
    key: Vec<Column>,
    /// The query and the condition.
    scan: Scan,
    config: Config,
}

pub(crate) fn table(options: TableOptions, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    let TableOptions {
        table_name: table,
        id_fields: IdFields(key),
        mut fields,
        r#where: filter,
        ..
    } = options;
    if !fields.is_empty() {
        let unlisted: Vec<_> =
            key.iter().map(|it| it.name.clone()).filter(|it| !fields.contains(it)).collect();
        fields.extend(unlisted);
    }
    let store = Named::new(options.key.as_deref().unwrap_or(USUAL_KEY), build.registry());
    let scan = Scan { filter, ..Scan::default() };
    Ok(Box::new(StoreSource { store, table, fields, key, scan, config: build.config() }))
}

pub(crate) fn query(options: QueryOptions, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    let store = Named::new(options.key.as_deref().unwrap_or(USUAL_KEY), build.registry());
    let (scan, key) = (Scan { query: Some(options.query), ..Scan::default() }, options.ids.0);
    Ok(Box::new(StoreSource {
        store,
        table: None,
        fields: Vec::new(),
        key,
        scan,
        config: build.config(),
    }))
}

impl StoreSource {
    fn reach(&self) -> Result<(Arc<dyn mig_sql::Endpoint>, Scan)> {
        let at = |option: &'static str| move |error: Error| error.at(self.config.place_of(option));
        let store = self.store.open(Access::Read).map_err(at("key"))?;
        let mut scan = Scan { detached: self.store.is_default(), ..self.scan.clone() };
        scan.table = match (&scan.query, store.only_table(), &self.table) {
            (Some(query), ..) => store.describe_query(query).map_err(at("query"))?,
            (None, Some(only), _) => store.require(&only).map_err(at("key"))?,
            (None, None, Some(name)) => {
                store.require(&store.table_name(name)?).map_err(at("table_name"))?
            }
            (None, None, None) => {
                return Err(at("plugin")(Error::config("the option `table_name` is missing")));
            }
        };
        // In key order, ids come out the same on every run.
        scan.range = store.range_key(&scan.table).map(|column| KeyRange {
            column,
            after: None,
            through: None,
        });
        if !self.fields.is_empty() {
            scan.table = scan.table.project(&self.fields).map_err(at("fields"))?;
        }
        Ok((store, scan))
    }
}

impl Source for StoreSource {
    fn key(&self) -> Vec<Column> {
        self.key.clone()
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        self.reach().and_then(|(store, scan)| store.read(&scan))
    }
}
