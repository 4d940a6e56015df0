//! Unordered bulk commands, whose replies name each document that was refused.

use mig_core::{Error, Result};
use mongodb::Database;
use mongodb::bson::raw::{CStr, cstr};
use mongodb::bson::{Document, RawArrayBuf, RawDocument, RawDocumentBuf};
use serde::Deserialize;
use tokio::task::JoinHandle;

use crate::server::{RUNTIME, malformed, write};

/// The first command is small, so that the server starts at once. Each later one may be twice the
/// last, up to a multiple that stays well below the server's 16 MB.
const FIRST_DOCUMENTS: usize = 1000;
const FIRST_BYTES: usize = 1 << 20;
const LARGEST_MULTIPLE: usize = 8;

pub(crate) const DUPLICATE_KEY: i32 = 11000;

/// The codes that blame the document: a bad value, nesting, name or `_id`, a validator, an index
/// that cannot take it, and its size. Any other, such as a primary stepping down, ends the run.
const DOCUMENT_FAULTS: [i32; 16] =
    [2, 14, 15, 22, 52, 53, 56, 57, 66, 121, 171, 10334, DUPLICATE_KEY, 16755, 17419, 17420];

/// A row that the server refused.
#[derive(Deserialize)]
pub(crate) struct Refusal {
    /// Its index among the caller's rows.
    pub index: usize,
    pub code: i32,
    errmsg: String,
    #[serde(rename = "errInfo")]
    details: Option<Document>,
}

impl Refusal {
    pub(crate) fn error(&self) -> Error {
        match self.details.as_ref().and_then(|it| it.get("details")) {
            Some(details) => Error::row(format!("{}: {details}", self.errmsg)),
            None => Error::row(&self.errmsg),
        }
    }
}

/// Gathers the items of one command after another. One is built while the last is at the server.
pub(crate) struct Bulk {
    db: Database,
    head: RawDocumentBuf,
    list: &'static CStr,
    items: RawArrayBuf,
    rows: Vec<usize>,
    multiple: usize,
    sent: Option<(Vec<usize>, JoinHandle<Result<Document>>)>,
    refusals: Vec<Refusal>,
}

impl Bulk {
    pub(crate) fn inserts(db: &Database, collection: &str) -> Self {
        Self::new(db, cstr!("insert"), collection, cstr!("documents"))
    }

    pub(crate) fn updates(db: &Database, collection: &str) -> Self {
        Self::new(db, cstr!("update"), collection, cstr!("updates"))
    }

    fn new(db: &Database, verb: &CStr, collection: &str, list: &'static CStr) -> Self {
        let mut head = RawDocumentBuf::from_iter([(verb, collection)]);
        head.append(cstr!("ordered"), false);
        let (items, rows) = (RawArrayBuf::new(), Vec::new());
        let (multiple, sent, refusals) = (1, None, Vec::new());
        Self { db: db.clone(), head, list, items, rows, multiple, sent, refusals }
    }

    pub(crate) fn push(&mut self, row: usize, item: &RawDocument) -> Result<()> {
        let bytes = self.items.as_bytes().len() + item.as_bytes().len();
        if self.rows.len() == FIRST_DOCUMENTS * self.multiple || bytes > FIRST_BYTES * self.multiple
        {
            self.send()?;
            self.multiple = LARGEST_MULTIPLE.min(self.multiple * 2);
        }
        self.items.push(item);
        self.rows.push(row);
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<Vec<Refusal>> {
        self.send()?;
        self.wait()?;
        Ok(self.refusals)
    }

    fn send(&mut self) -> Result<()> {
        if !self.rows.is_empty() {
            let mut command = self.head.clone();
            command.append(self.list, std::mem::take(&mut self.items));
            self.wait()?;
            self.sent = Some((
                std::mem::take(&mut self.rows),
                RUNTIME.spawn(write(self.db.clone(), command)),
            ));
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        let Some((rows, sent)) = self.sent.take() else { return Ok(()) };
        let mut reply =
            RUNTIME.block_on(sent).map_err(|error| Error::fatal(error.to_string()))??;
        let Some(errors) = reply.remove("writeErrors") else { return Ok(()) };
        for refusal in
            mongodb::bson::deserialize_from_bson::<Vec<Refusal>>(errors).map_err(malformed)?
        {
            match rows.get(refusal.index).filter(|_| DOCUMENT_FAULTS.contains(&refusal.code)) {
                Some(&index) => self.refusals.push(Refusal { index, ..refusal }),
                None => return Err(Error::fatal(refusal.errmsg)),
            }
        }
        Ok(())
    }
}
