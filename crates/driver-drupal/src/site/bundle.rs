//! A bundle: which fields it has, and what a new entity of it starts with.

use std::sync::Arc;

use mig_core::{Result, Text, Value};
use mig_php::{Function, Timezone, array};
use mig_sql::Connection;

use super::{Dig, Field, Kind, Site};
use crate::entity::Translation;
use crate::items;

/// A field as one bundle has it.
pub(crate) struct Instance {
    /// Its configuration, or the base field's definition.
    pub definition: Value,
    pub is_translatable: bool,
    /// Which of a translation's lists holds its items, if it has tables of its own.
    pub list: Option<usize>,
    /// The parts of its items that are alike in every translation, though the field is translatable.
    pub synchronized: Vec<usize>,
}

/// The content moderation that applies to a bundle.
pub(crate) struct Workflow {
    pub id: Text,
    /// The state of a new entity that names none.
    pub initial: Text,
    /// Each state, and whether it is published.
    pub states: Vec<(Text, bool)>,
}

pub(crate) struct Bundle {
    pub kind: Arc<Kind>,
    pub name: Text,
    /// By the index of the field.
    pub instances: Vec<Option<Instance>>,
    /// The index of the field for each of a translation's lists.
    pub lists: Vec<usize>,
    /// For each cell, whether each translation has its own.
    pub translated: Vec<bool>,
    /// The default values.
    pub template: Translation,
    /// The cells that start as the current time.
    pub stamped: Vec<usize>,
    pub workflow: Option<Workflow>,
    /// Whether a change to what is not translated counts only as one of the original language.
    pub original_owns_shared: bool,
}

impl Bundle {
    pub(super) fn read(
        site: &Site,
        db: &mut dyn Connection,
        kind: &Arc<Kind>,
        name: &str,
    ) -> Result<Self> {
        let full_name = format!("{}.{name}", kind.name);
        let configured = site.configs(db, &format!("field.field.{full_name}."))?;
        let overrides = site.configs(db, &format!("core.base_field_override.{full_name}."))?;
        let languages = site.config(db, &format!("language.content_settings.{full_name}"))?;
        let is_rule =
            |it: &&str| ["site_default", "current_interface", "authors_default"].contains(it);
        let langcode =
            languages.text("default_langcode").filter(|it| !is_rule(it)).unwrap_or(&site.langcode);
        let translation = languages.at("third_party_settings/content_translation");
        let is_translated = site.has_module("content_translation") && translation.is("enabled");
        let workflow = workflow(site, db, &kind.name, name)?;
        let (instances, lists, stamped) = Default::default();
        let mut bundle = Self {
            kind: kind.clone(),
            name: name.into(),
            instances,
            lists,
            translated: vec![false; kind.width],
            template: Translation { cells: vec![Value::Null; kind.width], lists: Vec::new() },
            stamped,
            original_owns_shared: is_translated
                && (workflow.is_some()
                    || translation.is("bundle_settings/untranslatable_fields_hide")),
            workflow,
        };
        let definition_of = |field: &Field| {
            configured
                .get(&field.name)
                .or(overrides.get(&field.name))
                .or(field.base.as_ref())
                .cloned()
        };
        let fields: Vec<_> = kind.fields.values().map(|it| (it, definition_of(it))).collect();
        let own = fields.iter().filter(|(_, definition)| definition.is_some());
        site.describe(db, own.flat_map(|(field, _)| field.table_names()).map(Text::as_str))?;
        for (field, definition) in fields {
            let mut instance =
                definition.map(|it| bundle.add(site, db, field, it, langcode)).transpose()?;
            if let Some(instance) =
                instance.as_mut().filter(|it| is_translated && it.is_translatable)
            {
                instance.synchronized = synchronized(field, &instance.definition);
            }
            bundle.instances.push(instance);
        }
        let keys = &kind.keys;
        keys.bundle.into_iter().for_each(|cell| bundle.template.cells[cell] = name.into());
        [keys.langcode, keys.default_langcode, keys.affected]
            .into_iter()
            .flatten()
            .for_each(|cell| bundle.translated[cell] = true);
        Ok(bundle)
    }

    fn add(
        &mut self,
        site: &Site,
        db: &mut dyn Connection,
        field: &Field,
        definition: Value,
        langcode: &str,
    ) -> Result<Instance> {
        self.kind.describe(site, db, field)?;
        let is_translatable = field.is_translatable && definition.is("translatable");
        let default = match definition.at("default_value") {
            _ if self.kind.name == "comment" && field.name == "status" => {
                crate::hooks::comment::is_approved(site, db)?.into()
            }
            given if array::len(given) > 0 => literal_default(site, db, field, given.clone())?,
            _ if field.ty == "language" => langcode.into(),
            // drush runs as the anonymous user, whom Drupal does not make the owner of a file.
            _ if (definition.is("default_value_callback") || field.name == "uid")
                && field.target_type() == Some("user")
                && self.kind.name != "file" =>
            {
                0.into()
            }
            _ => Value::Null,
        };
        // A default that the column cannot hold is none, and not every row's fault.
        let default = items::from_value(db.dialect(), field, default).unwrap_or_default();
        let list = field.cell().is_none().then_some(self.lists.len());
        if let Some(first) = field.cell() {
            self.translated[first..][..field.parts.len()].fill(is_translatable);
            self.template.cells[first..][..default.len()].clone_from_slice(&default);
            self.stamped.extend(matches!(&*field.ty, "created" | "changed").then_some(first));
        } else {
            self.lists.push(field.index);
            self.template.lists.push(default);
        }
        Ok(Instance { definition, is_translatable, list, synchronized: Vec::new() })
    }

    /// Whether each translation has its own items in a field.
    pub(crate) fn translates(&self, field: &Field) -> bool {
        self.instances[field.index].as_ref().is_some_and(|it| it.is_translatable)
    }

    /// The fields that it has.
    pub(crate) fn fields(&self) -> impl Iterator<Item = (&Field, &Instance)> {
        self.kind
            .fields
            .values()
            .zip(&self.instances)
            .filter_map(|(field, it)| Some((field, it.as_ref()?)))
    }
}

/// The parts of a field that are not translated. Configuration lists them in groups, each named
/// after its one part, but for an image's `file`. If that is translated, everything is.
fn synchronized(field: &Field, definition: &Value) -> Vec<usize> {
    let groups = definition.at("third_party_settings/content_translation/translation_sync");
    let is_shared = |group: &str| array::get(groups, group).is_some_and(mig_php::is_empty);
    let is_part_shared = |index: &usize| match &*field.parts[*index].name {
        _ if field.ty == "image" && groups.is("file") => false,
        "target_id" | "width" | "height" if field.ty == "image" => is_shared("file"),
        name => is_shared(name),
    };
    (0..field.parts.len()).filter(is_part_shared).collect()
}

/// Configuration names a default entity by its uuid, and a default date by a phrase.
fn literal_default(
    site: &Site,
    db: &mut dyn Connection,
    field: &Field,
    mut items: Value,
) -> Result<Value> {
    for item in array::values_mut(&mut items) {
        if let (Some(uuid), Some(target)) = (item.text("target_uuid"), field.target_type()) {
            *item = id_of_uuid(site, db, target, uuid)?;
        }
        for (phrase, property) in [("default_date", "value"), ("default_end_date", "end_value")] {
            let Some(phrase) = item.text(phrase).map(Value::from) else { continue };
            let is_day = field.settings.text("datetime_type") == Some("date");
            let zone = if is_day { Timezone::parse(&site.timezone)? } else { Timezone::default() };
            let time = Function::find("strtotime")?.call(&mut [phrase], &zone)?;
            let format = if is_day { "Y-m-d" } else { r"Y-m-d\TH:i:s" };
            array::set_path(
                item,
                &[property.into()],
                Function::find("date")?.call(&mut [format.into(), time], &zone)?,
            );
        }
    }
    Ok(items)
}

fn id_of_uuid(
    site: &Site,
    db: &mut dyn Connection,
    entity_type: &str,
    uuid: &str,
) -> Result<Value> {
    if let Some(all) = site.config_entities(db, entity_type)? {
        return Ok(all
            .iter()
            .find(|(_, it)| it.text("uuid") == Some(uuid))
            .map(|(id, _)| id.clone())
            .into());
    }
    let (kind, dialect) = (site.kind(db, entity_type)?, db.dialect());
    let (id, table) =
        (dialect.quote(&kind.base().columns[0].name), dialect.table(&kind.base().name));
    let column = dialect.quote(kind.key_name("uuid").unwrap_or("uuid"));
    db.value(
        &format!("SELECT {id} FROM {table} WHERE {column} = {}", dialect.placeholder(1)),
        &[uuid.into()],
    )
}

fn workflow(
    site: &Site,
    db: &mut dyn Connection,
    kind: &str,
    bundle: &str,
) -> Result<Option<Workflow>> {
    let workflows = site.configs(db, "workflows.workflow.")?;
    let applies = |(_, workflow): &(&Text, &Value)| {
        let mut bundles = array::values(workflow.at("type_settings/entity_types").at(kind));
        workflow.text("type") == Some("content_moderation")
            && bundles.any(|it| it.as_str() == Some(bundle))
    };
    Ok(workflows.iter().find(applies).map(|(id, workflow)| Workflow {
        id: id.clone(),
        initial: workflow.text("type_settings/default_moderation_state").unwrap_or("draft").into(),
        states: array::entries(workflow.at("type_settings/states"))
            .map(|(name, it)| (name, it.is("published")))
            .collect(),
    }))
}
