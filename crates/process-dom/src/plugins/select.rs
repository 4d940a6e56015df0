use mig_core::{Build, Result, Value};
use mig_process::{Halt, ProcessPlugin, Row};
use mig_xpath::Node;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Selection;

/// Gives a list with the text of each node that an XPath finds in a document.
///
/// ```yaml
/// process:
///   images:
///     - {plugin: dom, method: import, source: body}
///     - {plugin: dom_select, selector: //img/@src}
/// input: {body: "<img src=a.png><p><img src=b.png>"}
/// output: {images: [a.png, b.png]}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// An XPath 1.0 expression.
    selector: String,
    /// The most nodes to take.
    limit: Option<usize>,
}

struct Select(Selection);

pub fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    Ok(Box::new(Select(Selection::new(build, "selector", &options.selector, options.limit)?)))
}

impl ProcessPlugin for Select {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        let (document, nodes) = self.0.open(&value)?;
        Ok(Value::List(nodes.iter().map(|&id| document.node(id).string_value().into()).collect()))
    }
}
