use http_auth::{DigestClient, PasswordParams, parse_challenges};
use mig_core::{Build, Error, Result};
use parking_lot::Mutex;
use reqwest::header::{HeaderMap, WWW_AUTHENTICATE};
use schemars::JsonSchema;
use serde::Deserialize;
use url::Position;

use super::{Authentication, set_authorization};
use crate::{Call, Client};

/// Answers the server's Digest challenge, with MD5, SHA-256 or SHA-512-256.
///
/// ```yaml
/// source:
///   plugin: url
///   data_fetcher_plugin: http
///   data_parser_plugin: json
///   urls: https://example.org/items
///   authentication: {plugin: digest, username: reader, password: secret}
///   fields: [{name: id, selector: id}]
///   ids: {id: {type: integer}}
/// server:
///   /items:
///     challenge: Digest realm="items", nonce="n1", qop="auth"
///     needs: 'Authorization: Digest username="reader"'
///     body: '[{"id": 1}]'
/// output: [{id: 1}]
/// ```
#[derive(Deserialize, JsonSchema)]
pub(super) struct Options {
    /// The user's name.
    username: String,
    /// The password, which is never sent.
    #[serde(default)]
    password: String,
}

pub(super) fn build(options: Options, _: &mut Build<'_>) -> Result<Box<dyn Authentication>> {
    Ok(Box::new(Digest { options, challenge: Mutex::default() }))
}

struct Digest {
    options: Options,
    /// The latest one, which serves later pages too.
    challenge: Mutex<Option<DigestClient>>,
}

impl Authentication for Digest {
    fn authorize(&self, call: &mut Call, _: &Client) -> Result<()> {
        let mut challenge = self.challenge.lock();
        let Some(challenge) = challenge.as_mut() else { return Ok(()) };
        let response = challenge.respond(&PasswordParams {
            username: &self.options.username,
            password: &self.options.password,
            uri: &call.url[Position::BeforePath..Position::AfterQuery],
            method: call.method.as_str(),
            body: Some(call.body.as_deref().unwrap_or_default().as_bytes()),
        });
        set_authorization(
            call,
            &response.map_err(|_| Error::fatal("the Digest challenge cannot be met"))?,
        )
    }

    fn renew(&self, headers: &HeaderMap) -> Result<bool> {
        let values = headers.get_all(WWW_AUTHENTICATE).iter();
        let mut offered =
            values.filter_map(|value| parse_challenges(value.to_str().ok()?).ok()).flatten();
        let usable = offered.find_map(|challenge| DigestClient::try_from(&challenge).ok());
        let usable = usable
            .ok_or_else(|| Error::fatal("it answered 401 with no usable Digest challenge"))?;
        *self.challenge.lock() = Some(usable);
        Ok(true)
    }
}
