//! The parquet crate sets aside whatever size a file states. This refuses sizes past the limits first.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

const LARGEST_FOOTER: u64 = 256 << 20;
pub(super) const LARGEST_PAGE: u64 = 1 << 30;
/// The footer's length and the signature.
const TAIL: u64 = 8;

/// In Thrift's compact form, these begin the next field if it is a 32-bit number, and a struct.
const NEXT_NUMBER: u8 = 0x15;
const STRUCT: u8 = 0x0C;
const DICTIONARY_PAGE: u64 = 2;

#[derive(Clone)]
pub(super) struct Bounded(pub Arc<File>);

impl Length for Bounded {
    fn len(&self) -> u64 {
        self.0.len()
    }
}

impl ChunkReader for Bounded {
    type T = PageHeader;

    fn get_read(&self, start: u64) -> Result<PageHeader> {
        Ok(PageHeader { input: self.0.get_read(start)?, is_checked: start + TAIL == self.len() })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        let is_footer = start + length as u64 + TAIL == self.len();
        let (what, limit) =
            if is_footer { ("its footer", LARGEST_FOOTER) } else { ("a page", LARGEST_PAGE) };
        match length as u64 > limit {
            true => Err(ParquetError::General(too_large(what, limit))),
            false => self.0.get_bytes(start, length),
        }
    }
}

pub(super) fn too_large(what: &str, limit: u64) -> String {
    format!("{what} is larger than the limit of {} MiB", limit >> 20)
}

/// It is checked when it is first read, as the crate also asks for readers that it never uses.
pub(super) struct PageHeader {
    input: BufReader<File>,
    is_checked: bool,
}

impl Read for PageHeader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !std::mem::replace(&mut self.is_checked, true) {
            check(self.input.fill_buf()?).map_err(io::Error::other)?;
        }
        self.input.read(buffer)
    }
}

/// A header starts with the page's kind, its size unpacked and packed, and perhaps a checksum. A
/// struct follows, which starts with the number of values.
fn check(mut header: &[u8]) -> Result<(), String> {
    let [Some(kind), Some(size), ..] = [(); 4].map(|()| number(&mut header)) else { return Ok(()) };
    let details = header.split_first().filter(|(field, _)| *field & 0x0F == STRUCT);
    let values = details.and_then(|(_, mut fields)| number(&mut fields));
    if size > LARGEST_PAGE {
        Err(too_large("a page", LARGEST_PAGE))
    } else if kind == DICTIONARY_PAGE && values > Some(size) {
        Err("a dictionary states more values than it has bytes".into())
    } else {
        Ok(())
    }
}

/// Takes the next field if it is a number, without its sign.
fn number(bytes: &mut &[u8]) -> Option<u64> {
    let rest = bytes.strip_prefix(&[NEXT_NUMBER])?;
    let digits;
    (digits, *bytes) = rest.split_at(rest.iter().position(|byte| *byte < 0x80)? + 1);
    Some(digits.iter().rfold(0, |sum, digit| sum << 7 | u64::from(digit & 0x7F)) >> 1)
}
