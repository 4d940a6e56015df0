use mig_core::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Reads `source`, as every step does, and nothing more. `title: name` is short for it.
///
/// ```yaml
/// process:
///   title: name
///   body/value: {plugin: get, source: texts/0}
///   label: "@title"
/// input: {name: Tea, texts: [Green]}
/// output: {title: Tea, body: {value: Green}, label: Tea}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Get {}

impl ProcessPlugin for Get {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        Ok(value)
    }
}
