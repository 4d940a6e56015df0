//! What the server would change without an error, even in strict mode, fails its row here.

use std::collections::BTreeMap;

use jiff::civil::DateTime;
use mig_core::{Decimal, Error, Interval, Result, Type, Value};
use mig_sql::TableColumn;
use serde_json::value::RawValue;

use crate::declaration::Declaration;
use crate::dialect::{ENGINE, Flavor};

/// Why a value does not fit, completing "it …".
type Checked = Result<(), &'static str>;

const LONGEST_TIME_MICROS: u64 = 839 * 3600 * 1_000_000;
const DEEPEST_JSON: usize = 100;

#[inline]
pub(crate) fn fit(flavor: Flavor, value: &mut Value, column: &TableColumn) -> Result<()> {
    match (&column.ty, &*value) {
        (_, Value::Null) => return Ok(()),
        (Type::Int { .. }, Value::Bool(flag)) => *value = Value::Int((*flag).into()),
        (Type::Date | Type::Timestamp(_) | Type::Instant(_), Value::Text(text))
            if is_zero_date(text, &column.ty) =>
        {
            return Ok(());
        }
        (ty, _) => ty.fit(value)?,
    }
    let declared = column.declaration_in(ENGINE).unwrap_or_default();
    check(flavor, value, Declaration::new(declared)).map_err(|why| {
        let declared = declared.split(" COLLATE ").next().filter(|name| !name.is_empty());
        let ty = declared.map_or_else(|| column.ty.to_string(), Into::into);
        Error::row(format!("{} does not fit {ty}: it {why}", value.brief()))
    })
}

#[inline]
fn check(flavor: Flavor, value: &mut Value, declared: Declaration<'_>) -> Checked {
    match value {
        Value::Int(year) if declared.name == "year" => {
            require(matches!(year, 0 | 1901..=2155), "is out of range")
        }
        Value::Float(number) => float(*number, declared, |rounded| rounded.parse() == Ok(*number)),
        Value::Float32(number) => {
            float((*number).into(), declared, |rounded| rounded.parse() == Ok(*number))
        }
        Value::Text(text) => match declared.name {
            "varchar" | "longtext" => Ok(()),
            // The server pads a `char` and strips all its trailing spaces when it is read.
            "char" if text.ends_with(' ') => {
                let is_padded = declared.size(0) == Some(text.chars().count() as u32);
                require(is_padded, "would lose its trailing spaces")
                    .map(|()| text.truncate(text.trim_end_matches(' ').len()))
            }
            "enum" => require(declared.labels().any(|it| is_label(text, &it)), "is not a label"),
            "set" => set(text, declared),
            _ => long_text(text, declared),
        },
        Value::Bytes(bytes) if declared.name == "binary" => {
            require(declared.size(0) == Some(bytes.len() as u32), "would be padded with zeros")
        }
        Value::Bytes(bytes) => {
            require(declared.capacity().is_none_or(|it| bytes.len() <= it as usize), "is too long")
        }
        Value::Date(date) => reading((*date).into()),
        Value::Timestamp(at) => reading(*at),
        Value::Instant(instant) => reading(instant.to_utc().ok_or("is out of range")?),
        Value::Interval(length) if declared.name == "time" => time(*length, declared),
        Value::Json(json) if flavor == Flavor::MySql && declared.name == "json" => {
            require(!mig_sql::repeats_a_key(json), "has a key twice")?;
            binary_json(json, 0)
        }
        _ => Ok(()),
    }
}

#[inline]
fn require(holds: bool, why: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(why) }
}

/// Whether it is a date whose month or day is zero, as only these servers store.
fn is_zero_date(text: &str, ty: &Type) -> bool {
    let (Some(month), Some(day)) = (text.get(5..7), text.get(8..10)) else { return false };
    if month != "00" && day != "00" {
        return false;
    }
    let [month, day] = [month, day].map(|part| if part == "00" { "01" } else { part });
    let is_plain = text.get(4..5) == Some("-") && text.get(7..8) == Some("-");
    is_plain && ty.fit(&mut format!("{}-{month}-{day}{}", &text[..4], &text[10..]).into()).is_ok()
}

/// `float(7,2)` rounds to its scale.
#[inline]
fn float(number: f64, declared: Declaration<'_>, reads_back: impl Fn(&str) -> bool) -> Checked {
    require(number.is_finite(), "is not finite")?;
    let keeps = |scale: u32| reads_back(&format!("{number:.*}", scale as usize));
    require(declared.size(1).is_none_or(keeps), "would be rounded")
}

/// The catalog shows a character outside the basic plane as `?`.
fn is_label(text: &str, label: &str) -> bool {
    text == label
        || text.chars().map(|it| if it.len_utf8() == 4 { '?' } else { it }).eq(label.chars())
}

/// The server would sort the members, drop repeated ones, and take a number for a bit mask.
fn set(text: &str, declared: Declaration<'_>) -> Checked {
    let mut labels = declared.labels();
    let in_order = text.split(',').all(|member| labels.any(|label| is_label(member, &label)));
    require(text.is_empty() || in_order, "is not a list of the labels, in their order")
}

/// A `text` is limited in bytes, and trailing spaces are cut to fit. The server checks the length
/// in other character sets.
fn long_text(text: &str, declared: Declaration<'_>) -> Checked {
    let is_utf8 = || declared.collation().is_some_and(|name| name.starts_with("utf8"));
    let too_long =
        declared.capacity().is_some_and(|bytes| text.len() > bytes as usize) && is_utf8();
    require(!too_long, "is too long")
}

#[inline]
fn reading(at: DateTime) -> Checked {
    require(at.year() >= 0, "is out of range")?;
    require(at.nanosecond() == 0, "would lose part of a second")
}

fn time(length: Interval, declared: Declaration<'_>) -> Checked {
    require(length.months == 0 && length.days == 0, "counts days or months")?;
    require(length.micros.unsigned_abs() < LONGEST_TIME_MICROS, "is out of range")?;
    let step = 10_i64.pow(6 - declared.size(0).unwrap_or(0).min(6));
    require(length.micros % step == 0, "would lose part of a second")
}

/// MySQL's `json` keeps a number as a 64-bit integer or a double.
fn binary_json(json: &str, depth: usize) -> Checked {
    require(depth <= DEEPEST_JSON, "is nested too deeply")?;
    let json = json.trim();
    let items = match json.as_bytes().first() {
        Some(b'[') => serde_json::from_str::<Vec<&RawValue>>(json),
        Some(b'{') => serde_json::from_str::<BTreeMap<String, &RawValue>>(json)
            .map(|members| members.into_values().collect()),
        _ if json.parse::<i64>().is_ok() || json.parse::<u64>().is_ok() => return Ok(()),
        _ => {
            let survives = |number: Decimal| Type::Float.fit(&mut number.into()).is_ok();
            return require(
                Decimal::parse(json).is_none_or(survives),
                "has a number that would be rounded",
            );
        }
    };
    items.map_err(|_| "is not JSON")?.iter().try_for_each(|it| binary_json(it.get(), depth + 1))
}

#[cfg(test)]
mod tests {
    use mig_sql::Native;

    use super::*;

    #[test]
    fn what_the_server_would_change_is_refused() {
        let long = "é".repeat(128);
        for (declared, text, fits) in [
            ("date", "0000-00-00", true),
            ("date", "2020-00-15", true),
            ("date", "2020-00-45", false),
            ("date", "2020-02-30", false),
            ("date", "-000001-01-01", false),
            ("datetime", "0000-00-00 00:00:00", true),
            ("datetime", "2020-00-15 00:00:00.5", false),
            ("time", "-838:59:59", true),
            ("time", "839:00:00", false),
            ("time(2)", "00:00:00.125", false),
            ("time", "1 day", false),
            ("year(4)", "24", false),
            ("double", "NaN", false),
            ("float(5,2)", "1.25", true),
            ("double(5,2)", "1.005", false),
            ("char(3)", "a ", false),
            ("char(3)", "a  ", true),
            ("binary(3)", "ab", false),
            ("tinytext COLLATE utf8mb4_bin", &long, false),
            ("tinytext COLLATE latin1_bin", &long, true),
            ("enum('a','b')", "2", false),
            ("enum('a','b')", "A", false),
            ("enum('2','1')", "1", true),
            ("set('x','y','z')", "x,z", true),
            ("set('x','y')", "", true),
            ("set('x','y')", "y,x", false),
            ("set('x','y')", "3", false),
            ("json", r#"{"a": [1.5, 18446744073709551615, "1e999"]}"#, true),
            ("json", r#"{"a": [0.12345678901234567891]}"#, false),
        ] {
            let native = Some(Native { engine: ENGINE, declaration: declared.into() });
            let column =
                TableColumn { native, ..TableColumn::new("c", Declaration::new(declared).ty()) };
            let result = fit(Flavor::MySql, &mut text.into(), &column);
            assert_eq!(result.is_ok(), fits, "{text:?} in {declared}: {result:?}");
        }
    }
}
