use mig_core::{Result, Value};
use mig_engine::Sorter;

use crate::codec::{Reader, write_row};

/// Sorts rows by their keys, none of which may be the start of another. Ties keep their order.
#[derive(Default)]
pub struct RowSorter {
    sorter: Sorter,
    record: Vec<u8>,
    count: u64,
}

impl RowSorter {
    /// Adds a row.
    pub fn push(&mut self, key: &[u8], row: &[Value]) -> Result<()> {
        self.count += 1;
        self.record.clear();
        self.record.extend_from_slice(key);
        self.record.extend(self.count.to_be_bytes());
        write_row(row, &mut self.record);
        self.record.extend((key.len() as u32).to_ne_bytes());
        self.sorter.push(&self.record)
    }

    /// Each key with its row, in order.
    pub fn finish(self) -> impl Iterator<Item = Result<(Vec<u8>, Vec<Value>)>> {
        self.sorter.finish().map(|record| {
            let mut record = record?;
            let length = u32::from_ne_bytes(*record.last_chunk().expect("it ends so")) as usize;
            let row = Reader(&record[length + size_of::<u64>()..]).row();
            record.truncate(length);
            Ok((record, row))
        })
    }
}
