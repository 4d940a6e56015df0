//! What goes into a file, and getting it there.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use backon::{BlockingRetryable, ExponentialBuilder};
use mig_core::{Error, ErrorKind, Fetcher, Result};

use crate::file_error;

/// For a body that is cut short. The fetcher itself retries whatever goes wrong before the body.
const RETRIES: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(200)).with_max_times(3);
const CHUNK_BYTES: usize = 64 << 10;

/// A file's length and time of change, which tell whether it is still the same.
pub(crate) type Stamp = (u64, Option<SystemTime>);

pub(crate) fn stamp(path: &Path) -> io::Result<Stamp> {
    fs::metadata(path).map(|metadata| (metadata.len(), metadata.modified().ok()))
}

pub(crate) enum Content {
    Remote(Arc<dyn Fetcher>, String),
    Local(PathBuf, Stamp),
    Bytes(Vec<u8>),
}

impl Content {
    /// Text that differs for different content.
    pub(crate) fn name(&self) -> String {
        match self {
            Self::Remote(_, url) => url.clone(),
            Self::Local(path, stamp) => format!("{path:?} {stamp:?}"),
            Self::Bytes(bytes) => digest(bytes),
        }
    }

    /// Writes all of it through to the disk, for as long as it `is_wanted`.
    pub(crate) fn write_to(&self, file: &mut File, is_wanted: &dyn Fn() -> bool) -> Result<()> {
        match self {
            Self::Bytes(bytes) => file.write_all(bytes).map_err(file_error)?,
            Self::Local(path, _) => {
                let copied = File::open(path).and_then(|mut source| io::copy(&mut source, file));
                copied.map_err(|error| file_error(error).context(path.display()))?;
            }
            Self::Remote(fetcher, url) => {
                let is_cut_short = |error: &Error| error.kind() == ErrorKind::Transient;
                let attempt = || download(&**fetcher, url, file, is_wanted);
                attempt.retry(RETRIES).when(is_cut_short).call().map_err(|error| {
                    if is_cut_short(&error) { error.with_kind(ErrorKind::Row) } else { error }
                })?;
            }
        }
        file.sync_all().map_err(file_error)
    }
}

fn download(
    fetcher: &dyn Fetcher,
    url: &str,
    file: &mut File,
    is_wanted: &dyn Fn() -> bool,
) -> Result<()> {
    file.rewind().and_then(|()| file.set_len(0)).map_err(file_error)?;
    let fetched = fetcher.fetch(url).map_err(|error| error.with_kind(ErrorKind::Row))?;
    let cut_short =
        |error| Error::from(error).context(&fetched.name).with_kind(ErrorKind::Transient);
    let mut body = BufReader::with_capacity(CHUNK_BYTES, fetched.body);
    while is_wanted() {
        let chunk = body.fill_buf().map_err(cut_short)?;
        let length = file.write_all(chunk).map(|()| chunk.len()).map_err(file_error)?;
        if length == 0 {
            return Ok(());
        }
        body.consume(length);
    }
    Err(Error::stopped())
}

pub(crate) fn digest(bytes: &[u8]) -> String {
    use sha2::Digest;
    const_hex::encode(&sha2::Sha256::digest(bytes)[..16])
}

/// Whether two files hold the same bytes.
pub(crate) fn is_same(one: &Path, other: &Path) -> io::Result<bool> {
    if !other.symlink_metadata()?.is_file() || stamp(one)?.0 != stamp(other)?.0 {
        return Ok(false);
    }
    let (mut one, mut other) =
        (BufReader::new(File::open(one)?), BufReader::new(File::open(other)?));
    loop {
        let (left, right) = (one.fill_buf()?, other.fill_buf()?);
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(left == right);
        }
        one.consume(length);
        other.consume(length);
    }
}
