//! What a field's values are, and how each is written so that Solr keeps it exactly.

use std::borrow::Cow;
use std::cmp::Ordering;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use mig_core::{Error, Result, Type, Value};

use crate::json;

/// The sort of value that a field holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Text that is indexed whole.
    String,
    /// Text that is analysed.
    Text,
    /// True or false.
    Bool,
    /// An integer of this many bits.
    Int(u8),
    /// A single-precision float.
    Float,
    /// A double-precision float.
    Double,
    /// A moment, to the millisecond.
    Date,
    /// Bytes, written in Base64.
    Binary,
    /// A list of numbers that is one value.
    Vector,
    /// A value that Solr indexes as several fields.
    Compound,
    /// Anything else. Solr is left to judge it.
    Other,
}

impl Kind {
    pub(super) fn of_class(class: &str) -> Self {
        match class {
            "StrField" | "UUIDField" => Self::String,
            "TextField" | "SortableTextField" => Self::Text,
            "BoolField" => Self::Bool,
            "IntPointField" | "TrieIntField" => Self::Int(32),
            "LongPointField" | "TrieLongField" => Self::Int(64),
            "FloatPointField" | "TrieFloatField" => Self::Float,
            "DoublePointField" | "TrieDoubleField" => Self::Double,
            "DatePointField" | "TrieDateField" => Self::Date,
            "BinaryField" => Self::Binary,
            "DenseVectorField" => Self::Vector,
            "PointType" | "LatLonType" | "BBoxField" | "CurrencyField" | "CurrencyFieldType" => {
                Self::Compound
            }
            _ => Self::Other,
        }
    }

    pub(crate) fn is_primitive(self) -> bool {
        use Kind::*;
        matches!(self, String | Bool | Int(_) | Float | Double | Date)
    }

    /// The toolkit's type for one value.
    pub fn ty(self) -> Type {
        match self {
            Self::Bool => Type::Bool,
            Self::Int(bits) => Type::Int { bits, unsigned: false },
            Self::Float => Type::Float32,
            Self::Double => Type::Float,
            Self::Date => Type::Instant(3),
            Self::Binary => Type::Bytes(None),
            Self::Vector => Type::List(Type::Float32.into()),
            Self::String | Self::Text | Self::Compound | Self::Other => Type::Text(None),
        }
    }

    /// How the index orders two keys of this kind, where that is known.
    pub fn order(self, a: &str, b: &str) -> Option<Ordering> {
        match self {
            Self::String => Some(a.cmp(b)),
            Self::Int(_) => Some(a.parse::<i64>().ok()?.cmp(&b.parse().ok()?)),
            _ => None,
        }
    }

    /// A JSON scalar in a form that Solr stores exactly. Solr itself would cut a fraction off an
    /// integer, wrap a long into an int, and take any unknown word for false.
    pub(crate) fn admit(self, written: &str) -> Result<Cow<'_, str>> {
        let is_string = written.starts_with('"');
        let is_plain = match self {
            Self::String | Self::Text if !is_string && written != "null" => {
                return Ok(json::string(written).into());
            }
            Self::Bool => matches!(written, "true" | "false"),
            Self::Int(32) => written.parse::<i32>().is_ok(),
            Self::Int(_) => written.parse::<i64>().is_ok(),
            Self::Float => is_short_fraction(written, f32::DIGITS),
            Self::Double => is_short_fraction(written, f64::DIGITS),
            Self::Date => is_solr_date(written),
            _ => true,
        };
        if is_plain || written == "null" {
            return Ok(written.into());
        }
        Ok(self.write(self.read(written))?.into())
    }

    /// One spelling for each value, so that equal values have equal text.
    pub fn canonical(self, written: &str) -> Cow<'_, str> {
        let is_parsed = !matches!(self, Self::String | Self::Text | Self::Compound | Self::Other);
        let kind = if self == Self::Vector { Self::Float } else { self };
        let rewritten = is_parsed.then(|| kind.write(kind.read(written)).ok()).flatten();
        rewritten.map_or_else(|| json::text(written), |it| json::text(&it).into_owned().into())
    }

    /// The value that a JSON scalar stands for. What [`Value`] cannot hold stays text.
    pub fn read(self, written: &str) -> Value {
        let text = json::text(written);
        let mut value = match self {
            Self::Binary if let Ok(bytes) = BASE64_STANDARD.decode(&*text) => Value::Bytes(bytes),
            _ => Value::from(&*text),
        };
        if self != Self::Binary {
            // A misfit is left as it is, and fails wherever it is written.
            let _ = self.ty().fit(&mut value);
        }
        value
    }

    /// A value as JSON for a field of this kind, unless it would not be stored exactly.
    pub fn write(self, mut value: Value) -> Result<String> {
        self.ty().fit(&mut value)?;
        Ok(match value {
            Value::Bytes(bytes) => json::string(&BASE64_STANDARD.encode(bytes)),
            Value::Instant(instant) => {
                let utc = instant.to_utc().ok_or_else(|| Error::row("the date is out of range"))?;
                format!("\"{utc}Z\"")
            }
            other => {
                serde_json::to_string(&other).map_err(|error| Error::row(error.to_string()))?
            }
        })
    }
}

/// Whether this is a number with a point, of no more digits than a float always keeps.
fn is_short_fraction(written: &str, digits: u32) -> bool {
    let is_plain = written.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-'));
    is_plain && written.contains('.') && written.len() <= digits as usize + 1
}

/// Whether this is in Solr's own form, which allows years that have no other.
fn is_solr_date(written: &str) -> bool {
    let Some((day, clock)) = written.strip_suffix("Z\"").and_then(|it| it.split_once('T')) else {
        return false;
    };
    day.len() >= "\"2000-01-01".len()
        && ("00:00:00".len()..="00:00:00.000".len()).contains(&clock.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_admitted_exactly_or_not_at_all() {
        for (kind, written, sent) in [
            (Kind::Int(32), "2147483648", None),
            (Kind::Int(32), "1.5", None),
            (Kind::Int(64), "\"12\"", Some("12")),
            (Kind::Float, "0.30000000000000004", None),
            (Kind::Float, "1.4E-45", Some("1e-45")),
            (Kind::Double, "-0.0", Some("-0.0")),
            (Kind::Double, "\"-Infinity\"", Some("\"-Infinity\"")),
            (Kind::Double, "9007199254740993", None),
            (Kind::Bool, "\"yes\"", Some("true")),
            (Kind::Bool, "\"maybe\"", None),
            (Kind::String, "1.50", Some("\"1.50\"")),
            (Kind::String, "null", Some("null")),
            (Kind::Date, "\"2024-02-29\"", Some("\"2024-02-29T00:00:00Z\"")),
            (Kind::Date, "\"2024-02-29T00:00:00.0001Z\"", None),
            (Kind::Date, "\"+12345-06-07T08:09:10.010Z\"", Some("\"+12345-06-07T08:09:10.010Z\"")),
        ] {
            assert_eq!(kind.admit(written).ok().as_deref(), sent, "{written} as {kind:?}");
        }
    }
}
