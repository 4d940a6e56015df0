//! A decimal number taken apart, which is how masks see it.

use std::cmp::Ordering;
use std::fmt::Write;

use compact_str::CompactString;

/// `0.DIGITS` times ten to the power of `point`. The digits have no zeros at either end.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Digits {
    /// Whether it has a minus sign, which zero may have too.
    pub negative: bool,
    /// Empty for zero.
    pub digits: CompactString,
    /// How many digits stand before the point.
    pub point: i32,
}

impl Digits {
    /// Reads digits with an optional minus sign, point and exponent.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix('-');
        let mut number = Self { negative: unsigned.is_some(), ..Self::default() };
        let (text, mut is_fraction) = (unsigned.unwrap_or(text), false);
        for (at, byte) in text.bytes().enumerate() {
            match byte {
                b'0'..=b'9' => number.push(byte, is_fraction),
                b'.' => is_fraction = true,
                b'e' | b'E' => {
                    number.point += i32::from(text[at + 1..].parse::<i16>().ok()?);
                    break;
                }
                _ => return None,
            }
        }
        Some(number.trimmed())
    }

    /// The digits of an integer.
    pub fn of_int(number: i64) -> Self {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(number.unsigned_abs());
        Self { negative: number < 0, digits: digits.into(), point: digits.len() as i32 }.trimmed()
    }

    /// The shortest digits that read back as this number, if it is finite.
    pub fn of_float(number: f64) -> Option<Self> {
        Self::parse(zmij::Buffer::new().format(number))
    }

    #[inline]
    pub(crate) fn push(&mut self, digit: u8, is_fraction: bool) {
        if digit == b'0' && self.digits.is_empty() {
            self.point -= i32::from(is_fraction);
        } else {
            self.digits.push(digit.into());
            self.point += i32::from(!is_fraction);
        }
    }

    #[inline]
    pub(crate) fn trimmed(mut self) -> Self {
        self.digits.truncate(self.digits.trim_end_matches('0').len());
        if self.digits.is_empty() {
            self.point = 0;
        }
        self
    }

    /// The digit that is worth ten to the power of `power`.
    #[inline]
    pub(crate) fn digit(&self, power: i32) -> char {
        let at = usize::try_from(self.point - 1 - power).ok();
        at.and_then(|at| self.digits.as_bytes().get(at)).map_or('0', |&digit| digit.into())
    }

    /// How many digits stand after the point.
    pub fn decimals(&self) -> i32 {
        (self.digits.len() as i32 - self.point).max(0)
    }

    /// Keeps this many decimals. Where a lone 5 is dropped, `tie` says whether the true number lies
    /// above or below that; if neither, the last digit becomes even.
    pub fn round(mut self, decimals: i32, tie: impl FnOnce(&Self) -> Ordering) -> Self {
        let Ok(keep) = usize::try_from(self.point + decimals) else {
            return Self { negative: self.negative, ..Self::default() };
        };
        let Some(dropped) = self.digits.get(keep..).filter(|it| !it.is_empty()) else {
            return self;
        };
        let is_up = match dropped.cmp("5").then_with(|| tie(&self)) {
            Ordering::Equal => self.digit(-decimals) as u8 % 2 == 1,
            side => side.is_gt(),
        };
        self.digits.truncate(keep);
        if is_up {
            self.digits.truncate(self.digits.trim_end_matches('9').len());
            let last = self.digits.pop();
            self.point += i32::from(last.is_none());
            self.digits.push(last.map_or('1', |digit| (digit as u8 + 1).into()));
        }
        self.trimmed()
    }

    /// The number, if it is whole and in range.
    #[inline]
    pub fn to_int(&self) -> Option<i64> {
        let zeros = u32::try_from(self.point - self.digits.len() as i32).ok()?;
        let add = |sum: i64, digit: u8| sum.checked_mul(10)?.checked_sub((digit - b'0').into());
        let below =
            self.digits.bytes().try_fold(0, add)?.checked_mul(10_i64.checked_pow(zeros)?)?;
        if self.negative { Some(below) } else { below.checked_neg() }
    }

    /// The nearest float.
    pub fn to_float(&self) -> f64 {
        let decimals = self.decimals();
        // Both sides of this division are exact, so it rounds correctly.
        if self.digits.len() <= 15 && (1..=15).contains(&decimals) {
            let whole = self.digits.bytes().fold(0, |sum, it| sum * 10 + i64::from(it - b'0'));
            let number = whole as f64 / 10_i64.pow(decimals as u32) as f64;
            return if self.negative { -number } else { number };
        }
        self.to_scientific().parse().expect("it is a number")
    }

    /// As `-125e-2`.
    pub fn to_scientific(&self) -> CompactString {
        let mut text = CompactString::const_new(if self.negative { "-0" } else { "0" });
        let _ = write!(text, "{}e{}", self.digits, self.point - self.digits.len() as i32);
        text
    }
}
