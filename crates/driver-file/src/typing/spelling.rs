//! Numbers and dates as people write them: `1.234,5`, `31/12/2024`, `Dec 31, 2024 1:05 PM`.

use jiff::civil::{Date, Time};
use mig_core::Text;

use super::plain;

const GROUP_SPACES: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// What stands before the fraction of a number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Mark {
    /// Nothing speaks against a point.
    #[default]
    Unknown,
    Point,
    Comma,
    /// There are signs of both.
    Doubtful,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Dates {
    #[default]
    Unknown,
    DayFirst,
    MonthFirst,
}

/// How the cells of a column are to be read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Spelling {
    pub mark: Mark,
    pub dates: Dates,
}

/// A cell can be read in two ways. This holds the options that choose between them.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Undecided(pub [&'static str; 2]);

/// The plain spellings of a cell under each of two conventions.
pub(super) enum Readings {
    /// With a decimal point, and with a decimal comma.
    Number(Option<Text>, Option<Text>),
    /// With the day first, and with the month first.
    Date(Option<Text>, Option<Text>),
}

impl Readings {
    pub fn of(text: &str) -> Option<Self> {
        let text = text.trim();
        match (number(text, '.', ','), number(text, ',', '.')) {
            (None, None) => date(text),
            (point, comma) => Some(Self::Number(point, comma)),
        }
    }
}

impl Spelling {
    /// The plain spelling of a number or date. None if the cell is neither, under this convention.
    pub fn respell(self, text: &str) -> Result<Option<Text>, Undecided> {
        match Readings::of(text) {
            None => Ok(None),
            Some(Readings::Number(point, comma)) => match (self.mark, point, comma) {
                (Mark::Point, reading, _) | (Mark::Comma, _, reading) => Ok(reading),
                (Mark::Unknown, Some(point), _) if point == text.trim() => Ok(Some(point)),
                (_, point, comma) => either(point, comma, ["decimal=point", "decimal=comma"]),
            },
            Some(Readings::Date(day, month)) => match self.dates {
                Dates::DayFirst => Ok(day),
                Dates::MonthFirst => Ok(month),
                Dates::Unknown => either(day, month, ["dates=dmy", "dates=mdy"]),
            },
        }
    }
}

fn either(
    one: Option<Text>,
    other: Option<Text>,
    options: [&'static str; 2],
) -> Result<Option<Text>, Undecided> {
    match (one, other) {
        (Some(one), Some(other)) if one != other => Err(Undecided(options)),
        (one, other) => Ok(one.or(other)),
    }
}

/// The conventions that some cell of a column could only be read by.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Votes {
    point: bool,
    pub comma: bool,
    day_first: bool,
    month_first: bool,
}

impl Votes {
    pub fn add(&mut self, text: &str) {
        match Readings::of(text) {
            Some(Readings::Number(_, None)) => self.point = true,
            Some(Readings::Number(None, _)) => self.comma = true,
            Some(Readings::Date(_, None)) => self.day_first = true,
            Some(Readings::Date(None, _)) => self.month_first = true,
            _ => {}
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.point |= other.point;
        self.comma |= other.comma;
        self.day_first |= other.day_first;
        self.month_first |= other.month_first;
    }

    /// Fills in what the user left open. `has_commas` tells whether any column has decimal commas.
    pub fn decide(self, given: Spelling, has_commas: bool) -> Spelling {
        let mark = match (given.mark, self.point, self.comma) {
            (Mark::Unknown, true, false) => Mark::Point,
            (Mark::Unknown, false, true) => Mark::Comma,
            (Mark::Unknown, ..) if has_commas => Mark::Doubtful,
            _ => given.mark,
        };
        let dates = match (given.dates, self.day_first, self.month_first) {
            (Dates::Unknown, true, false) => Dates::DayFirst,
            (Dates::Unknown, false, true) => Dates::MonthFirst,
            _ => given.dates,
        };
        Spelling { mark, dates }
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn number(text: &str, mark: char, group: char) -> Option<Text> {
    let unsigned = text.strip_prefix(['-', '−']).unwrap_or(text);
    let (whole, fraction) =
        unsigned.split_once(mark).map_or((unsigned, None), |(a, b)| (a, Some(b)));
    let mut plain = Text::const_new(if unsigned.len() < text.len() { "-" } else { "" });
    let separator = whole.chars().find(|&it| it == group || GROUP_SPACES.contains(&it));
    for (index, digits) in whole.split(separator.unwrap_or(group)).enumerate() {
        let lengths = if index == 0 { 1..=3 } else { 3..=3 };
        if separator.is_some() && !(is_digits(digits) && lengths.contains(&digits.len())) {
            return None;
        }
        plain.push_str(digits);
    }
    plain.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
    plain::number(&plain).is_some().then_some(plain)
}

fn date(text: &str) -> Option<Readings> {
    let time_start = text.find(':').map(|colon| text[..colon].rfind([' ', 'T']));
    let (day, time) = match time_start {
        None => (text, Text::default()),
        Some(start) => (&text[..start?], clock(&text[start? + 1..])?),
    };
    let mut parts = day.split(['/', '-', '.', ' ', ',']).filter(|part| !part.is_empty());
    let [a, b, c] = [parts.next()?, parts.next()?, parts.next()?];
    let spell = |year: &str, month: &str, day: &str| {
        let is_short = |digits: &str| is_digits(digits) && digits.len() <= 2;
        let month =
            month_number(month).or_else(|| month.parse().ok().filter(|_| is_short(month)))?;
        let year = year.parse().ok().filter(|number| year.len() == 4 && *number >= 1000)?;
        let date = Date::new(year, month, day.parse().ok().filter(|_| is_short(day))?).ok()?;
        Some(Text::from(format!("{date}{time}")))
    };
    let sure = match () {
        () if parts.next().is_some() || day.contains(',') && is_digits(a) && is_digits(b) => {
            return None;
        }
        () if a.len() == 4 && is_digits(a) => spell(a, b, c),
        () if !is_digits(a) => spell(c, a, b),
        // Where points stand between the parts, the day comes first.
        () if !is_digits(b) || day.contains('.') => spell(c, b, a),
        () if day.contains(['/', '-']) => {
            let (day_first, month_first) = (spell(c, b, a), spell(c, a, b));
            return (day_first.is_some() || month_first.is_some())
                .then_some(Readings::Date(day_first, month_first));
        }
        () => None,
    }?;
    Some(Readings::Date(Some(sure.clone()), Some(sure)))
}

fn month_number(name: &str) -> Option<i8> {
    let starts =
        |month: &&str| month.get(..name.len()).is_some_and(|it| it.eq_ignore_ascii_case(name));
    MONTHS.iter().position(starts).filter(|_| name.len() >= 3).map(|index| index as i8 + 1)
}

/// What follows a plain date for `1:05 PM` or `13:05:09+01:00`.
fn clock(text: &str) -> Option<Text> {
    let (hour, rest) = text.split_once(':')?;
    let hour: i8 = hour.parse().ok().filter(|_| is_digits(hour))?;
    let (rest, half) = rest.split_at_checked(rest.len().saturating_sub(2))?;
    let (hour, rest) = match &*half.to_ascii_uppercase() {
        "AM" | "PM" if !(1..=12).contains(&hour) => return None,
        "AM" => (hour % 12, rest.into()),
        "PM" => (hour % 12 + 12, rest.into()),
        _ => (hour, format!("{rest}{half}")),
    };
    let plain = format!(" {:02}:{}", Time::new(hour, 0, 0, 0).ok()?.hour(), rest.replace(' ', ""));
    plain::moment(&format!("2000-01-01{plain}")).map(|_| plain.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_is_read_only_where_one_reading_is_possible() {
        for (text, expected) in [
            ("1.234,5", "1234.5"),
            ("−1\u{a0}234,50", "-1234.50"),
            ("1,234,567", "1234567"),
            ("0,125", "0.125"),
            (" 1.234 ", "1.234"),
            ("1,234", "?"),
            ("1,23,4", ""),
            ("007", ""),
            ("31.12.2024", "2024-12-31"),
            ("12/31/2024 12:05 am", "2024-12-31 00:05"),
            ("31-Dec-2024 1:05:09 PM", "2024-12-31 13:05:09"),
            ("Sept 1, 2024", "2024-09-01"),
            ("2024/2/9", "2024-02-09"),
            ("02/02/2024", "2024-02-02"),
            ("01/02/2024", "?"),
            ("31/02/2024", ""),
            ("1/2/24", ""),
            ("1 2 2024", ""),
        ] {
            let found = Spelling::default().respell(text).unwrap_or(Some("?".into()));
            assert_eq!(found.unwrap_or_default(), expected, "{text}");
        }
    }
}
