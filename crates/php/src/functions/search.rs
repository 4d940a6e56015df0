//! Finding, cutting out, comparing and replacing parts of strings, by bytes.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem;
use mig_core::{Result, Value};

use super::{Args, Function, def, or_false, size};
use crate::string::{find, window};
use crate::{Matching, Replacer, array, from_bytes, limit, to_bytes};

pub(super) const FUNCTIONS: &[Function] = &[
    def("str_contains", 2..=2, |a| Ok(find(&a.bytes(0)?, &a.bytes(1)?).is_some().into())),
    def("str_starts_with", 2..=2, |a| Ok(a.bytes(0)?.starts_with(&a.bytes(1)?).into())),
    def("str_ends_with", 2..=2, |a| Ok(a.bytes(0)?.ends_with(&a.bytes(1)?).into())),
    def("strpos", 2..=3, |a| position(a, Case::Kept, End::First)),
    def("stripos", 2..=3, |a| position(a, Case::Ignored, End::First)),
    def("strrpos", 2..=3, |a| position(a, Case::Kept, End::Last)),
    def("strripos", 2..=3, |a| position(a, Case::Ignored, End::Last)),
    def("strstr", 2..=3, |a| strstr(a, Case::Kept)),
    def("strchr", 2..=3, |a| strstr(a, Case::Kept)),
    def("stristr", 2..=3, |a| strstr(a, Case::Ignored)),
    def("strrchr", 2..=2, strrchr),
    def("strpbrk", 2..=2, strpbrk),
    def("substr", 2..=3, substr),
    def("substr_count", 2..=4, substr_count),
    def("substr_replace", 3..=4, substr_replace),
    def("strcmp", 2..=2, |a| difference(a, Case::Kept, usize::MAX)),
    def("strcasecmp", 2..=2, |a| difference(a, Case::Ignored, usize::MAX)),
    def("strncmp", 3..=3, |a| difference(a, Case::Kept, a.at_least(2, 0)?)),
    def("strncasecmp", 3..=3, |a| difference(a, Case::Ignored, a.at_least(2, 0)?)),
    def("str_replace", 3..=3, |a| replace(a, Matching::Exact)),
    def("str_ireplace", 3..=3, |a| replace(a, Matching::IgnoreCase)),
    def("strtr", 2..=3, |a| if a.len() == 2 { strtr_pairs(a) } else { strtr_bytes(a) }),
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Case {
    Kept,
    Ignored,
}

/// Which occurrence is wanted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    First,
    Last,
}

fn folded<'a>(a: &'a Args<'_>, at: usize, case: Case) -> Result<Cow<'a, [u8]>> {
    let text = a.bytes(at)?;
    Ok(if case == Case::Ignored { text.to_ascii_lowercase().into() } else { text })
}

/// The part of a text that argument 3, the offset, leaves to search for a needle of some length.
pub(super) fn searched(
    a: &Args<'_>,
    length: usize,
    needle: usize,
    end: End,
) -> Result<Range<usize>> {
    let offset = a.int(2)?;
    if offset.unsigned_abs() > length as u64 {
        return Err(a.wrong(2, "an offset within the text"));
    }
    let start = window(length, offset, None).start;
    Ok(if offset < 0 && end == End::Last { 0..length.min(start + needle) } else { start..length })
}

fn position(a: &Args<'_>, case: Case, end: End) -> Result<Value> {
    let (text, needle) = (folded(a, 0, case)?, folded(a, 1, case)?);
    let part = searched(a, text.len(), needle.len(), end)?;
    let search = if end == End::First { find } else { memmem::rfind };
    Ok(or_false(search(&text[part.clone()], &needle).map(|at| size(part.start + at))))
}

fn strstr(a: &Args<'_>, case: Case) -> Result<Value> {
    let (text, before) = (a.bytes(0)?, a.flag(2)?);
    let found = find(&folded(a, 0, case)?, &folded(a, 1, case)?);
    Ok(or_false(found.map(|at| from_bytes(if before { &text[..at] } else { &text[at..] }))))
}

fn strrchr(a: &mut Args<'_>) -> Result<Value> {
    let (text, needle) = (a.bytes(0)?, a.bytes(1)?.first().copied().unwrap_or(0));
    Ok(or_false(memchr::memrchr(needle, &text).map(|at| from_bytes(&text[at..]))))
}

fn strpbrk(a: &mut Args<'_>) -> Result<Value> {
    let (text, wanted) = (a.bytes(0)?, a.filled_bytes(1, b"")?);
    let found = text.iter().position(|byte| wanted.contains(byte));
    Ok(or_false(found.map(|at| from_bytes(&text[at..]))))
}

fn substr(a: &mut Args<'_>) -> Result<Value> {
    let text = a.bytes(0)?;
    Ok(from_bytes(&text[window(text.len(), a.int(1)?, a.optional_int(2)?)]))
}

pub(super) fn substr_count(a: &mut Args<'_>) -> Result<Value> {
    let (text, needle) = (a.bytes(0)?, a.filled_bytes(1, b"")?);
    let rest = &text[searched(a, text.len(), 0, End::First)?];
    let length = a.optional_int(3)?;
    if length.is_some_and(|length| length.unsigned_abs() > rest.len() as u64) {
        return Err(a.wrong(3, "a length within the text"));
    }
    Ok(size(memmem::find_iter(&rest[window(rest.len(), 0, length)], &needle).count()))
}

fn substr_replace(a: &mut Args<'_>) -> Result<Value> {
    let text = a.bytes(0)?;
    let part = window(text.len(), a.int(2)?, a.optional_int(3)?);
    Ok(from_bytes([&text[..part.start], &a.bytes(1)?, &text[part.end..]].concat()))
}

/// The difference of the first bytes that differ, else the order of the lengths.
fn difference(a: &Args<'_>, case: Case, most: usize) -> Result<Value> {
    let (left, right) = (folded(a, 0, case)?, folded(a, 1, case)?);
    let differing = left.iter().zip(&*right).take(most).find(|(left, right)| left != right);
    let by_length = left.len().min(most).cmp(&right.len().min(most)) as i64;
    Ok(differing.map_or(by_length, |(&left, &right)| i64::from(left) - i64::from(right)).into())
}

fn replace(a: &mut Args<'_>, matching: Matching) -> Result<Value> {
    Replacer::new(a.get(0), a.get(1), matching)?.replace(a.take(2))
}

fn strtr_bytes(a: &Args<'_>) -> Result<Value> {
    let mut table: [u8; 256] = std::array::from_fn(|byte| byte as u8);
    for (&from, &to) in a.bytes(1)?.iter().zip(&*a.bytes(2)?) {
        table[usize::from(from)] = to;
    }
    Ok(from_bytes(a.bytes(0)?.iter().map(|&byte| table[usize::from(byte)]).collect::<Vec<_>>()))
}

/// Replaces the longest key at each place, and never what it has put in.
fn strtr_pairs(a: &Args<'_>) -> Result<Value> {
    let pairs: Vec<_> = array::entries(a.array(1)?).filter(|(key, _)| !key.is_empty()).collect();
    let text = a.bytes(0)?;
    let (mut out, mut rest) = (Vec::with_capacity(text.len()), &*text);
    while let Some(&byte) = rest.first() {
        let here = pairs
            .iter()
            .filter(|(key, _)| key.as_bytes()[0] == byte && rest.starts_with(key.as_bytes()));
        let (length, replacement) = match here.max_by_key(|(key, _)| key.len()) {
            Some((key, replacement)) => (key.len(), to_bytes(replacement)?),
            None => (1, rest[..1].into()),
        };
        limit::append(&mut out, &replacement)?;
        rest = &rest[length..];
    }
    Ok(from_bytes(out))
}
