//! Works out how little of a document must be in memory at once.
//!
//! The steps of the item path are levels: the root is 0 and the item the last. If nothing looks
//! at content above some level, each element at that level is a *unit*: on a tree of just one unit
//! and its ancestors with their attributes, the expressions give what they give on the whole.

use crate::XPath;
use crate::ast::{Expr, Operator, Start, Step, Test};
use crate::axis::Axis;
use crate::functions::Function;

/// What must be in memory to select items from the root and evaluate fields on each.
#[derive(Debug, Clone)]
pub struct Streaming {
    levels: Vec<Level>,
    unit: usize,
    /// The names on every way that leads off the item path, or none if a way has a step without.
    side_names: Option<Vec<String>>,
}

#[derive(Debug, Clone)]
struct Level {
    at_any_depth: bool,
    local_name: Option<String>,
}

/// The levels that an element may be at, and those still open to its descendants.
#[derive(Debug, Clone, Copy)]
pub struct Progress {
    at: u64,
    above: u64,
}

impl Progress {
    /// That of the root.
    pub const ROOT: Self = Self { at: 1, above: 0 };
}

/// Where the nodes of a step are, at the highest.
#[derive(Clone, Copy)]
enum Place {
    On(usize),
    /// This many levels below the item.
    Within(usize),
    Aside,
}

impl Streaming {
    /// Looks at what the expressions can reach.
    pub fn new(items: &XPath, fields: &[XPath]) -> Self {
        let mut plan = Self { levels: Vec::new(), unit: 0, side_names: None };
        let Some(steps) = plan.read_levels(&items.expr) else { return plan };
        let is_exact = |level: &Level| !level.at_any_depth && level.local_name.is_some();
        plan.side_names = plan.levels.iter().all(is_exact).then(Vec::new);
        plan.unit = steps.len();
        for (above, step) in steps.iter().enumerate() {
            if step.is_positional() {
                plan.needs_all(above);
            }
            step.predicates.iter().for_each(|test| plan.uses(test, Place::On(above + 1)));
        }
        fields.iter().for_each(|field| plan.uses(&field.expr, Place::On(steps.len())));
        plan
    }

    /// The progress of a child element, from its parent's.
    pub fn enter(&self, parent: Progress, local_name: &str) -> Progress {
        let above = parent.at | parent.above;
        let mut at = 0;
        for (index, level) in self.levels.iter().enumerate() {
            let reached = if level.at_any_depth { above } else { parent.at } & (1 << index);
            if reached != 0 && level.local_name.as_ref().is_none_or(|name| name == local_name) {
                at |= reached << 1;
            }
        }
        Progress { at, above }
    }

    /// Whether the root or element is a unit, unless it is inside one.
    pub fn is_unit(&self, progress: Progress) -> bool {
        progress.at >> self.unit & 1 == 1
    }

    /// Whether the element has the names of an item, and is smaller than a unit.
    pub fn is_item_in_unit(&self, progress: Progress) -> bool {
        self.unit < self.levels.len() && progress.at >> self.levels.len() & 1 == 1
    }

    /// Whether a unit's finished items can go without changing what later ones read.
    pub fn can_shed_items(&self) -> bool {
        self.side_names.is_some()
    }

    /// Whether an element of this name, outside the items, may be read by them.
    pub fn is_read_aside(&self, local_name: &str) -> bool {
        self.side_names.as_ref().is_none_or(|names| names.iter().any(|name| name == local_name))
    }

    /// Whether an element of this name may be an item, or hold some.
    pub fn is_on_item_path(&self, local_name: &str) -> bool {
        self.levels.iter().any(|level| level.local_name.as_ref().is_none_or(|at| at == local_name))
    }

    /// The step of each level, if the path only leads down through elements.
    fn read_levels<'a>(&mut self, items: &'a Expr) -> Option<Vec<&'a Step>> {
        let Expr::Path(Start::Root | Start::Context, all) = items else { return None };
        let (mut levels, mut steps, mut at_any_depth) = (Vec::new(), Vec::new(), false);
        for step in all {
            match (step.axis, &step.test) {
                (Axis::Itself, Test::Node) if step.predicates.is_empty() => {}
                _ if step.is_any_depth() => at_any_depth = true,
                (Axis::Child | Axis::Descendant, Test::Name { local, .. }) => {
                    at_any_depth |= step.axis == Axis::Descendant;
                    levels.push(Level { at_any_depth, local_name: local.clone() });
                    steps.push(step);
                    at_any_depth = false;
                }
                _ => return None,
            }
        }
        (!at_any_depth && levels.len() < u64::BITS as usize).then(|| self.levels = levels)?;
        Some(steps)
    }

    fn needs_all(&mut self, level: usize) -> Place {
        self.unit = self.unit.min(level);
        self.side_names = None;
        Place::Aside
    }

    /// Notes that the value of `expr` is read.
    fn uses(&mut self, expr: &Expr, context: Place) {
        match (self.reaches(expr, context), expr) {
            (Some(Place::On(level)), _) if level < self.levels.len() => _ = self.needs_all(level),
            (Some(Place::Aside), Expr::Path(_, steps)) => {
                let is_child = |step: &&Step| step.axis != Axis::Itself;
                let last = steps.iter().rfind(is_child);
                let may_hold_items = |step: &Step| {
                    step.axis != Axis::Attribute
                        && step.local_name().is_some_and(|name| self.is_on_item_path(name))
                };
                if last.is_none_or(may_hold_items) {
                    self.side_names = None;
                }
            }
            _ => {}
        }
    }

    /// Where the nodes of `expr` are, if it is a path.
    fn reaches(&mut self, expr: &Expr, context: Place) -> Option<Place> {
        let Expr::Path(start, steps) = expr else {
            if matches!(expr, Expr::Call(Function::Id, _)) {
                self.needs_all(0);
            }
            expr.operands().iter().for_each(|operand| self.uses(operand, context));
            return matches!(expr, Expr::Binary(Operator::Union, _)).then_some(Place::Aside);
        };
        let mut place = match start {
            Start::Root => Place::On(0),
            Start::Context => context,
            Start::Filter(inner, predicates) => {
                let place = self.reaches(inner, context).unwrap_or(Place::Aside);
                predicates.iter().for_each(|test| self.uses(test, place));
                place
            }
        };
        for step in steps {
            place = self.after(step, place);
            step.predicates.iter().for_each(|test| self.uses(test, place));
        }
        Some(place)
    }

    fn after(&mut self, step: &Step, place: Place) -> Place {
        use Axis as A;
        let item = self.levels.len();
        match (place, step.axis) {
            (_, A::Itself) => place,
            (_, A::Following | A::Preceding) => self.needs_all(0),
            (_, A::Namespace) => Place::Aside,
            (Place::Aside, A::Attribute) => place,
            (Place::Aside, A::Child) => self.goes_aside(step, self.unit),
            (Place::Aside, A::Descendant | A::DescendantOrSelf) => self.needs_all(self.unit),
            (Place::Aside, _) => self.needs_all(0),
            (_, A::Ancestor | A::AncestorOrSelf) => Place::On(0),
            (Place::Within(1), A::Parent) => Place::On(item),
            (Place::Within(depth), A::Parent) => Place::Within(depth - 1),
            (Place::Within(depth), A::Child | A::Descendant | A::Attribute) => {
                Place::Within(depth + 1)
            }
            (Place::Within(_), _) => place,
            (Place::On(level), A::Parent) => Place::On(level.saturating_sub(1)),
            (Place::On(level), A::FollowingSibling | A::PrecedingSibling) => {
                self.needs_all(level.saturating_sub(1))
            }
            (Place::On(level), A::DescendantOrSelf) if level == item => place,
            (Place::On(level), _) if level == item => Place::Within(1),
            (Place::On(_), A::Attribute) => Place::Aside,
            (Place::On(level), A::Child) => self.goes_aside(step, level),
            (Place::On(level), _) => self.needs_all(level),
        }
    }

    /// Notes a child step outside the item, within the element at `level`.
    fn goes_aside(&mut self, step: &Step, level: usize) -> Place {
        let item = self.levels.last().and_then(|item| item.local_name.as_deref());
        let Some(name) = step.local_name().filter(|&name| Some(name) != item) else {
            return self.needs_all(level);
        };
        self.unit = self.unit.min(level);
        self.side_names.iter_mut().for_each(|names| names.push(name.into()));
        Place::Aside
    }
}
