//! To the text form, for types and values that have no binary one here.

use compact_str::ToCompactString;
use mig_core::Value;

/// The text that the server reads as this value, or null.
pub(crate) fn as_text(value: &Value) -> Value {
    let item = |item: &Value| match item {
        Value::Null => "NULL".into(),
        Value::List(_) => as_text(item).to_string(),
        _ => format!("\"{}\"", item.to_string().replace('\\', "\\\\").replace('"', "\\\"")),
    };
    match value {
        Value::Null => Value::Null,
        Value::List(items) => {
            format!("{{{}}}", items.iter().map(item).collect::<Vec<_>>().join(",")).into()
        }
        other => other.to_compact_string().into(),
    }
}

/// One line of a `COPY` in text format.
pub(crate) fn write_copy_text(row: &[Value], out: &mut Vec<u8>) {
    for value in row {
        match as_text(value).as_str() {
            None => out.extend(b"\\N"),
            Some(text) => text.bytes().for_each(|byte| match byte {
                b'\\' => out.extend(b"\\\\"),
                b'\t' => out.extend(b"\\t"),
                b'\n' => out.extend(b"\\n"),
                b'\r' => out.extend(b"\\r"),
                _ => out.push(byte),
            }),
        }
        out.push(b'\t');
    }
    out.pop();
    out.push(b'\n');
}
