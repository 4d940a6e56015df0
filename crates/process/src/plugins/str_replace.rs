use mig_core::{Build, Result, Value};
use mig_php::{Matching, Replacer, array};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Replaces text, or the matches of a pattern.
///
/// ```yaml
/// process:
///   country: {plugin: str_replace, source: country, search: [AT, DK], replace: [Austria, Denmark]}
///   name: {plugin: str_replace, source: name, regex: true, search: '/(\w+) (\w+)/', replace: '$2, $1'}
/// input: {country: DK, name: Ada King}
/// output: {country: Denmark, name: "King, Ada"}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// What to look for, or a list to look for in turn.
    search: Value,
    /// What to put in its place, or a list with an entry for each in `search`.
    replace: Value,
    /// Ignore the case of ASCII letters. A pattern has its `i` flag for this.
    #[serde(default)]
    case_insensitive: bool,
    /// `search` is a PCRE pattern with delimiters, and `$1`, `${1}` or `\1` in `replace` is a group.
    #[serde(default)]
    regex: bool,
}

struct StrReplace(Replacer);

pub fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    if options.search.is_null() || options.replace.is_null() {
        return Err(build
            .invalid("plugin", "both `search` and `replace` are needed")
            .with_hint("to remove text, write `replace: ''`"));
    }
    let matching = Matching::from_options(options.regex, options.case_insensitive);
    let replacer = Replacer::new(&options.search, &options.replace, matching);
    Ok(Box::new(StrReplace(replacer.map_err(|error| build.invalid("search", error.message()))?)))
}

impl ProcessPlugin for StrReplace {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        Ok(self.0.replace(value)?)
    }

    fn gives_list(&self, result: &Value) -> bool {
        array::is_array(result)
    }
}
