//! Cuts shards into ranges of keys, so that no answer is large and a copy can stop between two.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use mig_core::{ErrorKind, Result};
use mig_format_json::{Items, JsonReader, Path, read_items};
use serde::{Deserialize, Serialize};

use crate::{Extract, KeyRange, Query, json};

/// The most keys in a slice. An answer then holds a few megabytes of Solr's heap.
pub const SLICE_KEYS: u64 = 50_000;

/// What one search reads.
#[derive(Debug, Clone)]
pub struct Slice {
    /// The shard, by its place in the collection.
    pub shard: usize,
    /// The keys.
    pub range: KeyRange,
    /// A further condition.
    pub filter: Option<Query>,
    /// How many keys the range had a moment ago, if they were counted.
    pub keys: Option<u64>,
    /// Whether the documents must come with their versions, which Solr looks up one by one.
    pub has_versions: bool,
}

impl Extract {
    /// The key that comes `step` keys into a shard's `range`, if there is one. This walks the
    /// index's terms, so it sorts nothing and counts deleted documents too.
    pub fn key_after(&self, shard: usize, range: &KeyRange, step: u64) -> Result<Option<String>> {
        let (count, last) = self.walk_keys(shard, range, step + 1)?;
        Ok(last.filter(|_| count > step))
    }

    /// As [`Extract::key_after`], in as many steps as keep each answer small.
    fn key_far_after(
        &self,
        shard: usize,
        mut from: Option<String>,
        mut keys: u64,
    ) -> Result<Option<String>> {
        loop {
            let step = keys.min(SLICE_KEYS);
            (from, keys) =
                (self.key_after(shard, &KeyRange { from, to: None }, step)?, keys - step);
            if keys == 0 || from.is_none() {
                return Ok(from);
            }
        }
    }

    /// Passes at most `limit` keys. Returns how many there were, and the last.
    fn walk_keys(
        &self,
        shard: usize,
        range: &KeyRange,
        limit: u64,
    ) -> Result<(u64, Option<String>)> {
        let Some((key, kind)) = self.ordered_key() else { return Ok((0, None)) };
        self.on_leader(shard, |core| {
            let ends = [("terms.lower", &range.from), ("terms.upper", &range.to)];
            let ask =
                core.ask("terms").as_form().param("terms.limit", limit).param("terms.fl", key);
            let answer = ask
                .params([("terms", "true"), ("terms.sort", "index"), ("json.nl", "arrarr")])
                .params([("distrib", false), ("expandMacros", false)])
                .params(ends.into_iter().filter_map(|(name, end)| Some((name, end.as_ref()?))))
                .stream()?;
            let (mut count, mut last, mut is_rising) = (0, None::<String>, true);
            let pairs = Items::Under(Path::from_keys(["terms", key]));
            let walked = read_items(JsonReader::new(answer), &pairs, &[], |pair| {
                let term = json::text(json::values(pair.raw()?).next().unwrap_or_default());
                // After its keys, a Trie field lists rounded ones.
                is_rising &=
                    last.as_ref().is_none_or(|it| kind.order(it, &term) == Some(Ordering::Less));
                if is_rising {
                    (count, last) = (count + 1, Some(term.into()));
                }
                Ok(())
            });
            walked.map(|_| (count, last)).map_err(|error| error.with_kind(ErrorKind::Transient))
        })
    }

    /// A slice in two parts, unless it has only one key.
    pub fn halve(&self, slice: &Slice) -> Result<Option<[Slice; 2]>> {
        let (count, _) = self.walk_keys(slice.shard, &slice.range, SLICE_KEYS)?;
        let middle = self.key_after(slice.shard, &slice.range, (count / 2).max(1))?;
        let part = |from, to| Slice { range: KeyRange { from, to }, keys: None, ..slice.clone() };
        let KeyRange { from, to } = slice.range.clone();
        Ok(middle.map(|middle| [part(from, Some(middle.clone())), part(Some(middle), to)]))
    }
}

/// How far each shard was read, and is to be.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Cursor {
    /// The key to go on from, or none if the shard is done.
    next: BTreeMap<String, Option<String>>,
    /// The first key that is another reader's.
    ends: BTreeMap<String, String>,
}

/// Hands out the slices of some collections, taking their shards in turn.
pub struct Slicer {
    shards: Vec<(Arc<Extract>, usize)>,
    turn: usize,
    step: u64,
    cursor: Cursor,
    /// How many keys of each shard were handed out by this slicer.
    passed: Vec<u64>,
}

impl Slicer {
    /// Slices of about `step` keys, from `cursor` on.
    pub fn new(extracts: &[Arc<Extract>], step: u64, cursor: Cursor) -> Self {
        let shards_of = |extract: &Arc<Extract>| {
            let extract = extract.clone();
            (0..extract.collection.shards.len()).map(move |shard| (extract.clone(), shard))
        };
        let shards: Vec<_> = extracts.iter().flat_map(shards_of).collect();
        let passed = vec![0; shards.len()];
        Self { shards, turn: 0, step: step.clamp(1, SLICE_KEYS), cursor, passed }
    }

    /// Cursors for `readers`, who between them read each key once, and about as many each.
    pub fn divide(extracts: &[Arc<Extract>], readers: u32) -> Result<Vec<Cursor>> {
        let whole = Self::new(extracts, SLICE_KEYS, Cursor::default());
        let mut cursors = vec![Cursor::default(); readers as usize];
        for (index, (extract, shard)) in whole.shards.iter().enumerate() {
            let (name, mut from) = (whole.name(index), None);
            let each = extract.contents.indexes[*shard].max_doc.div_ceil(readers.into()).max(1);
            for reader in 1..cursors.len() {
                if reader == 1 || from.is_some() {
                    from = extract.key_far_after(*shard, from, each)?;
                }
                cursors[reader - 1].ends.extend(from.clone().map(|key| (name.clone(), key)));
                cursors[reader].next.insert(name.clone(), from.clone());
            }
        }
        Ok(cursors)
    }

    /// Where the slices that were handed out end.
    pub fn cursor(&self) -> &Cursor {
        &self.cursor
    }

    fn name(&self, index: usize) -> String {
        let (extract, shard) = &self.shards[index];
        format!("{}/{}", extract.collection.location.name, extract.collection.shards[*shard].name)
    }

    fn unfinished(&self) -> Option<usize> {
        let mut in_turn =
            (0..self.shards.len()).map(|ahead| (self.turn + ahead) % self.shards.len());
        in_turn.find(|&index| self.cursor.next.get(&self.name(index)) != Some(&None))
    }

    /// Whether every slice was handed out.
    pub fn is_done(&self) -> bool {
        self.unfinished().is_none()
    }

    /// The next slice, and what to read it from.
    pub fn advance(&mut self) -> Result<Option<(Arc<Extract>, Slice)>> {
        let Some(index) = self.unfinished() else { return Ok(None) };
        let (name, (extract, shard)) = (self.name(index), self.shards[index].clone());
        let (from, mut next) = (self.cursor.next.get(&name).cloned().flatten(), None);
        let mut range = KeyRange { from, to: self.cursor.ends.get(&name).cloned() };
        // Even parts leave no small one at the end.
        let all = extract.contents.indexes[shard].max_doc;
        let even = all.div_ceil(all.div_ceil(self.step).max(1));
        // What is left of a shard that has grown meanwhile is cut up when it is read.
        if all.saturating_sub(self.passed[index]) > self.step + self.step / 8 {
            next = extract.key_after(shard, &range, even)?;
            self.passed[index] += even;
        }
        let keys = next.is_some().then_some(even);
        range.to = next.clone().or(range.to);
        self.cursor.next.insert(name, next);
        self.turn = index + 1;
        Ok(Some((extract, Slice { shard, range, filter: None, keys, has_versions: false })))
    }
}
