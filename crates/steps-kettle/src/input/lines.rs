//! Lines of text, and their cells, in dialects that a CSV parser does not have.

use std::borrow::Cow;

use mig_core::{Fetched, Result};
use mig_kettle::options::Charset;
use mig_text::Window;

/// Reads lines that end in LF, CRLF or CR.
pub struct Lines {
    window: Window,
    pub number: u64,
}

impl Lines {
    pub fn new(fetched: Fetched, charset: Charset) -> Self {
        Self { window: window(fetched, charset), number: 0 }
    }

    /// The next line, with its ending.
    pub fn next(&mut self) -> Result<Option<&str>> {
        loop {
            let (text, is_last) = (self.window.text(), self.window.is_last());
            let length = match memchr::memchr2(b'\r', b'\n', text.as_bytes())
                .map(|at| (at, &text.as_bytes()[at..]))
            {
                Some((at, [b'\r', b'\n', ..])) => at + 2,
                Some((at, rest)) if rest != b"\r" || is_last => at + 1,
                _ if is_last => text.len(),
                _ => {
                    self.window.grow()?;
                    continue;
                }
            };
            self.number += 1;
            return Ok((length > 0).then(|| self.window.take(length)));
        }
    }
}

fn window(fetched: Fetched, charset: Charset) -> Window {
    Window::new(fetched, charset.0)
        .with_encoding_hint("set the step's encoding to the file's, such as windows-1252")
}

pub fn read_all(fetched: Fetched, charset: Charset) -> Result<String> {
    let mut window = window(fetched, charset);
    while window.grow()? {}
    Ok(window.text().into())
}

pub fn without_ending(line: &str) -> &str {
    line.trim_end_matches(['\r', '\n'])
}

/// Cuts a line at a delimiter of any length. The enclosure and the escape may be empty.
#[derive(Clone)]
pub struct Splitter {
    delimiter: String,
    enclosure: String,
    escape: String,
    /// The first byte of each, or one that no text has.
    starts: [u8; 3],
}

impl Splitter {
    pub fn new(delimiter: &str, enclosure: &str, escape: &str) -> Self {
        let escape = if escape == enclosure { "" } else { escape };
        let starts = [delimiter, enclosure, escape].map(|it| it.bytes().next().unwrap_or(u8::MAX));
        Self {
            delimiter: delimiter.into(),
            enclosure: enclosure.into(),
            escape: escape.into(),
            starts,
        }
    }

    /// The text before the first delimiter, and that after it.
    fn cut<'a>(&self, line: &'a str) -> Option<(&'a str, &'a str)> {
        let mut places = memchr::memchr_iter(self.starts[0], line.as_bytes());
        places.find_map(|at| Some((&line[..at], after(&line[at..], &self.delimiter)?)))
    }

    /// The first character, and those after it that cannot start anything.
    fn plain<'a>(&self, text: &'a str, is_enclosed: bool) -> (&'a str, &'a str) {
        let [delimiter, enclosure, escape] = self.starts;
        let end = if is_enclosed { enclosure } else { delimiter };
        let next = memchr::memchr2(end, escape, &text.as_bytes()[1..]);
        text.split_at(next.map_or(text.len(), |at| at + 1))
    }

    /// Whether an enclosure is open at the end of a line, given whether one is at its start.
    fn ends_open(&self, line: &str, starts_open: bool) -> bool {
        if memchr::memchr(self.starts[1], line.as_bytes()).is_none() {
            return starts_open;
        }
        let mut next =
            if starts_open { self.unescape(line, true, |_| ()) } else { Some(Some(line)) };
        while let Some(Some(rest)) = next {
            next = self.cell(rest, |_| ());
        }
        next.is_none()
    }

    /// Nothing if an enclosure is left open.
    pub fn split<'a>(&self, line: &'a str) -> Option<Vec<Cow<'a, str>>> {
        let (mut cells, mut next) = (Vec::with_capacity(USUAL_CELLS), Some(line));
        while let Some(rest) = next {
            let mut cell = Cow::default();
            next = self.cell(rest, |piece| cell += piece)?;
            cells.push(cell);
        }
        Some(cells)
    }

    /// Hands over the first cell piece by piece, and gives what follows its delimiter, if it has one.
    fn cell<'a>(&self, line: &'a str, mut take: impl FnMut(&'a str)) -> Option<Option<&'a str>> {
        match after(line, &self.enclosure) {
            Some(inside) => self.unescape(inside, true, take),
            None if !self.escape.is_empty() => self.unescape(line, false, take),
            None => {
                let (cell, rest) = self.cut(line).unzip();
                take(cell.unwrap_or(line));
                Some(rest)
            }
        }
    }

    /// The same after any opening enclosure. Text after a closing one belongs to the cell.
    fn unescape<'a>(
        &self,
        mut text: &'a str,
        mut is_enclosed: bool,
        mut take: impl FnMut(&'a str),
    ) -> Option<Option<&'a str>> {
        let with = |text: &'a str, it: &str| Some((text.get(..it.len())?, after(text, it)?));
        while !text.is_empty() {
            let escaped = after(text, &self.escape).and_then(|rest| {
                [&self.delimiter, &self.enclosure, &self.escape]
                    .into_iter()
                    .find_map(|it| with(rest, it))
            });
            let (taken, rest) =
                match (escaped, after(text, &self.enclosure).filter(|_| is_enclosed)) {
                    (Some(escaped), _) => escaped,
                    (_, Some(rest)) if let Some(doubled) = with(rest, &self.enclosure) => doubled,
                    (_, Some(rest)) => {
                        is_enclosed = false;
                        ("", rest)
                    }
                    _ if !is_enclosed && let Some(rest) = after(text, &self.delimiter) => {
                        return Some(Some(rest));
                    }
                    _ => self.plain(text, is_enclosed),
                };
            take(taken);
            text = rest;
        }
        (!is_enclosed).then_some(None)
    }

    /// The next record that is not an empty line, with the number of its first line. It goes on
    /// over line breaks while an enclosure is open.
    pub fn record(&self, lines: &mut Lines, keeps_empty: bool) -> Result<Option<(u64, String)>> {
        let (mut record, mut first) = (String::new(), lines.number + 1);
        while let Some(line) = lines.next()? {
            let is_open = self.ends_open(without_ending(line), !record.is_empty());
            record.push_str(line);
            if !keeps_empty && without_ending(&record).is_empty() {
                (record, first) = (String::new(), first + 1);
            } else if record.len() > LONGEST_RECORD && lines.number > first {
                break;
            } else if !is_open {
                record.truncate(without_ending(&record).len());
                return Ok(Some((first, record)));
            }
        }
        let unclosed = || {
            mig_core::Error::fatal(format!(
                "{}: the quote on line {first} is never closed",
                lines.window.name()
            ))
        };
        if record.is_empty() { Ok(None) } else { Err(unclosed()) }
    }
}

/// Of a record of several lines. It bounds the search for the end of a stray quote.
const LONGEST_RECORD: usize = 1 << 20;

const USUAL_CELLS: usize = 16;

#[inline]
fn after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    match prefix.as_bytes() {
        [] => None,
        // This spares a call of `memcmp`.
        [only] => text.get(1..).filter(|_| text.as_bytes()[0] == *only),
        _ => text.strip_prefix(prefix),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_may_be_enclosed_or_escaped() {
        let splitter = Splitter::new("||", "'", "\\");
        assert_eq!(
            splitter.split(r"a\||b||'c||''d\''||C:\x||").unwrap(),
            ["a||b", "c||'d'", r"C:\x", ""]
        );
        assert_eq!(splitter.split("a||'b"), None);
    }

    #[test]
    fn a_record_ends_with_the_first_line_that_leaves_nothing_open() {
        let splitter = Splitter::new("é", "'", "\\");
        let pieces = ["è", "é", "'", "\\", "\n"];
        for number in 0..pieces.len().pow(7) {
            let text: String =
                (0..7).map(|at| pieces[number / pieces.len().pow(at) % pieces.len()]).collect();
            let (mut is_open, mut so_far) = (false, String::new());
            for line in text.split_inclusive('\n') {
                so_far = if is_open { so_far + line } else { line.into() };
                is_open = splitter.ends_open(without_ending(line), is_open);
                assert_eq!(is_open, splitter.split(without_ending(&so_far)).is_none(), "{text:?}");
            }
        }
    }
}
