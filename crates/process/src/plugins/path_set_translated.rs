use mig_core::Value;
use mig_php::{array, is_empty, to_text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Takes a path and the result of a translation lookup. If that found a node, `/node/N` points at it.
///
/// ```yaml
/// process:
///   path: {plugin: path_set_translated, source: [path, translation]}
/// input: {path: /node/12, translation: [10, fr]}
/// output: {path: /node/10}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct PathSetTranslated {}

impl ProcessPlugin for PathSetTranslated {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        super::check_array(&value)?;
        let path = to_text(array::get(&value, "0").unwrap_or(&Value::Null))?;
        let is_number = |id: &str| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_digit());
        Ok(match array::get_path(&value, &["1".into(), "0".into()]) {
            Some(id) if !is_empty(id) && path.strip_prefix("/node/").is_some_and(is_number) => {
                format!("/node/{}", to_text(id)?).into()
            }
            _ => (*path).into(),
        })
    }
}
