//! From a location to a stream of bytes.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{PluginKind, Result};

/// Opens paths or URLs.
pub trait Fetcher: Send + Sync {
    /// Starts reading `location`. A stream that is cut short must end in an error.
    fn fetch(&self, location: &str) -> Result<Fetched>;

    /// Reports what would make `fetch` fail, as far as can be told without connecting.
    fn check(&self, location: &str) -> Result<()>;
}

impl PluginKind for dyn Fetcher {
    const NAME: &str = "data fetcher";
}

/// An open location.
pub struct Fetched {
    /// What to call it in messages, free of secrets.
    pub name: String,
    /// Its bytes, decompressed.
    pub body: Box<dyn Read + Send>,
    /// How far `body` has been read.
    pub meter: Meter,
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
