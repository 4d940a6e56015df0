//! The relative parts of a `strtotime()` text, such as "+1 month" and "last Friday of".

use mig_core::Result;

use super::Fields;

#[derive(Default)]
pub(super) struct Relative {
    pub months: i64,
    pub days: i64,
    /// Time that passes, whatever the clocks do.
    pub seconds: i64,
    /// Days from Monday to Friday.
    pub workdays: Option<i64>,
    /// A day of the week to move on to, from 0 for Sunday.
    pub weekday: Option<i64>,
    pub search: Search,
    /// The day to land on: 1, or 0 for the last of the month.
    pub day_of_month: Option<i64>,
    /// Where to search for the weekday from: the start of this month (0) or of the next (1).
    pub from_month_start: Option<i64>,
}

/// How a day of the week is looked for.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub(super) enum Search {
    #[default]
    FromToday,
    AfterToday,
    /// Within the week, which starts on Monday.
    SameWeek,
}

impl Relative {
    /// Adds a number of units other than days of the week.
    pub(super) fn add(&mut self, count: i64, unit: &str) -> Option<()> {
        let (part, size) = match unit.to_ascii_lowercase().trim_end_matches('s') {
            "sec" | "second" => (&mut self.seconds, 1),
            "min" | "minute" => (&mut self.seconds, 60),
            "hour" => (&mut self.seconds, 3600),
            "day" => (&mut self.days, 1),
            "weekday" => (self.workdays.insert(0), 1),
            "week" => (&mut self.days, 7),
            "fortnight" | "forthnight" => (&mut self.days, 14),
            "month" => (&mut self.months, 1),
            "year" => (&mut self.months, 12),
            _ => return None,
        };
        *part += count * size;
        Some(())
    }

    /// "ago".
    pub(super) fn reverse(&mut self) {
        for part in [&mut self.months, &mut self.days, &mut self.seconds]
            .into_iter()
            .chain(&mut self.workdays)
        {
            *part = -*part;
        }
    }

    /// Moves a date by everything but the seconds.
    pub(super) fn shift(&self, mut date: Fields) -> Result<Fields> {
        let mut months = self.months;
        if let Some(ahead) = self.from_month_start {
            (date.day, date.month) = (1, date.month + std::mem::take(&mut months) + ahead);
        }
        if self.day_of_month.is_some() {
            date.day = 1;
        }
        if let Some(wanted) = self.weekday {
            date.day += self.days_until(wanted, date.weekday()?);
        }
        date = date.normalized()?;
        (date.month, date.day) = (date.month + months, date.day + self.days);
        if let Some(day) = self.day_of_month {
            (date.month, date.day) = (date.month + 1 - day, day);
        }
        if let Some(count) = self.workdays {
            date.day += workdays_as_days(count, date.weekday()?);
        }
        Ok(date)
    }

    fn days_until(&self, wanted: i64, today: i64) -> i64 {
        match self.search {
            Search::SameWeek => (wanted + 6) % 7 - (today + 6) % 7,
            Search::AfterToday if wanted == today && self.days >= 0 => 7,
            _ => (wanted - today).rem_euclid(7),
        }
    }
}

fn workdays_as_days(count: i64, weekday: i64) -> i64 {
    let today = (weekday + 6) % 7;
    // A weekend counts as the Friday before it going forward, else as the Monday after it.
    let target = count + today.min(if count > 0 { 4 } else { 5 });
    target.div_euclid(5) * 7 + target.rem_euclid(5) - today
}
