use std::sync::Arc;

use indexmap::IndexSet;
use mig_core::{Build, Column, Emitter, IdFields, Map, Origin, Reader, Result, Schema, Source};
use schemars::JsonSchema;
use serde::Deserialize;

/// Rows written in the migration file itself.
///
/// ```yaml
/// source:
///   plugin: embedded_data
///   data_rows: [{name: red}, {name: green}]
///   ids: {name: {type: string}}
/// output: [{name: red}, {name: green}]
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The rows, each a map of its fields.
    data_rows: Vec<Map>,
    /// The fields that identify a row.
    ids: IdFields,
}

#[derive(Clone)]
struct EmbeddedData {
    rows: Arc<[Map]>,
    key: Vec<Column>,
    schema: Arc<Schema>,
}

pub(crate) fn build(options: Options, _: &mut Build<'_>) -> Result<Box<dyn Source>> {
    let Options { data_rows, ids: IdFields(key) } = options;
    let names = data_rows.iter().flat_map(Map::keys).chain(key.iter().map(|column| &column.name));
    let schema = Schema::untyped(names.cloned().collect::<IndexSet<_>>()).into();
    Ok(Box::new(EmbeddedData { rows: data_rows.into(), key, schema }))
}

impl Source for EmbeddedData {
    fn key(&self) -> Vec<Column> {
        self.key.clone()
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        Ok(Box::new(self.clone()))
    }
}

impl Reader for EmbeddedData {
    fn schema(&self) -> Arc<Schema> {
        self.schema.clone()
    }

    fn read(self: Box<Self>, out: &mut Emitter<'_>) -> Result<()> {
        out.start(Origin { name: "data_rows".into(), unit: "row" })?;
        self.rows.iter().zip(1..).try_for_each(|(row, number)| {
            out.row(number, self.schema.names().map(|name| row.get(name).cloned().into()))
        })
    }
}
