//! Deletes the documents of a collection, or those that match a query.

use std::sync::Arc;

use mig_core::{Error, Result};
use mig_driver_solr::{
    Collection, Cursor, Extract, Location, Query, SLICE_KEYS, Selection, Slicer, Target,
};

use crate::copy::after_writing;

/// A deletion that has been counted but not begun.
pub struct Purge {
    /// How many documents it would delete, children included.
    pub count: u64,
    collection: Collection,
    /// The documents that match, unless all do.
    matching: Option<(String, Arc<Extract>)>,
    selection: Selection,
}

impl Purge {
    /// Counts the documents that match the selection's one filter, or all.
    pub fn count(location: &Location, selection: Selection) -> Result<Self> {
        let collection = Collection::open(location)?;
        let Some(query) = selection.filters.first().cloned() else {
            let count = collection.indexes()?.iter().map(|index| index.num_docs).sum();
            return Ok(Self { count, collection, matching: None, selection });
        };
        if query.trim().is_empty() {
            return Err(
                Error::config("the query is empty").with_hint("leave it out to delete everything")
            );
        }
        let extract = Extract::open(collection.clone(), &selection)?;
        let count = extract.count_with_children(Query::Text(query.clone()))?;
        Ok(Self { count, collection, matching: Some((query, extract.into())), selection })
    }

    /// Deletes them, and commits.
    pub fn run(self) -> Result<()> {
        let query = self.matching.as_ref().map_or("*:*", |(query, _)| query);
        if let Some((_, extract)) = self.matching.as_ref().filter(|(_, it)| it.contents.is_nested) {
            // Only deleting by key takes the children along.
            let target = Target::open(self.collection.clone(), self.selection.schema.as_deref())?;
            let mut slicer =
                Slicer::new(std::slice::from_ref(extract), SLICE_KEYS, Cursor::default());
            while let Some((_, slice)) = slicer.advance().map_err(after_writing)? {
                let found =
                    extract.versions(slice.shard, extract.within(&slice.range).as_slice())?;
                target.delete(&Vec::from_iter(found.into_iter().map(|(key, _)| key)))?;
            }
        }
        let command = serde_json::json!({"delete": {"query": query}}).to_string();
        let ask = self
            .collection
            .location
            .ask("update")
            .params([("commit", true), ("expandMacros", false)]);
        let answer = ask.content("application/json", command).unhurried().json()?;
        match answer["responseHeader"]["errors"].get(0) {
            Some(error) => Err(Error::fatal(format!("Solr did not delete: {}", error["message"]))),
            None => Ok(()),
        }
    }
}
