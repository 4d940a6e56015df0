use mig_core::Value;
use mig_php::{to_text, transliterate};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Calls a service of Drupal's. Only `transliteration` needs no site; it writes `?` for a character
/// that has no spelling.
///
/// ```yaml
/// process:
///   title: {plugin: service, source: title, service: transliteration, method: transliterate}
/// input: {title: Straße}
/// output: {title: Strasse}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Service {
    /// The service.
    service: Name,
    /// Its method.
    method: Method,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Name {
    Transliteration,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Method {
    Transliterate,
}

impl ProcessPlugin for Service {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        let (Name::Transliteration, Method::Transliterate) = (&self.service, &self.method);
        Ok(transliterate(&to_text(&value)?, "?").into())
    }
}
