use mig_core::Value;
use mig_php::array;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Gives every scalar in nested lists and maps as one list, in order.
///
/// ```yaml
/// process:
///   ids: {plugin: flatten, source: groups}
/// input: {groups: [1, [2, {id: 3}]]}
/// output: {ids: [1, 2, 3]}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Flatten {}

fn collect_leaves(value: Value, leaves: &mut Vec<Value>) {
    match array::into_values(value) {
        Ok(items) => items.into_iter().for_each(|item| collect_leaves(item, leaves)),
        Err(leaf) => leaves.push(leaf),
    }
}

impl ProcessPlugin for Flatten {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        super::check_array(&value)?;
        let mut leaves = Vec::with_capacity(array::len(&value));
        collect_leaves(value, &mut leaves);
        Ok(leaves.into())
    }

    fn takes_lists(&self) -> bool {
        true
    }
}
