//! A check for engines that store JSON parsed, and so keep one member for each key.

use std::borrow::Cow;

/// Whether any object in `json`, which is valid, has a key twice.
pub fn repeats_a_key(json: &str) -> bool {
    let (mut keys, mut objects) = (Vec::<Cow<'_, str>>::new(), Vec::new());
    let (mut bytes, mut last_string) = (json.bytes().enumerate(), "");
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => {
                let mut escaped = false;
                let closes = |(_, byte): &(usize, u8)| {
                    let was_escaped = escaped;
                    escaped = !was_escaped && *byte == b'\\';
                    !was_escaped && *byte == b'"'
                };
                last_string = bytes.find(closes).map_or("", |(end, _)| &json[at..=end]);
            }
            b':' => keys.push(unquoted(last_string)),
            b'{' => objects.push(keys.len()),
            b'}' => {
                let start = objects.pop().unwrap_or(0);
                keys[start..].sort_unstable();
                if keys[start..].windows(2).any(|pair| pair[0] == pair[1]) {
                    return true;
                }
                keys.truncate(start);
            }
            _ => {}
        }
    }
    false
}

fn unquoted(string: &str) -> Cow<'_, str> {
    let unescaped = string.contains('\\').then(|| serde_json::from_str(string).ok()).flatten();
    unescaped.map_or(Cow::Borrowed(string.trim_matches('"')), Cow::Owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_key_that_one_object_has_twice() {
        for (json, repeats) in [
            (r#"{"a": 1, "b": {"a": 2}, "c": [{"a": 3}, {"a": "a"}]}"#, false),
            (r#"{"a": "\\", "b": "\":{\"a\":", "": 1}"#, false),
            (r#"[{"x": {"a": 1, "b": {}, "a": 2}}]"#, true),
            (r#"{"a": 1, "\u0061": 2}"#, true),
        ] {
            assert_eq!(repeats_a_key(json), repeats, "{json}");
        }
    }
}
