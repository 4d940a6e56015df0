//! PHP 8's comparisons.

use std::cmp::Ordering;

use mig_core::Value;

use crate::array::{entries, get, is_array, len};
use crate::{Number, is_empty, is_string, numeric, to_bytes};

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
            _ => Some(to_bytes(left).ok()?.cmp(&to_bytes(right).ok()?)),
        },
    }
}

/// PHP's `==`.
pub fn equal(left: &Value, right: &Value) -> bool {
    compare(left, right) == Some(Ordering::Equal)
}

/// PHP's `===`.
pub fn identical(left: &Value, right: &Value) -> bool {
    if is_array(left) && is_array(right) {
        let mut pairs = entries(left).zip(entries(right));
        len(left) == len(right) && pairs.all(|(a, b)| a.0 == b.0 && identical(a.1, b.1))
    } else if is_string(left) && is_string(right) {
        to_bytes(left).ok() == to_bytes(right).ok()
    } else {
        left == right
    }
}

fn compare_arrays(left: &Value, right: &Value) -> Option<Ordering> {
    let by_length = len(left).cmp(&len(right));
    let by_element = entries(left).map(|(key, item)| compare(item, get(right, &key)?));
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
