//! Values as text for files, at a fraction of the cost of the formatting machinery.

use std::io::Write;

use jiff::civil::{Date, Time};

use super::Value;

impl Value {
    /// Adds what `Display` shows to `out`.
    #[inline]
    pub fn write_text(&self, out: &mut Vec<u8>) {
        match self {
            Self::Text(text) | Self::Json(text) => out.extend(text.as_bytes()),
            Self::Int(number) => out.extend(itoa::Buffer::new().format(*number).as_bytes()),
            Self::Decimal(number) => out.extend(number.as_str().as_bytes()),
            Self::Bool(flag) => out.extend(if *flag { &b"true"[..] } else { b"false" }),
            Self::Float(number) if (1e-4..1e15).contains(&number.abs()) => {
                out.extend(zmij::Buffer::new().format(*number).trim_end_matches(".0").as_bytes());
            }
            Self::Date(date) if date.year() >= 0 => write_date(*date, out),
            Self::Timestamp(reading) if reading.year() >= 0 => {
                write_date(reading.date(), out);
                out.push(b' ');
                write_time(reading.time(), out);
            }
            other => write!(out, "{other}").expect("memory takes any text"),
        }
    }

    /// Whether this is text that a file without types must mark as such, as it could pass for a
    /// number, a date, a boolean, bytes or nothing at all.
    #[inline]
    pub fn is_mistakable_text(&self) -> bool {
        const WORDS: [&str; 4] = ["true", "false", "nan", "infinity"];
        self.as_str().is_some_and(|text| match text.as_bytes() {
            [] | [b'0'..=b'9' | b'-' | b'\\' | ..=b' ', ..] | [.., ..=b' '] => true,
            _ => WORDS.iter().any(|word| word.eq_ignore_ascii_case(text)),
        })
    }
}

fn digits<const N: usize>(mut number: i32) -> [u8; N] {
    let mut digits = [b'0'; N];
    for digit in digits.iter_mut().rev() {
        *digit += (number % 10) as u8;
        number /= 10;
    }
    digits
}

fn write_date(date: Date, out: &mut Vec<u8>) {
    out.extend(digits::<4>(date.year().into()));
    write_pairs(b'-', [date.month(), date.day()], out);
}

fn write_time(time: Time, out: &mut Vec<u8>) {
    out.extend(digits::<2>(time.hour().into()));
    write_pairs(b':', [time.minute(), time.second()], out);
    let fraction = digits::<9>(time.subsec_nanosecond());
    if let Some(last) = fraction.iter().rposition(|&digit| digit != b'0') {
        out.push(b'.');
        out.extend(&fraction[..=last]);
    }
}

fn write_pairs(separator: u8, numbers: [i8; 2], out: &mut Vec<u8>) {
    for [tens, ones] in numbers.map(|number| digits(number.into())) {
        out.extend([separator, tens, ones]);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_text_is_that_of_display(int: i64, float in -1e3..1e3_f64, power in -9..20, unit in 0..10_u32) {
            let nanos = i128::from(int >> 26) * 10_i128.pow(unit);
            let reading = Date::ZERO.at(0, 0, 0, 0) + jiff::SignedDuration::from_nanos_i128(nanos);
            let floats = [float * 10_f64.powi(power), float.round() * 100.0].map(Value::Float);
            let others = [int.into(), Value::Date(reading.date()), Value::Timestamp(reading)];
            for value in floats.into_iter().chain(others) {
                let mut text = Vec::new();
                value.write_text(&mut text);
                prop_assert_eq!(String::from_utf8(text).unwrap(), value.to_string());
            }
        }
    }
}
