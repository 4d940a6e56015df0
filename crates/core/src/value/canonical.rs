//! Bytes that stand for what a value means, whichever way a store spelled it.

use std::fmt;

use jiff::civil::{Date, Time};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Decimal, Text, Value};

/// JSON that is nested more deeply is compared as it is spelled.
const MAX_DEPTH: usize = 64;

impl Value {
    /// Appends bytes that are equal for two values of one type just if they mean the same.
    ///
    /// A decimal's scale, an instant's offset, and the spacing and key order of JSON do not count.
    /// No value's bytes begin with another's, so those of several can be joined.
    #[inline]
    pub fn write_canonical(&self, out: &mut Vec<u8>) {
        match self {
            Self::Null => out.push(0),
            Self::Bool(flag) => out.extend([1, u8::from(*flag)]),
            // With the sign flipped, integers sort as their bytes do.
            Self::Int(number) => tagged(out, 2, (number ^ i64::MIN).to_be_bytes()),
            Self::UInt(number) => tagged(out, 3, number.to_be_bytes()),
            Self::Float32(number) => float(out, (*number).into()),
            Self::Float(number) => float(out, *number),
            Self::Decimal(number) => decimal(out, number),
            Self::Text(text) => counted(out, 6, text.as_bytes()),
            Self::Bytes(bytes) => counted(out, 7, bytes),
            Self::Date(day) => date(out, 8, *day),
            Self::Time(clock) => time(out, *clock),
            Self::Timestamp(reading) => {
                date(out, 10, reading.date());
                time(out, reading.time());
            }
            Self::Instant(instant) => {
                let reading = instant.to_utc().unwrap_or(instant.local);
                date(out, 11, reading.date());
                time(out, reading.time());
            }
            Self::Interval(interval) => {
                tagged(out, 12, interval.micros.to_be_bytes());
                out.extend([interval.months, interval.days].map(i32::to_be_bytes).as_flattened());
            }
            Self::Uuid(bytes) => tagged(out, 13, *bytes),
            Self::Json(text) => json(out, text.trim(), 0),
            Self::List(_) | Self::Map(_) => json(out, &self.to_string(), 0),
            Self::Opaque(_) => counted(out, 6, self.to_string().as_bytes()),
        }
    }
}

#[inline]
fn tagged<const N: usize>(out: &mut Vec<u8>, tag: u8, bytes: [u8; N]) {
    out.push(tag);
    out.extend_from_slice(&bytes);
}

#[inline]
fn counted(out: &mut Vec<u8>, tag: u8, bytes: &[u8]) {
    tagged(out, tag, (bytes.len() as u32).to_be_bytes());
    out.extend_from_slice(bytes);
}

#[inline]
fn float(out: &mut Vec<u8>, number: f64) {
    // Adding zero turns -0 into 0.
    let number = if number.is_nan() { f64::NAN } else { number + 0.0 };
    tagged(out, 4, number.to_be_bytes());
}

#[inline]
fn decimal(out: &mut Vec<u8>, number: &Decimal) {
    let digits = number.as_str();
    let short = if digits.contains('.') { digits.trim_end_matches('0') } else { digits };
    counted(out, 5, short.trim_end_matches('.').as_bytes());
}

#[inline]
fn date(out: &mut Vec<u8>, tag: u8, date: Date) {
    let [high, low] = date.year().to_be_bytes();
    tagged(out, tag, [high, low, date.month() as u8, date.day() as u8]);
}

#[inline]
fn time(out: &mut Vec<u8>, time: Time) {
    out.extend([9, time.hour() as u8, time.minute() as u8, time.second() as u8]);
    out.extend(time.subsec_nanosecond().to_be_bytes());
}

fn json(out: &mut Vec<u8>, text: &str, depth: usize) {
    let parser = || serde_json::Deserializer::from_str(text);
    match text.as_bytes().first().filter(|_| depth < MAX_DEPTH) {
        Some(b'{') if let Ok(mut members) = parser().deserialize_map(Members) => {
            members.sort_by(|a, b| a.0.cmp(&b.0));
            tagged(out, 14, (members.len() as u32).to_be_bytes());
            for (name, member) in members {
                counted(out, 6, name.as_bytes());
                json(out, member.get(), depth + 1);
            }
        }
        Some(b'[') if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(text) => {
            tagged(out, 15, (items.len() as u32).to_be_bytes());
            items.iter().for_each(|item| json(out, item.get(), depth + 1));
        }
        Some(b'"') if let Ok(string) = serde_json::from_str::<Text>(text) => {
            counted(out, 16, string.as_bytes());
        }
        _ if let Some(number) = Decimal::parse(text) => decimal(out, &number),
        _ => counted(out, 17, text.as_bytes()),
    }
}

/// An object's members, a repeated name included: a copy that drops one is not equal.
struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(Text, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| input.next_entry().transpose()).collect()
    }
}

#[cfg(test)]
mod tests {
    use crate::{Type, Value};

    fn canonical(ty: &Type, text: &str) -> Vec<u8> {
        let (mut value, mut bytes) = (Value::from(text), Vec::new());
        ty.fit(&mut value).unwrap();
        value.write_canonical(&mut bytes);
        bytes
    }

    #[test]
    fn only_spelling_is_ignored() {
        for (ty, left, right, same) in [
            (Type::Decimal(None), "1.50", "1.5", true),
            (Type::Decimal(None), "10.0", "10", true),
            (Type::Decimal(None), "10", "1", false),
            (Type::Text(None), "a", "a ", false),
            (Type::Instant(6), "2024-01-01 05:45+05:45", "2024-01-01 00:00Z", true),
            (Type::Timestamp(9), "2024-01-01 00:00:00.000001", "2024-01-01", false),
            (Type::Json, r#"{"a": 1.0, "b": ["\u00e9"]}"#, r#"{"b":["é"],"a":1}"#, true),
            (Type::Json, r#"{"a": 1, "a": 2}"#, r#"{"a": 2}"#, false),
            (Type::Json, "[1, 2]", "[2, 1]", false),
            (Type::Json, "9007199254740993", "9007199254740992", false),
            (Type::Json, r#""null""#, "null", false),
        ] {
            assert_eq!(canonical(&ty, left) == canonical(&ty, right), same, "{left} and {right}");
        }
    }
}
