use base64::prelude::{BASE64_STANDARD, Engine};
use mig_core::{Build, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Authentication, set_authorization};
use crate::{Call, Client};

/// Sends a user name and password with every request.
///
/// ```yaml
/// source:
///   plugin: url
///   data_fetcher_plugin: http
///   data_parser_plugin: json
///   urls: https://example.org/items
///   authentication: {plugin: basic, username: reader, password: secret}
///   fields: [{name: id, selector: id}]
///   ids: {id: {type: integer}}
/// server:
///   /items: {needs: "Authorization: Basic cmVhZGVyOnNlY3JldA==", body: '[{"id": 1}]'}
/// output: [{id: 1}]
/// ```
#[derive(Deserialize, JsonSchema)]
pub(super) struct Basic {
    /// The user's name.
    pub username: String,
    /// The password.
    #[serde(default)]
    pub password: String,
}

pub(super) fn build(options: Basic, _: &mut Build<'_>) -> Result<Box<dyn Authentication>> {
    Ok(Box::new(options))
}

impl Authentication for Basic {
    fn authorize(&self, call: &mut Call, _: &Client) -> Result<()> {
        let login = BASE64_STANDARD.encode(format!("{}:{}", self.username, self.password));
        set_authorization(call, &format!("Basic {login}"))
    }
}
