//! What a step is.

use mig_core::{Batch, Result};

use crate::child::{Inlining, Reference};
use crate::db::Connection;
use crate::{Context, Fields, Launch, Out, Row};

/// A step with its options read.
pub trait Step: Send + Sync {
    /// Reports options that cannot work together, without looking outside the file.
    fn validate(&self) -> Result<()> {
        Ok(())
    }

    /// The steps whose rows it takes apart from the others, each of which is then a side.
    fn sides(&self) -> Vec<&str> {
        Vec::new()
    }

    /// Whether each copy of each step that feeds it is a side, without being named.
    fn keeps_inputs_apart(&self) -> bool {
        false
    }

    /// The steps that it sends chosen rows to. One may be unnamed.
    fn targets(&self) -> Vec<&str> {
        Vec::new()
    }

    /// The steps that must have ended before it takes a row.
    fn awaits(&self) -> Vec<&str> {
        Vec::new()
    }

    /// Whether it changes anything outside the run. A preview passes such a step by.
    fn writes(&self) -> bool {
        false
    }

    /// Whether one copy must do the work of all, which would otherwise race each other.
    fn has_one_copy(&self) -> bool {
        false
    }

    /// SQL to run before any row moves.
    fn script(&self) -> Option<Script<'_>> {
        None
    }

    /// The transformation that it runs, and how its steps join this one's if they do.
    fn child(&self) -> Option<(&Reference, Option<&Inlining>)> {
        None
    }

    /// Finds its fields, tables and input files. It must change nothing, and may be called again.
    fn open(&self, site: &Site) -> Result<Opened>;
}

/// See [`Step::script`].
pub struct Script<'a> {
    /// Where it runs.
    pub connection: &'a Connection,
    /// What it says.
    pub sql: &'a str,
    /// Whether its variables are replaced.
    pub substitutes: bool,
    /// Whether it is sent whole, and not statement by statement.
    pub is_single: bool,
}

/// Where a step stands in its transformation.
pub struct Site {
    /// Its run.
    pub context: Context,
    /// The fields of its main input.
    pub input: Fields,
    /// Whether any hop brings main input.
    pub has_input: bool,
    /// The name of each side's step.
    pub side_names: Vec<String>,
    /// The fields of each side.
    pub sides: Vec<Fields>,
    /// Whether anything takes its rows.
    pub has_output: bool,
    /// Whether it has an error hop.
    pub has_error_hop: bool,
    /// Runs the transformation that it names.
    pub child: Option<Launch>,
}

impl std::ops::Deref for Site {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

/// An open step at work. All calls come from one thread.
///
/// A `Row` error from [`Operator::row`] sends that row down the error hop, if there is one.
pub trait Operator: Send {
    /// Comes before any row.
    fn start(&mut self, _out: &mut Out<'_>) -> Result<()> {
        Ok(())
    }

    /// Takes a row of a side. Main rows wait until every side has ended.
    fn side(&mut self, _side: usize, _row: &mut Row, _out: &mut Out<'_>) -> Result<()> {
        Ok(())
    }

    /// Is told that a side has ended.
    fn end_side(&mut self, _side: usize, _out: &mut Out<'_>) -> Result<()> {
        Ok(())
    }

    /// Takes a row of the main input.
    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()>;

    /// Takes many. A step that works on sets gathers rows, and deals with them here.
    fn batch(&mut self, batch: Batch, out: &mut Out<'_>) -> Result<()> {
        out.each_row(batch, |row, out| self.row(row, out))
    }

    /// Comes in place of [`Operator::finish`] if the run fails, and keeps what was passed on.
    fn abandon(&mut self) {}

    /// Comes after the last row, unless the run has failed.
    fn finish(&mut self, _out: &mut Out<'_>) -> Result<()> {
        Ok(())
    }
}

/// What [`Step::open`] gives.
pub struct Opened {
    /// The fields of its rows.
    pub fields: Fields,
    /// Those of the rows for each target, where they differ.
    pub target_fields: Vec<Fields>,
    /// Those of the rows that it rejects, where they are not its input's.
    pub rejected_fields: Option<Fields>,
    /// Whether it gets one empty row if no hop brings any.
    pub starts_itself: bool,
    /// Does the work.
    pub operator: Box<dyn Operator>,
}

struct Each<F>(F);

impl<F: FnMut(&mut Row, &mut Out<'_>) -> Result<()> + Send> Operator for Each<F> {
    #[inline]
    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        (self.0)(row, out)
    }
}

type Produce = Box<dyn FnMut(&mut Out<'_>) -> Result<()> + Send>;

struct Source(Produce);

impl Operator for Source {
    fn row(&mut self, _: &mut Row, _: &mut Out<'_>) -> Result<()> {
        Ok(())
    }

    fn finish(&mut self, out: &mut Out<'_>) -> Result<()> {
        (self.0)(out)
    }
}

impl Opened {
    /// A step that is this operator.
    pub fn new(fields: Fields, operator: impl Operator + 'static) -> Result<Self> {
        let (target_fields, rejected_fields, starts_itself) = Default::default();
        Ok(Self {
            fields,
            target_fields,
            rejected_fields,
            starts_itself,
            operator: Box::new(operator),
        })
    }

    /// A step that makes any number of rows from each.
    pub fn each(
        fields: Fields,
        each: impl FnMut(&mut Row, &mut Out<'_>) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        Self::new(fields, Each(each))
    }

    /// A step that changes each row and passes it on.
    pub fn map(
        fields: Fields,
        mut change: impl FnMut(&mut Row) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        Self::each(fields, move |row, out| change(row).and_then(|()| out.push(row)))
    }

    /// A step that makes its own rows, once those that are sent to it have ended.
    pub fn source(
        fields: Fields,
        produce: impl FnMut(&mut Out<'_>) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        Ok(Self::new(fields, Source(Box::new(produce)))?.rejecting_own_rows())
    }

    /// The same step, which makes one row if it has no input.
    pub fn starting_itself(self) -> Self {
        Self { starts_itself: true, ..self }
    }

    /// The same step, whose rejected rows have the fields of its output.
    pub fn rejecting_own_rows(self) -> Self {
        Self { rejected_fields: Some(self.fields.clone()), ..self }
    }
}
