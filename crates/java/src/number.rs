//! `java.text.DecimalFormat`.

use std::cmp::Ordering;
use std::iter::Peekable;
use std::str::Chars;

use mig_core::{Error, Result};

use crate::Digits;

/// The characters that stand in the text, whatever the mask is written with.
#[derive(Debug, Clone)]
pub struct Symbols {
    /// Between the whole part and the fraction.
    pub decimal: char,
    /// Between groups of digits.
    pub grouping: char,
    /// What `¤` stands for.
    pub currency: String,
}

impl Default for Symbols {
    fn default() -> Self {
        Self { decimal: '.', grouping: ',', currency: "$".into() }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Affixes {
    prefix: String,
    suffix: String,
}

/// A compiled number mask, such as `#,##0.00`.
#[derive(Debug, Clone, Default)]
pub struct NumberMask {
    symbols: Symbols,
    positive: Affixes,
    negative: Affixes,
    least_whole: i32,
    /// Only counts with an exponent.
    most_whole: i32,
    least_decimals: i32,
    most_decimals: i32,
    /// Zero for no grouping.
    group: i32,
    always_point: bool,
    /// The power of ten that `%` or `‰` multiplies by.
    shift: i32,
    /// The least digits of an exponent; zero for none.
    exponent: usize,
}

impl NumberMask {
    /// Compiles a mask.
    pub fn new(pattern: &str, symbols: Symbols) -> Result<Self> {
        let mut mask = Self { symbols, ..Self::default() };
        let mut chars = pattern.chars().peekable();
        let invalid = |why| Error::row(format!("the number mask `{pattern}` {why}"));
        mask.positive.prefix = mask.affix(&mut chars, true);
        mask.read_digits(&mut chars).map_err(invalid)?;
        mask.positive.suffix = mask.affix(&mut chars, false);
        mask.negative = mask.positive.clone();
        if chars.next().is_some() && chars.peek().is_some() {
            mask.negative.prefix = mask.affix(&mut chars, true);
            mask.clone().read_digits(&mut chars).map_err(invalid)?;
            mask.negative.suffix = mask.affix(&mut chars, false);
        }
        if mask.negative == mask.positive {
            mask.negative.prefix.insert(0, '-');
        }
        Ok(mask)
    }

    fn affix(&mut self, chars: &mut Peekable<Chars<'_>>, is_prefix: bool) -> String {
        let (mut text, mut is_quoted) = (String::new(), false);
        let ends = |it: &char| *it == ';' || (is_prefix && "#0,.".contains(*it));
        while let Some(next) = chars.next_if(|it| is_quoted || !ends(it)) {
            match next {
                '\'' if chars.next_if_eq(&'\'').is_some() => text.push('\''),
                '\'' => is_quoted = !is_quoted,
                '¤' if !is_quoted => text.push_str(&self.symbols.currency),
                '%' | '‰' if !is_quoted => {
                    self.shift = if next == '%' { 2 } else { 3 };
                    text.push(next);
                }
                _ => text.push(next),
            }
        }
        text
    }

    fn read_digits(&mut self, chars: &mut Peekable<Chars<'_>>) -> Result<(), &'static str> {
        let body: String =
            std::iter::from_fn(|| chars.next_if(|it| "#0,.".contains(*it))).collect();
        let (whole, fraction) = body.split_once('.').unwrap_or((&body, ""));
        if fraction.contains('.') {
            return Err("has two decimal points");
        } else if fraction.contains(',') || whole.ends_with(',') {
            return Err("must be written with `,` to group and `.` as the point");
        }
        let count = |part: &str, digit: char| part.matches(digit).count() as i32;
        self.group = whole.rsplit_once(',').map_or(0, |(_, last)| last.len() as i32);
        self.least_whole = count(whole, '0');
        self.most_whole = self.least_whole + count(whole, '#');
        (self.least_decimals, self.most_decimals) = (count(fraction, '0'), fraction.len() as i32);
        self.always_point = body.starts_with('.') || body.ends_with('.');
        // Java takes `#.##` for `0.##`, and `.##` for `.0#`.
        if !body.contains('0') && body.contains('.') {
            *(if whole.is_empty() { &mut self.least_decimals } else { &mut self.least_whole }) = 1;
        }
        if chars.next_if_eq(&'E').is_some() {
            self.exponent = std::iter::from_fn(|| chars.next_if_eq(&'0')).count();
            if self.exponent == 0 {
                return Err("has no digits after its `E`");
            }
        }
        Ok(())
    }

    /// Adds an integer to `out`.
    pub fn write_int(&self, number: i64, out: &mut String) {
        let is_plain = self.least_whole <= 1
            && (self.group, self.least_decimals, self.shift, self.exponent) == (0, 0, 0, 0);
        if is_plain && !self.always_point {
            let affixes = if number < 0 { &self.negative } else { &self.positive };
            out.push_str(&affixes.prefix);
            out.push_str(itoa::Buffer::new().format(number.unsigned_abs()));
            out.push_str(&affixes.suffix);
        } else {
            self.write_exact(Digits::of_int(number), out);
        }
    }

    /// Adds a decimal number to `out`, and says whether it had to be rounded.
    pub fn write_exact(&self, mut number: Digits, out: &mut String) -> bool {
        number.point += self.shift;
        self.write(number.trimmed(), |_| Ordering::Equal, out)
    }

    /// Adds a float to `out`, and says whether more than its binary noise was rounded away.
    pub fn write_float(&self, number: f64, out: &mut String) -> bool {
        let number = number * 10_f64.powi(self.shift);
        let Some(digits) = Digits::of_float(number) else {
            out.push_str(&crate::double_to_string(number).replace("Infinity", "∞"));
            return false;
        };
        // The shortest digits may end in a 5 that the binary value is just above or below.
        let tie = |shortest: &Digits| {
            let exact = Digits::parse(&format!("{number:.60e}")).expect("it is finite");
            exact.digits.cmp(&shortest.digits)
        };
        let is_noisy = digits.digits.len() > f64::DIGITS as usize;
        self.write(digits, tie, out) && !is_noisy
    }

    fn write(
        &self,
        mut number: Digits,
        tie: impl FnOnce(&Digits) -> Ordering,
        out: &mut String,
    ) -> bool {
        let affixes = if number.negative { &self.negative } else { &self.positive };
        let (length, mut exponent) = (number.digits.len(), 0);
        if self.exponent > 0 && length > 0 {
            let decimals = self.most_whole + self.most_decimals - number.point;
            number = number.round(decimals, tie);
            exponent = match self.most_whole > self.least_whole.max(1) {
                true => (number.point - 1).div_euclid(self.most_whole) * self.most_whole,
                false => number.point - self.least_whole,
            };
            number.point -= exponent;
        } else {
            number = number.round(self.most_decimals, tie);
        }
        out.push_str(&affixes.prefix);
        self.write_digits(&number, out);
        if self.exponent > 0 {
            let sign = if exponent < 0 { "-" } else { "" };
            out.push_str(&format!("E{sign}{:01$}", exponent.abs(), self.exponent));
        }
        out.push_str(&affixes.suffix);
        number.digits.len() < length
    }

    fn write_digits(&self, number: &Digits, out: &mut String) {
        let decimals = number.decimals().max(self.least_decimals);
        let whole = number.point.max(self.least_whole).max(i32::from(decimals == 0));
        for power in (0..whole).rev() {
            out.push(number.digit(power));
            if self.group > 0 && power > 0 && power % self.group == 0 && self.exponent == 0 {
                out.push(self.symbols.grouping);
            }
        }
        if decimals > 0 || self.always_point {
            out.push(self.symbols.decimal);
        }
        out.extend((1..=decimals).map(|place| number.digit(-place)));
    }

    /// Reads a number at the start of `text`, and returns it with what is left.
    ///
    /// Unlike Java, it takes no grouping symbol in a place where it must be a mistaken point: `1,5`.
    pub fn parse<'a>(&self, text: &'a str) -> Option<(Digits, &'a str)> {
        let read = |affixes: &Affixes, negative| {
            let (number, rest) = self.parse_digits(text.strip_prefix(&*affixes.prefix)?)?;
            Some((Digits { negative, ..number }, rest.strip_prefix(&*affixes.suffix)?))
        };
        match read(&self.positive, false) {
            Some((number, "")) => Some((number, "")),
            partial => read(&self.negative, true).or(partial),
        }
    }

    /// A quick way for the usual case: short text of bare digits, which the mask would read alike.
    #[inline]
    pub fn parse_plain<T: std::str::FromStr>(&self, text: &str) -> Option<T> {
        let (plus, minus) = (&self.positive, &self.negative);
        let is_bare = plus.prefix.is_empty()
            && plus.suffix.is_empty()
            && minus.suffix.is_empty()
            && minus.prefix == "-";
        let is_plain =
            text.len() < 24 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'.'));
        (is_bare && is_plain && self.shift == 0 && self.symbols.decimal == '.')
            .then(|| text.parse().ok())?
    }

    #[inline]
    fn parse_digits<'a>(&self, text: &'a str) -> Option<(Digits, &'a str)> {
        let (mut number, mut is_fraction, mut has_digits) = (Digits::default(), false, false);
        let (mut rest, mut last_group) = ("", None);
        for (at, next) in text.char_indices() {
            match next {
                '0'..='9' => {
                    number.push(next as u8, is_fraction);
                    last_group = last_group.map(|digits| digits + i32::from(!is_fraction));
                    has_digits = true;
                }
                _ if !is_fraction && next == self.symbols.decimal => is_fraction = true,
                _ if !is_fraction && self.group > 0 && next == self.symbols.grouping => {
                    last_group = Some(0);
                }
                _ => {
                    rest = &text[at..];
                    break;
                }
            }
        }
        if !has_digits
            || last_group.is_some_and(|digits| digits != 3 && digits != self.group.max(2))
        {
            return None;
        }
        if let Some(after) = rest.strip_prefix('E') {
            let sign = usize::from(after.starts_with('-'));
            let length = sign + after[sign..].bytes().take_while(u8::is_ascii_digit).count();
            if let Ok(exponent) = after[..length].parse::<i16>() {
                (number.point, rest) = (number.point + i32::from(exponent), &after[length..]);
            }
        }
        number.point -= self.shift;
        Some((number.trimmed(), rest))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn written(pattern: &str, number: f64) -> String {
        let mut text = String::new();
        NumberMask::new(pattern, Symbols::default()).unwrap().write_float(number, &mut text);
        text
    }

    #[test]
    fn masks_write_as_java_does() {
        for (pattern, number, expected) in [
            ("0.00", 1.005, "1.00"),
            ("0.00", 0.125, "0.12"),
            ("0.00", 0.375, "0.38"),
            ("0.0", 0.05, "0.1"),
            ("0.00", -0.001, "-0.00"),
            ("0", 999.5, "1000"),
            ("#.##", 0.5, "0.5"),
            ("#.00", 0.5, ".50"),
            ("#", 0.0, "0"),
            ("##0.#E0", 12345.0, "12.34E3"),
            ("0.00E00", 0.0009999, "1.00E-03"),
            ("¤#,##0", -1234567.0, "-$1,234,567"),
            (" 000;-000", 7.0, " 007"),
            ("0 'o''clock'", 5.0, "5 o'clock"),
        ] {
            assert_eq!(written(pattern, number), expected, "{pattern}");
        }
    }

    #[test]
    fn a_misplaced_grouping_symbol_is_no_number() {
        let mask = NumberMask::new("#,##0.###", Symbols::default()).unwrap();
        assert_eq!(mask.parse("1,5"), None);
        assert_eq!(mask.parse("1,23,456.5 kg"), Some((Digits::parse("123456.5").unwrap(), " kg")));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn rounding_agrees_with_the_standard_library(thousandths in -99_999_999..99_999_999) {
            let number = f64::from(thousandths) / 1000.0;
            prop_assert_eq!(written("0.00", number), format!("{number:.2}"));
        }

        #[test]
        fn numbers_survive_their_text(int: i64, float in -1e12..1e12_f64) {
            let mask = NumberMask::new("#,##0.##############################", Symbols::default()).unwrap();
            let (mut whole, mut fraction) = (String::new(), String::new());
            mask.write_int(int, &mut whole);
            mask.write_float(float, &mut fraction);
            prop_assert_eq!(mask.parse(&whole).unwrap().0.to_int(), Some(int));
            prop_assert_eq!(mask.parse(&fraction).unwrap().0.to_float(), float);
        }

        #[test]
        fn no_mask_or_text_panics(pattern in "[#0,.;E'%¤a -]{0,12}", text in "[0-9,.E%a -]{0,12}", number: f64) {
            if let Ok(mask) = NumberMask::new(&pattern, Symbols::default()) {
                mask.write_float(number, &mut String::new());
                prop_assert!(mask.parse(&text).is_none_or(|(_, rest)| text.ends_with(rest)));
            }
        }
    }
}
