//! Writes PHP's `serialize()` format.

use mig_core::Value;

use crate::array::integer_key;
use crate::coerce::float_text;

/// PHP's `serialize()`. A value that PHP has no type for is written as its text.
pub fn serialize(value: &Value) -> Vec<u8> {
    let mut out = Vec::new();
    serialize_into(value, &mut out);
    out
}

/// Appends what [`serialize`] gives.
pub fn serialize_into(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.extend(b"N;"),
        Value::Bool(flag) => tagged(b'b', u8::from(*flag), b";", out),
        Value::Int(number) => tagged(b'i', *number, b";", out),
        Value::Float(number) => out.extend(format!("d:{};", float_text(*number, None)).bytes()),
        Value::Text(text) => string(text.as_bytes(), out),
        Value::Bytes(bytes) => string(bytes, out),
        Value::List(items) => list(items, out, serialize_into),
        Value::Map(map) => {
            tagged(b'a', map.len(), b":{", out);
            for (key, item) in map.iter() {
                match integer_key(key) {
                    Some(number) => tagged(b'i', number, b";", out),
                    None => string(key.as_bytes(), out),
                }
                serialize_into(item, out);
            }
            out.push(b'}');
        }
        other => string(other.to_string().as_bytes(), out),
    }
}

/// Appends a serialized list of strings.
pub fn serialize_texts(texts: &[impl AsRef<str>], out: &mut Vec<u8>) {
    list(texts, out, |text, out| string(text.as_ref().as_bytes(), out));
}

fn list<T>(items: &[T], out: &mut Vec<u8>, write: impl Fn(&T, &mut Vec<u8>)) {
    tagged(b'a', items.len(), b":{", out);
    for (index, item) in items.iter().enumerate() {
        tagged(b'i', index, b";", out);
        write(item, out);
    }
    out.push(b'}');
}

fn string(bytes: &[u8], out: &mut Vec<u8>) {
    tagged(b's', bytes.len(), b":\"", out);
    out.extend(bytes);
    out.extend(b"\";");
}

fn tagged(tag: u8, number: impl itoa::Integer, end: &[u8], out: &mut Vec<u8>) {
    out.extend([tag, b':']);
    out.extend(itoa::Buffer::new().format(number).bytes());
    out.extend(end);
}
