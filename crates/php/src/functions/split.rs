//! Between strings and lists.

use compact_str::ToCompactString;
use mig_core::{Result, Value};

use super::text::ByteSet;
use super::{Args, Function, def, or_false, size};
use crate::string::{self, is_space};
use crate::{array, from_bytes, limit};

pub(super) const FUNCTIONS: &[Function] = &[
    def("explode", 2..=3, explode),
    def("implode", 1..=2, implode),
    def("join", 1..=2, implode),
    def("str_split", 1..=2, str_split),
    def("chunk_split", 1..=3, chunk_split),
    def("strtok", 2..=2, strtok),
    def("str_word_count", 1..=3, str_word_count),
    def("str_getcsv", 1..=4, str_getcsv),
];

fn explode(a: &mut Args<'_>) -> Result<Value> {
    string::explode(&a.bytes(0)?, &a.bytes(1)?, a.int_or(2, i64::MAX)?).map(Value::List)
}

fn implode(a: &mut Args<'_>) -> Result<Value> {
    if a.get(1).is_null() {
        return string::implode(b"", array::values(a.array(0)?));
    }
    string::implode(&a.bytes(0)?, array::values(a.array(1)?))
}

fn str_split(a: &mut Args<'_>) -> Result<Value> {
    let (text, length) = (a.bytes(0)?, a.at_least(1, 1)?);
    limit::items(text.len() / length, &Value::Null)?;
    Ok(Value::List(text.chunks(length).map(from_bytes).collect()))
}

fn chunk_split(a: &mut Args<'_>) -> Result<Value> {
    let (text, end) = (a.bytes(0)?, a.bytes_or(2, b"\r\n")?);
    let length = if a.len() > 1 { a.at_least(1, 1)? } else { 76 };
    let mut out = if text.is_empty() { end.to_vec() } else { Vec::new() };
    for chunk in text.chunks(length) {
        out.extend_from_slice(chunk);
        limit::append(&mut out, &end)?;
    }
    Ok(from_bytes(out))
}

fn strtok(a: &mut Args<'_>) -> Result<Value> {
    let (text, separators) = (a.bytes(0)?, a.bytes(1)?);
    let mut tokens = text.split(|byte| separators.contains(byte));
    Ok(or_false(tokens.find(|token| !token.is_empty()).map(from_bytes)))
}

fn str_word_count(a: &mut Args<'_>) -> Result<Value> {
    let (text, extra) = (a.bytes(0)?, ByteSet::new(&a.bytes(2)?));
    let is_mark = |byte: u8, marks: &[u8]| marks.contains(&byte) && !extra.has(byte);
    let mut at = usize::from(text.first().is_some_and(|&byte| is_mark(byte, b"'-")));
    let end = text.len() - usize::from(text.last().is_some_and(|&byte| is_mark(byte, b"-")));
    let in_word = |byte: u8| byte.is_ascii_alphabetic() || b"'-".contains(&byte) || extra.has(byte);
    let words = text[at..end.max(at)].split(|&byte| !in_word(byte)).filter_map(|word| {
        let start = at;
        at += word.len() + 1;
        (!word.is_empty()).then_some((start, word))
    });
    match a.int(1)? {
        0 => Ok(size(words.count())),
        1 => Ok(Value::List(words.map(|(_, word)| from_bytes(word)).collect())),
        2 => Ok(array::from_map(
            words.map(|(start, word)| (start.to_compact_string(), from_bytes(word))).collect(),
        )),
        _ => Err(a.wrong(1, "0, 1 or 2")),
    }
}

fn str_getcsv(a: &mut Args<'_>) -> Result<Value> {
    let first = |at, default| Ok::<_, mig_core::Error>(a.bytes_or(at, default)?.first().copied());
    let (delimiter, quote) = (first(1, b"")?.unwrap_or(b','), first(2, b"")?.unwrap_or(b'"'));
    let escape = first(3, b"\\")?.filter(|&escape| escape != quote);
    let text = a.bytes(0)?;
    let mut rest = without_line_end(&text);
    if rest.is_empty() {
        return Ok(Value::List(vec![Value::Null]));
    }
    let mut fields = Vec::new();
    loop {
        let mut field = Vec::new();
        let blanks = rest.iter().take_while(|&&byte| byte != delimiter && is_space(byte)).count();
        if rest.get(blanks) == Some(&quote) {
            rest = read_quoted(&rest[blanks + 1..], quote, escape, &mut field);
        }
        let end = memchr::memchr(delimiter, rest);
        field.extend_from_slice(without_line_end(&rest[..end.unwrap_or(rest.len())]));
        fields.push(from_bytes(field));
        let Some(end) = end else { return Ok(Value::List(fields)) };
        rest = &rest[end + 1..];
    }
}

fn without_line_end(text: &[u8]) -> &[u8] {
    match text {
        [rest @ .., b'\r', b'\n'] | [rest @ .., b'\r' | b'\n'] | rest => rest,
    }
}

/// Reads up to the closing quote, and gives what follows. PHP keeps the escape character.
fn read_quoted<'a>(
    mut text: &'a [u8],
    quote: u8,
    escape: Option<u8>,
    out: &mut Vec<u8>,
) -> &'a [u8] {
    loop {
        let (kept, length) = match *text {
            [first, _, ..] if Some(first) == escape => (2, 2),
            [first, second, ..] if first == quote && second == quote => (1, 2),
            [first, ..] if first == quote => return &text[1..],
            [_, ..] => (1, 1),
            [] => return text,
        };
        out.extend_from_slice(&text[..kept]);
        text = &text[length..];
    }
}
