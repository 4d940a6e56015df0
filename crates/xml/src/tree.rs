//! Nodes in document order, in one vector, with their text in one string.

use std::ops::Range;

use mig_xpath::{Kind, Node};

use crate::XmlNode;

/// A node's place in its [`Tree`], until the tree is next pruned. Ids rise in document order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(crate) u32);

/// The `end` of an element that is still being read.
pub(crate) const OPEN: u32 = u32::MAX;
/// The root declares nothing, so its index is free to mean no namespace.
pub(crate) const NO_NAMESPACE: u32 = 0;
pub(crate) const BUILT_IN_NAMESPACE: u32 = u32::MAX;

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub kind: Kind,
    pub parent: u32,
    /// The index after its attributes and descendants.
    pub end: u32,
    /// The index of the declaration of its namespace.
    pub namespace: u32,
    /// Where its name starts, where its own text starts, and where that ends.
    pub bounds: [u32; 3],
}

impl Entry {
    pub fn span(&self, from: usize, to: usize) -> Range<usize> {
        self.bounds[from] as usize..self.bounds[to] as usize
    }
}

/// A document, or the part of one that is being held.
#[derive(Debug)]
pub struct Tree {
    pub(crate) entries: Vec<Entry>,
    pub(crate) text: String,
    /// The innermost open element.
    current: u32,
    /// The namespace declarations on the open elements.
    scope: Vec<u32>,
}

impl Tree {
    pub(crate) fn new() -> Self {
        let root = Entry {
            kind: Kind::Root,
            parent: 0,
            end: OPEN,
            namespace: NO_NAMESPACE,
            bounds: [0; 3],
        };
        Self { entries: vec![root], text: String::new(), current: 0, scope: Vec::new() }
    }

    /// The document itself.
    pub fn root(&self) -> XmlNode<'_> {
        self.node(NodeId(0))
    }

    /// The top element of a document that was read whole.
    pub fn top(&self) -> XmlNode<'_> {
        self.root().elements().next().expect("a whole document has an element")
    }

    /// The node with an id that this tree gave.
    #[inline]
    pub fn node(&self, id: NodeId) -> XmlNode<'_> {
        XmlNode { tree: self, index: id.0 }
    }

    /// The memory that it takes, in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.entries.len() * size_of::<Entry>() + self.text.len()
    }

    /// Adds a node without children to the open element.
    #[inline]
    pub(crate) fn push(&mut self, kind: Kind, name: &str, text: &str) {
        let index = self.entries.len() as u32;
        let start = self.text.len();
        self.text.push_str(name);
        self.text.push_str(text);
        let bounds = [start, start + name.len(), self.text.len()].map(|offset| offset as u32);
        let (parent, end) = (self.current, index + 1);
        self.entries.push(Entry { kind, parent, end, namespace: NO_NAMESPACE, bounds });
        if kind == Kind::Namespace {
            self.scope.push(index);
        }
    }

    #[inline]
    pub(crate) fn push_text(&mut self, text: &str) {
        match self.entries.last_mut() {
            Some(last) if last.kind == Kind::Text && last.parent == self.current => {
                self.text.push_str(text);
                last.bounds[2] = self.text.len() as u32;
            }
            _ if text.is_empty() => {}
            _ => self.push(Kind::Text, "", text),
        }
    }

    /// Starts an element. Its attributes come next, and then `resolve_names`.
    #[inline]
    pub(crate) fn open(&mut self, name: &str) -> NodeId {
        self.push(Kind::Element, name, "");
        self.current = self.entries.len() as u32 - 1;
        self.entries[self.current as usize].end = OPEN;
        NodeId(self.current)
    }

    /// As in libxml2, a name whose prefix is not declared is left in no namespace.
    #[inline]
    pub(crate) fn resolve_names(&mut self) {
        for index in self.current..self.entries.len() as u32 {
            let node = self.node(NodeId(index));
            let prefix = match (node.written_name().split_once(':'), node.kind()) {
                (Some((prefix, _)), _) => prefix,
                (None, Kind::Element) => "",
                (None, _) => continue,
            };
            let declares = |&&at: &&u32| self.node(NodeId(at)).written_name() == prefix;
            let fallback = if prefix == "xml" { BUILT_IN_NAMESPACE } else { NO_NAMESPACE };
            let namespace = self.scope.iter().rfind(declares).copied().unwrap_or(fallback);
            self.entries[index as usize].namespace = namespace;
        }
    }

    #[inline]
    pub(crate) fn close(&mut self) -> NodeId {
        let (closed, end) = (self.current, self.entries.len() as u32);
        while self.scope.pop_if(|declaration| *declaration > closed).is_some() {}
        let entry = &mut self.entries[closed as usize];
        entry.end = end;
        self.current = entry.parent;
        NodeId(closed)
    }

    /// Removes the element that was just closed.
    #[inline]
    pub fn discard(&mut self, closed: NodeId) {
        debug_assert_eq!(self.entries[closed.0 as usize].end as usize, self.entries.len());
        self.text.truncate(self.entries[closed.0 as usize].bounds[0] as usize);
        self.entries.truncate(closed.0 as usize);
    }

    /// Removes those finished children of open elements that `keep` does not want.
    pub fn retain(&mut self, keep: impl Fn(XmlNode<'_>) -> bool) {
        let (mut entries, mut text) = (Vec::new(), String::new());
        let mut moved = vec![0; self.entries.len()];
        let mut index = 0;
        while let Some(entry) = self.entries.get(index as usize) {
            let is_attached = matches!(entry.kind, Kind::Attribute | Kind::Namespace);
            let is_finished_child = entry.end != OPEN
                && !is_attached
                && self.entries[entry.parent as usize].end == OPEN;
            if is_finished_child && !keep(self.node(NodeId(index))) {
                index = entry.end;
                continue;
            }
            let new_index = entries.len() as u32;
            moved[index as usize] = new_index;
            let end = if entry.end == OPEN { OPEN } else { entry.end - index + new_index };
            let bounds = entry.bounds.map(|offset| offset - entry.bounds[0] + text.len() as u32);
            text.push_str(&self.text[entry.span(0, 2)]);
            entries.push(Entry { end, bounds, ..*entry });
            index += 1;
        }
        let follow =
            |index: &mut u32| *index = moved.get(*index as usize).copied().unwrap_or(*index);
        entries.iter_mut().flat_map(|at| [&mut at.parent, &mut at.namespace]).for_each(follow);
        self.scope.iter_mut().chain([&mut self.current]).for_each(follow);
        (self.entries, self.text) = (entries, text);
    }
}
