use mig_core::{Build, Result, Text, Value};
use mig_php::array;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Picks one element out of nested lists and maps.
///
/// ```yaml
/// process:
///   body: {plugin: extract, source: body, index: [und, 0, value]}
/// input: {body: {und: [{value: Hello}]}}
/// output: {body: Hello}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The list of keys that leads to the element.
    #[schemars(with = "Vec<String>")]
    index: Value,
    /// The result if there is no such element. Without it, the row fails.
    #[serde(default, deserialize_with = "super::present")]
    default: Option<Value>,
}

struct Extract {
    path: Vec<Text>,
    default: Option<Value>,
}

pub fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    if !array::is_array(&options.index) {
        return Err(build.invalid("index", "`index` must be a list of keys, such as `[0]`"));
    }
    let path = array::values(&options.index).map(array::to_key).collect::<Result<_>>();
    let path = path.map_err(|error| build.invalid("index", error.message()))?;
    Ok(Box::new(Extract { path, default: options.default }))
}

impl ProcessPlugin for Extract {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        super::check_array(&value)?;
        let found = array::get_path(&value, &self.path).or(self.default.as_ref());
        let wanted = || format!("an element at `{}` (or a `default`)", self.path.join("/"));
        found.cloned().ok_or_else(|| Halt::expected(&wanted(), &value))
    }

    fn takes_lists(&self) -> bool {
        true
    }
}
