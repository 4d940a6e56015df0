//! `sprintf()` and `number_format()`.

use std::borrow::Cow;

use mig_core::{Error, Result, Value};

use super::math::{HALF_UP, round};
use super::{Args, Function, MANY, def};
use crate::coerce::float_text;
use crate::{from_bytes, limit, to_bytes, to_float, to_int};

pub(super) const FUNCTIONS: &[Function] = &[
    def("sprintf", 1..=MANY, |a| sprintf(&a.bytes(0)?, &a.values[1..])),
    def("vsprintf", 2..=2, |a| a.take_list(1).and_then(|values| sprintf(&a.bytes(0)?, &values))),
    def("number_format", 1..=4, number_format),
];

/// The most decimals that PHP prints.
const MAX_PRECISION: usize = 53;

fn sprintf(format: &[u8], values: &[Value]) -> Result<Value> {
    let mut reader = Reader { rest: format, values, next: 0 };
    let mut out = Vec::with_capacity(format.len() + 24);
    while let Some(byte) = reader.byte() {
        if byte != b'%' || reader.eat(b'%') {
            out.push(byte);
        } else {
            let (spec, value) = reader.spec()?;
            spec.write(value, &mut out)?;
        }
    }
    Ok(from_bytes(out))
}

struct Reader<'a> {
    rest: &'a [u8],
    values: &'a [Value],
    next: usize,
}

/// One conversion, such as `%-8.2f`.
#[derive(Default)]
struct Spec {
    left: bool,
    plus: bool,
    filler: Option<u8>,
    width: usize,
    precision: Option<usize>,
    letter: u8,
}

impl<'a> Reader<'a> {
    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn eat(&mut self, wanted: u8) -> bool {
        self.rest.first() == Some(&wanted) && self.byte().is_some()
    }

    fn digits(&mut self) -> usize {
        let mut number = 0_usize;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest {
            number = number.saturating_mul(10).saturating_add((digit - b'0').into());
            self.rest = rest;
        }
        number
    }

    /// The `2$` that picks a value.
    fn position(&mut self) -> Option<usize> {
        let (before, number) = (self.rest, self.digits());
        let found = number > 0 && self.eat(b'$');
        if !found {
            self.rest = before;
        }
        found.then(|| number - 1)
    }

    fn value(&mut self, position: Option<usize>) -> Result<&'a Value> {
        let index = position.unwrap_or(self.next);
        self.next += usize::from(position.is_none());
        self.values.get(index).ok_or_else(|| Error::row("the format needs more values"))
    }

    /// A width or precision, written out or taken from the values.
    fn amount(&mut self) -> Result<usize> {
        if !self.eat(b'*') {
            return Ok(self.digits());
        }
        let position = self.position();
        let amount = self.value(position)?.as_int().and_then(|amount| amount.try_into().ok());
        amount.ok_or_else(|| Error::row("`*` in the format needs an integer of 0 or more"))
    }

    fn spec(&mut self) -> Result<(Spec, &'a Value)> {
        let (position, mut spec) = (self.position(), Spec::default());
        while let [flag @ (b'-' | b'+' | b' ' | b'0' | b'\''), rest @ ..] = self.rest {
            self.rest = rest;
            match flag {
                b'-' => spec.left = true,
                b'+' => spec.plus = true,
                b'\'' => spec.filler = self.byte(),
                _ => spec.filler = Some(*flag),
            }
        }
        spec.width = self.amount()?;
        spec.precision = self.eat(b'.').then(|| self.amount()).transpose()?;
        self.eat(b'l');
        spec.letter = self.byte().ok_or_else(|| Error::row("the format ends after a `%`"))?;
        Ok((spec, self.value(position)?))
    }
}

impl Spec {
    fn write(mut self, value: &Value, out: &mut Vec<u8>) -> Result<()> {
        let text: Cow<'_, [u8]> = match self.letter {
            b's' => to_bytes(value)?,
            b'c' => return limit::append(out, &[to_int(value) as u8]),
            _ => self.number(value)?.into_bytes().into(),
        };
        let mut text = &text[..];
        if self.letter == b's' {
            text = &text[..text.len().min(self.precision.unwrap_or(usize::MAX))];
        } else if self.left && self.filler == Some(b'0') && b"du".contains(&self.letter) {
            self.filler = None;
        }
        let missing = self.width.saturating_sub(text.len());
        limit::bytes(missing.saturating_add(out.len() + text.len()))?;
        let zeros_after_sign = self.letter != b's' && self.filler == Some(b'0');
        let (before, after) = text.split_at(match text {
            _ if self.left => text.len(),
            [b'+' | b'-', ..] if zeros_after_sign => 1,
            _ => 0,
        });
        out.extend_from_slice(before);
        out.extend(std::iter::repeat_n(self.filler.unwrap_or(b' '), missing));
        out.extend_from_slice(after);
        Ok(())
    }

    fn number(&self, value: &Value) -> Result<String> {
        let text = match self.letter {
            b'u' => return Ok((to_int(value) as u64).to_string()),
            b'b' => return Ok(format!("{:b}", to_int(value))),
            b'o' => return Ok(format!("{:o}", to_int(value))),
            b'x' => return Ok(format!("{:x}", to_int(value))),
            b'X' => return Ok(format!("{:X}", to_int(value))),
            b'd' => to_int(value).to_string(),
            b'e' | b'E' | b'f' | b'F' | b'g' | b'G' | b'h' | b'H' => self.float(to_float(value)),
            other => {
                return Err(Error::row(format!("`%{}` is not a format", other.escape_ascii())));
            }
        };
        Ok(if self.plus && !text.starts_with('-') { format!("+{text}") } else { text })
    }

    fn float(&self, number: f64) -> String {
        let precision = self.precision.unwrap_or(6).min(MAX_PRECISION);
        // Adding zero drops the sign of -0.
        let text = match self.letter.to_ascii_lowercase() {
            _ if number.is_nan() => return "NaN".into(),
            _ if number.is_infinite() => return float_text(number, None),
            b'f' => return format!("{:.precision$}", number + 0.0),
            b'e' => format!("{:.precision$E}", number + 0.0).replace('E', "E+").replace("+-", "-"),
            _ => float_text(number, Some(precision.max(1))),
        };
        if self.letter.is_ascii_lowercase() { text.to_lowercase() } else { text }
    }
}

fn number_format(a: &mut Args<'_>) -> Result<Value> {
    let decimals = usize::try_from(a.int(1)?).unwrap_or(0);
    if decimals > MAX_PRECISION {
        return Err(a.wrong(1, format_args!("at most {MAX_PRECISION}")));
    }
    let number = round(a.float(0)?, decimals as i64, HALF_UP);
    if !number.is_finite() {
        return Ok(number.to_string().to_lowercase().into());
    }
    let (point, thousands) = (a.text_or(2, ".")?, a.text_or(3, ",")?);
    let digits = format!("{:.decimals$}", number.abs());
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    let mut out = String::from(if number < 0.0 { "-" } else { "" });
    for (index, digit) in whole.char_indices() {
        if index > 0 && (whole.len() - index) % 3 == 0 {
            out.push_str(&thousands);
        }
        out.push(digit);
    }
    if decimals > 0 {
        out.extend([&point, fraction]);
    }
    Ok(out.into())
}
