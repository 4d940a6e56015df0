//! Finds stored documents by key, many keys to a query.

use foldhash::HashMap;
use mig_core::{Decimal, Error, Result};
use mongodb::Database;
use mongodb::bson::{Bson, Document, RawBsonRef, RawDocument, doc};

use crate::reader::each_document;
use crate::server::malformed;
use crate::to_json::to_json;

const KEYS_PER_QUERY: usize = 2000;

/// Text that is equal just if the keys are. Numbers are equal across types, as for the server;
/// text is equal only to the same text, whatever the collection's collation.
pub(crate) fn key_text<'a>(parts: impl IntoIterator<Item = RawBsonRef<'a>>) -> Result<String> {
    let mut text = String::new();
    for part in parts {
        let json = to_json(part)?;
        let number = Decimal::parse(&json);
        text += match &number {
            Some(it) if it.as_str().contains('.') => {
                it.as_str().trim_end_matches('0').trim_end_matches('.')
            }
            Some(it) => it.as_str(),
            None => &json,
        };
        text.push(',');
    }
    Ok(text)
}

/// Keys, each with the index that its caller knows it by.
pub(crate) struct Lookup<'a> {
    fields: &'a [&'a str],
    indexes: HashMap<String, usize>,
    keys: Vec<Vec<Bson>>,
}

impl<'a> Lookup<'a> {
    pub(crate) fn new(fields: &'a [&'a str]) -> Self {
        Self { fields, indexes: HashMap::default(), keys: Vec::new() }
    }

    /// Adds the key that `document` has, and returns the index under which it came first.
    pub(crate) fn add(&mut self, index: usize, document: &RawDocument) -> Result<usize> {
        let parts = self.parts(document)?;
        let first = *self.indexes.entry(key_text(parts.iter().copied())?).or_insert(index);
        if first == index {
            let parts = parts.into_iter().map(|part| Bson::try_from(part).map_err(malformed));
            self.keys.push(parts.collect::<Result<_>>()?);
        }
        Ok(first)
    }

    fn parts<'d>(&self, document: &'d RawDocument) -> Result<Vec<RawBsonRef<'d>>> {
        let part = |name: &&str| {
            let found = document.get(name).map_err(malformed)?.filter(|it| *it != RawBsonRef::Null);
            found.ok_or_else(|| Error::row(format!("the key `{name}` is null")))
        };
        self.fields.iter().map(part).collect()
    }

    /// Gives each stored document that has exactly one of the keys, with that key's index.
    pub(crate) fn run(
        &self,
        db: &Database,
        collection: &str,
        mut each: impl FnMut(usize, &RawDocument) -> Result<()>,
    ) -> Result<()> {
        let mut seen = foldhash::HashSet::default();
        for keys in self.keys.chunks(KEYS_PER_QUERY) {
            each_document(
                db,
                doc! { "find": collection, "filter": self.filter(keys) },
                |stored| {
                    let text = self.parts(stored).and_then(key_text);
                    let Some(&index) = text.ok().and_then(|text| self.indexes.get(&text)) else {
                        return Ok(());
                    };
                    // Under a collation, the queries for two keys can both find one document.
                    let is_new =
                        self.keys.len() <= KEYS_PER_QUERY || seen.insert(key_text([id(stored)?])?);
                    if is_new { each(index, stored) } else { Ok(()) }
                },
            )?;
        }
        Ok(())
    }

    /// With `$eq` and `$in`, a key that looks like an operator is not taken for one.
    fn filter(&self, keys: &[Vec<Bson>]) -> Document {
        if let [field] = self.fields {
            return doc! { *field: { "$in": keys.concat() } };
        }
        let equal = |key: &Vec<Bson>| -> Document {
            self.fields
                .iter()
                .zip(key)
                .map(|(name, part)| (name.to_string(), doc! { "$eq": part }.into()))
                .collect()
        };
        doc! { "$or": keys.iter().map(equal).collect::<Vec<_>>() }
    }
}

/// A stored document's `_id`.
pub(crate) fn id(document: &RawDocument) -> Result<RawBsonRef<'_>> {
    Ok(document.get("_id").map_err(malformed)?.unwrap_or(RawBsonRef::Null))
}
