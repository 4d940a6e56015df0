use std::sync::OnceLock;

use foldhash::HashMap;
use mig_core::{Build, Result, Text, Value};
use mig_php::{to_int, to_text};
use mig_process::{Halt, ProcessPlugin, Row};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Query;
use crate::site::text;
use crate::source::Location;

/// Where a [Drupal 7 site](drupal7.md) has a node for each language, turns the id of a translation, or
/// a path that starts `node/ID`, into that of its original. Any other value passes. It takes `key` and
/// `prefix` as the sources do.
///
/// ```yaml
/// process:
///   entity_id: {plugin: d7_original_node, source: nid}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// Gives the node's language instead, or null if it is not one of several.
    #[serde(default)]
    language: bool,
}

struct OriginalNode {
    location: Location,
    gives_language: bool,
    /// The original and the language of each node that has translations or is one.
    nodes: OnceLock<Result<HashMap<i64, (i64, Text)>>>,
}

pub(super) fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    let (location, gives_language) = (Location::new(build)?, options.language);
    Ok(Box::new(OriginalNode { location, gives_language, nodes: OnceLock::new() }))
}

impl OriginalNode {
    fn read(&self) -> Result<HashMap<i64, (i64, Text)>> {
        let (mut site, mut nodes) = (self.location.open()?.1, HashMap::default());
        let query = Query::new("node", "n").columns("n", "nid tnid language").filter("n.tnid <> 0");
        site.each(&query, |row| {
            nodes.insert(to_int(&row[0]), (to_int(&row[1]), text(&row[2]).into()));
        })?;
        Ok(nodes)
    }
}

impl ProcessPlugin for OriginalNode {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        let nodes = self.nodes.get_or_init(|| self.read()).as_ref().map_err(Clone::clone)?;
        let given = to_text(&value)?;
        let (start, rest) = given.strip_prefix("node/").map_or(("", &*given), |it| ("node/", it));
        let (id, end) =
            rest.split_at(rest.find('/').filter(|_| !start.is_empty()).unwrap_or(rest.len()));
        Ok(match id.parse().ok().and_then(|id| nodes.get(&id)) {
            found if self.gives_language => found.map(|(_, language)| language.clone()).into(),
            Some((original, _)) => format!("{start}{original}{end}").into(),
            None => value.clone(),
        })
    }
}
