//! Writes rows to a collection: plain inserts, and upserts that first look up the whole batch.

use mig_core::{Error, Failure, Result, Rows, Value, Written};
use mongodb::Database;
use mongodb::bson::raw::cstr;
use mongodb::bson::{Bson, Document, RawBsonRef, RawDocument, RawDocumentBuf, doc};

use crate::bulk::{Bulk, DUPLICATE_KEY, Refusal};
use crate::lookup::{Lookup, id};
use crate::server::{call, malformed};
use crate::shape::Shape;
use crate::survey::Fields;

/// What becomes of a row whose `_id` is there already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Replay {
    /// It fails.
    Over,
    /// An interrupted run may have written it, which it did if the documents are equal.
    Compare,
    /// Only an interrupted run can have written it.
    Overwrite,
}

#[derive(Clone)]
enum Outcome {
    Created,
    Updated,
    Unchanged,
    Failed(Error),
}

pub(crate) struct Writer {
    pub db: Database,
    pub collection: String,
    pub shape: Shape,
    pub replay: Replay,
    /// The key's columns, for an upsert.
    pub key: Vec<usize>,
}

impl Writer {
    pub(crate) fn write(&mut self, rows: Rows<'_>) -> Result<Written> {
        let mut outcomes = vec![Outcome::Created; rows.len()];
        if self.key.is_empty() {
            self.insert(rows, &mut outcomes)?;
        } else {
            let mut waiting: Vec<_> = (0..rows.len()).collect();
            while !waiting.is_empty() {
                waiting = self.upsert(rows, &waiting, &mut outcomes)?;
            }
        }
        let mut written = Written::default();
        for (row, outcome) in rows.iter().zip(outcomes) {
            match outcome {
                Outcome::Created => written.tally.created += 1,
                Outcome::Updated => written.tally.updated += 1,
                Outcome::Unchanged => written.tally.unchanged += 1,
                Outcome::Failed(cause) => written.fail(Failure::new(row, None, cause)),
            }
        }
        Ok(written)
    }

    fn insert(&mut self, rows: Rows<'_>, outcomes: &mut [Outcome]) -> Result<()> {
        let mut inserts = Bulk::inserts(&self.db, &self.collection);
        for (index, row) in rows.iter().enumerate() {
            match self.shape.document(row.values) {
                Ok(document) => inserts.push(index, &document)?,
                Err(cause) => outcomes[index] = Outcome::Failed(cause),
            }
        }
        let mut refusals = inserts.finish()?;
        fail(&refusals, outcomes);
        refusals.retain(|refusal| refusal.code == DUPLICATE_KEY);
        let has_new_rows = outcomes.iter().any(|it| matches!(it, Outcome::Created));
        match self.replay {
            Replay::Over => {}
            Replay::Compare if refusals.is_empty() && has_new_rows => self.replay = Replay::Over,
            _ => self.settle_replayed(rows, &refusals, outcomes)?,
        }
        Ok(())
    }

    /// Counts as created the duplicates that an interrupted run wrote after its last checkpoint.
    fn settle_replayed(
        &mut self,
        rows: Rows<'_>,
        duplicates: &[Refusal],
        outcomes: &mut [Outcome],
    ) -> Result<()> {
        let (mut lookup, mut documents) = (Lookup::new(&["_id"]), Vec::new());
        for refusal in duplicates {
            let document = self.shape.document(rows.get(refusal.index).values)?;
            if lookup.add(documents.len(), &document).is_ok() {
                documents.push((refusal.index, document));
            }
        }
        let mut updates = Bulk::updates(&self.db, &self.collection);
        lookup.run(&self.db, &self.collection, |found, stored| {
            let (index, document) = &documents[found];
            if document.as_bytes() != stored.as_bytes() {
                if self.replay == Replay::Compare {
                    return Ok(());
                }
                updates.push(*index, &update_item(stored, document)?)?;
            }
            outcomes[*index] = Outcome::Created;
            Ok(())
        })?;
        fail(&updates.finish()?, outcomes);
        Ok(())
    }

    /// Writes the first row of each key, and returns the rows that repeat one.
    fn upsert(
        &mut self,
        rows: Rows<'_>,
        waiting: &[usize],
        outcomes: &mut [Outcome],
    ) -> Result<Vec<usize>> {
        let names = self.key_names();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let (mut lookup, mut repeats) = (Lookup::new(&names), Vec::new());
        let mut documents: Vec<(usize, RawDocumentBuf)> = Vec::new();
        for &index in waiting {
            let document = self.shape.document(rows.get(index).values);
            match document.and_then(|it| Ok((lookup.add(documents.len(), &it)?, it))) {
                Ok((first, document)) if first == documents.len() => {
                    documents.push((index, document))
                }
                Ok(_) => repeats.push(index),
                Err(cause) => outcomes[index] = Outcome::Failed(cause),
            }
        }
        let mut changes = vec![None; documents.len()];
        let columns =
            Fields(self.shape.columns.iter().map(|(name, _)| (name.as_str().into(), ())).collect());
        lookup.run(&self.db, &self.collection, |found, stored| {
            let (index, document) = &documents[found];
            let is_first = matches!(outcomes[*index], Outcome::Created);
            changes[found] = change(&columns, stored, document)?.filter(|_| is_first);
            outcomes[*index] = match changes[found] {
                Some(_) => Outcome::Updated,
                None if is_first => Outcome::Unchanged,
                None => Outcome::Failed(Error::row(format!(
                    "several documents have this `{}`",
                    names.join("`, `")
                ))),
            };
            Ok(())
        })?;
        // Updates go first, as one may free a unique value that a new row has.
        let mut updates = Bulk::updates(&self.db, &self.collection);
        for ((index, _), change) in documents.iter().zip(&changes) {
            change.iter().try_for_each(|change| updates.push(*index, change))?;
        }
        fail(&updates.finish()?, outcomes);
        let mut inserts = Bulk::inserts(&self.db, &self.collection);
        for (index, document) in
            documents.iter().filter(|(index, _)| matches!(outcomes[*index], Outcome::Created))
        {
            inserts.push(*index, document)?;
        }
        fail(&inserts.finish()?, outcomes);
        Ok(repeats)
    }

    fn key_names(&self) -> Vec<String> {
        self.key.iter().map(|&column| self.shape.columns[column].0.to_string()).collect()
    }

    /// The `_id` of each document that has one of these keys, with the number of that key.
    pub(crate) fn find(&self, keys: &[Value]) -> Result<Vec<(usize, Bson)>> {
        let names = self.key_names();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let (mut lookup, mut repeats, mut found) = (Lookup::new(&names), Vec::new(), Vec::new());
        for (index, key) in
            keys.chunks(self.key.len()).enumerate().filter(|(_, it)| !it.iter().any(Value::is_null))
        {
            let mut document = RawDocumentBuf::new();
            for (&column, value) in self.key.iter().zip(key) {
                document
                    .append(&self.shape.columns[column].0, self.shape.field(column, value)?.get());
            }
            let first = lookup.add(index, &document)?;
            repeats.extend((first != index).then_some((index, first)));
        }
        lookup.run(&self.db, &self.collection, |index, stored| {
            let id = Bson::try_from(id(stored)?).map_err(malformed)?;
            let again =
                repeats.iter().filter(|(_, first)| *first == index).map(|(again, _)| *again);
            found.extend(again.chain([index]).map(|index| (index, id.clone())));
            Ok(())
        })?;
        Ok(found)
    }

    /// Deletes the documents whose `_id` meets a condition, and counts them.
    pub(crate) fn delete(&self, condition: Document) -> Result<u64> {
        let collection = self.db.collection::<Document>(&self.collection);
        Ok(call(collection.delete_many(doc! { "_id": condition }))?.deleted_count)
    }
}

fn fail(refusals: &[Refusal], outcomes: &mut [Outcome]) {
    for refusal in refusals {
        outcomes[refusal.index] = Outcome::Failed(refusal.error());
    }
}

/// The update that gives `stored` the columns of `wanted` and keeps its other fields, if they differ.
fn change(
    columns: &Fields<()>,
    stored: &RawDocument,
    wanted: &RawDocument,
) -> Result<Option<RawDocumentBuf>> {
    if stored.as_bytes() == wanted.as_bytes() {
        return Ok(None);
    }
    let by_column = |document| {
        let (mut fields, mut expected) = (vec![None; columns.0.len()], 0);
        for field in RawDocument::iter(document) {
            let (name, value) = field.map_err(malformed)?;
            if let Some(index) = columns.find(name.as_str(), expected) {
                (fields[index], expected) = (Some((name, value)), index + 1);
            }
        }
        Ok::<_, Error>(fields)
    };
    let (mut set, mut unset) = (RawDocumentBuf::new(), RawDocumentBuf::new());
    for pair in by_column(stored)?.into_iter().zip(by_column(wanted)?) {
        match pair {
            (Some((_, old)), Some((_, new))) if is_same(old, new) => {}
            (_, Some((name, new))) => set.append(name, new),
            (Some((name, _)), None) => unset.append(name, true),
            (None, None) => {}
        }
    }
    let operators = [(cstr!("$set"), set), (cstr!("$unset"), unset)];
    let update: RawDocumentBuf = operators.into_iter().filter(|(_, it)| !it.is_empty()).collect();
    (!update.is_empty()).then(|| update_item(stored, &update)).transpose()
}

/// An integer is the same whatever its width, and NaN is itself.
fn is_same(old: RawBsonRef<'_>, new: RawBsonRef<'_>) -> bool {
    match (old, new) {
        (RawBsonRef::Double(old), RawBsonRef::Double(new)) => old.to_bits() == new.to_bits(),
        (RawBsonRef::Int32(short), RawBsonRef::Int64(long))
        | (RawBsonRef::Int64(long), RawBsonRef::Int32(short)) => long == i64::from(short),
        _ => old == new,
    }
}

fn update_item(stored: &RawDocument, update: &RawDocument) -> Result<RawDocumentBuf> {
    let equal = RawDocumentBuf::from_iter([(cstr!("$eq"), id(stored)?)]);
    let mut item = RawDocumentBuf::from_iter([(
        cstr!("q"),
        RawDocumentBuf::from_iter([(cstr!("_id"), equal)]),
    )]);
    item.append(cstr!("u"), update);
    Ok(item)
}
