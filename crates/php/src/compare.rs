//! PHP 8's loose comparison.

use std::cmp::Ordering;

use mig_core::Value;

use crate::array::{get, into_map, is_array};
use crate::{is_empty, to_text};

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
}

/// The number that `value` is, or that its whole text spells, as in `is_numeric()`.
pub fn numeric(value: &Value) -> Option<Number> {
    match value {
        Value::Int(number) => Some(Number::Int(*number)),
        Value::Float(number) => Some(Number::Float(*number)),
        Value::Null | Value::Bool(_) | Value::List(_) | Value::Map(_) => None,
        other => {
            let text = to_text(other).ok()?;
            let text = text.trim_matches([' ', '\t', '\n', '\r', '\x0b', '\x0c']);
            // Rust also reads `inf` and `nan`.
            if !text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte)) {
                return None;
            }
            text.parse().map(Number::Int).or_else(|_| text.parse().map(Number::Float)).ok()
        }
    }
}

/// PHP's `<=>`, with `None` for values that have no order, such as NaN.
pub fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Null, Value::Text(text)) => Some("".cmp(text)),
        (Value::Text(text), Value::Null) => Some(text.as_str().cmp("")),
        (Value::Null | Value::Bool(_), _) | (_, Value::Null | Value::Bool(_)) => {
            Some(is_empty(right).cmp(&is_empty(left)))
        }
        _ if is_array(left) && is_array(right) => compare_arrays(left, right),
        _ if is_array(left) || is_array(right) => Some(is_array(left).cmp(&is_array(right))),
        _ => match (numeric(left), numeric(right)) {
            (Some(Number::Int(left)), Some(Number::Int(right))) => Some(left.cmp(&right)),
            (Some(left), Some(right)) => left.to_float().partial_cmp(&right.to_float()),
            _ => Some(to_text(left).ok()?.cmp(&to_text(right).ok()?)),
        },
    }
}

fn compare_arrays(left: &Value, right: &Value) -> Option<Ordering> {
    let entries = into_map(left.clone());
    let by_length = entries.len().cmp(&into_map(right.clone()).len());
    let by_element = entries.iter().map(|(key, item)| compare(item, get(right, key)?));
    let mut orders = std::iter::once(Some(by_length)).chain(by_element);
    orders.find(|order| *order != Some(Ordering::Equal)).unwrap_or(Some(Ordering::Equal))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numeric_text_compares_as_numbers_and_other_text_as_bytes() {
        let cases: [(Value, Value, Ordering); 7] = [
            ("10".into(), "9".into(), Ordering::Greater),
            ("01".into(), 1.into(), Ordering::Equal),
            ("1e3".into(), " 1000 ".into(), Ordering::Equal),
            ("2020-10-01".into(), "2020-09-30".into(), Ordering::Greater),
            (0.into(), "a".into(), Ordering::Less),
            (5.into(), Value::Null, Ordering::Greater),
            ("inf".into(), "INF".into(), Ordering::Greater),
        ];
        for (left, right, order) in cases {
            assert_eq!(compare(&left, &right), Some(order), "{left:?} <=> {right:?}");
        }
    }
}
