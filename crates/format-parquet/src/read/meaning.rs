//! What the stored numbers and bytes of a column stand for.

use half::f16;
use jiff::SignedDuration;
use jiff::civil::Time;
use mig_core::{Error, Instant, Interval, Result, Type, Value};
use num_bigint::BigInt;
use parquet::basic::{ConvertedType as Old, LogicalType as New, Type as Physical};
use parquet::data_type::Int96;
use parquet::schema::types::ColumnDescriptor;

use crate::number::{NANOS_PER_DAY, after_epoch, digits_of, nanos_in, scaled};

const JULIAN_DAY_OF_EPOCH: i128 = 2_440_588;
const MOST_DIGITS: u16 = 1000;
const OUT_OF_RANGE: &str = "holds a date or time outside the years -9999 to 9999";

/// A value, or what is wrong with it, completing "column `a` …".
pub(super) type Decoded = Result<Value, &'static str>;

#[derive(Clone)]
pub(super) struct Meaning {
    pub ty: Type,
    /// Whether the values are stored as their text.
    is_spelled: bool,
}

impl Meaning {
    /// `text_type` is what this crate's writer noted for the column.
    pub fn of(column: &ColumnDescriptor, text_type: Option<&str>) -> Result<Self> {
        let ty = annotated(column)?.unwrap_or(match column.physical_type() {
            Physical::BOOLEAN => Type::Bool,
            Physical::INT32 => Type::Int { bits: 32, unsigned: false },
            Physical::INT64 => Type::BIGINT,
            Physical::INT96 => Type::Timestamp(9),
            Physical::FLOAT => Type::Float32,
            Physical::DOUBLE => Type::Float,
            Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY => Type::Bytes(None),
        });
        Ok(match (ty, text_type) {
            (Type::Text(_), Some("decimal")) => Self { ty: Type::Decimal(None), is_spelled: true },
            (Type::Text(_), Some("interval")) => Self { ty: Type::Interval, is_spelled: true },
            (ty, _) => Self { is_spelled: matches!(ty, Type::Text(_) | Type::Json), ty },
        })
    }

    /// `stored_bits` is the width in the file, past which an unsigned number has no sign to extend.
    #[inline]
    pub fn integer(&self, count: i64, stored_bits: u32) -> Decoded {
        let nanos = |digits| i128::from(count) * nanos_in(digits);
        match self.ty {
            Type::Int { unsigned: true, .. } => {
                Some((count.cast_unsigned() & u64::MAX >> (64 - stored_bits)).into())
            }
            Type::Decimal(Some((_, scale))) => scaled(count, scale).map(Value::Decimal),
            Type::Date => {
                after_epoch(i128::from(count) * NANOS_PER_DAY).map(|it| Value::Date(it.date()))
            }
            Type::Time(digits) => {
                let since = SignedDuration::from_nanos_i128(nanos(digits));
                let time = Time::midnight().checked_add(since);
                return time.map(Value::Time).map_err(|_| "holds a time that is not within a day");
            }
            Type::Timestamp(digits) => after_epoch(nanos(digits)).map(Value::Timestamp),
            Type::Instant(digits) => {
                after_epoch(nanos(digits)).map(Instant::utc).map(Value::Instant)
            }
            _ => Some(Value::Int(count)),
        }
        .ok_or(OUT_OF_RANGE)
    }

    #[inline]
    pub fn bytes(&self, bytes: &[u8]) -> Decoded {
        if self.is_spelled {
            let mut value =
                str::from_utf8(bytes).map_err(|_| "holds text that is not UTF-8")?.into();
            // A decimal column's NaN stays text, for the destination to take or refuse.
            return match self.ty.fit(&mut value) {
                Err(_) if self.ty == Type::Json => Err("holds invalid JSON"),
                _ => Ok(value),
            };
        }
        match (&self.ty, bytes) {
            (Type::Decimal(Some((_, scale))), _) if bytes.len() <= MOST_DIGITS.into() => {
                scaled(BigInt::from_signed_bytes_be(bytes), *scale).map(Value::Decimal)
            }
            (Type::Float32, &[low, high]) => {
                Some(Value::Float32(f16::from_le_bytes([low, high]).into()))
            }
            (Type::Uuid, _) => bytes.try_into().ok().map(Value::Uuid),
            (Type::Interval, _) => interval(bytes),
            (Type::Bytes(_), _) => Some(Value::Bytes(bytes.into())),
            _ => None,
        }
        .ok_or("holds a value that its own type does not allow")
    }
}

/// The timestamps of Impala, Hive and older Spark.
pub(super) fn int96(stored: &Int96) -> Decoded {
    let word = |at: usize| i128::from(stored.data()[at]);
    let nanos = (word(2) - JULIAN_DAY_OF_EPOCH) * NANOS_PER_DAY + (word(1) << 32 | word(0));
    after_epoch(nanos).map(Value::Timestamp).ok_or(OUT_OF_RANGE)
}

fn interval(bytes: &[u8]) -> Option<Value> {
    let &[months, days, millis] = bytes.as_chunks().0 else { return None };
    let [months, days] = [months, days].map(i32::from_le_bytes);
    let micros = i64::from(u32::from_le_bytes(millis)) * 1000;
    Some(Value::Interval(Interval { months, days, micros }))
}

/// The older annotation is always filled in, where there is one that says the same.
fn annotated(column: &ColumnDescriptor) -> Result<Option<Type>> {
    let int = |bits, unsigned| Type::Int { bits, unsigned };
    Ok(Some(match (column.logical_type_ref(), column.converted_type()) {
        (Some(New::Time(time)), _) => Type::Time(digits_of(&time.unit)),
        (Some(New::Timestamp(it)), _) if it.is_adjusted_to_u_t_c => {
            Type::Instant(digits_of(&it.unit))
        }
        (Some(New::Timestamp(it)), _) => Type::Timestamp(digits_of(&it.unit)),
        (Some(New::Uuid), _) => Type::Uuid,
        (Some(New::Float16), _) => Type::Float32,
        (Some(New::Unknown), _) | (_, Old::UTF8 | Old::ENUM) => Type::Text(None),
        (_, Old::JSON) => Type::Json,
        (_, Old::DECIMAL) => decimal(column)?,
        (_, Old::DATE) => Type::Date,
        (_, Old::TIME_MILLIS) => Type::Time(3),
        (_, Old::TIME_MICROS) => Type::Time(6),
        (_, Old::TIMESTAMP_MILLIS) => Type::Instant(3),
        (_, Old::TIMESTAMP_MICROS) => Type::Instant(6),
        (_, Old::INTERVAL) => Type::Interval,
        (_, Old::INT_8) => int(8, false),
        (_, Old::INT_16) => int(16, false),
        (_, Old::UINT_8) => int(8, true),
        (_, Old::UINT_16) => int(16, true),
        (_, Old::UINT_32) => int(32, true),
        (_, Old::UINT_64) => int(64, true),
        _ => return Ok(None),
    }))
}

fn decimal(column: &ColumnDescriptor) -> Result<Type> {
    let size = |digits: i32| u16::try_from(digits).ok().filter(|&digits| digits <= MOST_DIGITS);
    let size = size(column.type_precision()).zip(size(column.type_scale()));
    let cause = || format!("column `{}` has more than {MOST_DIGITS} digits", column.name());
    Ok(Type::Decimal(Some(size.ok_or_else(|| Error::fatal(cause()))?)))
}
