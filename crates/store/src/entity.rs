//! `entity:TYPE` outside a Drupal site: one plain table for each entity type.

use mig_core::{Build, Column, Error, PluginKind, Result, Text, Type, Value};
use mig_sql::{Connection, Table, TableColumn};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::keyed_table::{Feed, KeyedTable, refuse_twins};
use crate::{Inspector, Property, Saver, Shape, Store, shape};

/// The names that Drupal gives the id and the bundle, where they are not `id` and `type`.
const ENTITY_KEYS: [(&str, &str, &str); 8] = [
    ("comment", "cid", "comment_type"),
    ("file", "fid", "type"),
    ("media", "mid", "bundle"),
    ("menu_link_content", "id", "bundle"),
    ("node", "nid", "type"),
    ("redirect", "rid", "type"),
    ("taxonomy_term", "tid", "vid"),
    ("user", "uid", "type"),
];

/// The types of core's entities that are configuration, and not content.
const CONFIGURATION: &str = "action base_field_override block block_content_type comment_type \
    configurable_language contact_form date_format editor entity_form_display entity_form_mode \
    entity_view_display entity_view_mode field_config field_storage_config filter_format image_style \
    language_content_settings media_type menu node_type rdf_mapping responsive_image_style \
    search_page shortcut_set taxonomy_vocabulary user_role view workflow";

/// Saves entities to a table named after their type, with a column for each property and JSON for
/// structured values. The table is made, and widened, as needed.
///
/// ```yaml
/// process: {title: name}
/// destination: {plugin: "entity:node", default_bundle: page}
/// input: {name: Tea}
/// query: SELECT nid, type, title FROM node
/// output: [{nid: 1, type: page, title: Tea}]
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The bundle of a row that sets none.
    default_bundle: Option<Text>,
    /// The only properties that are written over in an entity that exists.
    #[serde(default)]
    overwrite_properties: Vec<Text>,
    /// Whether rows are translations, which a plain table cannot hold.
    #[serde(default)]
    translations: bool,
}

struct PlainEntity {
    entity_type: Text,
    id: &'static str,
    bundle: &'static str,
    options: Options,
}

pub(crate) fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn Store>> {
    let entity_type = Text::from(build.name().trim_start_matches("entity:"));
    if entity_type.is_empty() {
        return Err(Error::config("`entity:` needs an entity type, as in `entity:node`"));
    }
    if CONFIGURATION.split(' ').any(|name| name == entity_type) {
        return Err(Error::unknown_plugin(<dyn Store>::NAME, &build.name()));
    }
    if options.translations {
        let message =
            "a plain table has one row for each entity, so a translation would replace it";
        return Err(build.invalid("translations", message));
    }
    let known = ENTITY_KEYS.into_iter().find(|(name, ..)| *name == entity_type);
    let (_, id, bundle) = known.unwrap_or(("", "id", "type"));
    Ok(Box::new(PlainEntity { entity_type, id, bundle, options }))
}

impl PlainEntity {
    /// A Drupal site has tables of the same names, which plain rows would corrupt.
    fn refuse_drupal_site(&self, db: &mut dyn Connection) -> Result<()> {
        if db.describe(&"config".into())?.is_some() && db.describe(&"key_value".into())?.is_some() {
            let message = format!("`entity:{}` cannot write into a Drupal site", self.entity_type);
            return Err(Error::config(message).with_hint("give --db a database of its own"));
        }
        Ok(())
    }

    /// Lays the properties out on the `table` that has columns of their names.
    fn keyed(
        &self,
        db: &mut dyn Connection,
        properties: &[Property],
        table: impl FnOnce(&mut dyn Connection, &[&str]) -> Result<Table>,
    ) -> Result<KeyedTable> {
        self.refuse_drupal_site(db)?;
        refuse_twins(properties)?;
        let Options { default_bundle, overwrite_properties, .. } = &self.options;
        let mut names = vec![self.id];
        names.extend(default_bundle.as_ref().map(|_| self.bundle));
        for Property { name, .. } in properties {
            if !names.iter().any(|taken| name.eq_ignore_ascii_case(taken)) {
                names.push(name);
            }
        }
        let feed = |name: &&str| Feed {
            property: properties.iter().position(|it| it.name.eq_ignore_ascii_case(name)),
            fallback: default_bundle.clone().filter(|_| *name == self.bundle).into(),
        };
        // Drupal names a whole field or one of its parts, as in `body/value`.
        let listed =
            |name: &str| overwrite_properties.iter().any(|it| it.split('/').next() == Some(name));
        let overwritten = names.iter().map(|name| overwrite_properties.is_empty() || listed(name));
        let table = table(db, &names)?.project(&names)?;
        let shape = Shape { table, keys: 1, overwritten: overwritten.collect() }.into();
        let feeds = names.iter().map(feed).collect();
        Ok(KeyedTable { shape, feeds, numbered: Some(0), keeps_id: true, remote: None })
    }

    fn ensure_table(&self, db: &mut dyn Connection, names: &[&str]) -> Result<Table> {
        let plain = |name: &&str| TableColumn::new(*name, Type::Any);
        let mut columns = vec![TableColumn::new(self.id, Type::BIGINT).identity()];
        columns.extend(names[1..].iter().map(plain));
        let table =
            db.ensure_table(&Table::new(&*self.entity_type, columns).with_primary_key([self.id]))?;
        table.require(self.id)?;
        for name in names.iter().filter(|name| table.column(name).is_none()) {
            db.add_column(&table.name, &plain(name))?;
        }
        db.require_table(&table.name)
    }
}

impl Store for PlainEntity {
    fn identity(&self) -> String {
        format!("the table `{}` by {}", self.entity_type, self.id)
    }

    fn id_columns(&self) -> Vec<Column> {
        vec![Column::new(self.id, Type::BIGINT)]
    }

    fn open(
        &self,
        db: &mut dyn Connection,
        properties: &[Property],
        _: &mut Vec<Error>,
    ) -> Result<Box<dyn Saver>> {
        Ok(Box::new(self.keyed(db, properties, |db, names| self.ensure_table(db, names))?))
    }

    fn inspect(
        &self,
        db: &mut dyn Connection,
        properties: &[Property],
    ) -> Result<Option<Box<dyn Inspector>>> {
        let name = self.entity_type.as_str().into();
        Ok(Some(Box::new(self.keyed(db, properties, |db, _| db.require_table(&name))?)))
    }

    fn delete(&self, db: &mut dyn Connection, ids: &[Value]) -> Result<()> {
        self.refuse_drupal_site(db)?;
        let Some(table) = db.describe(&self.entity_type.as_str().into())? else { return Ok(()) };
        shape::delete(db, &table, &table.project([self.id])?, ids)
    }
}
