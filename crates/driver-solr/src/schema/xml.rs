//! A schema's XML file, in the form that the schema API gives. Analysers are left out.

use mig_core::{Error, Result};
use roxmltree::{Document, Node};
use serde_json::{Value as Json, json};

pub(super) fn to_json(text: &str) -> Result<Json> {
    let document = Document::parse(text).map_err(|error| Error::config(error.to_string()))?;
    let root = document.root_element();
    let named = |tag: &'static str| {
        root.descendants().filter(move |node| node.tag_name().name().eq_ignore_ascii_case(tag))
    };
    let attributes =
        |node: Node<'_, '_>| node.attributes().map(|it| (it.name(), it.value())).collect::<Json>();
    let list = |tag| named(tag).map(attributes).collect::<Json>();
    Ok(json!({
        "version": root.attribute("version"),
        "uniqueKey": named("uniqueKey").find_map(|node| node.text()).map(str::trim),
        "fieldTypes": list("fieldType"),
        "fields": list("field"),
        "dynamicFields": list("dynamicField"),
        "copyFields": list("copyField"),
    }))
}
