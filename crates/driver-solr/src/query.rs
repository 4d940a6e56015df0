//! Queries in which no name or value can be mistaken for syntax.

use std::fmt::Write;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// Solr allows 1,024 clauses by default, over all levels of a query.
pub(crate) const MOST_CLAUSES: usize = 400;

/// A stretch of keys, in the order of the index. An end that is absent is open.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyRange {
    /// The lowest key within.
    pub from: Option<String>,
    /// The lowest key above.
    pub to: Option<String>,
}

/// A set of documents.
#[derive(Debug, Clone)]
pub enum Query {
    /// A query in Solr's syntax.
    Text(String),
    /// Those that match every one of these.
    All(Vec<Query>),
    /// Those that match any of these.
    Any(Vec<Query>),
    /// Those that do not match.
    Not(Box<Query>),
    /// Those whose second field has a term that the first has in a document that matches.
    Join(String, String, Box<Query>),
}

impl Query {
    /// Every document.
    pub fn everything() -> Self {
        Self::Text("*:*".into())
    }

    /// The documents that have a value in `field`.
    pub fn has(field: &str) -> Self {
        Self::within(field, &KeyRange::default())
    }

    /// The documents that have a value within `range`.
    pub fn within(field: &str, range: &KeyRange) -> Self {
        let end = |end: &Option<String>| end.as_deref().map_or("*".into(), quoted);
        let close = if range.to.is_some() { '}' } else { ']' };
        let (field, from, to) = (escaped(field), end(&range.from), end(&range.to));
        Self::Text(format!("{{!lucene cache=false}}{field}:[{from} TO {to}{close}"))
    }

    /// The documents that have one of `values`, of which there must be some.
    pub fn one_of(field: &str, values: &[impl AsRef<str>]) -> Self {
        Self::Text(format!("{{!lucene cache=false}}{}", Self::clause(field, values)))
    }

    /// The same, as a clause of a query in Solr's standard syntax.
    pub(crate) fn clause(field: &str, values: &[impl AsRef<str>]) -> String {
        let mut values = values.iter().map(|value| quoted(value.as_ref()));
        format!("{}:({})", escaped(field), values.join(" OR "))
    }

    /// The documents that do not match.
    pub fn negated(self) -> Self {
        Self::Not(self.into())
    }

    /// The documents whose `to` has a term that `from` has in one that matches.
    pub fn joined(self, from: &str, to: &str) -> Self {
        Self::Join(from.into(), to.into(), self.into())
    }

    /// Its text. The parts are added to `params` and referred to by name, so nothing is nested.
    pub(crate) fn render(&self, params: &mut Vec<(String, String)>) -> String {
        let mut refer = |query: &Self| {
            let text = query.render(params);
            let name = format!("part{}", params.len());
            params.push((name.clone(), text));
            format!("${name}")
        };
        let mut clauses = |how: &str, parts: &[Self]| {
            let mut parts = parts.iter().map(|part| format!("{how}={}", refer(part)));
            format!("{{!bool cache=false {}}}", parts.join(" "))
        };
        match self {
            Self::Text(text) => text.clone(),
            Self::All(parts) if parts.is_empty() => "*:*".into(),
            Self::All(parts) => clauses("must", parts),
            Self::Any(parts) => clauses("should", parts),
            Self::Not(part) => format!("{{!bool cache=false must='*:*' must_not={}}}", refer(part)),
            Self::Join(from, to, part) => {
                let (from, to) = (quoted(from), quoted(to));
                format!("{{!join cache=false from={from} to={to} v={}}}", refer(part))
            }
        }
    }
}

/// Unlike a backslash before a character, `\uXXXX` means the same everywhere in a query.
fn escaped(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(plain) if plain.is_ascii_alphanumeric() || plain == b'_' => out.push(plain.into()),
            _ => write!(out, "\\u{unit:04x}").expect("a string takes any text"),
        }
    }
    out
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", escaped(text))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn quoted_text_holds_no_syntax_and_reads_back(text: String) {
            prop_assert!(escaped(&text).chars().all(|c| c.is_ascii_alphanumeric() || "_\\".contains(c)));
            prop_assert_eq!(serde_json::from_str::<String>(&quoted(&text)).unwrap(), text);
        }
    }
}
