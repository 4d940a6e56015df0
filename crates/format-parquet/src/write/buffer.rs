//! One column of the row group that is being gathered.

use bytes::Bytes;
use mig_core::{Error, Result, Type, Value};
use parquet::basic::Type as Physical;
use parquet::column::writer::{ColumnWriter, ColumnWriterImpl};
use parquet::data_type::{ByteArray, DataType};

use super::layout::Layout;
use crate::number::{NANOS_PER_DAY, nanos_in, since_epoch, unscaled};

/// How many entries are handed to the encoder at once.
const STRIDE: usize = 4096;

pub(super) struct Buffer {
    layout: Layout,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    /// For each value, its bits or where it ends in `bytes`.
    words: Vec<i64>,
    bytes: Vec<u8>,
    /// The numbers of entries, words and bytes before the last row.
    before: [usize; 3],
}

impl Buffer {
    pub fn new(layout: Layout) -> Self {
        let (definitions, repetitions, words, bytes) = Default::default();
        Self { layout, definitions, repetitions, words, bytes, before: [0; 3] }
    }

    pub fn size(&self) -> usize {
        self.definitions.len() * 4 + self.words.len() * 8 + self.bytes.len()
    }

    pub fn add(&mut self, value: &Value) -> Result<()> {
        self.before = [self.definitions.len(), self.words.len(), self.bytes.len()];
        let column = &self.layout.column;
        let present = i16::from(column.nullable);
        match value {
            Value::Null if !column.nullable => Err(Error::row("it may not be null")),
            Value::Text(_) | Value::Json(_) if self.layout.depth > 0 => {
                let mut list = value.clone();
                column.ty.fit(&mut list).and_then(|()| self.shred(&list, 0, present, 0))
            }
            _ => self.shred(value, 0, present, 0),
        }
        .map_err(|error| error.context(format!("column `{}`", self.layout.column.name)))
    }

    /// Takes back the last `add`, whether or not it failed.
    pub fn undo(&mut self) {
        let [entries, words, bytes] = self.before;
        self.definitions.truncate(entries);
        self.repetitions.truncate(entries);
        self.words.truncate(words);
        self.bytes.truncate(bytes);
    }

    /// Adds a value that stands in `depth` lists and has the level `present` unless it is null.
    fn shred(&mut self, value: &Value, depth: i16, present: i16, repetition: i16) -> Result<()> {
        let wants_list = depth < self.layout.depth;
        let definition = match value {
            Value::Null => present - 1,
            Value::List(items) if wants_list && items.is_empty() => present,
            Value::List(items) if wants_list => {
                return items.iter().enumerate().try_for_each(|(at, item)| {
                    let repetition = if at == 0 { repetition } else { depth + 1 };
                    self.shred(item, depth + 1, present + 2, repetition)
                });
            }
            _ if wants_list => return Err(uneven(value)),
            Value::List(_) if depth > 0 => return Err(uneven(value)),
            _ => self.store(value).map(|()| present)?,
        };
        self.definitions.push(definition);
        self.repetitions.push(repetition);
        Ok(())
    }

    fn store(&mut self, value: &Value) -> Result<()> {
        let word = match (&self.layout.stored, value) {
            (Type::Text(_), Value::Text(text)) | (Type::Json, Value::Json(text)) => {
                self.append(text.as_bytes())
            }
            (Type::Bytes(_), Value::Bytes(bytes)) => self.append(bytes),
            (ty, _) => {
                let mut fitted = value.clone();
                ty.fit(&mut fitted)?;
                self.word(&fitted).ok_or_else(|| {
                    Error::row(format!(
                        "{} is outside the range of a Parquet timestamp",
                        value.brief()
                    ))
                    .with_hint("with nanoseconds that is 1678 to 2261; copy the column as text")
                })?
            }
        };
        self.words.push(word);
        Ok(())
    }

    fn word(&mut self, fitted: &Value) -> Option<i64> {
        let count = |nanos: i128, digits: &u8| (nanos / nanos_in(*digits)).try_into().ok();
        Some(match (fitted, &self.layout.stored) {
            (Value::Bool(flag), _) => (*flag).into(),
            (Value::Int(number), _) => *number,
            (Value::UInt(number), _) => number.cast_signed(),
            (Value::Float32(number), _) => number.to_bits().into(),
            (Value::Float(number), _) => number.to_bits().cast_signed(),
            (Value::Decimal(number), Type::Decimal(Some((_, scale)))) => {
                let count = unscaled(number, *scale);
                match self.layout.physical() {
                    Physical::FIXED_LEN_BYTE_ARRAY => self.append(&count.to_be_bytes()),
                    _ => count as i64,
                }
            }
            (Value::Date(day), _) => (since_epoch((*day).into()) / NANOS_PER_DAY) as i64,
            (Value::Time(time), Type::Time(digits)) => {
                count(time.duration_since(Default::default()).as_nanos(), digits)?
            }
            (Value::Timestamp(reading), Type::Timestamp(digits)) => {
                count(since_epoch(*reading), digits)?
            }
            (Value::Instant(instant), Type::Instant(digits)) => {
                count(since_epoch(instant.to_utc()?), digits)?
            }
            (Value::Uuid(bytes), _) => self.append(bytes),
            (Value::Bytes(bytes), _) => self.append(bytes),
            (text, _) => self.append(text.to_string().as_bytes()),
        })
    }

    fn append(&mut self, bytes: &[u8]) -> i64 {
        self.bytes.extend_from_slice(bytes);
        self.bytes.len() as i64
    }

    pub fn drain_into(&mut self, column: &mut ColumnWriter<'_>) -> parquet::errors::Result<()> {
        let bytes = Bytes::from(std::mem::take(&mut self.bytes));
        let mut start = 0;
        let mut slice = |end: i64| {
            ByteArray::from(bytes.slice(std::mem::replace(&mut start, end as usize)..end as usize))
        };
        match column {
            ColumnWriter::BoolColumnWriter(to) => self.write(to, |word| word != 0),
            ColumnWriter::Int32ColumnWriter(to) => self.write(to, |word| word as i32),
            ColumnWriter::Int64ColumnWriter(to) => self.write(to, |word| word),
            ColumnWriter::FloatColumnWriter(to) => {
                self.write(to, |word| f32::from_bits(word as u32))
            }
            ColumnWriter::DoubleColumnWriter(to) => {
                self.write(to, |word| f64::from_bits(word as u64))
            }
            ColumnWriter::ByteArrayColumnWriter(to) => self.write(to, slice),
            ColumnWriter::FixedLenByteArrayColumnWriter(to) => {
                self.write(to, |end| slice(end).into())
            }
            ColumnWriter::Int96ColumnWriter(_) => unreachable!("no layout uses INT96"),
        }
    }

    fn write<T: DataType>(
        &mut self,
        column: &mut ColumnWriterImpl<'_, T>,
        value: impl FnMut(i64) -> T::T,
    ) -> parquet::errors::Result<()> {
        let present = column.get_descriptor().max_def_level();
        let mut values = std::mem::take(&mut self.words).into_iter().map(value);
        let definitions = std::mem::take(&mut self.definitions);
        let repetitions = std::mem::take(&mut self.repetitions);
        let mut start = 0;
        while start < definitions.len() {
            // A stride ends where a row does.
            let mut end = definitions.len().min(start + STRIDE);
            end += repetitions[end..].iter().take_while(|&&level| level > 0).count();
            let count = definitions[start..end].iter().filter(|&&level| level == present).count();
            let stride: Vec<_> = values.by_ref().take(count).collect();
            column.write_batch(
                &stride,
                Some(&definitions[start..end]),
                Some(&repetitions[start..end]),
            )?;
            start = end;
        }
        Ok(())
    }
}

fn uneven(value: &Value) -> Error {
    Error::row(format!("{} is not as deeply nested as the column's other lists", value.brief()))
        .with_hint("a Parquet list has a fixed depth; copy the column as JSON")
}
