use std::borrow::Cow;
use std::cmp::Ordering;
use std::iter::successors;

/// The namespace that the prefix `xml` always has.
pub const XML_NAMESPACE: &str = "http://www.w3.org/XML/1998/namespace";

/// What a [`Node`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The document, above its top element.
    Root,
    /// An element.
    Element,
    /// An attribute.
    Attribute,
    /// A namespace declaration, whose name is the prefix and whose text is the URI.
    Namespace,
    /// Text, CDATA included.
    Text,
    /// A comment.
    Comment,
    /// A processing instruction, whose name is its target.
    Instruction,
}

/// A cheap handle on one node of a tree, attributes included. Handles on one node are equal.
pub trait Node: Clone + PartialEq {
    /// What it is.
    fn kind(&self) -> Kind;

    /// Its parent, which for an attribute is its element.
    fn parent(&self) -> Option<Self>;

    /// Its first child. Attributes are not children.
    fn first_child(&self) -> Option<Self>;

    /// The next child of its parent. An attribute has none.
    fn next_sibling(&self) -> Option<Self>;

    /// The previous child of its parent. An attribute has none.
    fn previous_sibling(&self) -> Option<Self>;

    /// An element's attributes, and any namespace declarations on it. None for other nodes.
    fn attributes(&self) -> impl Iterator<Item = Self>;

    /// Its name as written, with any prefix. Empty if it has none.
    fn name(&self) -> Cow<'_, str>;

    /// The text of anything but an element or the root.
    fn text(&self) -> Cow<'_, str>;

    /// The URI of its name's namespace. Empty if there is none, as in HTML.
    fn namespace(&self) -> Cow<'_, str> {
        Cow::Borrowed("")
    }

    /// Which of two nodes comes first in the document. Override it if nodes are numbered.
    fn compare(&self, other: &Self) -> Ordering {
        let lineage = |node: &Self| Vec::from_iter(successors(Some(node.clone()), Self::parent));
        let (ours, theirs) = (lineage(self), lineage(other));
        match ours.iter().rev().zip(theirs.iter().rev()).find(|(our, their)| our != their) {
            Some((our, their)) => compare_siblings(our, their),
            None => ours.len().cmp(&theirs.len()),
        }
    }

    /// Its children, in order.
    fn children(&self) -> impl Iterator<Item = Self> {
        successors(self.first_child(), Self::next_sibling)
    }

    /// Everything below it but attributes, in document order.
    fn descendants(&self) -> impl Iterator<Item = Self> {
        successors(self.first_child(), move |node| {
            let way_up =
                || successors(Some(node.clone()), Self::parent).take_while(|at| at != self);
            node.first_child().or_else(|| way_up().find_map(|at| at.next_sibling()))
        })
    }

    /// Its text, which for an element is all the text below it.
    fn string_value(&self) -> String {
        if !matches!(self.kind(), Kind::Element | Kind::Root) {
            return self.text().into_owned();
        }
        let texts = self.descendants().filter(|node| node.kind() == Kind::Text);
        texts.fold(String::new(), |all, node| all + &*node.text())
    }
}

/// The part of `node`'s `name` after its prefix. Outside a namespace, a colon marks no prefix.
pub(crate) fn local_part<'a>(node: &impl Node, name: &'a str) -> &'a str {
    match name.split_once(':') {
        Some((_, local)) if !node.namespace().is_empty() => local,
        _ => name,
    }
}

pub(crate) fn is_attached(node: &impl Node) -> bool {
    matches!(node.kind(), Kind::Attribute | Kind::Namespace)
}

fn compare_siblings<N: Node>(ours: &N, theirs: &N) -> Ordering {
    let we_lead = match (is_attached(ours), is_attached(theirs)) {
        (true, true) => ours.parent().is_some_and(|element| {
            element.attributes().find(|at| at == ours || at == theirs).as_ref() == Some(ours)
        }),
        // Walking on from both at once costs only their distance, whichever comes first.
        (false, false) => {
            let (mut from_ours, mut from_theirs) = (ours.next_sibling(), theirs.next_sibling());
            loop {
                match (&from_ours, &from_theirs) {
                    (Some(a), Some(b)) if a != theirs && b != ours => {
                        (from_ours, from_theirs) = (a.next_sibling(), b.next_sibling());
                    }
                    (Some(a), b) => break a == theirs || b.is_none(),
                    (None, _) => break false,
                }
            }
        }
        (is_attribute, _) => is_attribute,
    };
    if we_lead { Ordering::Less } else { Ordering::Greater }
}
