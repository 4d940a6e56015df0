//! Teaches SQLite the functions and collations that translated statements use.
//!
//! The catalog has names where SQL Server has ids, so that no function needs to look anything up.

use std::cmp::Ordering;

use rusqlite::functions::FunctionFlags;
use rusqlite::types::Value;
use rusqlite::{Connection, Error, Result};

use crate::translate::{SCHEMA_MARK, table_id};
use crate::types::{Ty, moment, scaled};
use crate::{Outcome, Refusal};

pub(crate) fn register(db: &Connection) -> Result<()> {
    let define = |name: &str, function: fn(Value, &str) -> Outcome<Value>| {
        db.create_scalar_function(name, -1, FunctionFlags::SQLITE_DETERMINISTIC, move |call| {
            let last = call.get_raw(call.len() - 1).as_str().unwrap_or_default();
            let raised =
                |Refusal(number, why)| Error::UserFunctionError(format!("{number}|{why}").into());
            function(call.get(0)?, last).map_err(raised)
        })
    };
    let convert = |value, ty: &str| Ty::parse(ty)?.convert(value);
    define("convert", convert)?;
    define("try_convert", |value, ty| Ok(Ty::parse(ty)?.convert(value).unwrap_or(Value::Null)))?;
    define("object_id", |_, name| Ok(table_id(name)?.into()))?;
    define("object_name", |_, id| Ok(id.rsplit(SCHEMA_MARK).next().map(String::from).into()))?;
    define("object_schema_name", |_, id| {
        Ok(id.split_once(SCHEMA_MARK).map_or("dbo", |(schema, _)| schema).to_owned().into())
    })?;
    for name in ["col_name", "type_name", "user_name"] {
        define(name, |_, id| Ok(id.to_owned().into()))?;
    }
    define("columnproperty", |_, _| Ok(Value::Null))?;
    db.create_collation("exact", |a, b| by(a, b, |text| text.trim_end_matches(' ').to_owned()))?;
    db.create_collation("folded", |a, b| {
        by(a, b, |text| text.trim_end_matches(' ').to_lowercase())
    })?;
    db.create_collation("moment", |a, b| by(a, b, elapsed))?;
    db.create_collation("number", |a, b| by(a, b, size))
}

fn by<K: Ord>(left: &str, right: &str, key: fn(&str) -> K) -> Ordering {
    key(left).cmp(&key(right))
}

fn elapsed(text: &str) -> Option<jiff::SignedDuration> {
    let (local, offset) = moment(text)?;
    Some(
        local.duration_since(jiff::civil::DateTime::ZERO)
            - jiff::SignedDuration::from_mins(offset.into()),
    )
}

/// The whole part, then the fraction, both signed.
fn size(text: &str) -> [Option<i128>; 2] {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let sign = if text.starts_with('-') { "-" } else { "" };
    [whole.parse().ok(), scaled(&format!("{sign}0.{fraction}"), 38)]
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        if let Some((number, why)) = message.split_once('|')
            && let Ok(number) = number.parse()
        {
            return Self(number, why.into());
        }
        let numbers = [
            ("UNIQUE constraint", 2627),
            ("NOT NULL constraint", 515),
            ("CHECK constraint", 547),
            ("no such table", 208),
            ("no such column", 207),
            ("database is locked", 1222),
        ];
        let known = numbers.into_iter().find(|(start, _)| message.starts_with(start));
        Self(known.map_or(102, |(_, number)| number), message)
    }
}
