//! Converts a value to a column's type, exactly or not at all.

mod number;
mod time;

use compact_str::ToCompactString;
use serde_json::value::RawValue;

use crate::{Error, Instant, Result, Type, Value};

/// Why a value does not fit, completing "it …".
type Misfit = &'static str;

/// A replacement for the value, or `None` if it is right as it is.
type Fitted = Result<Option<Value>, Misfit>;

impl Type {
    /// Turns `value` into this type's own variant. Null always fits.
    ///
    /// A value that would be rounded, cut or guessed at is left alone, and is a `Row` error.
    ///
    /// ```
    /// use mig_core::{Type, Value};
    ///
    /// let price = Type::Decimal(Some((5, 2)));
    /// assert!(price.fit(&mut Value::from("1.50")).is_ok());
    /// assert!(price.fit(&mut Value::from("1.005")).is_err());
    /// ```
    #[inline]
    pub fn fit(&self, value: &mut Value) -> Result<()> {
        if self.plainly_holds(value) { Ok(()) } else { self.fit_any(value) }
    }

    /// The commonest cases, which are settled without a call.
    #[inline]
    fn plainly_holds(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Int { bits, unsigned: false }, Value::Int(number)) => {
                matches!(number >> (bits - 1), 0 | -1)
            }
            (Self::Text(limit), Value::Text(text)) => {
                limit.is_none_or(|limit| text.len() <= limit as usize)
            }
            (Self::Any, value) => !matches!(value, Value::Opaque(_)),
            _ => false,
        }
    }

    fn fit_any(&self, value: &mut Value) -> Result<()> {
        match self.convert(value) {
            Ok(None) => Ok(()),
            Ok(Some(converted)) => {
                *value = converted;
                Ok(())
            }
            Err(why) => Err(Error::row(format!("{} does not fit {self}: it {why}", value.brief()))),
        }
    }

    #[inline]
    fn convert(&self, value: &Value) -> Fitted {
        match (self, value) {
            (_, Value::Opaque(_)) => Err("cannot be stored"),
            (Self::Any, _) | (_, Value::Null) => Ok(None),
            (Self::Bool, Value::Bool(_))
            | (Self::Float32, Value::Float32(_))
            | (Self::Float, Value::Float(_))
            | (Self::Date, Value::Date(_))
            | (Self::Uuid, Value::Uuid(_))
            | (Self::Json, Value::Json(_)) => Ok(None),
            (Self::Timestamp(digits), Value::Timestamp(local))
            | (Self::Instant(digits), Value::Instant(Instant { local, .. })) => {
                time::check_digits(local.time(), *digits).map(|()| None)
            }
            (Self::Text(limit), _) => text(value, *limit),
            (Self::Int { bits, unsigned }, _) => number::integer(value, *bits, *unsigned),
            (Self::Decimal(size), _) => number::decimal(value, *size),
            (Self::Bool, _) => number::boolean(value),
            (Self::Float32, _) => number::single(value),
            (Self::Float, _) => number::double(value),
            (Self::Bytes(limit), _) => bytes(value, *limit),
            (Self::Date, _) => time::date(value),
            (Self::Time(digits), _) => time::time_of_day(value, *digits),
            (Self::Timestamp(digits), _) => time::timestamp(value, *digits),
            (Self::Instant(digits), _) => time::instant(value, *digits),
            (Self::Interval, _) => time::interval(value),
            (Self::Uuid, _) => uuid(value),
            (Self::Json, _) => json(value),
            (Self::List(item), _) => list(value, item, 0).map(Some),
        }
    }
}

#[inline]
fn text(value: &Value, limit: Option<u32>) -> Fitted {
    let limit = limit.map_or(usize::MAX, |limit| limit as usize);
    let converted = match value {
        Value::Text(text) if text.len() <= limit || text.chars().count() <= limit => {
            return Ok(None);
        }
        Value::Bytes(bytes) => str::from_utf8(bytes).map_err(|_| "is not UTF-8")?.into(),
        other => other.to_compact_string(),
    };
    if converted.chars().count() > limit { Err("is too long") } else { Ok(Some(converted.into())) }
}

fn bytes(value: &Value, limit: Option<u32>) -> Fitted {
    let (converted, length) = match value {
        Value::Bytes(bytes) => (None, bytes.len()),
        Value::Uuid(bytes) => (Some(bytes.to_vec()), bytes.len()),
        Value::Text(text) | Value::Json(text) => (Some(text.as_bytes().to_vec()), text.len()),
        _ => return Err("is neither bytes nor text"),
    };
    match limit {
        Some(limit) if length > limit as usize => Err("is too long"),
        _ => Ok(converted.map(Value::Bytes)),
    }
}

fn uuid(value: &Value) -> Fitted {
    let bytes = match value {
        Value::Bytes(bytes) => Some(bytes.clone()),
        Value::Text(text) => const_hex::decode(text.trim_matches(['{', '}']).replace('-', "")).ok(),
        _ => None,
    };
    let bytes = bytes.and_then(|bytes| bytes.try_into().ok()).ok_or("is not a UUID")?;
    Ok(Some(Value::Uuid(bytes)))
}

fn json(value: &Value) -> Fitted {
    const NOT_JSON: Misfit = "is not JSON";
    let json = match value {
        Value::Text(text) => serde_json::from_str::<&RawValue>(text).map(|_| text.clone()),
        other => serde_json::to_string(other).map(Into::into),
    };
    Ok(Some(Value::Json(json.map_err(|_| NOT_JSON)?)))
}

/// Takes a list or a JSON array. Numbers in JSON stay text until they meet the item type.
fn list(value: &Value, item_type: &Type, depth: usize) -> Result<Value, Misfit> {
    const MAX_DEPTH: usize = 16;
    let from_json = |raw: &RawValue| match raw.get().as_bytes() {
        b"null" => Value::Null,
        _ if *item_type == Type::Json => Value::Json(raw.get().into()),
        [b'"', ..] => serde_json::from_str(raw.get()).unwrap_or(Value::Json(raw.get().into())),
        [b'[' | b'{', ..] => Value::Json(raw.get().into()),
        _ => raw.get().into(),
    };
    let items = match value {
        _ if depth > MAX_DEPTH => return Err("is nested too deeply"),
        Value::List(items) => items.clone(),
        Value::Text(text) | Value::Json(text) => serde_json::from_str::<Vec<&RawValue>>(text)
            .map_err(|_| "is not a JSON array")?
            .into_iter()
            .map(from_json)
            .collect(),
        _ => return Err("is not a list"),
    };
    let fit_item = |item: Value| match &item {
        Value::List(_) => list(&item, item_type, depth + 1),
        Value::Json(json) if json.starts_with('[') && *item_type != Type::Json => {
            list(&item, item_type, depth + 1)
        }
        _ => Ok(item_type.convert(&item).map_err(|_| "has an item that does not")?.unwrap_or(item)),
    };
    items.into_iter().map(fit_item).collect::<Result<_, _>>().map(Value::List)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn fitted(ty: &Type, mut value: Value) -> Option<Value> {
        ty.fit(&mut value).ok().map(|()| value)
    }

    #[test]
    fn text_converts_exactly_or_not_at_all() {
        let tiny = Type::Int { bits: 8, unsigned: false };
        let price = Type::Decimal(Some((5, 2)));
        let prices = Type::List(Box::new(Type::Decimal(None)));
        for (ty, text, expected) in [
            (&tiny, " -128", Some("-128")),
            (&tiny, "128", None),
            (&tiny, "2.0", Some("2")),
            (&tiny, "2.5", None),
            (&tiny, "", None),
            (&price, "999.990", Some("999.990")),
            (&price, "1000", None),
            (&price, "1.005", None),
            (&price, "1,5", None),
            (&Type::Bool, "TRUE", Some("true")),
            (&Type::Bool, "7", None),
            (&Type::Float, "0.10000000000000001", Some("0.1")),
            (&Type::Float, "9007199254740993", None),
            (&Type::Float, "1e400", None),
            (&Type::Float, "-Infinity", Some("-Infinity")),
            (&Type::Float32, "16777217", None),
            (&Type::Text(Some(2)), "中文", Some("中文")),
            (&Type::Text(Some(2)), "ab ", None),
            (&Type::Date, "2024/02/29", Some("2024-02-29")),
            (&Type::Date, "2024-02-29 10:00", None),
            (&Type::Date, "01/02/2024", None),
            (&Type::Date, "0000-00-00", None),
            (&Type::Timestamp(3), "2024-01-01T00:00:00.0005", None),
            (&Type::Timestamp(0), "2024-01-01 05:45:00+05:45", Some("2024-01-01 00:00:00")),
            (&Type::Timestamp(0), "2016-12-31 23:59:60", None),
            (&Type::Instant(6), "9999-12-31 23:59:59Z", Some("9999-12-31 23:59:59+00:00")),
            (&Type::Time(0), "24:00:01", None),
            (&Type::Interval, "1 mons 2 days -838:59:59.5", Some("1 mons 2 days -838:59:59.5")),
            (&Type::Json, "{", None),
            (
                &prices,
                "[[0.12345678901234567891], [null]]",
                Some("[[0.12345678901234567891],[null]]"),
            ),
        ] {
            let found = fitted(ty, text.into()).map(|value| value.to_string());
            assert_eq!(found.as_deref(), expected, "{text:?} as {ty}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_value_survives_its_own_text(int: u64, double: f64, single: f32, uuid: [u8; 16], micros: i64) {
            let interval = crate::Interval { months: int as i32, days: micros as i32, micros };
            for (ty, value) in [
                (Type::Int { bits: 64, unsigned: true }, Value::from(int)),
                (Type::Float, Value::Float(double)),
                (Type::Float32, Value::Float32(single)),
                (Type::Uuid, Value::Uuid(uuid)),
                (Type::Interval, Value::Interval(interval)),
            ] {
                prop_assert_eq!(fitted(&ty, value.to_string().into()), Some(value));
            }
        }
    }
}
