//! What the cells of a column have in common, and the type that holds them all.

use mig_core::{Type, Value};

use super::plain::{self, Number};
use crate::grid::{Cell, Form};

/// A created decimal column leaves room for later rows, where that costs nothing.
const USUAL_DIGITS: usize = 18;
/// The widest decimal that every engine has.
const MOST_DIGITS: usize = 38;
/// A longer row of digits is no quantity.
const LONGEST_NUMBER: usize = 1000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Kind {
    #[default]
    Nothing,
    Bool,
    Number,
    Date,
    Timestamp,
    Instant,
    Time,
    Uuid,
    Bytes,
    Text,
    Json,
}

impl Kind {
    #[inline]
    fn join(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Nothing, kind) | (kind, Self::Nothing) => kind,
            (Self::Json, _) | (_, Self::Json) => Self::Json,
            (Self::Date, Self::Timestamp) | (Self::Timestamp, Self::Date) => Self::Timestamp,
            _ => Self::Text,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Evidence {
    kind: Kind,
    numbers: Numbers,
    has_nanos: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Numbers {
    whole_digits: usize,
    /// The fewest and the most digits after the point.
    scales: Option<(usize, usize)>,
    /// `1.10` and `1.1` must not become one.
    has_trailing_zero: bool,
    exceeds_integers: bool,
    /// Some number has more digits than people type, as floats do.
    has_long: bool,
    needs_float: bool,
    exceeds_floats: bool,
}

impl Evidence {
    #[inline]
    pub fn is_text(&self) -> bool {
        self.kind == Kind::Text
    }

    /// Whether any cell was seen that says something.
    pub fn is_known(&self) -> bool {
        self.kind != Kind::Nothing
    }

    pub fn has_fractions(&self) -> bool {
        self.numbers.scales.is_some_and(|(_, most)| most > 0)
    }

    #[inline]
    pub fn add(&mut self, cell: Cell<'_>) {
        let kind = match cell.form {
            Form::Document => Kind::Json,
            _ if matches!(self.kind, Kind::Text | Kind::Json) => return,
            Form::Text => Kind::Text,
            Form::Bare if cell.text.is_empty() => return,
            Form::Bare if let Some(number) = plain::number(cell.text) => {
                self.numbers.add(&number, cell.text)
            }
            Form::Bare if plain::flag(cell.text).is_some() => Kind::Bool,
            Form::Bare | Form::JsonString => self.spelled(cell.text),
        };
        self.kind = self.kind.join(kind);
    }

    /// Adds a cell that was read as `value` of the type so far, and says whether that type stays.
    #[inline]
    pub fn covers(&mut self, cell: Cell<'_>, value: &Value) -> bool {
        let is_same_kind = match value {
            Value::Int(_) => {
                matches!(cell.text.as_bytes(), [b'1'..=b'9', ..] | [b'0'])
                    && cell.text.bytes().all(|byte| byte.is_ascii_digit())
            }
            Value::Float(_) => {
                cell.text.len() <= LONGEST_NUMBER && plain::number(cell.text).is_some()
            }
            _ => false,
        };
        if self.is_text() || is_same_kind && cell.form == Form::Bare {
            return true;
        }
        let before = self.clone();
        self.add(cell);
        *self == before || self.ty() == before.ty()
    }

    #[inline]
    fn spelled(&mut self, text: &str) -> Kind {
        let (kind, time) = match plain::moment(text) {
            Some(it) if it.offset.is_some() => (Kind::Instant, it.time),
            Some(it) => (if it.time.is_some() { Kind::Timestamp } else { Kind::Date }, it.time),
            None if plain::uuid(text).is_some() => return Kind::Uuid,
            None if plain::hex(text).is_some() => return Kind::Bytes,
            None if plain::is_float_word(text) => {
                self.numbers.needs_float = true;
                return Kind::Number;
            }
            None => plain::time(text).map_or((Kind::Text, None), |time| (Kind::Time, Some(time))),
        };
        self.has_nanos |= time.is_some_and(|time| time.nanosecond() != 0);
        kind
    }

    pub fn merge(&mut self, other: &Self) {
        self.kind = self.kind.join(other.kind);
        self.has_nanos |= other.has_nanos;
        self.numbers.merge(&other.numbers);
    }

    pub fn ty(&self) -> Type {
        match self.kind {
            Kind::Bool => Type::Bool,
            Kind::Number => self.numbers.ty(),
            Kind::Date => Type::Date,
            // Few engines keep nanoseconds.
            Kind::Timestamp if !self.has_nanos => Type::Timestamp(6),
            Kind::Instant if !self.has_nanos => Type::Instant(6),
            Kind::Time if !self.has_nanos => Type::Time(6),
            Kind::Uuid => Type::Uuid,
            Kind::Bytes => Type::Bytes(None),
            Kind::Json => Type::Json,
            _ => Type::Text(None),
        }
    }
}

impl Numbers {
    #[inline]
    fn add(&mut self, number: &Number<'_>, text: &str) -> Kind {
        let (whole, scale) = (number.whole.len(), number.fraction.len());
        self.whole_digits = self.whole_digits.max(whole);
        self.widen((scale, scale));
        self.has_trailing_zero |= number.fraction.last() == Some(&b'0');
        self.needs_float |= number.is_float;
        if number.is_float || whole + scale > f64::DIGITS as usize {
            self.has_long = true;
            self.exceeds_integers |= whole > USUAL_DIGITS && text.parse::<i64>().is_err();
            self.exceeds_floats =
                self.exceeds_floats || Type::Float.fit(&mut Value::from(text)).is_err();
        }
        if text.len() > LONGEST_NUMBER { Kind::Text } else { Kind::Number }
    }

    #[inline]
    fn widen(&mut self, (fewest, most): (usize, usize)) {
        let ours = self.scales.get_or_insert((fewest, most));
        *ours = (ours.0.min(fewest), ours.1.max(most));
    }

    fn merge(&mut self, other: &Self) {
        self.whole_digits = self.whole_digits.max(other.whole_digits);
        other.scales.into_iter().for_each(|scales| self.widen(scales));
        self.has_trailing_zero |= other.has_trailing_zero;
        self.exceeds_integers |= other.exceeds_integers;
        self.has_long |= other.has_long;
        self.needs_float |= other.needs_float;
        self.exceeds_floats |= other.exceeds_floats;
    }

    fn ty(&self) -> Type {
        let Some((fewest, scale)) = self.scales else { return Type::Text(None) };
        let digits = self.whole_digits + scale;
        if self.needs_float {
            if self.exceeds_floats { Type::Text(None) } else { Type::Float }
        } else if scale == 0 && !self.exceeds_integers {
            Type::BIGINT
        } else if fewest < scale && self.has_long && !self.exceeds_floats {
            Type::Float
        } else if digits > MOST_DIGITS || fewest < scale && self.has_trailing_zero {
            Type::Decimal(None)
        } else {
            let digits = if digits <= USUAL_DIGITS { USUAL_DIGITS } else { MOST_DIGITS };
            Type::Decimal(Some((digits as u16, scale as u16)))
        }
    }
}
