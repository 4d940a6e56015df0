use mig_core::{Build, Result, Value};
use mig_process::{Halt, ProcessPlugin, Row};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Selection;

/// Removes nodes, or one attribute of each, from a document.
///
/// ```yaml
/// process:
///   body:
///     - {plugin: dom, method: import, source: body}
///     - {plugin: dom_remove, selector: //script}
///     - {plugin: dom_remove, selector: //p, mode: attribute, attribute: style}
///     - {plugin: dom, method: export}
/// input: {body: "<p style='color: red'>Hi</p><script>go()</script>"}
/// output: {body: "<p>Hi</p>"}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// An XPath 1.0 expression.
    selector: String,
    /// The most nodes to work on.
    limit: Option<usize>,
    /// What is removed; `element` by default.
    mode: Option<Mode>,
    /// The attribute's name, for the mode `attribute`.
    attribute: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Element,
    Attribute,
}

struct Remove {
    selection: Selection,
    attribute: Option<String>,
}

pub fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    let selection = Selection::new(build, "selector", &options.selector, options.limit)?;
    let unnamed = || build.invalid("mode", "this mode needs the option `attribute`");
    let attribute = match options.mode {
        Some(Mode::Attribute) => Some(options.attribute.ok_or_else(unnamed)?),
        Some(Mode::Element) | None => None,
    };
    Ok(Box::new(Remove { selection, attribute }))
}

impl ProcessPlugin for Remove {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        let (mut document, nodes) = self.selection.open(&value)?;
        for node in nodes {
            match &self.attribute {
                Some(name) => document.remove_attribute(node, name),
                None => document.remove(node),
            }
        }
        Ok(value.clone())
    }
}
