//! Values to and from the binary protocol. The text protocol would print a FLOAT with six digits.

use compact_str::format_compact;
use jiff::civil::{Date, DateTime, Time};
use mig_core::{Decimal, Interval, Text, Type, Value};
use mysql_async::Value as Wire;
use mysql_async::consts::{ColumnFlags, ColumnType};

const BINARY_CHARACTER_SET: u16 = 63;
const MICROS_PER_SECOND: u64 = 1_000_000;

/// The type of a result's column.
pub(crate) fn result_type(column: &mysql_async::Column) -> Type {
    use ColumnType::*;
    let unsigned = column.flags().contains(ColumnFlags::UNSIGNED_FLAG);
    let (length, digits) = (column.column_length(), column.decimals());
    let integer = |bits| Type::Int { bits, unsigned };
    match column.column_type() {
        MYSQL_TYPE_TINY => integer(8),
        MYSQL_TYPE_SHORT | MYSQL_TYPE_YEAR => integer(16),
        MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG => integer(32),
        MYSQL_TYPE_LONGLONG => integer(64),
        MYSQL_TYPE_BIT => crate::declaration::bit_type(length),
        MYSQL_TYPE_FLOAT => Type::Float32,
        MYSQL_TYPE_DOUBLE => Type::Float,
        MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => {
            let precision = length.saturating_sub(u32::from(digits > 0) + u32::from(!unsigned));
            Type::Decimal(Some(((precision as u16).max(digits.into()).max(1), digits.into())))
        }
        MYSQL_TYPE_DATE => Type::Date,
        MYSQL_TYPE_DATETIME => Type::Timestamp(digits.min(6)),
        MYSQL_TYPE_TIMESTAMP => Type::Instant(digits.min(6)),
        MYSQL_TYPE_TIME => Type::Interval,
        MYSQL_TYPE_JSON => Type::Json,
        MYSQL_TYPE_NULL => Type::Any,
        _ if column.character_set() == BINARY_CHARACTER_SET => Type::Bytes(None),
        _ => Type::Text(None),
    }
}

/// A value of a column whose [`result_type`] is `ty`. The session's zone is UTC.
#[inline(always)]
pub(crate) fn read(value: Wire, ty: &Type, out: &mut Value) {
    match value {
        Wire::NULL => out.set(Value::Null),
        Wire::Int(number) => out.set(Value::Int(number)),
        Wire::UInt(number) => out.set(number.into()),
        Wire::Float(number) => out.set(Value::Float32(number)),
        Wire::Double(number) => out.set(Value::Float(number)),
        Wire::Bytes(bytes) => read_bytes(bytes, ty, out),
        Wire::Date(year, month, day, hour, minute, second, micros) => {
            let nanos = micros.saturating_mul(1000) as i32;
            let time = Time::new(hour as i8, minute as i8, second as i8, nanos);
            match (Date::new(year as i16, month as i8, day as i8), time, ty) {
                (Ok(date), _, Type::Date) => out.set(Value::Date(date)),
                (Ok(date), Ok(time), Type::Instant(_)) => {
                    out.set(Value::Instant(mig_core::Instant::utc(date.to_datetime(time))))
                }
                (Ok(date), Ok(time), _) => out.set(Value::Timestamp(date.to_datetime(time))),
                // A zero date is neither null nor a day of the calendar, so it stays text.
                (_, Ok(time), Type::Timestamp(_) | Type::Instant(_)) => {
                    *out = format_compact!("{year:04}-{month:02}-{day:02} {time}").into()
                }
                _ => *out = format_compact!("{year:04}-{month:02}-{day:02}").into(),
            }
        }
        Wire::Time(negative, days, hours, minutes, seconds, micros) => {
            let hours = i64::from(days) * 24 + i64::from(hours);
            let seconds = (hours * 60 + i64::from(minutes)) * 60 + i64::from(seconds);
            let micros = seconds * MICROS_PER_SECOND as i64 + i64::from(micros);
            let micros = if negative { -micros } else { micros };
            out.set(Value::Interval(Interval { months: 0, days: 0, micros }));
        }
    }
}

#[inline(always)]
fn read_bytes(bytes: Vec<u8>, ty: &Type, out: &mut Value) {
    let text = match ty {
        Type::Bytes(_) => return out.set(Value::Bytes(bytes)),
        Type::Bool => return out.set(Value::Bool(bytes != [0])),
        Type::Int { .. } => {
            return out.set(bytes.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte)).into());
        }
        _ => match String::from_utf8(bytes) {
            Ok(text) => text,
            Err(error) => return out.set(Value::Bytes(error.into_bytes())),
        },
    };
    match ty {
        Type::Decimal(_) if let Some(number) = Decimal::parse(&text) => {
            out.set(Value::Decimal(number))
        }
        Type::Json => out.set(Value::Json(text.into())),
        _ => out.set(Value::Text(text.into())),
    }
}

/// A value as a statement's parameter.
#[inline]
pub(crate) fn bind(value: &Value) -> Wire {
    match value {
        Value::Null => Wire::NULL,
        Value::Bool(flag) => Wire::Int((*flag).into()),
        Value::Int(number) => Wire::Int(*number),
        Value::UInt(number) => Wire::UInt(*number),
        Value::Float32(number) => Wire::Double((*number).into()),
        Value::Float(number) => Wire::Double(*number),
        Value::Decimal(number) => Wire::Bytes(number.as_str().into()),
        Value::Text(text) | Value::Json(text) => Wire::Bytes(text.as_bytes().into()),
        Value::Bytes(bytes) => Wire::Bytes(bytes.clone()),
        Value::Date(date) => bind_reading((*date).into()),
        Value::Timestamp(reading) => bind_reading(*reading),
        Value::Instant(instant) if let Some(reading) = instant.to_utc() => bind_reading(reading),
        Value::Interval(Interval { months: 0, days: 0, micros }) => {
            let seconds = micros.unsigned_abs() / MICROS_PER_SECOND;
            let [hours, minutes, rest] = [seconds / 3600 % 24, seconds / 60 % 60, seconds % 60];
            let fraction = (micros.unsigned_abs() % MICROS_PER_SECOND) as u32;
            let days = (seconds / 86_400) as u32;
            Wire::Time(*micros < 0, days, hours as u8, minutes as u8, rest as u8, fraction)
        }
        other => Wire::Bytes(other.to_string().into_bytes()),
    }
}

#[inline]
fn bind_reading(at: DateTime) -> Wire {
    let [month, day, hour, minute, second] =
        [at.month(), at.day(), at.hour(), at.minute(), at.second()].map(|part| part as u8);
    let micros = at.subsec_nanosecond() as u32 / 1000;
    Wire::Date(at.year() as u16, month, day, hour, minute, second, micros)
}

/// A value of the catalog, some of whose text columns MySQL calls binary.
pub(crate) fn text(value: &Value) -> Text {
    match value {
        Value::Bytes(bytes) => Text::from_utf8_lossy(bytes),
        other => other.to_string().into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read(wire: Wire, ty: &Type) -> Value {
        let mut value = Value::Null;
        super::read(wire, ty, &mut value);
        value
    }

    #[test]
    fn a_zero_date_stays_text() {
        let partly_zero = || Wire::Date(2020, 0, 15, 1, 2, 3, 500_000);
        assert_eq!(read(partly_zero(), &Type::Date), "2020-00-15".into());
        assert_eq!(read(partly_zero(), &Type::Timestamp(6)), "2020-00-15 01:02:03.5".into());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn times_come_back(micros in -3_020_399_000_000..3_020_399_000_000_i64, since in 0..250_000_000_000_000_000_i64) {
            let length = Value::Interval(Interval { months: 0, days: 0, micros });
            prop_assert_eq!(read(bind(&length), &Type::Interval), length);
            let start = DateTime::constant(1, 1, 1, 0, 0, 0, 0);
            let reading = Value::Timestamp(start + jiff::SignedDuration::from_micros(since));
            prop_assert_eq!(read(bind(&reading), &Type::Timestamp(6)), reading);
        }
    }
}
