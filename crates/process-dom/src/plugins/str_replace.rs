use mig_core::{Build, Result, Value};
use mig_php::{Matching, Replacer};
use mig_process::{Halt, ProcessPlugin, Row};
use schemars::JsonSchema;
use serde::Deserialize;

use super::subject::{AttributeOptions, Mode, Subjects};

/// Replaces text in an attribute, the name or the text of a document's elements.
///
/// ```yaml
/// process:
///   body:
///     - {plugin: dom, method: import, source: body}
///     - {plugin: dom_str_replace, mode: element, xpath: //b, search: b, replace: strong}
///     - {plugin: dom, method: export}
/// input: {body: "<b>Now</b>"}
/// output: {body: "<strong>Now</strong>"}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// An XPath 1.0 expression for the elements.
    xpath: String,
    /// What of each is changed.
    mode: Mode,
    /// Which attribute, for the mode `attribute`.
    attribute_options: Option<AttributeOptions>,
    /// What to look for.
    search: Value,
    /// What to put in its place.
    replace: Value,
    /// Ignore the case of ASCII letters.
    #[serde(default)]
    case_insensitive: bool,
    /// `search` is a PCRE pattern, as in `str_replace`.
    #[serde(default)]
    regex: bool,
}

struct StrReplace {
    subjects: Subjects,
    replacer: Replacer,
}

pub fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    let Options { xpath, mode, attribute_options, search, replace, case_insensitive, regex } =
        options;
    if search.to_string().is_empty() || replace.is_null() {
        return Err(build.invalid("search", "both `search` and `replace` are needed"));
    }
    let replacer =
        Replacer::new(&search, &replace, Matching::from_options(regex, case_insensitive));
    Ok(Box::new(StrReplace {
        replacer: replacer.map_err(|error| build.invalid("search", error.message()))?,
        subjects: Subjects::new(build, &xpath, mode, attribute_options)?,
    }))
}

impl ProcessPlugin for StrReplace {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        self.subjects
            .rewrite(value, |subject| Ok(Some(self.replacer.replace_text(subject)?.into())))
    }
}
