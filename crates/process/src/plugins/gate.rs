use mig_core::{Build, Result, Value};
use mig_php::{array, identical};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, Name, ProcessPlugin, Row, Uses};

/// Lets the value through, or stops the pipeline with null, depending on another property.
///
/// ```yaml
/// process:
///   phone: {plugin: gate, source: phone, use_as_key: consent, valid_keys: given, key_direction: unlock}
///   mail: {plugin: gate, source: mail, use_as_key: consent, valid_keys: given, key_direction: lock}
/// input: {phone: "555", mail: a@example.org, consent: given}
/// output: {phone: "555"}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The name of the property that decides.
    use_as_key: String,
    /// The value, or list of values, that turns the key. Types must match: `1` is not `"1"`.
    #[serde(deserialize_with = "Value::deserialize")]
    valid_keys: Value,
    /// What a valid key does.
    key_direction: Direction,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Direction {
    /// It blocks the value.
    Lock,
    /// It lets the value through.
    Unlock,
}

struct Gate {
    key: Name,
    valid_keys: Value,
    direction: Direction,
}

pub fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    Ok(Box::new(Gate {
        key: Name::parse(&options.use_as_key, build.config().place_of("use_as_key")),
        valid_keys: array::cast(options.valid_keys),
        direction: options.key_direction,
    }))
}

impl ProcessPlugin for Gate {
    fn transform(&self, value: Value, row: &mut Row<'_>) -> Result<Value, Halt> {
        let key = row.get(&self.key);
        let is_valid = array::values(&self.valid_keys).any(|valid| identical(valid, key));
        if is_valid == (self.direction == Direction::Unlock) { Ok(value) } else { Err(Halt::Stop) }
    }

    fn uses(&self) -> Uses {
        Uses { names: vec![self.key.clone()], ..Uses::default() }
    }
}
