//! Decoded text for the tokenizer.

use std::io::{self, BufRead, Cursor, Read};

use mig_core::{Error, Fetched, Result};
use mig_text::{Encoding, LARGEST_ITEM, UTF_8, Window};
use quick_xml::events::Event;

/// How far into a document its declaration must end.
const HEAD: u64 = 1024;

pub(crate) struct Input {
    pub window: Window,
    /// How much of the current token has been read.
    pub token_length: usize,
}

impl Input {
    pub fn new(mut fetched: Fetched) -> Result<Self> {
        let in_context = |error: Error| error.context(&fetched.name);
        let mut head = Vec::new();
        fetched
            .body
            .by_ref()
            .take(HEAD)
            .read_to_end(&mut head)
            .map_err(|at| in_context(at.into()))?;
        let encoding = declared_encoding(&head).map_err(in_context)?;
        fetched.body = Box::new(Cursor::new(head).chain(fetched.body));
        let hint =
            r#"name the file's encoding in its first line: <?xml version="1.0" encoding="..."?>"#;
        Ok(Self {
            window: Window::new(fetched, encoding).with_encoding_hint(hint),
            token_length: 0,
        })
    }
}

fn declared_encoding(head: &[u8]) -> Result<&'static Encoding> {
    let head = String::from_utf8_lossy(head);
    let Ok(Event::Decl(declaration)) = quick_xml::Reader::from_str(head.trim_start()).read_event()
    else {
        return Ok(UTF_8);
    };
    let Some(Ok(name)) = declaration.encoding() else { return Ok(UTF_8) };
    let encoding = mig_text::encoding(&name).map_err(|error| Error::fatal(error.message()))?;
    // A declaration that could be read as ASCII is wrong if it says UTF-16.
    Ok(encoding.output_encoding())
}

impl BufRead for Input {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.window.text().is_empty() && !self.window.is_last() {
            if self.token_length > LARGEST_ITEM {
                return Err(io::Error::other(self.window.too_large()));
            }
            self.window.grow().map_err(io::Error::other)?;
        }
        Ok(self.window.text().as_bytes())
    }

    #[inline]
    fn consume(&mut self, length: usize) {
        self.token_length += length;
        self.window.consume(length);
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        let text = self.window.text();
        let length = text.floor_char_boundary(buffer.len());
        buffer[..length].copy_from_slice(&text.as_bytes()[..length]);
        self.consume(length);
        Ok(length)
    }
}
