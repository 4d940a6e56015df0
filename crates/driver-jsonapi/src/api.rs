//! Requests, and what their answers mean.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use mig_core::{Build, Config, Error, ErrorKind, Map, Place, Registry, Result, Text, redact};
use mig_fetch_http::{Authentication, Call, Client, ClientOptions, describe};
use percent_encoding::percent_decode_str;
use reqwest::Method;
use reqwest::blocking::{Body, Response};
use reqwest::header::{self, HeaderMap, HeaderValue};
use serde_json::Value as Json;
use url::Url;

const JSON_API: HeaderValue = HeaderValue::from_static("application/vnd.api+json");
const MOST_REDIRECTS: usize = 3;
const PAGE_SIZE: usize = 50;
const LARGEST_ANSWER: u64 = 128 << 20;
/// Drupal answers a deadlock between two requests with a 500, as it does a fault in a hook.
const WAITS_AFTER_A_FAULT: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(700)];

pub(crate) struct Api {
    /// The front page, without credentials.
    pub url: Url,
    authentication: Box<dyn Authentication>,
    client: Client,
    /// For what is not safe to repeat.
    single_try: Client,
}

pub(crate) struct Answer {
    pub status: u16,
    pub document: Json,
    /// The language of the page.
    pub language: Option<Text>,
}

impl Api {
    pub(crate) fn new(
        url: &str,
        authentication: Option<Config>,
        registry: &Registry,
    ) -> Result<Self> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| {
            Error::config("--site is not an HTTP or HTTPS URL")
                .with_hint("write https://USER:PASSWORD@HOST, with / ? # as %2F %3F %23")
        })?;
        let config = authentication.or_else(|| basic_login(&url)).ok_or_else(|| {
            Error::config("--site needs an account").with_hint(
                "write https://USER:PASSWORD@HOST, or give `site-authentication` in mig.toml",
            )
        })?;
        let authentication = Build::new(registry).plugin(&config, "plugin")?;
        let _ = (
            url.set_username(""),
            url.set_password(None),
            url.set_query(None),
            url.set_fragment(None),
        );
        let path = url.path().trim_end_matches('/').trim_end_matches("/jsonapi").to_owned();
        url.set_path(&path);
        let options =
            ClientOptions { timeout: Some(Duration::from_secs(300)), ..Default::default() };
        let single_try = Client::new(ClientOptions { retries: 0, ..options.clone() });
        Ok(Self { url, authentication, client: Client::new(options), single_try })
    }

    /// The address of a path within the API, under a language's prefix if one is given.
    pub(crate) fn address(&self, language: Option<&str>, path: &[&str]) -> Url {
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(language).push("jsonapi").extend(path);
        }
        url
    }

    pub(crate) fn get(&self, url: Url) -> Result<Answer> {
        self.read(self.follow(url)?)
    }

    /// The Redirect module sends a GET on to its usual spelling, such as one with a language prefix.
    fn follow(&self, mut url: Url) -> Result<Response> {
        let mut hops = 0..MOST_REDIRECTS;
        loop {
            let response =
                self.exchange(&self.client, Method::GET, url.clone(), HeaderMap::new(), || {
                    Ok(None)
                })?;
            let location = response
                .headers()
                .get(header::LOCATION)
                .and_then(|it| url.join(it.to_str().ok()?).ok());
            match location
                .filter(|it| response.status().is_redirection() && it.origin() == self.url.origin())
            {
                Some(next) if hops.next().is_some() => url = next,
                _ => return Ok(response),
            }
        }
    }

    /// Sends a request that is safe to repeat.
    pub(crate) fn send(&self, method: Method, url: Url, document: Option<&Json>) -> Result<Answer> {
        let headers = HeaderMap::from_iter([(header::CONTENT_TYPE, JSON_API)]);
        let mut waits = WAITS_AFTER_A_FAULT.into_iter();
        loop {
            let body = || Ok(document.map(|it| it.to_string().into()));
            let answer = self.read(self.exchange(
                &self.client,
                method.clone(),
                url.clone(),
                headers.clone(),
                body,
            )?)?;
            match waits.next().filter(|_| answer.status == 500) {
                Some(wait) => std::thread::sleep(wait),
                None => return Ok(answer),
            }
        }
    }

    /// Sends a file's content, once.
    pub(crate) fn upload(&self, url: Url, name: &str, path: &Path) -> Result<Answer> {
        let name = name.replace(|c: char| c.is_control() || c == '"' || c == '\\', "_");
        let disposition = HeaderValue::from_bytes(format!("file; filename=\"{name}\"").as_bytes());
        let headers = HeaderMap::from_iter([
            (header::CONTENT_TYPE, HeaderValue::from_static("application/octet-stream")),
            (header::CONTENT_DISPOSITION, disposition.expect("it has no control character")),
        ]);
        let body = || Ok(Some(File::open(path)?.into()));
        self.read(self.exchange(&self.single_try, Method::POST, url, headers, body)?)
    }

    /// The content of a file of the site's, if it is served. Only its own origin is ever asked.
    pub(crate) fn download(&self, location: &str) -> Result<Option<Response>> {
        let Some(url) = self.url.join(location).ok().filter(|it| it.origin() == self.url.origin())
        else {
            return Ok(None);
        };
        let response = self.follow(url)?;
        Ok(response.status().is_success().then_some(response))
    }

    /// Every resource of a collection, and whether the account may not see some others.
    pub(crate) fn collection(&self, url: &Url) -> Result<(Vec<Json>, bool)> {
        let mut resources = Vec::new();
        let has_hidden = self.each_of(url, |resource| {
            resources.push(resource);
            Ok(())
        })?;
        Ok((resources, has_hidden))
    }

    /// As [`Api::collection`], a page at a time.
    pub(crate) fn each_of(
        &self,
        url: &Url,
        mut each: impl FnMut(Json) -> Result<()>,
    ) -> Result<bool> {
        let mut has_hidden = false;
        for offset in (0..).step_by(PAGE_SIZE) {
            let mut page = url.clone();
            if offset > 0 {
                page.query_pairs_mut().append_pair("page[offset]", &offset.to_string());
            }
            let mut document = self.get(page)?.accepted()?;
            let Json::Array(found) = document["data"].take() else { return Err(self.not_an_api()) };
            found.into_iter().try_for_each(&mut each)?;
            has_hidden |= !document["meta"]["omitted"].is_null();
            if document["links"]["next"].is_null() {
                break;
            }
        }
        Ok(has_hidden)
    }

    fn exchange(
        &self,
        client: &Client,
        method: Method,
        url: Url,
        mut headers: HeaderMap,
        body: impl Fn() -> Result<Option<Body>>,
    ) -> Result<Response> {
        headers.insert(header::ACCEPT, JSON_API);
        let call = || {
            let mut call = Call {
                method: method.clone(),
                url: url.clone(),
                headers: headers.clone(),
                body: None,
            };
            self.authentication.authorize(&mut call, &self.client)?;
            Ok(Call { method: call.method, url: call.url, headers: call.headers, body: body()? })
        };
        let send = || client.send(call).map_err(|error| error.context(&self.url));
        let response = send()?;
        if response.status() == 401 && self.authentication.renew(response.headers())? {
            send()
        } else {
            Ok(response)
        }
    }

    /// An answer that tells of the site, and not of one row, is an error.
    fn read(&self, response: Response) -> Result<Answer> {
        let (status, mut body) = (response.status(), Vec::new());
        let text =
            |name| response.headers().get(name).and_then(|it| it.to_str().ok()).map(Text::from);
        let (language, location) = (text(header::CONTENT_LANGUAGE), text(header::LOCATION));
        let unread = |error: std::io::Error| {
            error.downcast().map_or_else(Error::from, describe).context(&self.url)
        };
        response.take(LARGEST_ANSWER).read_to_end(&mut body).map_err(unread)?;
        if body.len() as u64 == LARGEST_ANSWER {
            let (url, limit) = (&self.url, LARGEST_ANSWER >> 20);
            return Err(Error::fatal(format!(
                "an answer of {url} is larger than the limit of {limit} MiB"
            )));
        }
        let document: Json =
            serde_json::from_slice(&body).ok().filter(Json::is_object).unwrap_or_default();
        let answer = Answer { status: status.as_u16(), document, language };
        match answer.status {
            200 | 201 if answer.document.is_null() => Err(self.not_an_api()),
            300..=399 => {
                let location = redact(location.as_deref().unwrap_or_default());
                Err(Error::fatal(format!("{} redirects to {location}", self.url))
                    .with_hint("give --site that address"))
            }
            401 | 408 | 429 | 501.. => {
                Err(answer.error().context(&self.url).with_kind(ErrorKind::Fatal))
            }
            _ => Ok(answer),
        }
    }

    pub(crate) fn not_an_api(&self) -> Error {
        Error::fatal(format!("{} does not answer as JSON:API does", self.address(None, &[])))
            .with_hint("enable the modules jsonapi and basic_auth")
    }
}

fn basic_login(url: &Url) -> Option<Config> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().as_ref().into();
    let login = [("plugin", "basic"), ("username", url.username()), ("password", url.password()?)];
    let login: Map = login.into_iter().map(|(key, text)| (key.into(), decoded(text))).collect();
    Some(Config::from_value(login.into(), &Place::default()))
}

impl Answer {
    /// The document, unless the request was refused, which fails its row.
    pub(crate) fn accepted(self) -> Result<Json> {
        if (200..300).contains(&self.status) { Ok(self.document) } else { Err(self.error()) }
    }

    pub(crate) fn error(&self) -> Error {
        let errors = self.document["errors"].as_array().into_iter().flatten();
        let details = errors.filter_map(|it| {
            it["detail"].as_str().filter(|it| !it.is_empty()).or(it["title"].as_str())
        });
        // After its first line, a database error lists the row's values, such as a password hash.
        let lines = if self.status == 500 { 1 } else { usize::MAX };
        let reasons: String =
            details.flat_map(|it| it.lines().take(lines)).map(|it| format!(": {it}")).collect();
        Error::row(format!("the site answered {}{reasons}", self.status))
    }
}
