//! The ids that a run has seen, in bounded memory.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};

use foldhash::HashSet;
use itertools::Itertools;
use mig_core::{Error, Result};

use crate::IdHash;

/// The most that a hash table of 2^18 slots holds without growing.
const IN_MEMORY: usize = 229_376;
const FILTER_WORDS: usize = 1 << 21;
const IDS_PER_BLOCK: usize = 256;
const RUNS_PER_MERGE: usize = 4;

/// A set of ids that takes about 20 MB however many there are.
///
/// Recent ids are in a hash table. Older ones go to sorted temporary files, behind a Bloom filter
/// that answers nearly every miss without a read.
pub struct IdSet {
    recent: HashSet<u128>,
    recent_limit: usize,
    filter: Vec<u64>,
    runs: Vec<Run>,
}

impl Default for IdSet {
    fn default() -> Self {
        Self { recent: HashSet::default(), recent_limit: IN_MEMORY, filter: vec![], runs: vec![] }
    }
}

impl IdSet {
    /// Adds an id, and says whether it is new.
    pub fn insert(&mut self, hash: IdHash) -> Result<bool> {
        let id = hash.short();
        if self.is_spilled(id).map_err(spill_error)? || !self.recent.insert(id) {
            return Ok(false);
        }
        if self.recent.len() >= self.recent_limit {
            self.spill().map_err(spill_error)?;
        }
        Ok(true)
    }

    /// Whether the id was added.
    pub fn contains(&mut self, hash: IdHash) -> Result<bool> {
        let id = hash.short();
        Ok(self.recent.contains(&id) || self.is_spilled(id).map_err(spill_error)?)
    }

    fn is_spilled(&mut self, id: u128) -> io::Result<bool> {
        let (word, bits) = filter_bits(id);
        if self.filter.get(word).is_some_and(|word| word & bits == bits) {
            for run in &mut self.runs {
                if run.contains(id)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn spill(&mut self) -> io::Result<()> {
        self.filter.resize(FILTER_WORDS, 0);
        let ids = self.recent.drain().sorted_unstable().inspect(|&id| {
            let (word, bits) = filter_bits(id);
            self.filter[word] |= bits;
        });
        self.runs.push(Run::write(ids.map(Ok))?);
        // Merging runs of equal length keeps their number logarithmic.
        while let Some(start) = self.runs.len().checked_sub(RUNS_PER_MERGE)
            && self.runs[start..].iter().map(|run| run.length).all_equal()
        {
            let readers: Vec<_> = self.runs.drain(start..).map(Run::read).try_collect()?;
            let in_order =
                |a: &io::Result<u128>, b: &io::Result<u128>| a.as_ref().ok() < b.as_ref().ok();
            self.runs.push(Run::write(readers.into_iter().kmerge_by(in_order))?);
        }
        Ok(())
    }
}

/// The ids are hashes already, so their own bits choose the filter's word and six bits in it.
fn filter_bits(id: u128) -> (usize, u64) {
    let word = (id >> (128 - FILTER_WORDS.ilog2())) as usize;
    (word, (0..6).fold(0, |bits, turn| bits | 1 << ((id >> (turn * 6)) & 63)))
}

fn spill_error(error: io::Error) -> Error {
    Error::fatal(format!("cannot keep the ids seen so far in a temporary file: {error}"))
        .with_hint(format!("make room in {}", std::env::temp_dir().display()))
}

/// Sorted ids in a file, and the first of each block.
struct Run {
    file: File,
    length: usize,
    block_starts: Vec<u128>,
}

impl Run {
    fn write(ids: impl Iterator<Item = io::Result<u128>>) -> io::Result<Self> {
        let mut out = BufWriter::with_capacity(1 << 16, tempfile::tempfile()?);
        let (mut length, mut block_starts) = (0, Vec::new());
        for id in ids {
            let id = id?;
            if length % IDS_PER_BLOCK == 0 {
                block_starts.push(id);
            }
            out.write_all(&id.to_be_bytes())?;
            length += 1;
        }
        Ok(Self { file: out.into_inner()?, length, block_starts })
    }

    fn read(mut self) -> io::Result<impl Iterator<Item = io::Result<u128>>> {
        self.file.rewind()?;
        let mut input = BufReader::with_capacity(1 << 16, self.file);
        let mut id = [0; 16];
        Ok((0..self.length)
            .map(move |_| input.read_exact(&mut id).map(|()| u128::from_be_bytes(id))))
    }

    fn contains(&mut self, id: u128) -> io::Result<bool> {
        let Some(block) = self.block_starts.partition_point(|&start| start <= id).checked_sub(1)
        else {
            return Ok(false);
        };
        let first = block * IDS_PER_BLOCK;
        let mut ids = [[0; 16]; IDS_PER_BLOCK];
        let ids = &mut ids[..IDS_PER_BLOCK.min(self.length - first)];
        self.file.seek(SeekFrom::Start(first as u64 * 16))?;
        self.file.read_exact(ids.as_flattened_mut())?;
        Ok(ids.binary_search(&id.to_be_bytes()).is_ok())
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
        fn agrees_with_a_set_in_memory(
            recent_limit in 1..400_usize,
            numbers in prop::collection::vec(0..3000_u16, 0..4000),
        ) {
            let mut set = IdSet { recent_limit, ..IdSet::default() };
            let mut model = HashSet::default();
            for number in numbers {
                let hash = IdHash::digest(&number.to_le_bytes());
                prop_assert_eq!(set.contains(hash).unwrap(), model.contains(&number));
                prop_assert_eq!(set.insert(hash).unwrap(), model.insert(number));
            }
        }
    }
}
