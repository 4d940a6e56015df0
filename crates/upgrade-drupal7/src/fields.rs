//! A bundle's fields, as configuration and as properties of its migration.

use mig_core::{Map, Result, Text, Value};
use mig_source_drupal7::{Query, unpack};

use crate::draft::{Bundle, Draft, machine_name};
use crate::field_types::NewField;
use crate::tree::Tree;

/// The sources put the values of these in the place of the titles.
const TITLE_FIELDS: [&str; 4] = ["title_field", "name_field", "description_field", "subject_field"];
/// Names that a field could have in Drupal 7, and that entities now have by themselves.
const BASE_FIELDS: [&str; 6] = ["description", "langcode", "parent", "path", "roles", "uuid"];

/// A field of one old bundle.
pub(crate) struct OldField {
    pub name: Text,
    pub kind: Text,
    pub cardinality: i64,
    pub is_translatable: bool,
    /// The settings that all its bundles share.
    pub settings: Value,
    /// This bundle's.
    pub instance: Value,
    /// Whether it has a text format in any bundle.
    pub is_formatted: bool,
}

impl OldField {
    /// Stands for something that was no field in the old site.
    pub(crate) fn plain(name: &str, kind: &str, instance: Value) -> Self {
        let (name, kind, is_formatted) =
            (name.into(), kind.into(), instance.flag("settings/text_processing"));
        Self {
            name,
            kind,
            cardinality: 1,
            is_translatable: false,
            settings: Value::Null,
            instance,
            is_formatted,
        }
    }
}

/// The pipelines of a bundle's fields, by their new names.
#[derive(Default)]
pub(crate) struct Pipelines {
    pub all: Map,
    /// Those that Entity Translation has in several languages.
    pub translatable: Map,
}

impl Draft {
    /// Adds the fields of a bundle.
    pub(crate) fn fields(&mut self, bundle: &Bundle) -> Result<Pipelines> {
        let mut pipelines = Pipelines::default();
        for old in self.old_fields(bundle)? {
            let Some((name, pipeline)) = self.add_field(bundle, &old)? else { continue };
            pipelines
                .translatable
                .extend(old.is_translatable.then(|| (name.clone(), pipeline.clone())));
            pipelines.all.insert(name, pipeline);
        }
        Ok(pipelines)
    }

    fn old_fields(&mut self, bundle: &Bundle) -> Result<Vec<OldField>> {
        let query = Query::new("field_config_instance", "i")
            .join("field_config", "f", "f.id = i.field_id")
            .columns("i", "bundle field_name data")
            .columns("f", "type cardinality translatable")
            .column("f", "data", "shared")
            .filter_with(
                "i.entity_type = ? AND i.deleted = 0 AND f.deleted = 0",
                &[bundle.entity_type],
            );
        let mut all = self.old.records(&query.sorted_by("field_name"))?;
        all.retain(|it| {
            !(self.old.has_module("title") && TITLE_FIELDS.contains(&&*it.text("field_name")))
        });
        let field = |row: &Map| {
            let mut twins = all.iter().filter(|it| it.at("field_name") == row.at("field_name"));
            OldField {
                name: row.text("field_name"),
                kind: row.text("type"),
                cardinality: row.int("cardinality"),
                is_translatable: row.flag("translatable"),
                settings: unpack(row.at("shared")).at("settings").clone(),
                instance: unpack(row.at("data")),
                // The Comment module brings this field, with a format.
                is_formatted: row.text("field_name") == "comment_body"
                    || twins.any(|it| unpack(it.at("data")).flag("settings/text_processing")),
            }
        };
        Ok(all.iter().filter(|it| it.text("bundle") == bundle.old).map(field).collect())
    }

    /// Adds a field, and gives its new name and its pipeline; none if it has no new type.
    pub(crate) fn add_field(
        &mut self,
        bundle: &Bundle,
        old: &OldField,
    ) -> Result<Option<(Text, Value)>> {
        let Some(mut new) = self.convert(old)? else {
            let (name, kind) = (&old.name, &old.kind);
            self.note(format!(
                "The field `{name}` is left out: Drupal has no type for this `{kind}`."
            ));
            return Ok(None);
        };
        let pipeline = new.pipeline.take();
        Ok(Some((self.place_field(bundle, old, new), pipeline)))
    }

    /// Adds what the new site lacks of a field, under a name that is free or fits, and gives that name.
    pub(crate) fn place_field(
        &mut self,
        bundle: &Bundle,
        old: &OldField,
        mut new: NewField,
    ) -> Text {
        let Bundle { entity_type, new: bundle_id, .. } = bundle;
        let storage_of = |name: &str| format!("field.storage.{entity_type}.{name}");
        let names =
            (0..).map(|tries| machine_name(&format!("{}{}", old.name, "_d7".repeat(tries))));
        let mut names = names.filter(|name| !BASE_FIELDS.contains(&&**name));
        let fits = |name: &Text| {
            self.config(&storage_of(name)).is_none_or(|it| new.fits_in(it, old.cardinality))
        };
        let name = names.find(fits).unwrap_or_default();
        if name != old.name {
            self.note(format!("The {entity_type} field `{}` becomes `{name}`.", old.name));
        }
        let (storage, id) = (storage_of(&name), format!("{entity_type}.{bundle_id}.{name}"));
        if let Some(existing) = self.config(&storage) {
            new.kind = NewField::of(&existing.text("type")).kind;
        }
        let config = format!("field.field.{id}");
        if self.config(&config).is_some() {
            return name;
        }
        self.need(new.kind.module);
        let module = if *entity_type == "taxonomy_term" { "taxonomy" } else { entity_type };
        let modules: Vec<_> =
            [module, new.kind.module].into_iter().filter(|it| *it != "core").collect();
        let settings = map!(
            "id": (format!("{entity_type}.{name}")), "field_name": name, "entity_type": entity_type,
            "type": (new.kind.name), "settings": (new.storage), "module": (new.kind.module), "locked": false,
            "cardinality": (old.cardinality), "translatable": true, "indexes": {},
            "persist_with_no_fields": false, "custom_storage": false,
        );
        self.add(&storage, tree!({"module": modules}), settings);
        let settings = map!(
            "id": id, "field_name": name, "entity_type": entity_type, "bundle": bundle_id,
            "label": (old.instance.text("label")), "description": (old.instance.text("description")),
            "required": (old.instance.flag("required")), "translatable": (self.is_translatable(bundle, old)),
            "default_value": (new.default), "default_value_callback": "", "settings": (new.settings),
            "field_type": (new.kind.name),
        );
        let needed: Vec<_> = [storage.into()].into_iter().chain(bundle.config.clone()).collect();
        self.add(&config, tree!({"config": needed}), settings);
        self.display(bundle, &name, &old.instance, new.kind);
        name
    }

    /// Where each translation was a node, it had values of its own in every field.
    fn is_translatable(&self, bundle: &Bundle, old: &OldField) -> bool {
        let mode =
            mig_php::to_int(&self.old.variable(&format!("language_content_type_{}", bundle.old)));
        old.is_translatable || (bundle.entity_type == "node" && mode != crate::nodes::BY_FIELDS)
    }
}
