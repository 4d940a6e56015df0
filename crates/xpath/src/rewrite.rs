//! Expressions that mean what a library with other habits makes of them.

use crate::XPath;
use crate::ast::{Expr, Space, Start, Step, Test};
use crate::axis::Axis;

impl XPath {
    /// Gives from the root what this gives from the top element, where PHP's SimpleXML starts.
    pub fn at_top_element(mut self) -> Self {
        each_path(&mut self.expr, &|start, steps| {
            if matches!(start, Start::Context) {
                steps.insert(
                    0,
                    Step::new(Axis::Child, Test::Name { space: Space::Any, local: None }),
                );
            }
        });
        self
    }

    /// Lets the unprefixed element names of its steps match in any namespace. Predicates stay.
    pub fn in_any_namespace(mut self) -> Self {
        each_path(&mut self.expr, &|_, steps| {
            for step in steps.iter_mut().filter(|step| step.axis != Axis::Attribute) {
                if let Test::Name { space: space @ Space::None, .. } = &mut step.test {
                    *space = Space::Any;
                }
            }
        });
        self
    }

    /// Reads `//x` and `/item/x` as if the context node, which `items` selected, were the top
    /// element of a document of its own. Other absolute paths still start at the root.
    pub fn within_item(mut self, items: &Self) -> Self {
        let item = match &items.expr {
            Expr::Path(_, steps) => steps.last().and_then(Step::local_name),
            _ => None,
        };
        each_path(&mut self.expr, &|start, steps| {
            let (Start::Root, Some(first)) = (&start, steps.first_mut()) else { return };
            first.axis = match first.axis {
                Axis::Descendant | Axis::DescendantOrSelf => Axis::DescendantOrSelf,
                Axis::Child if [None, item].contains(&first.local_name()) => Axis::Itself,
                _ => return,
            };
            *start = Start::Context;
        });
        self
    }
}

/// Visits the paths that start from the expression's own context.
fn each_path(expr: &mut Expr, change: &impl Fn(&mut Start, &mut Vec<Step>)) {
    if let Expr::Path(start, steps) = expr {
        change(start, steps);
    }
    expr.operands_mut().iter_mut().for_each(|operand| each_path(operand, change));
}
