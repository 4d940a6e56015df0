//! Requests to one Solr node, and what its refusals mean.

use std::fmt;
use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, BlockingRetryable, ExponentialBuilder};
use base64::Engine as _;
use bytes::Bytes;
use mig_core::{Error, ErrorKind, Fetched, Result};
use mig_fetch_http::{Call, Client, ClientOptions};
use reqwest::blocking::Response;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, Url};
use serde_json::Value as Json;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(300);
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
const QUICK_RETRIES: usize = 4;
/// For an answer that is held whole. Documents are streamed.
const LARGEST_ANSWER: u64 = 128 << 20;
const LONGEST_REFUSAL: u64 = 1 << 20;

/// With each try's own quick retries, this outlasts a restart of about two minutes.
const PATIENCE: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(200))
    .with_max_delay(Duration::from_secs(10))
    .with_max_times(12)
    .with_jitter();

/// Does `work` again, with growing pauses, while its failure may pass.
pub fn persist<T>(work: impl FnMut() -> Result<T>) -> Result<T> {
    work.retry(PATIENCE).when(|error| error.kind() == ErrorKind::Transient).call()
}

/// What it takes to be let in. It holds secrets.
#[derive(Clone, Default)]
pub struct Access {
    /// `USER:PASSWORD`, for basic authentication.
    pub login: Option<String>,
    /// A bearer token.
    pub token: Option<String>,
    /// A PEM file of the authorities to trust in place of the system's.
    pub authorities: Option<String>,
    /// PEM files that together hold a client certificate and its key.
    pub identity: Vec<String>,
    /// Whether all this may also be shown to the other nodes that the given one lists.
    pub trust_nodes: bool,
}

impl Access {
    fn header(&self) -> Result<Option<HeaderValue>> {
        let text = match (&self.login, &self.token) {
            (None, None) => return Ok(None),
            (Some(_), Some(_)) => return Err(Error::config("give a login or a token, not both")),
            (Some(login), None) => {
                format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(login))
            }
            (None, Some(token)) => format!("Bearer {}", token.trim()),
        };
        let invalid = |_| Error::config("the token holds characters that HTTP does not allow");
        let mut header = HeaderValue::try_from(text).map_err(invalid)?;
        header.set_sensitive(true);
        Ok(Some(header))
    }
}

struct Link {
    authorization: Option<HeaderValue>,
    /// Whether other nodes may be asked too.
    may_roam: bool,
    /// One for each [`Pace`].
    clients: [Client; 3],
}

/// How long a request is waited for.
#[derive(Clone, Copy)]
enum Pace {
    Usual,
    Unhurried,
    Hasty,
}

/// One Solr node. Clones share their connections.
#[derive(Clone)]
pub struct Solr {
    base: Url,
    link: Arc<Link>,
}

impl Solr {
    pub(crate) fn new(base: Url, access: &Access) -> Result<Self> {
        let Access { authorities, identity, .. } = access.clone();
        let options = ClientOptions { authorities, identity, ..ClientOptions::default() };
        let client =
            |timeout, retries| Client::new(ClientOptions { timeout, retries, ..options.clone() });
        let link = Link {
            authorization: access.header()?,
            may_roam: access.trust_nodes
                || access.login.is_none() && access.token.is_none() && access.identity.is_empty(),
            clients: [
                client(Some(ANSWER_TIMEOUT), QUICK_RETRIES),
                client(None, 0),
                client(Some(PROBE_TIMEOUT), 0),
            ],
        };
        Ok(Self { base, link: link.into() })
    }

    /// Another node of the cluster, unless credentials would follow there without consent.
    pub(crate) fn neighbour(&self, base: &str) -> Option<Self> {
        let base = Url::parse(base).ok().filter(|base| base.scheme() == self.base.scheme())?;
        self.link.may_roam.then(|| Self { base, link: self.link.clone() })
    }

    /// Whether its URL names this machine.
    pub fn is_local(&self) -> bool {
        match self.base.host() {
            Some(url::Host::Ipv4(address)) => address.is_loopback(),
            Some(url::Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(url::Host::Domain("localhost")),
        }
    }

    /// Starts a request to one of the node's own handlers, such as `admin/cores`.
    pub fn ask(&self, handler: &str) -> Ask<'_> {
        self.ask_in(None, handler)
    }

    pub(crate) fn ask_in(&self, core: Option<&str>, handler: &str) -> Ask<'_> {
        let mut url = self.base.clone();
        let mut path = url.path_segments_mut().expect("an HTTP URL has a path");
        path.pop_if_empty().extend(core).extend(handler.split('/'));
        drop(path);
        let permission = permission(handler);
        let ask = Ask {
            solr: self,
            url,
            params: Vec::new(),
            body: Body::None,
            permission,
            pace: Pace::Usual,
        };
        ask.param("wt", "json").param("indent", "false").param("omitHeader", "false")
    }
}

impl fmt::Display for Solr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.base.as_str().trim_end_matches('/'))
    }
}

/// What Solr's rule-based authorization calls the right to read through a handler.
fn permission(handler: &str) -> &'static str {
    match handler {
        "update" => "update",
        "schema" => "schema-read",
        "config" | "admin/file" | "admin/info/system" => "config-read",
        "admin/collections" => "collection-admin-read",
        "admin/cores" => "core-admin-edit",
        "admin/configs" => "config-edit",
        _ => "read",
    }
}

enum Body {
    None,
    /// The parameters, which may be longer than a URL may be.
    Form,
    Content(&'static str, Bytes),
}

/// A request in the making.
#[must_use]
pub struct Ask<'a> {
    solr: &'a Solr,
    url: Url,
    params: Vec<(String, String)>,
    body: Body,
    permission: &'static str,
    pace: Pace,
}

/// An answer with an error status.
#[derive(Debug)]
pub struct Refusal {
    /// The HTTP status.
    pub status: u16,
    /// Solr's own words.
    pub reason: String,
    /// The same with what was asked, and whether asking again may help.
    pub error: Error,
}

impl Refusal {
    /// Whether it is for want of a login or a permission.
    pub fn is_forbidden(&self) -> bool {
        matches!(self.status, 401 | 403)
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        refusal.error
    }
}

impl Ask<'_> {
    /// Adds a parameter.
    pub fn param(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.params.push((name.into(), value.to_string()));
        self
    }

    /// Adds parameters.
    pub fn params(self, all: impl IntoIterator<Item = (impl Into<String>, impl ToString)>) -> Self {
        all.into_iter().fold(self, |ask, (name, value)| ask.param(name, value))
    }

    /// Posts the parameters as a form.
    pub fn as_form(self) -> Self {
        Self { body: Body::Form, ..self }
    }

    /// Posts `content`.
    pub fn content(self, mime: &'static str, content: impl Into<Bytes>) -> Self {
        Self { body: Body::Content(mime, content.into()), ..self }
    }

    /// Names the permission that it needs, where the handler does not tell.
    pub fn needing(self, permission: &'static str) -> Self {
        Self { permission, ..self }
    }

    /// Waits for the answer without limit, and asks only once.
    pub fn unhurried(self) -> Self {
        Self { pace: Pace::Unhurried, ..self }
    }

    /// Gives up soon, and asks only once.
    pub(crate) fn hasty(self) -> Self {
        Self { pace: Pace::Hasty, ..self }
    }

    /// The answer, to be read as it comes.
    pub fn stream(self) -> Result<Fetched> {
        Ok(self.send()??)
    }

    /// The whole answer, as it was sent.
    pub fn bytes(self) -> Result<Vec<u8>> {
        let (Fetched { name, body, .. }, mut content) = (self.stream()?, Vec::new());
        match body.take(LARGEST_ANSWER).read_to_end(&mut content)? as u64 {
            LARGEST_ANSWER => Err(too_large(&name)),
            _ => Ok(content),
        }
    }

    /// The whole answer.
    pub fn json(self) -> Result<Json> {
        Ok(self.try_json()??)
    }

    /// The whole answer, or none if this user may not have it.
    pub fn json_if_allowed(self) -> Result<Option<Json>> {
        match self.try_json()? {
            Err(refusal) if refusal.is_forbidden() => Ok(None),
            answer => Ok(Some(answer?)),
        }
    }

    /// The whole answer, or the refusal for the caller to judge.
    pub fn try_json(self) -> Result<Result<Json, Refusal>> {
        let Fetched { name, body, .. } = match self.send()? {
            Ok(fetched) => fetched,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let mut body = body.take(LARGEST_ANSWER);
        let parsed = serde_json::from_reader(std::io::BufReader::new(&mut body));
        parsed.map(Ok).map_err(|error| match error.is_syntax() {
            _ if body.limit() == 0 => too_large(&name),
            true => Error::config(format!("{name} does not answer as Solr does")),
            false => Error::transient(format!("{name}: the answer is cut short")),
        })
    }

    fn call(&self) -> Call<Bytes> {
        let (mut url, mut headers) = (self.url.clone(), HeaderMap::new());
        let mut encoder = url::form_urlencoded::Serializer::new(String::new());
        let query = encoder.extend_pairs(&self.params).finish();
        if !matches!(self.body, Body::Form) {
            url.set_query(Some(&query));
        }
        let content = match &self.body {
            Body::None => None,
            Body::Form => Some(("application/x-www-form-urlencoded; charset=UTF-8", query.into())),
            Body::Content(mime, content) => Some((*mime, content.clone())),
        };
        headers.extend(self.solr.link.authorization.clone().map(|value| (AUTHORIZATION, value)));
        let (mime, body) = content.unzip();
        headers.extend(mime.map(|mime| (CONTENT_TYPE, HeaderValue::from_static(mime))));
        Call { method: if body.is_some() { Method::POST } else { Method::GET }, url, headers, body }
    }

    /// The HTTP client repeats no POST after a 500. A form only asks, so that is safe here. A core
    /// that is loading has done nothing, and is waited for.
    fn send(&self) -> Result<Result<Fetched, Refusal>> {
        let repeats = matches!((&self.body, self.pace), (Body::Form, Pace::Usual));
        let mut waits = PATIENCE.build().enumerate();
        loop {
            let refusal = match self.send_once()? {
                Err(refusal) if !matches!(self.pace, Pace::Hasty) => refusal,
                answer => return Ok(answer),
            };
            let is_loading = refusal.status == 503 && refusal.reason.contains("is loading");
            let is_glitch = refusal.status == 500 && repeats;
            match waits.next() {
                Some((tries, wait)) if is_loading || (is_glitch && tries < QUICK_RETRIES) => {
                    std::thread::sleep(wait);
                }
                _ => return Ok(Err(refusal)),
            }
        }
    }

    fn send_once(&self) -> Result<Result<Fetched, Refusal>> {
        let (client, call) = (&self.solr.link.clients[self.pace as usize], self.call());
        let unreachable = |error: Error| error.context(&self.url).with_kind(ErrorKind::Transient);
        let response = client.send(|| Ok(call.clone())).map_err(unreachable)?;
        Ok(match response.status().is_success() {
            true => Ok(Fetched::local(self.url.as_str(), response)),
            false => Err(self.refusal(response)),
        })
    }

    fn refusal(&self, response: Response) -> Refusal {
        let status = response.status();
        let body: Json =
            serde_json::from_reader(response.take(LONGEST_REFUSAL)).unwrap_or_default();
        let reason = body["error"]["msg"].as_str().or(status.canonical_reason());
        let reason = reason.unwrap_or_default().to_owned();
        let (status, permission) = (status.as_u16(), self.permission);
        let message = format!("{} answered {status}: {reason}", self.url);
        let error = match status {
            401 if self.solr.link.authorization.is_some() => {
                Error::config(message).with_hint("the login or token was not accepted")
            }
            401 => Error::config(message)
                .with_hint(format!("give a login or token that has the permission `{permission}`")),
            403 if !reason.contains("read-only") => {
                Error::config(format!("{message}; the permission `{permission}` is missing"))
            }
            408 | 429 | 500.. => Error::transient(message),
            _ => Error::config(message),
        };
        Refusal { status, reason, error }
    }
}

fn too_large(url: &str) -> Error {
    let limit = LARGEST_ANSWER >> 20;
    Error::fatal(format!("the answer of {url} is larger than the limit of {limit} MiB"))
}
