//! Values to text and back, by a field's masks.

use std::borrow::Cow;
use std::sync::OnceLock;

use jiff::tz::TimeZone;
use mig_core::{Decimal, Error, Instant, Result, Value};
use mig_java::{DateMask, Digits, NumberMask, Symbols};

use crate::{Context, Field, Kind, Losses};

/// The default masks for writing each class of number, and for reading any.
const NUMBER_MASKS: [&str; 4] =
    ["####0", "####0.0#########", "######0.0###################", "#,##0.###"];
const DATE_MASKS: [&str; 2] = ["yyyy/MM/dd HH:mm:ss.SSS", "yyyy/MM/dd HH:mm:ss.SSSSSSSSS"];
/// From this length on, Kettle takes text for unbounded.
const UNBOUNDED: i64 = 9_999_999;

/// A field with its masks compiled. It goes by what a value is, whatever the field declares.
#[derive(Clone)]
pub struct Format {
    /// The field.
    pub field: Field,
    pub(crate) zone: TimeZone,
    pub(crate) losses: Losses,
    keeps_empty: bool,
    numbers: [OnceLock<Result<NumberMask>>; 4],
    dates: [OnceLock<Result<DateMask>>; 2],
}

impl Context {
    /// The format of a field in this step.
    pub fn format(&self, field: &Field) -> Format {
        let (numbers, dates) = Default::default();
        let (zone, losses) = (self.zone().clone(), self.losses.clone());
        Format { field: field.clone(), zone, losses, keeps_empty: self.keeps_empty, numbers, dates }
    }

    /// The format of each field.
    pub fn formats(&self, fields: &[Field]) -> Vec<Format> {
        fields.iter().map(|field| self.format(field)).collect()
    }
}

impl Format {
    /// The zone that dates are in.
    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    /// The width that text output gives its strings, if any.
    pub fn width(&self) -> Option<usize> {
        (1..UNBOUNDED).contains(&self.field.length).then_some(self.field.length as usize)
    }

    /// Whether Kettle takes this for null, as it does the empty string unless told otherwise.
    #[inline]
    pub fn is_null(&self, value: &Value) -> bool {
        match value {
            Value::Text(text) => text.is_empty() && !self.keeps_empty,
            other => other.is_null(),
        }
    }

    /// An error about a value of this field. Error hops read the field's name from its start.
    #[cold]
    pub fn blame(&self, cause: impl std::fmt::Display) -> Error {
        Error::row(format!("`{}`: {cause}", self.field.name))
    }

    /// Counts a value of this field that was changed as Kettle would, without a word.
    #[cold]
    pub fn lose(&self, what: &'static str) {
        self.losses.note(&self.field.name, what);
    }

    #[inline]
    fn number_mask(&self, class: usize) -> Result<&NumberMask> {
        let compile = || {
            let (field, usual) = (&self.field, Symbols::default());
            let symbols = Symbols {
                decimal: field.decimal.chars().next().unwrap_or(usual.decimal),
                grouping: field.grouping.chars().next().unwrap_or(usual.grouping),
                currency: if field.currency.is_empty() {
                    usual.currency
                } else {
                    field.currency.clone()
                },
            };
            let pattern = match self.width().filter(|_| class < 3) {
                _ if !field.mask.is_empty() => field.mask.clone(),
                Some(length) => padded_mask(class, length, field.precision),
                None => NUMBER_MASKS[class].into(),
            };
            NumberMask::new(&pattern, symbols)
        };
        self.numbers[class].get_or_init(compile).as_ref().map_err(|error| self.blame(error))
    }

    fn date_pattern(&self, kind: Kind) -> &str {
        if self.field.mask.is_empty() {
            DATE_MASKS[usize::from(kind == Kind::Timestamp)]
        } else {
            &self.field.mask
        }
    }

    #[inline]
    fn date_mask(&self, kind: Kind) -> Result<&DateMask> {
        let mask = self.dates[usize::from(kind == Kind::Timestamp)]
            .get_or_init(|| DateMask::new(self.date_pattern(kind)));
        mask.as_ref().map_err(|error| self.blame(error))
    }

    /// Adds a value's text to `out`, and says whether a number had to be rounded.
    #[inline]
    pub fn write(&self, value: &Value, out: &mut String) -> Result<bool> {
        match value {
            Value::Null => {}
            Value::Text(text) | Value::Json(text) => out.push_str(text),
            Value::Int(number) => self.number_mask(0)?.write_int(*number, out),
            Value::Float(number) => return Ok(self.number_mask(1)?.write_float(*number, out)),
            Value::Decimal(number) => {
                let digits = Digits::parse(number.as_str()).expect("a decimal is digits");
                return Ok(self.number_mask(2)?.write_exact(digits, out));
            }
            Value::Bool(flag) => {
                let words = if self.field.length >= 3 { ["false", "true"] } else { ["N", "Y"] };
                out.push_str(words[usize::from(*flag)]);
            }
            Value::Bytes(bytes) => out.push_str(
                str::from_utf8(bytes).map_err(|_| self.blame("its bytes are not UTF-8"))?,
            ),
            Value::Date(_) | Value::Time(_) | Value::Timestamp(_) | Value::Instant(_) => {
                let zone = self.field.zone.as_ref().unwrap_or(&self.zone);
                let reading = match &self.field.zone {
                    Some(zone) => zone.to_datetime(self.moment(value)?),
                    None => self.reading(value)?,
                };
                self.date_mask(self.field.kind)?.write(reading, zone, out);
            }
            other => out.push_str(&other.to_string()),
        }
        Ok(false)
    }

    /// A value's text. That of null is empty.
    #[inline]
    pub fn text<'a>(&self, value: &'a Value) -> Result<Cow<'a, str>> {
        if let Value::Text(text) = value {
            return Ok(text.as_str().into());
        }
        let mut text = String::new();
        self.write(value, &mut text).map(|_| text.into())
    }

    /// Reads a cell of a file, or a setting, as the field's own type. Blanks are no number or date.
    #[inline]
    pub fn read(&self, text: &str) -> Result<Value> {
        match self.field.kind {
            Kind::String | Kind::None => Ok(self.string(self.field.trim.apply(text))),
            _ if text.trim_ascii_start().is_empty() => Ok(Value::Null),
            kind => self.parse(text, kind),
        }
    }

    /// Text as a value, which is null if it is empty and that is the same.
    #[inline]
    pub fn string(&self, text: &str) -> Value {
        if text.is_empty() && !self.keeps_empty { Value::Null } else { text.into() }
    }

    /// Reads text as a type.
    #[inline]
    pub fn parse(&self, text: &str, kind: Kind) -> Result<Value> {
        let trimmed = self.field.trim.apply(text);
        match kind {
            Kind::None | Kind::String => Ok(text.into()),
            _ if trimmed.is_empty() => Ok(Value::Null),
            Kind::Binary => Ok(Value::Bytes(text.into())),
            Kind::Boolean => Ok(self.parse_flag(trimmed).into()),
            Kind::Date | Kind::Timestamp => self.parse_date(trimmed, kind),
            Kind::Integer | Kind::Number | Kind::BigNumber => self.parse_number(trimmed, kind),
        }
    }

    fn parse_flag(&self, text: &str) -> bool {
        let is_one_of = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        let is_true = is_one_of(&["Y", "YES", "TRUE", "1"]);
        if !is_true && !is_one_of(&["N", "NO", "FALSE", "F", "0"]) {
            self.lose("text that is neither true nor false was taken for false");
        }
        is_true
    }

    #[inline]
    fn parse_number(&self, text: &str, kind: Kind) -> Result<Value> {
        let unfit = |why: &str| self.blame(format_args!("{} {why}", Value::from(text).brief()));
        let mask = self.number_mask(3)?;
        match kind {
            Kind::Integer if let Some(number) = mask.parse_plain(text) => {
                return Ok(Value::Int(number));
            }
            Kind::Number if let Some(number) = mask.parse_plain(text) => {
                return Ok(Value::Float(number));
            }
            _ => {}
        }
        let digits = match mask.parse(text) {
            Some((digits, "")) => digits,
            Some((digits, _)) if self.field.lenient_number => digits,
            _ if self.field.mask.is_empty() => return Err(unfit("is not a number")),
            _ => return Err(unfit(&format!("is not a number of the form {}", self.field.mask))),
        };
        let number = match kind {
            Kind::Integer if digits.decimals() > 0 => return Err(unfit("is not a whole number")),
            Kind::Integer => digits.to_int().map(Value::Int),
            Kind::Number => Some(digits.to_float()).filter(|it| it.is_finite()).map(Value::Float),
            _ => Decimal::parse(&digits.to_scientific()).map(Value::Decimal),
        };
        number.ok_or_else(|| unfit("is out of range"))
    }

    #[inline]
    fn parse_date(&self, text: &str, kind: Kind) -> Result<Value> {
        let unfit = |why: &str| {
            let (shown, mask) = (Value::from(text).brief(), self.date_pattern(kind));
            self.blame(format_args!("{shown} is not a date of the form {mask}: it {why}"))
        };
        let found = self.date_mask(kind)?.parse(text).map_err(unfit)?;
        match (found.is_rolled, self.field.lenient_date) {
            (true, false) => return Err(unfit("has a part that is out of range")),
            (true, true) => self.lose("a date that does not exist was moved to one that does"),
            _ => {}
        }
        if found.rest.bytes().any(|byte| !b" 0:.T".contains(&byte)) {
            self.lose("text after the end of the date mask was dropped");
        }
        let offset = found.offset.or_else(|| {
            Some(
                self.field.zone.as_ref()?.to_zoned_datetime(found.reading).ok()?.offset().seconds(),
            )
        });
        Ok(match offset {
            Some(offset) => Value::Instant(Instant { local: found.reading, offset }),
            None => Value::Timestamp(found.reading),
        })
    }
}

/// A number with a length and no mask is padded with zeros, after a place for its sign.
fn padded_mask(class: usize, length: usize, precision: i64) -> String {
    let zeros = |count: usize| "0".repeat(count.min(400));
    let digits = match usize::try_from(precision) {
        _ if class == 0 => zeros(length),
        Ok(decimals) if decimals <= length => {
            format!("{}.{}", zeros(length - decimals), zeros(decimals))
        }
        Ok(_) => zeros(length + 1),
        Err(_) => format!("{}.00", zeros(length)),
    };
    format!(" {digits};-{digits}")
}
