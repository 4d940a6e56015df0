//! Fills the fields that just name a child in one pass over an item, however many they are.

use foldhash::HashMap;
use mig_core::Value;
use mig_xml::XmlNode;
use mig_xpath::XPath;

use crate::value::{add_value, node_value};

#[derive(Debug)]
struct Child {
    name: String,
    field: usize,
    /// Whether it is the text of the first such child, as in `string(name)`.
    is_text: bool,
}

#[derive(Debug, Default)]
pub(super) struct Children {
    all: Vec<Child>,
    by_name: HashMap<String, usize>,
}

impl Children {
    /// Takes a field on, if it is of this kind.
    pub fn adopt(&mut self, field: usize, path: &XPath) -> bool {
        let Some(name) = path.child_name().filter(|it| !self.by_name.contains_key(*it)) else {
            return false;
        };
        self.by_name.insert(name.into(), self.all.len());
        self.all.push(Child { name: name.into(), field, is_text: !path.selects_nodes() });
        true
    }

    #[inline]
    pub fn fill(&self, item: XmlNode<'_>, row: &mut [Value]) {
        self.all.iter().for_each(|child| row[child.field] = Value::Null);
        let mut expected = 0;
        for node in item.elements().filter(|node| node.namespace_uri().is_empty()) {
            // Fields mostly come in the order of the elements.
            let at = match self.all.get(expected) {
                Some(child) if child.name == node.written_name() => Some(expected),
                _ => self.by_name.get(node.written_name()).copied(),
            };
            let Some(at) = at else { continue };
            expected = at + 1;
            let value = &mut row[self.all[at].field];
            match self.all[at].is_text {
                true if value.is_null() => value.set((*node.content()).into()),
                true => {}
                false => add_value(value, node_value(node)),
            }
        }
        for child in self.all.iter().filter(|child| child.is_text) {
            if row[child.field].is_null() {
                row[child.field] = "".into();
            }
        }
    }
}
