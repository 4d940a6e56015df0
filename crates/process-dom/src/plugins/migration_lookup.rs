use indexmap::IndexMap;
use mig_core::{Build, Config, Map, Result, Value};
use mig_php::{Groups, Pattern, Template, from_bytes, to_text};
use mig_process::{Halt, ProcessPlugin, Row, Uses};
use schemars::JsonSchema;
use serde::Deserialize;

use super::subject::{AttributeOptions, Mode, Subjects};

/// Rewrites the source ids in a document, as in links, to the ids that they got in a migration.
/// An id that no migration knows stays as it is.
///
/// ```yaml
/// process:
///   body:
///     - {plugin: dom, method: import, source: body}
///     - plugin: dom_migration_lookup
///       mode: attribute
///       xpath: //a
///       attribute_options: {name: href}
///       search: '@/user/(\d+)@'
///       replace: '/user/[mapped-id]'
///       migrations: {users: {}}
///     - {plugin: dom, method: export}
/// input: {body: '<a href="/user/7">Not imported</a>'}
/// output: {body: '<a href="/user/7">Not imported</a>'}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// An XPath 1.0 expression for the elements.
    xpath: String,
    /// What of each is changed.
    mode: Mode,
    /// Which attribute, for the mode `attribute`.
    attribute_options: Option<AttributeOptions>,
    /// A PCRE pattern whose first group is the source id.
    search: String,
    /// What replaces a match, with `[mapped-id]` for the destination id.
    replace: Option<String>,
    /// The migrations to look in, in turn, each perhaps with a `replace` of its own.
    migrations: IndexMap<String, MigrationOptions>,
    /// Make no stub for an id that is not imported yet. True by default.
    no_stub: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct MigrationOptions {
    /// What replaces a match that this migration knows.
    replace: Option<String>,
}

struct MigrationLookup {
    subjects: Subjects,
    search: Pattern,
    /// A `migration_lookup` step for each migration, and its replacement around `[mapped-id]`.
    lookups: Vec<(Box<dyn ProcessPlugin>, Vec<Template>)>,
}

pub fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    let subjects = Subjects::new(build, &options.xpath, options.mode, options.attribute_options)?;
    let search =
        Pattern::new(&options.search).map_err(|error| build.invalid("search", error.message()))?;
    let mut lookups = Vec::new();
    for (id, own) in options.migrations {
        let missing = || build.invalid("migrations", format!("no `replace` applies to `{id}`"));
        let replace = own.replace.or(options.replace.clone()).ok_or_else(missing)?;
        let parts = replace.split("[mapped-id]").map(|part| Template::new(part.as_bytes()));
        let step = [("migration", id.into()), ("no_stub", options.no_stub.unwrap_or(true).into())];
        let step = Map::from_iter(step.map(|(key, value)| (key.into(), value)));
        let step = Config::from_value(step.into(), build.config().place_of("migrations"));
        lookups.push((build.plugin_named("migration_lookup", &step)?, parts.collect()));
    }
    if lookups.is_empty() {
        return Err(build.invalid("migrations", "`migrations` must name at least one"));
    }
    Ok(Box::new(MigrationLookup { subjects, search, lookups }))
}

impl MigrationLookup {
    /// Appends what replaces one match. Drupal would give every match the id of the first.
    fn replace(
        &self,
        groups: &Groups<'_>,
        row: &mut Row<'_>,
        out: &mut Vec<u8>,
    ) -> Result<(), Halt> {
        let id = groups.get(1).ok_or_else(|| Halt::fail("`search` needs a group for the id"))?;
        for (lookup, parts) in &self.lookups {
            let mapped = match lookup.transform(from_bytes(id), row) {
                Ok(Value::Null) | Err(Halt::Stop) => continue,
                other => other?,
            };
            for (index, part) in parts.iter().enumerate() {
                if index > 0 {
                    out.extend(to_text(&mapped)?.bytes());
                }
                part.expand(groups, out)?;
            }
            return Ok(());
        }
        out.extend(groups.get(0).unwrap_or_default());
        Ok(())
    }
}

impl ProcessPlugin for MigrationLookup {
    fn transform(&self, value: Value, row: &mut Row<'_>) -> Result<Value, Halt> {
        self.subjects.rewrite(value, |subject| {
            let mut halt = None;
            let replaced = self.search.replace(subject.as_bytes(), usize::MAX, |groups, out| {
                halt = halt.take().or_else(|| self.replace(groups, row, out).err());
                Ok(())
            })?;
            let new = (*replaced != *subject.as_bytes()).then(|| from_bytes(replaced));
            halt.map_or(Ok(()), Err)?;
            Ok(new.map(|new| to_text(&new).map(String::from)).transpose()?)
        })
    }

    fn uses(&self) -> Uses {
        let mut all = Uses { lookup_rounds: 1, ..Uses::default() };
        for Uses { lookups, stubs, .. } in self.lookups.iter().map(|(lookup, _)| lookup.uses()) {
            all.lookups.extend(lookups);
            all.stubs.extend(stubs);
        }
        all
    }
}
