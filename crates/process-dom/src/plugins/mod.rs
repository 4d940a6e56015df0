//! The plugins, one to a file.

mod dom;
mod migration_lookup;
mod remove;
mod select;
mod str_replace;
mod subject;

use mig_core::{Build, Registry, Result, Value};
use mig_process::Halt;
use mig_xpath::XPath;
use parking_lot::MutexGuard;

use crate::{Document, NodeId};

/// Adds `dom`, and the plugins that work on its documents.
pub fn register(registry: &mut Registry) {
    registry.add("dom", dom::build);
    registry.add("dom_migration_lookup", migration_lookup::build);
    registry.add("dom_remove", remove::build);
    registry.add("dom_select", select::build);
    registry.add("dom_str_replace", str_replace::build);
}

/// The nodes that a step works on.
struct Selection {
    path: XPath,
    /// None or 0 for all.
    limit: Option<usize>,
}

impl Selection {
    fn new(build: &Build<'_>, option: &str, path: &str, limit: Option<usize>) -> Result<Self> {
        let path = XPath::parse(path).map_err(|error| build.invalid(option, error.message()))?;
        if !path.selects_nodes() {
            return Err(build.invalid(option, format!("`{option}` must select nodes")));
        }
        Ok(Self { path, limit })
    }

    /// The document in `value` and its selected nodes. As in Drupal, anything else skips the row.
    fn open<'a>(&self, value: &'a Value) -> Result<(MutexGuard<'a, Document>, Vec<NodeId>), Halt> {
        let why = "the value is no DOM document; put `plugin: dom` with `method: import` first";
        let document = Document::within(value).ok_or_else(|| Halt::Skip(Some(why.into())))?;
        // PHP starts a relative path from the top element.
        let mut nodes =
            document.select(&self.path, document.top().map_or(Document::ROOT, |it| it.id))?;
        nodes.truncate(self.limit.filter(|&limit| limit > 0).unwrap_or(usize::MAX));
        Ok((document, nodes))
    }
}
