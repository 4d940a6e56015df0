use mig_core::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Gives the last value of a list, or null if the list is empty.
///
/// ```yaml
/// process:
///   last: {plugin: array_pop, source: parts}
/// input: {parts: [a, b, c.jpg]}
/// output: {last: c.jpg}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct ArrayPop {}

impl ProcessPlugin for ArrayPop {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        Ok(super::into_list(value)?.pop().into())
    }

    fn takes_lists(&self) -> bool {
        true
    }
}
