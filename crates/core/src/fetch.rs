//! From a location to a stream of bytes.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Error, PluginKind, Result};

/// Opens paths or URLs.
pub trait Fetcher: Send + Sync {
    /// Starts reading a server's answer, whatever its status, or a file. A stream that is cut short
    /// must end in an error.
    fn send(&self, request: &Request) -> Result<Fetched>;

    /// Reports what would make `fetch` fail, as far as can be told without connecting.
    fn check(&self, location: &str) -> Result<()>;

    /// Starts reading `location`. A server's refusal is an error.
    fn fetch(&self, location: &str) -> Result<Fetched> {
        self.send(&Request::new(location))?.accepted()
    }
}

impl PluginKind for dyn Fetcher {
    const NAME: &str = "data fetcher";
}

/// What a [`Fetcher`] is asked for. It may hold secrets.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Request {
    /// A path or URL.
    pub location: String,
    /// The configured location that led here, if this one was found in data. Credentials are sent
    /// only to that one's origin.
    pub linked_from: Option<String>,
    /// What to send in place of the configured method and body.
    pub post: Option<Post>,
}

impl Request {
    /// A request for a location that the user gave.
    pub fn new(location: impl Into<String>) -> Self {
        Self { location: location.into(), linked_from: None, post: None }
    }

    /// A request for a location that the answer to this one named.
    pub fn follow(&self, location: impl Into<String>) -> Self {
        let first = self.linked_from.as_ref().unwrap_or(&self.location);
        Self { linked_from: Some(first.clone()), ..Self::new(location) }
    }
}

/// The content of an HTTP POST.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Post {
    /// The names and values of the headers that describe it.
    pub headers: Vec<(&'static str, String)>,
    /// The body.
    pub body: String,
}

/// An open location.
pub struct Fetched {
    /// What to call it in messages, free of secrets.
    pub name: String,
    /// Its bytes, decompressed.
    pub body: Box<dyn Read + Send>,
    /// How far `body` has been read.
    pub meter: Meter,
    /// What the server said about it, unless it is a file.
    pub reply: Option<Reply>,
}

impl Fetched {
    /// Bytes that come from no server.
    pub fn local(name: impl Into<String>, body: impl Read + Send + 'static) -> Self {
        Self { name: name.into(), body: Box::new(body), meter: Meter::default(), reply: None }
    }

    /// Why the body is not what was asked for, if the server refused.
    pub fn refusal(&self) -> Option<Error> {
        let reply = self.reply.as_ref().filter(|reply| !(200..300).contains(&reply.status))?;
        Some(Error::fatal(format!("{} answered {} {}", self.name, reply.status, reply.reason)))
    }

    /// Itself, unless the server refused.
    pub fn accepted(self) -> Result<Self> {
        self.refusal().map_or(Ok(self), Err)
    }
}

/// The head of an HTTP answer. Its URLs may hold secrets.
#[derive(Clone)]
pub struct Reply {
    /// The status code.
    pub status: u16,
    /// The status in words.
    pub reason: String,
    /// The URL that was asked for, with the configured query.
    pub asked: String,
    /// The URL that answered, after redirects. Relative links start from it.
    pub reached: String,
    /// The target of the `Link` header's `rel="next"`, as written.
    pub next: Option<String>,
}

/// Measures how far a stream has been read, so that progress needs no counting pass.
#[derive(Debug, Clone, Default)]
pub struct Meter {
    read: Arc<AtomicU64>,
    length: Option<u64>,
}

impl Meter {
    /// A meter for a stream of `length` bytes, if that is known.
    pub fn new(length: Option<u64>) -> Self {
        Self { read: Arc::default(), length }
    }

    /// Counts the bytes that are read from `stream`.
    pub fn watch<R: Read + Send>(&self, stream: R) -> impl Read + Send + use<R> {
        Watched { stream, read: self.read.clone() }
    }

    /// The share read so far, from 0 to 1.
    pub fn share(&self) -> Option<f64> {
        let length = self.length.filter(|&length| length > 0)?;
        Some((self.read.load(Ordering::Relaxed) as f64 / length as f64).min(1.0))
    }
}

struct Watched<R> {
    stream: R,
    read: Arc<AtomicU64>,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        self.read.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}
