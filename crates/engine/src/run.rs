//! Opens a plan's nodes and runs each on a thread.

use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::thread;
use std::time::Instant;

use mig_core::{
    Batch, Column, Edge, Emitter, Ending, Error, Node, Operator, Outputs, Plan, Reader, Result,
    Schema, Transform, Type,
};

use crate::flow::{Message, Outlet, Shared, inbox};
use crate::write::Sink;
use crate::{Engine, Event, Report};

enum OpenNode {
    Source(Box<dyn Reader>),
    Step(Box<dyn Transform>),
    Destination(Sink),
}

impl Engine {
    /// Runs a plan to its end.
    ///
    /// An `Err` means that a node could not be opened and no row moved. A later error is in the
    /// report, beside the rows that had been committed.
    pub fn run(&self, plan: Plan) -> Result<Report> {
        let started = Instant::now();
        let name = plan.name.clone();
        let nodes = open_all(plan.into_nodes())?;
        self.emit(Event::Started { plan: &name });
        let (tally, progress, first_error) = Default::default();
        let shared = Shared { engine: self, plan: &name, tally, progress, first_error };
        let endings = run_all(nodes, &shared);
        let error = shared.first_error.into_inner();
        let ending = [Ending::Stopped, Ending::Full].into_iter().find(|it| endings.contains(it));
        let report = Report {
            tally: *shared.tally.lock(),
            ending: error.as_ref().map_or(ending.unwrap_or(Ending::Complete), |_| Ending::Failed),
            error,
            elapsed: started.elapsed(),
            plan: name,
        };
        self.emit(Event::Finished(&report));
        Ok(report)
    }

    /// Hands every batch of a reader to `each`, on this thread, at the engine's rate if `paced`.
    pub fn read_all(
        &self,
        reader: Box<dyn Reader>,
        paced: bool,
        mut each: impl FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let mut send = |batch: Batch| {
            if self.is_cancelled() {
                return Err(Error::stopped());
            }
            let rows = if paced { batch.len() } else { 0 };
            each(batch).map(|()| self.pace(rows))
        };
        let mut out = Emitter::new(reader.schema(), &mut send);
        out.limit_batches(if paced { self.burst() } else { usize::MAX });
        let read = reader.read(&mut out);
        // Rows read before an error are still good, and must be accounted for.
        let flushed = out.flush();
        read.and(flushed)
    }
}

/// Opens every source first, so that no destination is touched if one of them is missing.
fn open_all(nodes: Vec<Node>) -> Result<Vec<(OpenNode, Vec<Edge>)>> {
    let mut readers = Vec::new();
    for node in nodes.iter().rev() {
        if let Operator::Source(source) = &node.operator {
            readers.push(source.open()?);
        }
    }
    let mut opened = Vec::new();
    let mut outputs: Vec<Vec<Arc<Schema>>> = Vec::new();
    let result = nodes.into_iter().try_for_each(|Node { operator, inputs }| {
        let schema_of = |edge: &Edge| outputs[edge.node.index()][edge.output].clone();
        let schemas: Vec<_> = inputs.iter().map(schema_of).collect();
        let node = match operator {
            Operator::Source(_) => OpenNode::Source(readers.pop().expect("it was opened above")),
            Operator::Step(step) => OpenNode::Step(step.open(&schemas)?),
            Operator::Destination(destination, bad_rows, commit) => {
                let mut rejects = Schema::clone(&schemas[0]);
                rejects.columns.push(Column::new("error", Type::Text(None)));
                let writer = destination.open(&schemas[0])?;
                OpenNode::Destination(Sink { writer, bad_rows, commit, rejects: rejects.into() })
            }
        };
        outputs.push(match &node {
            OpenNode::Source(reader) => vec![reader.schema()],
            OpenNode::Step(transform) => transform.outputs(),
            OpenNode::Destination(sink) => vec![sink.rejects.clone()],
        });
        opened.push((node, inputs));
        Ok(())
    });
    let Err(error) = result else { return Ok(opened) };
    for (node, _) in opened {
        if let OpenNode::Destination(sink) = node {
            // The error that matters is the one that is returned.
            let _ = sink.writer.finish(Ending::Failed);
        }
    }
    Err(error)
}

/// Returns how each destination ended.
fn run_all(nodes: Vec<(OpenNode, Vec<Edge>)>, shared: &Shared<'_>) -> Vec<Ending> {
    let mut outlets: Vec<_> = nodes.iter().map(|_| Outlet::default()).collect();
    let mut wired = Vec::new();
    for (node, inputs) in nodes {
        let (sender, receiver) = inbox();
        for (input, edge) in inputs.iter().enumerate() {
            outlets[edge.node.index()].connect(edge.output, input, sender.clone());
        }
        wired.push((node, inputs.len(), receiver));
    }
    thread::scope(|scope| {
        let spawn = |((node, inputs, inbox), outlet)| {
            scope.spawn(move || run_node(node, inputs, inbox, outlet, shared))
        };
        let threads: Vec<_> = wired.into_iter().zip(outlets).map(spawn).collect();
        let join = |thread: thread::ScopedJoinHandle<'_, _>| {
            thread.join().unwrap_or_else(|_| {
                shared.settle(Err(Error::fatal("a part of the run crashed; this is a bug")));
                None
            })
        };
        threads.into_iter().filter_map(join).collect()
    })
}

fn run_node(
    node: OpenNode,
    inputs: usize,
    inbox: Receiver<Message>,
    mut outlet: Outlet,
    shared: &Shared<'_>,
) -> Option<Ending> {
    let mut ending = None;
    let whole = match node {
        OpenNode::Source(reader) => shared.settle(read(reader, &mut outlet, shared)),
        OpenNode::Step(step) => shared.settle(transform(step, inputs, inbox, &mut outlet)),
        OpenNode::Destination(sink) => {
            *ending.insert(sink.run(inbox, &mut outlet, shared)) == Ending::Complete
        }
    };
    if whole {
        outlet.end();
    }
    ending
}

fn read(reader: Box<dyn Reader>, outlet: &mut Outlet, shared: &Shared<'_>) -> Result<()> {
    let send =
        |batch| if shared.has_failed() { Err(Error::stopped()) } else { outlet.send(0, batch) };
    shared.engine.read_all(reader, true, send)
}

fn transform(
    mut step: Box<dyn Transform>,
    mut open_inputs: usize,
    inbox: Receiver<Message>,
    outlet: &mut Outlet,
) -> Result<()> {
    while open_inputs > 0 {
        match inbox.recv().map_err(|_| Error::stopped())? {
            Message::Rows(input, batch) => step.push(input, batch, outlet)?,
            Message::End(input) => {
                step.end(input, outlet)?;
                open_inputs -= 1;
            }
        }
    }
    Ok(())
}
