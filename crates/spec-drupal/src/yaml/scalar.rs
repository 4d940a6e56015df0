//! What an unquoted scalar means to Drupal, whose parser (Symfony's) follows neither YAML 1.1 nor 1.2.

use mig_core::{Decimal, Type, Value};

pub(super) fn plain(text: &str) -> Value {
    match text.to_ascii_lowercase().as_str() {
        "" | "~" | "null" => Value::Null,
        "true" => true.into(),
        "false" => false.into(),
        ".inf" => f64::INFINITY.into(),
        "-.inf" => f64::NEG_INFINITY.into(),
        ".nan" => f64::NAN.into(),
        _ => number(text).or_else(|| unix_time(text)).unwrap_or_else(|| text.into()),
    }
}

fn number(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return None;
    }
    let sign = if text.starts_with('-') { "-" } else { "" };
    let digits = unsigned.replace('_', "");
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(rest) = digits.strip_prefix(prefix) {
            return i64::from_str_radix(&format!("{sign}{rest}"), radix).ok().map(Value::Int);
        }
    }
    let signed = format!("{sign}{digits}");
    if digits.bytes().all(|byte| byte.is_ascii_digit()) {
        // Leading zeros, or more digits than an integer has, keep it text.
        return mig_php::array::integer_key(&signed).map(Value::Int);
    }
    Decimal::parse(&signed).and_then(|_| signed.parse().ok()).map(Value::Float)
}

/// A date, with or without a time, becomes seconds since 1970. Without an offset it is in UTC.
fn unix_time(text: &str) -> Option<Value> {
    if text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    let mut value = Value::from(text.replace(" +", "+").replace(" -", "-").replace(" Z", "Z"));
    Type::Timestamp(9).fit(&mut value).ok()?;
    let Value::Timestamp(reading) = value else { return None };
    let since = reading.duration_since(jiff::civil::date(1970, 1, 1).into());
    Some(if since.subsec_nanos() == 0 {
        since.as_secs().into()
    } else {
        since.as_secs_f64().into()
    })
}
