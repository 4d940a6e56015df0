//! Compares two sets of rows by their content, in any order and in flat memory.
//!
//! The first pass only adds up row digests, in buckets chosen by the key. If some sums differ, a
//! second pass sorts the digests of just those buckets on disk, to name the keys and columns.

use std::cmp::Ordering;
use std::thread;

use mig_core::{Error, Reader, Result, Tally, Text, Value};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::{Engine, Event, Sorter};

const BUCKETS: usize = 1 << 14;
/// A record starts with this much of its key, so that differences come roughly in key order.
const KEY_START: usize = 16;
const KEY_END: usize = KEY_START + 16;
const ROW_END: usize = KEY_END + 16;
const SHOWN_KEY_PARTS: usize = 8;

/// One of the two sets of rows. It may be read twice.
pub trait Side: Sync {
    /// Starts a pass. Both sides give the same columns in the same order.
    fn open(&self) -> Result<Box<dyn Reader>>;

    /// Brings a row's values to the types in which both sides are compared.
    fn normalise(&self, _values: &mut [Value]) {}
}

/// What to compare.
pub struct Comparison<'a> {
    /// The name in progress events.
    pub name: &'a str,
    /// The names of the columns.
    pub columns: &'a [Text],
    /// The indexes of those that identify a row. With none, a row is its own key.
    pub key: &'a [usize],
    /// The rows that should be there.
    pub source: &'a dyn Side,
    /// The rows that are.
    pub target: &'a dyn Side,
}

/// One row that is not the same on both sides.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    /// Its key, as `id=7`.
    pub key: String,
    /// How it differs.
    pub kind: Mismatch,
}

/// How a row differs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mismatch {
    /// Only the source has it.
    Missing,
    /// Only the target has it.
    Extra,
    /// These columns hold other values.
    Changed(Vec<Text>),
}

/// A key for people: `id=7, code="a"`.
pub fn key_text<'a>(parts: impl IntoIterator<Item = (&'a str, &'a Value)>) -> String {
    let parts = parts.into_iter().take(SHOWN_KEY_PARTS);
    parts.map(|(name, value)| format!("{name}={}", value.brief())).collect::<Vec<_>>().join(", ")
}

/// A row's canonical bytes, and those of its key.
#[derive(Default)]
struct Canonical {
    row: Vec<u8>,
    key: Vec<u8>,
}

impl Engine {
    /// Calls `each` with every difference, and returns how many rows the source and target have.
    pub fn compare(
        &self,
        comparison: &Comparison<'_>,
        each: &mut dyn FnMut(Difference) -> Result<()>,
    ) -> Result<[u64; 2]> {
        let start = || vec![0_u128; BUCKETS];
        let [source, target] = self.both_sides(comparison, start, |sums, row, _| {
            let sum = &mut sums[bucket(&row.key)];
            *sum = sum.wrapping_add(xxh3_128(&row.row));
            Ok(())
        })?;
        if source.1 == target.1 {
            return Ok([source.0, target.0]);
        }
        let sorted = self.both_sides(comparison, Sorter::default, |sorter, row, values| {
            let bucket = bucket(&row.key);
            let agrees = source.1[bucket] == target.1[bucket];
            if agrees { Ok(()) } else { sorter.push(&comparison.record(row, values)) }
        })?;
        let [(source_rows, source), (target_rows, target)] = sorted;
        comparison.merge(source.finish(), target.finish(), each)?;
        Ok([source_rows, target_rows])
    }

    /// Reads both sides at once, and returns each one's row count and state.
    fn both_sides<S: Send>(
        &self,
        comparison: &Comparison<'_>,
        start: impl Fn() -> S + Sync,
        add: impl Fn(&mut S, &Canonical, &[Value]) -> Result<()> + Sync,
    ) -> Result<[(u64, S); 2]> {
        let pass = |side: &dyn Side, is_source: bool| -> Result<_> {
            let (mut state, mut canonical, mut tally) =
                (start(), Canonical::default(), Tally::default());
            self.read_all(side.open()?, is_source, |mut batch| {
                for index in 0..batch.len() {
                    if let Some(fault) = batch.fault(index) {
                        let position = batch.row(index).position;
                        return Err(Error::fatal(format!("cannot compare {position}: {fault}")));
                    }
                    let values = batch.values_mut(index);
                    side.normalise(values);
                    comparison.encode(values, &mut canonical);
                    add(&mut state, &canonical, values)?;
                }
                tally.unchanged += batch.len() as u64;
                if is_source {
                    self.emit(Event::Progress {
                        plan: comparison.name,
                        tally,
                        share: batch.progress,
                    });
                }
                Ok(())
            })?;
            Ok((tally.total(), state))
        };
        thread::scope(|scope| {
            let target = scope.spawn(|| pass(comparison.target, false));
            let source = pass(comparison.source, true);
            let target = target.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            Ok([source?, target?])
        })
    }
}

fn bucket(key: &[u8]) -> usize {
    xxh3_64(key) as usize % BUCKETS
}

impl Comparison<'_> {
    fn encode(&self, values: &[Value], into: &mut Canonical) {
        into.row.clear();
        into.key.clear();
        values.iter().for_each(|value| value.write_canonical(&mut into.row));
        match self.key {
            [] => into.key.extend_from_slice(&into.row),
            key => key.iter().for_each(|&index| values[index].write_canonical(&mut into.key)),
        }
    }

    /// The key's start and digest, the row's digest, a short digest of each column, and key text.
    fn record(&self, canonical: &Canonical, values: &[Value]) -> Vec<u8> {
        let mut record: Vec<_> = canonical.key.iter().copied().take(KEY_START).collect();
        record.resize(KEY_START, 0);
        record.extend(xxh3_128(&canonical.key).to_be_bytes());
        record.extend(xxh3_128(&canonical.row).to_be_bytes());
        let mut cell = Vec::new();
        for value in values {
            cell.clear();
            value.write_canonical(&mut cell);
            record.extend((xxh3_64(&cell) as u32).to_be_bytes());
        }
        let shown =
            (0..values.len()).filter(|index| self.key.is_empty() || self.key.contains(index));
        let text = key_text(shown.map(|index| (self.columns[index].as_str(), &values[index])));
        record.extend(text.as_bytes());
        record
    }

    fn merge(
        &self,
        mut source: impl Iterator<Item = Result<Vec<u8>>>,
        mut target: impl Iterator<Item = Result<Vec<u8>>>,
        each: &mut dyn FnMut(Difference) -> Result<()>,
    ) -> Result<()> {
        let cells = ROW_END..ROW_END + 4 * self.columns.len();
        let (mut left, mut right) = (source.next().transpose()?, target.next().transpose()?);
        loop {
            let (order, record, kind) = match (&left, &right) {
                (None, None) => return Ok(()),
                (Some(a), Some(b)) if a[..ROW_END] == b[..ROW_END] => (Ordering::Equal, a, None),
                (Some(a), Some(b)) if a[..KEY_END] == b[..KEY_END] => {
                    let pairs = a[cells.clone()].chunks(4).zip(b[cells.clone()].chunks(4));
                    let changed = pairs.zip(self.columns).filter(|((a, b), _)| a != b);
                    let names = changed.map(|(_, name)| name.clone()).collect();
                    (Ordering::Equal, a, Some(Mismatch::Changed(names)))
                }
                (Some(a), Some(b)) if a > b => (Ordering::Greater, b, Some(Mismatch::Extra)),
                (Some(a), _) => (Ordering::Less, a, Some(Mismatch::Missing)),
                (None, Some(b)) => (Ordering::Greater, b, Some(Mismatch::Extra)),
            };
            if let Some(kind) = kind {
                each(Difference {
                    key: String::from_utf8_lossy(&record[cells.end..]).into(),
                    kind,
                })?;
            }
            if order.is_le() {
                left = source.next().transpose()?;
            }
            if order.is_ge() {
                right = target.next().transpose()?;
            }
        }
    }
}
