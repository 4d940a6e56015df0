use std::fmt;

use jiff::civil::DateTime;

/// A moment in time: a wall-clock reading and its distance from UTC.
///
/// `jiff::Timestamp` cannot hold `9999-12-31`, which databases use to mean "never".
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Instant {
    /// What the clock showed.
    pub local: DateTime,
    /// Seconds east of UTC.
    pub offset: i32,
}

impl Instant {
    /// The moment at which a clock in UTC showed `reading`.
    pub fn utc(reading: DateTime) -> Self {
        Self { local: reading, offset: 0 }
    }

    /// What a clock in UTC showed, unless that falls outside the years ±9999.
    #[inline]
    pub fn to_utc(self) -> Option<DateTime> {
        if self.offset == 0 {
            return Some(self.local);
        }
        self.local.checked_sub(jiff::SignedDuration::from_secs(self.offset.into())).ok()
    }
}

impl fmt::Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.offset < 0 { '-' } else { '+' };
        let seconds = self.offset.unsigned_abs();
        let (date, time) = (self.local.date(), self.local.time());
        write!(f, "{date} {time}{sign}{:02}:{:02}", seconds / 3600, seconds / 60 % 60)?;
        match seconds % 60 {
            0 => Ok(()),
            rest => write!(f, ":{rest:02}"),
        }
    }
}

/// A length of time. Months and days stay apart because neither has a fixed length.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Interval {
    /// Whole months.
    pub months: i32,
    /// Whole days.
    pub days: i32,
    /// The rest, in microseconds.
    pub micros: i64,
}

/// As `2 mons 3 days -838:59:59.5`, leaving out months and days that are zero.
impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (count, unit) in [(self.months, "mons"), (self.days, "days")] {
            if count != 0 {
                write!(f, "{count} {unit} ")?;
            }
        }
        let sign = if self.micros < 0 { "-" } else { "" };
        let micros = self.micros.unsigned_abs();
        let seconds = micros / 1_000_000;
        write!(f, "{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
        match micros % 1_000_000 {
            0 => Ok(()),
            rest => f.write_str(format!(".{rest:06}").trim_end_matches('0')),
        }
    }
}
