//! Evaluates one expression many times on a tree that does not change.

use std::cell::RefCell;

use mig_core::{Error, Result};

use crate::ast::Step;
use crate::eval::Context;
use crate::{Node, Object, XML_NAMESPACE, XPath};

/// An expression that remembers its long walks. Without that, `../city` would pass every item of a
/// list again for each of them. The tree must not change while it lives.
pub struct Evaluator<'a, N> {
    xpath: &'a XPath,
    /// What the prefixes stood for when the walks were made.
    namespaces: Vec<&'a str>,
    walks: Walks<N>,
}

impl<'a, N: Node> Evaluator<'a, N> {
    /// Starts with nothing remembered.
    pub fn new(xpath: &'a XPath) -> Self {
        Self { xpath, namespaces: Vec::new(), walks: Walks(RefCell::default()) }
    }

    /// As [`XPath::evaluate`].
    pub fn evaluate<'n: 'a>(
        &mut self,
        context: &N,
        namespace: impl Fn(&str) -> Option<&'n str>,
    ) -> Result<Object<N>> {
        let resolve = |prefix: &String| {
            let uri = if prefix == "xml" { Some(XML_NAMESPACE) } else { namespace(prefix) };
            uri.ok_or_else(|| Error::fatal(format!("the XPath prefix `{prefix}` is not declared")))
        };
        let namespaces = self.xpath.prefixes.iter().map(resolve).collect::<Result<Vec<_>>>()?;
        if namespaces != self.namespaces {
            self.namespaces = namespaces;
            self.walks.0.get_mut().clear();
        }
        let Self { xpath, namespaces, walks } = &*self;
        Ok(Context { node: context, position: 1, size: 1, namespaces, walks }.evaluate(&xpath.expr))
    }
}

/// The latest long walk of each step. What a step selects depends only on where it starts.
pub(crate) struct Walks<N>(RefCell<Vec<Walk<N>>>);

struct Walk<N> {
    /// The step's address.
    step: usize,
    from: N,
    selected: Vec<N>,
}

impl<N: Node> Walks<N> {
    /// A walk past fewer nodes is cheaper to repeat than to keep.
    pub const LONG: usize = 64;

    /// Adds what `step` selected from the same node before, and tells whether it had.
    #[inline]
    pub fn recall(&self, step: &Step, from: &N, nodes: &mut Vec<N>) -> bool {
        let walks = self.0.borrow();
        let walk = walks.iter().find(|walk| walk.step == address(step) && walk.from == *from);
        walk.map(|walk| nodes.extend_from_slice(&walk.selected)).is_some()
    }

    pub fn keep(&self, step: &Step, from: &N, selected: &[N]) {
        let mut walks = self.0.borrow_mut();
        walks.retain(|walk| walk.step != address(step));
        walks.push(Walk { step: address(step), from: from.clone(), selected: selected.to_vec() });
    }
}

fn address(step: &Step) -> usize {
    std::ptr::from_ref(step).addr()
}
