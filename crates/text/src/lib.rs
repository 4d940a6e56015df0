//! Decodes a stream of bytes into a sliding window of text, for parsers that must stay in flat
//! memory. It knows encodings, lines and columns, but no format.
//!
//! ```
//! use mig_core::Fetched;
//! use mig_text::{UTF_8, Window};
//!
//! let mut window = Window::new(Fetched::local("a.txt", "\u{feff}one\ntwo".as_bytes()), UTF_8);
//! while window.grow()? {}
//! window.consume("one\n".len());
//! assert_eq!(window.text(), "two");
//! assert_eq!(window.error(1, "odd").message(), "a.txt, line 2, column 2: odd");
//! # Ok::<(), mig_core::Error>(())
//! ```

mod position;

use std::fmt::Display;
use std::io::{ErrorKind, Read};

use encoding_rs::{Decoder, DecoderResult};
pub use encoding_rs::{Encoding, UTF_8};
use mig_core::{Error, Fetched, Result};

use position::Position;

/// The most text that a parser may hold at once, and so the size of the largest item or record.
pub const LARGEST_ITEM: usize = 128 << 20;

const PIECE: usize = 64 << 10;

/// The encoding with a name such as `gbk`, `windows-1252` or `utf-16le`.
pub fn encoding(name: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(name.as_bytes()).ok_or_else(|| {
        Error::config(format!("unknown encoding `{name}`"))
            .with_hint("use a name such as utf-8, windows-1252, gbk, shift_jis or utf-16le")
    })
}

/// The part of a stream that has been decoded and not yet consumed.
pub struct Window {
    name: String,
    input: Box<dyn Read + Send>,
    piece: Box<[u8]>,
    decoder: Decoder,
    state: State,
    text: String,
    consumed: usize,
    /// How much of `text` has been counted into `position`.
    counted: usize,
    position: Position,
    encoding_hint: &'static str,
}

#[derive(PartialEq)]
enum State {
    Open,
    Ended,
    /// The bytes that follow `text` are not in the encoding.
    Malformed,
}

impl Window {
    /// An empty window on a stream. A byte order mark wins over `encoding`, and is dropped.
    pub fn new(fetched: Fetched, encoding: &'static Encoding) -> Self {
        Self {
            name: fetched.name,
            input: fetched.body,
            piece: vec![0; PIECE].into(),
            decoder: encoding.new_decoder(),
            state: State::Open,
            text: String::new(),
            consumed: 0,
            counted: 0,
            position: Position::default(),
            encoding_hint: "save the file as UTF-8",
        }
    }

    /// Says what the user can do about bytes that are not in the encoding.
    pub fn with_encoding_hint(self, encoding_hint: &'static str) -> Self {
        Self { encoding_hint, ..self }
    }

    /// What messages call the stream.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text in the window.
    #[inline]
    pub fn text(&self) -> &str {
        &self.text[self.consumed..]
    }

    /// Whether the stream ends where the window does.
    #[inline]
    pub fn is_last(&self) -> bool {
        self.state == State::Ended
    }

    /// Moves the window's start forward by `length` bytes.
    #[inline]
    pub fn consume(&mut self, length: usize) {
        self.consumed += length;
    }

    /// Moves the window's start forward, and returns the text that it passed.
    #[inline]
    pub fn take(&mut self, length: usize) -> &str {
        self.consume(length);
        &self.text[self.consumed - length..self.consumed]
    }

    /// Reads on, and returns false if the window was already the last.
    ///
    /// The window at least doubles, so a parser that starts its item again stays linear.
    pub fn grow(&mut self) -> Result<bool> {
        let length = self.text().len();
        match self.state {
            State::Ended => return Ok(false),
            State::Malformed => {
                let cause = format!("the text is not valid {}", self.decoder.encoding().name());
                return Err(self.error(length, cause).with_hint(self.encoding_hint));
            }
            State::Open if length >= LARGEST_ITEM => return Err(self.too_large()),
            State::Open => {}
        }
        self.count_consumed();
        self.text.drain(..self.consumed);
        (self.consumed, self.counted) = (0, 0);
        while self.state == State::Open && self.text.len() <= LARGEST_ITEM.min(length * 2) {
            self.decode_piece()?;
        }
        Ok(true)
    }

    fn decode_piece(&mut self) -> Result<()> {
        let length = match self.input.read(&mut self.piece) {
            Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(()),
            read => read.map_err(|error| Error::from(error).context(&self.name))?,
        };
        let room = self.decoder.max_utf8_buffer_length_without_replacement(length);
        self.text.reserve(room.expect("a piece is small"));
        let (piece, is_last) = (&self.piece[..length], length == 0);
        match self.decoder.decode_to_string_without_replacement(piece, &mut self.text, is_last).0 {
            DecoderResult::Malformed(..) => self.state = State::Malformed,
            _ if is_last => self.state = State::Ended,
            _ => {}
        }
        Ok(())
    }

    fn count_consumed(&mut self) {
        self.position.pass(&self.text[self.counted..self.consumed]);
        self.counted = self.consumed;
    }

    /// The line on which the window starts, from 1.
    pub fn line(&mut self) -> u64 {
        self.count_consumed();
        self.position.line()
    }

    /// A fatal error about the place `offset` bytes into the window.
    #[cold]
    pub fn error(&self, offset: usize, cause: impl Display) -> Error {
        let mut position = self.position;
        let end = self.text.floor_char_boundary(self.consumed + offset);
        position.pass(&self.text[self.counted..end]);
        Error::fatal(format!("{}, {position}: {cause}", self.name))
    }

    /// The error for an item that passes [`LARGEST_ITEM`].
    pub fn too_large(&self) -> Error {
        let limit = LARGEST_ITEM >> 20;
        self.error(0, format!("one item is larger than the limit of {limit} MiB, or never closed"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_all(bytes: &'static [u8], name: &str) -> Result<String> {
        let mut window = Window::new(Fetched::local("f", bytes), encoding(name)?);
        while window.grow()? {}
        Ok(window.text().into())
    }

    #[test]
    fn a_byte_order_mark_wins_over_the_named_encoding() {
        assert_eq!(read_all(b"\xff\xfea\0\xe9\0", "gbk").unwrap(), "aé");
        assert_eq!(read_all(b"\xb1\xb1\xbe\xa9", "gbk").unwrap(), "北京");
    }

    #[test]
    fn bad_and_cut_characters_are_errors_at_their_place() {
        for bytes in [&b"a\r\nb\r\xc3\xa9\xe9z"[..], b"a\nb\nc\xe5\x8c"] {
            let error = read_all(bytes, "utf-8").unwrap_err();
            assert_eq!(error.message(), "f, line 3, column 2: the text is not valid UTF-8");
        }
    }

    #[test]
    fn consumed_text_is_let_go() {
        let input = std::io::repeat(b'\n').take(1 << 20);
        let mut window = Window::new(Fetched::local("f", input), UTF_8);
        while window.grow().unwrap() {
            assert!(window.text.len() <= PIECE);
            window.consume(window.text().len());
        }
        assert_eq!(window.line(), (1 << 20) + 1);
    }
}
