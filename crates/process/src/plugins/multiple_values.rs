use mig_core::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Makes the next steps take the elements of a list one by one.
///
/// ```yaml
/// process:
///   letters:
///     - {plugin: callback, source: code, callable: str_split}
///     - {plugin: multiple_values}
///     - {plugin: callback, callable: strtoupper}
/// input: {code: ab}
/// output: {letters: [A, B]}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct MultipleValues {}

impl ProcessPlugin for MultipleValues {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        Ok(value)
    }

    fn takes_lists(&self) -> bool {
        true
    }

    fn gives_list(&self, _: &Value) -> bool {
        true
    }
}
