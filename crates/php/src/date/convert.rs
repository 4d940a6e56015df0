//! From one date format and zone to another.

use mig_core::{Error, Result, Text, Value};

use super::format::letters;
use super::parse::Parsed;
use super::{Moment, Timezone};
use crate::equal;

const READS_YEAR: &str = "YyXxU!|";
const READS_MONTH_OR_DAY: &str = "mnMFdjz";
const READS_TIME: &str = "HGhgisuvU";
const READS_ZONE: &str = "eTOPp";
/// The letters whose output depends on the year.
const WRITES_YEAR: &str = "YyXxoLtWzNwlDUcr";
const WRITES_MONTH_OR_DAY: &str = "mnMFdjS";
const WRITES_CLOCK: &str = "HGhgisaAcr";
const WRITES_ZONE: &str = "eTOPpZIUB";

fn has_any(format: &str, wanted: &str) -> bool {
    letters(format).any(|letter| wanted.contains(letter))
}

/// Reads dates in one of PHP's formats and writes them in another, to the whole second.
///
/// Unlike PHP it never asks the clock: a missing time is midnight, and a missing day or month is 1.
pub struct DateConversion {
    from: (Text, Timezone),
    to: (Text, Timezone),
    /// Whether neither format has a time, so that zones could only shift the day by accident.
    date_to_date: bool,
    /// Whether a text must print back the same in its own format.
    pub validate: bool,
}

impl DateConversion {
    /// Takes a format and a zone for each side. Fails if the result needs a year that is not read.
    pub fn new(from: (Text, Timezone), to: (Text, Timezone)) -> Result<Self> {
        let (reads, writes) = (|set| has_any(&from.0, set), |set| has_any(&to.0, set));
        let date_to_date = !reads(READS_TIME) && !writes(WRITES_CLOCK) && !writes(WRITES_ZONE);
        let changes_zone = !date_to_date && (reads(READS_ZONE) || from.1.rules() != to.1.rules());
        let needs_season = changes_zone && !from.1.is_fixed()
            || (changes_zone || writes(WRITES_ZONE)) && !to.1.is_fixed();
        let needs_day = writes(WRITES_MONTH_OR_DAY) && !reads(READS_MONTH_OR_DAY);
        if !reads(READS_YEAR) && (writes(WRITES_YEAR) || needs_season || needs_day) {
            let message = format!("`{}` has no year, and the result depends on one", from.0);
            return Err(Error::row(message).with_hint("add the year to the value with `concat`"));
        }
        Ok(Self { from, to, date_to_date, validate: true })
    }

    /// Whether a date without a time can come out as a time on the day before.
    pub fn may_shift_day(&self) -> bool {
        const WINTER_AND_SUMMER: [i64; 2] = [1_579_000_000, 1_594_000_000];
        let is_behind = |&unix: &i64| self.to.1.offset_at(unix) < self.from.1.offset_at(unix);
        !has_any(&self.from.0, READS_TIME)
            && !self.date_to_date
            && has_any(&self.to.0, "djcr")
            && WINTER_AND_SUMMER.iter().any(is_behind)
    }

    /// Converts one date.
    pub fn convert(&self, text: &str) -> Result<Text> {
        self.try_convert(text).map_err(|error| {
            let shown = Value::from(text).brief();
            error.context(format_args!("{shown} is not a date in the format `{}`", self.from.0))
        })
    }

    fn try_convert(&self, text: &str) -> Result<Text> {
        let (format, zone) = &self.from;
        let parsed = Parsed::read(format, text)?;
        let moment = parsed.moment(zone)?;
        if self.validate {
            let again = moment.format(format);
            if again != text && !equal(&again.as_str().into(), &text.into()) {
                return Err(Error::row(format!("it would be written {again:?}")));
            }
        }
        let zone = if self.date_to_date { moment.zone } else { &self.to.1 };
        Ok(Moment::new(moment.unix, zone)?.format(&self.to.0))
    }
}
