//! The destination `solr`.

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use mig_core::{Build, Column, Error, Place, Result, Type, Value};
use mig_driver_solr::{Collection, Location, Shaped, Target};
use mig_fetch_file::{PartFile, Paths};
use mig_sql::Connection;
use mig_store::{Claims, Elsewhere, Notebook, Pending, Property, Role, Saved, Saver, Store};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::write::{self, Composer};

const NOTE_JOB: &str = "claims";

/// Saves each row as a document of a Solr collection, a property to a field. A document that was
/// there before the import keeps its other fields, and a rollback leaves it there.
///
/// ```yaml
/// destination:
///   plugin: solr
///   url: http://localhost:8983/solr/books
/// ```
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Options {
    /// The collection, as `http://HOST:8983/solr/NAME`.
    url: String,
}

struct SolrStore {
    location: Location,
    place: Place,
    claims: Arc<Claims>,
}

/// Solr has no place for a note, so it is a file beside the migrations.
struct NoteFile(PathBuf);

impl Notebook for NoteFile {
    fn read(&self) -> Result<String> {
        Ok(PartFile::peek(&self.0, NOTE_JOB).unwrap_or_default())
    }

    fn write(&self, text: &str) -> Result<()> {
        let mut file = PartFile::lock(&self.0)?;
        if text.is_empty() { file.start_over() } else { file.checkpoint(NOTE_JOB, &text) }
    }
}

pub(crate) fn build(Options { url }: Options, build: &mut Build<'_>) -> Result<Box<dyn Store>> {
    let (location, place) =
        (crate::source::location(&url, build)?, build.config().place_of("url").clone());
    let digest = xxh3_64(format!("{location} {}", build.migration).as_bytes());
    let path = build.registry().service::<Paths>().project.join(format!(".mig-solr-{digest:016x}"));
    Ok(Box::new(SolrStore { location, place, claims: Claims::new(NoteFile(path)).into() }))
}

impl SolrStore {
    fn target(&self) -> Result<Target> {
        let target = Collection::open(&self.location).and_then(|it| Target::open(it, None));
        target.map_err(|error| error.at(&self.place))
    }
}

impl Store for SolrStore {
    fn identity(&self) -> String {
        format!("the Solr collection `{}`", self.location.name)
    }

    fn id_columns(&self) -> Vec<Column> {
        vec![Column::new("id", Type::Text(Some(255)))]
    }

    fn open(
        &self,
        _: &mut dyn Connection,
        properties: &[Property],
        _: &mut Vec<Error>,
    ) -> Result<Box<dyn Saver>> {
        let target = Arc::new(self.target()?);
        let (kept, lacking): (Vec<_>, Vec<_>) = properties
            .iter()
            .enumerate()
            .partition(|(_, it)| !write::is_lacking(&target, &it.name));
        let lacking = lacking.into_iter().map(|(_, it)| it).filter(|it| !it.scratch).collect_vec();
        let refused =
            target.refuse_lacking(&lacking.iter().map(|it| it.name.to_string()).collect());
        refused.map_err(|error| error.at(&lacking[0].place).with_hint("add them to its schema"))?;
        if kept.iter().all(|(_, it)| it.name != target.key) {
            let message =
                format!("the pipeline must set `{}`, the collection's uniqueKey", target.key);
            return Err(Error::config(message).at(&self.place));
        }
        Ok(Box::new(SolrSaver {
            composer: Composer::new(target.clone(), kept.iter().map(|(_, it)| it.name.clone()))
                .into(),
            properties: kept.iter().map(|(index, _)| *index).collect(),
            outbox: Arc::new(Outbox { target, claims: self.claims.clone() }),
        }))
    }

    fn delete(&self, _: &mut dyn Connection, ids: &[Value]) -> Result<()> {
        let (target, keys) = (self.target()?, ids.iter().map(Value::to_string).collect_vec());
        target.delete(&keys)?;
        target.commit(true)
    }

    fn claims(&self) -> Option<&Claims> {
        Some(&self.claims)
    }

    fn held(&self, _: &mut dyn Connection, mut ids: Vec<Vec<Value>>) -> Result<Vec<Vec<Value>>> {
        let held = self.target()?.holds(&ids.iter().map(|id| id.iter().join("")).collect_vec())?;
        ids.retain(|id| held.contains(&id.iter().join("")));
        Ok(ids)
    }
}

struct SolrSaver {
    composer: Mutex<Composer>,
    properties: Vec<usize>,
    outbox: Arc<dyn Elsewhere>,
}

impl Saver for SolrSaver {
    fn save(
        &self,
        _: &mut dyn Connection,
        pending: &mut Pending,
        values: &mut [Value],
        role: Role<'_>,
    ) -> Result<Saved> {
        let row = self.properties.iter().map(|&index| values[index].take());
        let Shaped { document, key, route } = self.composer.lock().compose(row)?;
        let key = Value::from(key);
        if let Role::Row([old]) = role
            && *old != key
        {
            // Writing under the new key would strand the old document where no rollback finds it.
            let error = Error::row(format!(
                "the document's key has changed from {} to {}",
                old.brief(),
                key.brief()
            ));
            return Err(error.with_hint("roll this row back with --idlist, then import it again"));
        }
        let queued = vec![document.into(), key.clone(), route.into()];
        let ticket = pending.merge_elsewhere(&self.outbox, queued, matches!(role, Role::Stub));
        Ok(Saved { id: vec![key], ticket: Some(ticket) })
    }
}

struct Outbox {
    target: Arc<Target>,
    claims: Arc<Claims>,
}

impl Elsewhere for Outbox {
    fn merge(&self, values: Vec<Value>, stubs: &[bool]) -> Result<Vec<bool>> {
        let text = |value: &Value| value.as_str().map(String::from);
        let shaped = |(document, key, route): (&Value, _, _)| Shaped {
            document: document.to_string(),
            key: text(key),
            route: text(route),
        };
        let documents = values.iter().tuples().map(shaped).collect_vec();
        let keys = documents.iter().map(|it| write::key(it).to_owned()).collect_vec();
        let mut present = self.target.holds(&keys)?;
        let held = keys.iter().map(|key| present.contains(key)).collect_vec();
        let ids = values.chunks(3).map(|row| &row[1..2]).collect_vec();
        self.claims.cover(&ids, &held, |existed| {
            let firsts = keys.iter().zip(existed).unique_by(|(key, _)| *key);
            let foreign = firsts.filter(|(_, existed)| **existed).map(|(key, _)| key.clone());
            let is_wanted = |(document, is_stub): &(Shaped, &bool)| {
                present.insert(write::key(document).into()) || !**is_stub
            };
            let mut documents =
                documents.into_iter().zip(stubs).filter(is_wanted).map(|(it, _)| it).collect_vec();
            write::send(&self.target, &mut documents, &foreign.collect())?;
            self.target.commit(false)
        })
    }
}
