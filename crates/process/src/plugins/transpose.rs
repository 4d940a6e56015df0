use mig_core::Value;
use mig_php::array;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Turns columns into rows, padding with null. A single column comes back as it is.
///
/// ```yaml
/// process:
///   links: {plugin: transpose, source: [urls, titles]}
/// input: {urls: [/a, /b], titles: [A]}
/// output: {links: [[/a, A], [/b, null]]}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Transpose {}

impl ProcessPlugin for Transpose {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        let columns = array::into_values(value).unwrap_or_default();
        Ok(array::zip(columns.into_iter().map(array::cast).collect())?)
    }
}
