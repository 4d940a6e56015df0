//! What a process plugin may ask of the destination while a batch is open.

use crate::{Result, Value};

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
}
