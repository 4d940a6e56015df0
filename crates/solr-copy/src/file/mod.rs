//! Files of documents.

mod dump;
mod manifest;
mod records;
mod survey;

use std::io::Write;
use std::path::Path;

pub(crate) use dump::Dump;
use mig_core::Result;
use mig_fetch_file::PartFile;
pub(crate) use records::Records;
pub(crate) use survey::{DocumentFile, FileWave};

/// Replaces a small file, whole or not at all.
pub(crate) fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let mut file = PartFile::lock(path)?;
    file.start_over()?;
    file.write_all(content)?;
    file.finish()
}
