use foldhash::HashSet;
use mig_core::{Build, Result, Source, Text};
use mig_php::{is_empty, to_int};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::batch::Record;
use crate::fields::{Fields, Owner};
use crate::site::text;
use crate::source::{Reading, integer, source, string};
use crate::{Query, Site};

/// The nodes of a [Drupal 7 site](drupal7.md) at their current revision, with their fields, by `nid`.
///
/// ```yaml
/// source: {plugin: d7_node, node_type: article}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Current {
    /// Only these content types.
    #[serde(default)]
    node_type: Vec<Text>,
    /// Gives the nodes that translate another, in place of all the others.
    #[serde(default)]
    translations: bool,
}

/// The revisions of a [Drupal 7 site](drupal7.md)'s nodes, other than the current ones, by `vid`.
///
/// ```yaml
/// source: {plugin: d7_node_revision, node_type: article}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Revisions {
    /// Only these content types.
    #[serde(default)]
    node_type: Vec<Text>,
    /// Gives those of the nodes that translate another, in place of all the others.
    #[serde(default)]
    translations: bool,
}

/// Every revision and translation of a [Drupal 7 site](drupal7.md)'s nodes, oldest first, by `nid`, `vid` and `language`.
///
/// ```yaml
/// source: {plugin: d7_node_complete, node_type: article}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Complete {
    /// Only these content types.
    #[serde(default)]
    node_type: Vec<Text>,
    /// Leaves out the revisions that are newer than the current one, which would otherwise take its
    /// place. Drupal has no such option.
    #[serde(default)]
    skip_pending: bool,
    /// Gives the current revision the values that the old site shows, from `field_data_*`, which some
    /// sites lack in `field_revision_*`. Drupal has no such option.
    #[serde(default)]
    current_values: bool,
}

/// The value of `language_content_type_TYPE` under Entity Translation.
pub(super) const BY_FIELDS: i64 = 4;

pub(super) fn current(options: Current, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    source(build, "node", [integer("nid")], move |site| {
        let query = nodes("n.vid = nr.vid").filter(translations(options.translations));
        with_fields(site, query, &options.node_type)
    })
}

pub(super) fn revision(options: Revisions, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    source(build, "node", [integer("vid")], move |site| {
        let query = nodes("n.nid = nr.nid AND n.vid <> nr.vid");
        with_fields(site, query.filter(translations(options.translations)), &options.node_type)
    })
}

pub(super) fn complete(options: Complete, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    build.accept(&build.config(), &["translations"]);
    source(build, "node", [integer("nid"), integer("vid"), string("language")], move |site| {
        let pending = if options.skip_pending { " AND nr.vid <= n.vid" } else { "" };
        let mut query = nodes(&format!("n.nid = nr.nid{pending}"));
        if options.current_values {
            query = query.column("n", "vid", "current_vid");
        }
        if site.has_table("entity_translation_revision") {
            // Drupal tests the type after the join, and so loses a node that shares its ids.
            let on =
                "etr.entity_type = 'node' AND etr.entity_id = nr.nid AND etr.revision_id = nr.vid";
            query = query
                .left_join("entity_translation_revision", "etr", on)
                .columns("etr", "entity_type entity_id revision_id source");
            for column in ["language", "translate", "uid", "status", "created", "changed"] {
                query = query.column("etr", column, &format!("etr_{column}"));
            }
        }
        with_fields(site, query.sorted_by("vid etr_language"), &options.node_type)
    })
}

fn nodes(on: &str) -> Query {
    Query::new("node_revision", "nr")
        .join("node", "n", on)
        .left_join("node", "nt", "nt.nid = n.tnid")
        .columns(
            "n",
            "nid type language status created changed comment promote sticky tnid translate",
        )
        .columns("nr", "vid title log timestamp")
        .column("n", "uid", "node_uid")
        .column("nr", "uid", "revision_uid")
        .column("nt", "language", "source_langcode")
}

fn translations(wanted: bool) -> &'static str {
    if wanted { "n.tnid <> 0 AND n.tnid <> n.nid" } else { "n.tnid = 0 OR n.tnid = n.nid" }
}

/// How the nodes of a type are translated.
pub(super) fn translation_mode(site: &Site, node_type: &str) -> i64 {
    to_int(&site.variable(&format!("language_content_type_{node_type}")))
}

/// The node types for which Entity Translation keeps `fields` in several languages.
pub(super) fn translated_types(site: &mut Site, fields: &Fields) -> Result<HashSet<Text>> {
    if !fields.is_translated {
        return Ok(HashSet::default());
    }
    let types = site.rows(&Query::new("node", "n").columns("n", "type").distinct())?;
    let names = types.iter().map(|row| Text::from(text(&row[0])));
    Ok(names.filter(|name| translation_mode(site, name) == BY_FIELDS).collect())
}

fn with_fields(site: &mut Site, query: Query, types: &[Text]) -> Result<Reading> {
    let mut fields = Fields::of(site, "node", types)?;
    let (names, translated) = (fields.names(), translated_types(site, &fields)?);
    let reading = Reading::new(query.among("n.type", types), "", move |site, batch| {
        let originals = fields.originals(site, batch.ids("nid"))?;
        fields.fill(site, batch, |mut node| {
            let (id, is_translation) = (node.int("nid"), adopt_translation(&mut node));
            if node.int("tnid") == 0 {
                node.copy("nid", "tnid");
            }
            let language = translated.contains(node.text("type")).then(|| {
                let original = originals.get(&id).filter(|_| !is_translation);
                original.cloned().unwrap_or_else(|| node.text("language").into())
            });
            Owner {
                bundle: node.text("type").into(),
                id,
                revision: (node.get("vid") != node.get("current_vid")).then(|| node.int("vid")),
                language,
            }
        })
    });
    Ok(reading.adding(names))
}

/// Gives a row the language, author and times of its Entity Translation, and says if it has one.
fn adopt_translation(node: &mut Record<'_>) -> bool {
    if !node.get("etr_language").is_null() {
        node.copy("etr_language", "language");
    }
    let has_translation = !is_empty(node.get("etr_created"));
    if has_translation {
        node.copy("etr_created", "created");
        node.copy("etr_changed", "timestamp");
        node.copy("etr_uid", "revision_uid");
        node.copy("source", "source_langcode");
    }
    has_translation
}
