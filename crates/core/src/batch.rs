//! Rows in transit.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::{Error, Schema, Value};

/// The file, page or table that rows came from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Origin {
    /// Its name, free of secrets.
    pub name: String,
    /// What a row's number counts: `line`, `item` or `row`.
    pub unit: &'static str,
}

impl Default for Origin {
    fn default() -> Self {
        Self { name: "the source".into(), unit: "row" }
    }
}

/// Where one row came from. Shown as `line 7 of data.csv`.
#[derive(Debug, Clone, Copy)]
pub struct Position<'a> {
    /// The file, page or table.
    pub origin: &'a Origin,
    /// The row's number there, from 1.
    pub number: u64,
}

impl fmt::Display for Position<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} of {}", self.origin.unit, self.number, crate::conceal(&self.origin.name))
    }
}

/// Consecutive rows of one schema and one origin.
#[derive(Debug, Clone)]
pub struct Batch {
    schema: Arc<Schema>,
    origin: Arc<Origin>,
    values: Vec<Value>,
    numbers: Vec<u64>,
    /// Row index and cause, in row order.
    faults: Vec<(usize, Error)>,
    /// The share of the source, from 0 to 1, that had been read by the end of this batch.
    pub progress: Option<f64>,
}

impl Batch {
    /// An empty batch with room for `rows`.
    pub fn new(schema: Arc<Schema>, origin: Arc<Origin>, rows: usize) -> Self {
        let values = Vec::with_capacity(rows * schema.columns.len());
        let numbers = Vec::with_capacity(rows);
        Self { schema, origin, values, numbers, faults: Vec::new(), progress: None }
    }

    /// An empty batch of another schema, for rows made from this one's.
    pub fn derive(&self, schema: Arc<Schema>) -> Self {
        Self { progress: self.progress, ..Self::new(schema, self.origin.clone(), self.len()) }
    }

    /// The columns of every row.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// Where the rows came from.
    pub fn origin(&self) -> &Arc<Origin> {
        &self.origin
    }

    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.numbers.is_empty()
    }

    #[inline]
    fn width(&self) -> usize {
        self.schema.columns.len()
    }

    /// Adds a row and returns it. Missing values at its end are null.
    ///
    /// # Panics
    /// If there are more values than columns.
    #[inline]
    pub fn push(&mut self, number: u64, values: impl IntoIterator<Item = Value>) -> &[Value] {
        let start = self.values.len();
        let end = start + self.width();
        self.values.extend(values);
        assert!(self.values.len() <= end, "a row is wider than its schema");
        self.values.resize(end, Value::Null);
        self.numbers.push(number);
        &self.values[start..]
    }

    /// Marks the last row as bad. It travels on, so that it is reported in order and in one place.
    pub fn fault_last(&mut self, cause: Error) {
        self.faults.push((self.len() - 1, cause));
    }

    /// Marks the row at `index` as bad, unless it is already.
    pub fn set_fault(&mut self, index: usize, cause: Error) {
        if let Err(place) = self.faults.binary_search_by_key(&index, |(row, _)| *row) {
            self.faults.insert(place, (index, cause));
        }
    }

    /// Just the rows whose indexes `keep` wants, each with its number and fault.
    pub fn filter(mut self, mut keep: impl FnMut(usize, &[Value]) -> bool) -> Self {
        let mut kept = self.derive(self.schema.clone());
        for index in 0..self.len() {
            if keep(index, self.row(index).values) {
                kept.push(self.numbers[index], self.values_mut(index).iter_mut().map(Value::take));
                kept.faults
                    .extend(self.fault(index).map(|cause| (kept.numbers.len() - 1, cause.clone())));
            }
        }
        kept
    }

    /// The rows of this batch and then those of `later` ones, which have its schema and origin.
    pub fn join(mut self, later: Vec<Self>) -> Self {
        self.values.reserve_exact(later.iter().map(|batch| batch.values.len()).sum());
        for Self { values, numbers, faults, progress, .. } in later {
            let before = self.len();
            self.faults.extend(faults.into_iter().map(|(row, cause)| (before + row, cause)));
            self.values.extend(values);
            self.numbers.extend(numbers);
            self.progress = progress;
        }
        self
    }

    /// Roughly the memory that its values hold.
    pub fn weight(&self) -> usize {
        self.values.iter().map(Value::weight).sum()
    }

    /// Whether any row is marked as bad.
    pub fn has_faults(&self) -> bool {
        !self.faults.is_empty()
    }

    /// Why the row at `index` is bad, if it is.
    #[inline]
    pub fn fault(&self, index: usize) -> Option<&Error> {
        let found = self.faults.binary_search_by_key(&index, |(row, _)| *row).ok()?;
        Some(&self.faults[found].1)
    }

    /// The row at `index`.
    #[inline]
    pub fn row(&self, index: usize) -> Row<'_> {
        Row {
            values: &self.values[index * self.width()..][..self.width()],
            position: Position { origin: &self.origin, number: self.numbers[index] },
            fault: self.fault(index),
        }
    }

    /// The values of the row at `index`, to change or take.
    #[inline]
    pub fn values_mut(&mut self, index: usize) -> &mut [Value] {
        let width = self.width();
        &mut self.values[index * width..][..width]
    }

    /// All rows.
    pub fn rows(&self) -> Rows<'_> {
        Rows { batch: self, start: 0, end: self.len() }
    }
}

/// One row of a [`Batch`].
#[derive(Debug, Clone, Copy)]
pub struct Row<'a> {
    /// A value for each column.
    pub values: &'a [Value],
    /// Where it came from.
    pub position: Position<'a>,
    /// Why it is bad, if a source or step found it so.
    pub fault: Option<&'a Error>,
}

/// A run of rows within a [`Batch`].
#[derive(Debug, Clone, Copy)]
pub struct Rows<'a> {
    batch: &'a Batch,
    start: usize,
    end: usize,
}

impl<'a> Rows<'a> {
    /// The number of rows.
    pub fn len(self) -> usize {
        self.end - self.start
    }

    /// Whether there are no rows.
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// The row at `index` within this run.
    #[inline]
    pub fn get(self, index: usize) -> Row<'a> {
        self.batch.row(self.start + index)
    }

    /// The rows, in order.
    pub fn iter(self) -> impl ExactSizeIterator<Item = Row<'a>> + Clone {
        (self.start..self.end).map(|index| self.batch.row(index))
    }

    /// Every value, row after row.
    pub fn values(self) -> &'a [Value] {
        let width = self.batch.width();
        &self.batch.values[self.start * width..self.end * width]
    }

    /// A part of this run.
    pub fn slice(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len());
        Self { start: self.start + range.start, end: self.start + range.end, ..self }
    }
}
