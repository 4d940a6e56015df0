use std::fmt;

use super::Text;

/// How far an exponent may move the point. `1e999999999` would otherwise ask for a gigabyte.
const MAX_EXPONENT: i32 = 200_000;

/// A finite decimal number of any precision, kept as its digits: `-12.50`.
///
/// Trailing zeros are kept, as databases keep a scale, so `1.0` and `1.00` are not `==`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Decimal(Text);

impl Decimal {
    /// Reads digits with an optional sign, point and exponent.
    pub fn parse(text: &str) -> Option<Self> {
        let negative = text.starts_with('-');
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (whole, rest) = split_digits(unsigned);
        let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        if rest.is_empty() {
            let is_as_kept = matches!(text.as_bytes(), [b'1'..=b'9', ..] | [b'0', b'.', ..]);
            if is_as_kept && !text.ends_with('.') {
                return Some(Self(text.into()));
            }
            return Some(Self::from_parts(negative, whole, fraction));
        }
        let exponent: i32 = rest.strip_prefix(['e', 'E'])?.parse().ok()?;
        if !(-MAX_EXPONENT..=MAX_EXPONENT).contains(&exponent) {
            return None;
        }
        let zeros = "0".repeat(exponent.unsigned_abs() as usize);
        let digits = [&zeros, whole, fraction, &zeros].concat();
        let point = (zeros.len() + whole.len()).checked_add_signed(exponent as isize)?;
        let end = point.max(digits.len() - zeros.len());
        Some(Self::from_parts(negative, &digits[..point], &digits[point..end]))
    }

    /// `units` with the point moved `scale` places to the left, unless that is more than 19.
    #[inline]
    pub fn from_units(negative: bool, units: u64, scale: usize) -> Option<Self> {
        let (mut text, mut rest, mut start) = ([b'-'; 24], units, 24);
        if scale > 19 {
            return None;
        }
        for place in 0.. {
            if place == scale && scale > 0 {
                start -= 1;
                text[start] = b'.';
            }
            start -= 1;
            text[start] = b'0' + (rest % 10) as u8;
            rest /= 10;
            if rest == 0 && place >= scale {
                break;
            }
        }
        Text::from_utf8(&text[start - usize::from(negative && units > 0)..]).ok().map(Self)
    }

    fn from_parts(negative: bool, whole: &str, fraction: &str) -> Self {
        let whole = whole.trim_start_matches('0');
        let is_zero = whole.is_empty() && fraction.bytes().all(|digit| digit == b'0');
        let mut text = Text::const_new(if negative && !is_zero { "-" } else { "" });
        text.push_str(if whole.is_empty() { "0" } else { whole });
        if !fraction.is_empty() {
            text.push('.');
            text.push_str(fraction);
        }
        Self(text)
    }

    /// The digits, with no exponent and no leading zeros.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether the number is below zero.
    pub fn is_negative(&self) -> bool {
        self.0.starts_with('-')
    }

    /// The digits that matter before and after the point: `("12", "5")` for `-012.50`.
    pub fn significant(&self) -> (&str, &str) {
        let (whole, fraction) = split_digits(self.0.trim_start_matches(['-', '0']));
        (whole, fraction.trim_start_matches('.').trim_end_matches('0'))
    }

    /// Whether both are the same number, whatever their scales.
    pub fn same_number(&self, other: &Self) -> bool {
        self.is_negative() == other.is_negative() && self.significant() == other.significant()
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn spellings_become_plain_digits() {
        for (text, plain) in [
            ("+012.50", "12.50"),
            (".5", "0.5"),
            ("5.", "5"),
            ("-0.00", "0.00"),
            ("1.25e1", "12.5"),
            ("1.25E+4", "12500"),
            ("-12e-4", "-0.0012"),
        ] {
            assert_eq!(Decimal::parse(text).unwrap().as_str(), plain);
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "-", ".", "1,5", " 1", "1e", "e5", "NaN", "1e999999999", "1.2.3"] {
            assert_eq!(Decimal::parse(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn units_are_digits_with_an_exponent(negative: bool, units: u64, shift in 0..65_u32, scale in 0..20_usize) {
            let (sign, units) = (if negative { "-" } else { "" }, units.unbounded_shr(shift));
            let spelled = Decimal::parse(&format!("{sign}{units}e-{scale}"));
            prop_assert_eq!(Decimal::from_units(negative, units, scale), spelled);
        }

        #[test]
        fn an_exponent_moves_the_point_as_it_does_for_floats(number: i32, exponent in -30..30) {
            let text = format!("{number}e{exponent}");
            let plain = Decimal::parse(&text).unwrap();
            prop_assert_eq!(plain.as_str().parse::<f64>(), text.parse::<f64>());
        }
    }
}
