//! Steps through a stream of CSV.

use std::borrow::Cow;

use mig_core::{Error, Fetched, Result};
use mig_text::{Encoding, UTF_8, Window};

use crate::header::{DELIMITERS, delimiter_hint};
use crate::split::{Quoting, Span, Splitter, Stop};

/// How a file is written. The default is RFC 4180 in UTF-8.
#[derive(Debug, Clone, Copy)]
pub struct Dialect {
    /// The ASCII character between cells. A first line such as `sep=;` wins over it.
    pub delimiter: u8,
    /// The ASCII character around cells.
    pub quote: u8,
    /// The encoding. A byte order mark wins over it.
    pub encoding: &'static Encoding,
}

impl Default for Dialect {
    fn default() -> Self {
        Self { delimiter: b',', quote: b'"', encoding: UTF_8 }
    }
}

/// Reads records in flat memory. Lines end in LF, CRLF or CR. A blank line is a record of one empty
/// cell, and a quote that is left open is an error.
pub struct CsvReader {
    window: Window,
    dialect: Dialect,
    spans: Vec<Span>,
    /// The length of the record that was given out last, which is still in the window.
    given: usize,
    has_sep_line: bool,
}

impl CsvReader {
    /// Starts reading, past any `sep=` line.
    pub fn new(fetched: Fetched, mut dialect: Dialect) -> Result<Self> {
        let mut window = Window::new(fetched, dialect.encoding)
            .with_encoding_hint("set `encoding` to the file's, such as windows-1252 or gbk");
        while window.text().len() < "sep=;\r\n".len() && window.grow()? {}
        let (delimiter, given) = match window.text().as_bytes() {
            [b's', b'e', b'p', b'=', named, b'\r', b'\n', ..] => (*named, 7),
            [b's', b'e', b'p', b'=', named, b'\r' | b'\n', ..] => (*named, 6),
            _ => (dialect.delimiter, 0),
        };
        dialect.delimiter = delimiter;
        if !(delimiter.is_ascii() && dialect.quote.is_ascii()) {
            return Err(Error::config("a delimiter and a quote must be ASCII characters"));
        }
        Ok(Self { window, dialect, spans: Vec::new(), given, has_sep_line: given > 0 })
    }

    /// What messages call the file.
    pub fn name(&self) -> &str {
        self.window.name()
    }

    /// Whether the file starts with a `sep=` line, which is not a record.
    pub fn has_sep_line(&self) -> bool {
        self.has_sep_line
    }

    /// The character between cells, which a `sep=` line may have named.
    pub fn delimiter(&self) -> u8 {
        self.dialect.delimiter
    }

    /// The next record, or none at the end.
    #[inline]
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        Ok(self.advance()?.then(|| self.record()))
    }

    /// The next record that is not blank, or none at the end.
    #[inline]
    pub fn next_filled(&mut self) -> Result<Option<Record<'_>>> {
        while self.advance()? {
            if self.record().filled_width() > 0 {
                return Ok(Some(self.record()));
            }
        }
        Ok(None)
    }

    /// Makes the record that was given last the next one again.
    pub fn put_back(&mut self) {
        self.given = 0;
    }

    #[inline]
    fn record(&mut self) -> Record<'_> {
        let line = self.window.line();
        Record { line, text: self.window.text(), spans: &self.spans, quote: self.dialect.quote }
    }

    #[inline]
    fn advance(&mut self) -> Result<bool> {
        self.window.consume(std::mem::take(&mut self.given));
        loop {
            let Dialect { delimiter, quote, .. } = self.dialect;
            let (text, is_last) = (self.window.text().as_bytes(), self.window.is_last());
            match (Splitter { text, is_last, delimiter, quote }).record(&mut self.spans) {
                Ok(length) => {
                    self.given = length;
                    return Ok(length > 0);
                }
                Err(Stop::Short) => self.window.grow()?,
                Err(Stop::Unclosed(at)) => {
                    return Err(self.window.error(at, "this quote is never closed"));
                }
                Err(Stop::Stray(at)) => return Err(self.stray_quote(at)),
            };
        }
    }

    #[cold]
    fn stray_quote(&self, at: usize) -> Error {
        let text = self.window.text().as_bytes();
        let error = self.window.error(at, "text follows the quote that closes a cell");
        error.with_hint(match char::from(text[at + 1]) {
            _ if text[at - 1] == b'\\' => "a backslash escapes nothing; double the quote".into(),
            next if DELIMITERS.contains(&next) => delimiter_hint(next),
            _ => "a quote inside a quoted cell must be doubled".into(),
        })
    }
}

/// One record of a [`CsvReader`].
#[derive(Debug, Clone, Copy)]
pub struct Record<'a> {
    /// The line on which it starts, from 1.
    pub line: u64,
    text: &'a str,
    spans: &'a [Span],
    quote: u8,
}

impl<'a> Record<'a> {
    /// Its cells, of which there is at least one.
    #[inline]
    pub fn cells(self) -> impl ExactSizeIterator<Item = Cell<'a>> + DoubleEndedIterator {
        self.spans.iter().map(move |span| self.cell_at(span))
    }

    /// The cell at `index`, unless the record is too short.
    #[inline]
    pub fn cell(self, index: usize) -> Option<Cell<'a>> {
        self.spans.get(index).map(|span| self.cell_at(span))
    }

    #[inline]
    fn cell_at(self, span: &Span) -> Cell<'a> {
        Cell { written: &self.text[span.bytes.clone()], quoting: span.quoting, quote: self.quote }
    }

    /// How many cells there are up to the last that holds more than white space.
    #[inline]
    pub fn filled_width(self) -> usize {
        let is_filled = |cell: Cell<'_>| !cell.written.trim_ascii_start().is_empty();
        self.cells().rposition(is_filled).map_or(0, |last| last + 1)
    }
}

/// One cell of a [`Record`].
#[derive(Debug, Clone, Copy)]
pub struct Cell<'a> {
    written: &'a str,
    quoting: Quoting,
    quote: u8,
}

impl<'a> Cell<'a> {
    /// Its text, untrimmed.
    #[inline]
    pub fn text(self) -> Cow<'a, str> {
        if self.quoting != Quoting::Escaped {
            return Cow::Borrowed(self.written);
        }
        let (mut text, mut start) = (String::with_capacity(self.written.len()), 0);
        for first_of_pair in memchr::memchr_iter(self.quote, self.written.as_bytes()).step_by(2) {
            text.push_str(&self.written[start..first_of_pair]);
            start = first_of_pair + 1;
        }
        Cow::Owned(text + &self.written[start..])
    }

    /// Its text, unless it stood in quotes.
    #[inline]
    pub fn bare(self) -> Option<&'a str> {
        (!self.is_quoted()).then_some(self.written)
    }

    /// Whether it stood in quotes, which tells the empty string from a missing value.
    #[inline]
    pub fn is_quoted(self) -> bool {
        self.quoting != Quoting::Bare
    }
}
