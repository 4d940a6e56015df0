use mig_core::{Build, Result, Text, Value};
use mig_php::{Matching, Replacer, to_text, transliterate};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Makes an identifier: ASCII, lower case, and one `_` for each run of other characters.
///
/// ```yaml
/// process:
///   id: {plugin: machine_name, source: label}
/// input: {label: "Crème Brûlée (2)"}
/// output: {id: creme_brulee_2_}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The pattern of what becomes `_`; `/[^a-z0-9_]+/` by default.
    replace_pattern: Option<String>,
}

struct MachineName(Replacer);

pub fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    let pattern = options.replace_pattern.as_deref().unwrap_or("/[^a-z0-9_]+/");
    let replacer = Replacer::new(&pattern.into(), &"_".into(), Matching::Regex);
    Ok(Box::new(MachineName(
        replacer.map_err(|error| build.invalid("replace_pattern", error.message()))?,
    )))
}

impl ProcessPlugin for MachineName {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        let mut ascii = transliterate(&to_text(&value)?, "_");
        ascii.make_ascii_lowercase();
        let (replaced, mut previous) = (self.0.replace_text(&ascii)?, ' ');
        let is_new = |&next: &char| std::mem::replace(&mut previous, next) != '_' || next != '_';
        Ok(replaced.chars().filter(is_new).collect::<Text>().into())
    }
}
