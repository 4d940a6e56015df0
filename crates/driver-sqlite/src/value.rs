//! Values and errors, to and from SQLite's.

use mig_core::{Error, ErrorKind, Result, Value};
use rusqlite::types::{Null, ValueRef};
use rusqlite::{ErrorCode, Statement};

/// Binds `values` to the statement's parameters, in order, where they are not `bound` already.
pub(crate) fn bind(statement: &mut Statement<'_>, values: &[Value], bound: &[Value]) -> Result<()> {
    for (number, value) in (1..).zip(values) {
        match (value, bound.get(number - 1)) {
            (Value::Int(new), Some(Value::Int(old))) if new == old => continue,
            (Value::Text(new), Some(Value::Text(old))) if new == old => continue,
            _ => {}
        }
        match value {
            Value::Null => statement.raw_bind_parameter(number, Null),
            Value::Bool(flag) => statement.raw_bind_parameter(number, flag),
            Value::Int(integer) => statement.raw_bind_parameter(number, integer),
            Value::Float32(float) => statement.raw_bind_parameter(number, float),
            Value::Float(float) => statement.raw_bind_parameter(number, float),
            Value::Bytes(bytes) => statement.raw_bind_parameter(number, bytes),
            Value::Text(text) | Value::Json(text) => statement.raw_bind_parameter(number, &**text),
            Value::Decimal(digits) => statement.raw_bind_parameter(number, digits.as_str()),
            other => statement.raw_bind_parameter(number, other.to_string()),
        }
        .map_err(convert)?;
    }
    Ok(())
}

/// SQLite does not check that text is UTF-8. What is not comes back as its bytes.
#[inline(always)]
pub(crate) fn read(value: ValueRef<'_>, out: &mut Value) {
    match value {
        ValueRef::Null => out.set(Value::Null),
        ValueRef::Integer(number) => out.set(Value::Int(number)),
        ValueRef::Real(number) => out.set(Value::Float(number)),
        ValueRef::Text(bytes) if let Ok(text) = simdutf8::basic::from_utf8(bytes) => {
            out.set(text.into())
        }
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => out.set(Value::Bytes(bytes.to_vec())),
    }
}

#[cold]
pub(crate) fn convert(error: rusqlite::Error) -> Error {
    let kind = match error.sqlite_error_code() {
        Some(ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch | ErrorCode::TooBig) => {
            ErrorKind::Row
        }
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => ErrorKind::Transient,
        _ => ErrorKind::Fatal,
    };
    Error::new(kind, error.to_string())
}
