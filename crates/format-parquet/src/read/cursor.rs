//! Steps through one stored column of a row group.

use mig_core::{Result, Value};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;

use super::guard::{damaged, guarded};
use super::meaning::{Decoded, Meaning, int96};

/// A column has an entry for each value, null and empty list. Its definition level counts the
/// optional and repeated fields on the way to it that are present, and its repetition level tells
/// which list it continues.
pub(super) struct Cursor {
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    entries: usize,
    entry: usize,
    values: Box<dyn Values>,
}

impl Cursor {
    pub fn new(column: ColumnReader, it: Meaning) -> Self {
        let values = match column {
            ColumnReader::BoolColumnReader(from) => stored(from, |flag| Ok((*flag).into())),
            ColumnReader::Int32ColumnReader(from) => {
                stored(from, move |count| it.integer((*count).into(), 32))
            }
            ColumnReader::Int64ColumnReader(from) => {
                stored(from, move |count| it.integer(*count, 64))
            }
            ColumnReader::Int96ColumnReader(from) => stored(from, int96),
            ColumnReader::FloatColumnReader(from) => {
                stored(from, |float| Ok(Value::Float32(*float)))
            }
            ColumnReader::DoubleColumnReader(from) => {
                stored(from, |float| Ok(Value::Float(*float)))
            }
            ColumnReader::ByteArrayColumnReader(from) => {
                stored(from, move |raw| it.bytes(raw.data()))
            }
            ColumnReader::FixedLenByteArrayColumnReader(from) => {
                stored(from, move |raw| it.bytes(raw.data()))
            }
        };
        Self { definitions: Vec::new(), repetitions: Vec::new(), entries: 0, entry: 0, values }
    }

    /// Decodes the next `rows`, once the last ones are used up.
    pub fn load(&mut self, rows: usize) -> Result<()> {
        self.definitions.clear();
        self.repetitions.clear();
        let (found, entries) =
            self.values.load(rows, &mut self.definitions, &mut self.repetitions)?;
        if found != rows || self.entry != self.entries {
            return Err(damaged());
        }
        (self.entries, self.entry) = (entries, 0);
        Ok(())
    }

    /// The definition level of the next entry.
    #[inline]
    pub fn definition(&self) -> i16 {
        self.definitions.get(self.entry).copied().unwrap_or(0)
    }

    /// The repetition level of the next entry, which is 0 where a row starts.
    #[inline]
    pub fn repetition(&self) -> i16 {
        self.repetitions.get(self.entry).copied().unwrap_or(0)
    }

    /// Passes an entry that has no value.
    #[inline]
    pub fn pass(&mut self) -> Result<()> {
        self.entry += 1;
        if self.entry > self.entries { Err(damaged()) } else { Ok(()) }
    }

    #[inline]
    pub fn take(&mut self) -> Result<Decoded> {
        self.pass()?;
        self.values.take().ok_or_else(damaged)
    }
}

trait Values {
    /// Returns the numbers of rows and of entries.
    fn load(
        &mut self,
        rows: usize,
        definitions: &mut Vec<i16>,
        repetitions: &mut Vec<i16>,
    ) -> Result<(usize, usize)>;

    fn take(&mut self) -> Option<Decoded>;
}

struct Stored<T: DataType, F> {
    reader: ColumnReaderImpl<T>,
    values: Vec<T::T>,
    taken: usize,
    decode: F,
}

fn stored<T: DataType>(
    reader: ColumnReaderImpl<T>,
    decode: impl Fn(&T::T) -> Decoded + 'static,
) -> Box<dyn Values> {
    Box::new(Stored { reader, values: Vec::new(), taken: 0, decode })
}

impl<T: DataType, F: Fn(&T::T) -> Decoded> Values for Stored<T, F> {
    fn load(
        &mut self,
        rows: usize,
        definitions: &mut Vec<i16>,
        repetitions: &mut Vec<i16>,
    ) -> Result<(usize, usize)> {
        self.values.clear();
        self.taken = 0;
        let read = guarded(|| {
            self.reader.read_records(rows, Some(definitions), Some(repetitions), &mut self.values)
        });
        read.map(|(rows, _, entries)| (rows, entries))
    }

    fn take(&mut self) -> Option<Decoded> {
        self.taken += 1;
        self.values.get(self.taken - 1).map(&self.decode)
    }
}
