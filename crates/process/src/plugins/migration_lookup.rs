use indexmap::IndexMap;
use mig_core::{Build, Lookup, Place, Result, Stub, Text, Value};
use mig_php::{array, to_text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, Name, ProcessPlugin, Row, Uses};

/// Gives the destination id that a source id got in a migration. For a row that is not imported
/// yet it makes a stub, which the real row later fills in.
///
/// ```yaml
/// process:
///   uid:
///     - {plugin: migration_lookup, source: author, migration: users, no_stub: true}
///     - {plugin: default_value, default_value: 1}
/// input: {author: not yet imported}
/// output: {uid: 1}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The migration to look in, or a list of them to try in turn.
    migration: Vec<Text>,
    /// Give null for a row that is not imported yet.
    #[serde(default)]
    no_stub: bool,
    /// Which of several migrations gets the stub.
    stub_id: Option<Text>,
    /// For a migration, the properties that make up its source id, in place of the value.
    #[serde(default)]
    source_ids: IndexMap<Text, Vec<Text>>,
}

struct MigrationLookup {
    /// Each migration, with the names that make up its source id if they are given.
    migrations: Vec<(Text, Option<Vec<Name>>)>,
    no_stub: bool,
    stub_id: Option<Text>,
    place: Place,
}

pub fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    let Options { migration, no_stub, stub_id, source_ids } = options;
    let config = build.config();
    let parse = |name: &Text| Name::parse(name, config.place_of("source_ids"));
    let with_names = |id: Text| {
        let names = source_ids.get(&id).map(|names| names.iter().map(parse).collect());
        (id, names)
    };
    let migrations = migration.into_iter().map(with_names).collect();
    let place = config.place_of("migration").clone();
    Ok(Box::new(MigrationLookup { migrations, no_stub, stub_id, place }))
}

impl MigrationLookup {
    /// The migration that gets the stub: the running one, else the one named, else the only one.
    fn stub_target(&self, running: &str) -> Option<(&str, Option<&[Name]>)> {
        let listed = |wanted: &str| {
            let (id, names) = self.migrations.iter().find(|(id, _)| id == wanted)?;
            Some((id.as_str(), names.as_deref()))
        };
        match (&self.stub_id, self.migrations.as_slice()) {
            _ if self.no_stub => None,
            (Some(id), _) => listed(running).or_else(|| listed(id)).or(Some((id, None))),
            (None, [(only, _)]) => listed(only),
            (None, _) => listed(running),
        }
    }
}

impl ProcessPlugin for MigrationLookup {
    fn transform(&self, value: Value, row: &mut Row<'_>) -> Result<Value, Halt> {
        for (migration, names) in &self.migrations {
            let id = source_id(&value, names.as_deref(), row)?;
            match row.session.lookup(migration, &id)? {
                Lookup::Found(destination) => return Ok(looked_up_id(destination)?),
                Lookup::NoDestination => return Ok(Value::Null),
                Lookup::Missing => {}
            }
        }
        let Some((migration, names)) = self.stub_target(row.session.migration()) else {
            return Ok(Value::Null);
        };
        let id = source_id(&value, names, row)?;
        match row.session.stub(migration, &id)? {
            Stub::Created(destination) => Ok(looked_up_id(destination)?),
            Stub::Impossible => Ok(Value::Null),
            Stub::Skipped(why) => Err(Halt::Skip(Some(format!(
                "the stub for {} in `{migration}` was skipped{}; `no_stub: true` would give null",
                value.brief(),
                why.map(|why| format!(" ({why})")).unwrap_or_default()
            )))),
        }
    }

    fn uses(&self) -> Uses {
        let ids = self.migrations.iter().map(|(id, _)| id.clone());
        Uses {
            names: self.migrations.iter().flat_map(|(_, names)| names.clone()).flatten().collect(),
            lookups: ids.clone().map(|id| (id, self.place.clone())).collect(),
            stubs: ids.chain(self.stub_id.clone()).filter(|_| !self.no_stub).collect(),
            lookup_rounds: 1,
            ..Uses::default()
        }
    }
}

/// The parts of the id to look up. If all are blank the pipeline stops; `0` is not blank.
fn source_id(value: &Value, names: Option<&[Name]>, row: &Row<'_>) -> Result<Vec<Value>, Halt> {
    let parts = match names {
        Some(names) => names.iter().map(|name| row.get(name).clone()).collect(),
        None => array::into_values(value.clone()).unwrap_or_else(|single| vec![single]),
    };
    if is_blank_id(&parts) { Err(Halt::Stop) } else { Ok(parts) }
}

/// Whether a source id has nothing in it to look up.
pub fn is_blank_id(parts: &[Value]) -> bool {
    let is_blank = |part: &Value| match part {
        Value::Null | Value::Bool(false) => true,
        Value::Text(text) => text.is_empty(),
        other => array::is_array(other) && mig_php::is_empty(other),
    };
    parts.iter().all(is_blank)
}

/// Ids come back as text, as they do from PHP's database layer.
pub fn looked_up_id(mut destination: Vec<Value>) -> Result<Value> {
    for part in &mut destination {
        *part = Text::from(to_text(part)?).into();
    }
    Ok(if destination.len() == 1 { destination.remove(0) } else { Value::List(destination) })
}
