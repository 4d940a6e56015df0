//! Deletes the target's rows whose keys have left the source, in flat memory.

use mig_core::{Error, Result, Value};
use mig_engine::Sorter;
use mig_sql::{Closing, Endpoint, Load, Loader, Scan, Table, TableColumn};
use xxhash_rust::xxh3::xxh3_128;

use crate::Copier;
use crate::plan::Task;

const DIGEST: usize = 16;
const KEYS_PER_DELETE: usize = 5000;

impl Copier {
    /// Returns how many rows it deleted.
    pub(crate) fn delete_missing(&self, task: &Task) -> Result<u64> {
        let target = self.target.require(&task.load.table.name)?.project(&task.load.key)?;
        let columns = task.key_indexes().into_iter().map(|at| task.scan.table.columns[at].clone());
        let table = Table { columns: columns.collect(), ..task.scan.table.clone() };
        // A row that --where leaves out has not vanished.
        let scan = Scan { table, filter: None, ..task.scan.clone() };
        let (present, rows) =
            self.sorted_keys(self.source.as_ref(), &scan, &target.columns, false)?;
        let columns = target.columns.clone();
        let (held, target_rows) = self.sorted_keys(
            self.target.as_ref(),
            &Scan { table: target, ..Scan::default() },
            &columns,
            true,
        )?;
        if rows == 0 && target_rows > 0 {
            let error =
                Error::fatal("the source is empty, so --delete-missing would delete every row");
            return Err(error.with_hint("if that is right, use --mode truncate"));
        }
        let mut loader =
            self.target.load(&Load { fingerprint: String::new(), ..task.load.clone() })?;
        let deleted = self.delete_absent(&mut *loader, present, held, &columns);
        if deleted.is_err() {
            // The error that matters is the one that is returned.
            let _ = loader.rollback();
        }
        let closed = loader.finish(Closing::Publish);
        deleted.and_then(|deleted| closed.map(|()| deleted))
    }

    /// The digest of each key as the target would store it, followed by the key if it `is_target`.
    fn sorted_keys(
        &self,
        store: &dyn Endpoint,
        scan: &Scan,
        columns: &[TableColumn],
        is_target: bool,
    ) -> Result<(Sorter, u64)> {
        let (mut sorter, mut record, mut rows) = (Sorter::default(), Vec::new(), 0);
        self.engine.read_all(store.read(scan)?, !is_target, |mut batch| {
            rows += batch.len() as u64;
            for index in 0..batch.len() {
                if let Some(fault) = batch.fault(index) {
                    return Err(Error::fatal(format!(
                        "nothing is deleted, as {} is bad: {fault}",
                        batch.row(index).position
                    )));
                }
                let key = batch.values_mut(index);
                self.fit_key(key, columns);
                record.clear();
                key.iter().for_each(|part| part.write_canonical(&mut record));
                let digest = xxh3_128(&record).to_be_bytes();
                record.splice(.., digest);
                if is_target {
                    key.iter().for_each(|part| pack(part, &mut record));
                }
                // A row without a key cannot be asked for, and no copy wrote it.
                if !key.iter().any(Value::is_null) {
                    sorter.push(&record)?;
                }
            }
            Ok(())
        })?;
        Ok((sorter, rows))
    }

    fn fit_key(&self, key: &mut [Value], columns: &[TableColumn]) {
        for (part, column) in key.iter_mut().zip(columns) {
            // What does not fit stays as it is, and matches only its like.
            let _ = self.target.fit(part, column);
        }
    }

    fn delete_absent(
        &self,
        loader: &mut dyn Loader,
        present: Sorter,
        held: Sorter,
        columns: &[TableColumn],
    ) -> Result<u64> {
        let (mut present, mut keys, mut deleted) = (present.finish(), Vec::new(), 0);
        let mut next = present.next().transpose()?;
        loader.begin()?;
        for record in held.finish() {
            let record = record?;
            let (digest, mut packed) = record.split_at(DIGEST);
            while next.as_deref().is_some_and(|it| it < digest) {
                next = present.next().transpose()?;
            }
            if next.as_deref() != Some(digest) {
                let start = keys.len();
                keys.extend(std::iter::from_fn(|| unpack(&mut packed)));
                self.fit_key(&mut keys[start..], columns);
            }
            if keys.len() >= KEYS_PER_DELETE {
                deleted += loader.delete(&std::mem::take(&mut keys))?;
            }
        }
        if !keys.is_empty() {
            deleted += loader.delete(&keys)?;
        }
        loader.commit("{}").map(|()| deleted)
    }
}

/// Writes a part of a key so that fitting what [`unpack`] gives restores it.
fn pack(part: &Value, out: &mut Vec<u8>) {
    let (tag, bytes) = match part {
        Value::Int(number) => (b'i', number.to_be_bytes().into()),
        Value::Float(number) => (b'f', number.to_be_bytes().into()),
        Value::Bytes(bytes) => (b'b', bytes.clone()),
        other => (b't', other.to_string().into_bytes()),
    };
    out.push(tag);
    out.extend((bytes.len() as u32).to_be_bytes());
    out.extend(bytes);
}

fn unpack(packed: &mut &[u8]) -> Option<Value> {
    let [tag, length @ ..] = *packed.split_off(..5)?.first_chunk::<5>()?;
    let bytes = packed.split_off(..u32::from_be_bytes(length) as usize)?;
    Some(match tag {
        b'i' => Value::Int(i64::from_be_bytes(*bytes.first_chunk()?)),
        b'f' => Value::Float(f64::from_be_bytes(*bytes.first_chunk()?)),
        b'b' => Value::Bytes(bytes.to_vec()),
        _ => str::from_utf8(bytes).ok()?.into(),
    })
}
