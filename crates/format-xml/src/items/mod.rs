//! Streams items by evaluating XPath on one unit of a document at a time.

mod children;

use std::collections::BTreeMap;
use std::iter::successors;

use mig_core::{Error, Result, Value};
use mig_xml::{Event, NodeId, Tree, XmlNode, XmlReader};
use mig_xpath::{Evaluator, Node, Progress, Streaming, XPath};

use self::children::Children;
use crate::value::field_value;

/// A unit that grows past this gives its items early, if its fields allow that.
const LARGE_UNIT: usize = 8 << 20;

/// Reads rows from XML.
#[derive(Debug)]
pub struct ItemReader {
    items: XPath,
    width: usize,
    children: Children,
    /// The other fields, each with its place in a row.
    fields: Vec<(usize, XPath)>,
    namespaces: BTreeMap<String, String>,
    plan: Streaming,
    large_unit: usize,
}

impl ItemReader {
    /// `items` starts at the root, and `fields` at an item. A prefix means what `namespaces` says,
    /// or else what the document does.
    pub fn new(items: XPath, fields: Vec<XPath>, namespaces: BTreeMap<String, String>) -> Self {
        let plan = Streaming::new(&items, &fields);
        let (width, mut children) = (fields.len(), Children::default());
        let fields = (0..).zip(fields).filter(|(at, path)| !children.adopt(*at, path)).collect();
        Self { items, width, children, fields, namespaces, plan, large_unit: LARGE_UNIT }
    }

    /// Reads a whole document, and gives `on_row` the fields of each item in order.
    pub fn read(
        &self,
        xml: XmlReader,
        on_row: impl FnMut(&mut [Value]) -> Result<()>,
    ) -> Result<()> {
        let mut pass = Pass {
            reader: self,
            xml,
            on_row,
            row: vec![Value::Null; self.width],
            open: vec![Progress::ROOT],
            unit: self.plan.is_unit(Progress::ROOT).then(|| self.unit_at(0)),
            declared: BTreeMap::new(),
        };
        while let Some(event) = pass.xml.next(pass.unit.is_some())? {
            match event {
                Event::Opened(element) => pass.opened(element)?,
                Event::Closed(element) => pass.closed(element)?,
            }
        }
        // A prefix that the document never declares is reported even if it has no units.
        pass.emit()
    }

    fn unit_at(&self, depth: usize) -> Unit {
        Unit {
            depth,
            has_shed: false,
            shed_at: self.plan.can_shed_items().then_some(self.large_unit),
        }
    }
}

/// The part of the document that is being held.
struct Unit {
    depth: usize,
    /// Whether some of its items were given before its end.
    has_shed: bool,
    /// The size of the tree at which that happens next.
    shed_at: Option<usize>,
}

struct Pass<'a, F> {
    reader: &'a ItemReader,
    xml: XmlReader,
    on_row: F,
    row: Vec<Value>,
    /// For the root and each open element.
    open: Vec<Progress>,
    unit: Option<Unit>,
    /// The latest URI of each prefix that the document has declared anywhere so far.
    declared: BTreeMap<String, String>,
}

impl<F: FnMut(&mut [Value]) -> Result<()>> Pass<'_, F> {
    fn opened(&mut self, element: NodeId) -> Result<()> {
        let (plan, depth) = (&self.reader.plan, self.open.len());
        let node = self.xml.tree().node(element);
        for (prefix, uri) in node.declarations() {
            if self.declared.get(prefix).is_none_or(|known| known != uri) {
                self.declared.insert(prefix.into(), uri.into());
            }
        }
        let progress = plan.enter(self.open[depth - 1], node.local_name());
        self.open.push(progress);
        match &self.unit {
            None if plan.is_unit(progress) => self.unit = Some(self.reader.unit_at(depth)),
            Some(Unit { has_shed: true, .. })
                if plan.is_read_aside(node.local_name())
                    && !self.open.iter().any(|&progress| plan.is_item_in_unit(progress)) =>
            {
                let name = node.written_name().to_owned();
                let cause = format!("`<{name}>` comes after too many of the items that read it");
                let hint = "in a large file, what is read from outside the items must come first";
                return Err(self.xml.error(cause).with_hint(hint));
            }
            _ => {}
        }
        Ok(())
    }

    fn closed(&mut self, element: NodeId) -> Result<()> {
        let progress = self.open.pop().expect("only an open element closes");
        match &self.unit {
            Some(unit) if unit.depth < self.open.len() => {
                let is_large = unit.shed_at.is_some_and(|size| self.xml.tree().size() > size);
                let is_item = self.reader.plan.is_item_in_unit(progress);
                return if is_large && is_item { self.shed(element) } else { Ok(()) };
            }
            Some(_) => self.emit()?,
            None => {}
        }
        self.unit = None;
        self.xml.tree().discard(element);
        Ok(())
    }

    /// Gives the unit's items so far, and lets go of all that later ones cannot read.
    fn shed(&mut self, item: NodeId) -> Result<()> {
        let plan = &self.reader.plan;
        let is_read = |node: XmlNode<'_>| plan.is_read_aside(node.local_name());
        let can_shed = !finished_relatives(self.xml.tree(), item)
            .any(|node| is_read(node) && plan.is_on_item_path(node.local_name()));
        if can_shed {
            self.emit()?;
            self.xml.tree().retain(is_read);
        }
        let next_size = self.xml.tree().size() * 2 + self.reader.large_unit;
        let unit = self.unit.as_mut().expect("only a unit sheds");
        unit.has_shed |= can_shed;
        unit.shed_at = can_shed.then_some(next_size);
        Ok(())
    }

    fn emit(&mut self) -> Result<()> {
        let ItemReader { items, children, fields, namespaces, .. } = self.reader;
        let configured = |prefix: &str| namespaces.get(prefix).map(String::as_str);
        let anywhere = |prefix: &str| self.declared.get(prefix).map(String::as_str);
        let advise = |error: Error| error.with_hint("give its URI under `namespaces`");
        let root = self.xml.tree().root();
        let at_top = |prefix: &str| root.elements().next()?.resolve_prefix(prefix);
        let namespace = |prefix: &str| configured(prefix).or(at_top(prefix)).or(anywhere(prefix));
        let mut fields: Vec<_> =
            fields.iter().map(|(at, path)| (*at, Evaluator::new(path))).collect();
        for item in items.select(&root, namespace).map_err(advise)? {
            let namespace = |prefix: &str| {
                configured(prefix)
                    .or_else(|| item.resolve_prefix(prefix))
                    .or_else(|| anywhere(prefix))
            };
            children.fill(item, &mut self.row);
            for (at, field) in &mut fields {
                self.row[*at] = field_value(field.evaluate(&item, namespace).map_err(advise)?);
            }
            (self.on_row)(&mut self.row)?;
        }
        Ok(())
    }
}

/// The elements before `node` and before each of its ancestors, under the same parent.
fn finished_relatives(tree: &Tree, node: NodeId) -> impl Iterator<Item = XmlNode<'_>> {
    let lineage = successors(Some(tree.node(node)), Node::parent);
    lineage.flat_map(|node| successors(node.previous_sibling(), Node::previous_sibling))
}

#[cfg(test)]
mod tests;
