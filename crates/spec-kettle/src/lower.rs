//! Opens a graph's steps, in order, and wires their copies into a plan.

use std::collections::HashMap;
use std::sync::Arc;

use mig_core::{Edge, Emitter, Error, NodeId, Plan, Reader, Result, Schema, Source};
use mig_kettle::{Context, Fields, Meter, Opened, Route, Routes, Run, Site};

use crate::graph::{Graph, Hop, Inlet, Node, Outlet};
use crate::layout::{Layout, unite};
use crate::node::{Input, Worker};

/// Ends at once, which sets off the steps that no hop leads to.
struct Start;

impl Source for Start {
    fn key(&self) -> Vec<mig_core::Column> {
        Vec::new()
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        Ok(Box::new(Self))
    }
}

impl Reader for Start {
    fn schema(&self) -> Arc<Schema> {
        Arc::default()
    }

    fn read(self: Box<Self>, _: &mut Emitter<'_>) -> Result<()> {
        Ok(())
    }
}

pub(crate) struct Lowering<'a> {
    graph: &'a Graph,
    run: &'a Arc<Run>,
    pub plan: Plan,
    start: NodeId,
    /// The fields that each hop carries, once its step is open.
    carried: HashMap<usize, Fields>,
    /// The outputs that feed one copy of a step through one hop.
    feeds: HashMap<(usize, usize), Vec<Edge>>,
    pub contexts: Vec<Context>,
}

impl<'a> Lowering<'a> {
    pub fn new(graph: &'a Graph, run: &'a Arc<Run>) -> Self {
        let mut plan = Plan::new(&run.name);
        run.meters.lock().clear();
        Self {
            graph,
            run,
            start: plan.source(Arc::new(Start)),
            plan,
            carried: HashMap::new(),
            feeds: HashMap::new(),
            contexts: Vec::new(),
        }
    }

    fn hops_into(&self, node: usize) -> impl Iterator<Item = (usize, &'a Hop)> + use<'a> {
        self.graph.hops.iter().enumerate().filter(move |(_, hop)| hop.to == node)
    }

    /// Whether every step that feeds it is open.
    pub fn can_open(&self, node: usize) -> bool {
        self.hops_into(node).all(|(hop, _)| self.carried.contains_key(&hop))
    }

    fn layout(&self, node: usize) -> Layout {
        unite(
            &self
                .hops_into(node)
                .filter(|it| it.1.inlet == Inlet::Main)
                .map(|it| &self.carried[&it.0])
                .collect::<Vec<_>>(),
        )
    }

    /// Each copy of a step that feeds a step that keeps its inputs apart is a side of its own.
    fn sides(&self, index: usize) -> Vec<(usize, usize)> {
        let mut hops: Vec<_> = self
            .hops_into(index)
            .filter_map(
                |(at, hop)| if let Inlet::Side(side) = hop.inlet { Some((side, at)) } else { None },
            )
            .collect();
        hops.sort_unstable();
        let is_apart = self.graph.nodes[index].step.keeps_inputs_apart();
        let count = |hop: usize| if is_apart { self.feeds[&(hop, 0)].len() } else { 1 };
        hops.into_iter().flat_map(|(_, hop)| (0..count(hop)).map(move |feed| (hop, feed))).collect()
    }

    pub fn site(&self, index: usize, copy: usize, losses: &mig_kettle::Losses) -> Site {
        let (node, sides) = (&self.graph.nodes[index], self.sides(index));
        let context = Context {
            copy,
            losses: losses.clone(),
            ..Context::new(self.run, &node.scope.variables, &node.name)
        };
        Site {
            context,
            input: self.layout(index).fields,
            has_input: self.hops_into(index).any(|it| it.1.inlet == Inlet::Main),
            side_names: sides
                .iter()
                .map(|it| {
                    self.graph.nodes[self.graph.hops[it.0].from]
                        .name
                        .rsplit('/')
                        .next()
                        .unwrap_or_default()
                        .into()
                })
                .collect(),
            sides: sides.iter().map(|it| self.carried[&it.0].clone()).collect(),
            has_output: self
                .graph
                .hops
                .iter()
                .any(|hop| hop.from == index && hop.outlet == Outlet::Main),
            has_error_hop: node.error_hop.is_some(),
            child: None,
        }
    }

    pub fn open(&mut self, index: usize) -> Result<()> {
        let (node, losses) = (&self.graph.nodes[index], mig_kettle::Losses::default());
        let mut open = |copy| {
            let site = Site {
                child: crate::transformation::launcher(node)?,
                ..self.site(index, copy, &losses)
            };
            let mut opened = node.step.open(&site)?;
            if self.run.pool.is_read_only && node.step.writes() && node.step.script().is_none() {
                opened = bypass(&site.input, opened)?;
            }
            self.add(index, site, opened);
            Ok(())
        };
        (0..node.copies).try_for_each(&mut open).map_err(|error: Error| node.blame(error))
    }

    fn add(&mut self, index: usize, site: Site, opened: Opened) {
        let (node, layout, copy) = (&self.graph.nodes[index], self.layout(index), site.copy);
        let (mut edges, mut inputs, mut sources) =
            (Vec::new(), Vec::new(), layout.sources.into_iter());
        let sides = self.sides(index);
        for (at, hop) in self.hops_into(index) {
            let sources = if hop.inlet == Inlet::Main { sources.next().flatten() } else { None };
            for (feed, edge) in self.feeds[&(at, copy)].iter().enumerate() {
                let side = sides.iter().rposition(|it| it.0 == at && it.1 <= feed);
                edges.push(*edge);
                inputs.push(Input {
                    inlet: side.map_or(hop.inlet, Inlet::Side),
                    sources: sources.clone(),
                    has_ended: false,
                });
            }
        }
        let mut meters = self.run.meters.lock();
        let mut routes = Routes::new(site.context.clone(), meters.len());
        meters.push(Meter { name: node.name.clone(), kind: node.kind, copy, ..Meter::default() });
        drop(meters);
        (routes.error_code, routes.is_source) = (node.error_code, inputs.is_empty());
        routes.rejected_fields =
            opened.rejected_fields.clone().unwrap_or_else(|| site.input.clone());
        if inputs.is_empty() {
            edges.push(self.start.into());
            inputs.push(Input { inlet: Inlet::Awaited, sources: None, has_ended: false });
        }
        let lanes = self.route(index, copy, &opened, &mut routes);
        if copy == 0 {
            layout
                .remark
                .into_iter()
                .chain(self.dealing_remark(index))
                .for_each(|remark| site.losses.remark(remark));
            self.contexts.push(site.context.clone());
        }
        let schema = Schema::untyped(site.input.iter().map(|field| field.name.clone())).into();
        let (starts_itself, place) = (opened.starts_itself && !site.has_input, node.place.clone());
        let worker = Worker {
            operator: opened.operator,
            routes,
            context: site.context,
            place,
            inputs,
            schema,
            starts_itself,
            held: Default::default(),
            state: None,
        };
        let id = self.plan.step(edges, worker);
        lanes
            .into_iter()
            .for_each(|(feed, lane)| self.feeds.entry(feed).or_default().push(id.output(lane)));
    }

    fn dealing_remark(&self, index: usize) -> Option<&'static str> {
        let count = self
            .graph
            .hops
            .iter()
            .filter(|hop| hop.from == index && hop.outlet == Outlet::Main)
            .count();
        (count > 1 && self.graph.nodes[index].distributes)
            .then_some("it deals its rows out among its hops, so each gets only a share")
    }

    /// Gives one copy its outputs, and returns which feeds which copy through which hop.
    fn route(
        &mut self,
        index: usize,
        copy: usize,
        opened: &Opened,
        routes: &mut Routes,
    ) -> Vec<((usize, usize), usize)> {
        let (node, mut lanes, mut shared): (&Node, _, _) =
            (&self.graph.nodes[index], Vec::new(), None);
        routes.targets = vec![Route::default(); node.step.targets().len()];
        routes.error = node.error_hop.clone().map(|hop| (Route::default(), hop));
        for (at, hop) in self.graph.hops.iter().enumerate().filter(|it| it.1.from == index) {
            let fields = match (&hop.outlet, &node.error_hop) {
                (Outlet::Errors, Some(error_hop)) => error_hop.fields(&routes.rejected_fields),
                (Outlet::Targets(targets), _) => {
                    opened.target_fields.get(targets[0]).unwrap_or(&opened.fields).clone()
                }
                _ => opened.fields.clone(),
            };
            let copies = self.graph.nodes[hop.to].copies;
            // With as many copies on both sides, each feeds only its own counterpart.
            let receivers = if copies == node.copies && hop.inlet == Inlet::Main {
                copy..copy + 1
            } else {
                0..copies
            };
            let (is_copied, mut own) = (hop.outlet == Outlet::Main && !node.distributes, None);
            for receiver in receivers {
                let known = if is_copied { &mut shared } else { &mut own };
                let lane =
                    known.filter(|_| is_copied || hop.inlet != Inlet::Main).unwrap_or_else(|| {
                        let lane = *known.insert(routes.add_lane(&fields));
                        match &hop.outlet {
                            Outlet::Main => routes.main.lanes.push(lane),
                            Outlet::Targets(targets) => targets
                                .iter()
                                .for_each(|&target| routes.targets[target].lanes.push(lane)),
                            Outlet::Errors => routes
                                .error
                                .iter_mut()
                                .for_each(|(route, _)| route.lanes.push(lane)),
                            Outlet::End => {}
                        }
                        lane
                    });
                lanes.push(((at, receiver), lane));
            }
            self.carried.insert(at, fields);
        }
        lanes
    }
}

/// In a preview, a step that would write passes on what it gets, with nulls for what it would add.
fn bypass(input: &Fields, opened: Opened) -> Result<Opened> {
    let sources: Vec<_> = opened.fields.iter().map(|field| input.position(&field.name)).collect();
    let passing = Opened::each(opened.fields, move |row, out| {
        out.emit(sources.iter().map(|source| source.map(|index| row[index].take()).into()))
    });
    Ok(Opened { target_fields: opened.target_fields, ..passing? })
}
