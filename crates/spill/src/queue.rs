use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use mig_core::{Result, Value};

use crate::codec::{Reader, write_row};
use crate::failure;

const IN_MEMORY: usize = 8 << 20;
const BLOCK: usize = 256 << 10;

/// Rows in the order in which they came.
#[derive(Default)]
pub struct RowQueue {
    /// The oldest rows.
    front: VecDeque<Vec<Value>>,
    front_weight: usize,
    /// The next ones, as blocks of `file`.
    blocks: VecDeque<Range<u64>>,
    file: Option<File>,
    /// The newest, until they make a block.
    back: Vec<u8>,
}

fn weight(row: &[Value]) -> usize {
    size_of::<Vec<Value>>() + row.iter().map(Value::weight).sum::<usize>()
}

impl RowQueue {
    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.front.is_empty() && self.is_all_in_front()
    }

    fn is_all_in_front(&self) -> bool {
        self.blocks.is_empty() && self.back.is_empty()
    }

    /// Adds a row at the end.
    pub fn push(&mut self, row: Vec<Value>) -> Result<()> {
        if self.front_weight < IN_MEMORY && self.is_all_in_front() {
            self.front_weight += weight(&row);
            self.front.push_back(row);
            return Ok(());
        }
        write_row(&row, &mut self.back);
        if self.back.len() >= BLOCK { self.write_block().map_err(failure) } else { Ok(()) }
    }

    /// The first row.
    pub fn peek(&mut self) -> Result<Option<&[Value]>> {
        if self.front.is_empty() {
            let bytes = match self.blocks.pop_front() {
                Some(block) => self.read_block(block).map_err(failure)?,
                None => std::mem::take(&mut self.back),
            };
            self.front.extend(rows(&bytes));
            self.front_weight = self.front.iter().map(|row| weight(row)).sum();
        }
        Ok(self.front.front().map(Vec::as_slice))
    }

    /// Takes the first row.
    pub fn pop(&mut self) -> Result<Option<Vec<Value>>> {
        self.front_weight -= self.peek()?.map_or(0, weight);
        Ok(self.front.pop_front())
    }

    /// Shows every row to `each`, and keeps them.
    pub fn scan(&self, each: &mut dyn FnMut(&[Value]) -> Result<()>) -> Result<()> {
        self.front.iter().try_for_each(|row| each(row))?;
        for block in &self.blocks {
            rows(&self.read_block(block.clone()).map_err(failure)?)
                .try_for_each(|row| each(&row))?;
        }
        rows(&self.back).try_for_each(|row| each(&row))
    }

    fn write_block(&mut self) -> io::Result<()> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        let file = self.file.insert(file);
        let start = self.blocks.back().map_or(0, |last| last.end);
        file.seek(SeekFrom::Start(start))?;
        file.write_all(&self.back)?;
        self.blocks.push_back(start..start + self.back.len() as u64);
        self.back.clear();
        Ok(())
    }

    fn read_block(&self, block: Range<u64>) -> io::Result<Vec<u8>> {
        let mut file = self.file.as_ref().expect("a block was written to it");
        let mut bytes = vec![0; (block.end - block.start) as usize];
        file.seek(SeekFrom::Start(block.start))?;
        file.read_exact(&mut bytes).map(|()| bytes)
    }
}

fn rows(bytes: &[u8]) -> impl Iterator<Item = Vec<Value>> {
    let mut reader = Reader(bytes);
    std::iter::from_fn(move || (!reader.0.is_empty()).then(|| reader.row()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 8, ..Default::default() })]

        #[test]
        fn agrees_with_a_queue_in_memory(turns in prop::collection::vec((0..150_usize, 0..150_usize), 1..6)) {
            let (mut queue, mut model, mut next) = (RowQueue::default(), VecDeque::new(), 0);
            for (pushes, pops) in turns {
                for _ in 0..pushes {
                    next += 1;
                    queue.push(vec![Value::Int(next), Value::Bytes(vec![0; 100_000])]).unwrap();
                    model.push_back(Value::Int(next));
                }
                let mut seen = Vec::new();
                queue.scan(&mut |row| {
                    seen.push(row[0].clone());
                    Ok(())
                }).unwrap();
                prop_assert_eq!(&model, &seen);
                for _ in 0..pops {
                    prop_assert_eq!(queue.pop().unwrap().map(|row| row[0].clone()), model.pop_front());
                }
            }
        }
    }
}
