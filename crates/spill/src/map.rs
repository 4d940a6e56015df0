use foldhash::HashMap;
use mig_core::{Result, Value};
use rusqlite::{Connection, OptionalExtension};

use crate::codec::{Reader, write_row};
use crate::failure;

const IN_MEMORY: usize = 64 << 20;
/// What the table and the allocator spend on an entry.
const OVERHEAD: usize = 80;

/// A row for each key. What does not fit in memory goes to a temporary SQLite database.
pub struct RowMap {
    memory: HashMap<Box<[u8]>, Box<[u8]>>,
    room: usize,
    overflow: Option<Connection>,
}

impl Default for RowMap {
    fn default() -> Self {
        Self { memory: HashMap::default(), room: IN_MEMORY, overflow: None }
    }
}

impl RowMap {
    /// Sets a key's row, and says whether the key is new.
    pub fn insert(&mut self, key: &[u8], row: &[Value]) -> Result<bool> {
        let mut bytes = Vec::new();
        write_row(row, &mut bytes);
        if let Some(known) = self.memory.get_mut(key) {
            *known = bytes.into();
            return Ok(false);
        } else if self.room > 0 {
            self.room = self.room.saturating_sub(OVERHEAD + key.len() + bytes.len());
            self.memory.insert(key.into(), bytes.into());
            return Ok(true);
        }
        self.insert_on_disk(key, &bytes).map_err(failure)
    }

    fn insert_on_disk(&mut self, key: &[u8], row: &[u8]) -> rusqlite::Result<bool> {
        if self.overflow.is_none() {
            // An empty name is a temporary file.
            self.overflow.insert(Connection::open("")?).execute_batch(
                "PRAGMA journal_mode = OFF; PRAGMA cache_size = -32000; BEGIN;
                 CREATE TABLE map (key BLOB PRIMARY KEY, row BLOB) WITHOUT ROWID",
            )?;
        }
        let db = self.overflow.as_ref().expect("it was just opened");
        let run = |sql| db.prepare_cached(sql)?.execute((key, row));
        let is_new = run("INSERT OR IGNORE INTO map VALUES (?1, ?2)")? == 1;
        if !is_new {
            run("UPDATE map SET row = ?2 WHERE key = ?1")?;
        }
        Ok(is_new)
    }

    /// A key's row.
    pub fn get(&self, key: &[u8]) -> Result<Option<Vec<Value>>> {
        let (known, overflow) = (self.memory.get(key), self.overflow.as_ref());
        let Some(db) = overflow.filter(|_| known.is_none()) else {
            return Ok(known.map(|bytes| Reader(bytes).row()));
        };
        let mut query = db.prepare_cached("SELECT row FROM map WHERE key = ?").map_err(failure)?;
        let found = query.query_row([key], |row| row.get::<_, Vec<u8>>(0)).optional();
        Ok(found.map_err(failure)?.map(|bytes| Reader(&bytes).row()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_row_wins_in_memory_and_on_disk() {
        let mut map = RowMap { room: 1, ..RowMap::default() };
        let news = [(b"a", 1), (b"b", 2), (b"a", 3), (b"b", 4)]
            .map(|(key, number)| map.insert(key, &[number.into()]).unwrap());
        assert_eq!(news, [true, true, false, false]);
        let found = [b"a", b"b", b"c"].map(|key| map.get(key).unwrap());
        assert_eq!(found, [Some(vec![3.into()]), Some(vec![4.into()]), None]);
    }
}
