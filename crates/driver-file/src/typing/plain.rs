//! The plain spellings: those that come back the same from a column of their type.

use jiff::civil::{Date, Time};
use mig_core::Instant;

/// A number with no plus sign, no leading zero and no groups.
pub(super) struct Number<'a> {
    pub whole: &'a [u8],
    pub fraction: &'a [u8],
    /// Whether only a float is spelled so: with an exponent, or as minus zero.
    pub is_float: bool,
}

#[inline]
fn split_digits(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.split_at(bytes.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(bytes.len()))
}

#[inline]
pub(super) fn number(text: &str) -> Option<Number<'_>> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, rest) = split_digits(unsigned.as_bytes());
    let (fraction, rest) = match rest {
        [b'.', digits @ ..] => {
            Some(split_digits(digits)).filter(|(digits, _)| !digits.is_empty())?
        }
        _ => (&[][..], rest),
    };
    let is_float = match (whole, rest) {
        ([] | [b'0', _, ..], _) => return None,
        ([b'0'], []) => unsigned.len() < text.len() && fraction.iter().all(|&digit| digit == b'0'),
        (_, []) => false,
        // `7E12` and `12e3` are more likely codes.
        ([_], [b'E', b'0'..=b'9', ..]) if fraction.is_empty() => return None,
        ([_], [b'e' | b'E', b'+' | b'-', power @ ..] | [b'e' | b'E', power @ ..]) => {
            matches!(split_digits(power), ([_, ..], [])).then_some(true)?
        }
        _ => return None,
    };
    Some(Number { whole, fraction, is_float })
}

pub(super) fn flag(text: &str) -> Option<bool> {
    ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(text)).map(|at| at == 1)
}

pub(super) fn is_float_word(text: &str) -> bool {
    matches!(text, "NaN" | "nan" | "Infinity" | "-Infinity" | "inf" | "-inf")
}

#[inline]
fn pair(tens: u8, ones: u8) -> Option<i8> {
    (tens.is_ascii_digit() && ones.is_ascii_digit())
        .then(|| ((tens - b'0') * 10 + (ones - b'0')).cast_signed())
}

/// A day, perhaps with a time, perhaps with an offset.
pub(super) struct Moment {
    pub date: Date,
    pub time: Option<Time>,
    pub offset: Option<i32>,
}

impl Moment {
    pub fn instant(&self) -> Instant {
        let local = self.date.to_datetime(self.time.unwrap_or_default());
        Instant { local, offset: self.offset.unwrap_or(0) }
    }
}

#[inline]
pub(super) fn moment(text: &str) -> Option<Moment> {
    let &[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1, ref rest @ ..] = text.as_bytes() else {
        return None;
    };
    let year = i16::from(pair(y0, y1)?) * 100 + i16::from(pair(y2, y3)?);
    let date = Date::new(year, pair(m0, m1)?, pair(d0, d1)?).ok().filter(|_| year > 0)?;
    let (time, rest) = match rest {
        [] => return Some(Moment { date, time: None, offset: None }),
        [b' ' | b'T', rest @ ..] => clock(rest)?,
        _ => return None,
    };
    let offset = if rest.is_empty() { None } else { Some(offset(rest)?) };
    Some(Moment { date, time: Some(time), offset })
}

/// A time of day at the start of `bytes`, and what follows it.
#[inline]
fn clock(bytes: &[u8]) -> Option<(Time, &[u8])> {
    let &[h0, h1, b':', m0, m1, ref rest @ ..] = bytes else { return None };
    let (second, (fraction, rest)) = match *rest {
        [b':', s0, s1, b'.', b'0'..=b'9', ..] => (pair(s0, s1)?, split_digits(&rest[4..])),
        [b':', s0, s1, ..] => (pair(s0, s1)?, rest[3..].split_at(0)),
        _ => (0, rest.split_at(0)),
    };
    let unit = 10_i32.pow(9_usize.checked_sub(fraction.len())? as u32);
    let nanos = fraction.iter().fold(0, |sum, digit| sum * 10 + i32::from(digit - b'0')) * unit;
    Some((Time::new(pair(h0, h1)?, pair(m0, m1)?, second, nanos).ok()?, rest))
}

fn offset(bytes: &[u8]) -> Option<i32> {
    let (sign, hours, minutes) = match *bytes {
        [b'Z'] => return Some(0),
        [sign, h0, h1] => (sign, pair(h0, h1)?, 0),
        [sign, h0, h1, m0, m1] | [sign, h0, h1, b':', m0, m1] => {
            (sign, pair(h0, h1)?, pair(m0, m1)?)
        }
        _ => return None,
    };
    let seconds =
        (hours < 24 && minutes < 60).then(|| (i32::from(hours) * 60 + i32::from(minutes)) * 60)?;
    match sign {
        b'+' => Some(seconds),
        b'-' => Some(-seconds),
        _ => None,
    }
}

/// `10:30` is left out, as it may be a score or a number of minutes.
pub(super) fn time(text: &str) -> Option<Time> {
    clock(text.as_bytes())
        .filter(|(_, rest)| rest.is_empty() && text.len() > 5)
        .map(|(time, _)| time)
}

#[inline]
pub(super) fn uuid(text: &str) -> Option<[u8; 16]> {
    let text: &[u8; 36] = text.as_bytes().try_into().ok()?;
    let mut digits = [0; 32];
    for (to, from) in [(0, 0..8), (8, 9..13), (12, 14..18), (16, 19..23), (20, 24..36)] {
        digits[to..to + from.len()].copy_from_slice(&text[from]);
    }
    let is_lower = digits.iter().fold(true, |all, digit| all & !digit.is_ascii_uppercase());
    let has_dashes = [8, 13, 18, 23].iter().all(|&at| text[at] == b'-');
    const_hex::decode_to_array(digits).ok().filter(|_| is_lower && has_dashes)
}

/// The digits of `\x00ff`.
pub(super) fn hex(text: &str) -> Option<&str> {
    text.strip_prefix("\\x").filter(|digits| digits.len() % 2 == 0 && const_hex::check_raw(digits))
}

pub(crate) fn is_number_or_date(text: &str) -> bool {
    number(text).is_some() || moment(text).is_some()
}
