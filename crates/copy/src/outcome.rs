//! What a copy did.

use std::time::Duration;

use mig_core::{Ending, Error, Tally};

use crate::Verified;

/// The outcome for one table.
#[derive(Debug, Clone)]
pub struct Copied {
    /// Its name in the target.
    pub table: String,
    /// The rows that are committed or rejected, those of interrupted runs included.
    pub tally: Tally,
    /// How many of them an interrupted run had dealt with.
    pub resumed: u64,
    /// How its copy ended.
    pub ending: Ending,
    /// Why, if it failed.
    pub error: Option<Error>,
    /// How long it took.
    pub elapsed: Duration,
    /// Whether the copy made the table.
    pub is_new: bool,
}

/// The outcome of a command.
#[derive(Debug, Clone, Default)]
pub struct Summary {
    /// Each table that was begun, in the order of the plan.
    pub tables: Vec<Copied>,
    /// Each table that was compared.
    pub verified: Vec<Verified>,
    /// What the source has and the new tables lack, each as a phrase.
    pub left_behind: Vec<String>,
    /// What went wrong in the closing work, such as orphan rows.
    pub problems: Vec<Error>,
    /// Whether it was asked to stop before the end.
    pub stopped: bool,
}

impl Summary {
    /// Whether everything arrived.
    pub fn is_clean(&self) -> bool {
        let arrived = |it: &Copied| it.ending == Ending::Complete && it.tally.failed == 0;
        self.tables.iter().all(arrived)
            && self.verified.iter().all(Verified::is_equal)
            && self.problems.is_empty()
            && !self.stopped
    }
}
