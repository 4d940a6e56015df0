//! Brings one range of keys up to date.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use mig_core::{Batch, Outputs, Plan, Result, Schema, Step, Transform, Value};
use mig_driver_solr::{
    Documents, Extract, KeyRange, Query, SLICE_KEYS, Slice, VERSION, document_schema, json,
};
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::Follower;
use super::ledger::{Entries, Seen, UNSURE};

/// A version is the time in milliseconds, shifted by 20 bits. Writes within ten seconds of each
/// other may become visible in any order.
const OVERLAP: i64 = 10_000 << 20;
/// What a range holds after it is cut, which leaves it room to grow.
const PIECE_KEYS: u64 = SLICE_KEYS * 3 / 5;

/// One shard's documents within a range.
pub(super) struct Part {
    extract: Arc<Extract>,
    shard: usize,
    within: Vec<Query>,
    count: u64,
}

type Listing = Vec<(String, i64)>;

impl Part {
    pub fn all(extracts: &[Arc<Extract>], keys: &KeyRange) -> Result<Vec<Self>> {
        let shards = extracts
            .iter()
            .flat_map(|it| (0..it.collection.shards.len()).map(move |shard| (it, shard)));
        let part = |(extract, shard): (&Arc<Extract>, usize)| {
            let within = Vec::from_iter(extract.within(keys));
            let filters = extract.selected(&within);
            let count =
                extract.on_leader(shard, |core| extract.search(core).filtered(&filters).count())?;
            Ok(Self { extract: extract.clone(), shard, within, count })
        };
        shards.map(part).collect()
    }

    fn core(&self) -> String {
        self.extract.collection.shards[self.shard].leader().to_string()
    }

    /// Its keys and versions: those from `since` on, or all.
    pub fn list(&self, since: Option<i64>) -> Result<Listing> {
        let recent = since.map(|since| {
            Query::within(VERSION, &KeyRange { from: Some(since.to_string()), to: None })
        });
        self.extract.versions(self.shard, &self.within.iter().cloned().chain(recent).collect_vec())
    }

    /// Where to cut a range that is too large to hold in memory. Nowhere, if it is not.
    pub fn cuts(parts: &[Self], keys: &KeyRange) -> Result<Vec<String>> {
        let total: u64 = parts.iter().map(|part| part.count).sum();
        let (mut cuts, mut rest) = (Vec::new(), keys.clone());
        if let Some(largest) =
            parts.iter().max_by_key(|part| part.count).filter(|_| total > SLICE_KEYS)
        {
            let step = (PIECE_KEYS * largest.count / total).max(1);
            while let Some(cut) = largest.extract.key_after(largest.shard, &rest, step)? {
                rest.from = Some(cut.clone());
                cuts.push(cut);
            }
        }
        Ok(cuts)
    }

    /// The slices that hold `wanted`. Reading everything is faster than asking for much of it by key.
    fn slices(&self, keys: &KeyRange, wanted: &[&String]) -> Vec<(Arc<Extract>, Slice)> {
        let slice = |range, filter| {
            let slice = Slice { shard: self.shard, range, filter, keys: None, has_versions: true };
            (self.extract.clone(), slice)
        };
        match wanted.len() as u64 * 2 > self.count {
            true => vec![slice(keys.clone(), None)],
            false => self
                .extract
                .by_keys(wanted)
                .map(|it| slice(KeyRange::default(), Some(it)))
                .collect(),
        }
    }
}

impl Follower<'_, '_> {
    /// Looks at recent versions only, unless the count shows that something else has happened.
    pub(super) fn sync(&mut self, index: usize, parts: &[Part], is_thorough: bool) -> Result<()> {
        let count = parts.iter().map(|part| part.count).sum();
        let before = self.ledger.ranges[index].seen.take().filter(|_| !is_thorough);
        let newest =
            |part: &Part| before.as_ref().and_then(|it| it.newest.get(&part.core()).copied());
        let mut is_whole = parts.iter().any(|part| newest(part).is_none());
        let list = |part: &Part, is_whole: bool| {
            part.list(newest(part).filter(|_| !is_whole).map(|it| it - OVERLAP))
        };
        let mut listings: Vec<_> = parts.iter().map(|part| list(part, is_whole)).try_collect()?;
        let recent = digest(&listings);
        if !is_whole && before.as_ref().is_some_and(|it| (it.count, it.recent) == (count, recent)) {
            self.ledger.ranges[index].seen = before;
            return Ok(());
        }
        let mut entries = self.ledger.load(index)?;
        let added = listings.iter().flatten().filter(|(key, _)| !entries.contains_key(key)).count();
        if !is_whole && (entries.len() + added) as u64 != count {
            (listings, is_whole) = (parts.iter().map(|part| part.list(None)).try_collect()?, true);
        }
        let latest = |(part, listing): (&Part, &Listing)| {
            let versions = listing.iter().map(|(_, version)| *version).chain(newest(part));
            (part.core(), versions.max().unwrap_or(0))
        };
        let newest: HashMap<_, _> = parts.iter().zip(&listings).map(latest).collect();
        self.apply(index, parts, listings, is_whole, &mut entries)?;
        let range = &mut self.ledger.ranges[index];
        range.rejected = entries.values().filter(|version| **version < 0).count() as u64;
        let is_settled = entries.values().all(|version| *version != UNSURE);
        range.seen = is_settled.then_some(Seen { count: entries.len() as u64, newest, recent });
        Ok(())
    }

    /// What is about to be touched is marked on disk first, so a crash leaves nothing unrecorded.
    fn apply(
        &mut self,
        index: usize,
        parts: &[Part],
        listings: Vec<Listing>,
        is_whole: bool,
        entries: &mut Entries,
    ) -> Result<()> {
        let gone: Vec<String> = {
            let listed: HashSet<_> = listings.iter().flatten().map(|(key, _)| key).collect();
            entries.keys().filter(|key| is_whole && !listed.contains(key)).cloned().collect()
        };
        let mut slices = Vec::new();
        for (part, listing) in parts.iter().zip(listings) {
            // What an earlier run had rejected gets another try, as the target may have been mended.
            let is_sent =
                |known: i64, version: i64| known == version || known == -version && !self.is_first;
            let changed = listing.iter().filter(|(key, version)| {
                !entries.get(key).is_some_and(|&it| is_sent(it, *version))
            });
            let changed = changed.map(|(key, _)| key).collect_vec();
            slices.extend(part.slices(&self.ledger.ranges[index].keys, &changed));
            entries.extend(changed.into_iter().map(|key| (key.clone(), UNSURE)));
        }
        if slices.is_empty() && gone.is_empty() {
            return Ok(());
        }
        entries.extend(gone.iter().map(|key| (key.clone(), UNSURE)));
        self.ledger.save(index, entries)?;
        self.lanes.target.delete(&gone)?;
        gone.iter().for_each(|key| _ = entries.remove(key));
        self.outcome.deleted += gone.len() as u64;
        self.send(slices, entries)?;
        self.ledger.save(index, entries)
    }

    /// Sends the documents whose entries are unsure, and enters the version that each then had.
    fn send(&mut self, slices: Vec<(Arc<Extract>, Slice)>, entries: &mut Entries) -> Result<()> {
        let clerk =
            Clerk { key: self.key.clone(), entries: Arc::new(std::mem::take(entries).into()) };
        let (mut plan, mut slices) = (Plan::new(self.copy.target.to_string()), slices.into_iter());
        let source =
            plan.source(Arc::new(Documents::new(&self.copy.source, move || Ok(slices.next()))));
        let entered = plan.step([source], clerk.clone());
        self.lanes.add_to(&mut plan, entered);
        let report = self.engine.run(plan)?;
        let rejected = self.rejected.settle()?;
        report.error.map_or(Ok(()), Err)?;
        *entries = std::mem::take(&mut clerk.entries.lock());
        for key in rejected {
            entries.entry(key).and_modify(|version| *version = -version.abs());
        }
        self.outcome.copied += report.tally.created;
        Ok(())
    }
}

fn digest(listings: &[Listing]) -> u128 {
    let hash = |(key, version): &(String, i64)| xxh3_128_with_seed(key.as_bytes(), *version as u64);
    listings.iter().flatten().map(hash).fold(0, u128::wrapping_add)
}

/// Lets through just the documents that the ledger on disk knows to be under way.
#[derive(Clone)]
struct Clerk {
    key: String,
    entries: Arc<Mutex<Entries>>,
}

impl Step for Clerk {
    fn open(self: Box<Self>, _: &[Arc<Schema>]) -> Result<Box<dyn Transform>> {
        Ok(self)
    }
}

impl Transform for Clerk {
    fn outputs(&self) -> Vec<Arc<Schema>> {
        vec![document_schema()]
    }

    fn push(&mut self, _: usize, batch: Batch, out: &mut dyn Outputs) -> Result<()> {
        let mut entries = self.entries.lock();
        let mut enter = |value: &Value| {
            let Value::Json(document) = value else { return None };
            let key = json::text(json::member(document, &self.key)?);
            let entry = entries.get_mut(&*key).filter(|entry| **entry == UNSURE)?;
            json::member(document, VERSION)?.parse().ok().map(|version| *entry = version)
        };
        out.send(0, batch.filter(|_, values| enter(&values[0]).is_some()))
    }
}
