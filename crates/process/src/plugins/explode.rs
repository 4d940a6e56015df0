use mig_core::{Build, Result, Value};
use mig_php::{is_string, string, to_bytes};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Splits text into several values, which later steps take one by one. Nothing is trimmed.
///
/// ```yaml
/// process:
///   tags: {plugin: explode, source: tags, delimiter: "|"}
/// input: {tags: "red|green"}
/// output: {tags: [red, green]}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Explode {
    /// What separates the values. Drupal refuses `""` and `"0"`.
    delimiter: String,
    /// The most values to give, the last one holding the rest. A negative number drops that many
    /// from the end.
    limit: Option<i64>,
    /// Fail on anything but text. When false, other scalars become text and `""` gives no values.
    #[serde(default = "super::yes")]
    strict: bool,
}

pub fn build(plugin: Explode, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    if matches!(plugin.delimiter.as_str(), "" | "0") {
        return Err(build.invalid("delimiter", "`delimiter` cannot be empty or `0`"));
    }
    Ok(Box::new(plugin))
}

impl ProcessPlugin for Explode {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        if self.strict && !is_string(&value) {
            return Err(Halt::expected("text", &value));
        }
        let text = to_bytes(&value)?;
        if text.is_empty() && !self.strict {
            return Ok(Value::List(Vec::new()));
        }
        Ok(string::explode(self.delimiter.as_bytes(), &text, self.limit.unwrap_or(i64::MAX))?
            .into())
    }

    fn gives_list(&self, _: &Value) -> bool {
        true
    }
}
