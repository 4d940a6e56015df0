use mig_core::{Build, Result, Text, Value};
use mig_php::{array, to_text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{FieldOf, Halt, NEW_ID, ProcessPlugin, Row, Uses};

/// Takes an entity's id, and gives the items of one of its fields: none if there is no such entity.
///
/// ```yaml
/// process:
///   mail: {plugin: entity_value, source: author, entity_type: user, field_name: mail}
/// input: {author: 7}
/// setup: CREATE TABLE user AS SELECT 7 AS uid, 'ann@example.org' AS mail
/// output: {mail: [{value: ann@example.org}]}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The type of the entity.
    entity_type: Text,
    /// The field.
    field_name: Text,
    /// The translation to read; the original by default.
    langcode: Option<Text>,
}

pub fn build(options: Options, _: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    let Options { entity_type, field_name: field, langcode } = options;
    Ok(Box::new(FieldOf { entity_type, field, langcode }))
}

impl FieldOf {
    /// The field's items. An entity that a preview only pretends to have made has a pretended one.
    pub(super) fn of(&self, id: &Value, row: &mut Row<'_>) -> Result<Option<Vec<Value>>> {
        if id.as_str() == Some(NEW_ID) {
            return Ok(Some(vec![mig_core::Map::from_iter([("value".into(), id.clone())]).into()]));
        }
        row.session.entities()?.field(self, &to_text(id)?)
    }
}

impl ProcessPlugin for FieldOf {
    fn transform(&self, value: Value, row: &mut Row<'_>) -> Result<Value, Halt> {
        if !array::is_array(&value) {
            return Ok(self.of(&value, row)?.unwrap_or_default().into());
        }
        let found = array::values(&value).filter_map(|id| self.of(id, row).transpose());
        Ok(Value::List(found.map(|items| items.map(Value::List)).collect::<Result<_>>()?))
    }

    fn uses(&self) -> Uses {
        Uses { lookup_rounds: 1, ..Uses::default() }
    }
}
