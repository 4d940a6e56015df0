//! Fetches the documents of one slice, whatever happens to the connection or the leader.

use foldhash::HashSet;
use mig_core::{Error, ErrorKind, Result};
use xxhash_rust::xxh3::xxh3_128;

use super::nest::{IS_TOP, Nest};
use crate::schema::{NEST_PATH, ROOT, ROUTE, VERSION};
use crate::{Extract, Field, Location, Query, SLICE_KEYS, Search, Slice, json, persist};

/// Solr holds an entry for each row that it is asked for, so more than this are asked for in parts.
const MOST_ROWS: u64 = 4 * SLICE_KEYS;
/// The same, where there is no way to ask in parts.
const MOST_ROWS_AT_ONCE: u64 = 2_000_000;

impl Extract {
    /// Every field by its name or pattern, where that is cheaper than `*`. Looking up `_root_` by
    /// column, which `*` would do, is an eighth of Solr's work.
    pub(super) fn spelled_out(&self) -> Option<Vec<&str>> {
        let schema = &self.schema;
        schema.field(ROOT).filter(|root| root.doc_values)?;
        let is_wanted = |name: &&str| {
            *name != ROOT
                && *name != NEST_PATH
                && schema.field(name).is_some_and(Field::is_readable)
        };
        let undeclared =
            self.contents.fields.iter().map(String::as_str).filter(|it| schema.field(it).is_none());
        let names: Vec<_> = schema
            .declared()
            .filter(is_wanted)
            .chain(schema.patterns())
            .chain(undeclared)
            .collect();
        let is_plain = |name: &&str| {
            !name.starts_with(|c: char| c.is_ascii_digit())
                && !["score", "true", "false"].contains(name)
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_*".contains(&byte))
        };
        names.iter().all(is_plain).then_some(names)
    }

    fn whole_documents<'a>(&'a self, search: Search<'a>, slice: &Slice) -> Search<'a> {
        let fields = self.spelled_out().unwrap_or(vec!["*"]).into_iter().chain(self.named_fields());
        let fields = fields.filter(|name| slice.has_versions || *name != VERSION);
        let search = fields.fold(search, |search, name| search.with("fl", name));
        if !self.contents.is_nested {
            return search;
        }
        let search = search.with_query("tops", &self.tops());
        let search = search.with("fl", format!("{IS_TOP}:exists(query($tops))"));
        if self.schema.declares(NEST_PATH) { search.with("fl", NEST_PATH) } else { search }
    }

    /// Does `work` on a shard's leader, and again on whichever leads while its failure may pass.
    pub fn on_leader<T>(
        &self,
        shard: usize,
        mut work: impl FnMut(&Location) -> Result<T>,
    ) -> Result<T> {
        let (known, mut is_first) = (&self.collection.shards[shard], true);
        persist(|| {
            if std::mem::take(&mut is_first) {
                // A core that is not found may have moved, or may still be loading.
                return work(known.leader()).map_err(|error| match error.kind() {
                    ErrorKind::Config => error.with_kind(ErrorKind::Transient),
                    _ => error,
                });
            }
            let now = self.collection.again()?;
            let gone = || {
                Error::fatal(format!("`{}` of {} was split or removed", known.name, now.location))
            };
            work(now.shards.iter().find(|it| it.name == known.name).ok_or_else(gone)?.leader())
        })
    }

    /// Gives each selected document of a slice to `each`, once and with its children inside it.
    pub fn read(&self, slice: &Slice, each: &mut dyn FnMut(&str) -> Result<()>) -> Result<()> {
        let extra =
            Vec::from_iter(self.within(&slice.range).into_iter().chain(slice.filter.clone()));
        let filters = self.trees(&extra);
        let count = |core: &Location| self.search(core).filtered(&filters).count();
        // Keys do not tell how many children there are.
        let known = slice.keys.filter(|_| !self.contents.is_nested);
        let mut expected = Some(known.map_or_else(|| self.on_leader(slice.shard, count), Ok)?);
        if let Some(rows) = expected.filter(|&rows| rows > MOST_ROWS) {
            if let Some(halves) = self.halve(slice)? {
                return halves.iter().try_for_each(|half| self.read(half, each));
            } else if rows > MOST_ROWS_AT_ONCE {
                let place = &self.collection.location;
                return Err(Error::fatal(format!(
                    "{place} would have to give {rows} documents at once"
                ))
                .with_hint("that needs a uniqueKey of strings or integers; or select fewer"));
            }
        }
        let mut given = Given::default();
        self.on_leader(slice.shard, |core| {
            let expected = expected.take().map_or_else(|| count(core), Ok)?;
            let mut nest = self.contents.is_nested.then(Nest::default);
            given.start_again(self)?;
            self.whole_documents(self.search(core).filtered(&filters), slice).stream(
                expected,
                |written| {
                    let tree = nest.as_mut().map(|nest| nest.add(written));
                    match tree.as_ref().map_or(Some(written), Option::as_deref) {
                        Some(document) if given.is_new(document, self.key()) => {
                            self.give(slice, document, each)
                        }
                        _ => Ok(()),
                    }
                },
            )
        })
    }

    fn give(
        &self,
        slice: &Slice,
        document: &str,
        each: &mut dyn FnMut(&str) -> Result<()>,
    ) -> Result<()> {
        if !self.collection.is_routed_by_hand() {
            return each(document);
        }
        let mut routed = document[..document.len() - 1].to_owned();
        let shard = json::string(&self.collection.shards[slice.shard].name);
        json::push_member(&mut routed, &json::string(ROUTE), &shard);
        each(&(routed + "}"))
    }

    /// The key and version of each selected document of a shard that matches `extra`.
    pub fn versions(&self, shard: usize, extra: &[Query]) -> Result<Vec<(String, i64)>> {
        self.on_leader(shard, |core| {
            let search = self.search(core).filtered(&self.selected(extra));
            let (expected, mut found) = (search.count()?, Vec::new());
            search.with("fl", self.key()).with("fl", VERSION).stream(expected, |document| {
                let key = json::member(document, self.key()).map(|key| json::text(key).into());
                let version = json::member(document, VERSION).map_or(Some(0), |it| it.parse().ok());
                let unknown = || Error::fatal(format!("{core} gave a document without its key"));
                key.zip(version).map(|entry| found.push(entry)).ok_or_else(unknown)
            })?;
            Ok(found)
        })
    }
}

/// The keys that earlier tries at a slice have given.
#[derive(Default)]
struct Given {
    earlier: HashSet<u128>,
    now: Vec<u128>,
}

impl Given {
    fn start_again(&mut self, extract: &Extract) -> Result<()> {
        if extract.schema.key.is_none() && !self.now.is_empty() {
            return Err(Error::fatal(
                "the answer broke off, and without a uniqueKey it cannot go on",
            ));
        }
        self.earlier.extend(self.now.drain(..));
        Ok(())
    }

    fn is_new(&mut self, document: &str, key: &str) -> bool {
        if key.is_empty() {
            self.now.resize(1, 0);
            return true;
        }
        let hash = xxh3_128(json::member(document, key).unwrap_or(document).as_bytes());
        self.now.push(hash);
        !self.earlier.contains(&hash)
    }
}
