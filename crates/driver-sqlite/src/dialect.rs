//! SQLite's types. A declared type only gives a column an affinity, which changes some values as
//! they are stored, so both the names of new columns and the checks here follow the affinity rules.

use mig_core::{Decimal, Error, Result, Type, Value};
use mig_sql::{Dialect, TableColumn};

pub(crate) const ENGINE: &str = "sqlite";

/// A number of up to this many digits survives being stored as a double.
const EXACT_DIGITS: usize = f64::DIGITS as usize;

pub(crate) struct SqliteDialect;

impl Dialect for SqliteDialect {
    fn name(&self) -> &'static str {
        ENGINE
    }

    fn column_type(&self, column: &TableColumn, _in_key: bool) -> String {
        if column.identity {
            return "INTEGER PRIMARY KEY AUTOINCREMENT".into();
        }
        if let Some(declaration) = column.declaration_in(ENGINE) {
            return declaration.into();
        }
        // `_TEXT` in a name gives text affinity, so that digits are not turned into a double.
        match column.ty {
            Type::Any => "",
            Type::Bool => "BOOLEAN",
            Type::Int { bits: 64, unsigned: true } => "DECIMAL_TEXT(20,0)",
            Type::Int { .. } => "INTEGER",
            Type::Float32 | Type::Float => "REAL",
            Type::Decimal(Some((precision, scale))) => {
                let text = if usize::from(precision) > EXACT_DIGITS { "_TEXT" } else { "" };
                return format!("DECIMAL{text}({precision},{scale})");
            }
            Type::Decimal(None) => "DECIMAL_TEXT",
            Type::Text(Some(limit)) => return format!("VARCHAR({limit})"),
            Type::Text(None) => "TEXT",
            Type::Bytes(_) => "BLOB",
            Type::Date => "DATE",
            Type::Time(_) => "TIME",
            Type::Timestamp(_) => "DATETIME",
            Type::Instant(_) => "TIMESTAMPTZ",
            Type::Interval => "DURATION",
            Type::Uuid => "UUID_TEXT",
            Type::Json | Type::List(_) => "JSON_TEXT",
        }
        .into()
    }

    fn identity_is_primary_key(&self) -> bool {
        true
    }

    #[inline]
    fn fit(&self, value: &mut Value, column: &TableColumn) -> Result<()> {
        // Programs keep dates in SQLite as Unix times or Julian days too.
        let dated = matches!(column.ty, Type::Date | Type::Timestamp(_) | Type::Instant(_));
        if !(dated && matches!(value, Value::Int(_) | Value::Float(_))) {
            column.ty.fit(value)?;
        }
        let changed = match &*value {
            Value::Float(number) => number.is_nan(),
            Value::Float32(number) => number.is_nan(),
            // Spelling these out here takes that work off the one thread that can write.
            Value::Date(_) | Value::Time(_) | Value::Timestamp(_) | Value::Instant(_) => {
                let mut text = Vec::with_capacity(32);
                value.write_text(&mut text);
                *value = Value::Text(String::from_utf8(text).expect("dates are ASCII").into());
                false
            }
            Value::UInt(_) => makes_numbers(column),
            Value::Decimal(number) => !survives_as_number(number) && makes_numbers(column),
            Value::Text(text) | Value::Json(text) if !matches!(column.ty, Type::Text(_)) => {
                makes_numbers(column) && is_respelled_as_number(text)
            }
            _ => false,
        };
        if changed {
            return Err(Error::row(format!("SQLite would not store {} exactly", value.brief())));
        }
        Ok(())
    }

    fn row_locator(&self) -> Option<&'static str> {
        Some("rowid")
    }

    fn now(&self, column: &TableColumn) -> String {
        match column.ty {
            Type::Date => "CURRENT_DATE",
            Type::Time(_) => "CURRENT_TIME",
            _ => "CURRENT_TIMESTAMP",
        }
        .into()
    }

    fn longest_name(&self) -> usize {
        usize::MAX
    }

    fn has_one_writer(&self) -> bool {
        true
    }

    fn declares_foreign_keys_inline(&self) -> bool {
        true
    }
}

/// Whether the column's affinity turns text that looks like a number into one.
fn makes_numbers(column: &TableColumn) -> bool {
    let declared = column.declaration_in(ENGINE).unwrap_or_default();
    let keeps_text = || ["CHAR", "CLOB", "TEXT", "BLOB"].iter().any(|part| declared.contains(part));
    !declared.is_empty() && (declared.contains("INT") || !keeps_text())
}

fn survives_as_number(number: &Decimal) -> bool {
    let (whole, fraction) = number.significant();
    whole.len() + fraction.len() <= EXACT_DIGITS || number.as_str().parse::<i64>().is_ok()
}

fn is_respelled_as_number(text: &str) -> bool {
    Decimal::parse(text.trim()).is_some_and(|number| {
        let padded = text.contains('.') && text.ends_with('0');
        number.as_str() != text || padded || !survives_as_number(&number)
    })
}

/// The type that a declaration, in upper case, stands for. SQLite enforces no length.
pub(crate) fn declared_type(declaration: &str) -> Type {
    let (name, size) = declaration.split_once('(').unwrap_or((declaration, ""));
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    match name.trim().trim_end_matches("_TEXT") {
        "BOOLEAN" | "BOOL" => Type::Bool,
        "DECIMAL" | "NUMERIC" => {
            let mut numbers =
                size.trim_end_matches(')').split(',').map(|it| it.trim().parse().ok());
            let precision = numbers.next().flatten();
            Type::Decimal(precision.zip(numbers.next().unwrap_or(Some(0))))
        }
        "DATE" => Type::Date,
        "TIME" => Type::Time(9),
        "DATETIME" | "TIMESTAMP" => Type::Timestamp(9),
        "TIMESTAMPTZ" | "TIMESTAMP WITH TIME ZONE" => Type::Instant(9),
        "DURATION" => Type::Interval,
        "UUID" => Type::Uuid,
        "JSON" => Type::Json,
        _ if has(&["INT"]) => Type::BIGINT,
        _ if has(&["CHAR", "CLOB", "TEXT"]) => Type::Text(None),
        _ if has(&["BLOB"]) => Type::Bytes(None),
        _ if has(&["REAL", "FLOA", "DOUB"]) => Type::Float,
        _ => Type::Any,
    }
}
