use mig_core::{Build, Result, Text, Value};
use mig_php::string::mb_substr;
use mig_php::to_text;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row, Search, Uses};

/// Adds 1, 2, … to a text until no other entity has it in a field.
///
/// ```yaml
/// process:
///   name: {plugin: make_unique_entity_field, source: name, entity_type: user, field: name, postfix: _}
/// input: {name: ann}
/// setup: CREATE TABLE user AS SELECT 7 AS uid, 'Ann' AS name
/// output: {name: ann_1}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The type of the entities.
    entity_type: Text,
    /// The field.
    field: Text,
    /// The first character to keep, from 0.
    #[serde(default)]
    start: i64,
    /// How many characters to keep, before anything is added.
    length: Option<i64>,
    /// What goes before the number.
    #[serde(default)]
    postfix: String,
    /// Avoid only the entities that this migration has imported.
    #[serde(default)]
    migrated: bool,
}

struct MakeUnique(Options, Search);

pub fn build(options: Options, _: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    let (entity_type, field) = (options.entity_type.clone(), options.field.clone());
    let search = Search { entity_type, field, ignore_case: true, ..Search::default() };
    Ok(Box::new(MakeUnique(options, search)))
}

impl MakeUnique {
    fn is_taken(&self, text: &str, row: &mut Row<'_>) -> Result<bool> {
        let holders = row.session.entities()?.find(&self.1, text)?;
        for (id, _) in holders {
            let is_own = row.session.own_id().is_some_and(|own| own.to_string() == id);
            if !is_own && (!self.0.migrated || row.session.has_imported(&id.into())?) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl ProcessPlugin for MakeUnique {
    fn transform(&self, value: Value, row: &mut Row<'_>) -> Result<Value, Halt> {
        let (whole, Options { start, length, postfix, .. }) = (to_text(&value)?, &self.0);
        let stem = mb_substr(&whole, *start, *length);
        let (mut candidate, mut number) = (stem.to_owned(), 0_u64);
        while self.is_taken(&candidate, row)? {
            number += 1;
            candidate = format!("{stem}{postfix}{number}");
        }
        Ok(candidate.into())
    }

    fn uses(&self) -> Uses {
        // The second round fetches the first numbered name of those that are taken.
        Uses { lookup_rounds: 2, ..Uses::default() }
    }
}
