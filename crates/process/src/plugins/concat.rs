use mig_core::{Text, Value};
use mig_php::{array, to_text};
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Joins a list of values into one text. Null joins as empty text.
#[derive(Deserialize)]
pub struct Concat {
    /// What goes between the values.
    #[serde(default)]
    delimiter: Text,
}

impl ProcessPlugin for Concat {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        let parts = array::into_values(value).map_err(|other| Halt::expected("a list", &other))?;
        let mut joined = Text::default();
        for (index, part) in parts.iter().enumerate() {
            if index > 0 {
                joined.push_str(&self.delimiter);
            }
            joined.push_str(&to_text(part)?);
        }
        Ok(joined.into())
    }

    fn takes_lists(&self) -> bool {
        true
    }
}
