//! From the binary form. What [`Value`] has no variant for becomes the server's own text.

use jiff::civil::{Date, DateTime, Time};
use mig_core::{Instant, Interval, Result, Text, Value};

use super::{EPOCH_DAYS, MICROS_PER_DAY, Scalar, Wire, as_text, malformed, numeric};

const MOST_DIMENSIONS: i32 = 6;

/// Bytes that are still to be read.
pub(crate) struct Fields<'a>(pub &'a [u8]);

impl Fields<'_> {
    #[inline]
    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (first, rest) = self.0.split_first_chunk().ok_or_else(malformed)?;
        self.0 = rest;
        Ok(*first)
    }

    #[inline]
    fn int(&mut self) -> Result<i32> {
        self.array().map(i32::from_be_bytes)
    }

    /// Reads a length and the value that follows it.
    #[inline(always)]
    pub(crate) fn read(&mut self, wire: Wire, out: &mut Value) -> Result<()> {
        let Ok(length) = usize::try_from(self.int()?) else {
            out.set(Value::Null);
            return Ok(());
        };
        decode(wire, self.0.split_off(..length).ok_or_else(malformed)?, out)
    }

    pub(crate) fn value(&mut self, wire: Wire) -> Result<Value> {
        let mut value = Value::Null;
        self.read(wire, &mut value).map(|()| value)
    }

    fn items(&mut self, wire: Wire, dimensions: &[(i32, i32)]) -> Result<Value> {
        let Some(((length, _), inner)) = dimensions.split_first() else { return self.value(wire) };
        (0..*length).map(|_| self.items(wire, inner)).collect::<Result<_>>().map(Value::List)
    }
}

#[inline]
fn exactly<const N: usize>(bytes: &[u8]) -> Result<[u8; N]> {
    bytes.try_into().map_err(|_| malformed())
}

#[inline]
fn text(bytes: &[u8]) -> Result<&str> {
    simdutf8::basic::from_utf8(bytes).map_err(|_| malformed())
}

#[inline(always)]
pub(crate) fn decode(wire: Wire, bytes: &[u8], out: &mut Value) -> Result<()> {
    match wire.scalar {
        _ if wire.is_array => *out = array(wire.item(), Fields(bytes))?,
        Scalar::Bool => out.set(Value::Bool(exactly(bytes)? != [0])),
        Scalar::Int2 => out.set(Value::Int(i16::from_be_bytes(exactly(bytes)?).into())),
        Scalar::Int4 => out.set(Value::Int(i32::from_be_bytes(exactly(bytes)?).into())),
        Scalar::Int8 => out.set(Value::Int(i64::from_be_bytes(exactly(bytes)?))),
        Scalar::Float4 => out.set(Value::Float32(f32::from_be_bytes(exactly(bytes)?))),
        Scalar::Float8 => out.set(Value::Float(f64::from_be_bytes(exactly(bytes)?))),
        Scalar::Numeric => match numeric::decode_short(bytes) {
            Some(number) => out.set(Value::Decimal(number)),
            None => *out = numeric::decode(bytes).ok_or_else(malformed)?,
        },
        Scalar::Text => out.set(Value::Text(Text::new(text(bytes)?))),
        Scalar::Bytea => out.set(Value::Bytes(bytes.to_vec())),
        Scalar::Date => date(i32::from_be_bytes(exactly(bytes)?), out),
        Scalar::Time => match i64::from_be_bytes(exactly(bytes)?) {
            MICROS_PER_DAY => *out = "24:00:00".into(),
            micros => out.set(Value::Time(time(micros)?)),
        },
        Scalar::Timestamp => timestamp(i64::from_be_bytes(exactly(bytes)?), Value::Timestamp, out)?,
        Scalar::Timestamptz => timestamp(
            i64::from_be_bytes(exactly(bytes)?),
            |it| Value::Instant(Instant::utc(it)),
            out,
        )?,
        Scalar::Interval => {
            let mut fields = Fields(bytes);
            let micros = i64::from_be_bytes(fields.array()?);
            out.set(Value::Interval(Interval {
                micros,
                days: fields.int()?,
                months: fields.int()?,
            }));
        }
        Scalar::Uuid => out.set(Value::Uuid(exactly(bytes)?)),
        Scalar::Json => out.set(Value::Json(text(bytes)?.into())),
        Scalar::Jsonb => {
            out.set(Value::Json(text(bytes.strip_prefix(&[1]).ok_or_else(malformed)?)?.into()))
        }
        // Enums and most text-like extensions send their text.
        Scalar::Other => {
            *out = text(bytes).map_or_else(|_| Value::Bytes(bytes.to_vec()), Value::from)
        }
    }
    Ok(())
}

fn array(item: Wire, mut fields: Fields<'_>) -> Result<Value> {
    let count @ 0..=MOST_DIMENSIONS = fields.int()? else { return Err(malformed()) };
    let _flags_and_type: [u8; 8] = fields.array()?;
    let dimensions: Vec<_> =
        (0..count).map(|_| Ok((fields.int()?, fields.int()?))).collect::<Result<_>>()?;
    // An empty array has no dimensions. So every item takes bytes, which bounds the work.
    if dimensions
        .iter()
        .any(|&(length, first)| length < 1 || first.checked_add(length - 1).is_none())
    {
        return Err(malformed());
    }
    let list =
        if count == 0 { Value::List(Vec::new()) } else { fields.items(item, &dimensions)? };
    if dimensions.iter().all(|(_, first)| *first == 1) {
        return Ok(list);
    }
    let bounds = |&(length, first): &(i32, i32)| format!("[{first}:{}]", first + (length - 1));
    Ok(format!("{}={}", dimensions.iter().map(bounds).collect::<String>(), as_text(&list)).into())
}

/// The year, month and day, by counting in cycles of 400 years from March.
#[inline]
fn calendar(days: i64) -> (i64, i8, i8) {
    let (cycle, day) =
        ((days + EPOCH_DAYS).div_euclid(146_097), (days + EPOCH_DAYS).rem_euclid(146_097) as u32);
    let year = (day - day / 1460 + day / 36_524 - day / 146_096) / 365;
    let day = day - (365 * year + year / 4 - year / 100);
    let month = (5 * day + 2) / 153;
    let year = cycle * 400 + i64::from(year + month / 10);
    (year, ((month + 2) % 12 + 1) as i8, (day - (153 * month + 2) / 5 + 1) as i8)
}

#[inline]
fn common_date(days: i64) -> Option<Date> {
    let (year @ 1..=9999, month, day) = calendar(days) else { return None };
    Date::new(year as i16, month, day).ok()
}

#[cold]
fn distant(days: i64, time: &str) -> Value {
    let (year, month, day) = calendar(days);
    let (year, era) = if year < 1 { (1 - year, " BC") } else { (year, "") };
    format!("{year:04}-{month:02}-{day:02}{time}{era}").into()
}

#[inline]
fn date(days: i32, out: &mut Value) {
    match (days, common_date(days.into())) {
        (_, Some(date)) => out.set(Value::Date(date)),
        (i32::MAX, _) => *out = "infinity".into(),
        (i32::MIN, _) => *out = "-infinity".into(),
        _ => *out = distant(days.into(), ""),
    }
}

#[inline]
fn time(micros: i64) -> Result<Time> {
    let (seconds, nanos) = ((micros / 1_000_000) as i32, (micros % 1_000_000) as i32 * 1000);
    Time::new((seconds / 3600) as i8, (seconds / 60 % 60) as i8, (seconds % 60) as i8, nanos)
        .map_err(|_| malformed())
}

#[inline]
fn timestamp(micros: i64, wrap: impl Fn(DateTime) -> Value, out: &mut Value) -> Result<()> {
    let (days, time) =
        (micros.div_euclid(MICROS_PER_DAY), time(micros.rem_euclid(MICROS_PER_DAY))?);
    match (micros, common_date(days)) {
        (_, Some(date)) => out.set(wrap(date.to_datetime(time))),
        (i64::MAX, _) => *out = "infinity".into(),
        (i64::MIN, _) => *out = "-infinity".into(),
        _ => *out = distant(days, &format!(" {time}")),
    }
    Ok(())
}
