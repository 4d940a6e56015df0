//! Evaluates operators and paths.

use std::iter::successors;

use crate::ast::{Expr, Operator, Space, Start, Step, Test};
use crate::axis::Axis;
use crate::evaluator::Walks;
use crate::node::local_part;
use crate::{Node, Object};

pub(crate) struct Context<'a, N> {
    pub node: &'a N,
    pub position: usize,
    pub size: usize,
    /// The URI of each of the expression's prefixes.
    pub namespaces: &'a [&'a str],
    pub walks: &'a Walks<N>,
}

impl<N: Node> Context<'_, N> {
    pub fn evaluate(&self, expr: &Expr) -> Object<N> {
        match expr {
            Expr::Text(text) => Object::Text(text.clone()),
            Expr::Number(number) => Object::Number(*number),
            Expr::Negate(inner) => Object::Number(-self.evaluate(inner).to_number()),
            Expr::Binary(operator, sides) => self.binary(*operator, &sides[0], &sides[1]),
            Expr::Call(function, arguments) => self.call(*function, arguments),
            Expr::Path(start, steps) => Object::Nodes(self.path(start, steps)),
        }
    }

    pub fn root(&self) -> N {
        successors(self.node.parent(), N::parent).last().unwrap_or_else(|| self.node.clone())
    }

    fn binary(&self, operator: Operator, left: &Expr, right: &Expr) -> Object<N> {
        let (left, right) = (self.evaluate(left), || self.evaluate(right));
        let calculate =
            |with: fn(f64, f64) -> f64| Object::Number(with(left.to_number(), right().to_number()));
        match operator {
            Operator::Or => Object::Boolean(left.to_boolean() || right().to_boolean()),
            Operator::And => Object::Boolean(left.to_boolean() && right().to_boolean()),
            Operator::Add => calculate(|a, b| a + b),
            Operator::Subtract => calculate(|a, b| a - b),
            Operator::Multiply => calculate(|a, b| a * b),
            Operator::Divide => calculate(|a, b| a / b),
            Operator::Modulo => calculate(|a, b| a % b),
            Operator::Union => {
                let mut nodes = left.into_nodes();
                nodes.extend(right().into_nodes());
                put_in_order(&mut nodes);
                Object::Nodes(nodes)
            }
            comparison => Object::Boolean(left.compare(comparison, &right())),
        }
    }

    fn path(&self, start: &Start, steps: &[Step]) -> Vec<N> {
        let (mut nodes, steps) = match (start, steps) {
            (Start::Root, _) => (vec![self.root()], steps),
            (Start::Context, []) => (vec![self.node.clone()], steps),
            (Start::Context, [first, rest @ ..]) => {
                let mut nodes = Vec::new();
                self.step(self.node, first, &mut nodes);
                (nodes, rest)
            }
            (Start::Filter(inner, predicates), _) => {
                let mut nodes = self.evaluate(inner).into_nodes();
                predicates.iter().for_each(|predicate| self.filter(&mut nodes, 0, predicate));
                (nodes, steps)
            }
        };
        for step in steps {
            let from = std::mem::take(&mut nodes);
            from.iter().for_each(|node| self.step(node, step, &mut nodes));
            if from.len() > 1 && !matches!(step.axis, Axis::Attribute | Axis::Itself) {
                put_in_order(&mut nodes);
            }
        }
        nodes
    }

    /// Adds the nodes that `step` selects from one node, in document order.
    fn step(&self, from: &N, step: &Step, nodes: &mut Vec<N>) {
        if self.walks.recall(step, from, nodes) {
            return;
        }
        let (start, mut passed) = (nodes.len(), 0);
        // `preceding-sibling::x[1]` need not walk past its first match.
        let enough = match step.predicates.first() {
            Some(Expr::Number(position)) => *position as usize,
            _ => usize::MAX,
        };
        step.axis.walk(from, |node| {
            passed += 1;
            if self.passes(&node, step) {
                nodes.push(node);
            }
            nodes.len() - start < enough
        });
        step.predicates.iter().for_each(|predicate| self.filter(nodes, start, predicate));
        if step.axis.is_reverse() {
            nodes[start..].reverse();
        }
        if passed > Walks::<N>::LONG {
            self.walks.keep(step, from, &nodes[start..]);
        }
    }

    fn passes(&self, node: &N, step: &Step) -> bool {
        match &step.test {
            Test::Node => true,
            Test::Kind(kind, target) => {
                node.kind() == *kind && target.as_ref().is_none_or(|target| node.name() == **target)
            }
            Test::Name { space, local } => {
                let has_name = |local: &String| {
                    let name = node.name();
                    name.ends_with(local) && local_part(node, &name) == local
                };
                node.kind() == step.axis.principal()
                    && local.as_ref().is_none_or(has_name)
                    && match *space {
                        Space::Any => true,
                        Space::None => node.namespace().is_empty(),
                        Space::Prefix(index) => node.namespace() == self.namespaces[index],
                    }
            }
        }
    }

    /// Keeps those of `nodes[start..]` that pass `predicate`.
    fn filter(&self, nodes: &mut Vec<N>, start: usize, predicate: &Expr) {
        let size = nodes.len() - start;
        let mut kept = start;
        for position in 1..=size {
            let index = start + position - 1;
            let context = Context { node: &nodes[index], position, size, ..*self };
            let passes = match context.evaluate(predicate) {
                Object::Number(wanted) => wanted == position as f64,
                other => other.to_boolean(),
            };
            if passes {
                nodes.swap(kept, index);
                kept += 1;
            }
        }
        nodes.truncate(kept);
    }
}

fn put_in_order<N: Node>(nodes: &mut Vec<N>) {
    nodes.sort_by(N::compare);
    nodes.dedup();
}
