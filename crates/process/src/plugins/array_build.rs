use mig_core::Value;
use mig_php::array;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Turns a list of maps into one map. An item that lacks either key fails the row.
///
/// ```yaml
/// process:
///   greeting: {plugin: array_build, source: texts, key: lang, value: text}
/// input: {texts: [{lang: en, text: Hi}, {lang: fr, text: Salut}]}
/// output: {greeting: {en: Hi, fr: Salut}}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct ArrayBuild {
    /// The key, in each item, of what becomes a key of the result.
    key: String,
    /// The key, in each item, of what becomes its value.
    value: String,
}

impl ProcessPlugin for ArrayBuild {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        let entry = |item: &Value| {
            let part = |key| {
                array::get(item, key)
                    .ok_or_else(|| Halt::expected(&format!("an item with the key `{key}`"), item))
            };
            Ok((array::to_key(part(&self.key)?)?, part(&self.value)?.clone()))
        };
        array::values(&array::cast(value)).map(entry).collect::<Result<_, _>>().map(array::from_map)
    }

    fn takes_lists(&self) -> bool {
        true
    }
}
