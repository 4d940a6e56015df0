//! A function's arguments, coerced as non-strict PHP does.

use std::borrow::Cow;
use std::fmt::Display;

use mig_core::{Error, Map, Result, Value};

use super::Function;
use crate::{Number, Timezone, array, is_empty, numeric, to_bytes, to_int, to_text};

/// Arguments by position from 0. One that was left out reads as null.
pub(super) struct Args<'a> {
    pub values: &'a mut [Value],
    pub zone: &'a Timezone,
}

impl Args<'_> {
    pub(super) fn len(&self) -> usize {
        self.values.len()
    }

    pub(super) fn get(&self, at: usize) -> &Value {
        self.values.get(at).unwrap_or(&Value::Null)
    }

    pub(super) fn take(&mut self, at: usize) -> Value {
        self.values.get_mut(at).map(Value::take).unwrap_or_default()
    }

    #[cold]
    pub(super) fn wrong(&self, at: usize, wanted: impl Display) -> Error {
        Error::row(format!("argument {} must be {wanted}, not {}", at + 1, self.get(at).brief()))
    }

    #[inline]
    pub(super) fn bytes(&self, at: usize) -> Result<Cow<'_, [u8]>> {
        to_bytes(self.get(at)).map_err(|_| self.wrong(at, "text"))
    }

    pub(super) fn bytes_or(&self, at: usize, default: &'static [u8]) -> Result<Cow<'_, [u8]>> {
        if at < self.len() { self.bytes(at) } else { Ok(default.into()) }
    }

    pub(super) fn filled_bytes(&self, at: usize, default: &'static [u8]) -> Result<Cow<'_, [u8]>> {
        let bytes = self.bytes_or(at, default)?;
        if bytes.is_empty() { Err(self.wrong(at, "at least one character")) } else { Ok(bytes) }
    }

    pub(super) fn text(&self, at: usize) -> Result<Cow<'_, str>> {
        to_text(self.get(at)).map_err(|_| self.wrong(at, "UTF-8 text"))
    }

    /// Text for a parameter whose default is, or is asked for with, null.
    pub(super) fn text_or(&self, at: usize, default: &'static str) -> Result<Cow<'_, str>> {
        if self.get(at).is_null() { Ok(default.into()) } else { self.text(at) }
    }

    /// Refuses an `$encoding` argument other than UTF-8.
    pub(super) fn utf8(&self, at: usize) -> Result<&Self> {
        let name = self.text(at)?;
        let is_utf8 = ["", "utf-8", "utf8"].iter().any(|known| name.eq_ignore_ascii_case(known));
        if is_utf8 { Ok(self) } else { Err(self.wrong(at, "UTF-8")) }
    }

    pub(super) fn flag(&self, at: usize) -> Result<bool> {
        match self.get(at) {
            Value::List(_) | Value::Map(_) => Err(self.wrong(at, "true or false")),
            scalar => Ok(!is_empty(scalar)),
        }
    }

    pub(super) fn number(&self, at: usize) -> Result<Number> {
        match self.get(at) {
            Value::Null | Value::Bool(_) => Ok(Number::Int(to_int(self.get(at)))),
            other => numeric(other).ok_or_else(|| self.wrong(at, "a number")),
        }
    }

    pub(super) fn float(&self, at: usize) -> Result<f64> {
        self.number(at).map(Number::to_float)
    }

    pub(super) fn int(&self, at: usize) -> Result<i64> {
        match self.number(at)? {
            Number::Int(number) => Ok(number),
            Number::Float(number) if number.abs() < i64::MAX as f64 => Ok(number as i64),
            Number::Float(_) => Err(self.wrong(at, "an integer")),
        }
    }

    pub(super) fn int_or(&self, at: usize, default: i64) -> Result<i64> {
        if at < self.len() { self.int(at) } else { Ok(default) }
    }

    pub(super) fn optional_int(&self, at: usize) -> Result<Option<i64>> {
        if self.get(at).is_null() { Ok(None) } else { self.int(at).map(Some) }
    }

    /// A count of `least` or more, which is also its default.
    pub(super) fn at_least(&self, at: usize, least: usize) -> Result<usize> {
        let count = usize::try_from(self.int_or(at, least as i64)?).ok();
        count
            .filter(|&count| count >= least)
            .ok_or_else(|| self.wrong(at, format!("{least} or more")))
    }

    pub(super) fn array(&self, at: usize) -> Result<&Value> {
        Some(self.get(at))
            .filter(|value| array::is_array(value))
            .ok_or_else(|| self.wrong(at, "an array"))
    }

    pub(super) fn take_array(&mut self, at: usize) -> Result<Value> {
        self.array(at)?;
        Ok(self.take(at))
    }

    /// Every argument from `first` on, each an array.
    pub(super) fn take_arrays(&mut self, first: usize) -> Result<Vec<Value>> {
        (first..self.len()).map(|at| self.take_array(at)).collect()
    }

    pub(super) fn take_list(&mut self, at: usize) -> Result<Vec<Value>> {
        Ok(array::into_values(self.take_array(at)?).unwrap_or_default())
    }

    pub(super) fn take_map(&mut self, at: usize) -> Result<Map> {
        self.take_array(at).map(array::into_map)
    }

    /// The function that an argument names, unless it is null.
    pub(super) fn callable(&self, at: usize) -> Result<Option<&'static Function>> {
        match self.get(at) {
            Value::Null => Ok(None),
            callable => Function::from_value(callable).map(Some),
        }
    }
}

impl Function {
    /// The function that a PHP callable names: a name, `Class::method` or `[Class, method]`.
    pub fn from_value(callable: &Value) -> Result<&'static Self> {
        match callable {
            Value::Text(name) => Self::find(name),
            Value::List(parts) if parts.len() == 2 => {
                Self::find(&format!("{}::{}", parts[0], parts[1]))
            }
            _ => Err(Error::config("a callable is a function's name or `[Class, method]`")),
        }
    }
}
