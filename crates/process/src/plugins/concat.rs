use mig_core::Value;
use mig_php::{array, string};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Joins a list of values into one text. Null joins as empty text, and a list among them fails the row.
///
/// ```yaml
/// process:
///   name: {plugin: concat, source: [first, last], delimiter: " "}
/// input: {first: Ada, last: King}
/// output: {name: Ada King}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Concat {
    /// What goes between the values.
    #[serde(default)]
    delimiter: String,
}

impl ProcessPlugin for Concat {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        super::check_array(&value)?;
        Ok(string::implode(self.delimiter.as_bytes(), array::values(&value))?)
    }

    fn takes_lists(&self) -> bool {
        true
    }
}
