use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};

use foldhash::HashMap;
use itertools::Itertools;
use mig_core::Result;

use crate::failure;

/// The most that a hash table of 2^18 slots holds without growing.
const IN_MEMORY: usize = 229_376;
const KEYS_PER_FILTER_WORD: usize = 5;
const MOST_FILTER_WORDS: usize = 1 << 20;
const KEYS_PER_BLOCK: usize = 128;
const RUNS_PER_MERGE: usize = 4;
const FILE_BUFFER: usize = 64 << 10;

/// `N` bytes for each key, where the keys are hashes and so evenly spread.
///
/// Recent keys are in a hash table. Older ones go to sorted temporary files, each behind a Bloom
/// filter that answers nearly every miss without a read.
pub struct DigestMap<const N: usize> {
    recent: HashMap<Key, [u8; N]>,
    recent_limit: usize,
    /// Oldest first.
    runs: Vec<Run<N>>,
}

type Key = [u8; 16];
type Entry<const N: usize> = (Key, [u8; N]);

impl<const N: usize> Default for DigestMap<N> {
    fn default() -> Self {
        Self { recent: HashMap::default(), recent_limit: IN_MEMORY, runs: Vec::new() }
    }
}

impl<const N: usize> DigestMap<N> {
    /// Sets a key's bytes.
    pub fn insert(&mut self, key: Key, value: [u8; N]) -> Result<()> {
        self.recent.insert(key, value);
        if self.recent.len() < self.recent_limit { Ok(()) } else { self.spill().map_err(failure) }
    }

    /// The bytes that were last set for a key.
    pub fn get(&mut self, key: Key) -> Result<Option<[u8; N]>> {
        if let Some(value) = self.recent.get(&key) {
            return Ok(Some(*value));
        }
        let found = self.runs.iter_mut().rev().find_map(|run| run.get(key).transpose());
        found.transpose().map_err(failure)
    }

    fn spill(&mut self) -> io::Result<()> {
        let entries = self.recent.drain().sorted_unstable_by_key(|it| u128::from_be_bytes(it.0));
        self.runs.push(Run::write(0, entries.len(), entries.map(Ok))?);
        // Merging runs of one level keeps their number logarithmic.
        while let Some(start) = self.runs.len().checked_sub(RUNS_PER_MERGE)
            && let Ok(level) = self.runs[start..].iter().map(|run| run.level).all_equal_value()
        {
            let length = self.runs[start..].iter().map(|run| run.length).sum();
            let mut merged: Box<dyn Iterator<Item = _>> = Box::new(std::iter::empty());
            let key = |entry: &io::Result<Entry<N>>| {
                entry.as_ref().ok().map(|it| u128::from_be_bytes(it.0))
            };
            for run in self.runs.drain(start..) {
                // Of two entries for one key, the newer stays.
                let both = run.read()?.merge_join_by(merged, move |a, b| key(a).cmp(&key(b)));
                merged = Box::new(both.map(|it| it.reduce(|newer, _| newer)));
            }
            self.runs.push(Run::write(level + 1, length, merged)?);
        }
        Ok(())
    }
}

/// Sorted entries in a file.
struct Run<const N: usize> {
    file: File,
    /// How many merges are behind it.
    level: u32,
    length: usize,
    block_starts: Vec<Key>,
    filter: Vec<u64>,
}

/// A key's own bits choose a word of the filter, and six bits in it.
fn filter_bits(key: Key, words: usize) -> (usize, u64) {
    let key = u128::from_be_bytes(key);
    let word = ((key >> 64) * words as u128) >> 64;
    (word as usize, (0..6).fold(0, |bits, turn| bits | 1 << ((key >> (turn * 6)) & 63)))
}

impl<const N: usize> Run<N> {
    const ENTRY: usize = size_of::<Key>() + N;

    fn write(
        level: u32,
        most: usize,
        entries: impl Iterator<Item = io::Result<Entry<N>>>,
    ) -> io::Result<Self> {
        let mut out = BufWriter::with_capacity(FILE_BUFFER, tempfile::tempfile()?);
        let mut filter = vec![0; most.div_ceil(KEYS_PER_FILTER_WORD).min(MOST_FILTER_WORDS)];
        let (mut length, mut block_starts) = (0, Vec::new());
        for entry in entries {
            let (key, value) = entry?;
            let (word, bits) = filter_bits(key, filter.len());
            filter[word] |= bits;
            block_starts.extend((length % KEYS_PER_BLOCK == 0).then_some(key));
            out.write_all(&key)?;
            out.write_all(&value)?;
            length += 1;
        }
        Ok(Self { file: out.into_inner()?, level, length, block_starts, filter })
    }

    fn read(mut self) -> io::Result<impl Iterator<Item = io::Result<Entry<N>>>> {
        self.file.rewind()?;
        let mut input = BufReader::with_capacity(FILE_BUFFER, self.file);
        Ok((0..self.length).map(move |_| {
            let (mut key, mut value) = (Key::default(), [0; N]);
            input.read_exact(&mut key)?;
            input.read_exact(&mut value).map(|()| (key, value))
        }))
    }

    fn get(&mut self, key: Key) -> io::Result<Option<[u8; N]>> {
        let (word, bits) = filter_bits(key, self.filter.len());
        if self.filter[word] & bits != bits {
            return Ok(None);
        }
        let block = self.block_starts.partition_point(|start| *start <= key).saturating_sub(1);
        let first = block * KEYS_PER_BLOCK;
        let mut bytes = vec![0; KEYS_PER_BLOCK.min(self.length - first) * Self::ENTRY];
        self.file.seek(SeekFrom::Start((first * Self::ENTRY) as u64))?;
        self.file.read_exact(&mut bytes)?;
        let found = bytes.chunks(Self::ENTRY).find(|entry| entry.first_chunk() == Some(&key));
        Ok(found.and_then(|entry| entry.last_chunk().copied()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 16, ..Default::default() })]

        #[test]
        fn agrees_with_a_map_in_memory(
            recent_limit in 1..400_usize,
            entries in prop::collection::vec((0..3000_u128, any::<[u8; 2]>()), 0..4000),
        ) {
            let mut map = DigestMap { recent_limit, ..DigestMap::default() };
            let mut model = HashMap::default();
            for (number, value) in entries {
                let key = number.wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835).to_be_bytes();
                prop_assert_eq!(map.get(key).unwrap(), model.insert(key, value));
                map.insert(key, value).unwrap();
            }
        }
    }
}
