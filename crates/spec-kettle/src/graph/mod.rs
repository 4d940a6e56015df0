//! A transformation's steps and hops, with the steps of its mappings among them.

mod mapping;
mod read;

use std::sync::Arc;

use mig_core::{Error, Place};
use mig_kettle::db::Connection;
use mig_kettle::{ErrorHop, Step};

use crate::scope::Scope;

#[derive(Clone)]
pub(crate) struct Node {
    pub name: String,
    pub kind: &'static str,
    pub error_code: &'static str,
    pub step: Arc<dyn Step>,
    pub copies: usize,
    pub distributes: bool,
    pub error_hop: Option<ErrorHop>,
    pub connections: Vec<Connection>,
    pub scope: Scope,
    pub place: Place,
}

/// Which of a step's rows a hop carries.
#[derive(Clone, PartialEq)]
pub(crate) enum Outlet {
    Main,
    Targets(Vec<usize>),
    Errors,
    /// None: it only tells when the step has ended.
    End,
}

/// What they are to the step that gets them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Inlet {
    Main,
    Side(usize),
    Awaited,
}

#[derive(Clone)]
pub(crate) struct Hop {
    pub from: usize,
    pub outlet: Outlet,
    pub to: usize,
    pub inlet: Inlet,
}

#[derive(Default)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub hops: Vec<Hop>,
}

pub(crate) fn is_same(left: &str, right: &str) -> bool {
    left == right || left.to_lowercase() == right.to_lowercase()
}

impl Node {
    pub fn blame(&self, error: Error) -> Error {
        error.context(&self.name).at(&self.place)
    }
}

impl Graph {
    pub fn add(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// Every node, each after those that feed it.
    pub fn order(&self) -> Result<Vec<usize>, Error> {
        let mut waiting = vec![0; self.nodes.len()];
        self.hops.iter().for_each(|hop| waiting[hop.to] += 1);
        let mut order: Vec<_> = (0..self.nodes.len()).filter(|&node| waiting[node] == 0).collect();
        for at in 0..self.nodes.len() {
            let Some(&node) = order.get(at) else {
                let stuck = waiting.iter().position(|count| *count > 0).expect("some node is left");
                return Err(self.nodes[stuck].blame(Error::config(
                    "it is in or after a loop of steps that wait for each other",
                )));
            };
            for hop in self.hops.iter().filter(|hop| hop.from == node) {
                waiting[hop.to] -= 1;
                order.extend((waiting[hop.to] == 0).then_some(hop.to));
            }
        }
        Ok(order)
    }

    /// Drops every hop that does not lead to this node, and returns the nodes that do.
    pub fn keep_ancestors(&mut self, node: usize) -> Vec<usize> {
        let mut kept = vec![node];
        while let Some(hop) =
            self.hops.iter().find(|hop| kept.contains(&hop.to) && !kept.contains(&hop.from))
        {
            kept.push(hop.from);
        }
        self.hops.retain(|hop| kept.contains(&hop.to));
        kept
    }
}
