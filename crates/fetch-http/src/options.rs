//! The options of the fetcher `http`.

use std::time::Duration;

use indexmap::IndexMap;
use mig_core::{Build, Error, Result, Value};
use reqwest::Method;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::{ClientOptions, form};

/// Reads a URL. A status of 400 or more is an error, and so is a body that is cut short.
///
/// ```yaml
/// source:
///   plugin: url
///   data_fetcher_plugin: http
///   data_parser_plugin: json
///   urls: https://example.org/items
///   headers: {Accept: application/json}
///   fields: [{name: id, selector: id}]
///   ids: {id: {type: integer}}
/// server:
///   /items: {needs: "Accept: application/json", body: '[{"id": 1}]'}
/// output: [{id: 1}]
/// ```
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Options {
    /// Headers to send, each with one value or a list.
    #[serde(default)]
    headers: IndexMap<String, Vec<String>>,
    /// The method; `GET` by default.
    method: Option<String>,
    /// How to log in: a map with `plugin` and that plugin's options.
    #[schemars(with = "Option<Value>")]
    pub authentication: Option<IgnoredAny>,
    /// Further settings, named as in Guzzle.
    #[serde(default)]
    pub request_options: RequestOptions,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct RequestOptions {
    /// Parameters that replace the URL's query. Later pages get those that their links lack.
    pub query: Option<Value>,
    /// A value to send as a JSON body.
    json: Option<Value>,
    /// A map to send as a form.
    form_params: Option<Value>,
    /// Text to send as the body.
    body: Option<String>,
    /// More headers, which win over those in `headers`.
    headers: IndexMap<String, Vec<String>>,
    /// A user name, a password and perhaps `digest`: short for `authentication`.
    pub auth: Vec<String>,
    /// Seconds to wait for an answer, and then for each part of it; 60 by default, 0 for ever.
    timeout: Option<f64>,
    /// Seconds to wait for a connection; 20 by default.
    connect_timeout: Option<f64>,
    /// How many times a failed connection or a busy server is tried again; 3 by default.
    retries: Option<usize>,
    /// False to accept any certificate, or the path of a PEM file of authorities to trust.
    verify: Option<Value>,
    /// The URL of a proxy, in place of `HTTPS_PROXY` and `HTTP_PROXY`.
    proxy: Option<String>,
}

impl Options {
    pub fn method(&self, build: &Build<'_>) -> Result<Method> {
        let name = self.method.as_deref().unwrap_or("GET").to_uppercase();
        name.parse().map_err(|_| build.invalid("method", format!("`{name}` is not an HTTP method")))
    }

    /// The headers, and the body if there is one.
    pub fn content(&self, build: &Build<'_>) -> Result<(HeaderMap, Option<String>)> {
        let options = &self.request_options;
        let mut headers = HeaderMap::new();
        let body = match (&options.json, &options.form_params, &options.body) {
            (None, None, body) => body.clone(),
            (Some(json), None, None) => {
                headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
                Some(
                    serde_json::to_string(json)
                        .map_err(|error| Error::config(error.to_string()))?,
                )
            }
            (None, Some(fields), None) => {
                headers.insert(CONTENT_TYPE, HeaderValue::from_static(form::CONTENT_TYPE));
                Some(form::encode(&form::pairs(fields)))
            }
            _ => {
                let message = "only one of `json`, `form_params` and `body` can be sent";
                return Err(build.invalid("request_options", message));
            }
        };
        for (name, values) in self.headers.iter().chain(&options.headers) {
            let invalid =
                |what| build.invalid("headers", format!("a header's {what} is not valid"));
            let name: HeaderName = name.parse().map_err(|_| invalid("name"))?;
            headers.remove(&name);
            for value in values {
                headers.append(&name, value.trim().parse().map_err(|_| invalid("value"))?);
            }
        }
        Ok((headers, body))
    }

    pub fn client(&self, build: &Build<'_>) -> Result<ClientOptions> {
        let (options, default) = (&self.request_options, ClientOptions::default());
        let seconds = |given: Option<f64>, default| match given.map(Duration::try_from_secs_f64) {
            None => Ok(default),
            Some(Ok(wait)) => Ok(Some(wait.min(A_YEAR)).filter(|wait| !wait.is_zero())),
            Some(Err(_)) => Err(build.invalid("request_options", "a time-out must be 0 or more")),
        };
        Ok(ClientOptions {
            timeout: seconds(options.timeout, default.timeout)?,
            connect_timeout: seconds(options.connect_timeout, default.connect_timeout)?,
            retries: options.retries.unwrap_or(default.retries),
            verify: !matches!(options.verify, Some(Value::Bool(false) | Value::Int(0))),
            authorities: options.verify.as_ref().and_then(Value::as_str).map(String::from),
            proxy: options.proxy.clone().filter(|proxy| !proxy.is_empty()),
            ..default
        })
    }
}

/// A longer wait could overflow the clock.
const A_YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
