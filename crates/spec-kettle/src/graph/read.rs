//! Reads the steps and hops of one file.

use mig_core::Error;
use mig_kettle::{Element, ErrorHop, options};
use mig_steps_kettle::steps;

use super::{Graph, Hop, Inlet, Node, Outlet, is_same};
use crate::Problems;
use crate::scope::Scope;

/// Each copy is a thread.
const MOST_COPIES: usize = 256;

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

impl Graph {
    pub fn read(scope: &Scope, problems: &mut Problems) -> Self {
        let mut graph = Self::default();
        graph.add_file(scope, "", problems);
        graph
    }

    /// Adds the steps that run, and returns the name in its file of each.
    pub(super) fn add_file(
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
