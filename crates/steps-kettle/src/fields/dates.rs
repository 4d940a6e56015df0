//! Calculating with dates, for the calculator, formulas and scripts alike.

use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, Span};
use mig_core::{Result, Value};

use super::arithmetic::Operand;

#[derive(Clone, Copy)]
pub enum Unit {
    Months,
    Days,
    /// So many seconds of real time, whatever the clock does meanwhile.
    Seconds(i64),
}

impl Operand<'_> {
    pub fn reading(self) -> Result<DateTime> {
        self.0.reading(self.1)
    }

    pub fn later(self, count: i64, unit: Unit) -> Result<Value> {
        let reading = self.reading()?;
        let later = match unit {
            Unit::Months => {
                Span::new().try_months(count).and_then(|span| reading.checked_add(span))
            }
            Unit::Days => Span::new().try_days(count).and_then(|span| reading.checked_add(span)),
            Unit::Seconds(each) => {
                let later = self
                    .0
                    .moment(self.1)?
                    .checked_add(SignedDuration::from_secs(count.saturating_mul(each)));
                later.map(|moment| self.0.zone().to_datetime(moment))
            }
        };
        later.map(Value::Timestamp).map_err(|_| self.0.blame("the date would be out of range"))
    }

    /// Whole units of so many milliseconds since another date, by the wall clock.
    pub fn since(self, earlier: Operand<'_>, unit: i64) -> Result<Value> {
        Ok((self.reading()?.duration_since(earlier.reading()?).as_millis() as i64 / unit).into())
    }
}

/// The days from Monday to Friday between two dates, both included. Negative if they run backwards.
pub fn working_days(from: Date, to: Date) -> i64 {
    let days = from.min(to).series(Span::new().days(1)).take_while(|day| *day <= from.max(to));
    let count = days.filter(|day| day.weekday().to_monday_zero_offset() < 5).count() as i64;
    if to < from { -count } else { count }
}
