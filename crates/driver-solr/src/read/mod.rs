//! Reads a collection: each shard by itself, a range of keys at a time, in the order of the index.
//!
//! One answer is a snapshot, and a key belongs to one range. So a document that is written or
//! deleted meanwhile neither comes twice nor pushes another out.

mod contents;
mod fetch;
mod index;
mod nest;
mod search;
mod slices;
mod source;

use std::collections::BTreeSet;
use std::path::PathBuf;

pub use contents::Contents;
pub use index::Index;

use mig_core::{Error, Result};
pub use search::Search;
pub use slices::{Cursor, SLICE_KEYS, Slice, Slicer};
pub use source::{Documents, convert, document_schema};

use crate::query::MOST_CLAUSES;
use crate::schema::ROOT;
use crate::{Collection, KeyRange, Kind, Location, Query, Schema};

/// Which documents to read, and through what.
#[derive(Debug, Clone)]
pub struct Selection {
    /// Queries in Solr's syntax that a document must all match. Its children come with it.
    pub filters: Vec<String>,
    /// The search handler.
    pub handler: String,
    /// A file to take for the schema, if that may not be asked for.
    pub schema: Option<PathBuf>,
}

impl Default for Selection {
    fn default() -> Self {
        Self { filters: Vec::new(), handler: "select".into(), schema: None }
    }
}

/// A collection that is open for reading.
#[derive(Clone)]
pub struct Extract {
    /// The collection.
    pub collection: Collection,
    /// Its schema.
    pub schema: Schema,
    /// What it held when it was last looked at.
    pub contents: Contents,
    selection: Selection,
}

impl Extract {
    /// Opens each collection that a name stands for.
    pub fn open_all(location: &Location, selection: &Selection) -> Result<Vec<Self>> {
        Collection::open_all(location)?.into_iter().map(|it| Self::open(it, selection)).collect()
    }

    /// Looks at a collection, and refuses it if the selection cannot be read whole.
    pub fn open(collection: Collection, selection: &Selection) -> Result<Self> {
        let schema = Schema::fetch(&collection.location, selection.schema.as_deref())?;
        let contents = Contents::of(&collection, &schema, &selection.handler)?;
        let extract = Self { collection, schema, contents, selection: selection.clone() };
        for (shard, index) in extract.collection.shards.iter().zip(&extract.contents.indexes) {
            extract.search(shard.leader()).check_handler(index)?;
        }
        if selection.filters.is_empty() {
            extract.refuse_orphans()?;
        } else {
            // Solr names what is wrong with a query.
            extract.count(&[])?;
        }
        Ok(extract)
    }

    /// The same collection as it is now, if searches see anything new.
    pub fn changed(&self) -> Result<Option<Self>> {
        let collection = self.collection.again()?;
        let now = collection.indexes()?;
        let mark = |index: &Index| (index.version, index.num_docs, index.directory.clone());
        if now.iter().map(mark).eq(self.contents.indexes.iter().map(mark)) {
            return Ok(None);
        }
        let schema =
            match now.iter().flat_map(|it| &it.fields).all(|it| self.schema.field(it).is_some()) {
                true => self.schema.clone(),
                false => Schema::fetch(&collection.location, self.selection.schema.as_deref())?,
            };
        let contents = Contents::of(&collection, &schema, &self.selection.handler)?;
        Ok(Some(Self { collection, schema, contents, selection: self.selection.clone() }))
    }

    /// Whether reading as this does also gives all of what the collection holds `later`.
    pub fn reads_all_of(&self, later: &Self) -> bool {
        let is_asked_for = |name: &str| self.contents.fields.contains(name);
        let is_covered = |name: &String| is_asked_for(name) || self.schema.field(name).is_some();
        (self.contents.is_nested || !later.contents.is_nested)
            && later.named_fields().all(is_asked_for)
            && (self.spelled_out().is_none() || later.contents.fields.iter().all(is_covered))
    }

    /// The key's name and kind, if ranges of it can be asked for.
    pub fn ordered_key(&self) -> Option<(&str, Kind)> {
        let key = self.schema.key.as_deref()?;
        let field = self.schema.field(key).filter(|field| field.indexed)?;
        matches!(field.kind, Kind::String | Kind::Int(_)).then_some((key, field.kind))
    }

    fn key(&self) -> &str {
        self.schema.key.as_deref().unwrap_or_default()
    }

    /// A search for everything in one of its cores.
    pub fn search<'a>(&'a self, core: &'a Location) -> Search<'a> {
        Search::new(core, &self.selection.handler)
    }

    /// The filter for a range of keys, unless it is all of them.
    pub fn within(&self, range: &KeyRange) -> Option<Query> {
        (*range != KeyRange::default()).then(|| Query::within(self.key(), range))
    }

    /// A filter for each few hundred of `keys`.
    pub fn by_keys(&self, keys: &[impl AsRef<str>]) -> impl Iterator<Item = Query> {
        keys.chunks(MOST_CLAUSES).map(|keys| Query::one_of(self.key(), keys))
    }

    fn user_filters(&self) -> impl Iterator<Item = Query> {
        self.selection.filters.iter().cloned().map(Query::Text)
    }

    /// The documents that have no parent. Those indexed before there was a `_root_` lack it.
    fn tops(&self) -> Query {
        Query::Any(vec![Query::everything().joined(ROOT, self.key()), Query::has(ROOT).negated()])
    }

    /// The filters for the selected documents that match `extra`, without their children.
    pub fn selected(&self, extra: &[Query]) -> Vec<Query> {
        let tops = self.contents.is_nested.then(|| self.tops());
        self.user_filters().chain(extra.iter().cloned()).chain(tops).collect()
    }

    /// The same, with their children.
    fn trees(&self, extra: &[Query]) -> Vec<Query> {
        if !self.contents.is_nested {
            return self.selected(extra);
        }
        // Within another query, a purely negative one would match nothing. A join mends that.
        let own = self.user_filters().map(|filter| filter.joined(self.key(), self.key()));
        let wanted = Query::All(own.chain(extra.iter().cloned()).collect());
        let rootless = Query::All(vec![wanted.clone(), Query::has(ROOT).negated()]);
        vec![Query::Any(vec![wanted.joined(self.key(), ROOT), rootless])]
    }

    fn count_all(&self, filters: &[Query]) -> Result<u64> {
        let count = |shard: &crate::Shard| self.search(shard.leader()).filtered(filters).count();
        self.collection.shards.iter().map(count).sum()
    }

    /// How many selected documents match `extra`. Children are not counted.
    pub fn count(&self, extra: &[Query]) -> Result<u64> {
        self.count_all(&self.selected(extra))
    }

    /// How many documents match `query` or are children of a selected one.
    pub fn count_with_children(&self, query: Query) -> Result<u64> {
        if !self.contents.is_nested {
            return self.count_all(&[query]);
        }
        self.count_all(&[Query::Any(vec![
            query.joined(self.key(), self.key()),
            Query::All(self.trees(&[])),
        ])])
    }

    /// Those of `fields` that a selected document may have. The index also lists the fields of
    /// deleted ones, but only a field that can be searched can be cleared of suspicion.
    pub fn in_use<'a>(&self, fields: impl IntoIterator<Item = &'a String>) -> BTreeSet<String> {
        let is_unused = |name: &str| {
            let filters = [self.trees(&[]), vec![Query::has(name)]].concat();
            let can_tell = self.schema.field(name).is_some_and(|field| {
                field.kind.is_primitive() && (field.indexed || field.doc_values)
                    || field.kind == Kind::Text && !field.stored
            });
            can_tell && self.count_all(&filters).is_ok_and(|count| count == 0)
        };
        fields.into_iter().filter(|name| !is_unused(name)).cloned().collect()
    }

    fn refuse_orphans(&self) -> Result<()> {
        if !self.contents.is_nested {
            return Ok(());
        }
        match self.count_all(&[Query::All(self.trees(&[])).negated()])? {
            0 => Ok(()),
            count => Err(Error::config(format!(
                "{} holds {count} child documents whose parents were deleted",
                self.collection.location
            ))
            .with_hint("delete them, or leave them behind by selecting with the query *:*")),
        }
    }

    /// The fields that `fl=*` may leave out, as they are kept by column only.
    pub fn named_fields(&self) -> impl Iterator<Item = &str> {
        let is_unstored = |name: &&str| self.schema.field(name).is_some_and(|field| !field.stored);
        self.contents.fields.iter().map(String::as_str).filter(is_unstored)
    }
}
