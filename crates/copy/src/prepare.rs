//! The step between a source and its target: it skips what an earlier run copied, notes how far
//! each batch reaches, and fits every value to its column.

use std::sync::Arc;
use std::sync::mpsc::Sender;

use mig_core::{Batch, Error, Outputs, Result, Schema, Step, Transform, Value};
use mig_sql::{Dialect, Endpoint, TableColumn};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::plan::Task;
use crate::shape::is_dated;
use crate::shards::Sieve;
use crate::since::Since;

const CHANGED: &str = "the source has changed since the copy was interrupted";

pub(crate) fn is_changed_source(error: &Error) -> bool {
    error.message() == CHANGED
}

/// How far a source has been read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Position {
    pub rows: u64,
    /// The last key, where rows come in key order.
    pub key: Option<i64>,
    /// Otherwise, a digest of all those rows.
    pub digest: u64,
}

/// How a later run will find its place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tracking {
    /// It will not.
    None,
    /// By the key in this column.
    Key(usize),
    /// By reading again as many rows, and checking that they are the same.
    Digest,
}

/// Converts rows for a target's columns.
#[derive(Clone)]
pub(crate) struct Fitter {
    pub target: Arc<dyn Endpoint>,
    /// The target's, if it has one. Asking it saves a call for each value.
    dialect: Option<&'static dyn Dialect>,
    pub columns: Vec<TableColumn>,
    /// The columns whose values may not fit as they come.
    checked: Vec<usize>,
    /// The columns in which a zero date becomes null.
    pub zero_dates: Vec<usize>,
}

impl Fitter {
    pub(crate) fn new(copier: &crate::Copier, task: &Task, columns: &[TableColumn]) -> Self {
        let is_nulled = |at: &usize| {
            copier.options.null_zero_dates
                && (is_dated(&task.scan.table.columns[*at].ty) || is_dated(&columns[*at].ty))
        };
        let zero_dates = (0..columns.len()).filter(is_nulled).collect();
        let (target, dialect) = (copier.target.clone(), copier.target.dialect());
        let is_trusted = |at: usize| {
            let (from, into) = (&task.scan.table.columns[at], &columns[at]);
            task.scan.query.is_none()
                && copier.source.engine() == target.engine()
                && (from.required || !into.required)
                && (&from.ty, &from.native) == (&into.ty, &into.native)
                && dialect.is_some_and(|dialect| dialect.takes_its_own(from))
        };
        let checked = (0..columns.len()).filter(|&at| !columns[at].generated && !is_trusted(at));
        Self { checked: checked.collect(), target, dialect, columns: columns.to_vec(), zero_dates }
    }

    pub(crate) fn null_zero_dates(&self, values: &mut [Value]) {
        for &index in &self.zero_dates {
            if values[index].as_str().is_some_and(is_zero_date) {
                values[index] = Value::Null;
            }
        }
    }

    /// An error names the column.
    #[inline]
    pub(crate) fn fit_row(&self, values: &mut [Value]) -> Result<()> {
        self.null_zero_dates(values);
        for &at in &self.checked {
            let (value, column) = (&mut values[at], &self.columns[at]);
            let fitted = match value {
                Value::Null if column.required => {
                    Err(Error::row("null does not fit a column that is NOT NULL"))
                }
                Value::Null => continue,
                _ if let Some(dialect) = self.dialect => dialect.fit(value, column),
                _ => self.target.fit(value, column),
            };
            fitted.map_err(|error| misfit(error, value, column))?;
        }
        Ok(())
    }

    pub(crate) fn fit_batch(&self, batch: &mut Batch) {
        for index in 0..batch.len() {
            if let Err(cause) = self.fit_row(batch.values_mut(index)) {
                batch.set_fault(index, cause);
            }
        }
    }
}

#[cold]
fn misfit(error: Error, value: &Value, column: &TableColumn) -> Error {
    let error = error.context(format_args!("`{}`", column.name));
    let is_zero = is_dated(&column.ty) && value.as_str().is_some_and(is_zero_date);
    if is_zero { error.with_hint("--zero-dates null makes such dates null") } else { error }
}

fn is_zero_date(text: &str) -> bool {
    matches!(
        text.as_bytes(),
        [_, _, _, _, b'-', b'0', b'0', b'-', ..] | [_, _, _, _, b'-', _, _, b'-', b'0', b'0', ..]
    )
}

pub(crate) struct Prepare {
    pub fitter: Fitter,
    pub tracking: Tracking,
    pub position: Position,
    /// Where an earlier run stopped, until the rows up to there have been read again.
    pub skipping: Option<Position>,
    pub since: Option<Since>,
    pub sieve: Option<Sieve>,
    pub expected_rows: Option<u64>,
    /// Gets the length of each batch that is sent on, and the position at its end.
    pub positions: Sender<(usize, Position)>,
    pub schema: Arc<Schema>,
}

impl Step for Prepare {
    fn open(self: Box<Self>, _inputs: &[Arc<Schema>]) -> Result<Box<dyn Transform>> {
        Ok(self)
    }
}

impl Prepare {
    /// Moves the position past a batch, and returns how many of its rows were copied before.
    fn advance(&mut self, batch: &Batch) -> Result<usize> {
        let (mut bytes, mut copied) = (Vec::new(), 0);
        match self.tracking {
            Tracking::None => self.position.rows += batch.len() as u64,
            Tracking::Key(column) => {
                self.position.rows += batch.len() as u64;
                self.position.key = batch.row(batch.len() - 1).values[column].as_int();
            }
            Tracking::Digest => {
                for row in batch.rows().iter() {
                    bytes.clear();
                    row.values.iter().for_each(|value| value.write_canonical(&mut bytes));
                    self.position.digest = xxh3_64_with_seed(&bytes, self.position.digest);
                    self.position.rows += 1;
                    copied += usize::from(self.skipping.is_some());
                    let reached = self.skipping.take_if(|end| end.rows == self.position.rows);
                    if reached.is_some_and(|end| end != self.position) {
                        return Err(Error::fatal(CHANGED));
                    }
                }
            }
        }
        Ok(copied)
    }
}

impl Transform for Prepare {
    fn outputs(&self) -> Vec<Arc<Schema>> {
        vec![self.schema.clone()]
    }

    fn push(&mut self, _input: usize, mut batch: Batch, out: &mut dyn Outputs) -> Result<()> {
        match self.advance(&batch)? {
            0 => {}
            copied if copied == batch.len() => return Ok(()),
            copied => batch = batch.filter(|index, _| index >= copied),
        }
        if let Some(since) = &self.since {
            batch = since.sift(batch);
        }
        if let Some(sieve) = &self.sieve {
            let mut bytes = Vec::new();
            batch = batch.filter(|_, values| sieve.keeps(values, &mut bytes));
        }
        if batch.is_empty() {
            return Ok(());
        }
        let share = |expected: u64| (self.position.rows as f64 / expected as f64).min(1.0);
        batch.progress = batch.progress.or(self.expected_rows.map(share));
        self.fitter.fit_batch(&mut batch);
        self.positions.send((batch.len(), self.position)).map_err(|_| Error::stopped())?;
        out.send(0, if batch.has_faults() { bad_rows_last(batch) } else { batch })
    }

    fn end(&mut self, _input: usize, _out: &mut dyn Outputs) -> Result<()> {
        self.skipping.map_or(Ok(()), |_| Err(Error::fatal(CHANGED)))
    }
}

/// Among the others, each bad row would cut the batch into one more write.
fn bad_rows_last(mut batch: Batch) -> Batch {
    let mut order: Vec<_> = (0..batch.len()).collect();
    order.sort_by_cached_key(|&index| batch.fault(index).is_some());
    let mut sorted = batch.derive(batch.schema().clone());
    for index in order {
        let (number, fault) = (batch.row(index).position.number, batch.fault(index).cloned());
        sorted.push(number, batch.values_mut(index).iter_mut().map(Value::take));
        fault.into_iter().for_each(|cause| sorted.fault_last(cause));
    }
    sorted
}
