//! Cutting and joining strings, for plugins and functions alike.

use std::ops::Range;

use memchr::memmem;
use mig_core::{Error, Result, Value};

use crate::{from_bytes, limit, to_bytes};

/// C's `isspace()`, which unlike Rust's includes the vertical tab.
pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// Where `needle` first occurs.
#[inline]
pub(crate) fn find(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    match needle {
        [byte] => memchr::memchr(*byte, haystack),
        _ => memmem::find(haystack, needle),
    }
}

/// The part of `size` items that PHP's offset and length select. Negative ones count from the end.
pub(crate) fn window(size: usize, offset: i64, length: Option<i64>) -> Range<usize> {
    let place = |from: usize, distance: i64| match distance {
        0.. => from.saturating_add(distance as usize).min(size),
        _ => size.saturating_sub(distance.unsigned_abs() as usize),
    };
    let start = place(0, offset);
    start..length.map_or(size, |length| place(start, length)).max(start)
}

/// PHP's `mb_substr()`.
pub fn mb_substr(text: &str, offset: i64, length: Option<i64>) -> &str {
    let characters = window(text.chars().count(), offset, length);
    let after = |text: &str, count| text.char_indices().nth(count).map_or(text.len(), |at| at.0);
    let rest = &text[after(text, characters.start)..];
    &rest[..after(rest, characters.len())]
}

/// PHP's `explode()`. A negative limit drops that many parts from the end.
pub fn explode(delimiter: &[u8], mut text: &[u8], limit: i64) -> Result<Vec<Value>> {
    if delimiter.is_empty() {
        return Err(Error::row("the delimiter cannot be empty"));
    }
    let mut parts = Vec::new();
    while (limit < 0 || parts.len() as i64 + 1 < limit)
        && let Some(at) = find(text, delimiter)
    {
        parts.push(from_bytes(&text[..at]));
        text = &text[at + delimiter.len()..];
    }
    parts.push(from_bytes(text));
    parts.truncate(window(parts.len(), 0, (limit < 0).then_some(limit)).end);
    Ok(parts)
}

/// PHP's `implode()`.
pub fn implode<'a>(delimiter: &[u8], parts: impl Iterator<Item = &'a Value>) -> Result<Value> {
    let mut joined = Vec::with_capacity(64);
    for (index, part) in parts.enumerate() {
        if index > 0 {
            limit::append(&mut joined, delimiter)?;
        }
        joined.extend_from_slice(&to_bytes(part)?);
    }
    Ok(from_bytes(joined))
}
