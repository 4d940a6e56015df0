//! Sorts any number of byte strings in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::ops::Range;

use itertools::Itertools;
use mig_core::{Error, Result};

const IN_MEMORY: usize = 8 << 20;
const RUNS_PER_MERGE: usize = 32;
const FILE_BUFFER: usize = 32 << 10;

type Records = Box<dyn Iterator<Item = io::Result<Vec<u8>>> + Send>;

/// Gathers records, spilling sorted runs of them to temporary files.
pub struct Sorter {
    bytes: Vec<u8>,
    records: Vec<Range<usize>>,
    limit: usize,
    /// Each run with the number of merges behind it, highest first.
    runs: Vec<(u32, File)>,
}

impl Default for Sorter {
    fn default() -> Self {
        Self { bytes: Vec::new(), records: Vec::new(), limit: IN_MEMORY, runs: Vec::new() }
    }
}

impl Sorter {
    /// Adds a record.
    pub fn push(&mut self, record: &[u8]) -> Result<()> {
        self.records.push(self.bytes.len()..self.bytes.len() + record.len());
        self.bytes.extend_from_slice(record);
        let is_full = self.bytes.len() + size_of_val(self.records.as_slice()) >= self.limit;
        if is_full { self.spill().map_err(spill_error) } else { Ok(()) }
    }

    /// Every record, in the order of their bytes.
    pub fn finish(mut self) -> impl Iterator<Item = Result<Vec<u8>>> + Send {
        self.sort();
        let Self { bytes, records, runs, .. } = self;
        let recent: Records = Box::new(records.into_iter().map(move |at| Ok(bytes[at].to_vec())));
        let runs = runs.into_iter().map(|(_, file)| read_run(file));
        merge(runs.chain([recent]).collect()).map(|record| record.map_err(spill_error))
    }

    fn sort(&mut self) {
        self.records.sort_unstable_by_key(|at| &self.bytes[at.clone()]);
    }

    fn spill(&mut self) -> io::Result<()> {
        self.sort();
        self.runs.push((0, write_run(self.records.drain(..).map(|at| Ok(&self.bytes[at])))?));
        self.bytes.clear();
        // Merging runs of equal length keeps their number logarithmic.
        while let Some(start) = self.runs.len().checked_sub(RUNS_PER_MERGE)
            && let Ok(level) = self.runs[start..].iter().map(|run| run.0).all_equal_value()
        {
            let runs = self.runs.drain(start..).map(|(_, file)| read_run(file)).collect();
            self.runs.push((level + 1, write_run(merge(runs))?));
        }
        Ok(())
    }
}

/// An error sorts first, so that it is met at once.
fn merge(runs: Vec<Records>) -> impl Iterator<Item = io::Result<Vec<u8>>> + Send {
    type Record = io::Result<Vec<u8>>;
    runs.into_iter().kmerge_by(|a: &Record, b: &Record| a.as_ref().ok() < b.as_ref().ok())
}

fn write_run(records: impl Iterator<Item = io::Result<impl AsRef<[u8]>>>) -> io::Result<File> {
    let mut out = BufWriter::with_capacity(FILE_BUFFER, tempfile::tempfile()?);
    for record in records {
        let record = record?;
        out.write_all(&record.as_ref().len().to_ne_bytes())?;
        out.write_all(record.as_ref())?;
    }
    let mut file = out.into_inner()?;
    file.rewind().map(|()| file)
}

fn read_run(file: File) -> Records {
    let mut input = BufReader::with_capacity(FILE_BUFFER, file);
    let mut next = move || {
        if input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut length = [0; size_of::<usize>()];
        input.read_exact(&mut length)?;
        let mut record = vec![0; usize::from_ne_bytes(length)];
        input.read_exact(&mut record).map(|()| Some(record))
    };
    Box::new(std::iter::from_fn(move || next().transpose()))
}

fn spill_error(error: io::Error) -> Error {
    Error::fatal(format!("cannot sort in a temporary file: {error}"))
        .with_hint(format!("make room in {}", std::env::temp_dir().display()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 16, ..Default::default() })]

        #[test]
        fn agrees_with_a_sort_in_memory(
            limit in 1..400_usize,
            mut records in prop::collection::vec(prop::collection::vec(0..3_u8, 0..6), 0..600),
        ) {
            let mut sorter = Sorter { limit, ..Sorter::default() };
            records.iter().for_each(|record| sorter.push(record).unwrap());
            records.sort();
            prop_assert_eq!(sorter.finish().collect::<Result<Vec<_>>>().unwrap(), records);
        }
    }
}
