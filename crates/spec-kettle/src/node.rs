//! One copy of a step as a node of the engine.

use std::sync::Arc;

use mig_core::{Batch, Error, ErrorKind, Outputs, Place, Result, Schema, Transform, Value};
use mig_kettle::{Context, Operator, Out, Routes, Row, State, until_enough};
use mig_spill::RowQueue;

use crate::graph::Inlet;

/// Held rows go on in batches of this many.
const RELEASED_ROWS: usize = 1024;

pub(crate) struct Input {
    pub inlet: Inlet,
    /// Where each field comes from, if the rows must be rearranged.
    pub sources: Option<Vec<Option<usize>>>,
    pub has_ended: bool,
}

pub(crate) struct Worker {
    pub operator: Box<dyn Operator>,
    pub routes: Routes,
    pub context: Context,
    pub place: Place,
    pub inputs: Vec<Input>,
    /// That of its main input.
    pub schema: Arc<Schema>,
    pub starts_itself: bool,
    /// Main rows that wait for the sides, and for the steps that it awaits.
    pub held: RowQueue,
    pub state: Option<State>,
}

impl mig_core::Step for Worker {
    fn open(self: Box<Self>, _: &[Arc<Schema>]) -> Result<Box<dyn Transform>> {
        Ok(self)
    }
}

fn rearranged(mut batch: Batch, sources: &[Option<usize>], schema: &Arc<Schema>) -> Batch {
    let mut result = batch.derive(schema.clone());
    for at in 0..batch.len() {
        let values = batch.values_mut(at);
        result
            .push(0, sources.iter().map(|source| source.map(|index| values[index].take()).into()));
    }
    result
}

impl Worker {
    fn is_waiting(&self) -> bool {
        self.inputs.iter().any(|input| input.inlet != Inlet::Main && !input.has_ended)
    }

    /// Does some of the operator's work. Its error stops every step.
    fn work(
        &mut self,
        outputs: &mut dyn Outputs,
        work: impl FnOnce(&mut dyn Operator, &mut RowQueue, &mut Out<'_>) -> Result<()>,
    ) -> Result<()> {
        let is_first = self.state.replace(State::Running).is_none();
        let mut out = self.routes.attach(outputs);
        let started = self
            .context
            .run
            .go_on()
            .and_then(|()| if is_first { self.operator.start(&mut out) } else { Ok(()) });
        let result = started
            .and_then(|()| until_enough(work(&mut *self.operator, &mut self.held, &mut out)))
            .and_then(|()| until_enough(out.flush()));
        result.map_err(|error| self.fail(error))
    }

    fn fail(&mut self, error: Error) -> Error {
        self.context.run.halt();
        if error.kind() == ErrorKind::Stopped {
            return error;
        }
        self.state = Some(State::Failed);
        error.context(&self.context.name).at(&self.place).with_kind(ErrorKind::Fatal)
    }
}

fn take(operator: &mut dyn Operator, batch: Batch, out: &mut Out<'_>) -> Result<()> {
    out.lines().read += batch.len() as u64;
    operator.batch(batch, out)
}

impl Transform for Worker {
    fn outputs(&self) -> Vec<Arc<Schema>> {
        self.routes.schemas()
    }

    fn push(&mut self, input: usize, batch: Batch, outputs: &mut dyn Outputs) -> Result<()> {
        let Input { inlet, sources, .. } = &self.inputs[input];
        let (inlet, is_waiting) = (*inlet, self.is_waiting());
        let mut batch = match sources {
            Some(sources) => rearranged(batch, sources, &self.schema),
            None => batch,
        };
        self.work(outputs, |operator, held, out| {
            if inlet == Inlet::Main && !is_waiting {
                return take(operator, batch, out);
            }
            (0..batch.len()).try_for_each(|at| {
                let mut row: Row = batch.values_mut(at).iter_mut().map(Value::take).collect();
                let Inlet::Side(side) = inlet else { return held.push(row) };
                out.lines().read += 1;
                operator.side(side, &mut row, out)
            })
        })
    }

    fn end(&mut self, input: usize, outputs: &mut dyn Outputs) -> Result<()> {
        self.inputs[input].has_ended = true;
        let (inlet, schema, starts_itself) =
            (self.inputs[input].inlet, self.schema.clone(), self.starts_itself);
        let has_inlet_ended = self.inputs.iter().all(|it| it.inlet != inlet || it.has_ended);
        let (is_waiting, is_last) = (self.is_waiting(), self.inputs.iter().all(|it| it.has_ended));
        self.work(outputs, |operator, held, out| {
            if let (Inlet::Side(side), true) = (inlet, has_inlet_ended) {
                operator.end_side(side, out)?;
            }
            while !is_waiting && !held.is_empty() {
                let mut batch = Batch::new(schema.clone(), Arc::default(), 0);
                while batch.len() < RELEASED_ROWS
                    && let Some(row) = held.pop()?
                {
                    batch.push(0, row);
                }
                take(operator, batch, out)?;
            }
            if is_last && starts_itself {
                operator.row(&mut Row::new(), out)?;
            }
            if is_last { operator.finish(out) } else { Ok(()) }
        })?;
        if is_last {
            self.state = Some(State::Done);
            self.routes.publish(State::Done);
        }
        Ok(())
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        match self.state {
            Some(State::Done) => {}
            state => {
                self.operator.abandon();
                self.routes
                    .publish(state.filter(|it| *it == State::Failed).unwrap_or(State::Stopped));
            }
        }
    }
}
