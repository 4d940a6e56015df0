//! Copies well-formed XML into a [`Document`].

use std::io::Cursor;

use mig_core::{ErrorKind, Fetched, Result};
use mig_xml::{XmlNode, XmlReader};
use mig_xpath::Node;

use crate::{Document, NodeId};

pub(crate) fn read(document: &mut Document, xml: &str, is_fragment: bool) -> Result<()> {
    let (start, end) = if is_fragment { ("<html><body>", "</body></html>") } else { ("", "") };
    // The mark outranks a declaration of the encoding that the text had before it was decoded.
    let whole = format!("\u{feff}{start}{}{end}", xml.trim_start_matches('\u{feff}'));
    let tree = XmlReader::new(Fetched::local("the value", Cursor::new(whole)))
        .and_then(XmlReader::read_all)
        .map_err(|error| error.with_kind(ErrorKind::Row))?;
    let mut unfilled: Vec<(XmlNode<'_>, NodeId)> = vec![(tree.root(), Document::ROOT)];
    while let Some((original, copy)) = unfilled.pop() {
        for node in original.attributes().chain(original.children()) {
            let added = document.add(copy, node.kind(), &node.name(), &node.text())?;
            document.entries[added].namespace = node.namespace().into();
            unfilled.push((node, added));
        }
    }
    Ok(())
}
