//! The key and version of each document that a follower has sent, on disk by range of keys.
//!
//! It is the only way to learn of a deletion, and it keeps the target's own documents safe.

use std::cmp::Ordering;
use std::io::BufReader;
use std::path::PathBuf;

use foldhash::HashMap;
use itertools::Itertools;
use mig_core::{Error, Result};
use mig_driver_solr::{KeyRange, Kind};
use serde::{Deserialize, Serialize};

use crate::copy::State;
use crate::journal::Checkpoint;

/// By key: the version that arrived, its negative if it was rejected, or [`UNSURE`].
pub(super) type Entries = HashMap<String, i64>;

/// The target may or may not hold the document, in any version.
pub(super) const UNSURE: i64 = 0;

/// A range of keys, and the file of its entries.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Range {
    pub keys: KeyRange,
    file: u64,
    /// What the last look found. Without it, the next look is a thorough one.
    #[serde(skip)]
    pub(super) seen: Option<Seen>,
    #[serde(skip)]
    pub(super) rejected: u64,
}

#[derive(Clone)]
pub(super) struct Seen {
    pub count: u64,
    /// The newest version, by core.
    pub newest: HashMap<String, i64>,
    /// A digest of the recent entries.
    pub recent: u128,
}

pub(super) struct Ledger<'a> {
    checkpoint: &'a mut Checkpoint,
    pub ranges: Vec<Range>,
}

impl<'a> Ledger<'a> {
    /// Goes on with `ranges`, or starts with one range of all keys.
    pub fn open(checkpoint: &'a mut Checkpoint, ranges: Option<Vec<Range>>) -> Result<Self> {
        let is_new = ranges.is_none();
        let ledger = Self { checkpoint, ranges: ranges.unwrap_or_else(|| vec![Range::default()]) };
        if is_new {
            ledger.save(0, &Entries::default())?;
        }
        Ok(ledger)
    }

    /// Makes this ledger the one that a later run goes on with.
    pub fn publish(&mut self) -> Result<()> {
        self.checkpoint.save(&State::Following(self.ranges.clone()))
    }

    fn path(&self, range: &Range) -> PathBuf {
        self.checkpoint.folder.0.join(format!("{}.json", range.file))
    }

    pub fn load(&self, index: usize) -> Result<Entries> {
        let path = self.path(&self.ranges[index]);
        let entries = std::fs::File::open(&path)
            .and_then(|file| Ok(serde_json::from_reader(BufReader::new(file))?));
        entries.map_err(|error| {
            Error::fatal(format!("cannot read {}: {error}", path.display()))
                .with_hint("remove its folder to start over")
        })
    }

    pub fn save(&self, index: usize, entries: &Entries) -> Result<()> {
        let json = serde_json::to_vec(entries).expect("keys are strings");
        crate::file::replace(&self.path(&self.ranges[index]), &json)
    }

    /// Has every document sent again.
    pub fn doubt(&mut self) -> Result<()> {
        (0..self.ranges.len()).try_for_each(|index| {
            self.ranges[index].seen = None;
            self.save(index, &self.load(index)?.into_keys().map(|key| (key, UNSURE)).collect())
        })
    }

    /// Has these keys sent again, or deleted again if they have left the source.
    pub fn doubt_keys(&mut self, keys: &[String], kind: Kind) -> Result<()> {
        let cuts: Vec<_> = self.ranges.iter().filter_map(|it| it.keys.to.clone()).collect();
        for (index, keys) in keys.iter().into_group_map_by(|key| piece_of(key, &cuts, kind)) {
            let mut entries = self.load(index)?;
            entries.extend(keys.into_iter().map(|key| (key.clone(), UNSURE)));
            self.ranges[index].seen = None;
            self.save(index, &entries)?;
        }
        Ok(())
    }

    /// Cuts a range at each of `cuts`, which rise. The old file serves until the new ones are published.
    pub fn split(&mut self, index: usize, cuts: Vec<String>, kind: Kind) -> Result<PathBuf> {
        let mut pieces = vec![Entries::default(); cuts.len() + 1];
        for (key, version) in self.load(index)? {
            pieces[piece_of(&key, &cuts, kind)].insert(key, version);
        }
        let (old, unused) =
            (self.ranges[index].clone(), self.ranges.iter().map(|it| it.file + 1).max());
        let ends: Vec<_> = [old.keys.from.clone()]
            .into_iter()
            .chain(cuts.into_iter().map(Some))
            .chain([old.keys.to.clone()])
            .collect();
        let range = |(ends, file): (&[Option<String>], u64)| Range {
            keys: KeyRange { from: ends[0].clone(), to: ends[1].clone() },
            file,
            ..Range::default()
        };
        self.ranges.splice(index..=index, ends.windows(2).zip(unused.unwrap_or(0)..).map(range));
        pieces.iter().zip(index..).try_for_each(|(entries, index)| self.save(index, entries))?;
        Ok(self.path(&old))
    }
}

/// How many of `cuts`, which rise, are at or below `key`.
fn piece_of(key: &str, cuts: &[String], kind: Kind) -> usize {
    cuts.partition_point(|cut| kind.order(cut, key) != Some(Ordering::Greater))
}
