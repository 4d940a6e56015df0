//! Joins the steps of a mapping to those around it.

use std::sync::Arc;

use mig_core::Error;
use mig_kettle::child::{Inlining, Port};
use mig_kettle::options;
use mig_steps_kettle::Renames;

use super::{Graph, Hop, Inlet, Node, Outlet, is_same};
use crate::{FileKind, Problems};

const MOST_STEPS: usize = 4096;

impl Graph {
    /// Puts a mapping's steps in its place. The node itself stays, as the end of the main path.
    pub(super) fn expand(
        &mut self,
        index: usize,
        siblings: &[(String, usize)],
        problems: &mut Problems,
    ) {
        let node = self.nodes[index].clone();
        let Some((reference, Some(inlining))) = node.step.child() else { return };
        let enter = |file: Arc<crate::KettleFile>| {
            let inherited =
                if inlining.inherits { node.scope.handed_down(&file) } else { Vec::new() };
            let given: Vec<_> = inherited
                .into_iter()
                .chain(inlining.variables.iter().map(|it| (it.name.clone(), it.value.0.clone())))
                .collect();
            if self.nodes.len() > MOST_STEPS {
                return Err(Error::config(format!(
                    "with its mappings there are more than {MOST_STEPS} steps"
                )));
            }
            node.scope.enter(file, node.scope.variables.inline(inlining.inherits), &given)
        };
        let scope = match node.scope.child(reference, FileKind::Transformation).and_then(enter) {
            Ok(scope) => scope,
            Err(error) => return problems.add(node.blame(error), node.scope.is_tentative),
        };
        let inner = self.add_file(&scope, &format!("{}/", node.name), problems);
        self.lead_in(index, inlining, siblings, &inner);
        self.lead_out(index, inlining, siblings, &inner);
    }

    /// The step of this name among `inner`, else the first of this type.
    fn end(&self, inner: &[(String, usize)], name: &str, kind: &str) -> Option<usize> {
        let ends = || inner.iter().filter(|it| self.nodes[it.1].kind == kind);
        ends().find(|it| is_same(&it.0, name)).or_else(|| ends().next()).map(|it| it.1)
    }

    fn glue(&mut self, mapping: usize, role: &str, renames: Renames) -> usize {
        let name = format!("{}/{role}", self.nodes[mapping].name);
        self.add(Node { name, step: Arc::new(renames), copies: 1, ..self.nodes[mapping].clone() })
    }

    fn lead_in(
        &mut self,
        mapping: usize,
        inlining: &Inlining,
        siblings: &[(String, usize)],
        inner: &[(String, usize)],
    ) {
        let mut entrances = Vec::new();
        for at in (0..self.hops.len()).filter(|&at| self.hops[at].to == mapping).collect::<Vec<_>>()
        {
            let port = port_of(&inlining.inputs, |port| &port.from, siblings, self.hops[at].from);
            let known =
                entrances.iter().find(|(known, _)| *known == port).map(|it: &(_, usize)| it.1);
            self.hops[at].to = known.unwrap_or_else(|| {
                let chosen = port.map(|at| &inlining.inputs[at]);
                let from = self.glue(
                    mapping,
                    "(in)",
                    Renames { required: renames(chosen), optional: Vec::new() },
                );
                let to = self.end(inner, chosen.map_or("", |it| &it.to), "MappingInput");
                self.hops.extend(to.map(|to| Hop {
                    from,
                    outlet: Outlet::Main,
                    to,
                    inlet: Inlet::Main,
                }));
                entrances.push((port, from));
                from
            });
        }
    }

    fn lead_out(
        &mut self,
        mapping: usize,
        inlining: &Inlining,
        siblings: &[(String, usize)],
        inner: &[(String, usize)],
    ) {
        let given_back = inlining
            .inputs
            .iter()
            .filter(|port| port.renames_back)
            .flat_map(|port| renames(Some(port)));
        let optional: Vec<_> = given_back.map(|(outer, inner)| (inner, outer)).collect();
        let main = port_of(&inlining.outputs, |port| &port.to, &[], mapping);
        let mut exits = vec![(main, mapping)];
        for at in (0..self.hops.len())
            .filter(|&at| self.hops[at].from == mapping && self.hops[at].outlet == Outlet::Main)
            .collect::<Vec<_>>()
        {
            let port = port_of(&inlining.outputs, |port| &port.to, siblings, self.hops[at].to);
            if exits.iter().all(|exit| exit.0 != port) {
                exits.push((port, self.glue(mapping, "(out)", Renames::default())));
            }
            self.hops[at].from =
                exits.iter().find(|exit| exit.0 == port).map_or(mapping, |exit| exit.1);
        }
        for (port, to) in exits {
            let chosen = port.map(|at| &inlining.outputs[at]);
            (self.nodes[to].step, self.nodes[to].copies) =
                (Arc::new(Renames { required: renames(chosen), optional: optional.clone() }), 1);
            match self.end(inner, chosen.map_or("", |it| &it.from), "MappingOutput") {
                Some(from) => {
                    self.nodes[from].distributes = false;
                    self.hops.push(Hop { from, outlet: Outlet::Main, to, inlet: Inlet::Main });
                }
                None => self.hops.extend(inner.iter().map(|it| Hop {
                    from: it.1,
                    outlet: Outlet::End,
                    to,
                    inlet: Inlet::Awaited,
                })),
            }
        }
    }
}

/// The port that names this neighbour, else the main one, else the first.
fn port_of(
    ports: &[Port],
    name: impl Fn(&Port) -> &options::StepName,
    siblings: &[(String, usize)],
    neighbour: usize,
) -> Option<usize> {
    let own = siblings.iter().find(|it| it.1 == neighbour).map_or("", |it| &it.0);
    let named =
        ports.iter().position(|port| !port.is_main && !own.is_empty() && is_same(name(port), own));
    named
        .or_else(|| ports.iter().position(|port| port.is_main))
        .or((!ports.is_empty()).then_some(0))
}

fn renames(port: Option<&Port>) -> Vec<(String, String)> {
    port.iter()
        .flat_map(|port| &port.connectors)
        .map(|it| (it.from.0.clone(), it.to.clone()))
        .collect()
}
