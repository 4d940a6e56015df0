//! From one character set to another.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use mig_core::{Result, Value};

use super::{Args, Function, def, html};
use crate::from_bytes;

pub(super) const FUNCTIONS: &[Function] = &[
    def("utf8_encode", 1..=1, |a| Ok(convert(&a.bytes(0)?, LATIN1, UTF8, "?").0)),
    def("utf8_decode", 1..=1, |a| Ok(convert(&a.bytes(0)?, UTF8, LATIN1, "?").0)),
    def("mb_convert_encoding", 2..=3, mb_convert_encoding),
    def("mb_check_encoding", 1..=2, mb_check_encoding),
    def("iconv", 3..=3, iconv),
];

const UTF8: Charset = Charset::Web(UTF_8);
const LATIN1: Charset = Charset::UpTo(0xff);

#[derive(Clone, Copy)]
enum Charset {
    /// The first characters of Unicode, a byte each. On the web their names mean Windows-1252.
    UpTo(u8),
    HtmlEntities,
    Web(&'static Encoding),
}

impl Charset {
    fn named(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().as_str() {
            "ascii" | "us-ascii" => Some(Self::UpTo(0x7f)),
            "iso-8859-1" | "iso8859-1" | "latin1" => Some(LATIN1),
            "html-entities" | "html" => Some(Self::HtmlEntities),
            "utf-16" => Some(Self::Web(UTF_16BE)),
            other => Encoding::for_label_no_replacement(other.as_bytes()).map(Self::Web),
        }
    }

    /// The text, and whether it has U+FFFD in place of bytes that mean nothing.
    fn decode(self, bytes: &[u8]) -> (Cow<'_, str>, bool) {
        match self {
            Self::Web(encoding) => encoding.decode_without_bom_handling(bytes),
            Self::HtmlEntities => {
                let decoded = html::decode(bytes, html::Flags::DEFAULT, true);
                let (text, is_damaged) = UTF8.decode(&decoded);
                (text.into_owned().into(), is_damaged)
            }
            Self::UpTo(last) => {
                let character = |&byte: &u8| if byte <= last { byte.into() } else { '\u{fffd}' };
                (bytes.iter().map(character).collect(), bytes.iter().any(|&byte| byte > last))
            }
        }
    }

    /// Appends a character, if this set has it.
    fn encode(self, character: char, out: &mut Vec<u8>) -> bool {
        let mut buffer = [0; 4];
        let text = character.encode_utf8(&mut buffer);
        match self {
            Self::UpTo(last) if character > last.into() => return false,
            Self::UpTo(_) => out.push(character as u8),
            Self::HtmlEntities if character.is_ascii() => out.push(character as u8),
            Self::HtmlEntities => out.extend(html::reference(character).bytes()),
            Self::Web(encoding) if encoding == UTF_16BE => {
                out.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
            }
            Self::Web(encoding) if encoding == UTF_16LE => {
                out.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
            }
            Self::Web(encoding) => match encoding.encode(text) {
                (bytes, _, false) => out.extend_from_slice(&bytes),
                _ => return false,
            },
        }
        true
    }
}

/// The converted string, and whether `substitute` had to stand in for anything.
fn convert(bytes: &[u8], from: Charset, to: Charset, substitute: &str) -> (Value, bool) {
    let (text, is_damaged) = from.decode(bytes);
    let (mut out, mut is_lossy) = (Vec::with_capacity(text.len()), false);
    for character in text.chars() {
        if is_damaged && character == '\u{fffd}' || !to.encode(character, &mut out) {
            is_lossy = true;
            for other in substitute.chars() {
                to.encode(other, &mut out);
            }
        }
    }
    (from_bytes(out), is_lossy)
}

fn charset(a: &Args<'_>, at: usize) -> Result<Charset> {
    let name = a.text_or(at, "UTF-8")?;
    Charset::named(name.trim_end_matches("//IGNORE"))
        .ok_or_else(|| a.wrong(at, "the name of one character set"))
}

fn mb_convert_encoding(a: &mut Args<'_>) -> Result<Value> {
    Ok(convert(&a.bytes(0)?, charset(a, 2)?, charset(a, 1)?, "?").0)
}

fn mb_check_encoding(a: &mut Args<'_>) -> Result<Value> {
    Ok((!charset(a, 1)?.decode(&a.bytes(0)?).1).into())
}

fn iconv(a: &mut Args<'_>) -> Result<Value> {
    // What `//TRANSLIT` gives depends on the C library and the locale.
    let to = charset(a, 1)
        .map_err(|error| error.with_hint("for `//TRANSLIT`, use `transliteration`"))?;
    let (converted, is_lossy) = convert(&a.bytes(2)?, charset(a, 0)?, to, "");
    Ok(if is_lossy && !a.text(1)?.ends_with("//IGNORE") { false.into() } else { converted })
}
