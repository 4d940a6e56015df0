//! A migration or configuration as the YAML that a person would write.

use mig_core::{Map, Value};

pub(super) fn write(migration: &Map) -> String {
    let mut out = String::new();
    block(migration, "", &mut out);
    out
}

fn block(map: &Map, indent: &str, out: &mut String) {
    for (key, value) in map {
        out.extend([indent, &inline(&key.as_str().into()), ":"]);
        match value {
            Value::Map(inner) if !inner.is_empty() => {
                out.push('\n');
                block(inner, &format!("{indent}  "), out);
            }
            Value::List(items) if !items.is_empty() => {
                out.push('\n');
                items.iter().for_each(|item| out.extend([indent, "  - ", &inline(item), "\n"]));
            }
            other => out.extend([" ", &inline(other), "\n"]),
        }
    }
}

fn inline(value: &Value) -> String {
    match value {
        Value::Text(text) if is_plain(text) => text.to_string(),
        // What JSON escapes, YAML reads back.
        Value::Text(text) => serde_json::Value::from(text.as_str()).to_string(),
        Value::Map(map) => {
            let entries: Vec<_> = map
                .iter()
                .map(|(key, value)| format!("{}: {}", inline(&key.as_str().into()), inline(value)))
                .collect();
            format!("{{{}}}", entries.join(", "))
        }
        Value::List(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        Value::Null => "null".into(),
        other => other.to_string(),
    }
}

fn is_plain(text: &str) -> bool {
    let is_word = ["true", "false", "null"].iter().any(|word| text.eq_ignore_ascii_case(word));
    let fits = |c: char| c.is_ascii_alphanumeric() || "_/.-".contains(c);
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.chars().all(fits)
        && !is_word
}
