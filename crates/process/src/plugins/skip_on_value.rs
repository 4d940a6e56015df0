use mig_core::{Build, Result, Value};
use mig_php::{array, equal, from_bytes, to_bytes};
use schemars::JsonSchema;
use serde::Deserialize;

use super::skip_on_empty::Method;
use crate::{Halt, ProcessPlugin, Row};

/// Skips the row, or the rest of the pipeline, for certain values. They are compared as text, or as
/// numbers if both are numeric: `"01"` equals `1`.
///
/// ```yaml
/// process:
///   colour: {plugin: skip_on_value, source: colour, method: process, value: [n/a, none]}
///   size: {plugin: skip_on_value, source: size, method: process, value: [n/a, none]}
/// input: {colour: n/a, size: M}
/// output: {size: M}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct SkipOnValue {
    /// What to skip.
    method: Method,
    /// The value, or a list of them.
    #[serde(deserialize_with = "Value::deserialize")]
    value: Value,
    /// Skip on every other value. As in Drupal, even `false` turns this on.
    not_equals: Option<bool>,
    /// A message to record when the row is skipped.
    message: Option<String>,
}

pub fn build(mut plugin: SkipOnValue, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    if plugin.not_equals == Some(false) {
        let warning =
            build.invalid("not_equals", "`not_equals: false` acts as `true`, as in Drupal");
        build.warn(warning.with_hint("to skip on equal values, leave it out"));
    }
    let values = array::into_values(plugin.value).unwrap_or_else(|single| vec![single]);
    let texts = values.iter().map(as_text).collect::<Result<_>>();
    plugin.value = Value::List(texts.map_err(|error| build.invalid("value", error.message()))?);
    Ok(Box::new(plugin))
}

fn as_text(value: &Value) -> Result<Value> {
    to_bytes(value).map(from_bytes)
}

impl ProcessPlugin for SkipOnValue {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        // To PHP an array reads `Array`, so it equals nothing that anyone lists.
        let is_listed = as_text(&value)
            .is_ok_and(|text| array::values(&self.value).any(|listed| equal(listed, &text)));
        if is_listed == self.not_equals.is_some() {
            Ok(value)
        } else {
            Err(self.method.halt(&self.message))
        }
    }
}
