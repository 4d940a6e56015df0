//! The `mb_` functions, which count characters. Their encoding is always UTF-8.

use mig_core::{Result, Text, Value};
use unicode_width::UnicodeWidthChar;

use super::search::{Case, End, searched, substr_count};
use super::text::pad_sides;
use super::{Args, Function, def, or_false, size};
use crate::limit;
use crate::string::mb_substr;

pub(super) const FUNCTIONS: &[Function] = &[
    def("mb_strlen", 1..=2, |a| Ok(size(a.utf8(1)?.text(0)?.chars().count()))),
    def("mb_strtolower", 1..=2, |a| Ok(lowercase(&a.utf8(1)?.text(0)?).into())),
    def("mb_strtoupper", 1..=2, |a| Ok(a.utf8(1)?.text(0)?.to_uppercase().into())),
    def("mb_convert_case", 2..=3, convert_case),
    def("mb_ucfirst", 1..=2, |a| Ok(change_first(&a.utf8(1)?.text(0)?, titlecase))),
    def("mb_lcfirst", 1..=2, |a| Ok(change_first(&a.utf8(1)?.text(0)?, lowercase))),
    def("mb_trim", 1..=3, |a| trim(a, true, true)),
    def("mb_ltrim", 1..=3, |a| trim(a, true, false)),
    def("mb_rtrim", 1..=3, |a| trim(a, false, true)),
    def("mb_substr", 2..=4, substr),
    def("mb_substr_count", 2..=3, count),
    def("mb_str_split", 1..=3, str_split),
    def("mb_str_pad", 2..=5, str_pad),
    def("mb_strpos", 2..=4, |a| position(a, Case::Kept, End::First)),
    def("mb_stripos", 2..=4, |a| position(a, Case::Ignored, End::First)),
    def("mb_strrpos", 2..=4, |a| position(a, Case::Kept, End::Last)),
    def("mb_strripos", 2..=4, |a| position(a, Case::Ignored, End::Last)),
    def("mb_strstr", 2..=4, |a| part(a, Case::Kept, End::First)),
    def("mb_stristr", 2..=4, |a| part(a, Case::Ignored, End::First)),
    def("mb_strrchr", 2..=4, |a| part(a, Case::Kept, End::Last)),
    def("mb_strwidth", 1..=2, |a| Ok(size(width(&a.utf8(1)?.text(0)?)))),
    def("mb_strimwidth", 3..=5, strimwidth),
    def("mb_ord", 1..=2, ord),
    def("mb_chr", 1..=2, chr),
];

/// Letter by letter: PHP 8.2 has no rule for a final sigma.
pub(super) fn lowercase(text: &str) -> String {
    if text.contains('Σ') { text.replace('Σ', "σ").to_lowercase() } else { text.to_lowercase() }
}

/// Of the capitals that one letter becomes, only the first stays one: `ß` gives `Ss`.
fn titlecase(letter: &str) -> String {
    let upper = letter.to_uppercase();
    let (first, rest) = upper.split_at(upper.ceil_char_boundary(1));
    first.to_owned() + &lowercase(rest)
}

pub(super) fn change_first(text: &str, change: fn(&str) -> String) -> Value {
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    (change(first) + rest).into()
}

fn convert_case(a: &mut Args<'_>) -> Result<Value> {
    let text = a.utf8(2)?.text(0)?;
    Ok(Value::from(match a.int(1)? {
        0 => text.to_uppercase(),
        1 => lowercase(&text),
        2 => title(&text),
        3 => lowercase(&text.to_uppercase()),
        _ => return Err(a.wrong(1, "0 (upper), 1 (lower), 2 (title) or 3 (fold)")),
    }))
}

fn title(text: &str) -> String {
    let (mut out, mut in_word) = (String::with_capacity(text.len()), false);
    for letter in text.chars() {
        if in_word {
            out.extend(letter.to_lowercase());
        } else if letter.is_ascii() {
            out.push(letter.to_ascii_uppercase());
        } else {
            out.push_str(&titlecase(letter.encode_utf8(&mut [0; 4])));
        }
        // Unicode calls these case-ignorable: they neither start nor end a word.
        if !"'.:^`’‘·\u{ad}".contains(letter) && !('\u{2b0}'..='\u{36f}').contains(&letter) {
            in_word = letter.is_lowercase() || letter.is_uppercase();
        }
    }
    out
}

fn trim(a: &Args<'_>, start: bool, end: bool) -> Result<Value> {
    let (text, listed) = (a.utf8(2)?.text(0)?, a.text(1)?);
    let unwanted = |one: char| match a.get(1) {
        Value::Null => one.is_whitespace() || matches!(one, '\0' | '\u{180e}'),
        _ => listed.contains(one),
    };
    let rest = text.trim_start_matches(|one| start && unwanted(one));
    Ok(rest.trim_end_matches(|one| end && unwanted(one)).into())
}

fn substr(a: &mut Args<'_>) -> Result<Value> {
    Ok(mb_substr(&a.utf8(3)?.text(0)?, a.int(1)?, a.optional_int(2)?).into())
}

fn count(a: &mut Args<'_>) -> Result<Value> {
    a.utf8(2)?;
    substr_count(&mut Args { values: &mut a.values[..2], zone: a.zone })
}

fn str_split(a: &mut Args<'_>) -> Result<Value> {
    let (characters, length): (Vec<_>, _) =
        (a.utf8(2)?.text(0)?.chars().collect(), a.at_least(1, 1)?);
    limit::items(characters.len() / length, &Value::Null)?;
    Ok(Value::List(characters.chunks(length).map(|part| Text::from_iter(part).into()).collect()))
}

fn str_pad(a: &mut Args<'_>) -> Result<Value> {
    a.utf8(4)?.filled_bytes(2, b" ")?;
    let (text, filler) = (a.text(0)?, a.text_or(2, " ")?);
    let (before, after) = pad_sides(a, text.chars().count())?;
    let fill = |count| filler.chars().cycle().take(count);
    Ok(fill(before).chain(text.chars()).chain(fill(after)).collect::<Text>().into())
}

/// The index of the character at which argument 2 occurs in argument 1.
fn index(a: &Args<'_>, case: Case, end: End, has_offset: bool) -> Result<Option<usize>> {
    let fold = |one: char| match case {
        Case::Kept => one,
        Case::Ignored => one.to_lowercase().next().unwrap_or(one),
    };
    let folded = |at| a.text(at).map(|text| text.chars().map(fold).collect::<String>());
    let (text, needle) = (folded(0)?, folded(1)?);
    let length = text.chars().count();
    let range =
        if has_offset { searched(a, length, needle.chars().count(), end)? } else { 0..length };
    let part = mb_substr(&text, range.start as i64, Some(range.len() as i64));
    let found = if end == End::First { part.find(&needle) } else { part.rfind(&needle) };
    Ok(found.map(|at| range.start + part[..at].chars().count()))
}

fn position(a: &Args<'_>, case: Case, end: End) -> Result<Value> {
    Ok(or_false(index(a.utf8(3)?, case, end, true)?.map(size)))
}

fn part(a: &Args<'_>, case: Case, end: End) -> Result<Value> {
    let (text, before) = (a.utf8(3)?.text(0)?, a.flag(2)?);
    let cut = |at| if before { mb_substr(&text, 0, Some(at)) } else { mb_substr(&text, at, None) };
    Ok(or_false(index(a, case, end, false)?.map(|at| cut(at as i64))))
}

/// East Asian wide characters count as two, and all others as one.
fn columns(character: char) -> usize {
    character.width().unwrap_or(1).clamp(1, 2)
}

fn width(text: &str) -> usize {
    text.chars().map(columns).sum()
}

fn strimwidth(a: &mut Args<'_>) -> Result<Value> {
    let (whole, start, marker) = (a.utf8(4)?.text(0)?, a.int(1)?, a.text(3)?);
    if start.unsigned_abs() > whole.chars().count() as u64 {
        return Err(a.wrong(1, "an offset within the text"));
    }
    let text = mb_substr(&whole, start, None);
    let (full, wanted) = (width(text), a.int(2)?);
    let most = usize::try_from(if wanted < 0 { wanted + full as i64 } else { wanted })
        .map_err(|_| a.wrong(2, "a width within the text"))?;
    if full <= most {
        return Ok(text.into());
    }
    let mut used = width(&marker);
    let kept = text.chars().take_while(|&character| {
        used += columns(character);
        used <= most
    });
    Ok(kept.chain(marker.chars()).collect::<Text>().into())
}

fn ord(a: &mut Args<'_>) -> Result<Value> {
    a.utf8(1)?.filled_bytes(0, b"")?;
    Ok(or_false(a.text(0)?.chars().next().map(|first| size(first as usize))))
}

fn chr(a: &mut Args<'_>) -> Result<Value> {
    let character = u32::try_from(a.utf8(1)?.int(0)?).ok().and_then(char::from_u32);
    Ok(or_false(character.map(String::from)))
}
