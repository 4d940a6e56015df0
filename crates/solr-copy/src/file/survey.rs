//! A file of documents that was looked through once, so that it can be refused before any write.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use mig_core::{Column, Emitter, Error, ErrorKind, Origin, Reader, Result, Schema, Source, Value};
use mig_driver_solr::{CHILDREN, ROUTE, document_schema, holds_objects, json};
use parking_lot::Mutex;

use super::Records;
use super::manifest::Manifest;
use super::records::Record;

/// Deeper children are rejected when they are written.
const DEEPEST_LOOK: usize = 100;

#[derive(Default)]
pub(crate) struct DocumentFile {
    pub path: PathBuf,
    pub documents: u64,
    /// How many more a saved response says there were.
    pub left_out: u64,
    /// Whether it is a dump as it was written, in which no key comes twice.
    pub is_dump: bool,
    pub fields: BTreeSet<String>,
    pub is_nested: bool,
    pub is_labelled: bool,
    pub has_routes: bool,
    /// The names that were met, as they are written.
    met: HashSet<Box<str>>,
}

impl DocumentFile {
    /// An object is a child if it has the field `key`.
    pub fn open(path: &Path, key: &str) -> Result<Self> {
        if path.exists() && !path.is_file() {
            return Err(Error::config(format!("{} is not a regular file", path.display())));
        }
        let (manifest, file) = std::thread::scope(|scope| {
            let manifest = scope.spawn(|| Manifest::check(path));
            let file = Self::survey(path, key);
            (manifest.join().expect("hashing does not panic"), file)
        });
        let file = manifest.and_then(|manifest| Ok(Self { is_dump: manifest.is_some(), ..file? }));
        file.map_err(|error| error.with_kind(ErrorKind::Config))
    }

    fn survey(path: &Path, key: &str) -> Result<Self> {
        let (mut file, mut records) =
            (Self { path: path.into(), ..Self::default() }, Records::open(path)?);
        while let Some(record) = records.next()? {
            file.documents += 1;
            file.note(&record, record.text, key, 0);
        }
        file.left_out = records.claimed.saturating_sub(file.documents);
        file.has_routes = file.fields.remove(ROUTE);
        Ok(file)
    }

    /// A broken line may seem to have any field, so a record is checked when it brings news.
    fn note(&mut self, record: &Record<'_>, document: &str, key: &str, depth: usize) {
        for (name, value) in json::members(document) {
            if holds_objects(value) {
                let children =
                    json::values(value).filter(|child| json::member(child, key).is_some());
                for child in children.filter(|_| depth < DEEPEST_LOOK) {
                    self.is_nested = true;
                    self.is_labelled |= json::text(name) != CHILDREN;
                    self.note(record, child, key, depth + 1);
                }
            } else if !self.met.contains(name) && json::values(value).any(|it| it != "null") {
                if record.check().is_err() {
                    return;
                }
                self.met.insert(name.into());
                self.fields.insert(json::text(name).into());
            }
        }
    }
}

/// The next `count` documents of a file, as a source.
#[derive(Clone)]
pub(crate) struct FileWave {
    pub name: String,
    pub records: Arc<Mutex<Records>>,
    pub count: u64,
}

impl Source for FileWave {
    fn key(&self) -> Vec<Column> {
        Vec::new()
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        Ok(Box::new(self.clone()))
    }
}

impl Reader for FileWave {
    fn schema(&self) -> Arc<Schema> {
        document_schema()
    }

    fn read(self: Box<Self>, out: &mut Emitter<'_>) -> Result<()> {
        let mut records = self.records.lock();
        let meter = records.meter.clone();
        out.start(Origin { name: self.name.clone(), unit: "line" })?;
        out.estimate_with(move || meter.share());
        for _ in 0..self.count {
            let shrunk = || Error::fatal(format!("{} changed while it was read", self.name));
            let record = records.next()?.ok_or_else(shrunk)?;
            match record.check() {
                Ok(()) => out.row(record.line, [Value::Json(record.text.into())])?,
                Err(cause) => out.bad_row(record.line, [record.text.into()], cause)?,
            }
        }
        Ok(())
    }
}
