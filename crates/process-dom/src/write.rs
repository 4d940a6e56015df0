//! The tree as HTML5, spelled as Drupal's serializer spells it.

use mig_xpath::Kind;

use crate::document::Entry;
use crate::{Document, NodeId, tags};

impl Document {
    /// The markup of a node's children.
    pub fn inner_html(&self, node: NodeId) -> String {
        let mut out = String::new();
        let children = std::iter::successors(self.entries[node].first, |&at| self.entries[at].next);
        children.for_each(|child| self.write(child, &mut out));
        out
    }

    /// The markup of a node. That of the root starts with any doctype.
    pub fn outer_html(&self, node: NodeId) -> String {
        let doctype = self.doctype.as_ref().filter(|_| node == Self::ROOT);
        let mut out = doctype.map(|name| format!("<!DOCTYPE {name}>\n")).unwrap_or_default();
        self.write(node, &mut out);
        out
    }

    fn write(&self, top: NodeId, out: &mut String) {
        let mut at = top;
        loop {
            self.write_start(&self.entries[at], out);
            if let Some(child) = self.entries[at].first {
                at = child;
                continue;
            }
            at = loop {
                let entry = &self.entries[at];
                if entry.kind == Kind::Element
                    && (entry.first.is_some() || !tags::is_void(&entry.name))
                {
                    out.extend(["</", &entry.name, ">"]);
                }
                match (entry.next, entry.parent.filter(|_| at != top)) {
                    (_, None) => return,
                    (Some(next), _) => break next,
                    (None, Some(parent)) => at = parent,
                }
            };
        }
    }

    fn write_start(&self, entry: &Entry, out: &mut String) {
        let (name, text) = (&*entry.name, &*entry.text);
        match entry.kind {
            Kind::Root => {}
            Kind::Element => {
                out.extend(["<", name]);
                entry.attributes.iter().for_each(|&id| self.write_start(&self.entries[id], out));
                out.push('>');
            }
            Kind::Attribute | Kind::Namespace => {
                let lead = match (entry.kind, name) {
                    (Kind::Attribute, _) => " ",
                    (_, "") => " xmlns",
                    _ => " xmlns:",
                };
                out.extend([lead, name]);
                if !text.is_empty() {
                    out.push_str("=\"");
                    escape(text, &['&', '"', '\u{a0}'], out);
                    out.push('"');
                }
            }
            Kind::Text if entry.parent.is_some_and(|it| tags::is_raw(&self.entries[it].name)) => {
                out.push_str(text);
            }
            Kind::Text => escape(text, &['&', '<', '>', '\u{a0}'], out),
            Kind::Comment => out.extend(["<!--", text, "-->"]),
            Kind::Instruction => out.extend(["<?", name, " ", text, "?>"]),
        }
    }
}

fn escape(text: &str, special: &[char], out: &mut String) {
    let mut done = 0;
    for (at, found) in text.match_indices(special) {
        let entity = match found {
            "&" => "&amp;",
            "<" => "&lt;",
            ">" => "&gt;",
            "\"" => "&quot;",
            _ => "&nbsp;",
        };
        out.extend([&text[done..at], entity]);
        done = at + found.len();
    }
    out.push_str(&text[done..]);
}
