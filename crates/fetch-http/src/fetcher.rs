//! The fetcher `http`: what is sent where, and which redirects are followed.

use std::io::Read;

use flate2::read::{MultiGzDecoder, ZlibDecoder};
use mig_core::{Build, Error, Fetched, Fetcher, Meter, Post, Reply, Request, Result, redact};
use reqwest::blocking::Response;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, StatusCode, Url};

use crate::client::Body;
use crate::link::next_link;
use crate::options::Options;
use crate::{Authentication, Call, Client, auth, form};

const MOST_REDIRECTS: usize = 5;

/// The configured headers that may go to another origin. Any other could be a credential.
const HARMLESS: [HeaderName; 3] = [header::ACCEPT, header::ACCEPT_LANGUAGE, header::USER_AGENT];

pub(crate) fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn Fetcher>> {
    let (headers, body) = options.content(build)?;
    Ok(Box::new(HttpFetcher {
        client: Client::new(options.client(build)?),
        method: options.method(build)?,
        headers,
        body,
        query: options.request_options.query.as_ref().map(form::pairs),
        authentication: auth::configured(&options, build)?,
    }))
}

struct HttpFetcher {
    client: Client,
    method: Method,
    headers: HeaderMap,
    body: Option<String>,
    query: Option<Vec<(String, String)>>,
    authentication: Option<Box<dyn Authentication>>,
}

impl Fetcher for HttpFetcher {
    fn send(&self, request: &Request) -> Result<Fetched> {
        let mut url = parse(&request.location)?;
        let home = parse(request.linked_from.as_ref().unwrap_or(&request.location)).ok();
        let is_home = home.as_ref().is_some_and(|home| shares_credentials(home, &url));
        if is_home {
            self.add_query(&mut url, request.linked_from.is_some());
        }
        let name = self.name(&url);
        let in_context = |error: Error| error.context(&name);
        let call =
            self.first_call(url.clone(), request.post.as_ref(), is_home).map_err(in_context)?;
        let (response, is_home) = self.follow(call, home.as_ref()).map_err(in_context)?;
        let reply = reply(&response, url, is_home);
        let meter = Meter::new(response.content_length());
        let body = decode(response, &meter).map_err(in_context)?;
        Ok(Fetched { name, body, meter, reply: Some(reply) })
    }

    fn check(&self, location: &str) -> Result<()> {
        parse(location).map(drop)
    }
}

impl HttpFetcher {
    fn add_query(&self, url: &mut Url, is_link: bool) {
        let Some(query) = &self.query else { return };
        if !is_link {
            url.set_query(None);
        }
        let present: Vec<_> = url.query_pairs().map(|(name, _)| name.into_owned()).collect();
        for (name, value) in query.iter().filter(|(name, _)| !present.contains(name)) {
            url.query_pairs_mut().append_pair(name, value);
        }
    }

    /// The URL without its login and the configured query, which may be a secret of any name.
    fn name(&self, url: &Url) -> String {
        let is_configured = |written: &&str| {
            let pairs = form::pairs(&(*written).into());
            self.query.iter().flatten().any(|pair| pairs.contains(pair))
        };
        let query = url.query().unwrap_or_default().split('&');
        let shown = query.filter(|pair| !is_configured(pair)).collect::<Vec<_>>().join("&");
        let mark = if shown.is_empty() { "" } else { "?" };
        let origin = url.origin().ascii_serialization();
        format!("{origin}{}{mark}{}", redact(url.path()), redact(&shown))
    }

    /// The request without the configured headers, which are added at each step that may see them.
    fn first_call(&self, url: Url, post: Option<&Post>, is_home: bool) -> Result<Call> {
        let mut headers = HeaderMap::new();
        let Some(post) = post else {
            if self.body.is_some() && !is_home {
                return Err(Error::fatal("the request's body is not sent to another origin"));
            }
            return Ok(Call { method: self.method.clone(), url, headers, body: self.body.clone() });
        };
        for (name, value) in &post.headers {
            let invalid = |_| Error::fatal(format!("the `{name}` header is not valid"));
            headers.insert(*name, value.parse().map_err(invalid)?);
        }
        Ok(Call { method: Method::POST, url, headers, body: Some(post.body.clone()) })
    }

    /// The last answer, and whether it came from where credentials may go.
    fn follow(&self, mut call: Call, home: Option<&Url>) -> Result<(Response, bool)> {
        for _ in 0..=MOST_REDIRECTS {
            let home = home.filter(|home| shares_credentials(home, &call.url));
            let response = self.exchange(&call, home)?;
            let status = response.status().as_u16();
            let (301..=303 | 307 | 308, Some(target)) = (status, text(&response, header::LOCATION))
            else {
                return Ok((response, home.is_some()));
            };
            let target = call.url.join(&target).ok().filter(is_web);
            let target = target.ok_or_else(|| Error::fatal("it redirects to an invalid URL"))?;
            if status <= 303 {
                (call.method, call.body, call.headers) = (Method::GET, None, HeaderMap::new());
            } else if call.body.is_some() && !shares_credentials(&call.url, &target) {
                return Err(Error::fatal("it redirects the request's body to another origin"));
            }
            call.url = target;
        }
        Err(Error::fatal(format!("it redirects more than {MOST_REDIRECTS} times")))
    }

    /// Sends `call`, with credentials if it goes to `home`, and again if they need renewing.
    fn exchange(&self, call: &Call, home: Option<&Url>) -> Result<Response> {
        let mut headers = HeaderMap::new();
        for (name, value) in &self.headers {
            if home.is_some() || HARMLESS.contains(name) {
                headers.append(name, value.clone());
            }
        }
        headers.extend(call.headers.clone());
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        let mut call = Call { headers, ..call.clone() };
        if let Some(home) = home.filter(|home| !home.username().is_empty()) {
            // These fail only for a URL without a host.
            let _ =
                (call.url.set_username(home.username()), call.url.set_password(home.password()));
        }
        let login = self.authentication.as_ref().filter(|_| home.is_some());
        let authorized = || {
            let mut call = call.clone();
            login.map_or(Ok(()), |login| login.authorize(&mut call, &self.client))?;
            Ok(call)
        };
        let response = self.client.send(authorized)?;
        match login.filter(|_| response.status() == StatusCode::UNAUTHORIZED) {
            Some(login) if login.renew(response.headers())? => self.client.send(authorized),
            _ => Ok(response),
        }
    }
}

fn parse(location: &str) -> Result<Url> {
    Url::parse(location).ok().filter(is_web).ok_or_else(|| {
        Error::fatal(format!("`{}` is not an HTTP or HTTPS URL", redact(location)))
            .with_hint("a file needs `data_fetcher_plugin: file`")
    })
}

fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// Whether `url` has the origin of `home`, or is the same site's step up to HTTPS.
fn shares_credentials(home: &Url, url: &Url) -> bool {
    let has_usual_ports = home.port().is_none() && url.port().is_none();
    let is_step_up = url.scheme() == "https" && url.host() == home.host() && has_usual_ports;
    url.origin() == home.origin() || is_step_up
}

fn text(response: &Response, name: HeaderName) -> Option<String> {
    let values = response.headers().get_all(name).iter();
    let values: Vec<_> = values.map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
    (!values.is_empty()).then(|| values.join(", "))
}

fn reply(response: &Response, asked: Url, is_home: bool) -> Reply {
    let status = response.status();
    let mut reason = status.canonical_reason().unwrap_or_default().to_owned();
    if !is_home && matches!(status.as_u16(), 401 | 403) {
        let origin = response.url().origin().ascii_serialization();
        reason += &format!(", from {origin}, which gets no credentials as it is another origin");
    }
    Reply {
        status: status.as_u16(),
        reason,
        asked: asked.into(),
        reached: response.url().to_string(),
        next: text(response, header::LINK).and_then(|links| next_link(&links).map(String::from)),
    }
}

fn decode(response: Response, meter: &Meter) -> Result<Box<dyn Read + Send>> {
    let coding = text(&response, header::CONTENT_ENCODING).unwrap_or_default().to_lowercase();
    let body = meter.watch(Body(response));
    Ok(match coding.as_str() {
        "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(body)),
        "deflate" => Box::new(ZlibDecoder::new(body)),
        "br" | "zstd" | "compress" => {
            return Err(Error::fatal(format!("the body is packed with `{coding}`, not with gzip")));
        }
        _ => Box::new(body),
    })
}
