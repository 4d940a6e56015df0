//! To the binary form.

use jiff::civil::{DateTime, Time};
use mig_core::{Error, Result, Value};

use super::{MICROS_PER_DAY, Scalar, Wire, days_of, numeric};

/// 4714-11-24 BC, before which the server has no dates.
const FIRST_DAY: i64 = -2_451_545;

/// Whether all of a column's fitted values have a binary form.
pub(crate) fn is_binary<'a>(wire: Wire, mut values: impl Iterator<Item = &'a Value>) -> bool {
    match wire.scalar {
        Scalar::Other => false,
        _ if wire.is_array => values.all(|value| match value {
            Value::List(items) if matches!(items.first(), Some(Value::List(_))) => {
                is_binary(wire, items.iter())
            }
            Value::List(items) => is_binary(wire.item(), items.iter()),
            other => other.is_null(),
        }),
        Scalar::Numeric | Scalar::Date | Scalar::Time | Scalar::Timestamp | Scalar::Timestamptz => {
            values.all(|value| value.as_str().is_none())
        }
        _ => true,
    }
}

/// Writes a fitted value after its length.
#[inline]
pub(crate) fn encode(wire: Wire, value: &Value, out: &mut Vec<u8>) -> Result<()> {
    match (wire.scalar, value) {
        (_, Value::Null) => out.extend((-1_i32).to_be_bytes()),
        _ if wire.is_array => return measured(out, |out| array(wire.item(), value, out)),
        (Scalar::Bool, Value::Bool(flag)) => field(out, &[u8::from(*flag)]),
        (Scalar::Int2, Value::Int(it)) if let Ok(it) = i16::try_from(*it) => {
            field(out, &it.to_be_bytes())
        }
        (Scalar::Int4, Value::Int(it)) if let Ok(it) = i32::try_from(*it) => {
            field(out, &it.to_be_bytes())
        }
        (Scalar::Int8, Value::Int(number)) => field(out, &number.to_be_bytes()),
        (Scalar::Float4, Value::Float32(number)) => field(out, &number.to_be_bytes()),
        (Scalar::Float8, Value::Float(number)) => field(out, &number.to_be_bytes()),
        (Scalar::Numeric, Value::Decimal(it)) => {
            return measured(out, |out| numeric::encode(it, out));
        }
        (Scalar::Text | Scalar::Other, Value::Text(text)) | (Scalar::Json, Value::Json(text)) => {
            field(out, text.as_bytes());
        }
        (Scalar::Jsonb, Value::Json(text)) => {
            out.extend((text.len() as u32 + 1).to_be_bytes());
            out.push(1);
            out.extend_from_slice(text.as_bytes());
        }
        (Scalar::Bytea, Value::Bytes(bytes)) => field(out, bytes),
        (Scalar::Date, Value::Date(date)) if let days @ FIRST_DAY.. = days_of(*date) => {
            field(out, &(days as i32).to_be_bytes())
        }
        (Scalar::Time, Value::Time(time)) => field(out, &micros_of_day(*time).to_be_bytes()),
        (Scalar::Timestamp, Value::Timestamp(it)) if let Some(at) = micros(*it, 0) => {
            field(out, &at.to_be_bytes())
        }
        (Scalar::Timestamptz, Value::Instant(it)) if let Some(at) = micros(it.local, it.offset) => {
            field(out, &at.to_be_bytes())
        }
        (Scalar::Interval, Value::Interval(it)) => {
            out.extend(16_i32.to_be_bytes());
            out.extend(it.micros.to_be_bytes());
            out.extend([it.days, it.months].map(i32::to_be_bytes).as_flattened());
        }
        (Scalar::Uuid, Value::Uuid(bytes)) => field(out, bytes),
        _ => {
            return Err(Error::row(format!(
                "{} does not fit {}",
                value.brief(),
                wire.widest_type()
            )));
        }
    }
    Ok(())
}

#[inline]
fn field(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend_from_slice(&(bytes.len() as u32).to_be_bytes());
    out.extend_from_slice(bytes);
}

#[inline]
fn measured(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
    out.extend([0; 4]);
    let start = out.len();
    write(out)?;
    let length = (out.len() - start) as u32;
    out[start - 4..start].copy_from_slice(&length.to_be_bytes());
    Ok(())
}

#[inline]
fn micros_of_day(time: Time) -> i64 {
    let seconds =
        (i64::from(time.hour()) * 60 + i64::from(time.minute())) * 60 + i64::from(time.second());
    seconds * 1_000_000 + i64::from(time.subsec_nanosecond() / 1000)
}

#[inline]
fn micros(reading: DateTime, offset: i32) -> Option<i64> {
    let local = days_of(reading.date()) * MICROS_PER_DAY + micros_of_day(reading.time());
    Some(local - i64::from(offset) * 1_000_000).filter(|utc| *utc >= FIRST_DAY * MICROS_PER_DAY)
}

fn array(item: Wire, list: &Value, out: &mut Vec<u8>) -> Result<()> {
    let (mut lengths, mut first) = (Vec::new(), list);
    while let Value::List(items) = first
        && let Some(inner) = items.first()
    {
        lengths.push(items.len());
        first = inner;
    }
    out.extend([lengths.len() as u32, 1, item.oid].map(u32::to_be_bytes).as_flattened());
    lengths
        .iter()
        .for_each(|&length| out.extend([length as u32, 1].map(u32::to_be_bytes).as_flattened()));
    if *list == Value::List(Vec::new()) { Ok(()) } else { items(item, list, &lengths, out) }
}

fn items(item: Wire, value: &Value, lengths: &[usize], out: &mut Vec<u8>) -> Result<()> {
    match (value, lengths) {
        (Value::List(list), [length, inner @ ..]) if list.len() == *length => {
            list.iter().try_for_each(|value| items(item, value, inner, out))
        }
        (Value::List(_), _) | (_, [_, ..]) => {
            Err(Error::row("a list within a list is empty, or not as long as the others"))
        }
        (value, []) => encode(item, value, out),
    }
}
