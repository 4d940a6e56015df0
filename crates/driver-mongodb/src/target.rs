//! Decides which collection a load writes to, and makes it or takes up an interrupted one.

use mig_core::{Error, Result, Text};
use mig_sql::{Index, Load, Mode};
use mongodb::Database;
use mongodb::bson::oid::ObjectId;
use mongodb::bson::{self, Bson, Document, doc};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::collection::Collection;
use crate::reader::is_path_safe;
use crate::server::call;
use crate::{index, lease};

/// How the collections that are loaded aside are named.
pub(crate) const ASIDE: &str = "mig_new_";

/// What a later run needs to go on.
#[derive(Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub fingerprint: String,
    /// The UUID of the collection that is written.
    pub collection: Bson,
    /// Whether this load made that collection.
    pub is_made: bool,
    /// The first and the next `_id`, where they are counted.
    pub counted: Option<[ObjectId; 2]>,
    /// How many documents were added up to the last commit.
    pub rows: i64,
    pub state: Option<String>,
}

impl Checkpoint {
    /// What a lease has stored, if it is of this job.
    pub(crate) fn of(stored: Bson, job: &str) -> Option<Self> {
        let stored = bson::deserialize_from_bson::<Self>(stored).ok();
        stored.filter(|it| !job.is_empty() && it.fingerprint == job)
    }
}

pub(crate) struct Target<'a> {
    pub db: &'a Database,
    pub load: &'a Load,
}

impl Target<'_> {
    pub(crate) fn name(&self) -> &str {
        &self.load.table.name.name
    }

    pub(crate) fn aside(&self) -> String {
        format!("{ASIDE}{}", const_hex::encode(&Sha256::digest(self.name())[..12]))
    }

    pub(crate) fn documents(&self, collection: &str) -> mongodb::Collection<Document> {
        self.db.collection(collection)
    }

    /// The columns that `_id` can be made from.
    pub(crate) fn id_columns(&self) -> Vec<Text> {
        let table = &self.load.table;
        if table.names().any(|name| name == "_id") {
            vec!["_id".into()]
        } else {
            table.primary_key.clone()
        }
    }

    /// Refuses a load that could not keep its promises.
    pub(crate) fn check(&self, existing: Option<&Collection>) -> Result<()> {
        let (name, mode) = (self.name(), self.load.mode);
        let refuse = |why: &str| Err(Error::config(format!("`{name}` {why}")));
        if let Some(field) =
            self.load.table.names().find(|it| mode == Mode::Upsert && !is_path_safe(it))
        {
            let error = Error::config(format!("an update cannot name the field `{field}`"));
            return Err(error.with_hint("rename it with --select"));
        }
        let Some(existing) = existing else { return Ok(()) };
        let is_sharded = || {
            let statistics = call(self.db.run_command(doc! { "collStats": name }));
            statistics.is_ok_and(|it| it.get_bool("sharded").unwrap_or(false))
        };
        match mode {
            _ if !existing.is_plain() => {
                refuse(&format!("is a {}, which cannot be loaded", existing.kind))
            }
            _ if mode.is_atomic() && is_sharded() => refuse("is sharded, so it cannot be swapped"),
            Mode::Replace if existing.options.contains_key("validator") => refuse(
                "has a validator, which a new collection would lack; --mode truncate keeps it",
            ),
            Mode::Replace => Ok(()),
            _ if existing.options.get_bool("capped").unwrap_or(false) => {
                refuse("is capped, so it would drop rows without a word")
            }
            _ => Ok(()),
        }
    }

    /// The collection that still holds the rows of this checkpoint. After the swap it is the table.
    pub(crate) fn holder_of(&self, checkpoint: &Checkpoint) -> Result<Option<String>> {
        let named =
            Collection::list(self.db, doc! { "name": { "$in": [self.name(), self.aside()] } })?;
        let Some(found) = named.into_iter().find(|it| it.uuid() == checkpoint.collection) else {
            return Ok(None);
        };
        let is_whole =
            call(self.documents(&found.name).count_documents(doc! {}))? >= checkpoint.rows as u64;
        Ok(is_whole.then_some(found.name))
    }

    /// One of the documents that are there, of which `Create` allows none.
    pub(crate) fn sample(&self) -> Result<Option<Document>> {
        let (mode, name) = (self.load.mode, self.name());
        let sample = call(self.documents(name).find_one(doc! {}))?;
        if mode == Mode::Create && sample.is_some() {
            return Err(Error::config(format!("the collection `{name}` already has documents"))
                .with_hint("choose --mode append, truncate, replace or upsert"));
        }
        Ok(sample)
    }

    /// Starts from the beginning, and returns the collection to write.
    pub(crate) fn start(&self, existing: Option<Collection>) -> Result<(String, Checkpoint)> {
        if self.load.shard.is_some() {
            return self.join();
        }
        let (mode, name) = (self.load.mode, self.name());
        let sample = self.sample()?;
        if Collection::find(self.db, &self.aside())?.is_some() {
            call(self.documents(&self.aside()).drop())?;
        }
        let written = if mode.is_atomic() { self.aside() } else { name.into() };
        let is_made = mode.is_atomic() || existing.is_none();
        if is_made {
            self.create(&written, existing)?;
        }
        let derives_ids = self.derives_ids(sample.as_ref().filter(|_| mode != Mode::Replace));
        let checkpoint = Checkpoint {
            fingerprint: self.load.fingerprint.clone(),
            collection: Collection::find(self.db, &written)?.map_or(Bson::Null, |it| it.uuid()),
            is_made,
            counted: (!derives_ids).then(|| [first_id(); 2]),
            rows: 0,
            state: None,
        };
        Ok((written, checkpoint))
    }

    /// Starts a shard, in the collection that its plan has made ready.
    fn join(&self) -> Result<(String, Checkpoint)> {
        let gone = || Error::config(format!("`{}` was dropped after the plan", self.name()));
        let plan = Checkpoint::of(lease::peek(self.db, self.name())?, &self.load.fingerprint);
        let plan = plan.ok_or_else(gone)?;
        let written = self.holder_of(&plan)?.ok_or_else(gone)?;
        let (fingerprint, counted) = (self.load.job(), plan.counted.map(|_| [first_id(); 2]));
        Ok((written, Checkpoint { fingerprint, counted, state: None, ..plan }))
    }

    /// What is carried over from the old collection is there from the start, so that a row that
    /// breaks it fails alone.
    fn create(&self, name: &str, old: Option<Collection>) -> Result<()> {
        let mut command = doc! { "create": name };
        let Some(old) = old else { return call(self.db.run_command(command)).map(drop) };
        let mut indexes = index::list(self.db, &old.name)?;
        if self.load.mode == Mode::Truncate {
            command.extend(old.options);
        } else {
            let is_loaded = |path: &str| {
                let field = path.split('.').next().unwrap_or(path);
                // A text or wildcard index names its fields elsewhere.
                field.starts_with(['_', '$']) || self.load.table.names().any(|name| name == field)
            };
            indexes.retain(|it| index::fields(it).all(is_loaded));
        }
        call(self.db.run_command(command))?;
        index::ensure(self.db, name, indexes)
    }

    /// A collection whose ids are not its key goes on getting ObjectIds.
    fn derives_ids(&self, sample: Option<&Document>) -> bool {
        let columns = self.id_columns();
        let derived = |document: &Document| match &columns[..] {
            [only] => document.get(only.as_str()).cloned(),
            _ => columns
                .iter()
                .map(|it| Some((it.to_string(), document.get(it.as_str())?.clone())))
                .collect::<Option<Document>>()
                .map(Bson::from),
        };
        !columns.is_empty() && sample.is_none_or(|it| derived(it).as_ref() == it.get("_id"))
    }

    /// The table's indexes, and its primary key unless `_id` is just that.
    pub(crate) fn indexes(&self, checkpoint: &Checkpoint) -> Vec<Document> {
        let table = &self.load.table;
        let key = &table.primary_key;
        let is_id = key.len() == 1 && checkpoint.counted.is_none() && self.id_columns() == *key;
        let primary = Index { name: "primary_key".into(), columns: key.clone(), unique: true };
        let primary = Some(&primary).filter(|_| !key.is_empty() && !is_id);
        primary
            .into_iter()
            .chain(&table.indexes)
            .filter_map(|it| index::define(table, it))
            .collect()
    }

    /// Without an index on its key, each batch of an upsert would read the whole collection.
    pub(crate) fn index_key(&self) -> Result<()> {
        let key = &self.load.key;
        let serves = |it: &Document| {
            let leading =
                index::fields(it).take(key.len()).filter(|field| key.iter().any(|it| it == field));
            leading.count() == key.len() && !it.contains_key("partialFilterExpression")
        };
        if key.iter().any(|name| name == "_id")
            || index::list(self.db, self.name())?.iter().any(serves)
        {
            return Ok(());
        }
        let wanted = Index {
            name: format!("by_{}", key.join("_")).into(),
            columns: key.clone(),
            unique: false,
        };
        index::ensure(
            self.db,
            self.name(),
            index::define(&self.load.table, &wanted).into_iter().collect(),
        )
    }
}

/// The time, then 64 bits that no other client's ids will come near.
fn first_id() -> ObjectId {
    let usual = ObjectId::new().bytes();
    let scrambled = Sha256::digest(usual);
    ObjectId::from_bytes(std::array::from_fn(|index| {
        if index < 4 { usual[index] } else { scrambled[index] }
    }))
}
