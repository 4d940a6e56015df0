//! How one field of an entity type is stored.

use std::sync::OnceLock;

use mig_core::{Error, Result, Text, Value};
use mig_php::{array, to_int};
use mig_sql::{Connection, Table, TableColumn};

use super::{Dig, Site};

/// The columns that every field table begins with.
pub(crate) const ITEM_KEY: [&str; 6] =
    ["entity_id", "revision_id", "langcode", "delta", "bundle", "deleted"];

/// The properties that a bare value goes to, best first. Otherwise it is the first.
const MAIN_PROPERTIES: [&str; 4] = ["target_id", "value", "uri", "status"];

/// One stored property of a field's items.
pub(crate) struct Part {
    pub name: Text,
    pub column: Text,
    pub is_serialized: bool,
}

/// Where a field's items are kept.
pub(crate) enum Storage {
    /// Its one item is in the entity's own tables, from this cell of a translation on.
    Cells(usize),
    /// In a table of its own and, for a type with revisions, a second one.
    Tables(Vec<Text>),
}

/// A field's columns as the database has them.
pub(crate) struct Columns {
    /// One for each part.
    pub parts: Vec<TableColumn>,
    /// Its own tables, with [`ITEM_KEY`] and then the parts.
    pub tables: Vec<Table>,
}

pub(crate) struct Field {
    pub name: Text,
    /// Its place among the type's fields.
    pub index: usize,
    /// Its field type, such as `string`.
    pub ty: Text,
    /// For a base field, its definition. Other fields have one in each bundle.
    pub base: Option<Value>,
    pub settings: Value,
    pub cardinality: Option<usize>,
    pub is_translatable: bool,
    pub is_encrypted: bool,
    pub parts: Vec<Part>,
    /// The index of the main part.
    pub main: usize,
    pub storage: Storage,
    columns: OnceLock<Columns>,
}

impl Field {
    /// Reads a field from its storage definition and the `schema` of its tables. If none of those is
    /// `shared`, they are its own.
    pub(super) fn new(
        name: &str,
        index: usize,
        stored: &Value,
        schema: &Value,
        shared: Option<usize>,
    ) -> Option<Self> {
        let base = array::get(stored, "itemDefinition").map(|_| stored.at("definition").clone());
        let common = base.as_ref().unwrap_or(stored);
        let (ty, table) = (stored.text("type")?, array::values(schema).next()?);
        let only = array::entries(stored.at("schema/columns")).next().map(|it| it.0);
        let only = only
            .unwrap_or_else(|| if ty == "entity_reference" { "target_id" } else { "value" }.into());
        let start = format!("{name}{}", if shared.is_some() { "__" } else { "_" });
        let part = |(column, spec): (Text, &Value)| {
            let name = column.strip_prefix(&start).map_or_else(|| only.clone(), Text::from);
            Part { name, column, is_serialized: spec.is("serialize") }
        };
        let columns = array::entries(table.at("fields"));
        let parts: Vec<_> = columns
            .filter(|(it, _)| shared.is_some() || !ITEM_KEY.contains(&it.as_str()))
            .map(part)
            .collect();
        let main =
            MAIN_PROPERTIES.iter().find_map(|main| parts.iter().position(|it| it.name == main));
        let cardinality =
            if common.at("cardinality").is_null() { 1 } else { to_int(common.at("cardinality")) };
        let settings = stored.at(if base.is_some() {
            "itemDefinition/definition/settings"
        } else {
            "settings"
        });
        (!parts.is_empty()).then(|| Self {
            name: name.into(),
            index,
            ty: ty.into(),
            settings: settings.clone(),
            cardinality: cardinality.try_into().ok(),
            is_translatable: common.is("translatable"),
            is_encrypted: stored.is("third_party_settings/field_encrypt/encrypt")
                || settings.is("field_encrypt.encrypt"),
            parts,
            main: main.unwrap_or(0),
            storage: shared.map_or_else(
                || Storage::Tables(array::entries(schema).map(|it| it.0).collect()),
                Storage::Cells,
            ),
            base: base.clone(),
            columns: OnceLock::new(),
        })
    }

    /// Looks its columns up, unless that was done. A site may have hundreds of field tables.
    pub(crate) fn describe(
        &self,
        site: &Site,
        db: &mut dyn Connection,
        shared: &[&Table],
    ) -> Result<&Columns> {
        if let Some(columns) = self.columns.get() {
            return Ok(columns);
        }
        let names = self.parts.iter().map(|part| part.column.as_str());
        let mut tables = Vec::new();
        for name in self.table_names() {
            let columns = ITEM_KEY.into_iter().chain(names.clone());
            tables.push(site.require_table(db, name)?.project(columns)?);
        }
        let column = |name: &str| {
            let found = tables
                .iter()
                .chain(shared.iter().copied())
                .find_map(|table| table.column(name))
                .cloned();
            found.ok_or_else(|| {
                Error::config(format!("the site has no column `{name}`"))
                    .with_hint("run `drush updatedb`")
            })
        };
        let parts = names.map(column).collect::<Result<_>>()?;
        Ok(self.columns.get_or_init(|| Columns { parts, tables }))
    }

    pub(crate) fn columns(&self) -> &Columns {
        self.columns.get().expect("a bundle describes its fields")
    }

    pub(crate) fn part(&self, name: &str) -> Option<usize> {
        self.parts.iter().position(|part| part.name == name)
    }

    /// The entity type that it refers to, if it is a reference.
    pub(crate) fn target_type(&self) -> Option<&str> {
        self.settings.text("target_type").filter(|_| self.parts[self.main].name == "target_id")
    }

    /// The values that a list field may have; none if code decides, or if it is no list.
    pub(crate) fn allowed_values(&self) -> Vec<Text> {
        let is_listed =
            self.ty.starts_with("list_") && !self.settings.is("allowed_values_function");
        // Configuration has a list of pairs, and a definition maps each value to its label.
        let value = |(key, it): (Text, &Value)| {
            array::get(it, "value").map_or(key, |it| it.to_string().into())
        };
        array::entries(self.settings.at("allowed_values"))
            .filter(|_| is_listed)
            .map(value)
            .collect()
    }
}
