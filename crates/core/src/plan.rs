//! A graph of operators, which a front door builds and the engine runs.

use std::sync::Arc;

use crate::{Destination, Source, Step};

/// A node of the [`Plan`] that returned it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NodeId(usize);

impl NodeId {
    /// Its place among the plan's nodes.
    pub fn index(self) -> usize {
        self.0
    }

    /// One of the node's outputs, for a step that has several.
    pub fn output(self, output: usize) -> Edge {
        Edge { node: self, output }
    }
}

/// The output that feeds an input. Several inputs on one output each get every row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Edge {
    /// The node that sends.
    pub node: NodeId,
    /// Which of its outputs.
    pub output: usize,
}

impl From<NodeId> for Edge {
    fn from(node: NodeId) -> Self {
        node.output(0)
    }
}

/// What a bad row does at a destination.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum BadRows {
    /// It fails alone, and leaves by the destination's output with its cause in a last column.
    #[default]
    Reject,
    /// It ends the run, and the open transaction is undone.
    Abort,
}

/// When a destination commits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Commit {
    /// After each batch, so that a transient error costs only that batch.
    #[default]
    EachBatch,
    /// Once, after a complete read: all rows or none.
    AtEnd,
}

/// What a [`Node`] does.
pub enum Operator {
    /// Reads rows.
    Source(Arc<dyn Source>),
    /// Changes, joins or splits them.
    Step(Box<dyn Step>),
    /// Writes them.
    Destination(Box<dyn Destination>, BadRows, Commit),
}

/// An operator and what feeds it.
pub struct Node {
    /// What it does.
    pub operator: Operator,
    /// Its inputs, in the order that the operator numbers them.
    pub inputs: Vec<Edge>,
}

/// Sources, steps and destinations. A node can only name earlier ones, so there is no cycle.
pub struct Plan {
    /// The name in events and reports.
    pub name: String,
    nodes: Vec<Node>,
}

impl Plan {
    /// A plan with no nodes.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), nodes: Vec::new() }
    }

    /// Adds a source.
    pub fn source(&mut self, source: Arc<dyn Source>) -> NodeId {
        self.add(Operator::Source(source), Vec::new())
    }

    /// Adds a step.
    pub fn step(
        &mut self,
        inputs: impl IntoIterator<Item = impl Into<Edge>>,
        step: impl Step + 'static,
    ) -> NodeId {
        self.add(Operator::Step(Box::new(step)), inputs.into_iter().map(Into::into).collect())
    }

    /// Adds a destination that commits each batch and lets a bad row fail alone.
    pub fn destination(
        &mut self,
        input: impl Into<Edge>,
        destination: impl Destination + 'static,
    ) -> NodeId {
        self.destination_with(input, Box::new(destination), BadRows::default(), Commit::default())
    }

    /// Adds a destination with its own rules.
    pub fn destination_with(
        &mut self,
        input: impl Into<Edge>,
        destination: Box<dyn Destination>,
        bad_rows: BadRows,
        commit: Commit,
    ) -> NodeId {
        self.add(Operator::Destination(destination, bad_rows, commit), vec![input.into()])
    }

    fn add(&mut self, operator: Operator, inputs: Vec<Edge>) -> NodeId {
        self.nodes.push(Node { operator, inputs });
        NodeId(self.nodes.len() - 1)
    }

    /// The nodes, each after those that feed it.
    pub fn into_nodes(self) -> Vec<Node> {
        self.nodes
    }
}
