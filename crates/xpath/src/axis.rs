//! The ways from one node to others.

use std::iter::{once, successors};

use crate::node::is_attached;
use crate::{Kind, Node};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Axis {
    Ancestor,
    AncestorOrSelf,
    Attribute,
    Child,
    Descendant,
    DescendantOrSelf,
    Following,
    FollowingSibling,
    Itself,
    Namespace,
    Parent,
    Preceding,
    PrecedingSibling,
}

impl Axis {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "ancestor" => Self::Ancestor,
            "ancestor-or-self" => Self::AncestorOrSelf,
            "attribute" => Self::Attribute,
            "child" => Self::Child,
            "descendant" => Self::Descendant,
            "descendant-or-self" => Self::DescendantOrSelf,
            "following" => Self::Following,
            "following-sibling" => Self::FollowingSibling,
            "namespace" => Self::Namespace,
            "parent" => Self::Parent,
            "preceding" => Self::Preceding,
            "preceding-sibling" => Self::PrecedingSibling,
            "self" => Self::Itself,
            _ => return None,
        })
    }

    /// Whether it runs against document order.
    pub fn is_reverse(self) -> bool {
        matches!(
            self,
            Self::Ancestor | Self::AncestorOrSelf | Self::Preceding | Self::PrecedingSibling
        )
    }

    /// The kind of node that a name test on it selects.
    pub fn principal(self) -> Kind {
        match self {
            Self::Attribute => Kind::Attribute,
            Self::Namespace => Kind::Namespace,
            _ => Kind::Element,
        }
    }

    /// Gives `visit` each node, nearest first, while it returns true.
    pub fn walk<N: Node>(self, from: &N, mut visit: impl FnMut(N) -> bool) {
        let lineage = || successors(Some(from.clone()), N::parent);
        let after = |node: &N| successors(node.next_sibling(), N::next_sibling);
        let before = |node: &N| successors(node.previous_sibling(), N::previous_sibling);
        let visit = &mut visit;
        match self {
            Self::Itself => visit(from.clone()),
            Self::Child => from.children().all(visit),
            Self::Parent => from.parent().is_some_and(visit),
            Self::Attribute => {
                from.attributes().filter(|at| at.kind() == Kind::Attribute).all(visit)
            }
            Self::Namespace => namespaces(from).into_iter().all(visit),
            Self::Descendant => from.descendants().all(visit),
            Self::DescendantOrSelf => subtree(from).all(visit),
            Self::Ancestor => lineage().skip(1).all(visit),
            Self::AncestorOrSelf => lineage().all(visit),
            Self::FollowingSibling => after(from).all(visit),
            Self::PrecedingSibling => before(from).all(visit),
            Self::Following => {
                let element = from.parent().filter(|_| is_attached(from));
                element.is_none_or(|element| element.descendants().all(&mut *visit))
                    && lineage().flat_map(|at| after(&at)).all(|at| subtree(&at).all(&mut *visit))
            }
            Self::Preceding => (lineage().flat_map(|at| before(&at)))
                .all(|at| Vec::from_iter(subtree(&at)).into_iter().rev().all(&mut *visit)),
        };
    }
}

fn subtree<N: Node>(top: &N) -> impl Iterator<Item = N> {
    once(top.clone()).chain(top.descendants())
}

/// The declarations in force at an element, in document order.
fn namespaces<N: Node>(element: &N) -> Vec<N> {
    let mut found: Vec<N> = Vec::new();
    let start = Some(element.clone()).filter(|node| node.kind() == Kind::Element);
    for holder in successors(start, N::parent) {
        for declaration in holder.attributes().filter(|at| at.kind() == Kind::Namespace) {
            if found.iter().all(|nearer| nearer.name() != declaration.name()) {
                found.push(declaration);
            }
        }
    }
    found.retain(|declaration| !declaration.text().is_empty());
    found.sort_by(N::compare);
    found
}
