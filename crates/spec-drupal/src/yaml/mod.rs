//! YAML as Drupal reads it, into a tree with positions.

mod scalar;
mod tree;

use std::path::PathBuf;
use std::sync::Arc;

use mig_core::{Config, Document, Error, Place, Result};
use saphyr_parser::Parser;

use tree::Tree;

/// Drupal takes a value that starts with one of these for text, as in `delimiter: ,`.
const BARE_INDICATORS: &str = ",-?:]}";
/// What hides each from the parser: characters that Unicode keeps for a program's internal use.
const MASKS: [char; 6] = ['\u{fdd0}', '\u{fdd1}', '\u{fdd2}', '\u{fdd3}', '\u{fdd4}', '\u{fdd5}'];
const MOST_MASKS: usize = 1000;

/// Parses one YAML document. `path` is what errors call it.
pub fn parse_yaml(path: PathBuf, text: String) -> Result<Config> {
    let text = text.strip_prefix('\u{feff}').map(String::from).unwrap_or(text);
    let document = Arc::new(Document { path, text });
    let mut input = document.text.clone();
    for _ in 0..MOST_MASKS {
        let mut tree = Tree::new(document.clone());
        let mut events = Parser::new_from_str(&input);
        let error = loop {
            match events.next() {
                None => return Ok(tree.finish()),
                Some(Ok((event, span))) => tree.add(event, span)?,
                Some(Err(error)) => break error,
            }
        };
        drop(events);
        if !mask_bare_value(&mut input, error.marker().line()) {
            let start = tree.byte_offset(error.marker().index());
            return Err(invalid(error.info()).at(&Place { document, span: start..start }));
        }
    }
    Err(invalid("too many values need quotes").at(&Place { document, span: 0..0 }))
}

fn invalid(why: &str) -> Error {
    Error::config(format!("invalid YAML: {why}"))
}

/// Hides the first character of the value on `line`, if only Drupal allows it there.
fn mask_bare_value(input: &mut String, line: usize) -> bool {
    let start: usize = input.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    let text = input[start..].lines().next().unwrap_or_default();
    let Some((_, value)) = text.split_once(": ").or_else(|| text.split_once("- ")) else {
        return false;
    };
    let value = value.trim_start();
    let Some(index) = value.chars().next().and_then(|first| BARE_INDICATORS.find(first)) else {
        return false;
    };
    let at = start + text.len() - value.len();
    input.replace_range(at..=at, MASKS[index].encode_utf8(&mut [0; 4]));
    true
}

fn unmask(text: &str) -> std::borrow::Cow<'_, str> {
    let masked = MASKS.iter().zip(BARE_INDICATORS.chars());
    let restored = masked
        .filter_map(|(mask, real)| Some(format!("{real}{}", text.strip_prefix(*mask)?)))
        .next();
    restored.map_or(text.into(), Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(yaml: &str) -> Result<String> {
        Ok(parse_yaml("t.yml".into(), yaml.into())?.to_value().to_string())
    }

    #[test]
    fn values_mean_what_they_mean_to_drupal() {
        for (yaml, json) in [
            (
                "[yes, on, 010, 10:30, '1', -0, 1.2.3]",
                r#"["yes","on","010","10:30","1","-0","1.2.3"]"#,
            ),
            ("[True, ~, 1_000, 0x1F, 0o10, +5, 1e-07, .5]", "[true,null,1000,31,8,5,1e-7,0.5]"),
            (
                "[2020-01-02, '2020-01-02', 2020-01-02 01:00:00 +01:00]",
                r#"[1577923200,"2020-01-02",1577923200]"#,
            ),
            ("[!!str 5, !!float 5, 99999999999999999999]", r#"["5",5.0,"99999999999999999999"]"#),
            ("a: &x {p: 1, q: 2}\nb: {q: 3, <<: *x}", r#"{"a":{"p":1,"q":2},"b":{"q":3,"p":1}}"#),
            (
                "é: é\ndelimiter: ,\nother: -\nlist:\n  - ,",
                r#"{"é":"é","delimiter":",","other":"-","list":[","]}"#,
            ),
            ("\u{feff}a: x\u{96}y\r\n7: z\r\n", "{\"a\":\"x\u{96}y\",\"7\":\"z\"}"),
        ] {
            assert_eq!(parse(yaml).unwrap(), json, "{yaml}");
        }
    }

    #[test]
    fn errors_name_the_line_and_the_cause() {
        let bomb: String =
            (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
        let tower: String = (1..99).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
        for (yaml, expected) in [
            ("é: 1\né: 2", "t.yml:2:1: invalid YAML: the key `é` is repeated"),
            ("map:\n  true: 1", "t.yml:2:3: invalid YAML: a key must be text or a whole number"),
            ("a: 1\nb: @x", "t.yml:2:4: invalid YAML"),
            ("a: !php/object x", "the tag"),
            ("a: 1\n---\nb: 2", "one document"),
            (&"[".repeat(200), "nested"),
            (&format!("a0: &a0 x\n{bomb}"), "aliases"),
            (&format!("a0: &a0 x\n{tower}"), "nested"),
        ] {
            let error = parse(yaml).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
