use std::io::Read;
use std::time::{Duration, Instant};

use mig_core::{Build, Error, Map, Result, Value};
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, Url};
use schemars::JsonSchema;
use serde::Deserialize;

use super::basic::Basic;
use super::{Authentication, jwt, set_authorization};
use crate::client::Body;
use crate::{Call, Client, form};

const LARGEST_ANSWER: u64 = 1 << 20;
/// The options that are not parameters of the token request.
const OWN_OPTIONS: [&str; 7] = [
    "plugin",
    "base_uri",
    "token_url",
    "auth_location",
    "client_id",
    "client_secret",
    "private_key",
];

/// Gets a bearer token, and a new one when it expires or is refused. Every option but these is sent
/// to the token endpoint: `scope`, `username`, `password`, `code`, `redirect_uri`, `refresh_token`,
/// `audience` and so on.
///
/// ```yaml
/// source:
///   plugin: url
///   data_fetcher_plugin: http
///   data_parser_plugin: json
///   urls: https://example.org/items
///   authentication:
///     plugin: oauth2
///     grant_type: client_credentials
///     base_uri: https://example.org
///     client_id: reader
///     client_secret: secret
///   fields: [{name: id, selector: id}]
///   ids: {id: {type: integer}}
/// server:
///   /oauth2/token: {needs: grant_type=client_credentials, body: '{"access_token": "t1"}'}
///   /items: {needs: "Authorization: Bearer t1", body: '[{"id": 1}]'}
/// output: [{id: 1}]
/// ```
#[derive(Deserialize, JsonSchema)]
pub(super) struct Options {
    /// `client_credentials`, `password`, `authorization_code`, `refresh_token` or
    /// `urn:ietf:params:oauth:grant-type:jwt-bearer`.
    grant_type: Grant,
    /// The URL that `token_url` starts from.
    base_uri: Option<String>,
    /// The token endpoint; `/oauth2/token` by default.
    token_url: Option<String>,
    /// The client's id.
    client_id: String,
    /// The client's secret.
    #[serde(default)]
    client_secret: String,
    /// `body` sends the id and the secret as parameters, in place of a Basic header.
    auth_location: Option<String>,
    /// For the JWT grant, an RSA key in PEM form or the path of one. `username` becomes the subject.
    private_key: Option<String>,
}

#[derive(Deserialize, PartialEq, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Grant {
    ClientCredentials,
    Password,
    AuthorizationCode,
    RefreshToken,
    #[serde(rename = "urn:ietf:params:oauth:grant-type:jwt-bearer")]
    JwtBearer,
}

pub(super) fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn Authentication>> {
    let config = build.config();
    let keys: Vec<_> = config.entries().iter().map(|entry| entry.key.as_str()).collect();
    build.accept(&config, &keys);
    let needed: &[_] = match options.grant_type {
        Grant::ClientCredentials => &[],
        Grant::Password => &["username", "password"],
        Grant::AuthorizationCode => &["code"],
        Grant::RefreshToken => &["refresh_token"],
        Grant::JwtBearer => &["private_key"],
    };
    if let Some(missing) = needed.iter().find(|option| config.get(option).is_none()) {
        return Err(build.invalid("grant_type", format!("this grant needs `{missing}`")));
    }
    let base = options.base_uri.as_deref().and_then(|base| Url::parse(base).ok());
    let path = options.token_url.as_deref().unwrap_or("/oauth2/token");
    let endpoint = Url::options().base_url(base.as_ref()).parse(path);
    let endpoint = endpoint
        .map_err(|_| build.invalid("base_uri", "`base_uri` and `token_url` must make a URL"))?;
    let sent = config.entries().iter().filter(|entry| !OWN_OPTIONS.contains(&entry.key.as_str()));
    let parameters = sent.map(|entry| (entry.key.clone(), entry.value.to_value()));
    let parameters = parameters.filter(|(_, value)| value.as_str() != Some("")).collect();
    Ok(Box::new(OAuth2 { options, endpoint, parameters, tokens: Mutex::default() }))
}

struct OAuth2 {
    options: Options,
    endpoint: Url,
    parameters: Map,
    tokens: Mutex<Tokens>,
}

#[derive(Default)]
struct Tokens {
    access: Option<String>,
    refresh: Option<String>,
    renew_at: Option<Instant>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    access_token: Option<String>,
    refresh_token: Option<String>,
    /// Some servers send the number as text.
    expires_in: Value,
    error: Value,
}

impl Authentication for OAuth2 {
    fn authorize(&self, call: &mut Call, client: &Client) -> Result<()> {
        let mut tokens = self.tokens.lock();
        if tokens.access.is_none() || tokens.renew_at.is_some_and(|at| at <= Instant::now()) {
            let origin = self.endpoint.origin().ascii_serialization();
            let context = format!("getting a token from {origin}{}", self.endpoint.path());
            *tokens = self.renewed(&tokens, client).map_err(|error| error.context(context))?;
        }
        set_authorization(call, &format!("Bearer {}", tokens.access.as_deref().unwrap_or_default()))
    }

    fn renew(&self, _: &HeaderMap) -> Result<bool> {
        self.tokens.lock().access = None;
        Ok(true)
    }
}

impl OAuth2 {
    /// Uses the refresh token if there is one that still works, and else the configured grant.
    fn renewed(&self, old: &Tokens, client: &Client) -> Result<Tokens> {
        let refresh = |token: &str| {
            let parameters = [("grant_type", "refresh_token"), ("refresh_token", token)];
            self.ask(
                parameters.into_iter().map(|(name, text)| (name.into(), text.into())).collect(),
                client,
            )
        };
        match old.refresh.as_deref().map(refresh) {
            Some(Ok(new)) => Ok(Tokens { refresh: new.refresh.or(old.refresh.clone()), ..new }),
            _ => self.ask(self.grant()?, client),
        }
    }

    fn grant(&self) -> Result<Map> {
        let mut parameters = self.parameters.clone();
        if let (Grant::JwtBearer, Some(key)) = (&self.options.grant_type, &self.options.private_key)
        {
            let mut claims =
                serde_json::json!({"iss": self.options.client_id, "aud": self.endpoint.as_str()});
            for (claim, option) in [("sub", "username"), ("scope", "scope")] {
                if let Some(value) = parameters.get(option) {
                    claims[claim] = value.to_string().into();
                }
            }
            parameters.insert("assertion".into(), jwt::sign(claims, key)?.into());
        }
        Ok(parameters)
    }

    fn token_request(&self, mut parameters: Map, client: &Client) -> Result<Call> {
        let Options { client_id, client_secret, auth_location, .. } = &self.options;
        let headers = [(CONTENT_TYPE, form::CONTENT_TYPE), (ACCEPT, "application/json")];
        let headers = headers
            .into_iter()
            .map(|(name, text)| (name, HeaderValue::from_static(text)))
            .collect();
        let mut call =
            Call { method: Method::POST, url: self.endpoint.clone(), headers, body: None };
        if auth_location.as_deref() == Some("body") {
            let secret = Some(client_secret.as_str()).filter(|secret| !secret.is_empty());
            parameters.insert("client_id".into(), client_id.as_str().into());
            parameters.insert("client_secret".into(), secret.into());
        } else {
            Basic { username: client_id.clone(), password: client_secret.clone() }
                .authorize(&mut call, client)?;
        }
        Ok(Call { body: Some(form::encode(&form::pairs(&parameters.into()))), ..call })
    }

    fn ask(&self, parameters: Map, client: &Client) -> Result<Tokens> {
        let call = self.token_request(parameters, client)?;
        let response = client.send(|| Ok(call.clone()))?;
        let status = response.status();
        let mut body = Vec::new();
        Body(response).take(LARGEST_ANSWER).read_to_end(&mut body)?;
        let answer: Answer = serde_json::from_slice(&body).unwrap_or_default();
        if !status.is_success() || answer.access_token.is_none() {
            // Only the code is shown, as a description may repeat what was sent.
            let is_code = |code: &&str| code.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'_'));
            let code = answer.error.as_str().filter(is_code).unwrap_or("no access token");
            return Err(Error::fatal(format!("it answered {status} with {code}")));
        }
        let seconds = answer.expires_in.to_string().parse::<u32>().ok();
        // It is renewed a little early, so that it does not expire on its way.
        let renew_at =
            seconds.map(|seconds| Instant::now() + Duration::from_secs(seconds.into()) * 9 / 10);
        Ok(Tokens { access: answer.access_token, refresh: answer.refresh_token, renew_at })
    }
}
