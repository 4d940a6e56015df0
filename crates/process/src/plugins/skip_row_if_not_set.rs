use mig_core::Value;
use mig_php::array;
use schemars::JsonSchema;
use serde::Deserialize;

use super::skip_on_empty::Method;
use crate::{Halt, ProcessPlugin, Row};

/// Gives one element of a list or a map, and skips the row if it is missing or null.
///
/// ```yaml
/// process:
///   city: {plugin: skip_row_if_not_set, source: address, index: city}
/// input: {address: {city: Oslo}}
/// output: {city: Oslo}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct SkipRowIfNotSet {
    /// The element's key.
    index: String,
    /// A message to record when the row is skipped.
    message: Option<String>,
}

impl ProcessPlugin for SkipRowIfNotSet {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        let element = array::get(&value, &self.index).filter(|element| !element.is_null());
        element.cloned().ok_or_else(|| Method::Row.halt(&self.message))
    }

    fn takes_lists(&self) -> bool {
        true
    }
}
