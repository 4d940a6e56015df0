//! The notations that `strtotime()` knows. At each place the longest match wins, then the first.

use std::cell::RefCell;
use std::sync::LazyLock;

use pcre2::bytes::{CaptureLocations, Regex, RegexBuilder};

/// The parts of notations. A group's one-letter name says what [`Token::get`] finds in it.
#[rustfmt::skip]
const PARTS: &[(&str, &str)] = &[
    ("{time12}", r"{h12}(?:[:.]{ii}|[:.]{i}[:.]{ss})?[ \t]*{am}"),
    ("{time}", r"t?{h}[:.]{i}(?:[:.]{s}(?:\.\d+)?)?"),
    ("{month day}", r"{month}[ .\t-]*{d}(?:[,.stndrh\t ]+|$)"),
    ("{last zone}", r"(?<e>Z|GMT|UTC|[+-][01]\d:?[0-5]\d)$"),
    ("{y}", r"(?<y>\d{1,4})"),
    ("{yy}", r"(?<y>\d\d)"),
    ("{yyyy}", r"(?<y>\d{4})"),
    ("{m}", r"(?<m>1[0-2]|0?\d)"),
    ("{mm}", r"(?<m>1[0-2]|0\d)"),
    ("{month}", "(?<M>january|february|march|april|june|july|august|september|october|november|\
        december|{short months}|(?-i:VI{0,3}|XI{0,2}|I[VX]|I{1,3}))"),
    ("{mon}", "(?<M>{short months})"),
    ("{short months}", "jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec"),
    ("{d}", r"(?<d>3[01]|[0-2]?\d)(?-i:st|nd|rd|th)?"),
    ("{dd}", r"(?<d>3[01]|[0-2]\d)"),
    ("{h}", r"(?<h>2[0-4]|[01]?\d)"),
    ("{hh}", r"(?<h>2[0-4]|[01]\d)"),
    ("{h12}", "(?<h>1[0-2]|0?[1-9])"),
    ("{i}", r"(?<i>[0-5]?\d)"),
    ("{ii}", r"(?<i>[0-5]\d)"),
    ("{s}", r"(?<s>60|[0-5]?\d)"),
    ("{ss}", r"(?<s>60|[0-5]\d)"),
    ("{am}", r"(?<a>[ap])\.?m\.?(?:[\t ]|$)"),
    ("{count}", "(?<o>first|second|third|fourth|fifth|sixth|seventh|eighth?|ninth|tenth|eleventh|\
        twelfth|next|last|previous|this)"),
    ("{unit}", "(?<u>(?:second|sec|minute|min|hour|day|weekday|week|forth?night|month|year)s?|\
        {weekday})"),
    ("{weekday}", "(?:sun|mon|tues|wednes|thurs|fri|satur)days?|sun|mon|tues?|wed(?:nes)?|\
        thu(?:rs?)?|fri|sat"),
];

/// What a notation says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Parts of a date or a time.
    Absolute,
    /// Four digits: a time, or a year if there already is a time.
    FourDigits,
    Unix,
    Keyword,
    Weekday,
    /// A number of units to move by.
    Offset,
    /// A day such as the "last Friday of" a month.
    WeekdayOfMonth,
    Zone,
}

#[rustfmt::skip]
const NOTATIONS: &[(Kind, &str)] = &[
    // ISO 8601 and RFC 2822 come first, and whole, so that they need no other match.
    (Kind::Absolute, r"{yyyy}-{mm}-{dd}(?:[t ]{hh}:{ii}:{ss}(?:\.\d+)?(?:{last zone})?)?"),
    (Kind::Absolute, "(?<u>{weekday}), {d} {mon} {yyyy} {hh}:{ii}:{ss} {last zone}"),
    (Kind::Keyword, "(?<k>now|noon|midnight|today|tomorrow|yesterday|ago|(?:first|last) day of)"),
    (Kind::Unix, r"@(?<n>-?\d+)(?<f>\.\d{0,6})?"),
    (Kind::WeekdayOfMonth, r"{count}[ \t]+(?<u>{weekday})[ \t]+of"),
    (Kind::Absolute, "{time12}"),
    (Kind::Absolute, r"{h12}:{ii}:{ss}[:.]\d+{am}"),
    (Kind::Absolute, "{time}"),
    (Kind::Absolute, "t{h}"),
    (Kind::FourDigits, "t?{hh}{ii}"),
    (Kind::Absolute, "t?{hh}{ii}{ss}"),
    (Kind::Absolute, "{m}/{d}(?:/{y})?"),
    (Kind::Absolute, r"(?<y>[+-]\d{4})-{mm}-{dd}"),
    (Kind::Absolute, "{yyyy}/(?:{mm}/{dd}/|{m}/{d})"),
    (Kind::Absolute, "{yyyy}-{m}"),
    (Kind::Absolute, "{y}-{m}-{d}"),
    (Kind::Absolute, r"{d}[ \t.-]*{month}[ .-]*{y}"),
    (Kind::Absolute, r"{d}[.\t-]{m}[.-]{yyyy}"),
    (Kind::Absolute, r"{d}[.\t]{m}\.{yy}"),
    (Kind::Absolute, r"{month}[ .\t-]*{yyyy}"),
    (Kind::Absolute, r"{yyyy}[ .\t-]*{month}"),
    (Kind::Absolute, r"{month}[ .\t-]*{d}[,.stndrh\t ]+{y}"),
    (Kind::Absolute, "{month day}"),
    (Kind::Absolute, r"{d}[ .\t-]*{month}"),
    (Kind::Absolute, "{yyyy}{mm}{dd}(?:t{h}(?::{ii}:{ss}|{ii}{ss}))?"),
    (Kind::Absolute, "{yyyy}:{mm}:{dd} {hh}:{ii}:{ss}"),
    (Kind::Absolute, r"{yyyy}[.-]?(?<z>00[1-9]|0[1-9]\d|[12]\d\d|3[0-5]\d|36[0-6])"),
    (Kind::Absolute, r"{yyyy}-?(?-i:W)(?<W>0[1-9]|[1-4]\d|5[0-3])(?:-?(?<N>[0-7]))?"),
    (Kind::Absolute, "{mon}-{dd}-{y}"),
    (Kind::Absolute, "{y}-{mon}-{dd}"),
    (Kind::Absolute, r"{d}/{mon}/{yyyy}:{hh}:{ii}:{ss}(?=[ \t]+(?:GMT)?[+-]\d)"),
    (Kind::Absolute, "{yyyy}"),
    (Kind::Weekday, "(?<u>{weekday})"),
    (Kind::Offset, r"{count}[ \t]+{unit}"),
    (Kind::Absolute, "{month}"),
    (Kind::Zone, r"(?<e>(?-i:GMT)?[+-](?:\d\d:?[0-5]\d:?[0-5]\d|(?:2[0-4]|[01]?\d)(?::?[0-5]?\d)?))"),
    (Kind::Zone, r"(?<e>(?-i:[A-Z][a-z]+)(?:[_/-][a-z]+)+)|\(?(?<e>[a-z]{1,6})\)?"),
    (Kind::Absolute, r"{month day}(?=\d+[:.]){time12}"),
    (Kind::Absolute, "{month day}{time}"),
    (Kind::Offset, r"(?<g>[+-]*)[ \t]*(?<n>\d{1,13})[ \t]*{unit}"),
];

static COMPILED: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let compile = |(_, notation): &(Kind, &str)| {
        let expand = |pattern: String, (name, part): &(&str, &str)| pattern.replace(name, part);
        let pattern = PARTS.iter().fold(format!("(?iJ)^(?:{notation})"), expand);
        RegexBuilder::new().jit_if_available(true).build(&pattern).expect("the grammar compiles")
    };
    NOTATIONS.iter().map(compile).collect()
});

/// One notation found in a text.
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    groups: Vec<(u8, &'a str)>,
}

impl<'a> Token<'a> {
    /// The notation that `text` starts with.
    pub(super) fn first(text: &'a str) -> Option<Self> {
        thread_local! {
            static LOCATIONS: RefCell<Vec<CaptureLocations>> =
                RefCell::new(COMPILED.iter().map(Regex::capture_locations).collect());
        }
        LOCATIONS.with_borrow_mut(|locations| {
            let (mut best, mut length) = (None, 0);
            for (index, regex) in COMPILED.iter().enumerate() {
                let found = regex.captures_read(&mut locations[index], text.as_bytes()).ok()?;
                if let Some(found) = found.filter(|found| found.end() > length) {
                    (best, length) = (Some(index), found.end());
                }
                // No other notation can outdo a whole text, or an ISO date with its time.
                if length == text.len() || index == 0 && length > "2000-01-01".len() {
                    break;
                }
            }
            let best = best?;
            let names = COMPILED[best].capture_names().iter().enumerate();
            let groups = names.filter_map(|(group, name)| {
                let (start, end) = locations[best].get(group)?;
                Some((name.as_ref()?.as_bytes()[0], &text[start..end]))
            });
            Some(Self { kind: NOTATIONS[best].0, text: &text[..length], groups: groups.collect() })
        })
    }

    pub(super) fn get(&self, name: u8) -> Option<&'a str> {
        self.groups.iter().find(|group| group.0 == name).map(|group| group.1)
    }

    pub(super) fn number(&self, name: u8) -> Option<i64> {
        self.get(name)?.parse().ok()
    }
}
