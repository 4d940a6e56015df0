//! Measures the parts of a zipped workbook. It unpacks them, as stated sizes may be untrue.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use mig_core::{Error, Result};
use mig_text::LARGEST_ITEM;
use zip::ZipArchive;
use zip::read::ZipFile;

use super::{LARGEST_TEXTS, ods, too_large};

const LARGEST_PART: u64 = LARGEST_ITEM as u64;
/// Room for about 200,000 parts.
const LARGEST_DIRECTORY: u64 = 32 << 20;
/// Deflate packs no better than this.
const BEST_RATIO: u64 = 1032;
const PIECE: u64 = 256 << 10;

pub(super) fn check(file: &File) -> Result<()> {
    let allowance = Cell::new(LARGEST_DIRECTORY);
    let mut archive = match ZipArchive::new(Rationed { file, allowance: &allowance }) {
        Ok(archive) => archive,
        Err(_) if allowance.get() == 0 => {
            return Err(too_large("its list of parts", LARGEST_DIRECTORY));
        }
        Err(_) => return Ok(()),
    };
    allowance.set(u64::MAX);
    for index in 0..archive.len() {
        let Ok(part) = archive.by_index(index) else { continue };
        let name = String::from_utf8_lossy(part.name_raw()).into_owned();
        let may_be_large = part.compressed_size().saturating_mul(BEST_RATIO) > LARGEST_PART;
        let path = name.to_lowercase().replace('\\', "/");
        let checked = match path.rsplit('/').next().unwrap_or_default().rsplit_once('.') {
            _ if path == "content.xml" => ods::check(BufReader::new(part)),
            _ if !may_be_large => Ok(()),
            Some(("sharedstrings", _)) => check_size(part, "the table of texts", LARGEST_TEXTS),
            Some((_, "xml")) if path.contains("sheets/") => check_rows(part),
            Some(("styles" | "manifest" | "workbook" | "theme1", _) | (_, "rels")) => {
                check_size(part, "the part", LARGEST_PART)
            }
            _ => Ok(()),
        };
        checked.map_err(|error| error.context(name))?;
    }
    Ok(())
}

/// Reading a part fails once it passes its stated size.
fn check_size(mut part: ZipFile<'_, impl Read>, what: &str, limit: u64) -> Result<()> {
    if part.size() > limit {
        return Err(too_large(what, limit));
    }
    Ok(io::copy(&mut part, &mut io::sink()).map(drop)?)
}

/// A sheet is read a row at a time, so only the distance between two rows counts.
fn check_rows(mut part: impl Read) -> Result<()> {
    let (mut piece, mut distance) = (Vec::new(), 0);
    while part.by_ref().take(PIECE).read_to_end(&mut piece)? > 0 {
        let has_row = piece.split(|byte| *byte == b'<').skip(1).any(is_row_tag);
        distance = if has_row { 0 } else { distance + PIECE };
        if distance > LARGEST_PART {
            return Err(too_large_row());
        }
        piece.clear();
    }
    Ok(())
}

fn is_row_tag(tag: &[u8]) -> bool {
    let name = tag.split(|byte| byte.is_ascii_whitespace() || *byte == b'>').next();
    name.is_some_and(|name| name == b"row" || name.ends_with(b":row"))
}

pub(super) fn too_large_row() -> Error {
    too_large("one row", LARGEST_PART)
}

/// A file of which only so much may be read.
struct Rationed<'a> {
    file: &'a File,
    allowance: &'a Cell<u64>,
}

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.take(self.allowance.get()).read(buffer)?;
        self.allowance.update(|left| left - length as u64);
        Ok(length)
    }
}

impl Seek for Rationed<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}
