//! `strip_tags()`, which does not parse HTML: whatever follows an unclosed `<` is lost.

use mig_core::{Result, Value};

use super::Args;
use crate::string::{find, is_space};
use crate::{array, from_bytes, to_bytes};

pub(super) fn strip_tags(a: &mut Args<'_>) -> Result<Value> {
    let allowed = allowed_tags(a)?;
    let text = a.bytes(0)?;
    let (mut out, mut rest) = (Vec::with_capacity(text.len()), &*text);
    while let Some(at) = memchr::memchr2(b'<', 0, rest) {
        out.extend_from_slice(&rest[..at]);
        rest = &rest[at..];
        let length = match rest {
            [0, ..] => Some(1),
            [_, next, ..] if is_space(*next) => {
                out.push(b'<');
                Some(1)
            }
            [_, b'!', b'-', b'-', ..] => find(rest, b"-->").map(|at| at + 3),
            [_, b'?', ..] => markup_length(rest, b"?>"),
            _ => markup_length(rest, b">").inspect(|&length| {
                if !allowed.is_empty() && find(&allowed, &bare_tag(&rest[..length])).is_some() {
                    out.extend_from_slice(&rest[..length]);
                }
            }),
        };
        rest = &rest[length.unwrap_or(rest.len())..];
    }
    out.extend_from_slice(rest);
    Ok(from_bytes(out))
}

/// The tags to keep, as `<a><b>`.
fn allowed_tags(a: &Args<'_>) -> Result<Vec<u8>> {
    let mut allowed = if array::is_array(a.get(1)) { Vec::new() } else { a.bytes(1)?.into_owned() };
    for name in array::values(a.get(1)) {
        allowed.extend([b"<", &*to_bytes(name)?, b">"].concat());
    }
    allowed.make_ascii_lowercase();
    Ok(allowed)
}

/// The length of the markup that `text` starts with, up to an `end` outside quotes and inner tags.
fn markup_length(text: &[u8], end: &[u8]) -> Option<usize> {
    let (mut quote, mut depth) = (None, 0);
    for (at, &byte) in text.iter().enumerate().skip(1) {
        match byte {
            b'"' | b'\'' if quote.is_none() => quote = Some(byte),
            _ if quote.is_some() => quote = quote.filter(|&open| open != byte),
            b'<' if !b"!?".contains(&text[1])
                && !text.get(at + 1).copied().is_some_and(is_space) =>
            {
                depth += 1
            }
            b'>' if depth > 0 => depth -= 1,
            b'>' if text[..=at].ends_with(end) => return Some(at + 1),
            _ => {}
        }
    }
    None
}

/// `</P class="x">` as `<p>`.
fn bare_tag(tag: &[u8]) -> Vec<u8> {
    let inner = &tag[1..tag.len() - 1];
    let inner = inner.strip_prefix(b"/").unwrap_or(inner);
    let inner = inner.strip_suffix(b"/").unwrap_or(inner);
    let name = inner.iter().take_while(|&&byte| !is_space(byte)).map(u8::to_ascii_lowercase);
    std::iter::once(b'<').chain(name).chain([b'>']).collect()
}
