//! The file beside a dump that tells whether the dump is whole.

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use mig_core::{Error, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const VERSION: u32 = 1;

/// `NAME.manifest`. Its length and hash are those of the text, after any decompression.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    version: u32,
    pub documents: u64,
    bytes: u64,
    sha256: String,
}

/// Takes the measure of a dump's text.
#[derive(Default)]
pub(super) struct Measure {
    hasher: Sha256,
    bytes: u64,
    lines: u64,
}

impl Measure {
    pub fn add(&mut self, text: &[u8]) {
        self.hasher.update(text);
        self.bytes += text.len() as u64;
        self.lines += memchr::memchr_iter(b'\n', text).count() as u64;
    }

    pub fn of(path: &Path) -> Result<Self> {
        let (mut measure, mut buffer) = (Self::default(), vec![0; 256 << 10]);
        let mut text = mig_fetch_file::open(path)?.body;
        let failed = |error: io::Error| Error::from(error).context(path.display());
        while let length @ 1.. = text.read(&mut buffer).map_err(failed)? {
            measure.add(&buffer[..length]);
        }
        Ok(measure)
    }

    pub fn finish(self) -> Manifest {
        let sha256 = const_hex::encode(self.hasher.finalize());
        Manifest { version: VERSION, documents: self.lines, bytes: self.bytes, sha256 }
    }
}

impl Manifest {
    pub fn path(dump: &Path) -> PathBuf {
        dump.with_added_extension("manifest")
    }

    pub fn save(&self, dump: &Path) -> Result<()> {
        super::replace(&Self::path(dump), format!("{:#}\n", serde_json::json!(self)).as_bytes())
    }

    /// The manifest of a dump that has one, once the dump is found to match it.
    pub fn check(dump: &Path) -> Result<Option<Self>> {
        let path = Self::path(dump);
        let refuse = |cause: String| {
            let hint = format!("to load the dump as it is, remove {}", path.display());
            Err(Error::config(cause).with_hint(hint))
        };
        let saved = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.and_then(|json| Ok(serde_json::from_slice::<Self>(&json)?)),
        };
        let saved = match saved {
            Ok(saved) if saved.version == VERSION => saved,
            Ok(_) => {
                return refuse(format!("{} is from another version of solrcp", path.display()));
            }
            Err(error) => return refuse(format!("cannot read {}: {error}", path.display())),
        };
        let (found, dump) = (Measure::of(dump)?.finish(), dump.display());
        if found.bytes < saved.bytes {
            let (found, saved) = (found.documents, saved.documents);
            return refuse(format!("{dump} is cut off: it holds {found} of {saved} documents"));
        } else if found != saved {
            return refuse(format!("{dump} was changed: its hash is not the one in its manifest"));
        }
        Ok(Some(saved))
    }
}
