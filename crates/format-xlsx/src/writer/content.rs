//! What a cell holds for a value.

use std::borrow::Cow;
use std::io::Write;

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time, date};
use mig_core::{Error, Result, Value};

use super::parts::Style;
use super::sheet::add;

/// Excel keeps this many digits of a number.
const MOST_DIGITS: usize = 15;
/// In UTF-16 units.
const LONGEST_TEXT: usize = 32_767;
const DAY_ZERO: DateTime = date(1899, 12, 30).at(0, 0, 0, 0);
/// Programs disagree about earlier days, as Excel takes 1900 for a leap year.
const FIRST_SAFE_DAY: DateTime = date(1900, 3, 1).at(0, 0, 0, 0);

pub(super) enum Content<'a> {
    Flag(bool),
    Number(&'a Value),
    /// With the place of its style. A date is its days since day zero.
    Styled(f64, usize),
    Text(Cow<'a, str>),
}

impl<'a> Content<'a> {
    pub fn of(value: &'a Value) -> Self {
        let number = |is_exact: bool| is_exact.then_some(Self::Number(value));
        let is_plain = |float: f64| float.to_bits() == 0 || (1e-307..1e308).contains(&float.abs());
        let exact = match value {
            Value::Text(text) | Value::Json(text) => return Self::Text(text.as_str().into()),
            Value::Bool(flag) => Some(Self::Flag(*flag)),
            Value::Int(int) => number(int.unsigned_abs() < 10_u64.pow(MOST_DIGITS as u32)),
            Value::Float(float) => number(is_plain(*float)),
            Value::Float32(float) => number(is_plain((*float).into())),
            Value::Decimal(decimal) => {
                let (whole, fraction) = decimal.significant();
                number(whole.len() + fraction.len() <= MOST_DIGITS)
            }
            Value::Date(day) => Self::moment((*day).into(), Style::Date),
            Value::Timestamp(reading) => Self::moment(*reading, Style::Timestamp),
            Value::Time(time) => Self::serial(time.duration_since(Time::midnight()), Style::Time),
            _ => None,
        };
        exact.unwrap_or_else(|| Self::Text(value.to_string().into()))
    }

    fn moment(reading: DateTime, style: Style) -> Option<Self> {
        Self::serial(reading.duration_since(DAY_ZERO), style).filter(|_| reading >= FIRST_SAFE_DAY)
    }

    fn serial(since: SignedDuration, style: Style) -> Option<Self> {
        let days = since.as_millis() as f64 / 86_400_000.0;
        (since.subsec_nanos() % 1_000_000 == 0).then_some(Self::Styled(days, style as usize))
    }

    /// Adds the rest of a `<c>` whose start tag is still open.
    pub fn write(self, out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Flag(flag) => write!(out, r#" t="b"><v>{}</v></c>"#, u8::from(flag))?,
            Self::Number(number) => write!(out, "><v>{number}</v></c>")?,
            Self::Styled(number, style) => {
                if style > 0 {
                    add(out, [r#" s=""#, itoa::Buffer::new().format(style), "\""]);
                }
                add(
                    out,
                    ["><v>", zmij::Buffer::new().format(number).trim_end_matches(".0"), "</v></c>"],
                );
            }
            Self::Text(text) => {
                if text.len() > LONGEST_TEXT && text.encode_utf16().count() > LONGEST_TEXT {
                    return Err(Error::row(format!(
                        "a cell holds at most {LONGEST_TEXT} characters"
                    )));
                } else if text.starts_with(['=', '+', '-', '@']) {
                    write!(out, r#" s="{}""#, Style::NoFormula as u8)?;
                }
                out.extend(br#" t="inlineStr"><is><t xml:space="preserve">"#);
                escape(&text, out)?;
                out.extend(b"</t></is></c>");
            }
        }
        Ok(())
    }
}

/// What XML cannot hold is written `_x0000_`, so text of that form has its first `_` escaped.
fn escape(text: &str, out: &mut Vec<u8>) -> Result<()> {
    let mut plain = 0;
    for (at, character) in text.char_indices() {
        let entity = match character {
            '&' => Some("&amp;"),
            '<' => Some("&lt;"),
            '>' => Some("&gt;"),
            '_' if starts_like_escape(&text.as_bytes()[at..]) => None,
            '\t' | '\n' | ' '..='\u{fffd}' | '\u{10000}'.. => continue,
            _ => None,
        };
        out.extend(&text.as_bytes()[plain..at]);
        plain = at + character.len_utf8();
        match entity {
            Some(entity) => out.extend(entity.as_bytes()),
            None => write!(out, "_x{:04X}_", u32::from(character))?,
        }
    }
    out.extend(&text.as_bytes()[plain..]);
    Ok(())
}

fn starts_like_escape(text: &[u8]) -> bool {
    text.starts_with(b"_x") && text.get(2..6).is_some_and(|it| it.iter().all(u8::is_ascii_hexdigit))
}
