//! The documents of a collection or a file, in waves with a place to stop after each.

use std::collections::BTreeSet;
use std::sync::Arc;

use mig_core::{Error, Result, Source};
use mig_driver_solr::{Cursor, Documents, Extract, SLICE_KEYS, Selection, Slicer};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::file::{DocumentFile, FileWave, Records};
use crate::{Options, Place};

/// The slices between two checkpoints, when nothing slows the copy.
const WAVE_SLICES: u64 = 8;
/// Fewer documents than this are not worth a request of their own.
const SMALLEST_SLICE: u64 = 5_000;
/// Under a rate limit, a slice lasts this long. An answer is never left waiting much longer.
const PACED_SLICE_SECONDS: u64 = 2;

pub(crate) enum Input {
    Solr(Vec<Arc<Extract>>),
    File(DocumentFile),
}

/// How far a copy has come.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Position {
    pub cursor: Cursor,
    pub copied: u64,
    pub rejected: u64,
}

impl Position {
    pub fn read(&self) -> u64 {
        self.copied + self.rejected
    }
}

impl Input {
    /// `key` is the field by which a file's children are told from other objects.
    pub fn open(place: &Place, selection: &Selection, key: &str) -> Result<Self> {
        match place {
            Place::Solr(location) => Ok(Self::Solr(
                Extract::open_all(location, selection)?.into_iter().map(Arc::new).collect(),
            )),
            Place::File(_) if !selection.filters.is_empty() => {
                Err(Error::config("a query needs a Solr collection to run on, not a file"))
            }
            Place::File(path) => DocumentFile::open(path, key).map(Self::File),
        }
    }

    pub fn extracts(&self) -> &[Arc<Extract>] {
        match self {
            Self::Solr(extracts) => extracts,
            Self::File(_) => &[],
        }
    }

    /// The fields that its documents have.
    pub fn fields(&self) -> BTreeSet<&String> {
        match self {
            Self::Solr(extracts) => extracts.iter().flat_map(|it| &it.contents.fields).collect(),
            Self::File(file) => file.fields.iter().collect(),
        }
    }

    /// How many documents it has at most.
    pub fn documents(&self) -> u64 {
        match self {
            Self::Solr(extracts) => extracts.iter().map(|it| it.contents.documents()).sum(),
            Self::File(file) => file.documents,
        }
    }

    /// Its documents from `position` on, of which `readers` slices are read at once.
    pub fn waves(
        &self,
        name: &Place,
        position: &Position,
        readers: usize,
        options: &Options,
    ) -> Result<Waves> {
        let (step, slices, readers) = match options.max_rate {
            Some(rate) => (rate.get().saturating_mul(PACED_SLICE_SECONDS).min(SLICE_KEYS), 1, 1),
            None => {
                let even =
                    self.documents().div_ceil(readers as u64).clamp(SMALLEST_SLICE, SLICE_KEYS);
                (even, WAVE_SLICES.max(2 * readers as u64), readers)
            }
        };
        let supply = match self {
            Self::Solr(extracts) => {
                Supply::Solr(Arc::new(Slicer::new(extracts, step, position.cursor.clone()).into()))
            }
            Self::File(file) => {
                let mut records = Records::open(&file.path)?;
                (0..position.read()).try_for_each(|_| records.next().map(drop))?;
                Supply::File(Arc::new(records.into()))
            }
        };
        let total = self.documents().div_ceil(options.stage.map_or(1, |it| it.shards().into()));
        Ok(Waves { name: name.to_string(), supply, step, slices, readers, total })
    }
}

enum Supply {
    Solr(Arc<Mutex<Slicer>>),
    File(Arc<Mutex<Records>>),
}

pub(crate) struct Waves {
    name: String,
    supply: Supply,
    step: u64,
    /// How many slices make a wave.
    pub slices: u64,
    readers: usize,
    total: u64,
}

impl Waves {
    /// Whether nothing is left after the waves so far, which gave `read` documents.
    pub fn is_done(&self, read: u64) -> bool {
        match &self.supply {
            Supply::Solr(slicer) => slicer.lock().is_done(),
            Supply::File(_) => read >= self.total,
        }
    }

    /// Where the waves so far end.
    pub fn cursor(&self) -> Cursor {
        match &self.supply {
            Supply::Solr(slicer) => slicer.lock().cursor().clone(),
            Supply::File(_) => Cursor::default(),
        }
    }

    /// The next wave. It must be read whole before another is asked for.
    pub fn next(&self, read: u64) -> Arc<dyn Source> {
        match &self.supply {
            Supply::Solr(slicer) => {
                let (slicer, mut slices) = (slicer.clone(), 0..self.slices);
                let mut documents = Documents::new(&self.name, move || match slices.next() {
                    Some(_) => slicer.lock().advance(),
                    None => Ok(None),
                });
                (documents.readers, documents.before, documents.total) =
                    (self.readers, read, self.total);
                Arc::new(documents)
            }
            Supply::File(records) => {
                let count = self.step.saturating_mul(self.slices).min(self.total - read);
                Arc::new(FileWave { name: self.name.clone(), records: records.clone(), count })
            }
        }
    }
}
