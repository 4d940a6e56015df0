//! Indexes a table. Rows that come again after a crash replace their own documents.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use mig_core::{Error, Result, Rows, Tally, Value, Written};
use mig_driver_solr::{Collection, Location, Target};
use mig_fetch_file::PartFile;
use mig_sql::{Closing, Load, Loader, Mode, Table, TableColumn};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::write::{self, Composer};
use crate::{fields, read};

const CHECKPOINT_VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
struct Checkpoint {
    state: Option<String>,
    created: u64,
}

pub(crate) struct Indexer {
    composer: Composer,
    table: Table,
    mode: Mode,
    /// The columns that make up the key. It is a further field if no column has its name.
    key: Vec<usize>,
    makes_key: bool,
    /// Whether no key can be there already.
    all_are_new: bool,
    file: PartFile,
    job: String,
    checkpoint: Checkpoint,
}

/// The target's column for each column of a load.
pub(crate) fn table(target: &Target, load: &Load) -> Table {
    let column = |column: &TableColumn| match write::is_lacking(target, &column.name) {
        true => fields::planned(column),
        false => read::column(&column.name, target.schema.field(&column.name)),
    };
    Table { columns: load.table.columns.iter().map(column).collect(), ..Table::default() }
        .with_primary_key(load.key.clone())
}

/// The collection, which in a cluster is made from Solr's default configset if it is not there.
fn collection(location: &Location) -> Result<Collection> {
    if Collection::find(location)?.is_none() {
        let create =
            location.solr.ask("admin/collections").needing("collection-admin-edit").unhurried();
        let created = create
            .params([("action", "CREATE"), ("name", &location.name), ("numShards", "1")])
            .json();
        created.map_err(|error| {
            error.context(format_args!("{location} is not there, and cannot be created"))
        })?;
    }
    Collection::open(location)
}

/// The columns whose values make a document's key.
fn key_columns(target: &Target, load: &Load) -> Result<Vec<usize>> {
    let place = |name: &str| load.table.columns.iter().position(|column| column.name == name);
    let given: Vec<_> = load.key.iter().filter_map(|name| place(name)).collect();
    let key = place(&target.key).map_or(given.clone(), |own| vec![own]);
    if key.is_empty() || load.mode == Mode::Upsert && key != given {
        let (location, key) = (target.location(), &target.key);
        return Err(Error::config(format!("{location} tells documents apart by `{key}`"))
            .with_hint(format!(
                "name the key with --key, or give it that name with --select COLUMN:{key},…"
            )));
    }
    Ok(key)
}

fn file_name(location: &Location, shard: Option<u32>) -> String {
    let shard = shard.map(|index| format!("-{index}")).unwrap_or_default();
    format!(".dbcopy-solr-{:016x}{shard}", xxh3_64(location.to_string().as_bytes()))
}

/// A load's checkpoint file, and the job that it must be of.
fn slot(location: &Location, load: &Load) -> (String, String) {
    let shard = load.shard.as_ref().map(|it| it.index);
    (file_name(location, shard), format!("{CHECKPOINT_VERSION} {}", load.job()))
}

pub(crate) fn saved(location: &Location, load: &Load) -> Option<String> {
    let (name, job) = slot(location, load);
    PartFile::peek::<Checkpoint>(name.as_ref(), &job)?.state
}

/// Removes the checkpoints of a finished load's shards.
pub(crate) fn forget_shards(location: &Location) -> Result<()> {
    (0..)
        .map(|index| file_name(location, Some(index)))
        .take_while(|name| Path::new(name).with_added_extension("part").exists())
        .try_for_each(|name| PartFile::lock(name.as_ref())?.start_over())
}

impl Indexer {
    pub fn open(location: &Location, load: &Load) -> Result<Self> {
        if load.mode.is_atomic() {
            return Err(Error::config("Solr cannot exchange a collection's documents all at once")
                .with_hint("use --mode upsert with --delete-missing, or fill a new collection and move an alias"));
        }
        let (name, job) = slot(location, load);
        let mut file = PartFile::lock(name.as_ref())?;
        let mut target = Target::open(collection(location)?, None)?;
        let (key, held) = (key_columns(&target, load)?, target.committed_count(0)?);
        // After a crash, Solr may lack documents that it had accepted. Those left are still ours.
        let checked = |it: Checkpoint| if it.created <= held { it } else { Checkpoint::default() };
        let mut saved = file.resume(&job)?.map(checked);
        match load.mode {
            Mode::Create if held > 0 && saved.is_none() && load.shard.is_none() => {
                return Err(Error::config(format!("{location} holds documents already"))
                    .with_hint(
                        "use --mode append or --mode upsert, or empty it with `solrcp purge`",
                    ));
            }
            Mode::Create if load.restart && saved.is_some() => target.delete_matching("*:*")?,
            _ => {}
        }
        saved.take_if(|_| load.restart);
        let lacking = load
            .table
            .columns
            .iter()
            .filter(|it| write::is_lacking(&target, &it.name))
            .collect_vec();
        if !lacking.is_empty() {
            fields::add(&target, &lacking)?;
            target = Target::open(target.collection, None)?;
        }
        let makes_key = load.table.columns.iter().all(|column| column.name != target.key);
        let names = load
            .table
            .columns
            .iter()
            .map(|it| it.name.clone())
            .chain(makes_key.then(|| target.key.as_str().into()));
        let key_names = key.iter().map(|&index| &load.table.columns[index].name);
        let mut indexer = Self {
            all_are_new: load.mode == Mode::Create && load.key_is_unique && key_names.eq(&load.key),
            table: Table { name: location.name.as_str().into(), ..table(&target, load) },
            composer: {
                let names = names.collect_vec();
                Composer::new(Arc::new(target), names)
            },
            mode: load.mode,
            checkpoint: saved.unwrap_or_default(),
            key,
            makes_key,
            file,
            job: if load.fingerprint.is_empty() { String::new() } else { job },
        };
        indexer.save().map(|()| indexer)
    }

    fn save(&mut self) -> Result<()> {
        if self.job.is_empty() { Ok(()) } else { self.file.checkpoint(&self.job, &self.checkpoint) }
    }

    fn keys(&self, parts: &[Value]) -> Vec<String> {
        parts.chunks(self.key.len()).map(|parts| key_text(parts.iter())).collect()
    }
}

/// Several parts are joined by `:`, and escaped so that no two keys merge.
fn key_text<'a>(mut parts: impl ExactSizeIterator<Item = &'a Value>) -> String {
    match parts.len() {
        1 => parts.join(""),
        _ => parts.map(|part| part.to_string().replace('%', "%25").replace(':', "%3A")).join(":"),
    }
}

impl Loader for Indexer {
    fn table(&self) -> &Table {
        &self.table
    }

    fn is_resumable(&self) -> bool {
        true
    }

    fn saved(&self) -> Option<&str> {
        self.checkpoint.state.as_deref()
    }

    fn write(&mut self, rows: Rows<'_>) -> Result<Written> {
        let mut documents = Vec::with_capacity(rows.len());
        for row in rows.iter() {
            let parts = self.key.iter().map(|&index| &row.values[index]);
            if parts.clone().any(Value::is_null) {
                return Err(Error::row("its key is null"));
            }
            let made = self.makes_key.then(|| key_text(parts).into());
            documents.push(self.composer.compose(row.values.iter().cloned().chain(made))?);
        }
        let (target, keys) =
            (&self.composer.target, documents.iter().map(write::key).collect_vec());
        let held = if self.all_are_new { BTreeSet::new() } else { target.holds(&keys)? };
        let created = keys.iter().filter(|key| !held.contains(**key)).unique().count() as u64;
        let merged = if self.mode == Mode::Upsert { held } else { BTreeSet::new() };
        write::send(target, &mut documents, &merged)?;
        self.checkpoint.created += created;
        Ok(Tally { created, updated: rows.len() as u64 - created, ..Tally::default() }.into())
    }

    fn holds(&mut self, keys: &[Value]) -> Result<Vec<bool>> {
        let keys = self.keys(keys);
        let held = self.composer.target.holds(&keys)?;
        Ok(keys.iter().map(|key| held.contains(key)).collect())
    }

    fn delete(&mut self, keys: &[Value]) -> Result<u64> {
        let held = Vec::from_iter(self.composer.target.holds(&self.keys(keys))?);
        self.composer.target.delete(&held).map(|()| held.len() as u64)
    }

    fn commit(&mut self, state: &str) -> Result<()> {
        self.checkpoint.state = Some(state.into());
        self.save()
    }

    fn finish(mut self: Box<Self>, closing: Closing) -> Result<()> {
        match closing {
            Closing::Publish => {
                let (target, created) = (&self.composer.target, self.checkpoint.created);
                let held = target.committed_count(created)?;
                if held < created {
                    let message = format!("it took {created} new documents but holds only {held}");
                    return Err(Error::fatal(message).with_hint("if Solr crashed, copy again"));
                }
                self.file.start_over()
            }
            // Documents cannot be taken back, so the checkpoint must go on saying whose they are.
            Closing::Discard if self.checkpoint.created == 0 => self.file.start_over(),
            Closing::Suspend | Closing::Discard => Ok(()),
        }
    }
}
