use mig_core::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Makes the next step take a list whole, and not element by element.
///
/// ```yaml
/// process:
///   total:
///     - {plugin: single_value, source: tags}
///     - {plugin: callback, callable: count}
/// input: {tags: [red, green]}
/// output: {total: 2}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct SingleValue {}

impl ProcessPlugin for SingleValue {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        Ok(value)
    }

    fn takes_lists(&self) -> bool {
        true
    }
}
