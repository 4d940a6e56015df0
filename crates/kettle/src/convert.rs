//! Conversions between Kettle's types, and the order of values.
//!
//! A date is a wall-clock reading in the process's zone, unless it came with an offset.

use std::cmp::Ordering;

use bigdecimal::{BigDecimal, ToPrimitive};
use jiff::civil::{DateTime, date};
use mig_core::{Decimal, Result, Value};

use crate::{Format, Kind, fold_case};

/// A decimal number to calculate with.
pub fn big(number: &Decimal) -> BigDecimal {
    number.as_str().parse().expect("a decimal is digits")
}

/// The result of such a calculation.
pub fn unbig(number: &BigDecimal) -> Value {
    Decimal::parse(&number.to_plain_string()).into()
}

impl Kind {
    /// The type that a value has.
    #[inline]
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::None,
            Value::Int(_) => Self::Integer,
            Value::Float(_) => Self::Number,
            Value::Decimal(_) => Self::BigNumber,
            Value::Bool(_) => Self::Boolean,
            Value::Bytes(_) => Self::Binary,
            Value::Date(_) | Value::Time(_) | Value::Timestamp(_) | Value::Instant(_) => Self::Date,
            _ => Self::String,
        }
    }

    /// Whether it is one of the three types of number.
    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Integer | Self::Number | Self::BigNumber)
    }
}

impl Format {
    /// Turns a value of this field into another type.
    #[inline]
    pub fn convert(&self, value: &mut Value, kind: Kind) -> Result<()> {
        let own = Kind::of(value);
        if own != kind
            && own != Kind::None
            && kind != Kind::None
            && (own, kind) != (Kind::Date, Kind::Timestamp)
        {
            *value = self.converted(value, kind)?;
        }
        Ok(())
    }

    /// A value of this field as another type.
    pub fn converted(&self, value: &Value, kind: Kind) -> Result<Value> {
        Ok(match (kind, Kind::of(value)) {
            (Kind::None, _) | (_, Kind::None) | (Kind::Date | Kind::Timestamp, Kind::Date) => {
                value.clone()
            }
            (wanted, own) if wanted == own => value.clone(),
            (Kind::String, _) => self.text(value)?.as_ref().into(),
            (Kind::Binary, _) | (_, Kind::String | Kind::Binary) => {
                self.parse(&self.text(value)?, kind)?
            }
            (Kind::Integer, _) => self.int(value)?.into(),
            (Kind::Number, _) => self.float(value)?.into(),
            (Kind::BigNumber, _) => unbig(&self.big(value)?),
            (Kind::Boolean, Kind::Date) | (Kind::Date | Kind::Timestamp, Kind::Boolean) => {
                return Err(self.unfit(value, kind));
            }
            (Kind::Boolean, _) => (self.float(value)?.trunc() != 0.0).into(),
            (Kind::Date | Kind::Timestamp, _) => self.at_millis(self.int(value)?)?,
        })
    }

    fn unfit(&self, value: &Value, kind: Kind) -> mig_core::Error {
        self.blame(format_args!("{} cannot be made into the type {kind}", value.brief()))
    }

    /// Text as a number or date, where one is needed.
    fn parsed(&self, value: &Value, kind: Kind) -> Result<Value> {
        Some(self.parse(&self.text(value)?, kind)?)
            .filter(|it| !it.is_null())
            .ok_or_else(|| self.unfit(value, kind))
    }

    /// A value as an Integer.
    #[inline]
    pub fn int(&self, value: &Value) -> Result<i64> {
        let number = match value {
            Value::Int(number) => Some(*number),
            Value::Bool(flag) => Some((*flag).into()),
            Value::Float(number) => (number + 0.5).floor().to_i64(),
            Value::Decimal(number) => {
                if !number.significant().1.is_empty() {
                    self.lose("a BigNumber lost its fraction on becoming an Integer");
                }
                big(number).to_i64()
            }
            _ if Kind::of(value) == Kind::Date => Some(self.moment(value)?.as_millisecond()),
            _ => self.parsed(value, Kind::Integer)?.as_int(),
        };
        number.ok_or_else(|| self.unfit(value, Kind::Integer))
    }

    /// A value as a Number.
    #[inline]
    pub fn float(&self, value: &Value) -> Result<f64> {
        match value {
            Value::Float(number) => Ok(*number),
            Value::Int(number) => Ok(*number as f64),
            Value::Decimal(number) => Ok(number.as_str().parse().expect("a decimal is digits")),
            _ if Kind::of(value) == Kind::String => self.float(&self.parsed(value, Kind::Number)?),
            _ => Ok(self.int(value)? as f64),
        }
    }

    /// A value as a BigNumber.
    pub fn big(&self, value: &Value) -> Result<BigDecimal> {
        match value {
            Value::Decimal(number) => Ok(big(number)),
            Value::Float(number) => {
                format!("{number:?}").parse().map_err(|_| self.unfit(value, Kind::BigNumber))
            }
            _ if Kind::of(value) == Kind::String => self.big(&self.parsed(value, Kind::BigNumber)?),
            _ => Ok(self.int(value)?.into()),
        }
    }

    /// What the process's clock showed at a date.
    #[inline]
    pub fn reading(&self, value: &Value) -> Result<DateTime> {
        match value {
            Value::Timestamp(reading) => Ok(*reading),
            Value::Date(day) => Ok((*day).into()),
            Value::Time(time) => Ok(date(1970, 1, 1).to_datetime(*time)),
            // The last day of 9999, which means "never", is no moment that has an offset.
            Value::Instant(instant) => {
                Ok(self.moment(value).map_or(instant.local, |it| self.zone.to_datetime(it)))
            }
            _ if Kind::of(value).is_numeric() => self.reading(&self.at_millis(self.int(value)?)?),
            _ => self.reading(&self.parsed(value, Kind::Date)?),
        }
    }

    /// The moment of a date.
    pub fn moment(&self, value: &Value) -> Result<jiff::Timestamp> {
        let moment = match value {
            Value::Instant(it) => jiff::tz::Offset::from_seconds(it.offset)
                .and_then(|offset| offset.to_timestamp(it.local)),
            _ => self.zone.to_timestamp(self.reading(value)?),
        };
        moment.map_err(|_| self.blame(format_args!("{} is out of range", value.brief())))
    }

    /// The date so many milliseconds after 1970 began.
    pub fn at_millis(&self, millis: i64) -> Result<Value> {
        let moment = jiff::Timestamp::from_millisecond(millis)
            .map_err(|_| self.unfit(&millis.into(), Kind::Date))?;
        Ok(Value::Timestamp(self.zone.to_datetime(moment)))
    }

    /// Orders a value of this field and one of another, which is first made into the same type.
    /// Null equals null and is below all else.
    #[inline]
    pub fn compare(&self, value: &Value, theirs: &Self, other: &Value) -> Result<Ordering> {
        if let (Value::Int(left), Value::Int(right)) = (value, other) {
            return Ok(left.cmp(right));
        }
        let (is_null, is_other_null) = (self.is_null(value), theirs.is_null(other));
        if is_null || is_other_null {
            return Ok(is_other_null.cmp(&is_null));
        }
        Ok(match (Kind::of(value), Kind::of(other)) {
            (Kind::String, _) => self.compare_text(&self.text(value)?, &theirs.text(other)?),
            (Kind::Date, _) => self.reading(value)?.cmp(&theirs.reading(other)?),
            (Kind::Integer, Kind::Number) | (Kind::Number, _) => {
                (self.float(value)? + 0.0).total_cmp(&(theirs.float(other)? + 0.0))
            }
            (Kind::Integer | Kind::BigNumber, _) => self.big(value)?.cmp(&theirs.big(other)?),
            (kind, _) => match (value, theirs.converted(other, kind)?) {
                (Value::Bytes(left), Value::Bytes(right)) => left.cmp(&right),
                (left, right) => (*left == true.into()).cmp(&(right == true.into())),
            },
        })
    }

    fn compare_text(&self, left: &str, right: &str) -> Ordering {
        match self.field.ignores_case {
            true => left.chars().map(fold_case).cmp(right.chars().map(fold_case)),
            false if left == right => Ordering::Equal,
            false => left.encode_utf16().cmp(right.encode_utf16()),
        }
    }
}
