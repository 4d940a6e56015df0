//! Looks at the top level of a document without parsing its values.

use std::borrow::Cow;

/// The members of a JSON object or array, as they are written. It checks nothing: on text that is
/// not JSON it gives nonsense, but it ends.
pub struct Parts<'a> {
    text: &'a str,
    at: usize,
}

/// The name, with its quotes, and the value of each member of an object.
pub fn members(object: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut parts = Parts { text: object, at: 1 };
    std::iter::from_fn(move || parts.next().zip(parts.next()))
}

/// The items of an array, or any other value by itself.
pub fn values(value: &str) -> Parts<'_> {
    Parts { text: value, at: usize::from(value.starts_with('[')) }
}

/// The value of the member called `name`.
pub fn member<'a>(object: &'a str, name: &str) -> Option<&'a str> {
    members(object).find(|(written, _)| text(written) == name).map(|(_, value)| value)
}

/// The content of a string, or any other value as it is written.
pub fn text(value: &str) -> Cow<'_, str> {
    match value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if inner.contains('\\') => {
            serde_json::from_str(value).map_or(Cow::Borrowed(inner), Cow::Owned)
        }
        Some(inner) => inner.into(),
        None => value.into(),
    }
}

/// `text` as a JSON string.
pub fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Adds a member to an object that is still open. `name` has its quotes.
pub fn push_member(object: &mut String, name: &str, value: &str) {
    if object.len() > 1 {
        object.push(',');
    }
    object.extend([name, ":", value]);
}

impl<'a> Iterator for Parts<'a> {
    type Item = &'a str;

    #[inline]
    fn next(&mut self) -> Option<&'a str> {
        let bytes = self.text.as_bytes();
        while matches!(bytes.get(self.at)?, b',' | b':' | ..=b' ') {
            self.at += 1;
        }
        let start = self.at;
        self.at = match bytes[start] {
            b']' | b'}' => return None,
            b'"' => string_end(bytes, start)?,
            b'[' | b'{' => container_end(bytes, start)?,
            _ => {
                let ends = |byte: &u8| matches!(byte, b',' | b']' | b'}' | ..=b' ');
                bytes[start..].iter().position(ends).map_or(bytes.len(), |length| start + length)
            }
        };
        self.text.get(start..self.at)
    }
}

#[inline]
fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    loop {
        at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
        if bytes[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

fn container_end(bytes: &[u8], start: usize) -> Option<usize> {
    let (mut at, mut depth) = (start + 1, 1_usize);
    while depth > 0 {
        match bytes.get(at)? {
            b'"' => at = string_end(bytes, at)? - 1,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    Some(at)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value as Json, json};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn members_are_those_that_a_parser_finds(a in r#"[\\"\]{}, é]*"#, b: String, n: i64) {
            let doc = json!({ &a: b, "list": [&a, n, {"x": [&a]}], "n": n, "none": null });
            for written in [format!("{doc}"), format!("{doc:#}")] {
                let parse = |value| serde_json::from_str::<Json>(value).unwrap();
                let found = members(&written).map(|(name, value)| (text(name), parse(value)));
                prop_assert_eq!(&found.collect::<Json>(), &doc);
                let items = values(member(&written, "list").unwrap()).map(parse);
                prop_assert_eq!(&items.collect::<Json>(), &doc["list"]);
            }
        }

        #[test]
        fn broken_text_ends(broken in r#"[\\"\[\]{}:, é1]*"#) {
            prop_assert!(members(&broken).count() <= broken.len());
        }
    }
}
