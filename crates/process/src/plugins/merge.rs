use mig_core::Value;
use mig_php::array;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Joins several lists into one. Of two values under the same text key, the later is kept.
///
/// ```yaml
/// process:
///   tags: {plugin: merge, source: [colours, sizes]}
/// input: {colours: [red], sizes: [S, M]}
/// output: {tags: [red, S, M]}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Merge {}

impl ProcessPlugin for Merge {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        let lists = super::into_list(value)?;
        lists.iter().try_for_each(super::check_array)?;
        Ok(array::merge(lists))
    }
}
