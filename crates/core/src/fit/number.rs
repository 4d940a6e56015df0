//! Exact conversions to booleans and numbers.

use std::fmt::LowerExp;
use std::str::FromStr;

use compact_str::{ToCompactString, format_compact};

use super::{Fitted, Misfit};
use crate::{Decimal, Text, Value};

const NOT_A_NUMBER: Misfit = "is not a number";

fn as_decimal(value: &Value) -> Result<Decimal, Misfit> {
    match value {
        Value::Decimal(number) => Some(number.clone()),
        Value::Bool(flag) => Decimal::parse(if *flag { "1" } else { "0" }),
        Value::Text(text) | Value::Json(text) => Decimal::parse(text.trim()),
        Value::Float(number) => {
            Decimal::parse(zmij::Buffer::new().format(*number).trim_end_matches(".0"))
        }
        Value::Int(_) | Value::UInt(_) | Value::Float32(_) => {
            Decimal::parse(&value.to_compact_string())
        }
        _ => None,
    }
    .ok_or(NOT_A_NUMBER)
}

pub(super) fn boolean(value: &Value) -> Fitted {
    let spelled = value.as_str().map(|text| Text::from_str_to_lowercase(text.trim()));
    let flag = match spelled.as_deref() {
        Some("true" | "t" | "yes" | "y" | "1") => true,
        Some("false" | "f" | "no" | "n" | "0") => false,
        _ => match whole(value) {
            Ok(number @ (0 | 1)) => number == 1,
            _ => return Err("is neither true nor false"),
        },
    };
    Ok(Some(flag.into()))
}

#[inline]
fn whole(value: &Value) -> Result<i128, Misfit> {
    match value {
        Value::Int(number) => return Ok((*number).into()),
        Value::UInt(number) => return Ok((*number).into()),
        Value::Float(number) if number.fract() == 0.0 => return Ok(*number as i128),
        Value::Text(text) if let Ok(number) = text.parse::<i64>() => return Ok(number.into()),
        _ => {}
    }
    let number = as_decimal(value)?;
    if !number.significant().1.is_empty() {
        return Err("is not a whole number");
    }
    number
        .as_str()
        .split('.')
        .next()
        .and_then(|digits| digits.parse().ok())
        .ok_or("is out of range")
}

#[inline]
pub(super) fn integer(value: &Value, bits: u8, unsigned: bool) -> Fitted {
    let number = whole(value)?;
    let range = if unsigned { 0..1_i128 << bits } else { -(1 << (bits - 1))..1 << (bits - 1) };
    match value {
        _ if !range.contains(&number) => Err("is out of range"),
        Value::Int(_) => Ok(None),
        _ => Ok(Some(i64::try_from(number).map_or(Value::UInt(number as u64), Value::Int))),
    }
}

pub(super) fn decimal(value: &Value, size: Option<(u16, u16)>) -> Fitted {
    let check = |number: &Decimal| {
        let Some((precision, scale)) = size else { return Ok(()) };
        let (whole, fraction) = number.significant();
        if fraction.len() > scale.into() {
            Err("would be rounded")
        } else if whole.len() > precision.saturating_sub(scale).into() {
            Err("is out of range")
        } else {
            Ok(())
        }
    };
    if let Value::Decimal(number) = value {
        return check(number).map(|()| None);
    }
    let number = as_decimal(value)?;
    check(&number).map(|()| Some(number.into()))
}

pub(super) fn double(value: &Value) -> Fitted {
    match value {
        Value::Float32(number) => Ok(Some(Value::Float((*number).into()))),
        _ => float(value, f64::DIGITS).map(|number| Some(Value::Float(number))),
    }
}

pub(super) fn single(value: &Value) -> Fitted {
    match value {
        Value::Float(wide) if f64::from(*wide as f32) == *wide => Ok(*wide as f32),
        _ => float(value, f32::DIGITS),
    }
    .map(|number| Some(Value::Float32(number)))
}

/// A float holds a number if printing it to as many digits gives those digits back.
fn float<F>(value: &Value, safe_digits: u32) -> Result<F, Misfit>
where
    F: FromStr + LowerExp + Copy + Into<f64> + zmij::Float,
{
    let spelled;
    let text = match value {
        Value::Text(text) => text.trim(),
        Value::Bool(flag) => ["0", "1"][usize::from(*flag)],
        other => {
            spelled = other.to_compact_string();
            &spelled
        }
    };
    let number: F = text.parse().map_err(|_| NOT_A_NUMBER)?;
    let short = text.len() <= safe_digits as usize && !text.contains(['e', 'E']);
    let is_shortest = || zmij::Buffer::new().format(number) == text;
    if short || is_shortest() || !text.contains(|digit: char| digit.is_ascii_digit()) {
        return Ok(number);
    }
    let asked = Decimal::parse(text).ok_or("is out of range")?;
    let prints_back =
        |printed: Text| Decimal::parse(&printed).is_some_and(|it| it.same_number(&asked));
    let digits = || asked.as_str().trim_matches(['-', '0', '.']).replace('.', "").len();
    if prints_back(format_compact!("{number:e}"))
        || prints_back(format_compact!("{:.*e}", digits().clamp(1, 800) - 1, number.into()))
    {
        Ok(number)
    } else {
        Err("would be rounded")
    }
}
