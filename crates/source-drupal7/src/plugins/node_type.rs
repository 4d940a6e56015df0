use mig_core::{Build, Map, Result, Source, Value};
use mig_php::{array, is_empty, to_text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::batch::Record;
use crate::source::{Reading, source, string};
use crate::{Query, Site, unpack};

/// The content types of a [Drupal 7 site](drupal7.md), with the settings that it keeps in variables,
/// by `type`.
///
/// ```yaml
/// source: {plugin: d7_node_type}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {}

const ADDED: &str = "teaser_length node_preview options create_body body_label display_submitted
    available_menus parent";
const COMMENT_SETTINGS: &str = "comment comment_default_mode comment_default_per_page
    comment_anonymous comment_subject_field comment_preview comment_form_location";

pub(super) fn build(_: Options, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    source(build, "node", [string("type")], |site| {
        let bodies = Query::new("field_config_instance", "i")
            .columns("i", "bundle data")
            .filter("i.entity_type = 'node' AND i.field_name = 'body'");
        let bodies = if site.has_module("field") { site.rows(&bodies)? } else { Vec::new() };
        let added = format!("{ADDED} {COMMENT_SETTINGS}");
        Ok(Reading::new(site.all_of("node_type", "t")?, &added, move |site, batch| {
            for mut row in batch.records() {
                let body = bodies.iter().find(|body| body[0] == *row.get("type"));
                row.set("create_body", body.is_some());
                row.set(
                    "body_label",
                    body.and_then(|it| array::get(&unpack(&it[1]), "label").cloned()),
                );
                add_settings(site, &mut row)?;
            }
            Ok(())
        }))
    })
}

fn add_settings(site: &Site, row: &mut Record<'_>) -> Result<()> {
    let name = row.text("type").to_owned();
    let setting = |start: &str| site.find_variable(&format!("{start}_{name}"));
    row.set("teaser_length", site.find_variable("teaser_length").unwrap_or(600.into()));
    row.set("node_preview", site.find_variable("node_preview").unwrap_or(0.into()));
    let chosen = setting("node_options").unwrap_or(vec!["promote".into(), "sticky".into()].into());
    let option = |name: &str| {
        (name.into(), array::values(&chosen).any(|it| it.as_str() == Some(name)).into())
    };
    row.set("options", Map::from_iter(["promote", "sticky", "status", "revision"].map(option)));
    row.set("display_submitted", setting("node_submitted").unwrap_or(Value::Bool(true)));
    row.set("available_menus", setting("menu_options").filter(|it| !is_empty(it)));
    if let Some(parent) = setting("menu_parent").filter(|it| !is_empty(it)) {
        row.set("parent", format!("{}:", to_text(&parent)?));
    }
    if site.has_module("comment") {
        COMMENT_SETTINGS.split_whitespace().for_each(|name| row.set(name, setting(name)));
    }
    Ok(())
}
