//! The tree, and reading it.

use std::borrow::Cow;

use mig_core::{Error, ErrorKind, Opaque, Result, Text, Value};
use mig_xpath::{Kind, Node, XPath};
use parking_lot::{Mutex, MutexGuard};
use schemars::JsonSchema;
use serde::Deserialize;

/// The most memory that one document may take.
const LARGEST: usize = 512 << 20;

/// A node's number within its [`Document`]. It stays valid after the node is removed.
pub type NodeId = usize;

/// How markup is read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Syntax {
    /// HTML, with tags that were left open closed as PHP's parser closes them.
    #[default]
    Html,
    /// HTML, in which only the tags that HTML5 lets one leave open close by themselves.
    Html5,
    /// XML, which must be well formed.
    Xml,
}

pub(crate) struct Entry {
    pub kind: Kind,
    pub name: Text,
    pub text: Text,
    pub namespace: Text,
    pub attributes: Vec<NodeId>,
    pub parent: Option<NodeId>,
    pub previous: Option<NodeId>,
    pub next: Option<NodeId>,
    pub first: Option<NodeId>,
    pub last: Option<NodeId>,
}

/// A parsed HTML or XML document.
pub struct Document {
    pub(crate) entries: Vec<Entry>,
    pub(crate) doctype: Option<String>,
    size: usize,
}

impl Document {
    /// The node above the top element.
    pub const ROOT: NodeId = 0;

    /// Reads markup. A fragment is put in `html` and `body` elements.
    pub fn parse(markup: &str, syntax: Syntax, is_fragment: bool) -> Result<Self> {
        let mut document = Self { entries: Vec::new(), doctype: None, size: 0 };
        document.create(Kind::Root, "", "")?;
        match syntax {
            Syntax::Xml => crate::xml::read(&mut document, markup, is_fragment)?,
            _ => crate::html::read(&mut document, markup, syntax, is_fragment)?,
        }
        Ok(document)
    }

    /// The document as it travels between steps.
    pub fn into_value(self) -> Value {
        Value::Opaque(Opaque::new("a DOM document", self.size, Mutex::new(self)))
    }

    /// The document in a value, if it holds one.
    pub fn within(value: &Value) -> Option<MutexGuard<'_, Self>> {
        let Value::Opaque(object) = value else { return None };
        Some(object.get::<Mutex<Self>>()?.lock())
    }

    /// The node with this number, if there is one.
    pub fn get(&self, id: NodeId) -> Option<DomNode<'_>> {
        (id < self.entries.len()).then(|| self.node(id))
    }

    pub(crate) fn node(&self, id: NodeId) -> DomNode<'_> {
        DomNode { document: self, id }
    }

    /// The `body` element, or the root of a document that has none.
    pub fn body(&self) -> NodeId {
        let is_body = |node: &DomNode<'_>| node.kind() == Kind::Element && node.name() == "body";
        let below_top = self.top().into_iter().flat_map(|top| top.children().find(is_body));
        below_top.map(|body| body.id).next().unwrap_or(Self::ROOT)
    }

    pub(crate) fn top(&self) -> Option<DomNode<'_>> {
        self.node(Self::ROOT).children().find(|node| node.kind() == Kind::Element)
    }

    /// The nodes that `path` selects from `context`. Prefixes are those of the top element.
    pub fn select(&self, path: &XPath, context: NodeId) -> Result<Vec<NodeId>> {
        let namespace = |prefix: &str| {
            let mut declared = self.top()?.entry().attributes.iter().map(|&id| &self.entries[id]);
            Some(&*declared.find(|it| it.kind == Kind::Namespace && it.name == prefix)?.text)
        };
        let nodes = path.select(&self.node(context), namespace);
        Ok(nodes.map_err(|error| error.with_kind(ErrorKind::Row))?.iter().map(|it| it.id).collect())
    }

    /// An element's attribute called `name`.
    pub fn attribute(&self, element: NodeId, name: &str) -> Option<DomNode<'_>> {
        let mut all = self.entries[element].attributes.iter().map(|&id| self.node(id));
        all.find(|node| node.kind() == Kind::Attribute && node.entry().name == name)
    }

    /// Makes a node that is not in the tree yet.
    pub(crate) fn create(&mut self, kind: Kind, name: &str, text: &str) -> Result<NodeId> {
        self.size += size_of::<Entry>() + name.len() + text.len();
        if self.size > LARGEST {
            return Err(Error::row(format!("the document takes more than {} MiB", LARGEST >> 20)));
        }
        self.entries.push(Entry {
            kind,
            name: name.into(),
            text: text.into(),
            namespace: Text::default(),
            attributes: Vec::new(),
            parent: None,
            previous: None,
            next: None,
            first: None,
            last: None,
        });
        Ok(self.entries.len() - 1)
    }
}

/// A node of a [`Document`], to read.
#[derive(Clone, Copy)]
pub struct DomNode<'a> {
    document: &'a Document,
    /// Its number.
    pub id: NodeId,
}

impl<'a> DomNode<'a> {
    pub(crate) fn entry(self) -> &'a Entry {
        &self.document.entries[self.id]
    }

    fn at(self, id: Option<NodeId>) -> Option<Self> {
        id.map(|id| Self { id, ..self })
    }
}

impl PartialEq for DomNode<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Node for DomNode<'_> {
    fn kind(&self) -> Kind {
        self.entry().kind
    }

    fn parent(&self) -> Option<Self> {
        self.at(self.entry().parent)
    }

    fn first_child(&self) -> Option<Self> {
        self.at(self.entry().first)
    }

    fn next_sibling(&self) -> Option<Self> {
        self.at(self.entry().next)
    }

    fn previous_sibling(&self) -> Option<Self> {
        self.at(self.entry().previous)
    }

    fn attributes(&self) -> impl Iterator<Item = Self> {
        self.entry().attributes.iter().map(|&id| Self { id, ..*self })
    }

    fn name(&self) -> Cow<'_, str> {
        self.entry().name.as_str().into()
    }

    fn text(&self) -> Cow<'_, str> {
        self.entry().text.as_str().into()
    }

    fn namespace(&self) -> Cow<'_, str> {
        self.entry().namespace.as_str().into()
    }
}
