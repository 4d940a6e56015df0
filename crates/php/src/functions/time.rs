//! Unix times. The clock is read only where an argument is left out or asks for it.

use jiff::Timestamp;
use jiff::civil::Date;
use mig_core::{Result, Value};

use super::{Args, Function, def, or_false};
use crate::Timezone;
use crate::date::{Moment, full_year, strtotime};

pub(super) const FUNCTIONS: &[Function] = &[
    def("strtotime", 1..=2, |a| strtotime(&a.text(0)?, a.optional_int(1)?, a.zone).map(or_false)),
    def("date", 1..=2, |a| date(a, &a.text(0)?, a.zone)),
    def("gmdate", 1..=2, gmdate),
    def("mktime", 1..=6, |a| mktime(a, a.zone)),
    def("gmmktime", 1..=6, |a| mktime(a, &Timezone::default())),
    def("checkdate", 3..=3, checkdate),
    def("time", 0..=0, |_| Ok(now().into())),
];

fn now() -> i64 {
    Timestamp::now().as_second()
}

fn date(a: &Args<'_>, format: &str, zone: &Timezone) -> Result<Value> {
    Ok(Moment::new(a.optional_int(1)?.unwrap_or_else(now), zone)?.format(format).into())
}

/// In UTC, which the letter `T` here calls GMT.
fn gmdate(a: &mut Args<'_>) -> Result<Value> {
    let (mut format, mut escaped) = (String::new(), false);
    for letter in a.text(0)?.chars() {
        format.extend((letter == 'T' && !escaped).then_some(r"\G\M\"));
        format.push(letter);
        escaped = letter == '\\' && !escaped;
    }
    date(a, &format, &Timezone::default())
}

fn mktime(a: &Args<'_>, zone: &Timezone) -> Result<Value> {
    let mut at = Moment::new(now(), zone)?.fields();
    at.hour = a.int(0)?;
    for (index, part) in (1..).zip([&mut at.minute, &mut at.second, &mut at.month, &mut at.day]) {
        *part = a.optional_int(index)?.unwrap_or(*part);
    }
    at.year = a.optional_int(5)?.map_or(at.year, full_year);
    at.unix(zone).map(Value::Int)
}

fn checkdate(a: &mut Args<'_>) -> Result<Value> {
    let (month, day, year) = (a.int(0)?, a.int(1)?, a.int(2)?);
    // The calendar repeats every 400 years.
    let date = || Date::new((year % 400) as i16, month.try_into().ok()?, day.try_into().ok()?).ok();
    Ok(((1..=32767).contains(&year) && date().is_some()).into())
}
