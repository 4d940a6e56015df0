//! Casts, and questions about a value.

use mig_core::{Result, Value};

use super::filter::filter_var;
use super::{Args, Function, def};
use crate::string::is_space;
use crate::{from_bytes, is_empty, is_string, numeric, to_float, to_int, type_name};

pub(super) const FUNCTIONS: &[Function] = &[
    def("intval", 1..=2, intval),
    def("floatval", 1..=1, |a| Ok(to_float(a.get(0)).into())),
    def("doubleval", 1..=1, |a| Ok(to_float(a.get(0)).into())),
    def("strval", 1..=1, |a| Ok(from_bytes(a.bytes(0)?))),
    def("boolval", 1..=1, |a| Ok((!is_empty(a.get(0))).into())),
    def("gettype", 1..=1, gettype),
    def("get_debug_type", 1..=1, |a| Ok(type_name(a.get(0)).into())),
    def("is_null", 1..=1, |a| is(a, &["null"])),
    def("is_bool", 1..=1, |a| is(a, &["bool"])),
    def("is_int", 1..=1, |a| is(a, &["int"])),
    def("is_integer", 1..=1, |a| is(a, &["int"])),
    def("is_long", 1..=1, |a| is(a, &["int"])),
    def("is_float", 1..=1, |a| is(a, &["float"])),
    def("is_double", 1..=1, |a| is(a, &["float"])),
    def("is_string", 1..=1, |a| is(a, &["string"])),
    def("is_array", 1..=1, |a| is(a, &["array"])),
    def("is_iterable", 1..=1, |a| is(a, &["array"])),
    def("is_countable", 1..=1, |a| is(a, &["array"])),
    def("is_scalar", 1..=1, |a| is(a, &["bool", "int", "float", "string"])),
    def("is_numeric", 1..=1, |a| Ok(numeric(a.get(0)).is_some().into())),
    def("is_nan", 1..=1, |a| Ok(a.float(0)?.is_nan().into())),
    def("is_finite", 1..=1, |a| Ok(a.float(0)?.is_finite().into())),
    def("is_infinite", 1..=1, |a| Ok(a.float(0)?.is_infinite().into())),
    def("ctype_alnum", 1..=1, |a| ctype(a, u8::is_ascii_alphanumeric)),
    def("ctype_alpha", 1..=1, |a| ctype(a, u8::is_ascii_alphabetic)),
    def("ctype_cntrl", 1..=1, |a| ctype(a, u8::is_ascii_control)),
    def("ctype_digit", 1..=1, |a| ctype(a, u8::is_ascii_digit)),
    def("ctype_graph", 1..=1, |a| ctype(a, u8::is_ascii_graphic)),
    def("ctype_lower", 1..=1, |a| ctype(a, u8::is_ascii_lowercase)),
    def("ctype_print", 1..=1, |a| ctype(a, |byte| (b' '..=b'~').contains(byte))),
    def("ctype_punct", 1..=1, |a| ctype(a, u8::is_ascii_punctuation)),
    def("ctype_space", 1..=1, |a| ctype(a, |&byte| is_space(byte))),
    def("ctype_upper", 1..=1, |a| ctype(a, u8::is_ascii_uppercase)),
    def("ctype_xdigit", 1..=1, |a| ctype(a, u8::is_ascii_hexdigit)),
    def("filter_var", 1..=3, filter_var),
];

fn is(a: &Args<'_>, types: &[&str]) -> Result<Value> {
    Ok(types.contains(&type_name(a.get(0))).into())
}

fn gettype(a: &mut Args<'_>) -> Result<Value> {
    Ok(Value::from(match type_name(a.get(0)) {
        "null" => "NULL",
        "bool" => "boolean",
        "int" => "integer",
        "float" => "double",
        other => other,
    }))
}

/// A small integer is a character's code here, and not its digits.
fn ctype(a: &Args<'_>, test: fn(&u8) -> bool) -> Result<Value> {
    Ok(Value::Bool(match a.get(0) {
        Value::Int(code @ -128..=255) => test(&(*code as u8)),
        Value::Int(number) => test(&b'1') && (*number > 0 || test(&b'-')),
        text if is_string(text) => a.filled_bytes(0, b"").is_ok_and(|text| text.iter().all(test)),
        _ => false,
    }))
}

fn intval(a: &mut Args<'_>) -> Result<Value> {
    let base = a.int_or(1, 10)?;
    if base == 10 || !is_string(a.get(0)) {
        return Ok(to_int(a.get(0)).into());
    }
    let text = a.bytes(0)?.trim_ascii_start().to_ascii_lowercase();
    let (sign, unsigned) = match text.as_slice() {
        [b'-', rest @ ..] => (-1, rest),
        [b'+', rest @ ..] | rest => (1, rest),
    };
    let (base, digits) = match (base, unsigned) {
        (0 | 16, [b'0', b'x', rest @ ..]) => (16, rest),
        (0 | 2, [b'0', b'b', rest @ ..]) => (2, rest),
        (0 | 8, [b'0', b'o', rest @ ..] | [b'0', rest @ ..]) => (8, rest),
        (0, rest) => (10, rest),
        (2..=36, rest) => (base, rest),
        _ => return Ok(0.into()),
    };
    let digits = digits.iter().map_while(|&byte| char::from(byte).to_digit(base as u32));
    let add = |sum: i64, digit| sum.saturating_mul(base).saturating_add(sign * i64::from(digit));
    Ok(digits.fold(0, add).into())
}
