use mig_core::Value;
use mig_php::{to_text, transliterate};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Spells text in ASCII, with `_` for a character that has no spelling.
///
/// ```yaml
/// process:
///   title: {plugin: transliteration, source: title}
/// input: {title: Łódź 北京}
/// output: {title: Lodz beijing}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Transliteration {}

impl ProcessPlugin for Transliteration {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        Ok(transliterate(&to_text(&value)?, "_").into())
    }
}
