//! RFC 4180's grammar, over text that may end in the middle of a record.
//!
//! The csv crate tells neither a quoted empty cell from a bare one, nor that a quote was left open.

use std::ops::Range;

use memchr::memchr;

/// Where one cell's text lies, without its quotes.
#[derive(Debug, Clone)]
pub(crate) struct Span {
    pub bytes: Range<usize>,
    pub quoting: Quoting,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quoting {
    Bare,
    Quoted,
    /// Quoted, with doubled quotes inside.
    Escaped,
}

/// Why no record could be split off.
pub(crate) enum Stop {
    /// More text is needed.
    Short,
    /// The quote at this offset is never closed.
    Unclosed(usize),
    /// The quote at this offset closes a cell, but the cell goes on.
    Stray(usize),
}

pub(crate) struct Splitter<'a> {
    pub text: &'a [u8],
    /// Whether the file ends with `text`.
    pub is_last: bool,
    pub delimiter: u8,
    pub quote: u8,
}

impl Splitter<'_> {
    /// Finds the cells of the first record, and returns its length with its line end.
    #[inline]
    pub fn record(&self, spans: &mut Vec<Span>) -> Result<usize, Stop> {
        spans.clear();
        let mut at = 0;
        loop {
            at = self.cell(at, spans)?;
            match self.text[at..] {
                [next, ..] if next == self.delimiter => at += 1,
                [] | [b'\r'] if !self.is_last => return Err(Stop::Short),
                [] => return Ok(at),
                [b'\r', b'\n', ..] => return Ok(at + 2),
                _ => return Ok(at + 1),
            }
        }
    }

    /// Adds the cell at `start`, and returns where it ends.
    #[inline]
    fn cell(&self, start: usize, spans: &mut Vec<Span>) -> Result<usize, Stop> {
        let first = self.after_padding(start);
        if self.text.get(first) == Some(&self.quote) {
            return self.quoted_cell(first, spans);
        }
        let end = start + self.bare_length(&self.text[start..]);
        spans.push(Span { bytes: start..end, quoting: Quoting::Bare });
        Ok(end)
    }

    /// Most cells are so short that a call of `memchr3` would cost more than this search by words.
    #[inline]
    fn bare_length(&self, text: &[u8]) -> usize {
        const ONES: u64 = u64::MAX / 255;
        let (ends, (words, rest)) = ([self.delimiter, b'\n', b'\r'], text.as_chunks::<8>());
        for (index, word) in words.iter().enumerate() {
            // Sets the high bit of the first byte that is equal, and perhaps of later ones.
            let equal = |end: u8| {
                let difference = u64::from_le_bytes(*word) ^ (ONES * u64::from(end));
                difference.wrapping_sub(ONES) & !difference & (ONES << 7)
            };
            let found = equal(ends[0]) | equal(ends[1]) | equal(ends[2]);
            if found != 0 {
                return 8 * index + found.trailing_zeros() as usize / 8;
            }
        }
        8 * words.len() + rest.iter().take_while(|byte| !ends.contains(byte)).count()
    }

    fn quoted_cell(&self, open: usize, spans: &mut Vec<Span>) -> Result<usize, Stop> {
        let mut quoting = Quoting::Quoted;
        let mut close = open + 1;
        loop {
            let unclosed = if self.is_last { Stop::Unclosed(open) } else { Stop::Short };
            close += memchr(self.quote, &self.text[close..]).ok_or(unclosed)?;
            if self.text.get(close + 1) != Some(&self.quote) {
                break;
            }
            quoting = Quoting::Escaped;
            close += 2;
        }
        spans.push(Span { bytes: open + 1..close, quoting });
        let end = self.after_padding(close + 1);
        match self.text.get(end) {
            Some(next) if ![self.delimiter, b'\n', b'\r'].contains(next) => Err(Stop::Stray(close)),
            _ => Ok(end),
        }
    }

    /// People type `a, "b, c"`, and PHP reads it as they mean it.
    #[inline]
    fn after_padding(&self, start: usize) -> usize {
        let is_padding = |byte: &&u8| matches!(byte, b' ' | b'\t') && **byte != self.delimiter;
        start + self.text[start..].iter().take_while(is_padding).count()
    }
}
