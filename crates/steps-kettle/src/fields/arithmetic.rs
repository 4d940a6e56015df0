//! Kettle's arithmetic, in which the type of the left side decides.

use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive, Zero};
use mig_core::{Result, Value};
use mig_kettle::{Format, Kind, unbig};

/// The digits that a quotient keeps if it never ends, as in Java's `DECIMAL128`.
const QUOTIENT_DIGITS: u64 = 34;
/// Rounding to more places than this would only add zeros, and take memory for them.
const MOST_PLACES: i64 = 1000;

/// A value that is not null, with the format of its field.
#[derive(Clone, Copy)]
pub struct Operand<'a>(pub &'a Format, pub &'a Value);

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// Nothing if the divisor is zero.
pub fn divide(left: &BigDecimal, right: &BigDecimal) -> Option<BigDecimal> {
    let quotient = (!right.is_zero()).then(|| left / right)?;
    Some(if &quotient * right == *left { quotient } else { quotient.with_prec(QUOTIENT_DIGITS) })
}

pub fn round_big(number: &BigDecimal, places: i64, mode: RoundingMode) -> BigDecimal {
    number.with_scale_round(places.clamp(-MOST_PLACES, MOST_PLACES), mode)
}

impl Operand<'_> {
    pub fn int(self) -> Result<i64> {
        self.0.int(self.1)
    }

    pub fn float(self) -> Result<f64> {
        self.0.float(self.1)
    }

    #[inline]
    pub fn apply(self, operation: Operation, right: Operand<'_>) -> Result<Value> {
        match (self.1, operation) {
            (Value::Float(left), _) => Ok(floats(*left, operation, right.float()?).into()),
            (Value::Decimal(_), _) => self.bigs(operation, &right.0.big(right.1)?),
            (Value::Int(_), _) => self.ints(operation, right),
            (Value::Bool(left), Operation::Add) => {
                Ok((*left || right.0.converted(right.1, Kind::Boolean)? == true.into()).into())
            }
            (_, Operation::Subtract) if Kind::of(self.1) == Kind::Date => {
                self.ints(operation, right)
            }
            (_, Operation::Add) if Kind::of(self.1) == Kind::String => {
                Ok((self.0.text(self.1)?.into_owned() + &right.0.text(right.1)?).into())
            }
            _ => Err(self.0.blame(format_args!("{} is not a number", self.1.brief()))),
        }
    }

    fn ints(self, operation: Operation, other: Operand<'_>) -> Result<Value> {
        let (left, right) = (self.int()?, other.int()?);
        if matches!(other.1, Value::Float(number) if number.fract() != 0.0) {
            other.0.lose("a Number was rounded, since the field on its left is an Integer");
        }
        let result = match operation {
            Operation::Add => left.checked_add(right),
            Operation::Subtract => left.checked_sub(right),
            Operation::Multiply => left.checked_mul(right),
            _ if right == 0 => return Err(other.0.blame("division by zero")),
            Operation::Divide => left.checked_div(right).inspect(|quotient| {
                if quotient * right != left {
                    self.0.lose("an Integer was divided, and the remainder dropped");
                }
            }),
            Operation::Remainder => left.checked_rem(right),
        };
        result.map(Value::Int).ok_or_else(|| self.0.blame("the result is too large for an Integer"))
    }

    fn bigs(self, operation: Operation, right: &BigDecimal) -> Result<Value> {
        let left = self.0.big(self.1)?;
        let result = match operation {
            Operation::Add => Some(left + right),
            Operation::Subtract => Some(left - right),
            Operation::Multiply => Some(left * right),
            Operation::Divide => divide(&left, right),
            Operation::Remainder => (!right.is_zero()).then(|| left % right),
        };
        result.as_ref().map(unbig).ok_or_else(|| self.0.blame("division by zero"))
    }

    /// Calculates in decimals, and gives the result this value's own type.
    pub fn exactly(self, change: impl FnOnce(BigDecimal) -> Option<BigDecimal>) -> Result<Value> {
        let result = change(self.0.big(self.1)?).and_then(|result| match self.1 {
            Value::Int(_) => result.to_i64().map(Value::Int),
            Value::Float(_) => result.to_string().parse().ok().map(Value::Float),
            _ => Some(unbig(&result)),
        });
        result
            .ok_or_else(|| self.0.blame(format_args!("there is no result for {}", self.1.brief())))
    }

    pub fn round(self, places: i64, mode: RoundingMode) -> Result<Value> {
        self.exactly(|number| Some(round_big(&number, places, mode)))
    }

    /// Halves go toward positive infinity.
    pub fn round_half_ceiling(self, places: i64) -> Result<Value> {
        self.round(
            places,
            if self.float()? < 0.0 { RoundingMode::HalfDown } else { RoundingMode::HalfUp },
        )
    }
}

#[inline]
fn floats(left: f64, operation: Operation, right: f64) -> f64 {
    match operation {
        Operation::Add => left + right,
        Operation::Subtract => left - right,
        Operation::Multiply => left * right,
        Operation::Divide => left / right,
        Operation::Remainder => left % right,
    }
}
