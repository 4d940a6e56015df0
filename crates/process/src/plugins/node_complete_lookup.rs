use mig_core::{Build, Result, Value};
use mig_php::array;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Picks from the `[node id, revision id, language]` that a lookup in a `node_complete` migration gives:
/// the node id, the revision id, or for a translation `[node id, language]` (null if the language is
/// `und`). Any other value passes.
///
/// ```yaml
/// process:
///   nid: {plugin: node_complete_node_lookup, source: [n, v, l]}
///   vid: {plugin: node_complete_node_revision_lookup, source: [n, v, l]}
///   translation: {plugin: node_complete_node_translation_lookup, source: [n, v, l]}
/// input: {n: 4, v: 9, l: fr}
/// output: {nid: 4, vid: 9, translation: [4, fr]}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {}

enum Part {
    Node,
    Revision,
    Translation,
}

pub fn build(_: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    Ok(Box::new(match build.name().as_str() {
        "node_complete_node_revision_lookup" => Part::Revision,
        "node_complete_node_translation_lookup" => Part::Translation,
        _ => Part::Node,
    }))
}

impl ProcessPlugin for Part {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        if array::len(&value) != 3 {
            return Ok(value);
        }
        let part = |key| Value::from(array::get(&value, key).cloned());
        Ok(match self {
            Self::Node => part("0"),
            Self::Revision => part("1"),
            Self::Translation if part("2").as_str() == Some("und") => Value::Null,
            Self::Translation => vec![part("0"), part("2")].into(),
        })
    }
}
