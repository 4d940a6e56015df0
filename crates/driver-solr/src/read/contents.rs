//! What a collection really holds, which a schema alone does not tell.

use std::collections::BTreeSet;

use mig_core::Result;

use crate::schema::{NEST_PATH, ROOT, is_internal};
use crate::{Collection, Index, Schema, Search};

/// The fields in use and the shape of the documents, on every shard.
#[derive(Debug, Clone, Default)]
pub struct Contents {
    /// Each shard's index.
    pub indexes: Vec<Index>,
    /// The fields that can be read back, apart from those that Solr fills.
    pub fields: BTreeSet<String>,
    /// The fields whose values are in the index only, and cannot be made again from others.
    pub unreadable: BTreeSet<String>,
    /// The fields that Solr makes as parts of others.
    pub parts: BTreeSet<String>,
    /// Whether some document has children.
    pub is_nested: bool,
    /// Whether some child has a label.
    pub is_labelled: bool,
}

impl Contents {
    pub(super) fn of(collection: &Collection, schema: &Schema, handler: &str) -> Result<Self> {
        let mut contents = Self::default();
        for shard in &collection.shards {
            let index = Index::of(shard.leader())?;
            if !contents.is_nested && index.fields.iter().any(|name| name == ROOT) {
                contents.is_nested = has_children(Search::new(shard.leader(), handler))?;
            }
            contents.indexes.push(index);
        }
        let used: BTreeSet<_> = contents.indexes.iter().flat_map(|index| &index.fields).collect();
        contents.is_labelled = contents.is_nested && used.iter().any(|name| *name == NEST_PATH);
        let copies = used.iter().flat_map(|name| schema.copies_of(name));
        let copied: BTreeSet<_> = copies.map(|copy| copy.dest).collect();
        for &name in used.iter().filter(|name| !is_internal(name)) {
            let mut wholes = name.match_indices('_').map(|(at, _)| &name[..at]);
            let group = match schema.field(name) {
                _ if wholes.any(|whole| schema.is_part_of(name, whole)) => &mut contents.parts,
                field if field.is_none_or(|field| field.is_readable()) => &mut contents.fields,
                _ if copied.contains(name) && !schema.receives_from_ignored(name) => continue,
                _ => &mut contents.unreadable,
            };
            group.insert(name.clone());
        }
        Ok(contents)
    }

    /// Its documents, children included.
    pub fn documents(&self) -> u64 {
        self.indexes.iter().map(|index| index.num_docs).sum()
    }
}

/// Looks for a root that two documents share, by walking the terms, which takes none of Solr's heap.
fn has_children(search: Search<'_>) -> Result<bool> {
    let settings = [("method", "enum"), ("mincount", "2"), ("sort", "index"), ("limit", "1")];
    let settings =
        settings.into_iter().chain([("enum.cache.minDf", "2147483647"), ("missing", "false")]);
    let search =
        settings.fold(search, |search, (name, value)| search.with(&format!("facet.{name}"), value));
    let answer = search.with("facet", true).with("facet.field", ROOT).answer(0)?;
    // Without facets there is no telling, and reading trees is right for flat documents too.
    Ok(answer["facet_counts"]["facet_fields"][ROOT]
        .as_array()
        .is_none_or(|roots| !roots.is_empty()))
}
