use mig_core::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Gives the first value of a list, or null if the list is empty.
///
/// ```yaml
/// process:
///   first: {plugin: array_shift, source: parts}
/// input: {parts: [a, b, c.jpg]}
/// output: {first: a}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct ArrayShift {}

impl ProcessPlugin for ArrayShift {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        Ok(super::into_list(value)?.into_iter().next().into())
    }

    fn takes_lists(&self) -> bool {
        true
    }
}
