//! Arithmetic, rounding and other bases.

use std::cmp::Ordering;
use std::f64::consts::PI;

use mig_core::{Error, Result, Value};

use super::{Args, Function, MANY, def};
use crate::{Number, array, compare};

pub(super) const FUNCTIONS: &[Function] = &[
    def("abs", 1..=1, abs),
    def("round", 1..=3, |a| Ok(round(a.float(0)?, a.int(1)?, a.int_or(2, HALF_UP)?).into())),
    def("floor", 1..=1, |a| unary(a, f64::floor)),
    def("ceil", 1..=1, |a| unary(a, f64::ceil)),
    def("max", 1..=MANY, |a| extreme(a, Ordering::Greater)),
    def("min", 1..=MANY, |a| extreme(a, Ordering::Less)),
    def("intdiv", 2..=2, intdiv),
    def("fdiv", 2..=2, |a| Ok((a.float(0)? / a.float(1)?).into())),
    def("fmod", 2..=2, |a| Ok((a.float(0)? % a.float(1)?).into())),
    def("pow", 2..=2, pow),
    def("sqrt", 1..=1, |a| unary(a, f64::sqrt)),
    def("exp", 1..=1, |a| unary(a, f64::exp)),
    def("log", 1..=2, log),
    def("log10", 1..=1, |a| unary(a, f64::log10)),
    def("pi", 0..=0, |_| Ok(PI.into())),
    def("deg2rad", 1..=1, |a| unary(a, |degrees| degrees / 180.0 * PI)),
    def("rad2deg", 1..=1, |a| unary(a, |radians| radians / PI * 180.0)),
    def("sin", 1..=1, |a| unary(a, f64::sin)),
    def("cos", 1..=1, |a| unary(a, f64::cos)),
    def("tan", 1..=1, |a| unary(a, f64::tan)),
    def("asin", 1..=1, |a| unary(a, f64::asin)),
    def("acos", 1..=1, |a| unary(a, f64::acos)),
    def("atan", 1..=1, |a| unary(a, f64::atan)),
    def("atan2", 2..=2, |a| Ok(a.float(0)?.atan2(a.float(1)?).into())),
    def("hypot", 2..=2, |a| Ok(a.float(0)?.hypot(a.float(1)?).into())),
    def("decbin", 1..=1, |a| Ok(format!("{:b}", a.int(0)?).into())),
    def("decoct", 1..=1, |a| Ok(format!("{:o}", a.int(0)?).into())),
    def("dechex", 1..=1, |a| Ok(format!("{:x}", a.int(0)?).into())),
    def("bindec", 1..=1, |a| Ok(from_base(&a.bytes(0)?, 2).into())),
    def("octdec", 1..=1, |a| Ok(from_base(&a.bytes(0)?, 8).into())),
    def("hexdec", 1..=1, |a| Ok(from_base(&a.bytes(0)?, 16).into())),
    def("base_convert", 3..=3, base_convert),
];

pub(super) const HALF_UP: i64 = 1;
const HALF_DOWN: i64 = 2;
const HALF_EVEN: i64 = 3;
const HALF_ODD: i64 = 4;

fn unary(a: &Args<'_>, function: fn(f64) -> f64) -> Result<Value> {
    Ok(function(a.float(0)?).into())
}

fn abs(a: &mut Args<'_>) -> Result<Value> {
    Ok(match a.number(0)? {
        Number::Int(number) if number > i64::MIN => number.abs().into(),
        other => other.to_float().abs().into(),
    })
}

/// Rounds the number as it is written to 15 digits, so that 1.005 is a half.
pub(super) fn round(number: f64, places: i64, mode: i64) -> f64 {
    let factor = 10_f64.powi(places.unsigned_abs().min(308) as i32);
    let scaled = if places < 0 { number.abs() / factor } else { number.abs() * factor };
    if scaled.is_nan() || scaled >= 1e15 {
        return number;
    }
    let below = scaled.floor();
    let last_digit = 10_f64.powf(scaled.log10().floor() - 14.0);
    let is_half = (scaled - below - 0.5).abs() < last_digit / 2.0 && last_digit < 1.0;
    let goes_up = match mode {
        _ if !is_half && scaled - below != 0.5 => scaled - below > 0.5,
        HALF_DOWN => false,
        HALF_EVEN => below % 2.0 == 1.0,
        HALF_ODD => below % 2.0 == 0.0,
        _ => true,
    };
    let rounded = (below + f64::from(goes_up)).copysign(number);
    if places < 0 { rounded * factor } else { rounded / factor }
}

/// The first of the greatest or least values, among the arguments or in the only one.
fn extreme(a: &mut Args<'_>, better: Ordering) -> Result<Value> {
    let pick = |best, next| if compare(next, best) == Some(better) { next } else { best };
    let best = match a.len() {
        1 => array::values(a.array(0)?).reduce(pick),
        _ => a.values.iter().reduce(pick),
    };
    best.cloned().ok_or_else(|| a.wrong(0, "an array with an element"))
}

fn intdiv(a: &mut Args<'_>) -> Result<Value> {
    let quotient = a.int(0)?.checked_div(a.int(1)?);
    quotient.map(Value::Int).ok_or_else(|| Error::row("division by zero, or a result out of range"))
}

fn pow(a: &mut Args<'_>) -> Result<Value> {
    let exact = |base: i64, exponent: i64| base.checked_pow(exponent.try_into().ok()?);
    Ok(a.number(0)?.combine(a.number(1)?, exact, f64::powf).into())
}

fn log(a: &mut Args<'_>) -> Result<Value> {
    let number = a.float(0)?;
    Ok(Value::Float(match a.float(1)? {
        _ if a.len() == 1 => number.ln(),
        ..=0.0 => return Err(a.wrong(1, "greater than 0")),
        1.0 => f64::NAN,
        2.0 => number.log2(),
        10.0 => number.log10(),
        base => number.log(base),
    }))
}

/// Reads digits in a base, passing over everything else.
fn from_base(text: &[u8], base: u32) -> Number {
    let digits = text.iter().filter_map(|&byte| char::from(byte).to_digit(base));
    digits.fold(Number::Int(0), |number, digit| {
        number.times(Number::Int(base.into())).plus(Number::Int(digit.into()))
    })
}

fn base_convert(a: &mut Args<'_>) -> Result<Value> {
    let base = |at| match a.int(at)? {
        base @ 2..=36 => Ok(base),
        _ => Err(a.wrong(at, "from 2 to 36")),
    };
    let (from, to) = (base(1)?, base(2)?);
    let Number::Int(mut number) = from_base(&a.bytes(0)?, from as u32) else {
        return Err(a.wrong(0, "a number of at most 63 bits"));
    };
    let mut digits = Vec::new();
    while number > 0 || digits.is_empty() {
        digits.extend(char::from_digit((number % to) as u32, to as u32));
        number /= to;
    }
    Ok(digits.iter().rev().collect::<String>().into())
}
