use mig_core::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Gives the first value of a list `source` that is not null. `""` is a value.
///
/// ```yaml
/// process:
///   name: {plugin: null_coalesce, source: [nickname, name]}
/// input: {name: Ada}
/// output: {name: Ada}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct NullCoalesce {
    /// The result if all are null.
    #[serde(default)]
    default_value: Value,
}

impl ProcessPlugin for NullCoalesce {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        let first = super::into_list(value)?.into_iter().find(|item| !item.is_null());
        Ok(first.unwrap_or_else(|| self.default_value.clone()))
    }
}
