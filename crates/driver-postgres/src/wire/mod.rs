//! Values in PostgreSQL's binary and text forms.
//!
//! Binary `COPY` checks lengths and not types, so a value is only ever encoded for the type that
//! its column is declared with. What has no binary form here travels as text.

mod decode;
mod encode;
mod numeric;
mod text;

use jiff::civil::Date;
use mig_core::{Error, Type};

pub(crate) use decode::{Fields, decode};
pub(crate) use encode::{encode, is_binary};
pub(crate) use text::{as_text, write_copy_text};

pub(crate) const TEXT_ARRAY: u32 = 1009;
const MICROS_PER_DAY: i64 = 86_400_000_000;

/// Days from 0000-03-01, where a cycle of leap years starts, to the server's 2000-01-01.
const EPOCH_DAYS: i64 = 730_425;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scalar {
    Bool,
    Int2,
    Int4,
    Int8,
    Float4,
    Float8,
    Numeric,
    Text,
    Bytea,
    Date,
    Time,
    Timestamp,
    Timestamptz,
    Interval,
    Uuid,
    Json,
    Jsonb,
    /// Any type whose binary form is not known here.
    Other,
}

/// A scalar type, or an array of one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Wire {
    pub scalar: Scalar,
    pub is_array: bool,
    /// The scalar's own id, which an array must repeat.
    oid: u32,
}

/// Each type's name as `format_type` gives it, its id, and its array's.
const KNOWN: [(&str, Scalar, u32, u32); 20] = [
    ("boolean", Scalar::Bool, 16, 1000),
    ("smallint", Scalar::Int2, 21, 1005),
    ("integer", Scalar::Int4, 23, 1007),
    ("bigint", Scalar::Int8, 20, 1016),
    ("real", Scalar::Float4, 700, 1021),
    ("double precision", Scalar::Float8, 701, 1022),
    ("numeric", Scalar::Numeric, 1700, 1231),
    ("text", Scalar::Text, 25, TEXT_ARRAY),
    ("character varying", Scalar::Text, 1043, 1015),
    ("character", Scalar::Text, 1042, 1014),
    ("name", Scalar::Text, 19, 1003),
    ("bytea", Scalar::Bytea, 17, 1001),
    ("date", Scalar::Date, 1082, 1182),
    ("time without time zone", Scalar::Time, 1083, 1183),
    ("timestamp without time zone", Scalar::Timestamp, 1114, 1115),
    ("timestamp with time zone", Scalar::Timestamptz, 1184, 1185),
    ("interval", Scalar::Interval, 1186, 1187),
    ("uuid", Scalar::Uuid, 2950, 2951),
    ("json", Scalar::Json, 114, 199),
    ("jsonb", Scalar::Jsonb, 3802, 3807),
];

impl Wire {
    const OTHER: Self = Self { scalar: Scalar::Other, is_array: false, oid: 0 };

    pub(crate) fn of_oid(id: u32) -> Self {
        let known = KNOWN.iter().find(|(_, _, oid, array)| id == *oid || id == *array);
        known.map_or(Self::OTHER, |&(_, scalar, oid, _)| Self { scalar, is_array: id != oid, oid })
    }

    /// The wire of a type's name, which has no size.
    pub(crate) fn of_name(name: &str, is_array: bool) -> Self {
        let known = KNOWN.iter().find(|(known, ..)| name == *known);
        Self { is_array, ..known.map_or(Self::OTHER, |&(_, _, oid, _)| Self::of_oid(oid)) }
    }

    fn item(self) -> Self {
        Self { is_array: false, ..self }
    }

    /// What the type holds when it is declared with no size.
    pub(crate) fn widest_type(self) -> Type {
        let int = |bits| Type::Int { bits, unsigned: false };
        match self.scalar {
            _ if self.is_array => Type::List(self.item().widest_type().into()),
            Scalar::Bool => Type::Bool,
            Scalar::Int2 => int(16),
            Scalar::Int4 => int(32),
            Scalar::Int8 => int(64),
            Scalar::Float4 => Type::Float32,
            Scalar::Float8 => Type::Float,
            Scalar::Numeric => Type::Decimal(None),
            Scalar::Text | Scalar::Other => Type::Text(None),
            Scalar::Bytea => Type::Bytes(None),
            Scalar::Date => Type::Date,
            Scalar::Time => Type::Time(6),
            Scalar::Timestamp => Type::Timestamp(6),
            Scalar::Timestamptz => Type::Instant(6),
            Scalar::Interval => Type::Interval,
            Scalar::Uuid => Type::Uuid,
            Scalar::Json | Scalar::Jsonb => Type::Json,
        }
    }
}

/// The days since 2000-01-01. Years are counted from March, which puts a leap day last.
#[inline]
fn days_of(date: Date) -> i64 {
    let month = (i64::from(date.month()) + 9) % 12;
    let year = i64::from(date.year()) - month / 10;
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    year * 365 + leap_days + (153 * month + 2) / 5 + i64::from(date.day()) - 1 - EPOCH_DAYS
}

#[cold]
fn malformed() -> Error {
    Error::fatal("the server sent a value that is not of its column's type")
}

#[cfg(test)]
mod tests {
    use mig_core::{Decimal, Instant, Interval, Value};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn through(name: &str, is_array: bool, value: &Value) -> Value {
        let (wire, mut bytes) = (Wire::of_name(name, is_array), Vec::new());
        encode(wire, value, &mut bytes).unwrap();
        Fields(&bytes).value(wire).unwrap()
    }

    #[test]
    fn what_no_value_can_hold_comes_as_the_servers_own_text() {
        for (name, bytes, text) in [
            ("date", &i32::MAX.to_be_bytes()[..], "infinity"),
            ("date", &(-730_120_i32).to_be_bytes(), "0001-12-31 BC"),
            ("date", &2_921_940_i32.to_be_bytes(), "10000-01-01"),
            ("time without time zone", &MICROS_PER_DAY.to_be_bytes(), "24:00:00"),
            ("timestamp with time zone", &i64::MIN.to_be_bytes(), "-infinity"),
            ("numeric", &[0, 0, 0, 0, 0xc0, 0, 0, 0], "NaN"),
        ] {
            let mut value = Value::Null;
            decode(Wire::of_name(name, false), bytes, &mut value).unwrap();
            assert_eq!(value, text.into());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_bytes_are_decoded_or_refused(
            words in prop::collection::vec(prop_oneof![-1..3, -1..3, Just(i32::MAX), Just(i32::MIN), any::<i32>()], 0..12),
        ) {
            let bytes: Vec<_> = words.iter().copied().flat_map(i32::to_be_bytes).collect();
            for (_, _, scalar, array) in KNOWN {
                for (oid, length) in [(scalar, 4), (scalar, 8), (scalar, 16), (array, 48)] {
                    let (bytes, mut value) = (&bytes[..length.min(bytes.len())], Value::Null);
                    let decoded = decode(Wire::of_oid(oid), bytes, &mut value);
                    prop_assert!(decoded.is_err() || !value.is_null());
                }
            }
        }

        #[test]
        fn values_survive_the_binary_form(
            digits in "-?[0-9]{1,30}(\\.[0-9]{1,30})?(e-?[0-9])?|-?[0-9]{1,9}(\\.[0-9]{1,12})?",
            days in -730_119..2_921_940_i64,
            micros in 0..MICROS_PER_DAY,
        ) {
            let start = jiff::civil::date(2000, 1, 1).at(0, 0, 0, 0);
            let reading = start + jiff::SignedDuration::from_micros(days * MICROS_PER_DAY + micros);
            prop_assert_eq!(days_of(reading.date()), days);
            let interval = Interval { months: -3, days: days as i32, micros };
            for (name, value) in [
                ("numeric", Value::Decimal(Decimal::parse(&digits).unwrap())),
                ("date", Value::Date(reading.date())),
                ("time without time zone", Value::Time(reading.time())),
                ("timestamp with time zone", Value::Instant(Instant::utc(reading))),
                ("interval", Value::Interval(interval)),
            ] {
                prop_assert_eq!(&through(name, false, &value), &value);
                let grid = Value::List(vec![Value::List(vec![value, Value::Null]); 3]);
                prop_assert_eq!(&through(name, true, &grid), &grid);
            }
        }
    }
}
