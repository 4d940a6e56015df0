//! JSON as BSON, with no number rounded.

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use mig_core::{Decimal, Error, Result, Text, Type, Value};
use mongodb::bson::raw::CStr;
use mongodb::bson::{self, Binary, RawArrayBuf, RawBson, RawBsonRef, RawDocument, RawDocumentBuf};
use serde_json::value::RawValue;

use crate::encode::{date, decimal, object_id};
use crate::server::malformed;
use crate::to_json::to_json;

/// MongoDB's documented limit.
const DEEPEST: usize = 100;

/// How readily `{"$oid": …}`, `{"$date": …}` and their like are taken for a typed value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    /// Only if it would read back as the same JSON. Otherwise it stays a document.
    Data,
    /// Whenever it can be.
    Query,
}

pub(crate) fn from_json(json: &str, reading: Reading) -> Result<RawBson> {
    convert(json.trim(), reading, 0)
}

fn convert(json: &str, reading: Reading, depth: usize) -> Result<RawBson> {
    if depth > DEEPEST {
        return Err(Error::row(format!("it is nested more than {DEEPEST} deep")));
    }
    let invalid = |error| Error::row(format!("it is not valid JSON: {error}"));
    Ok(match json.as_bytes() {
        b"null" => RawBson::Null,
        b"true" | b"false" => RawBson::Boolean(json == "true"),
        [b'"', ..] => RawBson::String(serde_json::from_str(json).map_err(invalid)?),
        [b'[', ..] => {
            let items: Vec<&RawValue> = serde_json::from_str(json).map_err(invalid)?;
            let items = items.iter().map(|item| convert(item.get(), reading, depth + 1));
            items.collect::<Result<RawArrayBuf>>()?.into()
        }
        [b'{', ..] => {
            let members: IndexMap<Text, &RawValue> = serde_json::from_str(json).map_err(invalid)?;
            let mut document = RawDocumentBuf::new();
            for (name, value) in &members {
                let name = <&CStr>::try_from(name.as_str()).map_err(malformed)?;
                document.append(name, convert(value.get(), reading, depth + 1)?);
            }
            let reads_back = |typed: &RawBson| {
                to_json(typed.as_raw_bson_ref()).ok() == to_json((&document).into()).ok()
            };
            let typed = typed(&document).filter(|it| reading == Reading::Query || reads_back(it));
            typed.unwrap_or(document.into())
        }
        _ => number(json)?,
    })
}

/// The first of int, long, double and decimal that holds it.
fn number(json: &str) -> Result<RawBson> {
    if let Ok(integer) = json.parse::<i64>() {
        return Ok(i32::try_from(integer).map_or(integer.into(), RawBson::Int32));
    }
    let exact = Decimal::parse(json).ok_or_else(|| Error::row("it is not valid JSON"))?;
    let is_same = |double: &f64| {
        Decimal::parse(&format!("{double:e}")).is_some_and(|it| it.same_number(&exact))
    };
    let stored = json.parse().ok().filter(is_same).map(RawBson::Double);
    stored.or_else(|| decimal(&exact).map(RawBson::Decimal128)).ok_or_else(|| {
        Error::row(format!("no BSON number holds {} exactly", Value::Decimal(exact).brief()))
    })
}

fn typed(document: &RawDocument) -> Option<RawBson> {
    let mut members = document.iter();
    let (name, value) = members.next()?.ok().filter(|_| members.next().is_none())?;
    Some(match (name.as_str(), value) {
        ("$oid", RawBsonRef::String(hex)) => object_id(hex)?.into(),
        ("$numberLong", RawBsonRef::String(digits)) => RawBson::Int64(digits.parse().ok()?),
        ("$numberDouble", RawBsonRef::String(digits)) => RawBson::Double(digits.parse().ok()?),
        ("$numberDecimal", RawBsonRef::String(digits)) => RawBson::Decimal128(digits.parse().ok()?),
        ("$date", RawBsonRef::Int64(millis)) => bson::DateTime::from_millis(millis).into(),
        ("$date", RawBsonRef::String(text)) => {
            let mut moment = Value::from(text);
            Type::Timestamp(3).fit(&mut moment).ok()?;
            let Value::Timestamp(reading) = moment else { return None };
            date(reading)?.into()
        }
        ("$binary", RawBsonRef::Document(parts)) => RawBson::Binary(Binary {
            subtype: u8::from_str_radix(parts.get_str("subType").ok()?, 16).ok()?.into(),
            bytes: BASE64_STANDARD.decode(parts.get_str("base64").ok()?).ok()?,
        }),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use mongodb::bson::spec::ElementType;

    use super::*;

    #[test]
    fn json_reads_back_as_it_was() {
        for (json, stored) in [
            (r#"{"b":[1,2.5,null,{"a\"":"é\n"}],"a":{}}"#, ElementType::EmbeddedDocument),
            ("9007199254740993", ElementType::Int64),
            ("1.0", ElementType::Double),
            ("1e300", ElementType::Double),
            ("0.12345678901234567891", ElementType::Decimal128),
            ("123456789012345678901234567890", ElementType::Decimal128),
            (r#"{"$oid":"00112233445566778899aabb"}"#, ElementType::ObjectId),
            (r#"{"$date":"2024-01-02T03:04:05.6Z"}"#, ElementType::DateTime),
            (r#"{"$date":"2024-01-02"}"#, ElementType::EmbeddedDocument),
            (r#"{"$numberDouble":"-Infinity"}"#, ElementType::Double),
            (r#"{"$binary":{"base64":"AP8=","subType":"80"}}"#, ElementType::Binary),
        ] {
            let bson = from_json(json, Reading::Data).unwrap();
            assert_eq!(bson.element_type(), stored, "{json}");
            assert_eq!(to_json(bson.as_raw_bson_ref()).unwrap(), json);
        }
    }

    #[test]
    fn what_bson_cannot_hold_is_refused() {
        let deep = "[".repeat(110) + &"]".repeat(110);
        for json in ["[0.12345678901234567890123456789012345678]", r#"{"a\u0000":1}"#, &deep, "{"] {
            assert!(from_json(json, Reading::Data).is_err(), "{json}");
        }
    }
}
