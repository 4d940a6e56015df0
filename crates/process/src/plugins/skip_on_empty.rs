use mig_core::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Skips the row, or the rest of the pipeline, when the value is empty.
///
/// ```yaml
/// process:
///   tags:
///     - {plugin: skip_on_empty, source: tags, method: process}
///     - {plugin: explode, delimiter: ","}
///   title: {plugin: skip_on_empty, source: name, method: row, message: It has no name}
/// input: {name: Tea, tags: ""}
/// output: {title: Tea}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct SkipOnEmpty {
    /// What to skip.
    method: Method,
    /// A message to record when the row is skipped.
    message: Option<String>,
}

/// How much a plugin skips.
#[derive(Deserialize, JsonSchema, Clone, Copy)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// The whole row.
    Row,
    /// The rest of this property's pipeline, leaving it null.
    Process,
}

impl Method {
    pub(super) fn halt(self, message: &Option<String>) -> Halt {
        match self {
            Self::Row => Halt::Skip(message.clone().filter(|text| !text.is_empty())),
            Self::Process => Halt::Stop,
        }
    }
}

impl ProcessPlugin for SkipOnEmpty {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        if mig_php::is_empty(&value) { Err(self.method.halt(&self.message)) } else { Ok(value) }
    }
}
