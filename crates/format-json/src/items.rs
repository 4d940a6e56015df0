//! Finds the items of a document.

use mig_core::{Probed, Result, Value};

use crate::{JsonReader, Key, Kind, Path};

/// Which lists and objects of a document are its items. Other values are never items.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Items {
    /// The members of the list or object at a path.
    Under(Path),
    /// All at one depth, where 0 is the members of the document.
    AtDepth(usize),
}

/// What a document held beside its items.
#[derive(Debug)]
pub struct Found {
    /// What each probe found.
    pub probes: Vec<Probed>,
    /// What the path of [`Items::Under`] led to, or for a depth the document, if anything.
    pub holder: Option<Kind>,
    /// How many strings, numbers and booleans stood where items were expected.
    pub scalars: u64,
}

/// Reads a whole document. `on_item` is called before each item and must take it from the reader.
/// The values at `probes` are gathered on the way, wherever they stand.
pub fn read_items(
    mut reader: JsonReader,
    items: &Items,
    probes: &[Path],
    on_item: impl FnMut(&mut JsonReader) -> Result<()>,
) -> Result<Found> {
    if reader.is_at_end()? {
        return Err(reader.error("the document is empty, which is not valid JSON"));
    }
    let (holder_depth, item_depth) = match items {
        Items::Under(path) => (path.0.len(), path.0.len() + 1),
        Items::AtDepth(depth) => (0, depth.saturating_add(1)),
    };
    let nothing = vec![Probed::Value(Value::Null); probes.len()];
    let found = Found { probes: nothing, holder: None, scalars: 0 };
    let mut walk = Walk { reader, items, holder_depth, item_depth, probes, on_item, found };
    walk.visit(0, true, &Vec::from_iter(0..probes.len()))?;
    if !walk.reader.is_at_end()? {
        let error = walk.reader.error("more text follows the JSON document");
        return Err(error.with_hint("several documents must be put in one list"));
    }
    Ok(walk.found)
}

struct Walk<'a, F> {
    reader: JsonReader,
    items: &'a Items,
    holder_depth: usize,
    item_depth: usize,
    probes: &'a [Path],
    on_item: F,
    found: Found,
}

impl<F: FnMut(&mut JsonReader) -> Result<()>> Walk<'_, F> {
    /// Takes the next value, through which lead the way to the items (if `on_way`) and the probes
    /// numbered in `active`.
    fn visit(&mut self, depth: usize, on_way: bool, active: &[usize]) -> Result<()> {
        let kind = self.reader.kind()?;
        if on_way && depth == self.holder_depth && self.found.holder.replace(kind).is_some() {
            return Err(self.reader.error("the key that holds the items appears a second time"));
        }
        let at_items = on_way && depth == self.item_depth;
        let probes_go_on = || active.iter().all(|&probe| self.probes[probe].0.len() > depth);
        if kind.is_container() && !at_items && (on_way || !active.is_empty() && probes_go_on()) {
            return self.visit_members(depth, on_way, active);
        }
        if !active.is_empty() {
            self.answer_probes(depth, active)?;
        }
        if at_items && kind.is_container() {
            return (self.on_item)(&mut self.reader);
        }
        self.found.scalars += u64::from(at_items && kind == Kind::Scalar);
        self.reader.skip()
    }

    fn visit_members(&mut self, depth: usize, on_way: bool, active: &[usize]) -> Result<()> {
        let probes = self.probes;
        let mut members = self.reader.enter()?;
        let mut inner = Vec::new();
        while let Some(key) = self.reader.next(&mut members)? {
            inner.clear();
            inner.extend(active.iter().filter(|&&probe| leads(&probes[probe], depth, &key, false)));
            let on_way = match self.items {
                Items::Under(path) => on_way && leads(path, depth, &key, true),
                Items::AtDepth(_) => true,
            };
            self.visit(depth + 1, on_way, &inner)?;
        }
        for &probe in active.iter().filter(|&&probe| probes[probe].0.len() == depth) {
            self.found.probes[probe] = Probed::Members(members.count());
        }
        Ok(())
    }

    fn answer_probes(&mut self, depth: usize, active: &[usize]) -> Result<()> {
        let value = self.reader.peek()?;
        for &probe in active {
            let mut rest = self.probes[probe].0[depth..].iter();
            let part = rest.try_fold(&value, |value, segment| segment.within(value));
            self.found.probes[probe] = Probed::Value(part.cloned().unwrap_or_default());
        }
        Ok(())
    }
}

/// Whether `path` goes on through `key`, or `past_end` if it has ended.
fn leads(path: &Path, depth: usize, key: &Key, past_end: bool) -> bool {
    path.0.get(depth).map_or(past_end, |segment| segment.matches_key(key))
}
