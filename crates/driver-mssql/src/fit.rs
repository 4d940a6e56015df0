//! The limits of SQL Server's types that [`Type`] does not express. The server itself would round
//! or pad most of these values, and end the transaction over the rest.

use std::ops::RangeInclusive;

use jiff::civil::{Date, DateTime, date};
use mig_core::{Decimal, Error, Instant, Result, Type, Value};
use mig_sql::TableColumn;

use crate::types::Declared;

const DAYS: RangeInclusive<Date> = date(1, 1, 1)..=Date::MAX;
const DATETIME_DAYS: RangeInclusive<Date> = date(1753, 1, 1)..=Date::MAX;
const SMALLDATETIME_DAYS: RangeInclusive<Date> = date(1900, 1, 1)..=date(2079, 6, 6);
const MOST_OFFSET: i32 = 14 * 3600;
const VARIANT_UNITS: u32 = 4000;

const OUT_OF_RANGE: &str = "is out of range";

/// Why a value does not fit, completing "it …".
type Checked = Result<(), &'static str>;

#[inline]
pub(crate) fn fit(value: &mut Value, column: &TableColumn) -> Result<()> {
    column.ty.fit(value)?;
    if matches!(value, Value::Null | Value::Bool(_) | Value::Int(_)) {
        return Ok(());
    }
    let declared = Declared::of(column);
    check(value, &column.ty, declared.name).map_err(|why| {
        let ty = if declared.sized.is_empty() { "SQL Server" } else { declared.sized };
        Error::row(format!("{} does not fit {ty}: it {why}", value.brief()))
    })
}

fn check(value: &mut Value, ty: &Type, name: &str) -> Checked {
    match (value, ty) {
        (value, _) if name == "sql_variant" => {
            require(units(&value.to_string()) <= VARIANT_UNITS as usize, "is too long")
        }
        (Value::Float(number), _) => require(number.is_finite(), "is not finite"),
        (Value::Float32(number), _) => require(number.is_finite(), "is not finite"),
        (Value::Decimal(amount), _) => money(amount, name),
        (Value::Text(text), Type::Text(Some(limit))) => {
            let limit = *limit as usize;
            if matches!(name, "char" | "nchar") {
                // As the server will, so that the value is equal to what is read back.
                text.extend(std::iter::repeat_n(' ', limit.saturating_sub(units(text))));
            }
            let fits = text.len() <= limit || units(text) <= limit;
            require(fits, "is too long, as a character such as an emoji counts twice")
        }
        (Value::Bytes(bytes), Type::Bytes(Some(limit))) if name == "binary" => {
            require(bytes.len() == *limit as usize, "would be padded with zeros")
        }
        (Value::Date(day), _) => require(DAYS.contains(day), OUT_OF_RANGE),
        (Value::Timestamp(reading), _) => timestamp(*reading, name),
        (Value::Instant(moment), _) => instant(moment),
        _ => Ok(()),
    }
}

fn require(holds: bool, why: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(why) }
}

fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

/// Money is an integer that counts ten-thousandths.
fn money(amount: &Decimal, name: &str) -> Checked {
    let count = || {
        let (whole, fraction) = amount.significant();
        format!("{}{whole}{fraction:0<4}", if amount.is_negative() { "-" } else { "" })
    };
    match name {
        "money" => require(count().parse::<i64>().is_ok(), OUT_OF_RANGE),
        "smallmoney" => require(count().parse::<i32>().is_ok(), OUT_OF_RANGE),
        _ => Ok(()),
    }
}

fn timestamp(reading: DateTime, name: &str) -> Checked {
    let (days, is_exact) = match name {
        // It counts 300ths of a second.
        "datetime" => (DATETIME_DAYS, matches!(reading.millisecond() % 10, 0 | 3 | 7)),
        "smalldatetime" => (SMALLDATETIME_DAYS, reading.second() == 0),
        _ => (DAYS, true),
    };
    require(days.contains(&reading.date()), OUT_OF_RANGE)?;
    require(is_exact, "would be rounded")
}

/// An offset that the server cannot hold gives way to UTC, which is the same moment.
fn instant(moment: &mut Instant) -> Checked {
    let utc = moment.to_utc().filter(|utc| DAYS.contains(&utc.date())).ok_or(OUT_OF_RANGE)?;
    let Instant { local, offset } = *moment;
    if offset % 60 != 0 || offset.abs() > MOST_OFFSET || !DAYS.contains(&local.date()) {
        *moment = Instant::utc(utc);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use mig_sql::Native;

    use super::*;

    #[test]
    fn a_value_is_stored_exactly_or_refused() {
        for (declaration, text, expected) in [
            ("tinyint", "-1", None),
            ("float", "NaN", None),
            ("real", "Infinity", None),
            ("money", "-922337203685477.5808", Some("-922337203685477.5808")),
            ("money", "922337203685477.5808", None),
            ("smallmoney", "214748.3648", None),
            ("nvarchar(2) COLLATE Latin1_General_CI_AS", "中文", Some("中文")),
            ("nvarchar(2)", "a😀", None),
            ("nchar(3)", "😀", Some("😀 ")),
            ("binary(3)", "ab", None),
            ("date", "0000-12-31", None),
            ("datetime", "1753-01-01 00:00:00.997", Some("1753-01-01 00:00:00.997")),
            ("datetime", "2024-01-01 00:00:00.001", None),
            ("datetime", "1752-12-31", None),
            ("smalldatetime", "2024-01-01 10:00:30", None),
            ("smalldatetime", "2079-06-07", None),
            ("datetime2(3)", "2024-01-01 00:00:00.0005", None),
            (
                "datetimeoffset(0)",
                "1900-01-01 00:19:32+00:19:32",
                Some("1900-01-01 00:00:00+00:00"),
            ),
            ("datetimeoffset(0)", "0001-01-01 00:00:00+01:00", None),
        ] {
            let native = Native { engine: crate::dialect::ENGINE, declaration: declaration.into() };
            let plain = TableColumn::new("c", Declared::parse(declaration).ty());
            let mut value = Value::from(text);
            let fitted = fit(&mut value, &TableColumn { native: Some(native), ..plain });
            let found = fitted.ok().map(|()| value.to_string());
            assert_eq!(found.as_deref(), expected, "{text} as {declaration}");
        }
    }
}
