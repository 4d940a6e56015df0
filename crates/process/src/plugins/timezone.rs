use mig_core::Value;
use mig_php::{Timezone, to_int};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Names a time zone whose standard time is this many seconds east of UTC, or gives `UTC`.
///
/// ```yaml
/// process:
///   timezone: {plugin: timezone, source: offset}
/// input: {offset: "-18000"}
/// output: {timezone: America/New_York}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct ZoneName {}

impl ProcessPlugin for ZoneName {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        Ok(Timezone::name_for_offset(to_int(&value)).unwrap_or("UTC").into())
    }
}
