//! Trimming, letter case and padding. These work on bytes, and know only ASCII letters.

use mig_core::{Result, Value};

use super::{Args, Function, def, size};
use crate::{from_bytes, limit};

pub(super) const FUNCTIONS: &[Function] = &[
    def("trim", 1..=2, |a| trim(a, true, true)),
    def("ltrim", 1..=2, |a| trim(a, true, false)),
    def("rtrim", 1..=2, |a| trim(a, false, true)),
    def("chop", 1..=2, |a| trim(a, false, true)),
    def("strtolower", 1..=1, |a| recase(a, usize::MAX, str::make_ascii_lowercase)),
    def("strtoupper", 1..=1, |a| recase(a, usize::MAX, str::make_ascii_uppercase)),
    def("lcfirst", 1..=1, |a| recase(a, 1, str::make_ascii_lowercase)),
    def("ucfirst", 1..=1, |a| recase(a, 1, str::make_ascii_uppercase)),
    def("ucwords", 1..=2, ucwords),
    def("strlen", 1..=1, |a| Ok(size(a.bytes(0)?.len()))),
    def("strrev", 1..=1, |a| Ok(from_bytes(a.bytes(0)?.iter().rev().copied().collect::<Vec<_>>()))),
    def("ord", 1..=1, |a| Ok(Value::Int(a.bytes(0)?.first().map_or(0, |&byte| byte.into())))),
    def("chr", 1..=1, |a| Ok(from_bytes(&[a.int(0)? as u8]))),
    def("str_pad", 2..=4, str_pad),
    def("str_repeat", 2..=2, str_repeat),
    def("wordwrap", 1..=4, wordwrap),
];

/// A list of bytes in which `a..z` is a range.
pub(super) struct ByteSet([u64; 4]);

impl ByteSet {
    pub(super) const fn new(mut list: &[u8]) -> Self {
        let mut bits = [0; 4];
        loop {
            let (mut byte, last, rest) = match list {
                [first, b'.', b'.', last, rest @ ..] if *first <= *last => {
                    (*first as usize, *last, rest)
                }
                [only, rest @ ..] => (*only as usize, *only, rest),
                [] => return Self(bits),
            };
            while byte <= last as usize {
                bits[byte / 64] |= 1 << (byte % 64);
                byte += 1;
            }
            list = rest;
        }
    }

    pub(super) fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }
}

fn trim(a: &mut Args<'_>, start: bool, end: bool) -> Result<Value> {
    const BLANKS: ByteSet = ByteSet::new(b" \t\n\r\0\x0b");
    let unwanted = if a.len() > 1 { ByteSet::new(&a.bytes(1)?) } else { BLANKS };
    let text = a.bytes(0)?;
    let rest = &text[text.iter().take_while(|&&byte| start && unwanted.has(byte)).count()..];
    let kept =
        rest.len() - rest.iter().rev().take_while(|&&byte| end && unwanted.has(byte)).count();
    if kept == text.len() && a.get(0).as_str().is_some() {
        return Ok(a.take(0));
    }
    Ok(from_bytes(&rest[..kept]))
}

/// Changes the first `length` bytes in place.
fn recase(a: &mut Args<'_>, length: usize, change: fn(&mut str)) -> Result<Value> {
    let change_start = |text: &mut str| text.get_mut(..length.min(text.len())).map(change);
    if let Value::Text(text) = &mut a.values[0] {
        change_start(text);
        return Ok(a.take(0));
    }
    let mut bytes = a.bytes(0)?.into_owned();
    for byte in bytes.chunks_mut(1).take(length) {
        str::from_utf8_mut(byte).ok().map(change_start);
    }
    Ok(from_bytes(bytes))
}

fn ucwords(a: &mut Args<'_>) -> Result<Value> {
    let separators = ByteSet::new(&a.bytes_or(1, b" \t\r\n\x0c\x0b")?);
    let (mut text, mut starts_word) = (a.bytes(0)?.into_owned(), true);
    for byte in &mut text {
        if starts_word {
            byte.make_ascii_uppercase();
        }
        starts_word = separators.has(*byte);
    }
    Ok(from_bytes(text))
}

/// How many of `missing` places go before and after the text, by the `STR_PAD_` constant.
pub(super) fn pad_sides(a: &Args<'_>, length: usize) -> Result<(usize, usize)> {
    let missing = usize::try_from(a.int(1)?).unwrap_or(0).saturating_sub(length);
    limit::bytes(missing)?;
    match a.int_or(3, 1)? {
        0 => Ok((missing, 0)),
        1 => Ok((0, missing)),
        2 => Ok((missing / 2, missing.div_ceil(2))),
        _ => Err(a.wrong(3, "0 (left), 1 (right) or 2 (both)")),
    }
}

fn str_pad(a: &mut Args<'_>) -> Result<Value> {
    let text = a.bytes(0)?;
    let (before, after) = pad_sides(a, text.len())?;
    let filler = if before + after > 0 { a.filled_bytes(2, b" ")? } else { a.bytes(2)? };
    let fill = |count| filler.iter().cycle().take(count);
    Ok(from_bytes(fill(before).chain(&*text).chain(fill(after)).copied().collect::<Vec<_>>()))
}

fn str_repeat(a: &mut Args<'_>) -> Result<Value> {
    let (text, times) = (a.bytes(0)?, a.at_least(1, 0)?);
    limit::bytes(text.len().saturating_mul(times))?;
    Ok(from_bytes(text.repeat(times)))
}

fn wordwrap(a: &mut Args<'_>) -> Result<Value> {
    let (text, width, cut) = (a.bytes(0)?, a.int_or(1, 75)?, a.flag(3)?);
    let newline = a.filled_bytes(2, b"\n")?;
    if cut && width == 0 {
        return Err(a.wrong(1, "other than 0 when words are cut"));
    }
    let mut out = Vec::with_capacity(text.len());
    let (mut line, mut space, mut at) = (0, 0, 0);
    // PHP mostly overlooks a break that ends the text.
    let breaks_end = text.len() + usize::from(newline.len() == 1 && !cut);
    while at < text.len() {
        let is_full = (at - line) as i64 >= width;
        // Where this line ends, and where the next starts.
        let (end, next) = match text[at] {
            _ if text[at..].starts_with(&newline) && at + newline.len() < breaks_end => {
                (at, at + newline.len())
            }
            b' ' if is_full => (at, at + 1),
            b' ' => {
                (space, at) = (at, at + 1);
                continue;
            }
            _ if is_full && space > line => (space, space + 1),
            _ if is_full && cut => (at, at),
            _ => {
                at += 1;
                continue;
            }
        };
        out.extend_from_slice(&text[line..end]);
        limit::append(&mut out, &newline)?;
        (line, at) = (next, next.max(at + 1));
    }
    out.extend_from_slice(&text[line..]);
    Ok(from_bytes(out))
}
