//! HTTP: who may ask, and how answers are sent.

use std::io::Read;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use mig_core::{Error, Result};
use serde_json::json;
use subtle::ConstantTimeEq;
use tiny_http::{Header, Method, Request, Response};

use crate::{Workspace, api, assets, shown};

/// Kettle's largest files are a few megabytes.
const LARGEST_BODY: usize = 64 << 20;

/// Trusted types make the browser refuse any text that would be taken for markup.
const POLICY: &str = "default-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'";

/// Listens on loopback.
pub struct Server {
    http: tiny_http::Server,
    site: Arc<Site>,
}

struct Site {
    workspace: Arc<Workspace>,
    /// The first part of every path. A cookie would also go to the other servers on this machine.
    token: String,
}

struct Answer {
    status: u16,
    media_type: &'static str,
    body: Vec<u8>,
}

impl Answer {
    fn refusal(status: u16, why: &str) -> Self {
        Self { status, media_type: "text/plain; charset=utf-8", body: why.into() }
    }
}

impl Server {
    /// Starts to listen. Port 0 is any that is free.
    pub fn bind(workspace: Workspace, port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            Error::config(format!("cannot listen on port {port}: {error}"))
                .with_hint("choose another with --port")
        })?;
        socket2::SockRef::from(&listener).set_tcp_nodelay(true)?;
        let http = tiny_http::Server::from_listener(listener, None)
            .map_err(|error| Error::fatal(error.to_string()))?;
        let mut token = [0; 16];
        getrandom::fill(&mut token).map_err(|error| Error::fatal(error.to_string()))?;
        let site = Site { workspace: workspace.into(), token: const_hex::encode(token) };
        Ok(Self { http, site: site.into() })
    }

    /// The page's address. Whoever has it can do all that this process can.
    pub fn url(&self) -> String {
        format!("http://{}/{}/", self.http.server_addr(), self.site.token)
    }

    /// Answers requests, each on a thread of its own, until the process ends.
    pub fn serve(self) {
        for mut request in self.http.incoming_requests() {
            let site = self.site.clone();
            std::thread::spawn(move || {
                let answer = site.answer(&mut request);
                send(request, answer);
            });
        }
    }
}

fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    request.headers().iter().find(|it| it.field.equiv(name)).map(|it| it.value.as_str())
}

/// The port is not compared, so that a tunnel may end on another.
fn is_from_own_page(request: &Request) -> bool {
    let host = header(request, "Host").unwrap_or_default();
    let (name, port) = host.split_once(':').unwrap_or((host, "80"));
    ["127.0.0.1", "localhost"].contains(&name)
        && port.parse::<u16>().is_ok()
        && header(request, "Origin")
            .is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
}

impl Site {
    fn answer(&self, request: &mut Request) -> Answer {
        if !is_from_own_page(request) {
            return Answer::refusal(403, "This server answers only its own page, on this machine.");
        }
        let url = request.url().split('?').next().unwrap_or_default().to_owned();
        let (token, path) = url.trim_start_matches('/').split_once('/').unwrap_or_default();
        if !bool::from(token.as_bytes().ct_eq(self.token.as_bytes())) {
            return Answer::refusal(403, "Open the whole address that `mig ui` printed.");
        }
        match (request.method(), path.strip_prefix("api/"), assets::find(path)) {
            (Method::Post, Some(name), _) => self.call(name, request),
            (Method::Get | Method::Head, _, Some((media_type, text))) => {
                Answer { status: 200, media_type, body: text.into() }
            }
            _ => Answer::refusal(404, "There is no such page."),
        }
    }

    fn call(&self, name: &str, request: &mut Request) -> Answer {
        let too_large =
            || Answer::refusal(413, &format!("A request has at most {} MiB.", LARGEST_BODY >> 20));
        if request.body_length().is_some_and(|length| length > LARGEST_BODY) {
            return too_large();
        }
        let mut body = Vec::new();
        match request.as_reader().take(LARGEST_BODY as u64 + 1).read_to_end(&mut body) {
            Ok(length) if length > LARGEST_BODY => return too_large(),
            Ok(_) => {}
            Err(error) => return Answer::refusal(400, &error.to_string()),
        }
        let (status, value) = match api::call(&self.workspace, name, &body) {
            Ok(value) => (200, value),
            Err(api::Refusal(errors)) => {
                (422, json!({"problems": shown::problems(&self.workspace.folder, &errors, &[])}))
            }
        };
        Answer { status, media_type: "application/json", body: value.to_string().into() }
    }
}

fn send(request: Request, Answer { status, media_type, body }: Answer) {
    let headers = [
        ("Content-Type", media_type),
        ("Content-Security-Policy", POLICY),
        ("Cache-Control", "no-store"),
        ("Referrer-Policy", "same-origin"),
        ("X-Content-Type-Options", "nosniff"),
    ];
    let mut response =
        Response::from_data(body).with_status_code(status).with_chunked_threshold(usize::MAX);
    for (name, value) in headers {
        response.add_header(Header::from_bytes(name, value).expect("the header is valid"));
    }
    // The page may have been closed meanwhile.
    let _ = request.respond(response);
}
