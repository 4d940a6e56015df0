//! A content entity type: its fields, and the tables that they share.

use indexmap::IndexMap;
use mig_core::{Error, Result, Text, Type, Value};
use mig_php::array;
use mig_sql::{Connection, Table};

use super::{DEFINITIONS, Dig, Field, Site, Storage};
use crate::hooks::{self, Hook};

const TABLE_ROLES: [&str; 4] =
    ["base_table", "data_table", "revision_table", "revision_data_table"];

/// One of the tables that an entity type's base fields share.
pub(crate) struct Layout {
    /// Its key's columns, then the others.
    pub table: Table,
    /// The cell of a translation that each column holds.
    pub cells: Vec<usize>,
    /// Whether it has a row for each translation, so that the second column is the language.
    pub is_translated: bool,
}

/// The cells of the fields that Drupal's storage itself looks after.
pub(crate) struct Keys {
    pub id: usize,
    pub revision: Option<usize>,
    pub bundle: Option<usize>,
    pub uuid: Option<usize>,
    pub langcode: Option<usize>,
    pub default_langcode: Option<usize>,
    pub affected: Option<usize>,
    pub revision_default: Option<usize>,
    pub published: Option<usize>,
    pub owner: Option<usize>,
    pub changed: Option<usize>,
}

pub(crate) struct Kind {
    pub name: Text,
    /// The entity type as Drupal has stored it.
    pub definition: Value,
    pub fields: IndexMap<Text, Field, foldhash::fast::RandomState>,
    /// How many cells a translation has.
    pub width: usize,
    pub keys: Keys,
    /// The base table, and the data table if there is one.
    pub current: Vec<Layout>,
    /// The same for revisions; none if it has none.
    pub history: Vec<Layout>,
    /// The names of its bundles, if configuration lists them.
    pub bundles: Option<Vec<Text>>,
    pub hooks: Vec<&'static dyn Hook>,
}

impl Kind {
    pub(super) fn read(site: &Site, db: &mut dyn Connection, name: &str) -> Result<Self> {
        let definition = site.definition(db, name)?;
        let unfit = |why: &str| {
            Error::config(format!("`{name}` entities {why}"))
                .with_hint("save them through Drupal, with --site")
        };
        let shared = TABLE_ROLES.map(|role| table_name(name, &definition, role));
        site.describe(db, shared.iter().map(String::as_str))?;
        let (fields, width) = read_fields(site, db, name, &shared)?;
        let cell = |field: Option<&str>| fields.get(field?).and_then(Field::cell);
        let key = |key: &str| cell(definition.at("entity_keys").text(key));
        let keys = Keys {
            id: key("id").ok_or_else(|| unfit("are not kept in the usual tables"))?,
            revision: key("revision"),
            bundle: key("bundle"),
            uuid: key("uuid"),
            langcode: key("langcode"),
            default_langcode: key("default_langcode"),
            affected: key("revision_translation_affected"),
            revision_default: cell(definition.text("revision_metadata_keys/revision_default")),
            published: key("published"),
            owner: key("owner"),
            changed: fields.values().find(|field| field.ty == "changed").and_then(Field::cell),
        };
        let bundles = definition
            .text("bundle_entity_type")
            .map(|it| site.config_entities(db, it))
            .transpose()?;
        let bundles = bundles.flatten().map(|all| all.keys().cloned().collect());
        let (current, history, hooks) = Default::default();
        let mut kind = Self {
            name: name.into(),
            definition,
            fields,
            width,
            keys,
            current,
            history,
            bundles,
            hooks,
        };
        kind.current = kind.layouts(site, db, &TABLE_ROLES[..2], kind.keys.id)?;
        if let Some(revision) = kind.keys.revision {
            kind.history = kind.layouts(site, db, &TABLE_ROLES[2..], revision)?;
        }
        if !matches!(kind.base().columns[0].ty, Type::Int { .. }) {
            return Err(unfit("have ids that are not numbers"));
        }
        kind.hooks = hooks::of(site, &kind);
        Ok(kind)
    }

    fn layouts(
        &self,
        site: &Site,
        db: &mut dyn Connection,
        roles: &[&str],
        key: usize,
    ) -> Result<Vec<Layout>> {
        let mut layouts = Vec::new();
        let count = if self.definition.is("translatable") { 2 } else { 1 };
        for (index, role) in roles.iter().take(count).enumerate() {
            let table = site.require_table(db, &table_name(&self.name, &self.definition, role))?;
            let shared =
                self.fields.values().filter_map(|field| Some((field.cell()?, &field.parts)));
            let columns =
                shared.flat_map(|(first, parts)| (first..).zip(parts.iter().map(|it| &it.column)));
            let mut columns: Vec<_> =
                columns.filter(|(_, name)| table.column(name).is_some()).collect();
            columns.sort_by_key(|(cell, _)| (*cell != key, Some(*cell) != self.keys.langcode));
            let (cells, names): (_, Vec<_>) = columns.into_iter().unzip();
            layouts.push(Layout { table: table.project(names)?, cells, is_translated: index == 1 });
        }
        Ok(layouts)
    }

    pub(crate) fn base(&self) -> &Table {
        &self.current[0].table
    }

    /// The name of the field with a role, such as `label`.
    pub(crate) fn key_name(&self, role: &str) -> Option<&str> {
        self.definition.at("entity_keys").text(role)
    }

    pub(crate) fn field(&self, name: &str) -> Result<&Field> {
        self.fields.get(name).ok_or_else(|| {
            let error =
                Error::config(format!("`{}` entities have no stored field `{name}`", self.name));
            error.suggest(name, self.fields.keys().map(Text::as_str))
        })
    }

    /// The field's columns, which are looked up now if no bundle has needed them yet.
    pub(crate) fn describe(
        &self,
        site: &Site,
        db: &mut dyn Connection,
        field: &Field,
    ) -> Result<()> {
        let shared: Vec<_> = self.current.iter().chain(&self.history).map(|it| &it.table).collect();
        field.describe(site, db, &shared).map(drop)
    }

    /// Fails if configuration has no such bundle.
    pub(crate) fn check_bundle(&self, name: &str) -> Result<()> {
        match &self.bundles {
            Some(known) if !known.iter().any(|it| it == name) => {
                let error = Error::row(format!("`{}` has no bundle `{name}`", self.name));
                Err(error
                    .with_hint(format!("there are {}", known.join(", ")))
                    .suggest(name, known.iter().map(Text::as_str)))
            }
            _ => Ok(()),
        }
    }
}

impl Field {
    /// Its first cell, if it is kept in the shared tables.
    pub(crate) fn cell(&self) -> Option<usize> {
        match self.storage {
            Storage::Cells(first) => Some(first),
            Storage::Tables(_) => None,
        }
    }

    /// The names of its own tables, if it has any.
    pub(crate) fn table_names(&self) -> &[Text] {
        match &self.storage {
            Storage::Cells(_) => &[],
            Storage::Tables(names) => names,
        }
    }
}

/// A table that the definition does not name has Drupal's default name.
fn table_name(kind: &str, definition: &Value, role: &str) -> String {
    let ending = match role {
        "data_table" => "_field_data",
        "revision_table" => "_revision",
        "revision_data_table" => "_field_revision",
        _ => "",
    };
    definition.text(role).map_or_else(|| format!("{kind}{ending}"), Into::into)
}

type Fields = IndexMap<Text, Field, foldhash::fast::RandomState>;

/// The fields that are stored, and the number of cells that those in the shared tables take.
fn read_fields(
    site: &Site,
    db: &mut dyn Connection,
    kind: &str,
    shared: &[String],
) -> Result<(Fields, usize)> {
    let schemas =
        site.stored(db, "entity.storage_schema.sql", &format!("{kind}.field_schema_data."))?;
    let stored = site.stored(db, DEFINITIONS, &format!("{kind}.field_storage_definitions"))?;
    let (mut fields, mut width) = (Fields::default(), 0);
    for (name, stored) in stored.values().flat_map(array::entries) {
        let Some(schema) = schemas.get(&name) else { continue };
        let is_shared =
            array::entries(schema).any(|(table, _)| shared.iter().any(|it| *it == table));
        if let Some(field) =
            Field::new(&name, fields.len(), stored, schema, is_shared.then_some(width))
        {
            width += if is_shared { field.parts.len() } else { 0 };
            fields.insert(name, field);
        }
    }
    Ok((fields, width))
}
