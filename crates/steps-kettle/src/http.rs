//! HTTP client and REST client: a request for each row.

use std::io::Read;
use std::time::{Duration, Instant};

use base64::Engine;
use mig_core::{Error, ErrorKind, Fetched, Map, Result, Value};
use mig_fetch_http::{Call, Client, ClientOptions};
use mig_kettle::options::{Charset, FieldName, IfGiven, Password, Unsupported, Var};
use mig_kettle::{Kind, Opened, Site, Step, choices, options};
use reqwest::blocking::Response;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Method, Url};

use crate::fields::Input;
use crate::input::lines::read_all;

const MOST_REDIRECTS: usize = 10;

choices! {
    pub enum Media {
        Text = "TEXT PLAIN", Xml = "XML", Json = "JSON", Bytes = "OCTET STREAM", Xhtml = "XHTML",
        Form = "FORM URLENCODED", Atom = "ATOM XML", Svg = "SVG XML", TextXml = "TEXT XML",
    }
}

const MEDIA_TYPES: [&str; 9] = [
    "text/plain",
    "application/xml",
    "application/json",
    "application/octet-stream",
    "application/xhtml+xml",
    "application/x-www-form-urlencoded",
    "application/atom+xml",
    "application/svg+xml",
    "text/xml",
];

options! {
    pub struct Exchange {
        /// URL
        url: Var = "url",
        /// Field with the URL
        url_field: IfGiven<FieldName> = "urlInField?urlField",
        /// User
        user: Var = "httpLogin",
        /// Password
        password: Password = "httpPassword",
        /// Proxy host
        proxy_host: Var = "proxyHost",
        /// Proxy port
        proxy_port: Var = "proxyPort" or "8080",
        /// Milliseconds to wait for an answer
        timeout: u64 = "socketTimeout",
        /// Encoding of the answer
        charset: Charset = "encoding" new "UTF-8",
        /// Field for the answer
        body_field: Var = "result/name" new "result",
        /// Field for the status
        status_field: Var = "result/code",
        /// Field for the milliseconds
        time_field: Var = "result/response_time",
        /// Field for the headers
        headers_field: Var = "result/response_header",
    }

    pub struct Argument {
        /// Field
        field: FieldName = "name",
        /// Sent as
        name: Var = "parameter",
    }

    pub struct HttpClient {
        /// Request
        exchange: Exchange = "",
        /// Query parameters
        parameters: Vec<Argument> = "lookup/arg",
        /// Headers
        headers: Vec<Argument> = "lookup/header",
    }

    pub struct Sent {
        /// Field
        field: FieldName = "field",
        /// Sent as
        name: Var = "name",
    }

    pub struct RestClient {
        /// Request
        exchange: Exchange = "",
        /// Method
        method: Var = "method" or "GET",
        /// Field with the method
        method_field: IfGiven<FieldName> = "dynamicMethod?methodFieldName",
        /// Field with the body
        body_field: FieldName = "bodyField",
        /// Type of the body
        media: Media = "applicationType" new "JSON",
        /// Query parameters
        parameters: Vec<Sent> = "parameters/parameter",
        /// Headers
        headers: Vec<Sent> = "headers/header",
        /// Matrix parameters
        _matrix: Unsupported = "matrixParameters",
        /// Java trust store
        _trust_store: Unsupported = "trustStoreFile",
    }
}

fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Error::row(format!("`{}` is not an HTTP URL", mig_core::redact(text))))
}

/// Only a GET follows redirects, and takes its headers to no other origin.
fn send(client: &Client, mut call: Call) -> Result<Response> {
    for _ in 0..=MOST_REDIRECTS {
        let name = format!("{}{}", call.url.origin().ascii_serialization(), call.url.path());
        let response = client
            .send(|| Ok(call.clone()))
            .map_err(|error| error.context(name).with_kind(ErrorKind::Row))?;
        let target =
            response.headers().get(LOCATION).and_then(|it| call.url.join(it.to_str().ok()?).ok());
        let Some(target) =
            target.filter(|_| response.status().is_redirection() && call.method == Method::GET)
        else {
            return Ok(response);
        };
        if target.origin() != call.url.origin() {
            call.headers.clear();
        }
        call.url = parse_url(target.as_str())?;
    }
    Err(Error::row(format!("it was redirected more than {MOST_REDIRECTS} times")))
}

/// The document at a URL.
pub fn get(url: &str) -> Result<Fetched> {
    let call =
        Call { method: Method::GET, url: parse_url(url)?, headers: HeaderMap::new(), body: None };
    let (name, response) =
        (mig_core::redact(url), send(&Client::new(ClientOptions::default()), call)?);
    if response.status().is_success() {
        Ok(Fetched::local(name, response))
    } else {
        Err(Error::row(format!("{name} answered {}", response.status())))
    }
}

fn header(headers: &mut HeaderMap, name: &str, value: &str) -> Result<()> {
    let pair = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
    pair.map(|(name, value)| drop(headers.insert(name, value)))
        .ok_or_else(|| Error::row(format!("the header `{name}` cannot hold its value")))
}

type Pairs = Vec<(String, Input)>;

impl Exchange {
    /// `complete` sets what else a row's request has.
    fn open(
        &self,
        site: &Site,
        [parameters, headers]: [Pairs; 2],
        retries: usize,
        complete: impl Fn(&[Value], &mut Call) -> Result<()> + Send + 'static,
    ) -> Result<Opened> {
        let mut fields = site.input.clone();
        let results = [
            (&self.body_field, Kind::String),
            (&self.status_field, Kind::Integer),
            (&self.time_field, Kind::Integer),
            (&self.headers_field, Kind::String),
        ];
        let wanted = results.map(|(name, kind)| fields.add(name, kind));
        let (usual, has_proxy) = (ClientOptions::default(), !self.proxy_host.is_empty());
        let proxy =
            has_proxy.then(|| format!("http://{}:{}", &*self.proxy_host, &*self.proxy_port));
        let timeout =
            Some(Duration::from_millis(self.timeout)).filter(|it| !it.is_zero()).or(usual.timeout);
        let client = Client::new(ClientOptions { proxy, timeout, retries, ..usual });
        let (options, url_field, losses) = (
            self.clone(),
            self.url_field.0.as_ref().map(|it| Input::new(site, it)).transpose()?,
            site.losses.clone(),
        );
        Opened::each(fields, move |row, out| {
            let url = parse_url(
                &url_field.as_ref().map_or(Ok((&*options.url).into()), |it| it.text(row))?,
            )?;
            let mut call = Call { method: Method::GET, url, headers: HeaderMap::new(), body: None };
            for (name, input) in &parameters {
                call.url.query_pairs_mut().append_pair(name, &input.text(row)?);
            }
            if !options.user.is_empty() {
                let login = base64::engine::general_purpose::STANDARD
                    .encode(format!("{}:{}", &*options.user, &*options.password));
                header(&mut call.headers, AUTHORIZATION.as_str(), &format!("Basic {login}"))?;
            }
            complete(row, &mut call)?;
            headers
                .iter()
                .try_for_each(|(name, input)| header(&mut call.headers, name, &input.text(row)?))?;
            let (started, response) = (Instant::now(), send(&client, call)?);
            if !wanted[1] && !response.status().is_success() {
                losses.note("", "the server refused a request, and no field holds the status");
            }
            let (status, head) = (u64::from(response.status().as_u16()), headers_json(&response));
            let body = read_all(
                Fetched::local("the answer", response.take(mig_text::LARGEST_ITEM as u64 + 1)),
                options.charset,
            );
            let results = [
                body.map_err(|error| error.with_kind(ErrorKind::Row))?.into(),
                status.into(),
                (started.elapsed().as_millis() as u64).into(),
                head,
            ];
            out.emit(
                row.drain(..)
                    .chain(results.into_iter().zip(wanted).filter(|it| it.1).map(|it| it.0)),
            )?;
            out.tick()
        })
    }
}

fn headers_json(response: &Response) -> Value {
    let pairs = response.headers().iter().map(|(name, value)| {
        (name.as_str().into(), String::from_utf8_lossy(value.as_bytes()).as_ref().into())
    });
    Value::from(pairs.collect::<Map>()).to_string().into()
}

impl Step for HttpClient {
    fn open(&self, site: &Site) -> Result<Opened> {
        let pairs = |all: &[Argument]| {
            all.iter()
                .map(|it| Ok((it.name.0.clone(), Input::new(site, &it.field)?)))
                .collect::<Result<Pairs>>()
        };
        self.exchange.open(
            site,
            [pairs(&self.parameters)?, pairs(&self.headers)?],
            ClientOptions::default().retries,
            |_, _| Ok(()),
        )
    }
}

impl Step for RestClient {
    fn writes(&self) -> bool {
        self.method_field.0.is_some() || !["GET", "HEAD", "OPTIONS"].contains(&&*self.method)
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let pairs = |all: &[Sent]| {
            all.iter()
                .map(|it| Ok((it.name.0.clone(), Input::new(site, &it.field)?)))
                .collect::<Result<Pairs>>()
        };
        let method_field =
            self.method_field.0.as_ref().map(|it| Input::new(site, it)).transpose()?;
        let (body, fixed, media) = (
            Input::optional(site, &self.body_field)?,
            self.method.0.clone(),
            MEDIA_TYPES[self.media as usize],
        );
        // A request that writes might be done twice if it were tried again.
        let retries = if self.writes() { 0 } else { ClientOptions::default().retries };
        self.exchange.open(
            site,
            [pairs(&self.parameters)?, pairs(&self.headers)?],
            retries,
            move |row, call| {
                let method = method_field
                    .as_ref()
                    .map_or(Ok(fixed.as_str().into()), |it| it.text(row))?
                    .to_uppercase();
                call.method = method
                    .parse()
                    .map_err(|_| Error::row(format!("`{method}` is not an HTTP method")))?;
                if let Some(body) = body
                    .as_ref()
                    .filter(|_| [Method::POST, Method::PUT, Method::PATCH].contains(&call.method))
                {
                    call.body = Some(body.text(row)?.into());
                    header(&mut call.headers, CONTENT_TYPE.as_str(), media)?;
                }
                Ok(())
            },
        )
    }
}
