use mig_core::{Build, Result, Value};
use mig_php::{is_string, string, to_text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Cuts characters out of text. Any other value fails the row.
///
/// ```yaml
/// process:
///   code: {plugin: substr, source: city, start: 0, length: 3}
/// input: {city: Málaga}
/// output: {code: Mál}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Substr {
    /// The first character, from 0. A negative number counts from the end.
    start: Option<i64>,
    /// How many characters; all by default. A negative number leaves that many off the end.
    length: Option<i64>,
}

pub fn build(plugin: Substr, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    let config = build.config();
    let is_quoted =
        |option: &&str| config.get(option).is_some_and(|set| set.to_value().as_int().is_none());
    match ["start", "length"].into_iter().find(is_quoted) {
        Some(option) => {
            Err(build.invalid(option, format!("`{option}` must be an integer, without quotes")))
        }
        None => Ok(Box::new(plugin)),
    }
}

impl ProcessPlugin for Substr {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        if !is_string(&value) {
            return Err(Halt::expected("text", &value));
        }
        Ok(string::mb_substr(&to_text(&value)?, self.start.unwrap_or(0), self.length).into())
    }
}
