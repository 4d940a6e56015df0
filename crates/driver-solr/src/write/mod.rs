//! Writes to a collection. Every request may be sent again, since a document replaces its own key.

mod chain;
mod copies;
mod lanes;
mod shape;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub use chain::Chain;
use itertools::Itertools;
pub use lanes::Lanes;
use mig_core::{Error, ErrorKind, Result};
use murmur3::murmur3_32_of_slice;
use serde_json::{Value as Json, json};
pub use shape::{Changes, Purpose, Shaped, Shaper, holds_objects};

use crate::query::MOST_CLAUSES;
use crate::schema::{NEST_PATH, ROOT, ROUTE};
use crate::{Ask, Collection, Index, Location, Query, Refusal, Schema, json, persist};

const JSON: &str = "application/json";
const LONGEST_REPLAY: Duration = Duration::from_secs(120);
/// How long a replay may show no sign of itself, as when it has not reached its first document.
const REPLAY_SILENCE: Duration = Duration::from_secs(5);
const REPLAY_POLL: Duration = Duration::from_millis(250);

/// A collection that is open for writing.
pub struct Target {
    /// The collection.
    pub collection: Collection,
    /// Its schema.
    pub schema: Arc<Schema>,
    /// The field that identifies a document.
    pub key: String,
    /// The answer of `/config`, unless that is forbidden.
    pub config: Option<Json>,
    /// Its update processors, if they are known.
    pub chain: Option<Chain>,
    /// After a leader has failed, the given node finds the leaders.
    leaders_failed: AtomicBool,
    blanks_are_kept: AtomicBool,
}

/// A shaped document, and the shard that it is sent to if that is known.
#[derive(Debug, Clone, Copy)]
pub struct Addressed<'a> {
    /// Its JSON.
    pub document: &'a str,
    /// Its key.
    pub key: &'a str,
    /// The shard, by its place in the collection.
    pub shard: Option<usize>,
}

impl Target {
    /// Checks the right to write, and learns what would become of a document. It writes nothing.
    pub fn open(collection: Collection, stand_in: Option<&Path>) -> Result<Self> {
        let location = &collection.location;
        let schema = Schema::fetch(location, stand_in)?;
        let key = schema.key.clone().ok_or_else(|| {
            Error::config(format!(
                "{location} has no uniqueKey, so a retry would add documents twice"
            ))
        })?;
        let probe = location.ask("update").params([("echoParams", "all"), ("overwrite", "true")]);
        let params = probe.content(JSON, "[]").json()?["responseHeader"]["params"].take();
        if params["overwrite"] == "false" {
            return Err(Error::config(format!(
                "{location} never overwrites, so a retry would add documents twice"
            )));
        }
        let config =
            location.ask("config").json_if_allowed()?.map(|mut answer| answer["config"].take());
        let chain = config
            .as_ref()
            .filter(|_| params.is_object())
            .map(|config| Chain::new(config, &params));
        let (leaders_failed, blanks_are_kept) = (false.into(), chain.is_some().into());
        Ok(Self {
            collection,
            schema: schema.into(),
            key,
            config,
            chain,
            leaders_failed,
            blanks_are_kept,
        })
    }

    /// Where it is.
    pub fn location(&self) -> &Location {
        &self.collection.location
    }

    /// A shaper of documents for it.
    pub fn shaper(&self, changes: Changes) -> Shaper {
        let drops_blanks = self.chain.as_ref().is_some_and(|chain| chain.drops_blanks);
        Shaper::new(changes, Purpose::Writing { schema: self.schema.clone(), drops_blanks })
    }

    /// Whether it has no field that would keep the values of `name`.
    pub fn lacks(&self, name: &str) -> bool {
        let is_copied = || !self.schema.copies_of(name).is_empty();
        self.schema.field(name).is_none_or(|field| field.is_ignored() && !is_copied())
    }

    /// Refuses fields that it [lacks](Target::lacks), if there are any.
    pub fn refuse_lacking(&self, names: &BTreeSet<String>) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let (place, names) =
            (self.location(), names.iter().format_with(", ", |it, f| f(&format_args!("`{it}`"))));
        Err(Error::config(format!(
            "{place} has no field for {names}, and would guess, refuse or ignore"
        )))
    }

    /// Refuses children that it could not keep as they are.
    pub fn check_nesting(&self, is_nested: bool, is_labelled: bool) -> Result<()> {
        let needed = [(ROOT, is_nested), (NEST_PATH, is_labelled)];
        match needed.into_iter().find(|(name, is_needed)| *is_needed && !self.schema.declares(name))
        {
            Some((name, _)) => Err(Error::config(format!(
                "{} needs the field `{name}` to hold child documents",
                self.location()
            ))),
            None => Ok(()),
        }
    }

    /// The shard to send a document to. For hashed keys this only saves a hop, as Solr checks it.
    pub fn shard_for(&self, shaped: &Shaped) -> Result<Option<usize>> {
        let Collection { shards, cloud, .. } = &self.collection;
        if self.collection.is_routed_by_hand() {
            let named = shards.iter().position(|shard| Some(&shard.name) == shaped.route.as_ref());
            let unknown = || Error::row(format!("its `{ROUTE}` must name a shard of the target"));
            return named.map(Some).ok_or_else(unknown);
        }
        if shards.len() == 1 {
            return Ok(Some(0));
        }
        let by_key = cloud.as_ref().is_some_and(|cloud| cloud.router.field.is_none());
        let hash = shaped.key.as_deref().filter(|_| by_key).map(composite_hash);
        Ok(hash.and_then(|hash| {
            shards.iter().position(|it| it.range.as_ref().is_some_and(|it| it.contains(&hash)))
        }))
    }

    /// Without a log, what Solr has acknowledged is lost when it restarts, unless it was committed.
    fn has_log(&self) -> bool {
        let is_set = |config: &Json| {
            config["updateHandlerupdateLog"].is_object()
                || config["updateHandler"]["updateLog"].is_object()
        };
        self.collection.cloud.is_some() || self.config.as_ref().is_some_and(is_set)
    }

    fn update(&self, shard: Option<usize>) -> Ask<'_> {
        let shard = shard.map(|shard| &self.collection.shards[shard]);
        let is_direct = !self.leaders_failed.load(Ordering::Relaxed);
        let leader = shard.filter(|shard| is_direct && !shard.replicas[0].is_relayed);
        let is_skipped = self.chain.as_ref().is_some_and(|chain| chain.is_skipped);
        let ask = leader.map_or(self.location(), |shard| shard.leader()).ask("update");
        ask.params(is_skipped.then_some(("update.distrib", "NONE")))
            .params(
                shard.filter(|_| self.collection.is_routed_by_hand()).map(|it| (ROUTE, &it.name)),
            )
            .params(
                [("commit", true), ("openSearcher", false)].into_iter().filter(|_| !self.has_log()),
            )
    }

    /// Adds documents, durably. After a `Row` error any of them may have arrived.
    pub fn add(&self, documents: &[Addressed<'_>]) -> Result<()> {
        for shard in documents.iter().map(|it| it.shard).dedup().unique() {
            let ours = || documents.iter().filter(|it| it.shard == shard).map(|it| it.document);
            let mut body = String::with_capacity(ours().map(|it| it.len() + 1).sum::<usize>() + 1);
            for document in ours() {
                body.extend([if body.is_empty() { "[" } else { "," }, document]);
            }
            self.post(self.update(shard).param("overwrite", true).content(JSON, body + "]"))?;
        }
        if self.blanks_are_kept.load(Ordering::Relaxed) {
            Ok(())
        } else {
            self.check_a_blank(documents)
        }
    }

    fn post(&self, ask: Ask<'_>) -> Result<()> {
        let answer =
            ask.try_json().and_then(|answer| answer.map_err(judge)).inspect_err(|error| {
                self.leaders_failed
                    .fetch_or(error.kind() == ErrorKind::Transient, Ordering::Relaxed);
            })?;
        // A tolerant chain reports its rejections with the status 200.
        let rejection = answer["responseHeader"]["errors"].get(0);
        rejection.map_or(Ok(()), |it| {
            Err(Error::row(it["message"].as_str().unwrap_or("Solr gave no reason")))
        })
    }

    /// Where the chain is unknown, only a look at a document tells whether empty strings survive.
    fn check_a_blank(&self, documents: &[Addressed<'_>]) -> Result<()> {
        let is_kept = |name: &str| self.schema.field(name).is_some_and(|field| field.stored);
        let has_blank = |value: &str| json::values(value).any(|one| one == "\"\"");
        let blank = documents.iter().rev().unique_by(|it| it.key).find_map(|it| {
            let mut members =
                json::members(it.document).map(|(name, value)| (json::text(name), value));
            Some((it.key, members.find(|(name, value)| has_blank(value) && is_kept(name))?.0))
        });
        let Some((key, name)) = blank else { return Ok(()) };
        let Some(stored) = self.get(&[key], &name)?.pop() else { return Ok(()) };
        if !has_blank(&stored[&*name].to_string()) {
            return Err(Error::fatal(format!(
                "{} drops the empty string in `{name}`",
                self.location()
            ))
            .with_hint(
                "grant `config-read`, or take RemoveBlankFieldUpdateProcessor out of its chain",
            ));
        }
        self.blanks_are_kept.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// One field of the documents that have these keys, committed or not.
    fn get(&self, keys: &[impl AsRef<str>], field: &str) -> Result<Vec<Json>> {
        let mut found = Vec::new();
        for keys in keys.chunks(MOST_CLAUSES) {
            // With `ids`, the answer is a list even for one key.
            let ask =
                self.location().ask("get").as_form().param("expandMacros", false).param("ids", "");
            let mut answer = ask
                .param("fl", field)
                .params(keys.iter().map(|key| ("id", key.as_ref())))
                .json()?;
            found.append(answer["response"]["docs"].as_array_mut().unwrap_or(&mut Vec::new()));
        }
        Ok(found)
    }

    /// Those of `keys` that it holds, committed or not.
    pub fn holds(&self, keys: &[impl AsRef<str>]) -> Result<BTreeSet<String>> {
        let key = |document: Json| json::text(&document[&self.key].to_string()).into();
        Ok(self.get(keys, &self.key)?.into_iter().map(key).collect())
    }

    /// Deletes the documents with these keys, and their children.
    pub fn delete(&self, keys: &[impl AsRef<str>]) -> Result<()> {
        let by_hash = self.collection.shards.len() == 1
            || self
                .collection
                .cloud
                .as_ref()
                .is_some_and(|it| it.router.name != "implicit" && it.router.field.is_none());
        for keys in keys.chunks(MOST_CLAUSES) {
            let command = match by_hash {
                true => json!({"delete": keys.iter().map(AsRef::as_ref).collect::<Json>()}),
                // Only a query reaches every shard.
                false => {
                    let fields =
                        [&*self.key, ROOT].into_iter().filter(|it| self.schema.declares(it));
                    json!({"delete": {"query": fields.map(|it| Query::clause(it, keys)).join(" OR ")}})
                }
            };
            self.command(&command)?;
        }
        Ok(())
    }

    /// Deletes the documents that match a query in Solr's syntax.
    pub fn delete_matching(&self, query: &str) -> Result<()> {
        self.command(&json!({"delete": {"query": query}}))
    }

    fn command(&self, command: &Json) -> Result<()> {
        persist(|| self.post(self.update(None).content(JSON, command.to_string())))
    }

    /// Commits, and counts what it then holds, children included.
    ///
    /// After a crash Solr answers while it still replays its log, and ignores commits until that
    /// is done. So this waits while a commit changes nothing although something is unseen, and
    /// while the count is below `expected` but has lately grown.
    pub fn committed_count(&self, expected: u64) -> Result<u64> {
        let (started, mut last_sign) = (Instant::now(), Instant::now());
        let (mut versions, mut held) = (None::<Vec<u64>>, 0);
        loop {
            self.commit(true)?;
            let indexes = persist(|| self.collection.again()?.indexes())?;
            let is_stuck = |(at, index): (usize, &Index)| {
                !index.current
                    && versions.as_ref().is_none_or(|it| it.get(at) == Some(&index.version))
            };
            let is_replaying = indexes.iter().enumerate().any(is_stuck);
            let before = std::mem::replace(&mut held, indexes.iter().map(|it| it.num_docs).sum());
            if is_replaying || held > before {
                last_sign = Instant::now();
            }
            let is_short = held < expected && last_sign.elapsed() < REPLAY_SILENCE;
            if !(is_replaying || is_short) || started.elapsed() > LONGEST_REPLAY {
                return Ok(held);
            }
            versions = Some(indexes.iter().map(|index| index.version).collect());
            std::thread::sleep(REPLAY_POLL);
        }
    }

    /// Lets searches see what was written. A hard commit also moves it from the log to the index.
    pub fn commit(&self, is_hard: bool) -> Result<()> {
        let commit =
            || self.location().ask("update").params([("commit", true), ("softCommit", !is_hard)]);
        persist(|| self.post(commit().param("openSearcher", true).content(JSON, "[]").unhurried()))
    }
}

/// Says who has to act on a refused update.
fn judge(Refusal { status, reason, error }: Refusal) -> Error {
    let names_a_document = reason.contains("[doc=") || reason.contains("writing document id");
    match status {
        400 | 409 | 413 => Error::row(reason),
        500 if names_a_document && !reason.contains("IndexWriter is closed") => Error::row(reason),
        // A core that is still loading is not found.
        404 => error.with_kind(ErrorKind::Transient),
        _ if error.kind() == ErrorKind::Config => error.with_kind(ErrorKind::Fatal),
        _ => error,
    }
}

/// The hash of the router `compositeId`, in which `tenant!` decides the upper half.
fn composite_hash(key: &str) -> i32 {
    let hash = |text: &str| murmur3_32_of_slice(text.as_bytes(), 0);
    let bits = match key.split_once('!') {
        Some((tenant, rest)) => hash(tenant) & 0xffff_0000 | hash(rest) & 0xffff,
        None => hash(key),
    };
    bits.cast_signed()
}
