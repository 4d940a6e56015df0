//! Writes documents to a file, one a line.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mig_core::{
    Destination, Ending, Error, Failure, Result, Row, Rows, Schema, Tally, Value, Writer, Written,
};
use mig_driver_solr::{Changes, Purpose, Shaper};
use mig_fetch_file::PartFile;
use parking_lot::Mutex;

use super::manifest::{Manifest, Measure};
use crate::input::Position;

/// How much text is gathered for one write.
const CHUNK_BYTES: usize = 256 << 10;

/// A dump in the making. Its clones are the destinations of one plan after another.
#[derive(Clone)]
pub(crate) struct Dump(Arc<Mutex<Open>>);

struct Open {
    path: PathBuf,
    file: PartFile,
    measure: Measure,
    shaper: Shaper,
}

impl Dump {
    /// Goes on with an interrupted dump of the same job, if there is one, and says from where.
    pub fn open(path: &Path, job: &str, changes: Changes) -> Result<(Self, Position)> {
        let mut file = PartFile::lock(path)?;
        let position = file.resume::<Position>(job)?;
        let measure = match position {
            Some(_) => Measure::of(file.part())?,
            None => Measure::default(),
        };
        let open =
            Open { path: path.into(), file, measure, shaper: Shaper::new(changes, Purpose::File) };
        Ok((Self(Arc::new(open.into())), position.unwrap_or_default()))
    }

    pub fn checkpoint(&self, job: &str, position: &Position) -> Result<()> {
        self.0.lock().file.checkpoint(job, position)
    }

    /// Puts the dump in its place, and then its manifest. The old one must not outlive the old dump.
    pub fn publish(self) -> Result<()> {
        let open = Arc::into_inner(self.0).map(Mutex::into_inner);
        let Open { path, file, measure, .. } = open.expect("every plan has ended");
        if Manifest::path(&path).exists() {
            std::fs::remove_file(Manifest::path(&path))?;
        }
        file.finish()?;
        measure.finish().save(&path)
    }
}

impl Destination for Dump {
    fn open(self: Box<Self>, _: &Arc<Schema>) -> Result<Box<dyn Writer>> {
        Ok(self)
    }
}

impl Writer for Dump {
    fn write(&mut self, rows: Rows<'_>) -> Result<Written> {
        let Open { file, measure, shaper, .. } = &mut *self.0.lock();
        let (mut written, mut text) = (Written::default(), String::with_capacity(2 * CHUNK_BYTES));
        for (index, row) in rows.iter().enumerate() {
            let Value::Json(document) = &row.values[0] else {
                unreachable!("Solr gives documents")
            };
            match shaper.shape(document) {
                Ok(shaped) => {
                    text.extend([shaped.document.as_str(), "\n"]);
                    written.tally += Tally { created: 1, ..Tally::default() };
                }
                Err(cause) => written.fail(Failure::new(row, None, cause)),
            }
            if text.len() >= CHUNK_BYTES || index + 1 == rows.len() {
                measure.add(text.as_bytes());
                file.write_all(text.as_bytes())?;
                text.clear();
            }
        }
        Ok(written)
    }

    fn reject(&mut self, row: Row<'_>, cause: Error) -> Result<Written> {
        Ok(Failure::new(row, None, cause).into())
    }

    fn finish(self: Box<Self>, _: Ending) -> Result<()> {
        Ok(())
    }
}
