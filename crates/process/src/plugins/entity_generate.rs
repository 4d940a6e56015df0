use indexmap::IndexMap;
use mig_core::{Build, Map, Result, Text, Value};
use mig_php::{array, is_empty, to_text};
use schemars::JsonSchema;
use serde::Deserialize;

use super::entity_lookup::EntityLookup;
use crate::{Halt, Name, ProcessPlugin, Row, Uses};

/// As `entity_lookup`, whose options it takes, but for each value by itself, and it makes the
/// entities that are missing. Those are in no id map, so a rollback keeps them.
///
/// ```yaml
/// process:
///   tags:
///     - {plugin: explode, source: tags, delimiter: ","}
///     - {plugin: entity_generate, entity_type: taxonomy_term, value_key: name, bundle_key: vid, bundle: tags}
/// input: {tags: "tea,coffee"}
/// setup: CREATE TABLE taxonomy_term AS SELECT 7 AS tid, 'tags' AS vid, 'tea' AS name
/// output: {tags: ["7", <new>]}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// Fixed values for the new entity's fields.
    #[serde(default)]
    default_values: Map,
    /// For the new entity's fields, the properties of the row that they get.
    #[serde(default)]
    values: IndexMap<Text, Text>,
}

struct EntityGenerate {
    lookup: EntityLookup,
    default_values: Map,
    /// The path within the new entity, and what goes there.
    values: Vec<(Vec<Text>, Name)>,
    creates: Vec<(Text, Vec<Text>)>,
}

pub fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    let (config, default_values) = (build.config(), options.default_values);
    let lookup = EntityLookup::new(build.options(&config)?, build);
    let value = |(path, name): (&Text, &Text)| {
        (path.split('/').map(Text::from).collect(), Name::parse(name, config.place_of("values")))
    };
    let values: Vec<(Vec<Text>, _)> = options.values.iter().map(value).collect();
    let option = |key| config.get(key).and_then(|it| it.as_str()).map(Text::from);
    let fields = option("value_key").into_iter().chain(option("bundle_key"));
    let others = default_values.keys().chain(values.iter().map(|(path, _)| &path[0])).cloned();
    let fields = fields.chain(others).collect();
    let creates =
        option("entity_type").map(|entity_type| (entity_type, fields)).into_iter().collect();
    Ok(Box::new(EntityGenerate { lookup, default_values, values, creates }))
}

impl ProcessPlugin for EntityGenerate {
    fn transform(&self, value: Value, row: &mut Row<'_>) -> Result<Value, Halt> {
        if array::is_array(&value) {
            let each = array::values(&value).map(|one| self.transform(one.clone(), row));
            return each.collect::<Result<_, _>>().map(Value::List);
        }
        // As text, or the next row would miss what this one makes.
        let (search, text) = (self.lookup.search(row)?, Value::from(&*to_text(&value)?));
        if let Some((id, _)) = EntityLookup::find(&search, &text, row)?.into_iter().next() {
            return Ok(id.into());
        }
        if is_empty(&value) {
            return Ok(Value::Null);
        }
        let mut entity = Value::from(Map::default());
        array::set_path(
            &mut entity,
            &search.field.split('.').map(Text::from).collect::<Vec<_>>(),
            text,
        );
        let bundle =
            search.within.iter().filter_map(|(key, it)| Some((key, it.first()?.clone().into())));
        let defaults = self.default_values.iter().map(|(key, value)| (key, value.clone()));
        for (key, value) in bundle.chain(defaults) {
            array::set_path(&mut entity, std::slice::from_ref(key), value);
        }
        for (path, name) in &self.values {
            array::set_path(&mut entity, path, row.get(name).clone());
        }
        Ok(row.session.create_entity(&search.entity_type, array::into_map(entity))?)
    }

    fn uses(&self) -> Uses {
        let mut uses = Uses { creates: self.creates.clone(), ..self.lookup.uses() };
        uses.names.extend(self.values.iter().map(|(_, name)| name.clone()));
        uses
    }
}
