//! Time zones: by name, by abbreviation or as an offset.

use compact_str::format_compact;
use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use mig_core::{Error, Result, Text};

use super::moment::clock_at;

/// Abbreviations and their minutes east of UTC. One with several meanings has PHP's.
#[rustfmt::skip]
const STANDARD: &[(&str, i32)] = &[
    ("GMT", 0), ("UCT", 0), ("WET", 0), ("CET", 60), ("MET", 60), ("WAT", 60), ("EET", 120),
    ("CAT", 120), ("IST", 120), ("SAST", 120), ("EAT", 180), ("MSK", 180), ("PKT", 300),
    ("WIB", 420), ("AWST", 480), ("HKT", 480), ("WITA", 480), ("KST", 510), ("JST", 540),
    ("WIT", 540), ("ACST", 570), ("AEST", 600), ("CHST", 600), ("GST", 600), ("NZST", 720),
    ("NST", -210), ("AST", -240), ("EST", -300), ("CST", -360), ("MST", -420), ("PST", -480),
    ("AKST", -540), ("HST", -600), ("SST", -660),
];
#[rustfmt::skip]
const SUMMER: &[(&str, i32)] = &[
    ("BST", 60), ("WEST", 60), ("CEST", 120), ("MEST", 120), ("EEST", 180), ("IDT", 180),
    ("MSD", 240), ("AWDT", 540), ("ACDT", 630), ("AEDT", 660), ("NZDT", 780), ("NDT", -150),
    ("ADT", -180), ("EDT", -240), ("CDT", -300), ("MDT", -360), ("PDT", -420), ("AKDT", -480),
    ("HDT", -570),
];
/// The military zones, from UTC-12 to UTC+12.
const LETTERS: &str = "YXWVUTSRQPONZABCDEFGHIKLM";

/// A time zone. As a service of the registry it is PHP's default zone; without one, that is UTC.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Timezone {
    rules: TimeZone,
    spelling: Spelling,
}

/// How a zone was given, which decides how it is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Spelling {
    Name,
    Offset,
    Abbreviation { letters: &'static str, is_summer: bool },
}

impl Default for Timezone {
    fn default() -> Self {
        Self { rules: TimeZone::UTC, spelling: Spelling::Name }
    }
}

impl Timezone {
    /// The zone of a date given as a Unix time.
    pub(super) const ZERO_OFFSET: Self = Self { rules: TimeZone::UTC, spelling: Spelling::Offset };

    fn named(name: &str) -> Option<Self> {
        let rules = TimeZone::get(name).ok().filter(|zone| !zone.is_unknown())?;
        Some(Self { rules, spelling: Spelling::Name })
    }

    /// The zone with a name such as `Europe/Oslo`, an offset such as `+02:00`, or an abbreviation.
    pub fn parse(name: &str) -> Result<Self> {
        Self::named(name).map_or_else(|| Self::parse_in_date(name), Ok)
    }

    /// As PHP reads a zone in a date or for one: there `CET` is an offset, with no summer time.
    pub fn parse_in_date(name: &str) -> Result<Self> {
        Self::find(name).ok_or_else(|| {
            Error::config(format!("`{name}` is not a time zone such as `Europe/Oslo` or `UTC`"))
        })
    }

    pub(super) fn find(name: &str) -> Option<Self> {
        let unprefixed = name.strip_prefix("GMT").unwrap_or(name);
        if unprefixed.starts_with(['+', '-']) {
            return Self::fixed(offset_seconds(unprefixed)?, Spelling::Offset);
        }
        let listed = |table: &[(&'static str, i32)], is_summer| {
            let (letters, minutes) = table.iter().find(|one| one.0.eq_ignore_ascii_case(name))?;
            Self::fixed(minutes * 60, Spelling::Abbreviation { letters, is_summer })
        };
        if let [letter] = name.as_bytes() {
            let at = LETTERS.find(char::from(letter.to_ascii_uppercase()))?;
            return listed(&[(&LETTERS[at..=at], (at as i32 - 12) * 60)], false);
        }
        listed(STANDARD, false).or_else(|| listed(SUMMER, true)).or_else(|| Self::named(name))
    }

    fn fixed(seconds: i32, spelling: Spelling) -> Option<Self> {
        Some(Self { rules: TimeZone::fixed(Offset::from_seconds(seconds).ok()?), spelling })
    }

    /// PHP's `timezone_name_from_abbr('', $seconds, 0)`: a zone whose standard time has this offset.
    pub fn name_for_offset(seconds: i64) -> Option<&'static str> {
        #[rustfmt::skip]
        const ZONES: &[(i64, &str)] = &[
            (-660, "Pacific/Apia"), (-600, "Pacific/Honolulu"), (-540, "America/Anchorage"),
            (-480, "America/Los_Angeles"), (-420, "America/Denver"), (-360, "America/Chicago"),
            (-300, "America/New_York"), (-270, "America/Caracas"), (-240, "America/Halifax"),
            (-180, "America/Sao_Paulo"), (-60, "Atlantic/Azores"),
            (0, "Europe/London"), (60, "Europe/Paris"), (120, "Europe/Helsinki"), (180, "Europe/Moscow"),
            (240, "Asia/Dubai"), (300, "Asia/Karachi"), (330, "Asia/Kolkata"),
            (345, "Asia/Katmandu"), (420, "Asia/Krasnoyarsk"), (480, "Asia/Shanghai"),
            (540, "Asia/Tokyo"), (600, "Australia/Melbourne"), (720, "Pacific/Auckland"),
        ];
        ZONES.iter().find(|(minutes, _)| minutes * 60 == seconds).map(|(_, name)| *name)
    }

    /// The zone's rules, for date arithmetic outside this crate.
    pub fn rules(&self) -> &TimeZone {
        &self.rules
    }

    pub(super) fn is_fixed(&self) -> bool {
        self.rules.to_fixed_offset().is_ok()
    }

    /// Seconds east of UTC at a Unix time.
    pub(super) fn offset_at(&self, unix: i64) -> i64 {
        self.rules.to_offset(nearest_timestamp(unix)).seconds().into()
    }

    /// The offset of a clock that shows `local`, in seconds from 1970.
    pub(super) fn offset_of_clock(&self, local: i64) -> Option<i64> {
        Some(match self.rules.to_ambiguous_timestamp(clock_at(local)?).offset() {
            AmbiguousOffset::Unambiguous { offset }
            | AmbiguousOffset::Gap { before: offset, .. } => offset.seconds().into(),
            // PHP takes the first of a repeated hour west of Greenwich, and the second east of it.
            AmbiguousOffset::Fold { .. } => self.offset_at(local - self.offset_at(local)),
        })
    }

    /// What the letter `e` writes.
    pub(super) fn name(&self) -> Text {
        match self.spelling {
            Spelling::Name => self.rules.iana_name().unwrap_or_default().into(),
            Spelling::Offset => offset_text(self.offset_at(0), ":"),
            Spelling::Abbreviation { letters, .. } => letters.into(),
        }
    }

    /// What the letters `T` and `I` write.
    pub(super) fn season_at(&self, unix: i64) -> (Text, bool) {
        match self.spelling {
            Spelling::Abbreviation { letters, is_summer } => (letters.into(), is_summer),
            Spelling::Offset => {
                (format_compact!("GMT{}", offset_text(self.offset_at(0), "")), false)
            }
            Spelling::Name => {
                let season = self.rules.to_offset_info(nearest_timestamp(unix));
                (season.abbreviation().into(), season.dst().is_dst())
            }
        }
    }
}

/// jiff's timestamps end a day before `9999-12-31`, which is a common way to write "never".
fn nearest_timestamp(unix: i64) -> Timestamp {
    Timestamp::from_second(unix).unwrap_or(if unix < 0 { Timestamp::MIN } else { Timestamp::MAX })
}

pub(super) fn offset_text(seconds: i64, separator: &str) -> Text {
    let (sign, minutes) = (if seconds < 0 { '-' } else { '+' }, seconds.abs() / 60);
    format_compact!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60)
}

/// Reads `+2`, `-0530`, `+05:30` or `+05:30:15`.
fn offset_seconds(text: &str) -> Option<i32> {
    let (sign, digits) = text.split_at(1);
    if !digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b':') {
        return None;
    }
    let number = |part: &str| part.parse::<i32>().ok().filter(|_| part.len() <= 2);
    let seconds = match (digits.contains(':'), digits.len()) {
        (false, 3 | 4) => digits.parse().map(|n: i32| n / 100 * 3600 + n % 100 * 60).ok()?,
        (false, 6) => {
            number(&digits[..2])? * 3600 + number(&digits[2..4])? * 60 + number(&digits[4..])?
        }
        _ => {
            let parts = digits.splitn(3, ':').zip([3600, 60, 1]);
            parts.map(|(part, unit)| Some(number(part)? * unit)).sum::<Option<i32>>()?
        }
    };
    Some(if sign == "-" { -seconds } else { seconds })
}
