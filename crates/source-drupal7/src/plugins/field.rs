use mig_core::{Build, Map, Result, Schema, Source, Text, Value};
use mig_php::{array, equal, is_empty, to_int};
use schemars::JsonSchema;
use serde::Deserialize;

use super::node::{BY_FIELDS, translation_mode};
use crate::batch::Record;
use crate::source::{Reading, source, string};
use crate::{Query, Site, unpack};

/// The active fields of a [Drupal 7 site](drupal7.md), by `field_name` and `entity_type`. It adds every
/// key of the serialized `data`, and `instances`.
///
/// ```yaml
/// source: {plugin: d7_field}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Storages {}

/// The fields of each bundle of a [Drupal 7 site](drupal7.md), by `entity_type`, `bundle` and
/// `field_name`. It adds every key of the serialized `data`, `instances` and `field_definition`.
///
/// ```yaml
/// source: {plugin: d7_field_instance, entity_type: node, bundle: article}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Instances {
    /// Only those of this entity type.
    entity_type: Option<Text>,
    /// Only those of this bundle of it.
    bundle: Option<Text>,
}

/// The value of `language_content_type_TYPE` when each translation is a node.
const BY_NODES: i64 = 2;

fn in_use(site: &Site, query: Query) -> Query {
    let query = query
        .filter("fc.active = 1 AND fc.storage_active = 1 AND fc.deleted = 0 AND fci.deleted = 0");
    if !site.has_module("title") {
        return query;
    }
    query.filter(
        "fc.field_name NOT IN ('title_field', 'name_field', 'description_field', 'subject_field')",
    )
}

fn every_row(site: &mut Site, table: &str) -> Result<Vec<Map>> {
    let query = site.all_of(table, "t")?;
    site.records(&query.sorted_by("id"))
}

/// Those of `rows` that agree with `row` in these columns.
fn alike(rows: &[Map], row: &Record<'_>, columns: &[&str]) -> Vec<Value> {
    let agrees = |other: &&Map| columns.iter().all(|&name| other[name] == *row.get(name));
    rows.iter().filter(agrees).map(|it| it.clone().into()).collect()
}

fn spread_data(row: &mut Record<'_>) {
    for (key, value) in array::into_map(unpack(row.get("data"))) {
        row.set(&key, value);
    }
}

pub(super) fn storage(_: Storages, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    source(build, "field_sql_storage", [string("field_name"), string("entity_type")], |site| {
        let query = site
            .all_of("field_config", "fc")?
            .join("field_config_instance", "fci", "fci.field_id = fc.id")
            .columns("fci", "entity_type");
        let instances = every_row(site, "field_config_instance")?;
        let reading = Reading::new(in_use(site, query.distinct()), "instances", move |_, batch| {
            for mut field in batch.records() {
                spread_data(&mut field);
                field.set("instances", alike(&instances, &field, &["field_name", "entity_type"]));
            }
            Ok(())
        });
        Ok(reading.adding([Schema::REST.into()]))
    })
}

pub(super) fn instance(options: Instances, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    let key = ["entity_type", "bundle", "field_name"].map(string);
    source(build, "field", key, move |site| {
        let bundle = options.entity_type.as_ref().and(options.bundle.clone());
        let query = site
            .all_of("field_config_instance", "fci")?
            .join("field_config", "fc", "fc.id = fci.field_id")
            .columns("fc", "type translatable")
            .among("fci.entity_type", options.entity_type.as_slice())
            .among("fci.bundle", bundle.as_slice());
        let query = in_use(site, query);
        let instances = site.records(&query.clone().sorted_by("id"))?;
        let fields = every_row(site, "field_config")?;
        let reading = Reading::new(query, "instances field_definition", move |site, batch| {
            for mut row in batch.records() {
                row.set("instances", alike(&instances, &row, &["field_id"]));
                let field = fields.iter().find(|field| field["id"] == *row.get("field_id"));
                let data = field.map(|field| unpack(&field["data"])).unwrap_or_default();
                spread_data(&mut row);
                row.set("field_definition", field.cloned());
                row.set("translatable", translatable(site, &row, &data));
                add_targets(site, &mut row, array::get(&data, "settings").unwrap_or(&Value::Null))?;
            }
            Ok(())
        });
        Ok(reading.adding([Schema::REST.into()]))
    })
}

fn translatable(site: &Site, row: &Record<'_>, field_data: &Value) -> Value {
    let bundle = row.text("bundle");
    if site.variable_lists(&format!("i18n_sync_node_type_{bundle}"), row.text("field_name")) {
        return false.into();
    }
    if row.text("entity_type") != "node" {
        return array::get(field_data, "translatable").cloned().into();
    }
    let mode = translation_mode(site, bundle);
    (mode == BY_NODES || (mode == BY_FIELDS && !is_empty(row.get("translatable")))).into()
}

/// Adds the vocabularies or roles that a reference field allows.
fn add_targets(site: &mut Site, row: &mut Record<'_>, settings: &Value) -> Result<()> {
    let setting = |name| array::values(array::get(settings, name).unwrap_or(&Value::Null));
    match row.text("type") {
        "taxonomy_term_reference" => {
            let names = setting("allowed_values").filter_map(|it| array::get(it, "vocabulary"));
            let mut allowed = every_row(site, "taxonomy_vocabulary")?;
            let has_modes = allowed.iter().any(|it| it.contains_key("i18n_mode"));
            allowed.retain(|it| names.clone().any(|name| *name == it["machine_name"]));
            let id = |it: &Map| {
                let alone = Map::from_iter([("vid".into(), it["vid"].clone())]);
                (it["vid"].to_string().into(), alone.into())
            };
            row.set("allowed_vid", array::from_map(allowed.iter().map(id).collect()));
            if has_modes {
                let is_translated = |it: &Map| matches!(to_int(&it["i18n_mode"]), 2 | 4);
                row.set("translatable", allowed.iter().any(is_translated));
            }
        }
        "user_reference" if setting("referenceable_roles").next().is_some() => {
            let mut roles = every_row(site, "role")?;
            roles.retain(|role| setting("referenceable_roles").any(|id| equal(id, &role["rid"])));
            row.set("roles", Value::List(roles.into_iter().map(Into::into).collect()));
        }
        _ => {}
    }
    Ok(())
}
