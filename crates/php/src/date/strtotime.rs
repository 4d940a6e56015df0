//! PHP's `strtotime()`.

use jiff::Timestamp;
use mig_core::{Error, Result, Value};

use super::grammar::{Kind, Token};
use super::relative::{Relative, Search};
use super::{Fields, Moment, Timezone, full_year, month_named, weekday_named};

/// No date is longer, and the bound keeps sums of offsets from overflowing.
const LONGEST: usize = 256;

/// The Unix time that `text` means, if it means one.
///
/// Without a `base`, only words such as "tomorrow" read the clock: a date with no year is an error.
pub(crate) fn strtotime(text: &str, base: Option<i64>, zone: &Timezone) -> Result<Option<i64>> {
    let Some(said) = Said::read(text) else { return Ok(None) };
    let is_from_now = said.is_relative && said.month.is_none();
    if base.is_none() && said.year.is_none() && !is_from_now {
        let message = format!("{} has no year", Value::from(text).brief());
        return Err(Error::row(message).with_hint("add one, or give a base time as argument 2"));
    }
    let now = match (said.year, said.month, said.day) {
        (Some(_), Some(_), Some(_)) if said.has_date => Fields::midnight(0, 1, 1),
        _ => Moment::new(base.unwrap_or_else(|| Timestamp::now().as_second()), zone)?.fields(),
    };
    let unsaid = if said.has_date { [0; 3] } else { [now.hour, now.minute, now.second] };
    let [hour, minute, second] = said.time.unwrap_or(unsaid);
    let year = said.year.unwrap_or(now.year);
    let (month, day) = (said.month.unwrap_or(now.month), said.day.unwrap_or(now.day));
    let fields = said.relative.shift(Fields { year, month, day, hour, minute, second })?;
    let unix = fields.unix(said.zone.as_ref().unwrap_or(zone))?;
    Ok(unix.checked_add(said.relative.seconds))
}

/// What a text said so far.
#[derive(Default)]
struct Said {
    year: Option<i64>,
    month: Option<i64>,
    day: Option<i64>,
    time: Option<[i64; 3]>,
    zone: Option<Timezone>,
    relative: Relative,
    /// A second date or time makes the text meaningless, and so does a third zone.
    has_date: bool,
    has_time: bool,
    zones: usize,
    is_relative: bool,
}

impl Said {
    fn read(text: &str) -> Option<Self> {
        if text.is_empty() || text.len() > LONGEST {
            return None;
        }
        let (mut said, mut rest) = (Self::default(), text.trim_ascii());
        loop {
            rest = rest.trim_start_matches([' ', '\t', '\n', '\0', ',', '.', '\u{a0}', '\u{202f}']);
            if rest.is_empty() {
                return Some(said);
            }
            let token = Token::first(rest)?;
            said.take(&token)?;
            rest = &rest[token.text.len()..];
        }
    }

    fn take(&mut self, token: &Token<'_>) -> Option<()> {
        self.is_relative |= !matches!(token.kind, Kind::Absolute | Kind::FourDigits | Kind::Zone);
        match token.kind {
            Kind::FourDigits if self.has_time => self.year = Some(token.text.parse().ok()?),
            Kind::Absolute | Kind::FourDigits => {
                self.take_date(token)?;
                self.take_time(token)?;
                self.relative.weekday =
                    token.get(b'u').and_then(weekday_named).or(self.relative.weekday);
                token.get(b'e').map_or(Some(()), |zone| self.take_zone(zone))?;
            }
            Kind::Unix => {
                let fraction =
                    token.get(b'f').is_some_and(|digits| digits.trim_end_matches('0') != ".");
                let seconds =
                    token.number(b'n').filter(|seconds| seconds.unsigned_abs() < 1 << 60)?;
                self.relative.seconds += seconds - i64::from(fraction && token.text.contains('-'));
                (self.year, self.month, self.day) = (Some(1970), Some(1), Some(1));
                self.reset_time();
                self.take_zone("UTC")?;
            }
            Kind::Keyword => self.take_keyword(token.text),
            Kind::Weekday => {
                self.reset_time();
                self.relative.weekday = weekday_named(token.text);
            }
            Kind::Offset | Kind::WeekdayOfMonth => self.take_offset(token)?,
            Kind::Zone => self.take_zone(token.get(b'e')?)?,
        }
        Some(())
    }

    fn take_date(&mut self, token: &Token<'_>) -> Option<()> {
        if let Some(digits) = token.get(b'y') {
            let year = digits.parse().ok()?;
            self.year = Some(if digits.len() < 4 && year < 100 { full_year(year) } else { year });
        }
        let month = token.number(b'm').or_else(|| month_named(token.get(b'M')?));
        let first = token.get(b'y').map(|_| 1);
        let (month, day) = match (month, token.number(b'z'), token.number(b'W')) {
            (Some(month), ..) => (month, token.number(b'd').or(first)),
            (_, Some(day_of_year), _) => (1, Some(day_of_year)),
            (.., Some(week)) => {
                let fourth = Fields::midnight(self.year?, 1, 4).weekday().ok()?;
                let monday = 4 - (fourth + 6) % 7 + (week - 1) * 7;
                (1, Some(monday + token.number(b'N').unwrap_or(1) - 1))
            }
            _ => return Some(()),
        };
        (self.month, self.day) = (Some(month), day.or(self.day));
        (!std::mem::replace(&mut self.has_date, true)).then_some(())
    }

    fn take_time(&mut self, token: &Token<'_>) -> Option<()> {
        let Some(mut hour) = token.number(b'h') else { return Some(()) };
        if let Some(half) = token.get(b'a') {
            hour = hour % 12 + if half.eq_ignore_ascii_case("p") { 12 } else { 0 };
        }
        self.time = Some([hour, token.number(b'i').unwrap_or(0), token.number(b's').unwrap_or(0)]);
        (!std::mem::replace(&mut self.has_time, true)).then_some(())
    }

    fn take_zone(&mut self, name: &str) -> Option<()> {
        self.zone.get_or_insert(Timezone::find(name)?);
        self.zones += 1;
        (self.zones <= 2).then_some(())
    }

    fn reset_time(&mut self) {
        (self.time, self.has_time) = (Some([0; 3]), false);
    }

    fn take_keyword(&mut self, word: &str) {
        match word.to_ascii_lowercase().as_str() {
            "noon" => (self.time, self.has_time) = (Some([12, 0, 0]), true),
            "midnight" | "today" => self.reset_time(),
            word @ ("tomorrow" | "yesterday") => {
                self.reset_time();
                self.relative.days = if word == "tomorrow" { 1 } else { -1 };
            }
            "ago" => self.relative.reverse(),
            "first day of" => self.relative.day_of_month = Some(1),
            "last day of" => self.relative.day_of_month = Some(0),
            _ => {}
        }
    }

    fn take_offset(&mut self, token: &Token<'_>) -> Option<()> {
        let (word, unit) = (token.get(b'o').map(str::to_ascii_lowercase), token.get(b'u')?);
        let count = match &word {
            Some(word) => count_named(word)?,
            None if token.get(b'g')?.matches('-').count() % 2 == 1 => -token.number(b'n')?,
            None => token.number(b'n')?,
        };
        let is_workday = unit.to_ascii_lowercase().starts_with("weekday");
        if word.is_some() && (is_workday || weekday_named(unit).is_some()) {
            self.reset_time();
        }
        let relative = &mut self.relative;
        let Some(weekday) = weekday_named(unit) else {
            if word.is_some() && unit.eq_ignore_ascii_case("week") {
                relative.search = Search::SameWeek;
                relative.weekday.get_or_insert(1);
            }
            return relative.add(count, unit);
        };
        relative.weekday = Some(weekday);
        relative.days += (count - i64::from(count > 0)) * 7;
        relative.search = Search::FromToday;
        if token.kind == Kind::WeekdayOfMonth {
            relative.from_month_start = Some((count <= 0).into());
        } else if word.is_some() && count != 0 {
            relative.search = Search::AfterToday;
        }
        Some(())
    }
}

fn count_named(word: &str) -> Option<i64> {
    const ORDINALS: &str =
        "this first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth";
    match word {
        "next" => Some(1),
        "last" | "previous" => Some(-1),
        _ => ORDINALS.split(' ').position(|name| name.starts_with(word)).map(|at| at as i64),
    }
}
