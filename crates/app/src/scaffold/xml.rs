//! Finds the records in XML.

use indexmap::IndexMap;
use mig_core::{Fetched, Result};
use mig_xml::{Event, XmlNode, XmlReader};
use mig_xpath::{Kind, Node};

use super::draft::Draft;

const SAMPLED_ELEMENTS: usize = 100_000;
/// How deep records are looked for, and how deep a record is taken apart.
const DEEPEST: usize = 5;

pub(super) fn draft(fetched: Fetched, fetcher: &str) -> Result<Draft> {
    let (mut reader, mut closed) = (XmlReader::new(fetched)?, Vec::new());
    while closed.len() < SAMPLED_ELEMENTS
        && let Some(event) = reader.next(false)?
    {
        if let Event::Closed(element) = event {
            closed.push(element);
        }
    }
    let tree = &*reader.tree();
    let mut by_path: IndexMap<Vec<&str>, Vec<XmlNode<'_>>> = IndexMap::new();
    for element in closed.into_iter().map(|id| tree.node(id)) {
        let lineage = std::iter::successors(Some(element), Node::parent)
            .filter(|it| it.kind() == Kind::Element);
        let path: Vec<_> = lineage.take(DEEPEST + 1).map(XmlNode::local_name).collect();
        if path.len() <= DEEPEST {
            by_path.entry(path).or_default().push(element);
        }
    }
    // Records have parts, and repeat. Of several such, they are the outermost and then the most.
    let best = by_path.iter().max_by_key(|(path, all)| {
        let has_elements = all.iter().any(|it| it.elements().next().is_some());
        let has_parts = has_elements || all.iter().any(|it| it.attributes().next().is_some());
        let is_usual = ["item", "entry"].contains(&path[0]) && has_elements;
        (
            has_parts,
            all.len() > 1 || is_usual,
            has_elements,
            path.len() > 1,
            std::cmp::Reverse(path.len()),
            all.len(),
        )
    });
    let (path, records) = best.map(|(path, all)| (path.clone(), &all[..])).unwrap_or_default();
    let mut fields = IndexMap::new();
    records.iter().for_each(|record| add_fields(*record, "", "", 0, &mut fields));
    let items: String = path.iter().rev().flat_map(|name| ["/", name]).collect();
    Draft::of_items(fetcher, "xml", &items, fields)
}

fn add_fields(
    element: XmlNode<'_>,
    path: &str,
    label: &str,
    depth: usize,
    fields: &mut IndexMap<String, String>,
) {
    for attribute in element.attributes().filter(|it| it.kind() == Kind::Attribute) {
        fields.insert(
            format!("{path}@{}", attribute.written_name()),
            format!("{label} {}", attribute.local_name()),
        );
    }
    for child in element.elements() {
        let (name, label) = (child.written_name(), format!("{label} {}", child.local_name()));
        // XPath has no default namespace.
        let has_default = name == child.local_name() && !child.namespace_uri().is_empty();
        let step =
            if has_default { format!("{path}*[name()='{name}']") } else { format!("{path}{name}") };
        if depth == DEEPEST || child.elements().next().is_none() {
            fields.insert(step.clone(), label.clone());
        }
        if depth < DEEPEST {
            add_fields(child, &format!("{step}/"), &label, depth + 1, fields);
        }
    }
}
