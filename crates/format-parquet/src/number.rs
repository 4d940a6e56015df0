//! Parquet keeps decimals and times as counts of a unit.

use std::fmt::Display;

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use mig_core::{Decimal, Text};
use parquet::basic::TimeUnit;

pub(crate) const NANOS_PER_DAY: i128 = 86_400_000_000_000;
const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

/// The digits that a unit keeps after the second.
pub(crate) fn digits_of(unit: &TimeUnit) -> u8 {
    match unit {
        TimeUnit::MILLIS => 3,
        TimeUnit::MICROS => 6,
        TimeUnit::NANOS => 9,
    }
}

/// The nanoseconds in the unit that keeps `digits` after the second.
pub(crate) fn nanos_in(digits: u8) -> i128 {
    10_i128.pow(9 - u32::from(digits))
}

pub(crate) fn after_epoch(nanos: i128) -> Option<DateTime> {
    EPOCH.checked_add(SignedDuration::try_from_nanos_i128(nanos)?).ok()
}

pub(crate) fn since_epoch(reading: DateTime) -> i128 {
    reading.duration_since(EPOCH).as_nanos()
}

pub(crate) fn scaled(count: impl Display, scale: u16) -> Option<Decimal> {
    use std::fmt::Write;

    let scale = usize::from(scale);
    let mut digits = Text::default();
    // One more place is for the sign.
    write!(digits, "{count:+0width$}", width = scale + 1).ok()?;
    digits.insert(digits.len() - scale, '.');
    Decimal::parse(&digits)
}

/// `number` must fit a decimal of this scale and at most 38 digits.
pub(crate) fn unscaled(number: &Decimal, scale: u16) -> i128 {
    let (whole, fraction) = number.significant();
    let digits = whole.bytes().chain(fraction.bytes());
    let count = digits.fold(0, |count, digit| count * 10 + i128::from(digit - b'0'));
    let count = count * 10_i128.pow(u32::from(scale) - fraction.len() as u32);
    if number.is_negative() { -count } else { count }
}
