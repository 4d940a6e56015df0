use mig_core::{Build, Result, Text, Value};
use mig_php::{array, to_text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row, Search, Uses};

/// Gives an entity's id back if there is such an entity, and otherwise false.
///
/// ```yaml
/// process:
///   uid: {plugin: entity_exists, source: author, entity_type: user}
/// input: {author: 8}
/// setup: CREATE TABLE user AS SELECT 7 AS uid
/// output: {uid: false}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The type of the entity.
    entity_type: Text,
}

struct EntityExists(Search);

pub fn build(options: Options, _: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    Ok(Box::new(EntityExists(Search { entity_type: options.entity_type, ..Search::default() })))
}

impl ProcessPlugin for EntityExists {
    fn transform(&self, value: Value, row: &mut Row<'_>) -> Result<Value, Halt> {
        let id = array::values(&value).next().unwrap_or(&value);
        let found = row.session.entities()?.find(&self.0, &to_text(id)?)?;
        Ok(found.into_iter().next().map_or(false.into(), |(id, _)| id.into()))
    }

    fn uses(&self) -> Uses {
        Uses { lookup_rounds: 1, ..Uses::default() }
    }
}
