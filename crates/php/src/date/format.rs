//! Writes dates with the letters of PHP's `date()`.

use mig_core::Text;

use super::zone::offset_text;
use super::{MONTHS, Moment, WEEKDAYS};

/// The characters of a format that are not escaped.
pub(super) fn letters(format: &str) -> impl Iterator<Item = char> {
    let mut escaped = false;
    format.chars().filter(move |&letter| {
        let is_plain = !escaped && letter != '\\';
        escaped = !escaped && letter == '\\';
        is_plain
    })
}

impl Moment<'_> {
    pub(crate) fn format(&self, format: &str) -> Text {
        let mut out = Text::default();
        let mut letters = format.chars();
        while let Some(letter) = letters.next() {
            match self.number(letter) {
                Some((number, width)) => push_number(number, width, &mut out),
                None if letter == '\\' => out.extend(letters.next()),
                None => self.push_word(letter, &mut out),
            }
        }
        out
    }

    /// What a numeric letter stands for, and its least number of digits.
    fn number(&self, letter: char) -> Option<(i64, usize)> {
        let clock = self.clock;
        let hour12 = (clock.hour() + 11) % 12 + 1;
        Some(match letter {
            'Y' | 'x' => (clock.year().into(), 4),
            'y' => (clock.year().rem_euclid(100).into(), 2),
            'o' => (clock.iso_week_date().year().into(), 1),
            'L' => (clock.in_leap_year().into(), 1),
            'm' => (clock.month().into(), 2),
            'n' => (clock.month().into(), 1),
            't' => (clock.days_in_month().into(), 1),
            'W' => (clock.iso_week_date().week().into(), 2),
            'd' => (clock.day().into(), 2),
            'j' => (clock.day().into(), 1),
            'z' => ((clock.day_of_year() - 1).into(), 1),
            'N' => (clock.weekday().to_monday_one_offset().into(), 1),
            'w' => (clock.weekday().to_sunday_zero_offset().into(), 1),
            'H' => (clock.hour().into(), 2),
            'G' => (clock.hour().into(), 1),
            'h' => (hour12.into(), 2),
            'g' => (hour12.into(), 1),
            'i' => (clock.minute().into(), 2),
            's' => (clock.second().into(), 2),
            'v' => (self.micros / 1000, 3),
            'u' => (self.micros, 6),
            'B' => ((self.unix + 3600).rem_euclid(86_400) * 10 / 864, 3),
            'U' => (self.unix, 1),
            'Z' => (self.offset, 1),
            'I' => (self.zone.season_at(self.unix).1.into(), 1),
            _ => return None,
        })
    }

    fn push_word(&self, letter: char, out: &mut Text) {
        let clock = self.clock;
        let month = || MONTHS[clock.month() as usize - 1];
        let weekday = || WEEKDAYS[clock.weekday().to_sunday_zero_offset() as usize];
        match letter {
            'F' => out.push_str(month()),
            'M' => out.push_str(&month()[..3]),
            'l' => out.push_str(weekday()),
            'D' => out.push_str(&weekday()[..3]),
            'S' => out.push_str(match clock.day() {
                1 | 21 | 31 => "st",
                2 | 22 => "nd",
                3 | 23 => "rd",
                _ => "th",
            }),
            'a' => out.push_str(if clock.hour() < 12 { "am" } else { "pm" }),
            'A' => out.push_str(if clock.hour() < 12 { "AM" } else { "PM" }),
            'e' => out.push_str(&self.zone.name()),
            'T' => out.push_str(&self.zone.season_at(self.unix).0),
            'O' => out.push_str(&offset_text(self.offset, "")),
            'p' if matches!(&*self.zone.season_at(self.unix).0, "UTC" | "Z" | "GMT+0000") => {
                out.push('Z');
            }
            'P' | 'p' => out.push_str(&offset_text(self.offset, ":")),
            'X' => out.push_str(&self.format(if clock.year() < 0 { "Y" } else { "+Y" })),
            'c' => out.push_str(&self.format("Y-m-d\\TH:i:sP")),
            'r' => out.push_str(&self.format("D, d M Y H:i:s O")),
            other => out.push(other),
        }
    }
}

fn push_number(number: i64, width: usize, out: &mut Text) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number.unsigned_abs());
    if number < 0 {
        out.push('-');
    }
    (digits.len()..width).for_each(|_| out.push('0'));
    out.push_str(digits);
}
