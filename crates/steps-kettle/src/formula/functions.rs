use std::ops::RangeInclusive;

use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive};
use jiff::civil::{Date, DateTime, date};
use mig_core::{Result, Value};
use mig_kettle::{Context, Field, Format, Kind, unbig};

use super::parse::Expression;
use crate::fields::arithmetic::{Operand, Operation, divide, round_big};
use crate::fields::dates::Unit;
use crate::input::text_file::slice;
use crate::text::functions::capitalize;

/// Day 0 of a date that is taken for a number.
const DAY_ZERO: DateTime = date(1899, 12, 30).at(0, 0, 0, 0);
const DAY_MILLIS: i64 = 86_400_000;

/// Each function, with how many arguments it takes.
pub const FUNCTIONS: [(&[&str], RangeInclusive<usize>); 7] = [
    (&["TRUE", "FALSE", "NA", "NOW", "TODAY", "PI"], 0..=0),
    (
        &[
            "NOT",
            "ISBLANK",
            "ISNA",
            "ISERROR",
            "ISNUMBER",
            "ISTEXT",
            "ISLOGICAL",
            "ISEVEN",
            "ISODD",
            "ABS",
            "INT",
            "SIGN",
            "SQRT",
            "EXP",
            "LN",
            "VALUE",
            "LEN",
            "UPPER",
            "LOWER",
            "PROPER",
            "TRIM",
            "T",
            "YEAR",
            "MONTH",
            "DAY",
            "HOUR",
            "MINUTE",
            "SECOND",
            "DATEVALUE",
        ],
        1..=1,
    ),
    (&["LEFT", "RIGHT", "ROUND", "TRUNC", "WEEKDAY", "TEXT"], 1..=2),
    (&["MOD", "POWER", "EXACT", "REPT", "DAYS", "IFNA"], 2..=2),
    (&["IF", "FIND", "SEARCH"], 2..=3),
    (&["MID", "DATE", "SUBSTITUTE", "DATEDIF"], 3..=3),
    (
        &["AND", "OR", "XOR", "SUM", "AVERAGE", "MIN", "MAX", "CONCATENATE", "CHOOSE"],
        1..=usize::MAX,
    ),
];

pub struct Scope<'a> {
    pub row: &'a [Value],
    /// That of the result, which errors name.
    pub format: &'a Format,
    pub context: &'a Context,
}

impl Scope<'_> {
    pub fn evaluate(&self, expression: &Expression) -> Result<Value> {
        let (name, arguments) = match expression {
            Expression::Constant(value) => return Ok(value.clone()),
            Expression::Field(index) => return Ok(self.row[*index].clone()),
            Expression::Call(name, arguments) => (*name, arguments),
        };
        let nth = |at: usize| arguments.get(at).map_or(Ok(false.into()), |it| self.evaluate(it));
        match name {
            "IF" => nth(if self.truth(&nth(0)?)? { 1 } else { 2 }),
            "CHOOSE" => nth(self.count(&nth(0)?)?.max(1)),
            "IFNA" => nth(0).and_then(|it| if it.is_null() { nth(1) } else { Ok(it) }),
            "ISERROR" => Ok(nth(0).is_err().into()),
            "ISBLANK" | "ISNA" => Ok(self.format.is_null(&nth(0)?).into()),
            "ISNUMBER" => Ok(Kind::of(&nth(0)?).is_numeric().into()),
            "ISTEXT" => Ok((Kind::of(&nth(0)?) == Kind::String).into()),
            "ISLOGICAL" => Ok((Kind::of(&nth(0)?) == Kind::Boolean).into()),
            _ => {
                let values = (0..arguments.len()).map(nth).collect::<Result<Vec<_>>>()?;
                if name == "NA" || values.iter().any(Value::is_null) {
                    Ok(Value::Null)
                } else {
                    self.call(name, &values)
                }
            }
        }
    }

    fn truth(&self, value: &Value) -> Result<bool> {
        Ok(self.format.converted(value, Kind::Boolean)? == true.into())
    }

    pub fn text(&self, value: &Value) -> Result<String> {
        Ok(match (value, Kind::of(value)) {
            (Value::Bool(flag), _) => flag.to_string().to_uppercase(),
            (_, Kind::Number | Kind::BigNumber) => {
                self.number(value)?.normalized().to_plain_string()
            }
            (Value::Int(number), _) => number.to_string(),
            _ => self.format.text(value)?.into(),
        })
    }

    fn number(&self, value: &Value) -> Result<BigDecimal> {
        if Kind::of(value) != Kind::Date {
            return self.format.big(value);
        }
        let millis =
            BigDecimal::from(self.format.reading(value)?.duration_since(DAY_ZERO).as_millis());
        Ok(divide(&millis, &DAY_MILLIS.into()).unwrap_or_default())
    }

    fn count(&self, value: &Value) -> Result<usize> {
        self.number(value)?
            .to_usize()
            .ok_or_else(|| self.format.blame(format_args!("{} is not a count", value.brief())))
    }

    fn date(&self, value: &Value) -> Result<DateTime> {
        if let Value::Text(text) = value {
            let mut value = value.clone();
            return mig_core::Type::Timestamp(9)
                .fit(&mut value)
                .and_then(|()| self.format.reading(&value))
                .or_else(|_| self.format.reading(&text.clone().into()));
        } else if Kind::of(value) == Kind::Date {
            return self.format.reading(value);
        }
        let millis =
            round_big(&(self.number(value)? * DAY_MILLIS), 0, RoundingMode::HalfUp).to_i64();
        let reading =
            millis.and_then(|it| DAY_ZERO.checked_add(jiff::SignedDuration::from_millis(it)).ok());
        reading.ok_or_else(|| self.format.blame("the date would be out of range"))
    }

    fn call(&self, name: &str, values: &[Value]) -> Result<Value> {
        let truths =
            || values.iter().map(|it| self.truth(it).map(usize::from)).sum::<Result<usize>>();
        Ok(match name {
            "TRUE" | "FALSE" => (name == "TRUE").into(),
            "NOT" => (truths()? == 0).into(),
            "AND" => (truths()? == values.len()).into(),
            "OR" => (truths()? > 0).into(),
            "XOR" => (truths()? % 2 == 1).into(),
            "=" | "<>" | "<" | "<=" | ">" | ">=" => {
                let order = match values {
                    [Value::Text(left), Value::Text(right)] => {
                        left.to_lowercase().cmp(&right.to_lowercase())
                    }
                    [Value::Text(_), other] | [other, Value::Text(_)]
                        if name.starts_with(['=', '<'])
                            && self.number(&values[0]).and(self.number(&values[1])).is_err() =>
                    {
                        self.text(other).and(self.text(&values[0]))?.cmp(&self.text(&values[1])?)
                    }
                    _ => self.number(&values[0])?.cmp(&self.number(&values[1])?),
                };
                name.contains(['<', '=', '>'][(order as i8 + 1) as usize]).into()
            }
            "NOW" | "TODAY" | "DATE" | "DATEVALUE" | "YEAR" | "MONTH" | "DAY" | "HOUR"
            | "MINUTE" | "SECOND" | "WEEKDAY" | "DAYS" | "DATEDIF" => {
                self.of_dates(name, values)?
            }
            "&" | "CONCATENATE" | "LEN" | "UPPER" | "LOWER" | "PROPER" | "TRIM" | "T" | "TEXT"
            | "LEFT" | "RIGHT" | "MID" | "EXACT" | "REPT" | "FIND" | "SEARCH" | "SUBSTITUTE" => {
                self.of_text(name, values)?
            }
            _ => {
                let result = self.of_numbers(name, values)?;
                let is_date = matches!(name, "+" | "-" | "MIN" | "MAX")
                    && values.iter().filter(|it| Kind::of(it) == Kind::Date).count()
                        > usize::from(name == "-" && Kind::of(&values[1]) == Kind::Date);
                if is_date { Value::Timestamp(self.date(&result)?) } else { result }
            }
        })
    }

    fn of_numbers(&self, name: &str, values: &[Value]) -> Result<Value> {
        let numbers = values.iter().map(|it| self.number(it)).collect::<Result<Vec<_>>>()?;
        let (zero, float) =
            (BigDecimal::default(), |at: usize| numbers[at].to_f64().unwrap_or(f64::NAN));
        let (first, second) = (numbers.first().unwrap_or(&zero), numbers.get(1).unwrap_or(&zero));
        let rounded = |mode| round_big(first, second.to_i64().unwrap_or(0), mode);
        let inexact = |number: f64| format!("{number:?}").parse().ok();
        let result = match name {
            "+" | "SUM" => Some(numbers.iter().sum()),
            "-" => Some(first - second),
            "*" => Some(first * second),
            "/" => divide(first, second),
            "AVERAGE" => divide(&numbers.iter().sum(), &(numbers.len() as u64).into()),
            "MOD" => divide(first, second)
                .map(|it| first - second * round_big(&it, 0, RoundingMode::Floor)),
            "MIN" => numbers.iter().min().cloned(),
            "MAX" => numbers.iter().max().cloned(),
            "ABS" => Some(first.abs()),
            "SIGN" => Some((first.cmp(&zero) as i8).into()),
            "INT" => Some(rounded(RoundingMode::Floor)),
            "TRUNC" => Some(rounded(RoundingMode::Down)),
            "ROUND" => Some(rounded(RoundingMode::HalfUp)),
            "ISEVEN" | "ISODD" => {
                let half = Operand(self.format, &unbig(&rounded(RoundingMode::Down)))
                    .apply(Operation::Remainder, Operand(self.format, &2.into()))?;
                return Ok((self.truth(&half)? == (name == "ISODD")).into());
            }
            "^" | "POWER" => inexact(float(0).powf(float(1))),
            "SQRT" => inexact(float(0).sqrt()),
            "EXP" => inexact(float(0).exp()),
            "LN" => inexact(float(0).ln()),
            "PI" => inexact(std::f64::consts::PI),
            _ => Some(first.clone()),
        };
        result.as_ref().map(unbig).ok_or_else(|| {
            self.format.blame(format_args!(
                "{name} has no result for {}",
                Value::from(values.to_vec()).brief()
            ))
        })
    }

    fn of_text(&self, name: &str, values: &[Value]) -> Result<Value> {
        let texts = values.iter().map(|it| self.text(it)).collect::<Result<Vec<_>>>()?;
        let (text, count) =
            (&texts[0], |at: usize| values.get(at).map_or(Ok(1), |it| self.count(it)));
        Ok(match name {
            "LEN" => (text.chars().count() as u64).into(),
            "UPPER" => text.to_uppercase().into(),
            "LOWER" => text.to_lowercase().into(),
            "PROPER" => capitalize(text).into(),
            "TRIM" => text.split_whitespace().collect::<Vec<_>>().join(" ").into(),
            "T" => values[0].as_str().unwrap_or_default().into(),
            "TEXT" if values.len() == 2 => self
                .context
                .format(&Field::new(name, Kind::None).masked(&texts[1]))
                .converted(&values[0], Kind::String)?,
            "LEFT" => slice(text, 0, count(1)?).into(),
            "RIGHT" => {
                slice(text, text.chars().count().saturating_sub(count(1)?), usize::MAX).into()
            }
            "MID" => slice(text, count(1)?.saturating_sub(1), count(2)?).into(),
            "EXACT" => (*text == texts[1]).into(),
            "REPT" if count(1)?.saturating_mul(text.len()) > mig_text::LARGEST_ITEM => {
                return Err(self.format.blame("REPT would make too long a text"));
            }
            "REPT" => text.repeat(count(1)?).into(),
            "SUBSTITUTE" if texts[1].is_empty() => text.as_str().into(),
            "SUBSTITUTE" => text.replace(&texts[1], &texts[2]).into(),
            "FIND" | "SEARCH" => {
                let [part, whole] = [text, &texts[1]]
                    .map(|it| if name == "SEARCH" { it.to_lowercase() } else { it.clone() });
                let (skipped, missing) = (count(2)?.saturating_sub(1), || {
                    self.format.blame(format_args!("{name} does not find {}", values[0].brief()))
                });
                let rest = slice(&whole, skipped, usize::MAX);
                ((skipped + 1 + rest[..rest.find(&part).ok_or_else(missing)?].chars().count())
                    as u64)
                    .into()
            }
            _ => texts.concat().into(),
        })
    }

    fn of_dates(&self, name: &str, values: &[Value]) -> Result<Value> {
        if name == "DATE" {
            let [year, month, day] = [0, 1, 2].map(|at| self.format.int(&values[at]));
            let first = i16::try_from(year?)
                .ok()
                .and_then(|year| Date::new(year, 1, 1).ok())
                .ok_or_else(|| self.format.blame("the year is out of range"))?;
            let month = Operand(self.format, &Value::Date(first))
                .later(month?.saturating_sub(1), Unit::Months)?;
            return Operand(self.format, &month).later(day?.saturating_sub(1), Unit::Days);
        }
        let at = values.first().map_or(Ok(self.context.run.host.now()), |it| self.date(it))?;
        let days = |later: DateTime, earlier: DateTime| {
            later.date().duration_since(earlier.date()).as_hours() / 24
        };
        Ok(Value::Int(match name {
            "NOW" => return Ok(Value::Timestamp(at)),
            "TODAY" | "DATEVALUE" => return Ok(Value::Timestamp(at.start_of_day())),
            "YEAR" => at.year().into(),
            "MONTH" => at.month().into(),
            "DAY" => at.day().into(),
            "HOUR" => at.hour().into(),
            "MINUTE" => at.minute().into(),
            "SECOND" => at.second().into(),
            "WEEKDAY" => match values.get(1).map_or(Ok(1), |it| self.count(it))? {
                1 => at.weekday().to_sunday_one_offset().into(),
                2 => at.weekday().to_monday_one_offset().into(),
                _ => at.weekday().to_monday_zero_offset().into(),
            },
            "DAYS" => days(self.date(&values[1])?, at),
            _ => {
                let end = self.date(&values[1])?;
                let months = i64::from(end.year() - at.year()) * 12
                    + i64::from(end.month() - at.month())
                    - i64::from(end.day() < at.day());
                match self.text(&values[2])?.to_lowercase().as_str() {
                    "d" => days(end, at),
                    "m" => months,
                    "y" => months / 12,
                    "ym" => months % 12,
                    other => {
                        return Err(self
                            .format
                            .blame(format_args!("DATEDIF's unit `{other}` is not supported")));
                    }
                }
            }
        }))
    }
}
