//! Gathers a source's rows into bounded batches.

use std::sync::Arc;

use crate::{Batch, Error, Origin, Result, Schema, Value};

/// The first batches are small, so that the next stage starts at once and a preview reads little.
const FIRST_ROWS: usize = 256;
const MOST_ROWS: usize = 8192;
const MOST_BYTES: usize = 1 << 20;

/// What a [`Reader`](crate::Reader) hands its rows to.
///
/// Its methods fail with [`ErrorKind::Stopped`](crate::ErrorKind::Stopped) once no more rows are
/// wanted. Pass that error up unchanged.
pub struct Emitter<'a> {
    batch: Batch,
    bytes: usize,
    row_limit: usize,
    most_rows: usize,
    emitted: u64,
    estimate: Option<Box<dyn Fn() -> Option<f64>>>,
    send: &'a mut dyn FnMut(Batch) -> Result<()>,
}

impl<'a> Emitter<'a> {
    /// An emitter that calls `send` with each full batch.
    pub fn new(schema: Arc<Schema>, send: &'a mut dyn FnMut(Batch) -> Result<()>) -> Self {
        let batch = Batch::new(schema, Arc::default(), 0);
        Self {
            batch,
            bytes: 0,
            row_limit: FIRST_ROWS,
            most_rows: MOST_ROWS,
            emitted: 0,
            estimate: None,
            send,
        }
    }

    /// Names the file, page or table that the following rows come from.
    pub fn start(&mut self, origin: Origin) -> Result<()> {
        self.flush()?;
        self.batch = Batch::new(self.batch.schema().clone(), origin.into(), 0);
        Ok(())
    }

    /// Keeps batches to this many rows.
    pub fn limit_batches(&mut self, rows: usize) {
        self.most_rows = self.most_rows.min(rows);
        self.row_limit = self.row_limit.min(rows);
    }

    /// Gives a way to tell what share of the whole source, from 0 to 1, has been read.
    pub fn estimate_with(&mut self, estimate: impl Fn() -> Option<f64> + 'static) {
        self.estimate = Some(Box::new(estimate));
    }

    /// How many rows were given so far, bad ones included.
    pub fn emitted(&self) -> u64 {
        self.emitted
    }

    /// Adds the row found at `number` in the current origin. Missing values at its end are null.
    #[inline]
    pub fn row(&mut self, number: u64, values: impl IntoIterator<Item = Value>) -> Result<()> {
        self.add(number, values);
        self.flush_if_full()
    }

    /// Adds a row that must fail alone, with as much of it as could be read.
    pub fn bad_row(
        &mut self,
        number: u64,
        values: impl IntoIterator<Item = Value>,
        cause: Error,
    ) -> Result<()> {
        self.add(number, values);
        self.batch.fault_last(cause);
        self.flush_if_full()
    }

    #[inline]
    fn add(&mut self, number: u64, values: impl IntoIterator<Item = Value>) {
        self.bytes += self.batch.push(number, values).iter().map(Value::weight).sum::<usize>();
        self.emitted += 1;
    }

    #[inline]
    fn flush_if_full(&mut self) -> Result<()> {
        if self.batch.len() < self.row_limit && self.bytes < MOST_BYTES {
            return Ok(());
        }
        self.row_limit = self.most_rows.min(self.row_limit * 2);
        self.flush()
    }

    /// Sends the rows gathered so far. Whoever made the emitter calls this at the end.
    pub fn flush(&mut self) -> Result<()> {
        if self.batch.is_empty() {
            return Ok(());
        }
        self.bytes = 0;
        self.batch.progress = self.estimate.as_ref().and_then(|estimate| estimate());
        // Without some room to spare, every other batch would be moved to twice the memory.
        let (schema, origin) = (self.batch.schema().clone(), self.batch.origin().clone());
        let next = Batch::new(schema, origin, self.batch.len() + self.batch.len() / 8);
        (self.send)(std::mem::replace(&mut self.batch, next))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_rows_make_short_batches() {
        let mut lengths = Vec::new();
        let mut send = |batch: Batch| {
            lengths.push(batch.len());
            Ok(())
        };
        let mut out = Emitter::new(Schema::untyped(["blob"]).into(), &mut send);
        for number in 1..=5 {
            out.row(number, [Value::Bytes(vec![0; MOST_BYTES / 2])]).unwrap();
        }
        out.flush().unwrap();
        drop(out);
        assert_eq!(lengths, [2, 2, 1]);
    }
}
