use mig_core::{Decimal, Value};

/// A float holds any number of up to 15 digits, and one more character is the point.
const ALWAYS_EXACT: usize = 16;
/// A larger exponent would turn a few bytes into a great many zeros.
const LARGEST_EXPONENT: u32 = 9999;

/// The value of a well-formed JSON number, unless its exponent is past the limit.
pub(crate) fn exact(text: &str, is_integer: bool) -> Option<Value> {
    if is_integer {
        let small = text.parse().map(Value::Int).or_else(|_| text.parse().map(Value::UInt));
        return small.ok().or_else(|| Decimal::parse(text).map(Value::Decimal));
    }
    let float: f64 = text.parse().ok()?;
    match text.split_once(['e', 'E']) {
        None if text.len() <= ALWAYS_EXACT => return Some(Value::Float(float)),
        Some((_, power)) if power.parse::<i32>().ok()?.unsigned_abs() > LARGEST_EXPONENT => {
            return None;
        }
        _ => {}
    }
    let written = Decimal::parse(text)?;
    let fits = Decimal::parse(&format!("{float:e}")).is_some_and(|held| held.same_number(&written));
    Some(if fits { Value::Float(float) } else { Value::Decimal(written) })
}
