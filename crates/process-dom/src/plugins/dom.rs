use mig_core::{Build, Result, Value};
use mig_process::{Halt, ProcessPlugin, Row};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Document, Syntax};

/// Turns markup into a document for the other `dom_` plugins, and a document back into HTML.
///
/// ```yaml
/// process:
///   body:
///     - {plugin: dom, method: import, source: body}
///     - {plugin: dom, method: export}
/// input: {body: "<UL><li>fish & chips</UL>"}
/// output: {body: "<ul><li>fish &amp; chips</li></ul>"}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Dom {
    /// Which way it goes.
    method: Method,
    /// How the markup is read; `html` by default.
    #[serde(default)]
    import_method: Syntax,
    /// The markup is a fragment, and only the body is exported. True by default.
    non_root: Option<bool>,
    /// Has no effect: the value is text already.
    #[serde(rename = "encoding")]
    _encoding: Option<Value>,
    /// Has no effect.
    #[serde(rename = "version")]
    _version: Option<Value>,
    /// Has no effect: HTML is repaired without a message, and broken XML fails the row.
    #[serde(rename = "log_messages")]
    _log_messages: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Method {
    Import,
    Export,
}

pub fn build(dom: Dom, _: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    Ok(Box::new(dom))
}

impl ProcessPlugin for Dom {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        let is_fragment = self.non_root.unwrap_or(true);
        if let Method::Import = self.method {
            let markup = value.as_str().ok_or_else(|| Halt::expected("text", &value))?;
            return Ok(Document::parse(markup, self.import_method, is_fragment)?.into_value());
        }
        let document =
            Document::within(&value).ok_or_else(|| Halt::expected("a DOM document", &value))?;
        Ok(if is_fragment {
            document.inner_html(document.body()).into()
        } else {
            document.outer_html(Document::ROOT).into()
        })
    }
}
