//! What a group of values comes to.

use mig_core::{Result, Value};
use mig_kettle::{Field, Format, Kind, choices};
use mig_spill::RowMap;

use crate::fields::arithmetic::{Operand, Operation};

choices! {
    pub enum Method {
        LastWithNull = "LAST_INCL_NULL" | "-",
        Sum = "SUM",
        Average = "AVERAGE",
        Least = "MIN",
        Greatest = "MAX",
        CountValues = "COUNT_ALL",
        CountRows = "COUNT_ANY",
        CountDistinct = "COUNT_DISTINCT",
        First = "FIRST",
        FirstWithNull = "FIRST_INCL_NULL",
        Last = "LAST",
        JoinWithCommas = "CONCAT_COMMA",
        Join = "CONCAT_STRING",
        RunningSum = "CUM_SUM",
        RunningAverage = "CUM_AVG",
        Median = "MEDIAN",
        Percentile = "PERCENTILE",
        NearestRank = "PERCENTILE_NEAREST_RANK",
        Deviation = "STD_DEV",
        SampleDeviation = "STD_DEV_SAMPLE",
    }
}

use Method as M;

/// A method, for values of one format.
#[derive(Clone)]
pub struct Aggregate {
    pub method: Method,
    pub format: Format,
    /// The separator, or the percentile.
    pub argument: String,
}

/// What is kept of a group's values so far.
#[derive(Default)]
pub struct Tally {
    value: Value,
    count: i64,
    /// Every number for a percentile; the mean and the sum of squares for a deviation.
    numbers: Vec<f64>,
    seen: Option<Box<RowMap>>,
}

impl Aggregate {
    pub fn field(&self, name: &str) -> Field {
        let kind = match self.method {
            M::CountValues | M::CountRows | M::CountDistinct => Kind::Integer,
            M::JoinWithCommas | M::Join => Kind::String,
            M::Median | M::Percentile | M::NearestRank | M::Deviation | M::SampleDeviation => {
                Kind::Number
            }
            M::RunningAverage if self.format.field.kind == Kind::Integer => Kind::Number,
            _ => return Field::new(name, self.format.field.kind).masked(&self.format.field.mask),
        };
        Field::new(name, kind)
    }

    pub fn is_running(&self) -> bool {
        matches!(self.method, M::RunningSum | M::RunningAverage)
    }

    /// Adds a value, and returns roughly how many bytes the tally grew by.
    pub fn add(&self, tally: &mut Tally, value: &Value) -> Result<usize> {
        let format = &self.format;
        if format.is_null(value)
            && !matches!(self.method, M::CountRows | M::FirstWithNull | M::LastWithNull)
        {
            return Ok(0);
        }
        tally.count += 1;
        let order = |tally: &Tally| format.compare(value, format, &tally.value);
        match self.method {
            M::CountValues | M::CountRows => {}
            M::CountDistinct => {
                tally.count -= i64::from(
                    !tally.seen.get_or_insert_default().insert(&format.key(value)?, &[])?,
                );
                return Ok(value.weight() * 4);
            }
            M::JoinWithCommas | M::Join => {
                let mut text = if let Value::Text(text) = tally.value.take() {
                    text + self.argument.as_str()
                } else {
                    Default::default()
                };
                text.push_str(&format.text(value)?);
                tally.value = text.into();
                return Ok(value.weight());
            }
            M::Median | M::Percentile | M::NearestRank => {
                tally.numbers.push(format.float(value)?);
                return Ok(size_of::<f64>());
            }
            M::Deviation | M::SampleDeviation => {
                tally.numbers.resize(2, 0.0);
                let (number, mean) = (format.float(value)?, tally.numbers[0]);
                tally.numbers[0] += (number - mean) / tally.count as f64;
                tally.numbers[1] += (number - mean) * (number - tally.numbers[0]);
            }
            _ if tally.count == 1 => tally.value = value.clone(),
            M::Sum | M::Average | M::RunningSum | M::RunningAverage => {
                tally.value =
                    Operand(format, &tally.value).apply(Operation::Add, Operand(format, value))?;
            }
            M::Least if order(tally)?.is_lt() => tally.value = value.clone(),
            M::Greatest if order(tally)?.is_gt() => tally.value = value.clone(),
            M::Last | M::LastWithNull => tally.value = value.clone(),
            _ => {}
        }
        Ok(0)
    }

    pub fn result(&self, tally: &mut Tally) -> Result<Value> {
        let count = Value::Int(tally.count);
        let divided = |sum: &Value| {
            Operand(&self.format, sum).apply(Operation::Divide, Operand(&self.format, &count))
        };
        match self.method {
            M::CountValues | M::CountRows | M::CountDistinct => Ok(count.clone()),
            _ if tally.count == 0 => Ok(Value::Null),
            M::RunningAverage if let Value::Int(sum) = tally.value => {
                divided(&Value::Float(sum as f64))
            }
            M::Average | M::RunningAverage => divided(&tally.value),
            M::Deviation => Ok((tally.numbers[1] / tally.count as f64).sqrt().into()),
            M::SampleDeviation => Ok((tally.count > 1)
                .then(|| (tally.numbers[1] / (tally.count - 1) as f64).sqrt())
                .into()),
            M::Median | M::Percentile | M::NearestRank => self.percentile(&mut tally.numbers),
            _ => Ok(tally.value.clone()),
        }
    }

    /// Apache Commons Math's estimate, which Kettle uses.
    fn percentile(&self, numbers: &mut [f64]) -> Result<Value> {
        let given =
            if self.method == M::Median { Ok(50.0) } else { self.argument.trim().parse::<f64>() };
        let share = given.map_err(|_| {
            self.format.blame(format_args!("`{}` is not a percentile", self.argument))
        })? / 100.0;
        numbers.sort_by(f64::total_cmp);
        let count = numbers.len() as f64;
        let rank = if self.method == M::NearestRank {
            (share * count).ceil()
        } else {
            share * (count + 1.0)
        };
        let at = |rank: f64| numbers[rank.clamp(1.0, count) as usize - 1];
        Ok((at(rank.floor()) + rank.fract() * (at(rank.ceil()) - at(rank.floor()))).into())
    }
}
