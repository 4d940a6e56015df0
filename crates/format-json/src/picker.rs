//! Takes chosen fields from an item in one pass.

use mig_core::Value;

use crate::Path;
use crate::path::Segment;
use crate::scanner::{Scan, Scanner};

/// Paths within an item, one for each column of a row.
#[derive(Debug)]
pub struct Picker {
    root: Node,
    missing: Value,
}

/// The paths as a tree, so that a common start is matched once.
#[derive(Debug, Default)]
struct Node {
    /// The columns that take this value.
    columns: Vec<usize>,
    /// The columns that take a part of it.
    columns_below: Vec<usize>,
    children: Vec<(Segment, Node)>,
}

impl Picker {
    /// A picker that gives `missing` for a path that leads nowhere.
    pub fn new(paths: impl IntoIterator<Item = Path>, missing: Value) -> Self {
        let mut root = Node::default();
        for (column, path) in paths.into_iter().enumerate() {
            let mut node = &mut root;
            for segment in path.0 {
                node.columns_below.push(column);
                let known = node.children.iter().position(|(other, _)| *other == segment);
                let index = known.unwrap_or_else(|| {
                    node.children.push((segment, Node::default()));
                    node.children.len() - 1
                });
                node = &mut node.children[index].1;
            }
            node.columns.push(column);
        }
        Self { root, missing }
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.root.columns.len() + self.root.columns_below.len()
    }

    #[inline]
    pub(crate) fn pick(&self, scanner: &mut Scanner<'_>, row: &mut [Value]) -> Scan<bool> {
        self.visit(&self.root, scanner, row)
    }

    fn visit(&self, node: &Node, scanner: &mut Scanner<'_>, row: &mut [Value]) -> Scan<bool> {
        // This also forgets an earlier member with the same key.
        for &column in &node.columns_below {
            row[column] = self.missing.clone();
        }
        if !node.columns.is_empty() {
            let value = scanner.value()?;
            node.share(&value, row);
            return Ok(true);
        }
        let kind = scanner.kind()?;
        if !kind.is_container() {
            return scanner.skip().map(|()| false);
        }
        let (mut found, mut next) = (false, 0);
        scanner.members(kind, |scanner, key, index| {
            // Fields mostly come in the order of the members, so the search starts after the last.
            let mut places = (next..node.children.len()).chain(0..next);
            let place = places.find(|&at| node.children[at].0.matches(key, index));
            next = place.map_or(next, |at| at + 1);
            match place.map(|at| &node.children[at]) {
                Some((_, Node { columns, children, .. }))
                    if children.is_empty() && columns.len() == 1 =>
                {
                    row[columns[0]] = scanner.value()?;
                    found = true;
                }
                Some((_, child)) => found |= self.visit(child, scanner, row)?,
                None => scanner.skip()?,
            }
            Ok(())
        })?;
        Ok(found)
    }
}

impl Node {
    /// Copies a value that several columns want, whole or in part.
    fn share(&self, value: &Value, row: &mut [Value]) {
        for &column in &self.columns {
            row[column] = value.clone();
        }
        for (segment, child) in &self.children {
            if let Some(part) = segment.within(value) {
                child.share(part, row);
            }
        }
    }
}
