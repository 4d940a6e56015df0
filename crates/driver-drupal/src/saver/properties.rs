//! What each of a migration's properties sets in an entity, settled before the first row.

use std::sync::Arc;

use mig_core::{Error, Result, Text, Value};
use mig_php::array;
use mig_sql::Connection;
use mig_store::{EntityDestination, Property};

use crate::hooks::alias;
use crate::modules::needs_hooks;
use crate::site::{Bundle, Field, Kind, Site};

/// Where a property's value goes.
#[derive(Clone, Copy)]
pub(crate) enum Goal {
    /// The field with this index.
    Field(usize),
    /// A field that Drupal computes.
    Computed(&'static str),
    Nothing,
}

pub(crate) struct Mapping {
    pub name: Text,
    pub goal: Goal,
    /// The paths within it that are written over in an entity that exists. An empty path is all of it.
    pub overwritten: Vec<Vec<Text>>,
    /// Whether null empties the field of an entity that exists.
    pub is_cleared: bool,
    /// Whether empty text counts as null, since the field must have a value and has a default.
    is_key: bool,
}

impl Mapping {
    /// The value to set, if any.
    pub(crate) fn take(&self, value: &mut Value, is_new: bool) -> Option<Value> {
        match (value.take(), self.overwritten.as_slice()) {
            (value, _) if self.is_key && mig_php::is_empty(&value) => None,
            (Value::Null, _) if is_new || !self.is_cleared => None,
            (value, _) if is_new => Some(value),
            (_, []) => None,
            (value, paths) if paths.iter().any(Vec::is_empty) => Some(value),
            (value, paths) => {
                let mut kept = Value::Null;
                paths.iter().for_each(|path| {
                    array::set_path(&mut kept, path, array::get_path(&value, path).cloned().into())
                });
                Some(kept)
            }
        }
    }
}

pub(super) fn map(
    site: &Site,
    db: &mut dyn Connection,
    kind: &Arc<Kind>,
    destination: &EntityDestination,
    properties: &[Property],
    warnings: &mut Vec<Error>,
) -> Result<Vec<Mapping>> {
    let options = &destination.options;
    let is_set = |name: Option<&str>| properties.iter().find(|it| Some(it.name.as_str()) == name);
    // Only where no row can name another is it known which bundle the rows have.
    let only =
        options.default_bundle.as_ref().filter(|_| is_set(kind.key_name("bundle")).is_none());
    let only = only.map(|name| site.bundle(db, kind, name)).transpose()?;
    let is_moderated =
        only.as_ref().map_or(site.has_module("content_moderation"), |it| it.workflow.is_some());
    let mut mappings = Vec::new();
    for property in properties {
        let field = kind.fields.get(&property.name);
        let goal = match (field, property.name.as_str()) {
            (Some(_), "taxonomy_forums") if site.has_module("forum") => {
                return Err(needs_hooks("the module forum has to index each topic as it is saved")
                    .at(&property.place));
            }
            (Some(field), _) if is_kept_by_storage(kind, field) => Goal::Nothing,
            (Some(field), _) => Goal::Field(field.index),
            (None, "path") if alias::path_of(site, db, kind)?.is_some() => Goal::Computed("path"),
            (None, "moderation_state") if is_moderated => Goal::Computed("moderation_state"),
            _ => Goal::Nothing,
        };
        if !matches!(goal, Goal::Computed(_)) {
            warnings.extend(
                misfit(kind, only.as_deref(), field, property).map(|it| it.at(&property.place)),
            );
        }
        let paths = options
            .overwrite_properties
            .iter()
            .map(|it| it.split('/').map(Text::from).collect::<Vec<_>>());
        let mut overwritten: Vec<_> =
            paths.filter(|path| path[0] == property.name).map(|path| path[1..].to_vec()).collect();
        overwritten.extend(options.overwrite_properties.is_empty().then(Vec::new));
        let keys = &kind.keys;
        let is_key = field.and_then(Field::cell).is_some_and(|it| {
            [Some(keys.id), keys.revision, keys.uuid, keys.langcode].contains(&Some(it))
        });
        let is_cleared =
            property.parts.is_empty() && !field.is_some_and(|it| must_keep_a_value(kind, it));
        mappings.push(Mapping {
            name: property.name.clone(),
            goal,
            overwritten,
            is_cleared,
            is_key,
        });
    }
    if let (Some(workflow), Some(status), None) = (
        only.as_ref().and_then(|it| it.workflow.as_ref()),
        is_set(kind.key_name("published")),
        is_set(Some("moderation_state")),
    ) {
        let warning = format!(
            "the workflow `{}` overrules `{}`: a new entity is `{}`",
            workflow.id, status.name, workflow.initial
        );
        warnings.push(Error::config(warning).with_hint("set `moderation_state`").at(&status.place));
    }
    Ok(mappings)
}

fn is_kept_by_storage(kind: &Kind, field: &Field) -> bool {
    let keys = &kind.keys;
    field.cell().is_some()
        && [keys.bundle, keys.default_langcode, keys.revision_default].contains(&field.cell())
}

/// Whether the field has a default, and a column that cannot be null. Drupal would fail to empty it.
fn must_keep_a_value(kind: &Kind, field: &Field) -> bool {
    let is_required = kind
        .current
        .iter()
        .any(|it| it.table.column(&field.name).is_some_and(|column| column.required));
    is_required && field.cell() != kind.keys.owner && kind.key_name("label") != Some(&field.name)
}

/// A warning, if the property or a part of it would be dropped.
fn misfit(
    kind: &Kind,
    bundle: Option<&Bundle>,
    field: Option<&Field>,
    property: &Property,
) -> Option<Error> {
    let has = |field: &&Field| bundle.is_none_or(|it| it.instances[field.index].is_some());
    let Some(field) = field.filter(has) else {
        let holder = bundle.map_or_else(
            || format!("`{}`", kind.name),
            |it| format!("the {} bundle `{}`", kind.name, it.name),
        );
        let warning = Error::config(format!(
            "{holder} has no field `{}`, so this is not saved",
            property.name
        ));
        let names = kind.fields.values().filter(has).map(|it| it.name.as_str());
        return (!property.scratch).then(|| warning.suggest(&property.name, names));
    };
    let is_unknown = |part: &&Text| {
        field.part(part).is_none() && array::integer_key(part).is_none() && field.ty != "map"
    };
    let part = property.parts.iter().find(is_unknown)?;
    let warning =
        Error::config(format!("`{}` has no property `{part}`, so that is not saved", field.name));
    Some(warning.suggest(part, field.parts.iter().map(|it| it.name.as_str())))
}
