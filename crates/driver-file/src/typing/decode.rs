//! Reads a cell as a value of a given type.

use mig_core::{Decimal, Text, Type, Value};

use super::plain;
use super::spelling::{Mark, Spelling, Undecided};
use crate::grid::{Cell, Form};

/// Puts the value of a cell in `out`. One that does not fit `ty` comes as its text, for the
/// destination to take or refuse. `spelling` is asked only about a cell that people in some country
/// would read differently.
#[inline(always)]
pub(crate) fn decode(
    cell: Cell<'_>,
    ty: &Type,
    spelling: impl FnOnce() -> Spelling,
    out: &mut Value,
) -> Result<(), Undecided> {
    let text = cell.text;
    match (ty, cell.form) {
        (Type::Any | Type::Json, Form::Document) => out.set(Value::Json(text.into())),
        (Type::Json, Form::JsonString) => {
            *out = Value::Json(serde_json::json!(text).to_string().into())
        }
        (Type::Text(_) | Type::Any, _) => out.set(text.into()),
        (Type::Bytes(_), _) => *out = bytes(text),
        _ if text.is_empty() => out.set(Value::Null),
        (Type::Int { .. }, _) if let Ok(number) = text.parse() => out.set(Value::Int(number)),
        // MySQL's booleans are integers.
        (Type::Int { .. }, _) if let Some(flag) = plain::flag(text) => {
            out.set(Value::Int(flag.into()))
        }
        (Type::Date | Type::Timestamp(_) | Type::Instant(_), _)
            if let Some(it) = plain::moment(text) =>
        {
            match (ty, it.time, it.offset) {
                (Type::Date, None, _) => out.set(Value::Date(it.date)),
                (Type::Timestamp(_), _, None) => out.set(Value::Timestamp(it.instant().local)),
                (Type::Instant(_), ..) => out.set(Value::Instant(it.instant())),
                _ => *out = fitted(text.into(), ty),
            }
        }
        (Type::Uuid, _) if let Some(uuid) = plain::uuid(text) => out.set(Value::Uuid(uuid)),
        (Type::List(item), _) if matches!(**item, Type::Bytes(_)) => {
            *out = byte_items(fitted(text.into(), &Type::List(Type::Text(None).into())))
        }
        (Type::Int { .. } | Type::Decimal(_) | Type::Float | Type::Float32, _) => {
            number(text, ty, spelling, out)?
        }
        (Type::Date | Type::Timestamp(_) | Type::Instant(_), _) => {
            *out = respelled(text, ty, spelling())?
        }
        _ => *out = fitted(text.into(), ty),
    }
    Ok(())
}

#[inline]
fn number(
    text: &str,
    ty: &Type,
    spelling: impl FnOnce() -> Spelling,
    out: &mut Value,
) -> Result<(), Undecided> {
    let could_be_grouped =
        |it: &plain::Number<'_>| it.fraction.len() == 3 && it.whole.len() <= 3 && it.whole != b"0";
    if plain::number(text).is_none_or(|number| could_be_grouped(&number))
        && !plain::is_float_word(text)
    {
        let spelling = spelling();
        if !matches!(spelling.mark, Mark::Point | Mark::Unknown) || plain::number(text).is_none() {
            return respelled(text, ty, spelling).map(|value| *out = value);
        }
    }
    match ty {
        Type::Decimal(_) if let Some(number) = Decimal::parse(text) => {
            out.set(Value::Decimal(number))
        }
        _ => *out = fitted(text.into(), ty),
    }
    Ok(())
}

fn respelled(text: &str, ty: &Type, spelling: Spelling) -> Result<Value, Undecided> {
    Ok(fitted(spelling.respell(text)?.unwrap_or_else(|| text.into()), ty))
}

#[inline]
fn fitted(text: Text, ty: &Type) -> Value {
    let mut value = Value::Text(text);
    // The destination reports a misfit, with the row's key and its own name for the column.
    let _ = ty.fit(&mut value);
    value
}

fn bytes(text: &str) -> Value {
    let decoded = text.strip_prefix("\\x").and_then(|digits| const_hex::decode(digits).ok());
    Value::Bytes(decoded.unwrap_or_else(|| text.into()))
}

fn byte_items(list: Value) -> Value {
    let item = |item: Value| item.as_str().map(bytes).unwrap_or_else(|| byte_items(item));
    match list {
        Value::List(items) => Value::List(items.into_iter().map(item).collect()),
        other => other,
    }
}
