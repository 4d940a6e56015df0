//! `numeric`: a count, a weight, a sign and a scale, then digits in base 10,000.

use mig_core::{Decimal, Error, Result, Text, Value};

const NEGATIVE: u16 = 0x4000;
const MOST_WHOLE_DIGITS: usize = 131_072;
const MOST_FRACTION_DIGITS: usize = 16_383;

/// A finite number whose digits fit 64 bits, which needs no text on its way.
#[inline]
pub(super) fn decode_short(bytes: &[u8]) -> Option<Decimal> {
    let (header, groups) = bytes.as_chunks::<2>().0.split_first_chunk()?;
    let [_, weight, sign @ (0 | NEGATIVE), scale] = header.map(u16::from_be_bytes) else {
        return None;
    };
    let add = |sum: u64, group: &[u8; 2]| {
        sum.checked_mul(10_000)?.checked_add(u16::from_be_bytes(*group).into())
    };
    let digits = groups.iter().try_fold(0, add)?;
    let shift = 4 * (i32::from(weight.cast_signed()) + 1 - groups.len() as i32) + i32::from(scale);
    let power = 10_u64.checked_pow(shift.unsigned_abs())?;
    let units = if shift < 0 { digits / power } else { digits.checked_mul(power)? };
    Decimal::from_units(sign == NEGATIVE, units, scale.into())
}

pub(super) fn decode(bytes: &[u8]) -> Option<Value> {
    let ([_, weight, sign, scale], groups) = bytes.as_chunks::<2>().0.split_first_chunk()?;
    let (weight, scale) =
        (i32::from(i16::from_be_bytes(*weight)), usize::from(u16::from_be_bytes(*scale)));
    let mut text = Text::const_new(match u16::from_be_bytes(*sign) {
        0 => "0",
        NEGATIVE => "-0",
        0xd000 => return Some("Infinity".into()),
        0xf000 => return Some("-Infinity".into()),
        _ => return Some("NaN".into()),
    });
    let push_group = |text: &mut Text, index: i32| {
        let group = usize::try_from(index).ok().and_then(|index| groups.get(index));
        // Adding 10,000 keeps the leading zeros.
        let padded = group.map_or(0, |group| u32::from(u16::from_be_bytes(*group))) + 10_000;
        text.push_str(&itoa::Buffer::new().format(padded)[1..]);
    };
    (0..=weight).for_each(|index| push_group(&mut text, index));
    text.push('.');
    let end = text.len() + scale;
    (1..=scale.div_ceil(4) as i32).for_each(|place| push_group(&mut text, weight + place));
    Decimal::parse(&text[..end]).map(Value::Decimal)
}

pub(super) fn encode(number: &Decimal, out: &mut Vec<u8>) -> Result<()> {
    let digits = &number.as_str().as_bytes()[usize::from(number.is_negative())..];
    let point = digits.iter().position(|byte| *byte == b'.').unwrap_or(digits.len());
    let (whole, fraction) = (&digits[..point], digits.get(point + 1..).unwrap_or_default());
    if whole.len() > MOST_WHOLE_DIGITS || fraction.len() > MOST_FRACTION_DIGITS {
        return Err(Error::row("the number has more digits than PostgreSQL holds"));
    }
    let (before, after) = (whole.len().div_ceil(4), fraction.len().div_ceil(4));
    let sign = if number.is_negative() { NEGATIVE } else { 0 };
    let header = [(before + after) as u16, before as u16 - 1, sign, fraction.len() as u16];
    out.extend_from_slice(header.map(u16::to_be_bytes).as_flattened());
    // The server itself strips groups of zeros from both ends.
    let value =
        |group: &[u8]| group.iter().fold(0, |sum, digit| sum * 10 + u16::from(digit - b'0'));
    whole.rchunks(4).rev().for_each(|group| out.extend(value(group).to_be_bytes()));
    let padded = |group: &[u8]| value(group) * 10_u16.pow(4 - group.len() as u32);
    fraction.chunks(4).for_each(|group| out.extend(padded(group).to_be_bytes()));
    Ok(())
}
