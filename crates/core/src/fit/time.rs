//! Exact conversions to dates and times. A time without a zone meets one with a zone in UTC.

use jiff::civil::{DateTime, Time};
use jiff::fmt::temporal::Pieces;

use super::{Fitted, Misfit};
use crate::{Instant, Interval, Value};

const MICROS_PER_DAY: i64 = 86_400_000_000;

fn as_instant(value: &Value) -> Result<Instant, Misfit> {
    match value {
        Value::Instant(instant) => Some(*instant),
        Value::Timestamp(reading) => Some(Instant::utc(*reading)),
        Value::Date(date) => Some(Instant::utc((*date).into())),
        Value::Text(text) => parse_instant(text.trim()),
        _ => None,
    }
    .ok_or("is not a valid date with the year first, such as 2024-12-31")
}

fn parse_instant(text: &str) -> Option<Instant> {
    if matches!(text.as_bytes().get(4), Some(b'/' | b'.')) {
        return parse_instant(&text.replacen(['/', '.'], "-", 2));
    }
    let pieces = Pieces::parse(text).ok()?;
    let offset = pieces.to_numeric_offset().map(|offset| offset.seconds());
    let time = pieces.time().unwrap_or_default();
    // jiff would turn a leap second into second 59, and a zone name alone gives no offset.
    let leap_second = time.second() == 59 && text.contains(":60");
    if leap_second || (offset.is_none() && pieces.time_zone_annotation().is_some()) {
        return None;
    }
    Some(Instant { local: pieces.date().to_datetime(time), offset: offset.unwrap_or(0) })
}

fn as_reading(value: &Value) -> Result<DateTime, Misfit> {
    match value {
        Value::Timestamp(reading) => Ok(*reading),
        other => as_instant(other)?.to_utc().ok_or("is out of range"),
    }
}

#[inline]
pub(super) fn check_digits(time: Time, digits: u8) -> Result<(), Misfit> {
    let step = 10_i32.pow(9 - u32::from(digits.min(9)));
    if time.subsec_nanosecond() % step == 0 { Ok(()) } else { Err("would lose part of a second") }
}

pub(super) fn date(value: &Value) -> Fitted {
    let reading = as_reading(value)?;
    if reading.time() != Time::midnight() {
        return Err("would lose its time of day");
    }
    Ok(Some(Value::Date(reading.date())))
}

pub(super) fn timestamp(value: &Value, digits: u8) -> Fitted {
    let reading = as_reading(value)?;
    check_digits(reading.time(), digits).map(|()| Some(Value::Timestamp(reading)))
}

pub(super) fn instant(value: &Value, digits: u8) -> Fitted {
    let instant = as_instant(value)?;
    check_digits(instant.local.time(), digits).map(|()| Some(Value::Instant(instant)))
}

pub(super) fn time_of_day(value: &Value, digits: u8) -> Fitted {
    let time = match value {
        Value::Time(time) => Some(*time),
        Value::Interval(Interval { months: 0, days: 0, micros: micros @ 0..MICROS_PER_DAY }) => {
            Some(Time::midnight() + jiff::SignedDuration::from_micros(*micros))
        }
        Value::Text(text) => parse_clock(text.trim())
            .filter(|nanos| (0..i128::from(MICROS_PER_DAY) * 1000).contains(nanos))
            .map(|nanos| Time::midnight() + jiff::SignedDuration::from_nanos(nanos as i64)),
        _ => None,
    };
    let time = time.ok_or("is not a time of day")?;
    check_digits(time, digits).map(|()| Some(Value::Time(time)))
}

pub(super) fn interval(value: &Value) -> Fitted {
    let interval = match value {
        Value::Interval(_) => return Ok(None),
        Value::Time(time) => parse_interval(&time.to_string()),
        Value::Text(text) => parse_interval(text),
        _ => None,
    };
    Ok(Some(Value::Interval(interval.ok_or("is not a length of time in whole microseconds")?)))
}

/// Reads `1 year 2 mons 3 days -04:05:06.7`, any part of which may be absent.
fn parse_interval(text: &str) -> Option<Interval> {
    let mut interval = Interval::default();
    let mut words = text.split_whitespace().peekable();
    words.peek()?;
    while let Some(word) = words.next() {
        if word.contains(':') {
            let nanos = parse_clock(word).filter(|nanos| nanos % 1000 == 0)?;
            interval.micros = interval.micros.checked_add((nanos / 1000).try_into().ok()?)?;
            continue;
        }
        let (field, factor) = match words.next()?.trim_end_matches('s') {
            "year" => (&mut interval.months, 12),
            "mon" | "month" => (&mut interval.months, 1),
            "day" => (&mut interval.days, 1),
            _ => return None,
        };
        *field = field.checked_add(word.parse::<i32>().ok()?.checked_mul(factor)?)?;
    }
    Some(interval)
}

/// The nanoseconds in `-838:59`, `10:30:00` or `0:00:01.5`.
fn parse_clock(text: &str) -> Option<i128> {
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let text = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (clock, fraction) = text.split_once('.').unwrap_or((text, ""));
    let parts: Vec<u64> = clock.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let (hours, minutes, seconds) = match parts[..] {
        [hours, minutes @ 0..60] if fraction.is_empty() => (hours, minutes, 0),
        [hours, minutes @ 0..60, seconds @ 0..60] if fraction.len() <= 9 => {
            (hours, minutes, seconds)
        }
        _ => return None,
    };
    let nanos: u32 = format!("{fraction:0<9}").parse().ok()?;
    let seconds = i128::from(hours) * 3600 + i128::from(minutes * 60 + seconds);
    Some(sign * (seconds * 1_000_000_000 + i128::from(nanos)))
}
