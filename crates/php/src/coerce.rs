//! Emptiness, and values as text or bytes.

use std::borrow::Cow;

use mig_core::{Error, Result, Value};

/// PHP's `precision` setting, at its default.
const TEXT_DIGITS: usize = 14;

/// PHP's `empty()`: null, false, zero, `""`, `"0"` and `[]`.
pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Int(number) => *number == 0,
        Value::Float32(number) => *number == 0.0,
        Value::Float(number) => *number == 0.0,
        Value::Decimal(number) => number.as_str() == "0",
        Value::Text(text) => matches!(text.as_str(), "" | "0"),
        Value::Bytes(bytes) => matches!(bytes.as_slice(), b"" | b"0"),
        Value::List(items) => items.is_empty(),
        Value::Map(map) => map.is_empty(),
        _ => false,
    }
}

/// PHP's `(string)`. An array is an error, where PHP would warn and write `Array`.
pub fn to_text(value: &Value) -> Result<Cow<'_, str>> {
    Ok(match value {
        Value::Text(text) | Value::Json(text) => text.as_str().into(),
        Value::Null | Value::Bool(false) => "".into(),
        Value::Bool(true) => "1".into(),
        Value::Int(number) => itoa::Buffer::new().format(*number).to_owned().into(),
        Value::Float(number) => float_text(*number, Some(TEXT_DIGITS)).into(),
        Value::Bytes(bytes) => str::from_utf8(bytes)
            .map_err(|_| Error::row("the value holds bytes that are not UTF-8 text"))?
            .into(),
        Value::List(_) | Value::Map(_) => {
            return Err(Error::row(format!("expected text, not the array {}", value.brief())));
        }
        Value::Opaque(object) => return Err(Error::row(format!("expected text, not {object}"))),
        other => other.to_string().into(),
    })
}

/// PHP's `(string)`, for functions that work on bytes.
#[inline]
pub fn to_bytes(value: &Value) -> Result<Cow<'_, [u8]>> {
    Ok(match value {
        Value::Text(text) => text.as_bytes().into(),
        Value::Bytes(bytes) => bytes.into(),
        other => match to_text(other)? {
            Cow::Borrowed(text) => text.as_bytes().into(),
            Cow::Owned(text) => text.into_bytes().into(),
        },
    })
}

/// A PHP string as a value: text if it is UTF-8, else bytes.
#[inline]
pub fn from_bytes<'a>(bytes: impl Into<Cow<'a, [u8]>>) -> Value {
    match bytes.into() {
        Cow::Borrowed(bytes) => {
            str::from_utf8(bytes).map_or_else(|_| Value::Bytes(bytes.to_vec()), Value::from)
        }
        Cow::Owned(bytes) => String::from_utf8(bytes)
            .map_or_else(|error| Value::Bytes(error.into_bytes()), Value::from),
    }
}

/// PHP's `is_string()`. Dates and decimals count, as PHP gets them from a database as strings.
pub fn is_string(value: &Value) -> bool {
    type_name(value) == "string"
}

/// What PHP's messages call the type of `value`.
pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "bool",
        Value::Int(_) | Value::UInt(_) => "int",
        Value::Float32(_) | Value::Float(_) => "float",
        Value::List(_) | Value::Map(_) => "array",
        Value::Opaque(_) => "object",
        _ => "string",
    }
}

/// A float as PHP prints it, rounded to `digits` or else with as many as read back exactly.
pub(crate) fn float_text(number: f64, digits: Option<usize>) -> String {
    if number.is_nan() {
        return "NAN".into();
    }
    let sign = if number.is_sign_negative() { "-" } else { "" };
    if number.is_infinite() {
        return format!("{sign}INF");
    }
    let scientific = match digits {
        Some(digits) => format!("{:.*e}", digits - 1, number.abs()),
        None => format!("{:e}", number.abs()),
    };
    let (mantissa, exponent) = scientific.split_once('e').expect("`e` formats have an exponent");
    let exponent: i32 = exponent.parse().expect("an exponent is an integer");
    let figures = mantissa.replace('.', "");
    let figures = figures.trim_end_matches('0');
    let whole_digits = exponent.unsigned_abs() as usize + 1;
    if exponent < -4 || exponent >= digits.unwrap_or(17) as i32 {
        let (first, rest) = figures.split_at(1);
        format!("{sign}{first}.{rest:0<1}E{exponent:+}")
    } else if exponent < 0 {
        format!("{sign}0.{}{figures}", "0".repeat(whole_digits - 2))
    } else if figures.len() <= whole_digits {
        format!("{sign}{figures:0<whole_digits$}")
    } else {
        format!("{sign}{}.{}", &figures[..whole_digits], &figures[whole_digits..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_print_as_php_prints_them() {
        for (number, text) in [
            (0.0, "0"),
            (-0.0, "-0"),
            (100.0, "100"),
            (-2.5, "-2.5"),
            (0.0001, "0.0001"),
            (0.00001, "1.0E-5"),
            (1e15, "1.0E+15"),
            (1.5e300, "1.5E+300"),
            (std::f64::consts::PI, "3.1415926535898"),
            (f64::NEG_INFINITY, "-INF"),
        ] {
            assert_eq!(to_text(&Value::Float(number)).unwrap(), text);
        }
    }
}
