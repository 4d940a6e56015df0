use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};

use super::{DAYS, DateMask, MONTHS, Part};

/// A year of two digits is taken to lie in the century that starts then.
static CENTURY_START: LazyLock<i64> = LazyLock::new(|| {
    i64::from(jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).year()) - 80
});

/// The names of zones that have one meaning, with their hours east of UTC.
const ZONES: [(&str, i32); 15] = [
    ("UTC", 0),
    ("GMT", 0),
    ("CEST", 2),
    ("CET", 1),
    ("EEST", 3),
    ("EET", 2),
    ("JST", 9),
    ("EST", -5),
    ("EDT", -4),
    ("CST", -6),
    ("CDT", -5),
    ("MST", -7),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
];

/// What a [`DateMask`] read.
#[derive(Debug, Clone, Copy)]
pub struct ParsedDate<'a> {
    /// The clock's reading.
    pub reading: DateTime,
    /// Seconds east of UTC, if the text says.
    pub offset: Option<i32>,
    /// Whether a part was out of range and ran over into the next, as only a lenient mask allows.
    pub is_rolled: bool,
    /// The text that the mask did not reach.
    pub rest: &'a str,
}

#[derive(Default)]
struct Parts {
    year: Option<i64>,
    week_year: Option<i64>,
    month: Option<i64>,
    day: Option<i64>,
    day_of_year: Option<i64>,
    week: Option<i64>,
    /// From 0 for Sunday.
    weekday: Option<i64>,
    hour: Option<i64>,
    half_day_hour: i64,
    is_afternoon: bool,
    is_bc: bool,
    minute: i64,
    second: i64,
    nanos: i64,
    offset: Option<i32>,
}

impl DateMask {
    /// Reads the start of `text`. The error completes "it …".
    pub fn parse<'a>(&self, text: &'a str) -> Result<ParsedDate<'a>, &'static str> {
        const UNLIKE: &str = "has another form";
        let (mut parts, mut rest) = (Parts::default(), text);
        for (at, part) in self.0.iter().enumerate() {
            rest = match *part {
                Part::Literal(literal) => rest.strip_prefix(literal).ok_or(UNLIKE)?,
                Part::Letter(letter, count) if part.is_numeric() => {
                    let rest = rest.trim_ascii_start();
                    let abuts = self.0.get(at + 1).is_some_and(Part::is_numeric);
                    let digits = rest.bytes().take(if abuts { count.min(12) } else { 12 });
                    let add =
                        |(sum, length), digit| (sum * 10 + i64::from(digit - b'0'), length + 1);
                    let (number, length) = digits.take_while(u8::is_ascii_digit).fold((0, 0), add);
                    if length == 0 {
                        return Err(UNLIKE);
                    }
                    parts.set(letter, count, number, length)?;
                    &rest[length..]
                }
                Part::Letter(letter, _) => {
                    parts.read_word(letter, rest.trim_ascii_start()).ok_or(UNLIKE)?
                }
            };
        }
        let (reading, is_rolled) = parts.reading().ok_or("is out of range")?;
        Ok(ParsedDate { reading, offset: parts.offset, is_rolled, rest })
    }
}

impl Parts {
    #[inline]
    fn set(
        &mut self,
        letter: char,
        count: usize,
        number: i64,
        length: usize,
    ) -> Result<(), &'static str> {
        let year = || match (count, length) {
            (..=2, 2) => Ok(*CENTURY_START + (number - *CENTURY_START).rem_euclid(100)),
            (3.., ..=2) => Err("does not give the century"),
            _ => Ok(Some(number).filter(|_| length < 6).ok_or("is out of range")?),
        };
        match letter {
            'y' => self.year = Some(year()?),
            'Y' => self.week_year = Some(year()?),
            'M' | 'L' => self.month = Some(number),
            'd' => self.day = Some(number),
            'D' => self.day_of_year = Some(number),
            'w' => self.week = Some(number),
            'u' => self.weekday = Some(number % 7),
            'H' => self.hour = Some(number),
            'k' => self.hour = Some(if number == 24 { 0 } else { number }),
            'K' => self.half_day_hour = number,
            'h' => self.half_day_hour = if number == 12 { 0 } else { number },
            'm' => self.minute = number,
            's' => self.second = number,
            'S' if count <= 3 => self.nanos = number * 1_000_000,
            'S' if length <= 9 => self.nanos = number * 10_i64.pow(9 - length as u32),
            'S' => return Err("has more than nine digits after the second"),
            _ => return Err("counts weeks within a month, which cannot be read"),
        }
        Ok(())
    }

    fn read_word<'a>(&mut self, letter: char, text: &'a str) -> Option<&'a str> {
        let names: &[&str] = match letter {
            'G' => &["AD", "BC"],
            'a' => &["AM", "PM"],
            'E' => &DAYS,
            'M' | 'L' => &MONTHS,
            _ => return self.read_zone(text),
        };
        let (index, rest) = (0..).zip(names).find_map(|(index, name)| {
            Some((index, after(text, name).or_else(|| after(text, name.get(..3)?))?))
        })?;
        match letter {
            'G' => self.is_bc = index == 1,
            'a' => self.is_afternoon = index == 1,
            'E' => self.weekday = Some(index),
            _ => self.month = Some(index + 1),
        }
        Some(rest)
    }

    fn read_zone<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let signed = after(text, "GMT").unwrap_or(text);
        let Some(digits) = signed.strip_prefix(['+', '-']) else {
            let mut known = ZONES.iter().chain([&("Z", 0)]);
            let (hours, rest) =
                known.find_map(|(name, hours)| Some((hours, after(text, name)?)))?;
            self.offset = Some(hours * 3600);
            return Some(rest);
        };
        let two = |text: &'a str| Some((text.get(..2)?.parse::<u8>().ok()?, &text[2..]));
        let (hours, rest) = two(digits).filter(|(hours, _)| *hours < 24)?;
        let (minutes, rest) = two(rest.strip_prefix(':').unwrap_or(rest)).unwrap_or((0, rest));
        let seconds = i32::from(hours) * 3600 + i32::from(minutes) * 60;
        self.offset = Some(if signed.starts_with('-') { -seconds } else { seconds });
        Some(rest)
    }

    /// The first of a month, and how many days lie after it.
    fn day(&self) -> Option<(Date, i64)> {
        let year = self.year.or(self.week_year).unwrap_or(1970);
        let year = if self.is_bc { 1 - year } else { year };
        let first = |month: i64| {
            let year = (year + (month - 1).div_euclid(12)).try_into().ok()?;
            Date::new(year, (month - 1).rem_euclid(12) as i8 + 1, 1).ok()
        };
        match (self.day_of_year, self.week, self.day) {
            (Some(day), ..) => Some((first(1)?, day - 1)),
            (_, Some(week), None) => {
                let before = i64::from(first(1)?.weekday().to_sunday_zero_offset());
                Some((first(1)?, (week - 1) * 7 + self.weekday.unwrap_or(0) - before))
            }
            (.., day) => Some((first(self.month.unwrap_or(1))?, day.unwrap_or(1) - 1)),
        }
    }

    #[inline]
    fn reading(&self) -> Option<(DateTime, bool)> {
        let (first, days) = self.day()?;
        let hour = self.hour.unwrap_or(self.half_day_hour + 12 * i64::from(self.is_afternoon));
        let is_time_sound = hour < 24
            && self.half_day_hour < 12
            && self.minute < 60
            && self.second < 60
            && self.nanos < 1_000_000_000;
        let reading = if is_time_sound && (0..first.days_in_month().into()).contains(&days) {
            let date = Date::new(first.year(), first.month(), days as i8 + 1).ok()?;
            date.at(hour as i8, self.minute as i8, self.second as i8, self.nanos as i32)
        } else {
            let seconds = ((days * 24 + hour) * 60 + self.minute) * 60 + self.second;
            let since = SignedDuration::from_secs(seconds) + SignedDuration::from_nanos(self.nanos);
            DateTime::from(first).checked_add(since).ok()?
        };
        let differs =
            |given: Option<i64>, found: i16| given.is_some_and(|it| it != i64::from(found));
        let is_rolled = !is_time_sound
            || self.year == Some(0)
            || differs(self.month, reading.month().into())
            || differs(self.day, reading.day().into())
            || (self.day_of_year.is_some() && differs(self.day_of_year, reading.day_of_year()));
        Some((reading, is_rolled))
    }
}

/// What follows `word`, in whatever case.
fn after<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    text.split_at_checked(word.len()).filter(|it| it.0.eq_ignore_ascii_case(word)).map(|it| it.1)
}
