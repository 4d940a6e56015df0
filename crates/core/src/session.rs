//! What a process plugin may ask of the destination while a batch is open.

use std::any::Any;
use std::sync::Arc;

use crate::{Result, Text, Value};

/// How much a message matters. The numbers are Drupal's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// Something went wrong.
    Error = 1,
    /// The row arrived, but needs a look.
    Warning = 2,
    /// Worth knowing.
    Notice = 3,
    /// For the record, such as why a row was skipped.
    Informational = 4,
}

/// What an id map knows of a source id.
#[derive(Debug, Clone, PartialEq)]
pub enum Lookup {
    /// The row was imported under this destination id, which has one value for each part.
    Found(Vec<Value>),
    /// The row was seen but has no destination, because it was skipped or failed.
    NoDestination,
    /// The map has no such row, or there is no such migration.
    Missing,
}

/// The outcome of asking for a stub.
#[derive(Debug, Clone, PartialEq)]
pub enum Stub {
    /// The stub's destination id.
    Created(Vec<Value>),
    /// The other migration's pipeline skipped the stub row, perhaps with a message.
    Skipped(Option<String>),
    /// There is no such migration, or its destination has no ids.
    Impossible,
}

/// Why a row is being processed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To save it.
    Import,
    /// To save a placeholder for it. It has nothing but its id.
    Stub,
    /// To learn which lookups and tasks it will need. The result is thrown away.
    Rehearsal,
    /// To show it. Nothing may be written.
    Preview,
    /// To compare it with what was saved. Nothing may be written.
    Verify,
}

impl Purpose {
    /// Text that stands for what only the import could know. A value that holds it is not compared.
    pub const UNKNOWN: &str = "<unknown>";
}

/// What a piece of [`Work`] made.
pub type WorkDone = Arc<dyn Any + Send + Sync>;

/// Slow work for [`Session::task`]. It gives up once its argument says that it is no longer wanted,
/// and leaves nothing behind when its result is dropped.
pub type Work = Box<dyn FnOnce(&dyn Fn() -> bool) -> Result<WorkDone> + Send>;

/// What to do once a row's outcome is committed. It is told whether the row was imported.
pub type AfterCommit = Box<dyn FnOnce(bool) -> Result<()> + Send>;

/// One batch's transaction, shared by the process plugins, the destination and the id map.
///
/// It answers as a run of one row at a time would: a lookup sees every earlier row and stub, even
/// if they are not written yet, and ids are given out in row order.
pub trait Session {
    /// The id of the migration whose row is being processed.
    fn migration(&self) -> &str;

    /// Looks a source id, or its leading parts, up in a migration's id map.
    fn lookup(&mut self, migration: &str, source_id: &[Value]) -> Result<Lookup>;

    /// Makes a placeholder for a row that `migration` has not imported yet.
    fn stub(&mut self, migration: &str, source_id: &[Value]) -> Result<Stub>;

    /// Records a message about the current row.
    fn message(&mut self, level: Level, text: String);

    /// Why the current row is being processed. The methods below matter only to an import.
    fn purpose(&self) -> Purpose {
        Purpose::Preview
    }

    /// Text that tells the current row from the migration's others, in this run and in later ones.
    fn row_name(&self) -> Text {
        Text::default()
    }

    /// Whether an earlier run committed an outcome for the current row.
    fn was_processed_before(&self) -> bool {
        false
    }

    /// The result of `work`, if the row is being imported. A rehearsal starts it in the background,
    /// and however often the row is then processed, work of one `name` is done once.
    fn task(&mut self, _name: String, _work: Work) -> Result<Option<WorkDone>> {
        Ok(None)
    }

    /// Leaves `action` until this processing of the row is committed, which may be never.
    fn after_commit(&mut self, _action: AfterCommit) {}
}
