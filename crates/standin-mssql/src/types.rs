//! Column types, and what SQL Server makes of a value for each: it rounds, pads and replaces
//! without a word, so a driver that leaves that to the server fails its tests here too.

use jiff::civil::{DateTime, Time, date};
use jiff::fmt::temporal::Pieces;
use rusqlite::types::Value;

use crate::{Outcome, refuse};

pub(crate) const NAMES: &str = "bit|tinyint|smallint|int|bigint|real|float|decimal|numeric|money|\
    smallmoney|date|time|datetime|smalldatetime|datetime2|datetimeoffset|uniqueidentifier|\
    char|varchar|nchar|nvarchar|text|ntext|xml|binary|varbinary|image";

#[derive(Debug, Clone)]
pub(crate) struct Ty {
    pub name: String,
    /// The numbers in parentheses, where `max` is -1.
    size: Vec<i64>,
}

impl Ty {
    pub(crate) fn parse(declaration: &str) -> Outcome<Self> {
        let lower = declaration.to_lowercase();
        let mut words = lower.split([' ', '(', ',', ')']).filter(|word| !word.is_empty());
        let name = words.next().unwrap_or_default().into();
        let ty = Self { name, size: words.map(|word| word.parse().unwrap_or(-1)).collect() };
        let too_fine = ty.is_moment() && ty.scale() > 7;
        if ty.bytes() > 8000 || ty.precision() > 38 || ty.scale() > ty.precision() || too_fine {
            return refuse(2717, format!("The size of {declaration} exceeds the maximum allowed."));
        }
        Ok(ty)
    }

    pub(crate) fn is_text(&self) -> bool {
        self.name.ends_with("char") || self.name.ends_with("text") || self.name == "xml"
    }

    pub(crate) fn is_binary(&self) -> bool {
        self.name.ends_with("binary") || self.name == "image"
    }

    pub(crate) fn is_moment(&self) -> bool {
        self.name.contains("date") || self.name == "time"
    }

    pub(crate) fn is_integer(&self) -> bool {
        self.name.ends_with("int") || self.name == "bit"
    }

    /// As `sys.columns` has it, where -1 is no limit.
    pub(crate) fn bytes(&self) -> i64 {
        let length = self.size.first().copied().unwrap_or(1);
        match self.name.as_str() {
            "bit" | "tinyint" => 1,
            "smallint" => 2,
            "int" | "real" | "smallmoney" | "smalldatetime" => 4,
            "uniqueidentifier" => 16,
            "decimal" | "numeric" => 17,
            "char" | "varchar" | "binary" | "varbinary" => length,
            "nchar" | "nvarchar" => (length * 2).max(-1),
            "text" | "ntext" | "xml" | "image" => -1,
            _ => 8,
        }
    }

    pub(crate) fn precision(&self) -> i64 {
        match self.name.as_str() {
            "decimal" | "numeric" => self.size.first().copied().unwrap_or(18),
            _ => 19,
        }
    }

    pub(crate) fn scale(&self) -> i64 {
        match self.name.as_str() {
            "decimal" | "numeric" => self.size.get(1).copied().unwrap_or(0),
            "time" | "datetime2" | "datetimeoffset" => self.size.first().copied().unwrap_or(7),
            "money" | "smallmoney" => 4,
            "datetime" => 3,
            _ => 0,
        }
    }

    /// The value as this type holds it. What SQLite has no type for is text.
    pub(crate) fn convert(&self, value: Value) -> Outcome<Value> {
        let text = match value {
            Value::Null => return Ok(value),
            Value::Blob(bytes) if self.is_binary() => return self.bytes_of(bytes),
            Value::Integer(number) if !self.is_binary() => number.to_string(),
            Value::Real(number) if !self.is_binary() => number.to_string(),
            Value::Text(text) if !self.is_binary() => text,
            _ => {
                return refuse(
                    257,
                    format!("Implicit conversion to {} is not allowed.", self.name),
                );
            }
        };
        let converted = match self.name.as_str() {
            "xml" => is_xml(&text).then(|| text.clone().into()),
            _ if self.is_text() => return self.text_of(text),
            "real" | "float" => text.parse().ok().map(Value::Real),
            "uniqueidentifier" => {
                let is_uuid = const_hex::decode(text.replace('-', "")).is_ok() && text.len() == 36;
                is_uuid.then(|| text.to_lowercase().into())
            }
            _ if self.is_moment() => self.moment_of(&text).map(Value::Text),
            _ if let Some(units) = scaled(&text, self.scale() as usize) => {
                return self.number_of(units);
            }
            _ => None,
        };
        converted.map_or_else(
            || refuse(245, format!("Conversion of '{text}' to {} failed.", self.name)),
            Ok,
        )
    }

    fn bytes_of(&self, mut bytes: Vec<u8>) -> Outcome<Value> {
        let room = self.room_after(bytes.len())?;
        bytes.resize(bytes.len() + if self.name == "binary" { room } else { 0 }, 0);
        Ok(bytes.into())
    }

    fn text_of(&self, mut text: String) -> Outcome<Value> {
        let unit = if self.name.starts_with('n') { 2 } else { 1 };
        if unit == 1 {
            let is_lacking = |it: char| encoding_rs::WINDOWS_1252.encode(&it.to_string()).2;
            text = text.replace(|it: char| !it.is_ascii() && is_lacking(it), "?");
        }
        let room = self.room_after(text.encode_utf16().count() * unit)? / unit;
        let is_padded = matches!(self.name.as_str(), "char" | "nchar");
        Ok((text + &" ".repeat(if is_padded { room } else { 0 })).into())
    }

    fn room_after(&self, bytes: usize) -> Outcome<usize> {
        let room = usize::try_from(self.bytes()).unwrap_or(usize::MAX).checked_sub(bytes);
        room.map_or_else(|| refuse(8152, "String or binary data would be truncated."), Ok)
    }

    fn number_of(&self, units: i128) -> Outcome<Value> {
        let fits = match self.name.as_str() {
            "bit" => return Ok((units != 0).into()),
            "tinyint" => (0..256).contains(&units),
            "decimal" | "numeric" => units.abs() < 10_i128.pow(self.precision() as u32),
            _ => matches!(units >> (self.bytes() * 8 - 1), 0 | -1),
        };
        if !fits {
            return refuse(8115, format!("Arithmetic overflow error converting to {}.", self.name));
        }
        if self.is_integer() {
            return Ok((units as i64).into());
        }
        let (scale, sign) = (self.scale() as usize, if units < 0 { "-" } else { "" });
        let digits = format!("{:01$}", units.abs(), scale + 1);
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        Ok(format!("{sign}{whole}.{fraction}").trim_end_matches('.').to_owned().into())
    }

    fn moment_of(&self, text: &str) -> Option<String> {
        let (local, offset) = moment(text)?;
        let rounded = |unit: i64| {
            let start = local.start_of_day();
            let steps = (local.duration_since(start).as_nanos() as i64 + unit / 2) / unit;
            start.checked_add(jiff::SignedDuration::from_nanos(steps * unit)).ok()
        };
        let (first_year, unit) = match self.name.as_str() {
            "date" => return (local.year() >= 1).then(|| local.date().to_string()),
            "smalldatetime" => (1900, 60_000_000_000),
            "datetime" => (1753, 1_000_000),
            _ => (1, 10_i64.pow(9 - self.scale() as u32)),
        };
        let local = rounded(unit).filter(|local| local.year() >= first_year)?;
        let (sign, minutes) = (if offset < 0 { '-' } else { '+' }, offset.abs());
        Some(match self.name.as_str() {
            "time" => local.time().to_string(),
            "datetimeoffset" => format!("{local}{sign}{:02}:{:02}", minutes / 60, minutes % 60),
            _ => local.to_string(),
        })
    }
}

/// A reading of the clock, and its offset in minutes.
pub(crate) fn moment(text: &str) -> Option<(DateTime, i32)> {
    let Ok(pieces) = Pieces::parse(text) else {
        return Some((date(1900, 1, 1).to_datetime(text.parse::<Time>().ok()?), 0));
    };
    let seconds = pieces.to_numeric_offset().map_or(0, |offset| offset.seconds());
    let local = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    (seconds % 60 == 0 && seconds.abs() <= 14 * 3600).then_some((local, seconds / 60))
}

/// A number in units of its last decimal, rounded half away from zero.
pub(crate) fn scaled(text: &str, scale: usize) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let fraction = format!("{fraction:0<0$}", scale + 1);
    let units: i128 = format!("{whole}{}", fraction.get(..scale)?).parse().ok()?;
    let carry = i128::from(fraction.as_bytes()[scale] >= b'5');
    Some(if text.starts_with('-') { units - carry } else { units + carry })
}

fn is_xml(fragment: &str) -> bool {
    roxmltree::Document::parse(&format!("<r>{fragment}</r>")).is_ok()
}
