//! What became of the rows.

use std::fmt;
use std::ops::AddAssign;

use crate::{Error, Row, Value};

/// Rows by outcome. Each row that reaches a destination is counted exactly once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    /// Added to the destination.
    pub created: u64,
    /// Written over an existing row.
    pub updated: u64,
    /// Already there, and left alone.
    pub unchanged: u64,
    /// Removed from the destination.
    pub deleted: u64,
    /// Left out on purpose.
    pub skipped: u64,
    /// Rejected.
    pub failed: u64,
}

impl Tally {
    /// All rows, whatever their outcome.
    pub fn total(&self) -> u64 {
        self.created + self.updated + self.unchanged + self.deleted + self.skipped + self.failed
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.created += other.created;
        self.updated += other.updated;
        self.unchanged += other.unchanged;
        self.deleted += other.deleted;
        self.skipped += other.skipped;
        self.failed += other.failed;
    }
}

/// A rejected row: which one, and why.
#[derive(Debug, Clone)]
pub struct Failure {
    /// Where the source had it.
    pub position: String,
    /// Its number there.
    pub number: u64,
    /// The row as it reached the destination.
    pub values: Vec<Value>,
    /// Its id, if it has one.
    pub key: Option<String>,
    /// The cause.
    pub error: Error,
}

impl Failure {
    /// The failure of `row`.
    pub fn new(row: Row<'_>, key: Option<String>, error: Error) -> Self {
        let (position, number) = (row.position.to_string(), row.position.number);
        Self { position, number, values: row.values.to_vec(), key, error }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.position)?;
        if let Some(key) = &self.key {
            write!(f, " (id {key})")?;
        }
        write!(f, ": {}", self.error)
    }
}
