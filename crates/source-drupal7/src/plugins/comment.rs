use mig_core::{Build, Result, Source, Text};
use schemars::JsonSchema;
use serde::Deserialize;

use super::node::translated_types;
use crate::batch::Record;
use crate::fields::{Fields, Owner};
use crate::source::{Reading, integer, source};

/// The comments of a [Drupal 7 site](drupal7.md) with their fields, oldest first, by `cid`. It adds
/// `node_type` and `comment_type`.
///
/// ```yaml
/// source: {plugin: d7_comment}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// Only those on nodes of these types. Drupal has no such option.
    #[serde(default)]
    node_type: Vec<Text>,
}

pub(super) fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    source(build, "comment", [integer("cid")], move |site| {
        let query = site
            .all_of("comment", "c")?
            .join("node", "n", "n.nid = c.nid")
            .column("n", "type", "node_type")
            .among("n.type", &options.node_type);
        let mut fields = Fields::of(site, "comment", &[])?;
        let (names, translated) = (fields.names(), translated_types(site, &fields)?);
        let reading =
            Reading::new(query.sorted_by("created"), "comment_type", move |site, batch| {
                let originals = fields.originals(site, batch.ids("cid"))?;
                fields.fill(site, batch, |mut comment| {
                    let id = comment.int("cid");
                    let language = translated.contains(comment.text("node_type")).then(|| {
                        originals
                            .get(&id)
                            .cloned()
                            .unwrap_or_else(|| comment.text("language").into())
                    });
                    Owner { bundle: add_type(&mut comment), id, revision: None, language }
                })
            });
        Ok(reading.adding(names))
    })
}

/// Sets a comment's bundle, and returns it.
pub(super) fn add_type(comment: &mut Record<'_>) -> Text {
    let bundle = Text::from("comment_node_") + comment.text("node_type");
    comment.set("comment_type", bundle.clone());
    bundle
}
