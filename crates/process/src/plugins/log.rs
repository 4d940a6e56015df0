use mig_core::{Level, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Records the value as a message, and passes it on.
///
/// ```yaml
/// process:
///   title: {plugin: log, source: name}
/// input: {name: Tea}
/// output: {title: Tea}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Log {}

impl ProcessPlugin for Log {
    fn transform(&self, value: Value, row: &mut Row<'_>) -> Result<Value, Halt> {
        let shown = if value.is_null() { "NULL".into() } else { value.to_string() };
        let message = format!("'{}' value is '{shown}'", row.property());
        // Drupal's `log` records at its default level, which is Error.
        row.session.message(Level::Error, message);
        Ok(value)
    }
}
