//! Runs a transformation, or as much of one as a preview needs.

use std::collections::HashSet;
use std::sync::Arc;

use mig_core::{Error, ErrorKind, Result};
use mig_engine::Engine;
use mig_kettle::db::{Pool, changes_structure};
use mig_kettle::{
    Context, Fields, Launch, Lines, Losses, Notice, Opened, Outcome, Row, Run, Site, Step,
};
use parking_lot::Mutex;

use crate::graph::{Graph, Hop, Inlet, Node, Outlet, is_same};
use crate::lower::Lowering;
use crate::scope::Scope;
use crate::{FileKind, Problems};

/// The first rows of a step.
#[derive(Clone, Default)]
pub struct Preview {
    /// Their fields.
    pub fields: Fields,
    /// The rows.
    pub rows: Vec<Row>,
}

/// The fields that reach a step.
#[derive(Clone, Default)]
pub struct Inputs {
    /// Those of its main input.
    pub main: Fields,
    /// Those of each step that it reads apart, by that step's name.
    pub sides: Vec<(String, Fields)>,
}

impl Scope {
    /// Reports each problem but the last, which is returned.
    fn graph(&self) -> Result<Graph> {
        let mut problems = Problems::default();
        let graph = Graph::read(self, &mut problems);
        problems.report(&self.host).map(|()| graph)
    }

    fn start(
        &self,
        graph: &Graph,
        previous: Outcome,
        arguments: &[String],
        is_preview: bool,
    ) -> Arc<Run> {
        let mut pool = Pool::default();
        pool.is_read_only = is_preview;
        pool.is_one_transaction = self.file.info().text_at("unique_connections") == "Y";
        let writers = graph.nodes.iter().filter(|node| node.step.writes() && !is_preview);
        pool.written =
            writers.flat_map(|node| &node.connections).map(|it| it.url.clone()).collect();
        let mut run = Run::new(&self.host, &self.file.name(), self.file.path(), previous, pool);
        (run.depth, run.arguments) = (self.variables.depth() - 1, arguments.into());
        run.into()
    }

    /// The error is of the kind `Config` if it could not start, which Pan tells apart.
    pub(crate) fn run_transformation(
        &self,
        previous: Outcome,
        arguments: &[String],
    ) -> (Outcome, Option<Error>) {
        let failed = |outcome, error| (Outcome { failed: true, errors: 1, ..outcome }, Some(error));
        let graph = match self.graph() {
            Ok(graph) => graph,
            Err(error) => return failed(previous, error.with_kind(ErrorKind::Config)),
        };
        let run = self.start(&graph, previous, arguments, false);
        let result = graph.order().and_then(|order| execute(&graph, &order, &run));
        let result = run
            .pool
            .close(result.is_ok())
            .and(result.clone())
            .or_else(|closing| result.and(Err(closing)));
        let mut outcome = std::mem::take(&mut *run.outcome.lock());
        outcome.lines = totals(&run);
        outcome.rows = outcome.rows.or_else(|| run.previous.rows.clone());
        outcome.files.splice(0..0, run.previous.files.iter().cloned());
        self.host.tell(Notice::Finished(&run, result.is_ok()));
        match result {
            Ok(()) => (outcome, None),
            Err(error) => failed(outcome, error),
        }
    }

    /// The graph of just what leads to a step, with only the problems that lie there.
    fn leading_to(&self, step: &str, wants_step: bool) -> Result<(Graph, usize, Vec<usize>)> {
        let mut problems = Problems::default();
        let mut graph = Graph::read(self, &mut problems);
        let names: Vec<_> = self.file.top().named("step").map(|it| it.text_at("name")).collect();
        let found = graph.nodes.iter().position(|node| is_same(&node.name, step));
        let kept = found.map(|index| graph.keep_ancestors(index)).unwrap_or_default();
        let is_about = |error: &Error, name: &str| {
            error.message().strip_prefix(name).is_some_and(|rest| rest.starts_with(": "))
        };
        let is_unknown = |name: &&&str| graph.nodes.iter().all(|node| !is_same(&node.name, name));
        let mut relevant = kept
            .iter()
            .skip(usize::from(!wants_step))
            .map(|&index| graph.nodes[index].name.as_str())
            .chain(names.iter().filter(is_unknown).copied());
        if let Some(error) =
            relevant.find_map(|name| problems.errors.iter().find(|error| is_about(error, name)))
        {
            return Err(error.clone());
        }
        let index = found.ok_or_else(|| {
            Error::config(format!("no step `{step}` runs in this transformation"))
                .suggest(step, names)
        })?;
        let order = graph.order()?.into_iter().filter(|node| kept.contains(node)).collect();
        Ok((graph, index, order))
    }

    pub(crate) fn inputs(&self, step: &str) -> Result<Inputs> {
        let (graph, index, order) = self.leading_to(step, false)?;
        let run = self.start(&graph, Outcome::default(), &[], true);
        let mut lowering = Lowering::new(&graph, &run);
        order.iter().filter(|&&node| node != index).try_for_each(|&node| lowering.open(node))?;
        let site = lowering.site(index, 0, &Losses::default());
        Ok(Inputs {
            main: site.input,
            sides: site.side_names.into_iter().zip(site.sides).collect(),
        })
    }

    /// A limit of zero gives only the fields.
    pub(crate) fn preview(&self, step: &str, limit: usize) -> Result<Preview> {
        let (mut graph, from, mut order) = self.leading_to(step, true)?;
        let (preview, node) = (Arc::new(Mutex::default()), graph.nodes[from].clone());
        let targets = (0..node.step.targets().len())
            .filter(|_| node.step.child().is_none())
            .collect::<Vec<_>>();
        let collector = Node {
            name: "preview".into(),
            step: Arc::new(Collector(preview.clone(), limit)),
            copies: 1,
            connections: Vec::new(),
            error_hop: None,
            ..node
        };
        let to = graph.add(collector);
        let outlets = [Outlet::Main]
            .into_iter()
            .chain((!targets.is_empty()).then_some(Outlet::Targets(targets)));
        graph.hops.extend(outlets.map(|outlet| Hop { from, outlet, to, inlet: Inlet::Main }));
        order.push(to);
        let run = self.start(&graph, Outcome::default(), &[], true);
        let mut lowering = Lowering::new(&graph, &run);
        order.iter().try_for_each(|&node| lowering.open(node))?;
        if limit > 0 {
            flow(lowering, &run)?;
        }
        Ok(std::mem::take(&mut *preview.lock()))
    }
}

struct Collector(Arc<Mutex<Preview>>, usize);

impl Step for Collector {
    fn open(&self, site: &Site) -> Result<Opened> {
        let (preview, limit, run) = (self.0.clone(), self.1, site.run.clone());
        preview.lock().fields = site.input.clone();
        Opened::each(Fields::default(), move |row, _| {
            let rows = &mut preview.lock().rows;
            rows.push(std::mem::take(row));
            if rows.len() >= limit {
                run.halt();
            }
            run.go_on()
        })
    }
}

/// Everything that can be checked is, before any script changes a database.
fn execute(graph: &Graph, order: &[usize], run: &Arc<Run>) -> Result<()> {
    let nodes = || order.iter().map(|&index| &graph.nodes[index]);
    nodes().try_for_each(|node| {
        node.connections
            .iter()
            .try_for_each(|it| run.pool.reach(it, &run.host).map_err(|error| node.blame(error)))
    })?;
    let scripts = nodes().filter_map(|node| node.step.script());
    let rebuilt: HashSet<_> = scripts
        .filter(|script| changes_structure(script.sql))
        .map(|script| script.connection.url.clone())
        .collect();
    let mut lowering = Lowering::new(graph, run);
    for &index in order {
        // A script may yet make the table that a step lacks.
        let is_excused = graph.nodes[index].connections.iter().any(|it| rebuilt.contains(&it.url));
        if lowering.can_open(index) {
            lowering.open(index).or_else(|error| if is_excused { Ok(()) } else { Err(error) })?;
        }
    }
    let opened = rebuilt.is_empty().then_some(lowering);
    nodes().try_for_each(|node| {
        run_script(node, run).map_err(|error| node.blame(error).with_kind(ErrorKind::Config))
    })?;
    let reopen = || {
        let mut lowering = Lowering::new(graph, run);
        order.iter().try_for_each(|&index| lowering.open(index)).map(|()| lowering)
    };
    flow(opened.map_or_else(reopen, Ok)?, run)
}

fn run_script(node: &Node, run: &Arc<Run>) -> Result<()> {
    let Some(script) = node.step.script() else { return Ok(()) };
    let context = Context::new(run, &node.scope.variables, &node.name);
    let sql = context.sql(script.sql, script.substitutes);
    context.report_losses();
    let affected = context.link(script.connection)?.session().run_script(&sql, script.is_single)?;
    run.scripts.lock().insert(node.name.clone(), affected);
    Ok(())
}

fn flow(lowering: Lowering<'_>, run: &Arc<Run>) -> Result<()> {
    let Lowering { plan, contexts, .. } = lowering;
    run.host.tell(Notice::Started(run));
    // The steps have meters of their own, and watch for a stop themselves.
    let report = Engine::default().run(plan);
    contexts.iter().for_each(Context::report_losses);
    match report?.error {
        Some(error) => Err(error),
        None if run.host.engine.is_cancelled() => Err(Error::fatal("it was stopped")),
        None => Ok(()),
    }
}

/// The highest of each count, since most rows pass several steps.
fn totals(run: &Run) -> Lines {
    let steps = run.steps();
    let highest =
        |count: fn(&Lines) -> u64| steps.iter().map(|it| count(&it.lines)).max().unwrap_or(0);
    Lines {
        read: highest(|it| it.read),
        written: highest(|it| it.written),
        input: highest(|it| it.input),
        output: highest(|it| it.output),
        updated: highest(|it| it.updated),
        rejected: highest(|it| it.rejected),
    }
}

/// What runs the transformation that a step executes for its rows.
pub(crate) fn launcher(node: &Node) -> Result<Option<Launch>> {
    let Some((reference, None)) = node.step.child() else { return Ok(None) };
    let (scope, file) =
        (node.scope.clone(), node.scope.child(reference, FileKind::Transformation)?);
    Ok(Some(Arc::new(move |given, previous| {
        let given = [&scope.handed_down(&file)[..], given].concat();
        let (outcome, error) = match scope.enter(file.clone(), scope.variables.child(), &given) {
            Ok(child) => {
                child.run_transformation(Outcome { rows: previous.rows, ..Outcome::default() }, &[])
            }
            Err(error) => (Outcome { failed: true, errors: 1, ..Outcome::default() }, Some(error)),
        };
        error.iter().for_each(|error| scope.host.tell(Notice::Failure(error)));
        outcome
    })))
}
