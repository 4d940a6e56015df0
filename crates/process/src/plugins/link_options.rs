use mig_core::Value;
use mig_php::{array, parse_query};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Turns the `query` of a menu link's options from text into a map.
///
/// ```yaml
/// process:
///   options: {plugin: link_options, source: options}
/// input: {options: {query: "page=2&tags[]=a"}}
/// output: {options: {query: {page: "2", tags: [a]}}}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct LinkOptions {}

impl ProcessPlugin for LinkOptions {
    fn transform(&self, mut value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        if let Some(query) = array::get(&value, "query").and_then(Value::as_str) {
            let query = parse_query(query)?;
            array::set_path(&mut value, &["query".into()], query);
        }
        Ok(value)
    }

    fn takes_lists(&self) -> bool {
        true
    }
}
