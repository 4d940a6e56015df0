use std::borrow::Cow;
use std::cmp::Ordering;
use std::iter::successors;

use mig_xpath::{Kind, Node, XML_NAMESPACE};

use crate::tree::{BUILT_IN_NAMESPACE, Entry, NO_NAMESPACE};
use crate::{NodeId, Tree};

/// A node of a [`Tree`].
#[derive(Debug, Clone, Copy)]
pub struct XmlNode<'a> {
    pub(crate) tree: &'a Tree,
    pub(crate) index: u32,
}

impl PartialEq for XmlNode<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && std::ptr::eq(self.tree, other.tree)
    }
}

impl<'a> XmlNode<'a> {
    #[inline]
    fn entry(self) -> &'a Entry {
        &self.tree.entries[self.index as usize]
    }

    #[inline]
    fn at(self, index: u32) -> Self {
        Self { index, ..self }
    }

    /// Its attributes and descendants, in document order.
    #[inline]
    fn below(self) -> impl Iterator<Item = Self> {
        (self.index + 1..self.end()).map(move |index| self.at(index))
    }

    #[inline]
    fn end(self) -> u32 {
        self.entry().end.min(self.tree.entries.len() as u32)
    }

    #[inline]
    fn is_attached(&self) -> bool {
        matches!(self.kind(), Kind::Attribute | Kind::Namespace)
    }

    #[inline]
    fn attached(self) -> impl Iterator<Item = Self> {
        self.below().take_while(Self::is_attached)
    }

    #[inline]
    fn own_text(self) -> &'a str {
        &self.tree.text[self.entry().span(1, 2)]
    }

    /// Its name, with any prefix.
    #[inline]
    pub fn written_name(self) -> &'a str {
        &self.tree.text[self.entry().span(0, 1)]
    }

    /// Its name without the prefix of its namespace.
    #[inline]
    pub fn local_name(self) -> &'a str {
        let name = self.written_name();
        if self.entry().namespace == NO_NAMESPACE {
            return name;
        }
        name.split_once(':').map_or(name, |(_, local)| local)
    }

    /// The URI of its namespace. Empty if it has none.
    #[inline]
    pub fn namespace_uri(self) -> &'a str {
        match self.entry().namespace {
            NO_NAMESPACE => "",
            BUILT_IN_NAMESPACE => XML_NAMESPACE,
            declaration => self.at(declaration).own_text(),
        }
    }

    /// The prefixes and URIs that it declares. The default namespace has the empty prefix.
    pub fn declarations(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let declarations = self.attached().filter(|node| node.kind() == Kind::Namespace);
        declarations.map(|node| (node.written_name(), node.own_text()))
    }

    /// The URI that `prefix` stands for here.
    pub fn resolve_prefix(self, prefix: &str) -> Option<&'a str> {
        let mut declared = successors(Some(self), Self::parent).flat_map(Self::declarations);
        declared.find(|(other, _)| *other == prefix).map(|(_, uri)| uri)
    }

    /// Its child elements.
    pub fn elements(self) -> impl Iterator<Item = Self> {
        let children = successors(self.first_child(), Self::next_sibling);
        children.filter(|child| child.kind() == Kind::Element)
    }

    /// Its child elements of one local name, in any namespace.
    pub fn elements_named(self, local_name: &str) -> impl Iterator<Item = Self> {
        self.elements().filter(move |child| child.local_name() == local_name)
    }

    /// The first of those.
    pub fn child(self, local_name: &str) -> Option<Self> {
        self.elements_named(local_name).next()
    }

    /// The value of its attribute of that name and no namespace.
    pub fn attribute(self, name: &str) -> Option<&'a str> {
        self.attribute_in("", name)
    }

    /// The value of its attribute of that namespace and local name.
    pub fn attribute_in(self, uri: &str, local_name: &str) -> Option<&'a str> {
        let mut named = self.attached().filter(|at| at.local_name() == local_name);
        named
            .find(|at| at.kind() == Kind::Attribute && at.namespace_uri() == uri)
            .map(Self::own_text)
    }

    /// Its text, which for an element is all the text below it.
    #[inline]
    pub fn content(self) -> Cow<'a, str> {
        let mut texts = self.below().filter(|node| node.kind() == Kind::Text).map(Self::own_text);
        let first = Cow::Borrowed(texts.next().unwrap_or(self.own_text()));
        texts.fold(first, |all, text| all + text)
    }
}

impl Node for XmlNode<'_> {
    #[inline]
    fn kind(&self) -> Kind {
        self.entry().kind
    }

    #[inline]
    fn parent(&self) -> Option<Self> {
        (self.index > 0).then(|| self.at(self.entry().parent))
    }

    #[inline]
    fn first_child(&self) -> Option<Self> {
        self.below().find(|node| !node.is_attached())
    }

    #[inline]
    fn next_sibling(&self) -> Option<Self> {
        let next = self.entry().end;
        (next < self.parent()?.end() && !self.is_attached()).then(|| self.at(next))
    }

    fn previous_sibling(&self) -> Option<Self> {
        let parent = self.parent()?;
        let way_up = successors(Some(self.at(self.index - 1)), Self::parent);
        way_up.take_while(|node| *node != parent).last().filter(|node| !node.is_attached())
    }

    #[inline]
    fn attributes(&self) -> impl Iterator<Item = Self> {
        self.attached()
    }

    #[inline]
    fn name(&self) -> Cow<'_, str> {
        self.written_name().into()
    }

    #[inline]
    fn text(&self) -> Cow<'_, str> {
        self.own_text().into()
    }

    #[inline]
    fn namespace(&self) -> Cow<'_, str> {
        self.namespace_uri().into()
    }

    fn compare(&self, other: &Self) -> Ordering {
        self.index.cmp(&other.index)
    }

    fn descendants(&self) -> impl Iterator<Item = Self> {
        self.below().filter(|node| !node.is_attached())
    }

    fn string_value(&self) -> String {
        self.content().into_owned()
    }
}

impl From<XmlNode<'_>> for NodeId {
    fn from(node: XmlNode<'_>) -> Self {
        Self(node.index)
    }
}
