//! Reads a date by its format, as `DateTime::createFromFormat()` does, but never from the clock.

use mig_core::{Error, Result};

use super::{Fields, Moment, Timezone, full_year, month_named, weekday_named};

const SEPARATORS: [char; 8] = [';', ':', '/', '.', ',', '-', '(', ')'];
/// Stands in for a year that is missing, so that 29 February can be read.
const LEAP_YEAR: i64 = 2000;

/// What a text said.
pub(super) struct Parsed {
    fields: Fields,
    has_year: bool,
    has_hour: bool,
    micros: i64,
    weekday: Option<i64>,
    zone: Option<Timezone>,
}

impl Default for Parsed {
    fn default() -> Self {
        let fields = Fields::midnight(LEAP_YEAR, 1, 1);
        Self { fields, has_year: false, has_hour: false, micros: 0, weekday: None, zone: None }
    }
}

impl Parsed {
    pub(super) fn read(format: &str, text: &str) -> Result<Self> {
        let (mut parsed, mut input) = (Self::default(), Input(text));
        let (mut letters, mut ignore_rest) = (format.chars(), false);
        while let Some(letter) = letters.next() {
            let rest = input.0;
            let read = match letter {
                '\\' => letters.next().and_then(|literal| input.skip(|one| one == literal)),
                '+' => {
                    ignore_rest = true;
                    continue;
                }
                '!' | '|' | '*' => parsed.take(letter, &mut input),
                _ if rest.is_empty() => return Err(Error::row("it ends too early")),
                _ => parsed.take(letter, &mut input),
            };
            read.ok_or_else(|| Error::row(format!("`{letter}` does not fit at {}", brief(rest))))?;
        }
        if !input.0.is_empty() && !ignore_rest {
            return Err(Error::row(format!("{} is left over", brief(input.0))));
        }
        Ok(parsed)
    }

    /// The moment meant, in the text's own zone or else in `zone`.
    pub(super) fn moment<'a>(&'a self, zone: &'a Timezone) -> Result<Moment<'a>> {
        let mut fields = self.fields;
        if let Some(weekday) = self.weekday {
            fields.day += (weekday - fields.weekday()?).rem_euclid(7);
        }
        let zone = self.zone.as_ref().unwrap_or(zone);
        let mut moment = Moment::new(fields.unix(zone)?, zone)?;
        moment.micros = self.micros;
        Ok(moment)
    }

    fn take(&mut self, letter: char, input: &mut Input<'_>) -> Option<()> {
        let fields = &mut self.fields;
        match letter {
            'Y' => self.set_year(input.number(1, 4)?),
            'y' => self.set_year(full_year(input.number(1, 2)?)),
            'X' | 'x' => self.set_year(input.signed()?),
            'm' | 'n' => fields.month = input.number(1, 2)?,
            'M' | 'F' => fields.month = month_named(input.word())?,
            'd' | 'j' => fields.day = input.number(1, 2)?,
            'z' if self.has_year => (fields.month, fields.day) = (1, input.number(1, 3)? + 1),
            'z' => return None,
            'D' | 'l' => self.weekday = Some(weekday_named(input.word())?),
            'S' => drop(input.one_of(&["st", "nd", "rd", "th"])?),
            'H' | 'G' => (fields.hour, self.has_hour) = (input.number(1, 2)?, true),
            'h' | 'g' => {
                fields.hour = input.number(1, 2).filter(|&hour| hour <= 12)?;
                self.has_hour = true;
            }
            'a' | 'A' if self.has_hour && fields.hour <= 12 => {
                let half = input.one_of(&["am", "pm", "a.m.", "p.m."])? as i64 % 2;
                fields.hour = fields.hour % 12 + 12 * half;
            }
            'a' | 'A' => return None,
            'i' => fields.minute = input.number(2, 2)?,
            's' => fields.second = input.number(2, 2)?,
            'u' => self.micros = input.fraction(6)?,
            'v' => self.micros = input.fraction(3)?,
            'U' => {
                *fields = Fields { second: input.signed()?, ..Fields::midnight(1970, 1, 1) };
                (self.zone, self.has_year) = (Some(Timezone::ZERO_OFFSET), true);
            }
            'e' | 'T' | 'O' | 'P' | 'p' => self.zone = Some(input.zone()?),
            '!' => {
                *self =
                    Self { fields: Fields::midnight(1970, 1, 1), has_year: true, ..Self::default() }
            }
            '|' if !self.has_year => self.set_year(1970),
            '|' => {}
            ' ' => drop(input.span(|one| matches!(one, ' ' | '\t' | '\u{a0}' | '\u{202f}'))),
            '#' => input.skip(|one| SEPARATORS.contains(&one))?,
            '?' => input.skip(|_| true)?,
            '*' => {
                input.skip(|_| true);
                input.span(|one| !one.is_ascii_digit() && !" \t.,:;/-".contains(one));
            }
            literal => input.skip(|one| one == literal)?,
        }
        Some(())
    }

    fn set_year(&mut self, year: i64) {
        (self.fields.year, self.has_year) = (year, true);
    }
}

fn brief(text: &str) -> String {
    mig_core::Value::from(text).brief()
}

/// The text that is still to be read.
struct Input<'a>(&'a str);

impl<'a> Input<'a> {
    fn advance(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.0) = self.0.split_at(length);
        taken
    }

    fn skip(&mut self, wanted: impl Fn(char) -> bool) -> Option<()> {
        self.0 = self.0.strip_prefix(wanted)?;
        Some(())
    }

    fn span(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.advance(self.0.len() - self.0.trim_start_matches(wanted).len())
    }

    fn word(&mut self) -> &'a str {
        self.span(|one| one.is_ascii_alphabetic())
    }

    fn one_of(&mut self, words: &[&str]) -> Option<usize> {
        let starts =
            |word: &&str| self.0.get(..word.len()).is_some_and(|s| s.eq_ignore_ascii_case(word));
        let index = words.iter().position(starts)?;
        self.advance(words[index].len());
        Some(index)
    }

    fn digits(&mut self, most: usize) -> &'a str {
        self.advance(self.0.bytes().take(most).take_while(u8::is_ascii_digit).count())
    }

    fn number(&mut self, least: usize, most: usize) -> Option<i64> {
        Some(self.digits(most)).filter(|digits| digits.len() >= least)?.parse().ok()
    }

    fn signed(&mut self) -> Option<i64> {
        let sign = if self.one_of(&["+", "-"]) == Some(1) { -1 } else { 1 };
        Some(sign * self.number(1, 19)?)
    }

    /// Decimals of a second, as microseconds.
    fn fraction(&mut self, most: usize) -> Option<i64> {
        let digits = self.digits(most);
        Some(digits.parse::<i64>().ok()? * 10_i64.pow(6 - digits.len() as u32))
    }

    fn zone(&mut self) -> Option<Timezone> {
        self.span(|one| matches!(one, ' ' | '\t' | '('));
        let start = self.0;
        if start.strip_prefix("GMT").unwrap_or(start).starts_with(['+', '-']) {
            self.one_of(&["GMT+", "GMT-", "+", "-"]);
            self.span(|one| one.is_ascii_digit() || one == ':');
        } else {
            self.span(|one| one.is_ascii_alphanumeric() || "/_+-".contains(one));
        }
        let name = &start[..start.len() - self.0.len()];
        self.span(|one| one == ')');
        Timezone::find(name)
    }
}
