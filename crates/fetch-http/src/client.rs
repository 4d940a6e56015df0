//! One exchange with a server, tried again while its failure may pass.

use std::io::{self, Read};
use std::sync::OnceLock;
use std::thread::sleep;
use std::time::{Duration, SystemTime};

use backon::{BackoffBuilder, ExponentialBuilder};
use mig_core::{Error, Result};
use reqwest::blocking::Response;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Certificate, Identity, Method, Proxy, Url, redirect};

const FIRST_WAIT: Duration = Duration::from_millis(200);
/// A server that asks for a longer pause than this is taken to have refused.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// How a [`Client`] connects.
#[derive(Clone)]
pub struct ClientOptions {
    /// How long to wait for an answer, and then for each part of it.
    pub timeout: Option<Duration>,
    /// How long to wait for a connection.
    pub connect_timeout: Option<Duration>,
    /// How many times a failure that may pass is tried again.
    pub retries: usize,
    /// Whether the server's certificate is checked.
    pub verify: bool,
    /// A PEM file of the authorities to trust in place of the system's.
    pub authorities: Option<String>,
    /// PEM files that together hold the certificate and key to show to the server.
    pub identity: Vec<String>,
    /// The URL of a proxy to use in place of the environment's.
    pub proxy: Option<String>,
}

impl Default for ClientOptions {
    fn default() -> Self {
        Self {
            timeout: Some(Duration::from_secs(60)),
            connect_timeout: Some(Duration::from_secs(20)),
            retries: 3,
            verify: true,
            authorities: None,
            identity: Vec::new(),
            proxy: None,
        }
    }
}

/// A request that can be sent more than once.
#[derive(Clone)]
pub struct Call<B = String> {
    /// The method.
    pub method: Method,
    /// The URL.
    pub url: Url,
    /// The headers.
    pub headers: HeaderMap,
    /// The body, if there is one.
    pub body: Option<B>,
}

/// An HTTP client that follows no redirect and costs nothing until it is used.
pub struct Client {
    options: ClientOptions,
    /// For HTTP and for HTTPS. Only the second loads the system's certificates, which may be absent.
    pools: [OnceLock<Result<reqwest::blocking::Client>>; 2],
}

impl Client {
    /// A client that has no connection yet.
    pub fn new(options: ClientOptions) -> Self {
        Self { options, pools: Default::default() }
    }

    /// Sends the request that `make` gives for each try. The last answer is returned whatever its
    /// status. Errors name no URL.
    pub fn send<B: Into<reqwest::blocking::Body>>(
        &self,
        mut make: impl FnMut() -> Result<Call<B>>,
    ) -> Result<Response> {
        let backoff = ExponentialBuilder::new().with_min_delay(FIRST_WAIT).with_jitter();
        let mut waits = backoff.with_max_times(self.options.retries).build();
        loop {
            let Call { method, url, headers, body } = make()?;
            let is_get = method == Method::GET;
            let mut request = self.pool(url.scheme() == "https")?.request(method, url);
            if let Some(body) = body {
                request = request.body(body);
            }
            let outcome = request.headers(headers).send();
            let wait = match &outcome {
                Ok(response) if !may_pass(response, is_get) => None,
                Ok(response) => waits.next().map(|wait| retry_after(response).unwrap_or(wait)),
                Err(error) => waits.next().filter(|_| !error.is_builder()),
            };
            match wait.filter(|&wait| wait <= LONGEST_WAIT) {
                Some(wait) => sleep(wait),
                None => return outcome.map_err(describe),
            }
        }
    }

    fn pool(&self, is_secure: bool) -> Result<&reqwest::blocking::Client> {
        let pool = self.pools[usize::from(is_secure)].get_or_init(|| self.connect(is_secure));
        pool.as_ref().map_err(Error::clone)
    }

    fn connect(&self, is_secure: bool) -> Result<reqwest::blocking::Client> {
        // This fails only if a provider is installed already, which serves as well.
        #[allow(deprecated, reason = "the other provider needs more than a C compiler to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let options = &self.options;
        let mut builder = reqwest::blocking::Client::builder()
            .user_agent(concat!("mig/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .http1_title_case_headers()
            .timeout(options.timeout)
            .connect_timeout(options.connect_timeout)
            .tls_danger_accept_invalid_certs(!options.verify);
        let read = |path| std::fs::read(path).map_err(|error| Error::from(error).context(path));
        if !options.identity.is_empty() {
            let pem = options.identity.iter().map(read).collect::<Result<Vec<_>>>()?.join(&b'\n');
            builder = builder.identity(Identity::from_pem(&pem).map_err(describe)?);
        }
        if let Some(path) = &options.authorities {
            let pem = read(path)?;
            builder = builder.tls_certs_only(Certificate::from_pem_bundle(&pem).map_err(describe)?);
        } else if !is_secure {
            builder = builder.tls_certs_only([]);
        }
        if let Some(proxy) = &options.proxy {
            builder = builder.proxy(Proxy::all(proxy).map_err(describe)?);
        }
        builder.build().map_err(describe)
    }
}

/// A 500 in answer to a POST is how SOAP reports a fault, which would only come again.
fn may_pass(response: &Response, is_get: bool) -> bool {
    let status = response.status().as_u16();
    matches!(status, 408 | 429 | 502..=504) || status == 500 && is_get
}

fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
    let seconds = text.parse().map(Duration::from_secs);
    seconds.ok().or_else(|| httpdate::parse_http_date(text).map(until).ok())
}

/// The root cause of a failed exchange, without the URL, which may hold a secret.
pub fn describe(error: reqwest::Error) -> Error {
    if error.is_timeout() {
        return Error::fatal("the server did not answer in time");
    }
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |at| at.source());
    let root = causes.last().map(ToString::to_string).unwrap_or_default();
    Error::fatal(mig_core::redact(&root))
}

/// A body whose errors say what happened, and name no URL.
pub(crate) struct Body(pub Response);

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| {
            let cause = error.downcast().map_or_else(Error::from, describe);
            io::Error::other(cause.context("the answer is cut short"))
        })
    }
}
