//! Values, to and from TDS.
//!
//! Only four types are ever sent, and the server converts them: tiberius rounds, cuts or wrongly
//! declares several of the others.

use std::borrow::Cow;

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use mig_core::{Decimal, Error, Instant, Result, Type, Value};
use tiberius::numeric::Numeric;
use tiberius::{ColumnData, ColumnType, Row, time};

const YEAR_ONE: DateTime = date(1, 1, 1).at(0, 0, 0, 0);
const YEAR_1900: DateTime = date(1900, 1, 1).at(0, 0, 0, 0);

/// tiberius turns money into a double, from which four decimals come back only below this.
const EXACT_MONEY: f64 = (1_u64 << 38) as f64;

/// The type in which a column's values travel to the server.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Carrier {
    Integer,
    Float,
    Text,
    Binary,
}

impl Carrier {
    pub(crate) fn of(ty: &Type) -> Self {
        match ty {
            Type::Int { bits: 64, unsigned: true } => Self::Text,
            Type::Bool | Type::Int { .. } => Self::Integer,
            Type::Float32 | Type::Float => Self::Float,
            Type::Bytes(_) => Self::Binary,
            _ => Self::Text,
        }
    }

    pub(crate) fn declaration(self) -> &'static str {
        match self {
            Self::Integer => "bigint",
            Self::Float => "float",
            Self::Text => "nvarchar(max)",
            Self::Binary => "varbinary(max)",
        }
    }

    #[inline]
    pub(crate) fn carry(self, value: &Value) -> ColumnData<'_> {
        match (self, value) {
            (Self::Integer, Value::Null) => ColumnData::I64(None),
            (Self::Float, Value::Null) => ColumnData::F64(None),
            (Self::Binary, Value::Null) => ColumnData::Binary(None),
            (Self::Text, Value::Null) => ColumnData::String(None),
            (Self::Text, _) => ColumnData::String(Some(text(value))),
            _ => parameter(value),
        }
    }
}

/// A value as a parameter, where no column says what it must be.
#[inline]
pub(crate) fn parameter(value: &Value) -> ColumnData<'_> {
    match value {
        Value::Null => ColumnData::String(None),
        Value::Bool(flag) => ColumnData::I64(Some((*flag).into())),
        Value::Int(number) => ColumnData::I64(Some(*number)),
        Value::Float32(number) => ColumnData::F64(Some((*number).into())),
        Value::Float(number) => ColumnData::F64(Some(*number)),
        Value::Bytes(bytes) => ColumnData::Binary(Some(bytes.into())),
        other => ColumnData::String(Some(text(other))),
    }
}

/// Text that the server reads the same way in every language setting.
pub(crate) fn text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Text(text) | Value::Json(text) => text.as_str().into(),
        // Zeros at the end would count towards the 38 digits.
        Value::Decimal(number) if number.as_str().contains('.') => {
            number.as_str().trim_end_matches('0').trim_end_matches('.').into()
        }
        Value::Timestamp(_) | Value::Instant(_) => value.to_string().replacen(' ', "T", 1).into(),
        other => other.to_string().into(),
    }
}

/// Replaces `values` with those of `row`.
pub(crate) fn read_row(row: &Row, values: &mut Vec<Value>) -> Result<()> {
    values.clear();
    for (column, cell) in row.cells() {
        let value = match (column.column_type(), cell) {
            (ColumnType::Money | ColumnType::Money4, ColumnData::F64(Some(amount))) => {
                money(*amount)
            }
            _ => read(cell),
        };
        values.push(value.map_err(|error| error.context(format_args!("`{}`", column.name())))?);
    }
    Ok(())
}

#[inline]
fn read(cell: &ColumnData<'_>) -> Result<Value> {
    Ok(match cell {
        ColumnData::Bit(Some(flag)) => Value::Bool(*flag),
        ColumnData::U8(Some(number)) => Value::Int((*number).into()),
        ColumnData::I16(Some(number)) => Value::Int((*number).into()),
        ColumnData::I32(Some(number)) => Value::Int((*number).into()),
        ColumnData::I64(Some(number)) => Value::Int(*number),
        ColumnData::F32(Some(number)) => Value::Float32(*number),
        ColumnData::F64(Some(number)) => Value::Float(*number),
        ColumnData::Numeric(Some(number)) => decimal(*number),
        ColumnData::String(Some(text)) => text.as_ref().into(),
        ColumnData::Xml(Some(document)) => document.to_string().into(),
        ColumnData::Binary(Some(bytes)) => Value::Bytes(bytes.to_vec()),
        ColumnData::Guid(Some(uuid)) => Value::Uuid(*uuid.as_bytes()),
        ColumnData::Date(Some(day)) => Value::Date(after(YEAR_ONE, day.days().into(), 0)?.date()),
        ColumnData::Time(Some(clock)) => Value::Time(after(YEAR_ONE, 0, nanos(*clock))?.time()),
        ColumnData::DateTime2(Some(moment)) => Value::Timestamp(reading(*moment, 0)?),
        // The wire has UTC.
        ColumnData::DateTimeOffset(Some(moment)) => {
            let offset = i32::from(moment.offset()) * 60;
            Value::Instant(Instant { local: reading(moment.datetime2(), offset)?, offset })
        }
        // It counts 300ths of a second, which the server shows as the nearest millisecond.
        ColumnData::DateTime(Some(moment)) => {
            let millis = (i64::from(moment.seconds_fragments()) * 10 + 1) / 3;
            Value::Timestamp(after(YEAR_1900, moment.days().into(), millis * 1_000_000)?)
        }
        ColumnData::SmallDateTime(Some(moment)) => {
            let nanos = i64::from(moment.seconds_fragments()) * 60_000_000_000;
            Value::Timestamp(after(YEAR_1900, moment.days().into(), nanos)?)
        }
        _ => Value::Null,
    })
}

fn decimal(number: Numeric) -> Value {
    Decimal::parse(&format!("{}e-{}", number.value(), number.scale())).into()
}

fn money(amount: f64) -> Result<Value> {
    if amount.abs() >= EXACT_MONEY {
        let error = Error::fatal("an amount of money this large cannot be read exactly");
        return Err(error.with_hint("cast it to decimal(19,4) in the query"));
    }
    Ok(Decimal::parse(&format!("{amount:.4}")).into())
}

fn nanos(clock: time::Time) -> i64 {
    (clock.increments() as i64).saturating_mul(10_i64.pow(9 - u32::from(clock.scale().min(9))))
}

fn reading(moment: time::DateTime2, offset: i32) -> Result<DateTime> {
    let nanos = nanos(moment.time()).saturating_add(i64::from(offset) * 1_000_000_000);
    after(YEAR_ONE, moment.date().days().into(), nanos)
}

fn after(start: DateTime, days: i64, nanos: i64) -> Result<DateTime> {
    let elapsed = SignedDuration::from_hours(days * 24) + SignedDuration::from_nanos(nanos);
    start.checked_add(elapsed).map_err(|_| Error::fatal("the server sent a date out of range"))
}
