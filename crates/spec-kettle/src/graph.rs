//! A transformation's steps and hops, with the steps of its mappings among them.

use std::sync::Arc;

use mig_core::{Error, Place};
use mig_kettle::child::{Inlining, Port};
use mig_kettle::db::Connection;
use mig_kettle::{Element, ErrorHop, Step, options};
use mig_steps_kettle::{Renames, steps};

use crate::scope::Scope;
use crate::{FileKind, Problems};

/// Each copy is a thread.
const MOST_COPIES: usize = 256;
const MOST_STEPS: usize = 4096;

options! {
    struct Common {
        /// Copies
        copies: usize = "copies",
        /// Deal rows out
        distributes: bool = "distribute" or "Y",
        /// Partitioning
        _partitioning: options::Unsupported = "partitioning/method",
        /// Clustering
        _cluster: options::Unsupported = "cluster_schema",
    }
}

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
    pub fn read(scope: &Scope, problems: &mut Problems) -> Self {
        let mut graph = Self::default();
        graph.add_file(scope, "", problems);
        graph
    }

    /// Adds the steps that run, and returns the name in its file of each.
    fn add_file(
        &mut self,
        scope: &Scope,
        prefix: &str,
        problems: &mut Problems,
    ) -> Vec<(String, usize)> {
        let top = scope.file.top();
        problems.warnings.extend(scope.file.log_tables());
        let hops: Vec<_> = top
            .all("order/hop")
            .map(|hop| (hop.text_at("from"), hop.text_at("to"), hop.text_at("enabled") != "N"))
            .collect();
        let mut named = Vec::new();
        let mut unknown = Vec::new();
        for element in top.named("step") {
            let name = element.text_at("name");
            let own: Vec<_> =
                hops.iter().filter(|hop| is_same(hop.0, name) || is_same(hop.1, name)).collect();
            if own.iter().any(|hop| hop.2) || (own.is_empty() && element.text_at("GUI/draw") != "N")
            {
                match read_node(scope, element, &format!("{prefix}{name}"), problems) {
                    Some(node) => named.push((name.to_owned(), self.add(node))),
                    None => unknown.push(name),
                }
            }
        }
        let find = |name: &str| named.iter().find(|it| is_same(&it.0, name)).map(|it| it.1);
        for &(from, to, _) in hops.iter().filter(|hop| hop.2) {
            if let Some((source, target)) = find(from).zip(find(to)) {
                self.connect((source, from), (target, to), problems);
            }
        }
        for &(_, index) in &named {
            self.check_links(index, &find, &unknown, problems);
        }
        for &(_, index) in &named {
            self.expand(index, &named, problems);
        }
        named
    }

    pub fn add(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn connect(
        &mut self,
        (from, from_name): (usize, &str),
        (to, to_name): (usize, &str),
        problems: &mut Problems,
    ) {
        let (source, target) = (&self.nodes[from], &self.nodes[to]);
        let is_this = |it: &&Element| {
            is_same(it.text_at("source_step"), from_name)
                && is_same(it.text_at("target_step"), to_name)
                && it.text_at("is_enabled") == "Y"
        };
        let error_hop = source.scope.file.top().all("step_error_handling/error").find(is_this);
        let error_hop: Option<ErrorHop> = error_hop
            .map(|it| source.scope.read(&source.name, problems, |reading| reading.read(it)).0);
        let targets: Vec<_> = source
            .step
            .targets()
            .into_iter()
            .enumerate()
            .filter(|it| is_same(it.1, to_name))
            .map(|it| it.0)
            .collect();
        let outlet = match error_hop {
            Some(_) => Outlet::Errors,
            None if targets.is_empty() => Outlet::Main,
            None => Outlet::Targets(targets),
        };
        let inlet = match target.step.keeps_inputs_apart() {
            true => Inlet::Side(self.hops.iter().filter(|hop| hop.to == to).count()),
            false => target
                .step
                .sides()
                .iter()
                .position(|side| is_same(side, from_name))
                .map_or(Inlet::Main, Inlet::Side),
        };
        self.hops.push(Hop { from, outlet, to, inlet });
        self.nodes[from].error_hop = error_hop.or(self.nodes[from].error_hop.take());
    }

    /// `unknown` are the steps that have been refused already.
    fn check_links(
        &mut self,
        to: usize,
        find: &dyn Fn(&str) -> Option<usize>,
        unknown: &[&str],
        problems: &mut Problems,
    ) {
        let node = &self.nodes[to];
        let is_refused = |name: &str| unknown.iter().any(|it| is_same(it, name));
        for (side, name) in node.step.sides().into_iter().enumerate().filter(|it| !is_refused(it.1))
        {
            if !self.hops.iter().any(|hop| hop.to == to && hop.inlet == Inlet::Side(side)) {
                let cause = if name.is_empty() {
                    "a step to read from is not chosen".into()
                } else {
                    format!("it reads from `{name}`, but no hop leads from there")
                };
                problems.errors.push(node.blame(Error::config(cause)));
            }
        }
        // A step that does not run has ended.
        let awaited = node.step.awaits().into_iter().filter_map(find);
        self.hops.extend(awaited.map(|from| Hop {
            from,
            outlet: Outlet::End,
            to,
            inlet: Inlet::Awaited,
        }));
    }

    /// Puts a mapping's steps in its place. The node itself stays, as the end of the main path.
    fn expand(&mut self, index: usize, siblings: &[(String, usize)], problems: &mut Problems) {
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

fn read_node(
    scope: &Scope,
    element: &Element,
    name: &str,
    problems: &mut Problems,
) -> Option<Node> {
    let (kind, place) =
        (element.text_at("type"), scope.file.place(element.find("type").unwrap_or(element)));
    let Some(plugin) = steps(&scope.host.registry).find(|it| it.id.eq_ignore_ascii_case(kind))
    else {
        problems.errors.push(
            Error::config(format!("{name}: steps of the type {kind} are not supported")).at(&place),
        );
        return None;
    };
    let ((step, common), connections) = scope.read(name, problems, |reading| {
        ((plugin.read)(element, reading), reading.read::<Common>(element))
    });
    let copies = if step.has_one_copy() { 1 } else { common.copies.clamp(1, MOST_COPIES) };
    let (kind, error_code, scope) = (plugin.id, plugin.error_code, scope.clone());
    let node = Node {
        name: name.into(),
        kind,
        error_code,
        step: step.into(),
        copies,
        distributes: common.distributes,
        error_hop: None,
        connections,
        scope,
        place,
    };
    problems.errors.extend(node.step.validate().err().map(|error| node.blame(error)));
    Some(node)
}
