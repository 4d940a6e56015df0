//! Between Unix times and what clocks show.

use jiff::SignedDuration;
use jiff::civil::{self, Date, DateTime};
use mig_core::{Error, Result};

use super::Timezone;

const EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);
pub(super) const DAY: i64 = 86_400;

/// The reading of a clock that is `seconds` past the start of 1970.
pub(super) fn clock_at(seconds: i64) -> Option<DateTime> {
    EPOCH.checked_add(SignedDuration::from_secs(seconds)).ok()
}

pub(super) fn out_of_range() -> Error {
    Error::row("the date lies outside the years -9999 to 9999")
}

/// The year that a two-digit one stands for.
pub(crate) fn full_year(year: i64) -> i64 {
    match year {
        0..70 => year + 2000,
        70..=100 => year + 1900,
        _ => year,
    }
}

/// A Unix time as one zone sees it.
pub(crate) struct Moment<'a> {
    pub unix: i64,
    pub(super) micros: i64,
    pub(super) zone: &'a Timezone,
    pub(super) offset: i64,
    pub(super) clock: DateTime,
}

impl<'a> Moment<'a> {
    pub(crate) fn new(unix: i64, zone: &'a Timezone) -> Result<Self> {
        let offset = zone.offset_at(unix);
        let clock = clock_at(unix.saturating_add(offset)).ok_or_else(out_of_range)?;
        Ok(Self { unix, micros: 0, zone, offset, clock })
    }

    pub(crate) fn fields(&self) -> Fields {
        self.clock.into()
    }
}

/// A clock reading whose parts may overflow into each other, as 30 February does in PHP.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Fields {
    pub year: i64,
    pub month: i64,
    pub day: i64,
    pub hour: i64,
    pub minute: i64,
    pub second: i64,
}

impl From<DateTime> for Fields {
    fn from(clock: DateTime) -> Self {
        Self {
            year: clock.year().into(),
            month: clock.month().into(),
            day: clock.day().into(),
            hour: clock.hour().into(),
            minute: clock.minute().into(),
            second: clock.second().into(),
        }
    }
}

impl Fields {
    pub(super) fn midnight(year: i64, month: i64, day: i64) -> Self {
        Self { year, month, day, hour: 0, minute: 0, second: 0 }
    }

    /// Seconds from the start of 1970 on the same clock.
    fn seconds(self) -> Option<i64> {
        let months = i128::from(self.year) * 12 + i128::from(self.month) - 1;
        let year = months.div_euclid(12).try_into().ok()?;
        let first = Date::new(year, months.rem_euclid(12) as i8 + 1, 1).ok()?;
        let parts = [(self.day, DAY), (self.hour, 3600), (self.minute, 60), (self.second, 1)];
        let rest: i128 = parts.iter().map(|&(n, unit)| i128::from(n) * i128::from(unit)).sum();
        let start = first.duration_since(EPOCH.date()).as_secs() - DAY;
        (i128::from(start) + rest).try_into().ok()
    }

    /// The same reading with each part in its range.
    pub(super) fn normalized(self) -> Result<Self> {
        self.seconds().and_then(clock_at).map(Self::from).ok_or_else(out_of_range)
    }

    /// The day of the week, from 0 for Sunday.
    pub(super) fn weekday(self) -> Result<i64> {
        Ok((self.seconds().ok_or_else(out_of_range)?.div_euclid(DAY) + 4).rem_euclid(7))
    }

    /// When the clocks of `zone` show this.
    pub(crate) fn unix(self, zone: &Timezone) -> Result<i64> {
        let unix = self.seconds().and_then(|local| Some(local - zone.offset_of_clock(local)?));
        unix.ok_or_else(out_of_range)
    }
}
