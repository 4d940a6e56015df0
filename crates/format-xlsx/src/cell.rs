//! Cells' names and values.

use calamine::{Data, DataRef, ExcelDateTime};
use jiff::SignedDuration;
use jiff::civil::{DateTime, Time};
use mig_core::{Interval, Value};

/// The serial number of the first day after the year 9999.
const END_OF_DAYS: f64 = 2_958_466.0;
/// Up to here a float holds every integer.
const EXACT_INTEGERS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// A cell's value, or why it has none.
pub(crate) type Cell = Result<Value, String>;

/// The letters of the column at `index`: `A` for 0 and `AA` for 26.
pub fn column_letters(index: usize) -> String {
    let before = if index < 26 { String::new() } else { column_letters(index / 26 - 1) };
    format!("{before}{}", char::from(b'A' + (index % 26) as u8))
}

/// The column index from 0 and the row number from 1 of a reference such as `B3`.
pub(crate) fn parse_reference(reference: &str) -> Option<(usize, u32)> {
    let (letters, digits) = reference.split_at(reference.find(|c: char| !c.is_ascii_alphabetic())?);
    let add =
        |column, letter: u8| column * 26 + usize::from(letter.to_ascii_uppercase() - b'A') + 1;
    let column = (1..=3).contains(&letters.len()).then(|| letters.bytes().fold(0, add))?;
    Some((column - 1, digits.parse().ok().filter(|&row| row > 0)?))
}

pub(crate) fn from_borrowed(data: DataRef<'_>, serial_dates: bool) -> Cell {
    match data {
        DataRef::SharedString(text) => Ok(text.into()),
        other => from_data(other.into(), serial_dates),
    }
}

pub(crate) fn from_data(data: Data, serial_dates: bool) -> Cell {
    Ok(match data {
        Data::Empty => Value::Null,
        Data::Bool(flag) => flag.into(),
        Data::Int(number) => number.into(),
        Data::Float(float) => number(float),
        Data::String(text) => text.into(),
        Data::DateTime(serial) if serial_dates => number(serial.as_f64()),
        Data::DateTime(serial) => from_serial(serial)
            .ok_or_else(|| format!("is shown as a date, but day {} is none", serial.as_f64()))?,
        Data::DateTimeIso(text) => {
            text.parse().ok().filter(|_| !text.contains('+')).map_or(text.into(), moment)
        }
        Data::DurationIso(text) => text.parse().map_or(text.into(), duration),
        Data::Error(error) => return Err(format!("holds the error {error}")),
    })
}

/// A workbook keeps every number as a float, ids included.
fn number(float: f64) -> Value {
    let is_integer = float.fract() == 0.0 && float.abs() <= EXACT_INTEGERS;
    if is_integer { Value::Int(float as i64) } else { Value::Float(float) }
}

fn from_serial(serial: ExcelDateTime) -> Option<Value> {
    let days = serial.as_f64();
    if serial.is_duration() && days.abs() < END_OF_DAYS || (0.0..1.0).contains(&days) {
        return Some(duration(SignedDuration::from_millis((days * 86_400_000.0).round() as i64)));
    }
    let (year, month, day, hour, minute, second, milli) =
        (0.0..END_OF_DAYS).contains(&days).then(|| serial.to_ymd_hms_milli())?;
    let [month, day, hour, minute, second] =
        [month, day, hour, minute, second].map(u8::cast_signed);
    let nanos = i32::from(milli) * 1_000_000;
    DateTime::new(year.cast_signed(), month, day, hour, minute, second, nanos).ok().map(moment)
}

fn moment(reading: DateTime) -> Value {
    if reading.time() == Time::midnight() {
        Value::Date(reading.date())
    } else {
        Value::Timestamp(reading)
    }
}

fn duration(length: SignedDuration) -> Value {
    let interval =
        |_| Value::Interval(Interval { micros: length.as_micros() as i64, ..Interval::default() });
    Time::midnight().checked_add(length).map_or_else(interval, Value::Time)
}
