use mig_core::Value;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Skips the row, or the rest of the pipeline, when the value is empty.
#[derive(Deserialize)]
pub struct SkipOnEmpty {
    /// What to skip.
    method: Method,
    /// A message to record when the row is skipped.
    message: Option<String>,
}

/// How much a plugin skips.
#[derive(Deserialize, Clone, Copy)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// The whole row.
    Row,
    /// The rest of this property's pipeline, leaving it null.
    Process,
}

impl ProcessPlugin for SkipOnEmpty {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        match self.method {
            _ if !mig_php::is_empty(&value) => Ok(value),
            Method::Row => Err(Halt::Skip(self.message.clone().filter(|text| !text.is_empty()))),
            Method::Process => Err(Halt::Stop),
        }
    }
}
