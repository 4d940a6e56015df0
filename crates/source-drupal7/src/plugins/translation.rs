//! What the Entity Translation module keeps besides each entity's original.

use mig_core::{Build, Result, Source, Text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Query;
use crate::batch::Record;
use crate::fields::{Fields, Owner};
use crate::source::{Reading, integer, source, string};

/// The nodes of a [Drupal 7 site](drupal7.md) as Entity Translation has them in other languages, by
/// `entity_id` and `language`.
///
/// ```yaml
/// source: {plugin: d7_node_entity_translation, node_type: article}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Nodes {
    /// Only these content types.
    #[serde(default)]
    node_type: Vec<Text>,
}

/// The terms of a [Drupal 7 site](drupal7.md) as Entity Translation has them in other languages, by
/// `entity_id` and `language`.
///
/// ```yaml
/// source: {plugin: d7_taxonomy_term_entity_translation, bundle: tags}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Terms {
    /// Only the vocabularies with these machine names.
    #[serde(default)]
    bundle: Vec<Text>,
}

/// The comments of a [Drupal 7 site](drupal7.md) as Entity Translation has them in other languages, by
/// `entity_id` and `language`.
///
/// ```yaml
/// source: {plugin: d7_comment_entity_translation}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Comments {
    /// Only those on nodes of these types. Drupal has no such option.
    #[serde(default)]
    node_type: Vec<Text>,
}

/// The users of a [Drupal 7 site](drupal7.md) as Entity Translation has them in other languages, by
/// `entity_id` and `language`.
///
/// ```yaml
/// source: {plugin: d7_user_entity_translation}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Users {}

pub(super) fn node(options: Nodes, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    let extend = move |query: Query| {
        query
            .join("node", "n", "n.nid = et.entity_id")
            .join("node_revision", "nr", "nr.vid = et.revision_id")
            .columns("n", "type promote sticky")
            .columns("nr", "title log timestamp")
            .column("nr", "uid", "revision_uid")
            .column("n", "status", "node_status")
            .among("n.type", &options.node_type)
    };
    translations(build, "node", extend, |node| node.text("type").into())
}

pub(super) fn term(options: Terms, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    let extend = move |query: Query| {
        query
            .join("taxonomy_term_data", "td", "td.tid = et.entity_id")
            .join("taxonomy_vocabulary", "tv", "tv.vid = td.vid")
            .columns("td", "name description format")
            .columns("tv", "machine_name")
            .among("tv.machine_name", &options.bundle)
    };
    translations(build, "taxonomy_term", extend, |term| term.text("machine_name").into())
}

pub(super) fn comment(options: Comments, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    let extend = move |query: Query| {
        query
            .join("comment", "c", "c.cid = et.entity_id")
            .join("node", "n", "n.nid = c.nid")
            .columns("c", "subject")
            .column("c", "status", "comment_status")
            .column("n", "type", "node_type")
            .among("n.type", &options.node_type)
            .sorted_by("created")
    };
    translations(build, "comment", extend, super::comment::add_type)
}

pub(super) fn user(_: Users, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    translations(build, "user", |query| query, |_| "user".into())
}

fn translations(
    build: &mut Build<'_>,
    entity_type: &'static str,
    extend: impl Fn(Query) -> Query + Send + Sync + 'static,
    bundle: fn(&mut Record<'_>) -> Text,
) -> Result<Box<dyn Source>> {
    source(build, "entity_translation", [integer("entity_id"), string("language")], move |site| {
        let query = site.all_of("entity_translation", "et")?;
        let query = query.filter_with("et.entity_type = ? AND et.source <> ''", &[entity_type]);
        let mut fields = Fields::of(site, entity_type, &[])?;
        let names = fields.names();
        let added = if entity_type == "comment" { "comment_type" } else { "" };
        let reading = Reading::new(extend(query), added, move |site, batch| {
            fields.fill(site, batch, |mut row| Owner {
                bundle: bundle(&mut row),
                id: row.int("entity_id"),
                revision: (entity_type == "node").then(|| row.int("revision_id")),
                language: Some(row.text("language").into()),
            })
        });
        Ok(reading.adding(names))
    })
}
