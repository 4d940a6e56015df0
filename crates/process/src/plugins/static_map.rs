use mig_core::{Map, Value};
use mig_php::array;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Looks the value up in a fixed table. A value that is not there skips the row.
///
/// ```yaml
/// process:
///   status: {plugin: static_map, source: state, map: {live: 1, draft: 0}}
/// input: {state: live}
/// output: {status: 1}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct StaticMap {
    /// The table. A list `source` walks nested tables, one level for each of its values.
    map: Map,
    /// The result for a value that is not in the table.
    #[serde(default, deserialize_with = "super::present")]
    default_value: Option<Value>,
    /// Pass on unchanged a value that is not in the table.
    #[serde(default)]
    bypass: bool,
}

impl StaticMap {
    fn find(&self, value: &Value) -> Result<Option<&Value>, Halt> {
        if !array::is_array(value) {
            return Ok(self.map.get(&array::to_key(value)?));
        }
        let keys = array::values(value).map(array::to_key).collect::<Result<Vec<_>, _>>()?;
        let (first, rest) = keys.split_first().ok_or_else(|| Halt::expected("a key", value))?;
        Ok(self.map.get(first).and_then(|found| array::get_path(found, rest)))
    }
}

impl ProcessPlugin for StaticMap {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        match (self.find(&value)?, &self.default_value, self.bypass) {
            (Some(found), ..) | (None, Some(found), false) => Ok(found.clone()),
            (None, None, true) => Ok(value),
            (None, Some(_), true) => Err(Halt::fail("set `default_value` or `bypass`, not both")),
            (None, None, false) => Err(Halt::Skip(Some(format!(
                "No static mapping found for {} and no default value provided",
                value.brief()
            )))),
        }
    }
}
