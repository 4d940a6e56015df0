//! BSON as JSON. Every number keeps its digits, and other types are as in relaxed Extended JSON.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use mig_core::{Error, Result, Value};
use mongodb::bson::RawBsonRef;

use crate::decode::{decimal, instant};
use crate::server::malformed;

/// The server stores nothing deeper.
const DEEPEST: usize = 200;

pub(crate) fn to_json(value: RawBsonRef<'_>) -> Result<String> {
    let mut out = Vec::new();
    write(&mut out, value, 0)?;
    Ok(String::from_utf8(out).expect("only text was written"))
}

fn write(out: &mut Vec<u8>, value: RawBsonRef<'_>, depth: usize) -> Result<()> {
    if depth > DEEPEST {
        return Err(Error::row(format!("it is nested more than {DEEPEST} deep")));
    }
    let separate = |out: &mut Vec<u8>, index| out.extend((index > 0).then_some(b','));
    match value {
        RawBsonRef::Document(document) => {
            out.push(b'{');
            for (index, member) in document.iter().enumerate() {
                let (name, value) = member.map_err(malformed)?;
                separate(out, index);
                string(out, name.as_str())?;
                out.push(b':');
                write(out, value, depth + 1)?;
            }
            out.push(b'}');
        }
        RawBsonRef::Array(items) => {
            out.push(b'[');
            for (index, item) in items.into_iter().enumerate() {
                separate(out, index);
                write(out, item.map_err(malformed)?, depth + 1)?;
            }
            out.push(b']');
        }
        RawBsonRef::JavaScriptCodeWithScope(it) => {
            write!(out, r#"{{"$code":{},"$scope":"#, quoted(it.code))?;
            write(out, it.scope.into(), depth + 1)?;
            out.push(b'}');
        }
        RawBsonRef::DbPointer(_) => return Err(Error::row("a DBPointer cannot be shown as JSON")),
        other => scalar(out, other)?,
    }
    Ok(())
}

fn scalar(out: &mut Vec<u8>, value: RawBsonRef<'_>) -> std::io::Result<()> {
    match value {
        RawBsonRef::String(text) => string(out, text),
        RawBsonRef::Boolean(flag) => write!(out, "{flag}"),
        RawBsonRef::Int32(number) => write!(out, "{number}"),
        RawBsonRef::Int64(number) => write!(out, "{number}"),
        RawBsonRef::Double(number) if number.is_finite() => write!(out, "{number:?}"),
        RawBsonRef::Double(number) => {
            write!(out, r#"{{"$numberDouble":"{}"}}"#, Value::Float(number))
        }
        RawBsonRef::Decimal128(number) => match decimal(number) {
            Some(digits) => write!(out, "{digits}"),
            None => write!(out, r#"{{"$numberDecimal":"{number}"}}"#),
        },
        RawBsonRef::ObjectId(id) => write!(out, r#"{{"$oid":"{id}"}}"#),
        RawBsonRef::DateTime(date) => match instant(date).filter(|it| it.local.year() >= 0) {
            Some(instant) => write!(out, r#"{{"$date":"{}Z"}}"#, instant.local),
            None => write!(out, r#"{{"$date":{{"$numberLong":"{}"}}}}"#, date.timestamp_millis()),
        },
        RawBsonRef::Binary(it) => {
            let (data, subtype) = (BASE64_STANDARD.encode(it.bytes), u8::from(it.subtype));
            write!(out, r#"{{"$binary":{{"base64":"{data}","subType":"{subtype:02x}"}}}}"#)
        }
        RawBsonRef::RegularExpression(it) => {
            let (pattern, options) = (quoted(it.pattern.as_str()), quoted(it.options.as_str()));
            write!(out, r#"{{"$regularExpression":{{"pattern":{pattern},"options":{options}}}}}"#)
        }
        RawBsonRef::Timestamp(it) => {
            write!(out, r#"{{"$timestamp":{{"t":{},"i":{}}}}}"#, it.time, it.increment)
        }
        RawBsonRef::JavaScriptCode(code) => write!(out, r#"{{"$code":{}}}"#, quoted(code)),
        RawBsonRef::Symbol(name) => write!(out, r#"{{"$symbol":{}}}"#, quoted(name)),
        RawBsonRef::MinKey => out.write_all(br#"{"$minKey":1}"#),
        RawBsonRef::MaxKey => out.write_all(br#"{"$maxKey":1}"#),
        RawBsonRef::Undefined => out.write_all(br#"{"$undefined":true}"#),
        _ => out.write_all(b"null"),
    }
}

fn string(out: &mut Vec<u8>, text: &str) -> std::io::Result<()> {
    Ok(serde_json::to_writer(out, text)?)
}

fn quoted(text: &str) -> serde_json::Value {
    text.into()
}
