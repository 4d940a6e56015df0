//! A note of the rows that a migration adds where the id map's transaction does not reach.
//!
//! Such rows are merged by key before the map commits, so a batch can be repeated. But a row that
//! a killed run added would then look as if it had always been there, and nothing would remove it.
//! So its key is noted before it is written, and stays noted until the map has it.

use foldhash::HashSet;
use indexmap::IndexSet;
use mig_core::{Error, ErrorKind, Result, Value};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::shape::key_text;

const VERSION: u32 = 1;
/// More than two batches hold. Older keys are given up, and their rows pass for someone else's.
const MOST_KEYS: usize = 40_000;

/// Where one migration's [`Claims`] outlive a crash.
pub trait Notebook: Send + Sync {
    /// The text last written, or an empty one.
    fn read(&self) -> Result<String>;

    /// Replaces the text, durably.
    fn write(&self, text: &str) -> Result<()>;
}

type Key = Vec<String>;

#[derive(Serialize, Deserialize)]
struct Note {
    version: u32,
    keys: Vec<Key>,
}

/// The keys of the rows that a migration has added outside the database and may not have mapped.
pub struct Claims {
    notebook: Box<dyn Notebook>,
    stages: Mutex<Stages>,
}

/// How far this run's keys have come on their way into the map.
#[derive(Default)]
struct Stages {
    written: Vec<Key>,
    mapped: Vec<Key>,
    /// These leave the note with its next change.
    done: HashSet<Key>,
}

fn key_of(id: &[Value]) -> Key {
    id.iter().map(Value::to_string).collect()
}

impl Claims {
    /// Claims that are kept in `notebook`. It is not read yet.
    pub fn new(notebook: impl Notebook + 'static) -> Self {
        Self { notebook: Box::new(notebook), stages: Mutex::default() }
    }

    /// Notes those of `ids` that the store does not hold, and then has `write` store the rows. It
    /// is told, as the caller is, which were there before this migration or earlier in the list.
    pub fn cover(
        &self,
        ids: &[&[Value]],
        held: &[bool],
        write: impl FnOnce(&[bool]) -> Result<()>,
    ) -> Result<Vec<bool>> {
        let mut stages = self.stages.lock();
        let mut noted = self.read()?;
        noted.retain(|key| !stages.done.contains(key));
        let (mut ours, mut existed, mut seen) = (Vec::new(), Vec::new(), HashSet::default());
        let mut has_grown = false;
        for (id, is_held) in ids.iter().zip(held) {
            let key = key_of(id);
            has_grown |= !is_held && noted.insert(key.clone());
            let is_ours = noted.contains(&key);
            existed.push(!seen.insert(key_text(id)) || !is_ours);
            ours.extend(is_ours.then_some(key));
        }
        if has_grown {
            let given_up = noted.len().saturating_sub(MOST_KEYS.max(ids.len()));
            self.write(noted.into_iter().skip(given_up))?;
            stages.done.clear();
        }
        let outcome = write(&existed);
        match &outcome {
            Ok(()) => stages.written.extend(ours),
            // Of several rows some may have arrived, but one alone has not.
            Err(error) if error.kind() == ErrorKind::Row && held == [false] => {
                stages.done.extend(ours);
            }
            Err(_) => {}
        }
        outcome.map(|()| existed)
    }

    /// Is told whether the rows written since the last call are in the map's open transaction.
    pub fn after_attempt(&self, are_mapped: bool) {
        let Stages { written, mapped, .. } = &mut *self.stages.lock();
        mapped.extend(written.drain(..).filter(|_| are_mapped));
    }

    /// Is told how the map's transaction has ended.
    pub fn after_transaction(&self, is_committed: bool) {
        let Stages { mapped, done, .. } = &mut *self.stages.lock();
        done.extend(mapped.drain(..).filter(|_| is_committed));
    }

    /// Takes the keys that the map has committed out of the note.
    pub fn settle(&self) -> Result<()> {
        let done = std::mem::take(&mut *self.stages.lock()).done;
        if done.is_empty() {
            return Ok(());
        }
        self.write(self.read()?.into_iter().filter(|key| !done.contains(key)))
    }

    /// The noted ids, with each part as text.
    pub fn ids(&self) -> Result<Vec<Vec<Value>>> {
        Ok(self.read()?.into_iter().map(|key| key.into_iter().map(Value::from).collect()).collect())
    }

    /// Gives up all claims but those to `ids`.
    pub fn keep_only(&self, ids: &[Vec<Value>]) -> Result<()> {
        self.write(ids.iter().map(|id| key_of(id)))
    }

    fn read(&self) -> Result<IndexSet<Key>> {
        let text = self.notebook.read()?;
        match serde_json::from_str(&text) {
            Ok(Note { version: VERSION, keys }) => Ok(keys.into_iter().collect()),
            _ if text.is_empty() => Ok(IndexSet::new()),
            _ => Err(Error::fatal(
                "the note of the rows that an interrupted import added is unreadable",
            )
            .with_hint("finish that import with the version of mig that began it")),
        }
    }

    fn write(&self, keys: impl Iterator<Item = Key>) -> Result<()> {
        let note = Note { version: VERSION, keys: keys.collect() };
        let text = serde_json::to_string(&note).expect("lists of text are JSON");
        self.notebook.write(if note.keys.is_empty() { "" } else { &text })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    impl Notebook for Arc<Mutex<String>> {
        fn read(&self) -> Result<String> {
            Ok(self.lock().clone())
        }

        fn write(&self, text: &str) -> Result<()> {
            *self.lock() = text.into();
            Ok(())
        }
    }

    fn add(claims: &Claims, rows: &[(i64, bool)]) -> Vec<bool> {
        let (ids, held): (Vec<_>, Vec<_>) = rows.iter().map(|it| ([it.0.into()], it.1)).unzip();
        let ids: Vec<&[Value]> = ids.iter().map(|id| &id[..]).collect();
        claims.cover(&ids, &held, |_| Ok(())).unwrap()
    }

    fn noted(claims: &Claims) -> String {
        claims.ids().unwrap().concat().iter().map(Value::to_string).collect()
    }

    #[test]
    fn a_row_is_ours_until_the_map_has_committed_it() {
        let notebook = Arc::new(Mutex::new(String::new()));
        let killed = Claims::new(notebook.clone());
        let rows = [(1, false), (2, true), (3, false), (1, false)];
        assert_eq!(add(&killed, &rows), [false, true, false, true]);

        let claims = Claims::new(notebook.clone());
        assert_eq!(add(&claims, &[(1, true), (2, true)]), [false, true]);
        claims.after_attempt(true);
        add(&claims, &[(4, false)]);
        claims.after_attempt(false);
        claims.after_transaction(true);
        add(&claims, &[(5, false)]);
        claims.after_attempt(true);
        claims.after_transaction(false);
        claims.after_transaction(true);
        claims.settle().unwrap();
        assert_eq!(noted(&claims), "345");
        claims.keep_only(&[]).unwrap();
        assert_eq!(*notebook.lock(), "");
    }

    #[test]
    fn a_refused_row_leaves_its_key_to_others() {
        let claims = Claims::new(Arc::new(Mutex::new(String::new())));
        claims.cover(&[&[7.into()]], &[false], |_| Err(Error::row("refused"))).unwrap_err();
        claims.settle().unwrap();
        assert_eq!(add(&claims, &[(7, true)]), [true]);
    }
}
