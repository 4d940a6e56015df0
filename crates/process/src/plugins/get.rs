use mig_core::Value;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Reads `source`, as every step does, and nothing more. `title: name` is short for it.
#[derive(Deserialize)]
pub struct Get {}

impl ProcessPlugin for Get {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        Ok(value)
    }
}
