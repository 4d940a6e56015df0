use mig_core::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Replaces an empty value. With no `source`, it gives a fixed value.
///
/// ```yaml
/// process:
///   type: {plugin: default_value, default_value: article}
///   title: {plugin: default_value, source: title, default_value: Untitled}
/// input: {title: ""}
/// output: {type: article, title: Untitled}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct DefaultValue {
    /// The replacement, taken literally.
    #[serde(default)]
    default_value: Value,
    /// Replace only null, and keep `0`, `""`, `false` and `[]`.
    #[serde(default)]
    strict: bool,
}

impl ProcessPlugin for DefaultValue {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        let replace = if self.strict { value.is_null() } else { mig_php::is_empty(&value) };
        Ok(if replace { self.default_value.clone() } else { value })
    }

    fn takes_lists(&self) -> bool {
        true
    }
}
