//! Changing the tree.

use mig_core::{Error, Result, Value};
use mig_xpath::{Kind, Node};

use crate::{Document, NodeId};

impl Document {
    /// Takes a node, which may be an attribute, out of the tree.
    pub fn remove(&mut self, node: NodeId) {
        let entry = &mut self.entries[node];
        let Some(parent) = entry.parent.take() else { return };
        if matches!(entry.kind, Kind::Attribute | Kind::Namespace) {
            return self.entries[parent].attributes.retain(|&other| other != node);
        }
        let (previous, next) = (entry.previous.take(), entry.next.take());
        self.join(parent, previous, next);
    }

    /// Takes an element's attribute away, if it has it.
    pub fn remove_attribute(&mut self, element: NodeId, name: &str) {
        if let Some(attribute) = self.attribute(element, name).map(|attribute| attribute.id) {
            self.remove(attribute);
        }
    }

    /// Gives an element an attribute, or the attribute a new value.
    pub fn set_attribute(&mut self, element: NodeId, name: &str, value: &str) -> Result<()> {
        self.check_kind(element, &[Kind::Element], "have attributes")?;
        match self.attribute(element, name) {
            Some(attribute) => self.set_text(attribute.id, value),
            None => self.add(element, Kind::Attribute, checked(name)?, value).map(drop),
        }
    }

    /// Changes an element's name.
    pub fn rename(&mut self, element: NodeId, name: &str) -> Result<()> {
        self.check_kind(element, &[Kind::Element], "be renamed")?;
        self.entries[element].name = checked(name)?.into();
        Ok(())
    }

    /// Changes a node's text. That of an element takes the place of all its children.
    pub fn set_text(&mut self, node: NodeId, text: &str) -> Result<()> {
        if !matches!(self.entries[node].kind, Kind::Element | Kind::Root) {
            self.entries[node].text = text.into();
            return Ok(());
        }
        while let Some(child) = self.entries[node].first {
            self.remove(child);
        }
        if text.is_empty() { Ok(()) } else { self.add(node, Kind::Text, "", text).map(drop) }
    }

    /// Reads an HTML fragment into `parent`, ahead of its child `before` or else at its end.
    pub fn insert_html(
        &mut self,
        parent: NodeId,
        before: Option<NodeId>,
        html: &str,
    ) -> Result<()> {
        self.check_kind(parent, &[Kind::Element, Kind::Root], "have children")?;
        let holder = self.create(Kind::Element, "body", "")?;
        crate::html::read_into(self, holder, html)?;
        self.move_children(holder, parent, before);
        Ok(())
    }

    /// Puts a node's children in its place.
    pub fn unwrap(&mut self, node: NodeId) {
        if let Some(parent) = self.entries[node].parent {
            self.move_children(node, parent, Some(node));
            self.remove(node);
        }
    }

    fn move_children(&mut self, from: NodeId, to: NodeId, before: Option<NodeId>) {
        while let Some(child) = self.entries[from].first {
            self.remove(child);
            self.link(to, child, before);
        }
    }

    /// Makes a node the last child, or attribute, of `parent`.
    pub(crate) fn add(
        &mut self,
        parent: NodeId,
        kind: Kind,
        name: &str,
        text: &str,
    ) -> Result<NodeId> {
        let node = self.create(kind, name, text)?;
        if matches!(kind, Kind::Attribute | Kind::Namespace) {
            self.entries[node].parent = Some(parent);
            self.entries[parent].attributes.push(node);
        } else {
            self.link(parent, node, None);
        }
        Ok(node)
    }

    fn link(&mut self, parent: NodeId, node: NodeId, before: Option<NodeId>) {
        let previous = before.map_or(self.entries[parent].last, |next| self.entries[next].previous);
        self.entries[node].parent = Some(parent);
        self.join(parent, previous, Some(node));
        self.join(parent, Some(node), before);
    }

    /// Makes two children neighbours. None stands for the start or the end.
    fn join(&mut self, parent: NodeId, left: Option<NodeId>, right: Option<NodeId>) {
        match left {
            Some(left) => self.entries[left].next = right,
            None => self.entries[parent].first = right,
        }
        match right {
            Some(right) => self.entries[right].previous = left,
            None => self.entries[parent].last = left,
        }
    }

    fn check_kind(&self, node: NodeId, kinds: &[Kind], ability: &str) -> Result<()> {
        let refusal = || Error::row(format!("only an element can {ability}"));
        kinds.contains(&self.node(node).kind()).then_some(()).ok_or_else(refusal)
    }
}

/// A name is written out as it is, so it must not hold markup.
fn checked(name: &str) -> Result<&str> {
    let fits = |c: char| c.is_alphanumeric() || "-_:.".contains(c);
    if name.starts_with(|c: char| c.is_alphabetic() || c == '_') && name.chars().all(fits) {
        return Ok(name);
    }
    Err(Error::row(format!("{} cannot name an element or attribute", Value::from(name).brief())))
}
