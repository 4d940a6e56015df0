//! PHP's dates: format letters, reading by format, `strtotime()` and time zones.

mod convert;
mod format;
mod grammar;
mod moment;
mod parse;
mod relative;
mod strtotime;
mod zone;

pub use convert::DateConversion;
pub(crate) use moment::{Fields, Moment, full_year};
pub(crate) use strtotime::strtotime;
pub use zone::Timezone;

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
];
#[rustfmt::skip]
const ROMAN_MONTHS: [&str; 12] =
    ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"];
const WEEKDAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

fn is_name(word: &str, name: &str) -> bool {
    word.eq_ignore_ascii_case(name) || word.eq_ignore_ascii_case(&name[..3])
}

/// The month, from 1, that an English name or a Roman numeral stands for.
fn month_named(word: &str) -> Option<i64> {
    let word = if word.eq_ignore_ascii_case("sept") { "sep" } else { word };
    let by_name = MONTHS.iter().position(|name| is_name(word, name));
    let by_numeral = || ROMAN_MONTHS.iter().position(|name| word.eq_ignore_ascii_case(name));
    Some(by_name.or_else(by_numeral)? as i64 + 1)
}

/// The day of the week, from 0 for Sunday, that an English name stands for.
fn weekday_named(word: &str) -> Option<i64> {
    let is_short = |short: &&str| word.eq_ignore_ascii_case(short);
    let word = match ["tues", "wednes", "thur", "thurs"].iter().any(is_short) {
        true => &word[..3],
        false => word.strip_suffix(['s', 'S']).filter(|rest| rest.len() > 5).unwrap_or(word),
    };
    Some(WEEKDAYS.iter().position(|name| is_name(word, name))? as i64)
}
