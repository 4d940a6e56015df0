//! The three kinds of node in a plan. Each is built from validated options without any I/O, and
//! then opened for one run.

use std::sync::Arc;

use crate::{
    Batch, Column, Emitter, Error, Failure, PluginKind, Result, Row, Rows, Schema, Tally, Text,
};

/// A column that a source offers, with a description for people.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    /// The column's name.
    pub name: Text,
    /// What it holds.
    pub label: Text,
}

/// Something that rows can be read from, any number of times.
pub trait Source: Send + Sync {
    /// The columns that identify a row, with the types to store them as. Empty if none do.
    fn key(&self) -> Vec<Column>;

    /// Reaches the data and learns its columns. A source that is missing fails here.
    fn open(&self) -> Result<Box<dyn Reader>>;

    /// Reports what would make [`Source::open`] fail, as far as can be told without connecting.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// The columns and their descriptions.
    fn fields(&self) -> Result<Vec<Field>> {
        let field = |name: &str| Field { name: name.into(), label: name.into() };
        Ok(self.open()?.schema().names().map(field).collect())
    }

    /// The number of rows, bad ones included. Override it where that is cheaper than reading.
    fn count(&self) -> Result<u64> {
        let reader = self.open()?;
        let mut discard = |_| Ok(());
        let mut out = Emitter::new(reader.schema(), &mut discard);
        reader.read(&mut out)?;
        Ok(out.emitted())
    }
}

impl PluginKind for dyn Source {
    const NAME: &str = "source plugin";
}

/// One pass over a [`Source`].
pub trait Reader: Send {
    /// The columns of every row.
    fn schema(&self) -> Arc<Schema>;

    /// Gives every row to `out`, in the source's order and in flat memory.
    ///
    /// `Ok` promises that the source was read whole: input that is cut short is an error.
    fn read(self: Box<Self>, out: &mut Emitter<'_>) -> Result<()>;
}

/// An operator between sources and destinations, with any number of inputs and outputs.
pub trait Step: Send {
    /// Resolves column names against the schema of each input.
    fn open(self: Box<Self>, inputs: &[Arc<Schema>]) -> Result<Box<dyn Transform>>;
}

/// An open [`Step`].
///
/// It must take a batch from any input at any time, holding back what it cannot use yet. That is
/// why no shape of plan can deadlock. Bad rows pass through with their fault.
pub trait Transform: Send {
    /// The schema of each output.
    fn outputs(&self) -> Vec<Arc<Schema>>;

    /// Takes the next batch of input number `input`.
    fn push(&mut self, input: usize, batch: Batch, out: &mut dyn Outputs) -> Result<()>;

    /// Is told that input number `input` was read whole.
    fn end(&mut self, _input: usize, _out: &mut dyn Outputs) -> Result<()> {
        Ok(())
    }
}

/// Where a [`Transform`] sends its rows.
pub trait Outputs {
    /// Sends a batch to every node on output number `output`, waiting while they are busy.
    fn send(&mut self, output: usize, batch: Batch) -> Result<()>;
}

/// Something that rows can be written to.
pub trait Destination: Send {
    /// Checks that rows of `schema` can be written and gets ready. Every source is open by now.
    fn open(self: Box<Self>, schema: &Arc<Schema>) -> Result<Box<dyn Writer>>;
}

/// An open [`Destination`]. The engine calls `begin`, then `write` and `reject` in row order, then
/// `commit` or `rollback`, again and again, and `finish` at the end.
///
/// Rows are durable once `commit` returns, and not before. Retrying, splitting and counting belong
/// to the engine. A writer with no transactions implements none of those three.
pub trait Writer: Send {
    /// How many bytes of rows it wants at once, where each write waits for a distant server. The
    /// engine joins batches up to that size, as long as they come without delay.
    fn appetite(&self) -> usize {
        0
    }

    /// Does slow work for `rows` while no transaction is open, and says how many of them the next
    /// transaction should take. It answers within a few seconds, with 0 if none is ready yet.
    fn prepare(&mut self, rows: Rows<'_>) -> Result<usize> {
        Ok(rows.len())
    }

    /// Starts a transaction. Fails with `Stopped` if someone asked this run to stop.
    fn begin(&mut self) -> Result<()> {
        Ok(())
    }

    /// Writes rows, none of which has a fault.
    ///
    /// After a `Row` error nothing of these rows may remain, and the transaction must still be
    /// open: the engine then writes smaller parts until it has found the row at fault.
    fn write(&mut self, rows: Rows<'_>) -> Result<Written>;

    /// Records, in the open transaction, that `row` failed.
    fn reject(&mut self, row: Row<'_>, cause: Error) -> Result<Written>;

    /// Makes the transaction durable, along with whatever a later run needs to go on from here.
    fn commit(&mut self) -> Result<()> {
        Ok(())
    }

    /// Undoes the open transaction, if there is one.
    fn rollback(&mut self) -> Result<()> {
        Ok(())
    }

    /// Whether it wants no more rows, as after a row limit.
    fn is_full(&self) -> bool {
        false
    }

    /// Does the closing work. No transaction is open.
    fn finish(self: Box<Self>, ending: Ending) -> Result<()>;
}

/// The outcome of one call to a [`Writer`].
#[derive(Debug, Default)]
pub struct Written {
    /// Every row given, by outcome.
    pub tally: Tally,
    /// One entry for each row counted as failed.
    pub failures: Vec<Failure>,
}

impl Written {
    /// Counts a rejected row.
    pub fn fail(&mut self, failure: Failure) {
        self.tally.failed += 1;
        self.failures.push(failure);
    }

    /// Adds the outcome of later rows.
    pub fn append(&mut self, later: Self) {
        self.tally += later.tally;
        self.failures.extend(later.failures);
    }
}

impl From<Tally> for Written {
    fn from(tally: Tally) -> Self {
        Self { tally, failures: Vec::new() }
    }
}

impl From<Failure> for Written {
    fn from(failure: Failure) -> Self {
        let mut written = Self::default();
        written.fail(failure);
        written
    }
}

/// How a run came to its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// Every source was read whole.
    Complete,
    /// The destination wanted no more rows.
    Full,
    /// It was asked to stop.
    Stopped,
    /// An error ended it.
    Failed,
}
