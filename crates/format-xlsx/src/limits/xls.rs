//! Measures the text of an xls file. It stores a text once, but each cell that shows it gets a copy.

use std::fs::File;
use std::io::Read;

use mig_core::Result;

use super::{LARGEST_TEXTS, too_large};
use crate::xls::{CONTINUATION, END, SHEET, TEXT_CELL, TEXTS};

/// A text's flags: two bytes for each character, and phonetics and runs of styles after them.
const IS_WIDE: usize = 1;
const HAS_PHONETICS: usize = 4;
const HAS_RUNS: usize = 8;

pub(super) fn check(file: &File) -> Result<()> {
    if file.metadata()?.len() > LARGEST_TEXTS {
        return Err(too_large("an xls file", LARGEST_TEXTS));
    }
    let Ok(book) = book(file) else { return Ok(()) };
    let mut table = records(&book).skip_while(|(kind, _)| *kind != TEXTS);
    let first = table.next().and_then(|(_, body)| body.get(8..)).unwrap_or_default();
    let rest = table.take_while(|(kind, _)| *kind == CONTINUATION).map(|(_, body)| body);
    let mut texts = Texts { body: first, rest };
    let lengths = Vec::from_iter(std::iter::from_fn(|| texts.next_length()));

    let sheets = records(&book).filter(|(kind, _)| *kind == SHEET);
    let sheets = sheets.filter_map(|(_, body)| book.get(number(body.get(..4)?)..));
    let cells = sheets.flat_map(records).filter(|(kind, _)| *kind == TEXT_CELL);
    let mut shown = cells.filter_map(|(_, body)| lengths.get(number(body.get(6..10)?)));
    let left = shown.try_fold(LARGEST_TEXTS, |left, length| left.checked_sub((*length).into()));
    left.map(drop).ok_or_else(|| too_large("the text of its cells", LARGEST_TEXTS))
}

fn book(file: &File) -> std::io::Result<Vec<u8>> {
    let (mut container, mut book) = (cfb::CompoundFile::open(file)?, Vec::new());
    let mut stream =
        container.open_stream("Workbook").or_else(|_| container.open_stream("Book"))?;
    stream.read_to_end(&mut book).map(|_| book)
}

/// The kind and the body of each record, up to the end of the workbook's own or of a sheet's.
fn records(mut bytes: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    std::iter::from_fn(move || {
        let head = bytes.split_off(..4)?;
        Some((number(&head[..2]) as u16, bytes.split_off(..number(&head[2..]))?))
    })
    .take_while(|(kind, _)| *kind != END)
}

fn number(bytes: &[u8]) -> usize {
    bytes.iter().rfold(0, |sum, byte| sum << 8 | usize::from(*byte))
}

/// The table of texts, which runs on through several records.
struct Texts<'a, I> {
    body: &'a [u8],
    rest: I,
}

impl<'a, I: Iterator<Item = &'a [u8]>> Texts<'a, I> {
    /// Passes a text, and gives the number of its characters.
    fn next_length(&mut self) -> Option<u16> {
        let (length, mut flags) = (self.field(2)?, self.field(1)?);
        let runs = if flags & HAS_RUNS == 0 { 0 } else { self.field(2)? };
        let phonetics = if flags & HAS_PHONETICS == 0 { 0 } else { self.field(4)? };
        let mut left = length;
        // Characters that go on in the next record say their width again.
        while self.body.split_off(..left << (flags & IS_WIDE)).is_none() {
            left -= std::mem::take(&mut self.body).len() >> (flags & IS_WIDE);
            flags = self.field(1)?;
        }
        (0..4 * runs + phonetics).try_for_each(|_| self.field(1).map(drop))?;
        Some(length as u16)
    }

    fn field(&mut self, size: usize) -> Option<usize> {
        while self.body.is_empty() {
            self.body = self.rest.next()?;
        }
        self.body.split_off(..size).map(number)
    }
}
