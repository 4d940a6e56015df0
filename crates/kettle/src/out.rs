//! Where a step's rows go.

use std::sync::Arc;

use mig_core::{Batch, Error, ErrorKind, Outputs, Result, Schema, Value};

use crate::{Context, Fields, Kind, Lines, Notice, State};

/// A value for each field.
pub type Row = Vec<Value>;

/// The first batches are small, so that the next step starts at once and a preview reads little.
const FIRST_ROWS: usize = 256;
/// Rows are moved at every step, which is quicker while a batch stays in the processor's cache.
const MOST_ROWS: usize = 2048;
const MOST_BYTES: usize = 256 << 10;

const ENOUGH: &str = "no more rows are wanted";

/// What ends a step's reading early, as at its row limit, with no harm done.
pub fn enough() -> Error {
    Error::new(ErrorKind::Stopped, ENOUGH)
}

/// Takes [`enough`] for success.
pub fn until_enough(result: Result<()>) -> Result<()> {
    result.or_else(|error| {
        if error.kind() == ErrorKind::Stopped && error.message().ends_with(ENOUGH) {
            Ok(())
        } else {
            Err(error)
        }
    })
}

/// Outputs of a node that get rows in turn. With none, the rows are dropped.
#[derive(Debug, Clone, Default)]
pub struct Route {
    /// The outputs, by number.
    pub lanes: Vec<usize>,
    next: usize,
}

crate::options! {
    /// What a step does with the rows that fail.
    pub struct ErrorHop {
        /// Field for the number of errors
        count_field: String = "nr_valuename",
        /// Field for the description
        description_field: String = "descriptions_valuename",
        /// Field for the names of the fields
        fields_field: String = "fields_valuename",
        /// Field for the code
        code_field: String = "codes_valuename",
        /// Most errors
        most: usize = "max_errors",
        /// Most errors, in percent
        most_percent: usize = "max_pct_errors",
        /// Rows to read before the percentage counts
        least_rows: usize = "min_pct_rows",
    }
}

impl ErrorHop {
    fn names(&self) -> [&str; 4] {
        [&self.count_field, &self.description_field, &self.fields_field, &self.code_field]
    }

    /// The fields that it carries, for rejected rows that have these.
    pub fn fields(&self, rejected: &Fields) -> Fields {
        let mut fields = rejected.clone();
        for (name, kind) in
            self.names().into_iter().zip([Kind::Integer, Kind::String, Kind::String, Kind::String])
        {
            fields.add(name, kind);
        }
        fields
    }
}

struct Lane {
    batch: Batch,
    bytes: usize,
    rows: usize,
}

/// The outputs of one copy of a step, with the rows that they have gathered.
pub struct Routes {
    /// Where its rows go.
    pub main: Route,
    /// Where the rows for each of its targets go.
    pub targets: Vec<Route>,
    /// Where the rows go that fail.
    pub error: Option<(Route, ErrorHop)>,
    /// Kettle's code for an error of this step.
    pub error_code: &'static str,
    /// The fields of a rejected row.
    pub rejected_fields: Fields,
    /// Whether no hop leads to the step.
    pub is_source: bool,
    context: Context,
    meter: usize,
    lanes: Vec<Lane>,
    lines: Lines,
}

impl Routes {
    /// Routes that lead nowhere yet, which report to the run's meter of this index.
    pub fn new(context: Context, meter: usize) -> Self {
        let (main, targets, error, error_code, rejected_fields, is_source, lanes, lines) =
            Default::default();
        Self {
            main,
            targets,
            error,
            error_code,
            rejected_fields,
            is_source,
            context,
            meter,
            lanes,
            lines,
        }
    }

    /// Adds an output for rows of these fields, and returns its number.
    pub fn add_lane(&mut self, fields: &Fields) -> usize {
        let schema = Schema::untyped(fields.iter().map(|field| field.name.clone()));
        self.lanes.push(Lane {
            batch: Batch::new(schema.into(), Arc::default(), 0),
            bytes: 0,
            rows: FIRST_ROWS,
        });
        self.lanes.len() - 1
    }

    /// The schema of each output.
    pub fn schemas(&self) -> Vec<Arc<Schema>> {
        self.lanes.iter().map(|lane| lane.batch.schema().clone()).collect()
    }

    /// The routes, ready to send to `outputs`.
    pub fn attach<'a>(&'a mut self, outputs: &'a mut dyn Outputs) -> Out<'a> {
        Out { routes: self, outputs }
    }

    /// Brings the step's meter up to date.
    pub fn publish(&self, state: State) {
        let run = &self.context.run;
        let meter = &mut run.meters.lock()[self.meter];
        (meter.lines, meter.state, meter.elapsed) = (self.lines, state, run.started.elapsed());
    }
}

/// What an operator hands its rows to. It fails with `Stopped` once the run is to end.
pub struct Out<'a> {
    routes: &'a mut Routes,
    outputs: &'a mut dyn Outputs,
}

impl Route {
    #[inline]
    fn take_turn(&mut self) -> Option<usize> {
        let lane = *self.lanes.get(self.next)?;
        self.next = if self.next + 1 == self.lanes.len() { 0 } else { self.next + 1 };
        Some(lane)
    }
}

impl Out<'_> {
    /// The step's counts.
    #[inline]
    pub fn lines(&mut self) -> &mut Lines {
        &mut self.routes.lines
    }

    /// Passes a row on, and leaves it empty. Missing values at its end are null.
    #[inline]
    pub fn push(&mut self, row: &mut Row) -> Result<()> {
        self.emit(row.drain(..))
    }

    /// Passes a row of these values on.
    #[inline]
    pub fn emit(&mut self, values: impl IntoIterator<Item = Value>) -> Result<()> {
        self.routes.lines.written += 1;
        let lane = self.routes.main.take_turn();
        self.add(lane, values)
    }

    /// Passes a whole batch on as it is.
    pub fn forward(&mut self, mut batch: Batch) -> Result<()> {
        let [lane] = self.routes.main.lanes[..] else {
            return (0..batch.len())
                .try_for_each(|at| self.emit(batch.values_mut(at).iter_mut().map(Value::take)));
        };
        self.send(lane)?;
        self.routes.lines.written += batch.len() as u64;
        self.outputs.send(lane, batch)
    }

    /// Sends a row of these values to a target, and says whether a hop leads there.
    pub fn emit_to(
        &mut self,
        target: usize,
        values: impl IntoIterator<Item = Value>,
    ) -> Result<bool> {
        let lane = self.routes.targets[target].take_turn();
        self.routes.lines.written += u64::from(lane.is_some());
        self.add(lane, values).map(|()| lane.is_some())
    }

    #[inline]
    fn add(&mut self, lane: Option<usize>, values: impl IntoIterator<Item = Value>) -> Result<()> {
        let Some(number) = lane else {
            return if self.routes.lines.written.is_multiple_of(MOST_ROWS as u64) {
                self.tick()
            } else {
                Ok(())
            };
        };
        let lane = &mut self.routes.lanes[number];
        lane.bytes += lane.batch.push(0, values).iter().map(Value::weight).sum::<usize>();
        if lane.batch.len() < lane.rows && lane.bytes < MOST_BYTES {
            return Ok(());
        }
        lane.rows = MOST_ROWS.min(lane.rows * 2);
        self.send(number)?;
        self.tick()
    }

    fn send(&mut self, number: usize) -> Result<()> {
        self.routes.context.run.go_on()?;
        let lane = &mut self.routes.lanes[number];
        if lane.batch.is_empty() {
            return Ok(());
        }
        lane.bytes = 0;
        let next = lane.batch.derive(lane.batch.schema().clone());
        self.outputs.send(number, std::mem::replace(&mut lane.batch, next))
    }

    /// Shows progress, and fails if the run is to end. Slow work calls it now and then.
    pub fn tick(&mut self) -> Result<()> {
        self.routes.publish(State::Running);
        let run = &self.routes.context.run;
        if self.routes.is_source && run.is_draining() { Err(enough()) } else { run.go_on() }
    }

    /// Sends the rows gathered so far.
    pub fn flush(&mut self) -> Result<()> {
        (0..self.routes.lanes.len()).try_for_each(|lane| self.send(lane))?;
        self.tick()
    }

    /// Gives each row of a batch to `each`, and rejects those that it fails on.
    #[inline]
    pub fn each_row(
        &mut self,
        mut batch: Batch,
        mut each: impl FnMut(&mut Row, &mut Self) -> Result<()>,
    ) -> Result<()> {
        let (mut row, before) =
            (Row::new(), self.routes.lines.read.saturating_sub(batch.len() as u64));
        for at in 0..batch.len() {
            row.clear();
            match self.routes.error {
                Some(_) => row.extend_from_slice(batch.row(at).values),
                None => row.extend(batch.values_mut(at).iter_mut().map(Value::take)),
            }
            if let Err(error) = each(&mut row, self) {
                let failed = if self.routes.error.is_some() { batch.row(at).values } else { &row };
                self.reject_nth(before + at as u64 + 1, failed, error)?;
            }
        }
        Ok(())
    }

    /// As [`Out::reject`], for the row of this number in the step's input.
    pub fn reject_nth(&mut self, number: u64, row: &[Value], error: Error) -> Result<()> {
        let is_named = error.kind() == ErrorKind::Row && self.routes.error.is_none();
        self.reject(row, if is_named { error.context(format_args!("row {number}")) } else { error })
    }

    /// Sends a row down the error hop. Without one, or if the row is not at fault, the run fails.
    #[cold]
    pub fn reject(&mut self, row: &[Value], error: Error) -> Result<()> {
        let blamed =
            error.message().split_once("`: ").and_then(|(before, _)| before.rsplit_once('`'));
        match error.kind() {
            ErrorKind::Row => self.reject_as(
                row,
                error.clone(),
                (1, blamed.map(|it| it.1), self.routes.error_code),
            ),
            _ => Err(error),
        }
    }

    /// As [`Out::reject`], with the number of errors, the fields at fault and the code.
    pub fn reject_as(
        &mut self,
        row: &[Value],
        error: Error,
        (count, blamed, code): (usize, Option<&str>, &str),
    ) -> Result<()> {
        let Routes { context, rejected_fields: fields, error: hop, lines, .. } = &mut *self.routes;
        let row = &row[..row.len().min(fields.len())];
        context.run.host.tell(Notice::Rejected { step: &context.name, fields, row, error: &error });
        let Some((route, hop)) = hop else { return Err(error.with_kind(ErrorKind::Fatal)) };
        lines.rejected += 1;
        let (rejected, seen) = (lines.rejected as usize, lines.read.max(lines.input) as usize);
        let is_share_too_high = hop.most_percent > 0
            && seen >= hop.least_rows
            && rejected * 100 > hop.most_percent * seen;
        if (hop.most > 0 && rejected > hop.most) || is_share_too_high {
            return Err(error
                .context(format_args!("too many rows failed ({rejected})"))
                .with_kind(ErrorKind::Fatal));
        }
        let facts =
            [(count as u64).into(), error.to_string().into(), blamed.into(), Value::from(code)];
        let facts = facts.into_iter().zip(hop.names()).filter(|(_, name)| !name.is_empty());
        let mut rejected = row.to_vec();
        rejected.resize(fields.len(), Value::Null);
        rejected.extend(facts.map(|(value, _)| value));
        let lane = route.take_turn();
        self.add(lane, rejected)
    }
}
