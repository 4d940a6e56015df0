//! Values as numbers.

use mig_core::Value;

use crate::string::is_space;
use crate::{is_empty, to_bytes};

/// One of PHP's two kinds of number.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Number {
    /// An `int`.
    Int(i64),
    /// A `float`.
    Float(f64),
}

impl Number {
    /// PHP's `(float)`.
    pub fn to_float(self) -> f64 {
        match self {
            Self::Int(number) => number as f64,
            Self::Float(number) => number,
        }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        self.combine(other, i64::checked_add, |left, right| left + right)
    }

    pub(crate) fn times(self, other: Self) -> Self {
        self.combine(other, i64::checked_mul, |left, right| left * right)
    }

    /// Arithmetic as PHP does it: on integers until they overflow, and then on floats.
    pub(crate) fn combine(
        self,
        other: Self,
        exact: fn(i64, i64) -> Option<i64>,
        inexact: fn(f64, f64) -> f64,
    ) -> Self {
        match (self, other) {
            (Self::Int(left), Self::Int(right)) => exact(left, right).map(Self::Int),
            _ => None,
        }
        .unwrap_or_else(|| Self::Float(inexact(self.to_float(), other.to_float())))
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        match number {
            Number::Int(number) => Self::Int(number),
            Number::Float(number) => Self::Float(number),
        }
    }
}

/// The number that `text` starts with, and what follows it.
fn leading_number(text: &[u8]) -> Option<(Number, &[u8])> {
    let skip = |at: usize, wanted: fn(u8) -> bool| {
        at + text[at..].iter().take_while(|&&byte| wanted(byte)).count()
    };
    let digits = |at| skip(at, |byte| byte.is_ascii_digit());
    let sign = |at: usize| at + usize::from(matches!(text.get(at), Some(b'+' | b'-')));
    let start = skip(0, is_space);
    let mut end = digits(sign(start));
    if text.get(end) == Some(&b'.') {
        end = digits(end + 1);
    }
    if matches!(text.get(end), Some(b'e' | b'E')) && digits(sign(end + 1)) > sign(end + 1) {
        end = digits(sign(end + 1));
    }
    let spelled = str::from_utf8(&text[start..end]).ok()?;
    let number = spelled.parse().map(Number::Int).or_else(|_| spelled.parse().map(Number::Float));
    Some((number.ok()?, &text[end..]))
}

/// The number that `value` is, or that its whole text spells, as in `is_numeric()`.
pub fn numeric(value: &Value) -> Option<Number> {
    match value {
        Value::Int(number) => Some(Number::Int(*number)),
        Value::Float(number) => Some(Number::Float(*number)),
        Value::Null | Value::Bool(_) | Value::List(_) | Value::Map(_) => None,
        other => {
            let text = to_bytes(other).ok()?;
            let (number, rest) = leading_number(&text)?;
            rest.iter().copied().all(is_space).then_some(number)
        }
    }
}

/// The number that a cast makes of `value`: text counts as far as it is a number.
pub(crate) fn to_number(value: &Value) -> Number {
    match value {
        Value::Int(number) => Number::Int(*number),
        Value::Float(number) => Number::Float(*number),
        Value::List(_) | Value::Map(_) => Number::Int((!is_empty(value)).into()),
        other => {
            let text = to_bytes(other).unwrap_or_default();
            leading_number(&text).map_or(Number::Int(0), |(number, _)| number)
        }
    }
}

/// PHP's `(float)`.
pub fn to_float(value: &Value) -> f64 {
    to_number(value).to_float()
}

/// PHP's `(int)`. Out of range, text stops at the limit but a float wraps around.
pub fn to_int(value: &Value) -> i64 {
    match (to_number(value), value) {
        (Number::Int(number), _) => number,
        (Number::Float(number), Value::Float(_)) => (number % 2_f64.powi(64)) as i128 as i64,
        (Number::Float(number), _) if number.is_finite() => number as i64,
        _ => 0,
    }
}
