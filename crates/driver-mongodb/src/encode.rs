//! From values to BSON. Text stands in for a time or number that BSON's own type would round.

use mig_core::{Decimal, Error, Result, Type, Value};
use mig_sql::TableColumn;
use mongodb::bson::oid::ObjectId;
use mongodb::bson::spec::BinarySubtype;
use mongodb::bson::{self, Decimal128, RawBinaryRef, RawBson, RawBsonRef};

use crate::ENGINE;
use crate::decode::{self, COEFFICIENT_BITS, EPOCH, EXPONENT_BIAS};
use crate::from_json::{Reading, from_json};
use crate::kind::Kinds;

const DECIMAL_DIGITS: usize = 34;

/// A field's value, borrowed where it can be.
pub(crate) enum Field<'a> {
    Borrowed(RawBsonRef<'a>),
    Owned(RawBson),
}

impl Field<'_> {
    #[inline]
    pub(crate) fn get(&self) -> RawBsonRef<'_> {
        match self {
            Self::Borrowed(value) => *value,
            Self::Owned(value) => value.as_raw_bson_ref(),
        }
    }
}

/// How one column's values are written.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Style {
    /// Whether an integer that fits 32 bits gets 64 all the same.
    is_long: bool,
    /// Whether 24 hexadecimal digits are an ObjectId.
    has_object_ids: bool,
    /// Whether the values come from MongoDB, so that some may be verbatim.
    is_native: bool,
    /// Whether a null leaves the field out.
    pub omits_null: bool,
}

impl Style {
    pub(crate) fn of(column: &TableColumn) -> Self {
        let kinds = Kinds::declared(column).unwrap_or_default();
        let is_native = kinds.contains(Kinds::ABSENT);
        let is_plain_id = column.name == "_id" && kinds == Kinds::default();
        Self {
            is_long: matches!(
                column.ty,
                Type::Int { bits: 33.., .. } | Type::Int { bits: 32, unsigned: true }
            ),
            has_object_ids: is_plain_id || kinds.contains(Kinds::OBJECT_ID),
            is_native,
            // JSON has a null of its own, which must stay apart.
            omits_null: is_native || column.ty == Type::Json,
        }
    }

    #[inline]
    pub(crate) fn encode(self, value: &Value) -> Result<Field<'_>> {
        let text = |text: String| Ok(Field::Owned(RawBson::String(text)));
        let binary = |subtype, bytes| RawBsonRef::Binary(RawBinaryRef { subtype, bytes });
        Ok(Field::Borrowed(match value {
            Value::Null => RawBsonRef::Null,
            Value::Bool(flag) => (*flag).into(),
            Value::Int(number)
                if let (false, Ok(small)) = (self.is_long, i32::try_from(*number)) =>
            {
                small.into()
            }
            Value::Int(number) => (*number).into(),
            Value::UInt(number) => assemble(false, (*number).into(), 0).into(),
            Value::Float32(number) => f64::from(*number).into(),
            Value::Float(number) => (*number).into(),
            Value::Decimal(number) => decimal(number).map_or(number.as_str().into(), Into::into),
            Value::Text(hex)
                if self.has_object_ids
                    && let Some(id) = object_id(hex) =>
            {
                id.into()
            }
            Value::Text(text) => text.as_str().into(),
            Value::Bytes(bytes) => binary(BinarySubtype::Generic, bytes),
            Value::Uuid(bytes) => binary(BinarySubtype::Uuid, bytes),
            Value::Date(day) if let Some(date) = date((*day).into()) => date.into(),
            Value::Timestamp(reading) => match date(*reading) {
                Some(date) => date.into(),
                None => return text(reading.to_string()),
            },
            Value::Instant(instant) if let Some(reading) = instant.to_utc() => {
                match date(reading) {
                    Some(date) => date.into(),
                    None => return text(format!("{reading}Z")),
                }
            }
            Value::List(_)
                if self.is_native
                    && let Some(field) = decode::unpack(value) =>
            {
                field
            }
            Value::Json(json) => return from_json(json, Reading::Data).map(Field::Owned),
            Value::List(_) | Value::Map(_) => {
                return from_json(&value.to_string(), Reading::Data).map(Field::Owned);
            }
            other => return text(other.to_string()),
        }))
    }
}

/// A field takes any type, so a value that its column's type does not hold stays as it is. Only a
/// type that the user declared is insisted on.
#[inline]
pub(crate) fn fit(value: &mut Value, column: &TableColumn) -> Result<()> {
    match column.declaration_in(ENGINE) {
        Some(declared) if declared.ends_with("absent") && matches!(value, Value::List(_)) => Ok(()),
        Some(declared) if !declared.ends_with("absent") => {
            if let Some(field) = decode::unpack(value) {
                *value = decode::value(field)?;
            }
            column.ty.fit(value)?;
            let stored = Kinds::of(Style::of(column).encode(value)?.get()).stored();
            if column.ty == Type::Json
                || Kinds::declared(column).is_ok_and(|it| it.contains(stored))
            {
                return Ok(());
            }
            Err(Error::row(format!("{} does not fit {declared}", value.brief())))
        }
        _ => column.ty.fit(value).or(Ok(())),
    }
}

/// Only lower case, which is how it reads back.
pub(crate) fn object_id(hex: &str) -> Option<ObjectId> {
    ObjectId::parse_str(hex).ok().filter(|_| !hex.bytes().any(|digit| digit.is_ascii_uppercase()))
}

/// None if it has more than milliseconds.
#[inline]
pub(crate) fn date(utc: jiff::civil::DateTime) -> Option<bson::DateTime> {
    let is_exact = utc.subsec_nanosecond() % 1_000_000 == 0;
    is_exact.then(|| bson::DateTime::from_millis(utc.duration_since(EPOCH).as_millis() as i64))
}

/// None if it has more than 34 digits that matter.
pub(crate) fn decimal(number: &Decimal) -> Option<Decimal128> {
    let text = number.as_str();
    if text.len() > DECIMAL_DIGITS {
        // The library refuses to round, but drops trailing zeros.
        return text.parse().ok();
    }
    let digits = text.bytes().filter(u8::is_ascii_digit);
    let coefficient = digits.fold(0, |sum, digit| sum * 10 + u128::from(digit - b'0'));
    let scale = text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    Some(assemble(number.is_negative(), coefficient, scale as u128))
}

fn assemble(negative: bool, coefficient: u128, scale: u128) -> Decimal128 {
    let bits =
        u128::from(negative) << 127 | (EXPONENT_BIAS - scale) << COEFFICIENT_BITS | coefficient;
    Decimal128::from_bytes(bits.to_le_bytes())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn what_bson_would_round_becomes_text() {
        let wide = "1234567890123456789012345678.0123456789";
        for (ty, text, stored) in [
            (Type::Timestamp(6), "1969-12-31 23:59:59.999", "1969-12-31 23:59:59.999+00:00"),
            (Type::Timestamp(6), "2024-01-02 03:04:05.678901", r#""2024-01-02T03:04:05.678901""#),
            (Type::Instant(6), "2024-01-02 03:04:05.0001+01", r#""2024-01-02T02:04:05.0001Z""#),
            (Type::Decimal(None), wide, &format!("{wide:?}")),
            (Type::Decimal(None), "0.10", "0.10"),
            (
                Type::Int { bits: 64, unsigned: true },
                "18446744073709551615",
                "18446744073709551615",
            ),
            (Type::Date, "0000-00-00", r#""0000-00-00""#),
        ] {
            let (column, mut value) = (TableColumn::new("c", ty), text.into());
            fit(&mut value, &column).unwrap();
            let field = Style::of(&column).encode(&value).unwrap();
            assert_eq!(decode::value(field.get()).unwrap().brief(), stored);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn decimals_agree_with_the_library(text in r"-?[1-9][0-9]{0,24}(\.[0-9]{1,24})?|0\.0{0,25}[0-9]{1,9}") {
            let number = Decimal::parse(&text).unwrap();
            prop_assert_eq!(decimal(&number), text.parse().ok());
            if let Some(stored) = decimal(&number) {
                prop_assert_eq!(decode::decimal(stored), Decimal::parse(&stored.to_string()));
                prop_assert!(decode::decimal(stored).unwrap().same_number(&number));
            }
        }
    }
}
