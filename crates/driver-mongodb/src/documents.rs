//! A collection as whole documents in Extended JSON, for callers that shape them themselves.

use mig_core::{Error, Result};
use mongodb::Database;
use mongodb::bson::{Document, RawBson, RawBsonRef, RawDocumentBuf, doc};

use crate::bulk::Bulk;
use crate::from_json::{Reading, from_json};
use crate::reader::{each_document, query_command};
use crate::server::{call, connect, parse};
use crate::to_json::to_json;

/// An open collection.
pub struct Documents {
    db: Database,
    collection: String,
}

fn document(json: &str) -> Result<RawDocumentBuf> {
    match from_json(json, Reading::Query)? {
        RawBson::Document(document) => Ok(document),
        _ => Err(Error::row("it is not a JSON object")),
    }
}

impl Documents {
    /// Connects to the database at `url`.
    pub fn open(url: &str, collection: &str) -> Result<Self> {
        Ok(Self { db: connect(parse(url)?)?, collection: collection.into() })
    }

    /// Runs a `find` or `aggregate` command, and gives each document to `each`.
    pub fn read(&self, command: &str, mut each: impl FnMut(String) -> Result<()>) -> Result<()> {
        each_document(&self.db, query_command(command)?, |found| {
            each(to_json(RawBsonRef::Document(found))?)
        })
    }

    /// Deletes every document.
    pub fn clear(&self) -> Result<()> {
        call(self.db.collection::<Document>(&self.collection).delete_many(doc! {})).map(drop)
    }

    /// Adds documents, and returns the index of each that was refused, with the cause.
    pub fn insert(&self, documents: &[String]) -> Result<Vec<(usize, Error)>> {
        send(Bulk::inserts(&self.db, &self.collection), documents)
    }

    /// As [`Documents::insert`], for the items of an `update` command: `{"q": …, "u": …}`.
    pub fn update(&self, updates: &[String]) -> Result<Vec<(usize, Error)>> {
        send(Bulk::updates(&self.db, &self.collection), updates)
    }

    /// Runs any other command.
    pub fn run(&self, command: &str) -> Result<()> {
        call(self.db.run_raw_command(document(command)?)).map(drop)
    }
}

fn send(mut bulk: Bulk, items: &[String]) -> Result<Vec<(usize, Error)>> {
    let mut refused = Vec::new();
    for (index, item) in items.iter().enumerate() {
        match document(item) {
            Ok(item) => bulk.push(index, &item)?,
            Err(error) => refused.push((index, error)),
        }
    }
    refused.extend(bulk.finish()?.iter().map(|refusal| (refusal.index, refusal.error())));
    Ok(refused)
}
