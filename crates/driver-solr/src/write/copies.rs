//! Takes out of a document the values that the target's `copyField` rules will put in again.

use std::borrow::Cow;

use crate::schema::Copied;
use crate::{Kind, json};

/// A field of one document, and what the rules do with it.
pub(super) struct Held<'a> {
    pub name: &'a str,
    pub kind: Kind,
    pub copies: &'a [Copied],
    pub values: Vec<&'a str>,
}

/// Leaves in each field just the values that were given for it.
///
/// Solr copies given values only, never copies. So a field is cleared of its copies before its own
/// values are looked for elsewhere.
pub(super) fn remove_copies(fields: &mut [Held<'_>]) {
    let feeds =
        |from: &Held<'_>, to: &Held<'_>| from.copies.iter().any(|copy| copy.dest == to.name);
    let mut waiting: Vec<_> =
        (0..fields.len()).filter(|&at| !fields[at].copies.is_empty()).collect();
    while !waiting.is_empty() {
        let is_fed =
            |to: usize| waiting.iter().any(|&from| from != to && feeds(&fields[from], &fields[to]));
        let from = waiting.remove(waiting.iter().position(|&at| !is_fed(at)).unwrap_or(0));
        let (kind, values) = (fields[from].kind, fields[from].values.clone());
        for copy in fields[from].copies {
            if let Some(to) =
                fields.iter().position(|field| field.name == copy.dest).filter(|&to| to != from)
            {
                values.iter().for_each(|value| remove_one(&mut fields[to], kind, value, copy));
            }
        }
    }
}

fn remove_one(dest: &mut Held<'_>, source_kind: Kind, value: &str, copy: &Copied) {
    let copied = cut(json::text(value), copy.max_chars);
    // A copy is made from the text that was given, as `1.50`, of which the source kept `1.5`.
    let is_equal_as = |kind: Kind, other: &str| kind.canonical(other) == kind.canonical(value);
    let is_alike = |other: &&str| is_equal_as(source_kind, other) || is_equal_as(dest.kind, other);
    let exact = dest.values.iter().position(|other| json::text(other) == copied);
    if let Some(at) = exact.or_else(|| dest.values.iter().position(is_alike)) {
        dest.values.remove(at);
    }
}

/// Java counts in UTF-16, and half of a pair is stored as the replacement character.
fn cut(text: Cow<'_, str>, max_chars: Option<usize>) -> Cow<'_, str> {
    match max_chars.filter(|&most| text.len() > most) {
        Some(most) => {
            String::from_utf16_lossy(&Vec::from_iter(text.encode_utf16().take(most))).into()
        }
        None => text,
    }
}
