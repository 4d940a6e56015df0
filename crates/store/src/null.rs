use mig_core::{Build, Column, Error, Result, Value};
use mig_sql::Connection;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Inspector, Pending, Property, Role, Saved, Saver, Store};

/// Saves nothing. Rows are still processed, and recorded in the id map.
///
/// ```yaml
/// id: trial
/// process: {title: name}
/// destination: {plugin: "null"}
/// input: {name: Tea}
/// query: SELECT count(*) AS seen FROM migrate_map_trial
/// output: [{seen: 1}]
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Null {}

pub(crate) fn build(null: Null, _: &mut Build<'_>) -> Result<Box<dyn Store>> {
    Ok(Box::new(null))
}

impl Store for Null {
    fn identity(&self) -> String {
        "nothing".into()
    }

    fn id_columns(&self) -> Vec<Column> {
        Vec::new()
    }

    fn open(
        &self,
        _: &mut dyn Connection,
        _: &[Property],
        _: &mut Vec<Error>,
    ) -> Result<Box<dyn Saver>> {
        Ok(Box::new(Self {}))
    }

    fn inspect(
        &self,
        _: &mut dyn Connection,
        _: &[Property],
    ) -> Result<Option<Box<dyn Inspector>>> {
        Ok(None)
    }

    fn delete(&self, _: &mut dyn Connection, _: &[Value]) -> Result<()> {
        Ok(())
    }
}

impl Saver for Null {
    fn save(
        &self,
        _: &mut dyn Connection,
        _: &mut Pending,
        _: &mut [Value],
        _: Role<'_>,
    ) -> Result<Saved> {
        Ok(Saved { id: Vec::new(), ticket: None })
    }
}
