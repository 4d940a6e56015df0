//! `java.text.SimpleDateFormat`, on the Gregorian calendar throughout.

mod parse;
mod write;

use jiff::civil::Date;
use mig_core::{Error, Result};

pub use parse::ParsedDate;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const DAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

#[derive(Debug, Clone)]
enum Part {
    Literal(char),
    /// A letter, and how often it stands there.
    Letter(char, usize),
}

impl Part {
    fn is_numeric(&self) -> bool {
        match *self {
            Self::Letter('M' | 'L', count) => count < 3,
            Self::Letter(letter, _) => !"GEazZX".contains(letter),
            Self::Literal(_) => false,
        }
    }
}

/// A compiled date mask, such as `yyyy-MM-dd`.
///
/// Up to three `S` count milliseconds, as in Java. More are the digits of a fraction, as in Kettle.
#[derive(Debug, Clone)]
pub struct DateMask(Vec<Part>);

impl DateMask {
    /// Compiles a mask.
    pub fn new(pattern: &str) -> Result<Self> {
        let (mut parts, mut is_quoted) = (Vec::new(), false);
        let mut chars = pattern.chars().peekable();
        while let Some(next) = chars.next() {
            match next {
                '\'' if chars.next_if_eq(&'\'').is_some() => parts.push(Part::Literal('\'')),
                '\'' => is_quoted = !is_quoted,
                _ if is_quoted || !next.is_ascii_alphabetic() => parts.push(Part::Literal(next)),
                _ if "GyYMLwWDdFEuaHkKhmsSzZX".contains(next) => {
                    let repeats = std::iter::from_fn(|| chars.next_if_eq(&next)).count();
                    parts.push(Part::Letter(next, repeats + 1));
                }
                _ => {
                    let cause = format!("`{next}` means nothing in the date mask `{pattern}`");
                    return Err(
                        Error::row(cause).with_hint("put letters that are text in 'quotes'")
                    );
                }
            }
        }
        Ok(Self(parts))
    }

    /// Whether it has words, which differ between languages.
    pub fn has_names(&self) -> bool {
        self.0
            .iter()
            .any(|part| matches!(part, Part::Letter('E', _) | Part::Letter('M' | 'L', 3..)))
    }
}

/// The year that a date's week belongs to, and its number there. Weeks start on Sunday, and the
/// first is the one with 1 January.
pub fn us_week(date: Date) -> (i16, i16) {
    let saturday = date.day_of_year() + 6 - i16::from(date.weekday().to_sunday_zero_offset());
    match saturday > date.days_in_year() {
        true => (date.year() + 1, 1),
        false => (date.year(), (saturday + 6) / 7),
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::{DateTime, datetime};
    use jiff::tz::TimeZone;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parsed(pattern: &str, text: &str) -> Option<String> {
        let found = DateMask::new(pattern).unwrap().parse(text).ok()?;
        Some(format!("{}{}", found.reading, if found.is_rolled { " rolled" } else { "" }))
    }

    #[test]
    fn masks_read_as_java_does() {
        for (pattern, text, expected) in [
            ("yyyyMMddHHmm", "202301050607", Some("2023-01-05T06:07:00")),
            ("d MMM yyyy h:mm a", "5 march 2023 12:30 am", Some("2023-03-05T00:30:00")),
            ("dd/MM/yy", "1/2/99", Some("1999-02-01T00:00:00")),
            ("ss.SSS", "01.5", Some("1970-01-01T00:00:01.005")),
            ("ss.SSSSSS", "01.5", Some("1970-01-01T00:00:01.5")),
            ("yyyy-DDD", "2024-060", Some("2024-02-29T00:00:00")),
            ("YYYY-ww", "2025-01", Some("2024-12-29T00:00:00")),
            ("yyyy-MM-dd", "2023-02-31", Some("2023-03-03T00:00:00 rolled")),
            ("yyyy-MM-dd", "23-01-05", None),
            ("yyyy-MM-dd", "2023/01/05", None),
        ] {
            assert_eq!(parsed(pattern, text).as_deref(), expected, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_reading_survives_its_text(millis in 0..250_000_000_000_000_i64) {
            let reading: DateTime = datetime(1000, 1, 1, 0, 0, 0, 0) + jiff::SignedDuration::from_millis(millis);
            let mask = DateMask::new("EEEE, d MMMM yyyy 'at' hh:mm:ss.SSS a XXX").unwrap();
            let mut text = String::new();
            mask.write(reading, &TimeZone::UTC, &mut text);
            let found = mask.parse(&text).unwrap();
            prop_assert_eq!((found.reading, found.offset, found.is_rolled), (reading, Some(0), false));
        }

        #[test]
        fn no_mask_or_text_panics(pattern in "[GyYMwWDdFEuaHkKhmsSzZX' -]{0,12}", text in "[0-9aZé: +-]{0,24}") {
            let mask = DateMask::new(&pattern).unwrap();
            if let Ok(found) = mask.parse(&text) {
                mask.write(found.reading, &TimeZone::UTC, &mut String::new());
                prop_assert!(text.ends_with(found.rest));
            }
        }
    }
}
