use std::time::Duration;

use mig_core::{Ending, Error, Failure, Tally};

/// Something that a progress bar, a log or a UI may want to show.
#[derive(Debug, Clone, Copy)]
pub enum Event<'a> {
    /// Every node of the plan is open.
    Started {
        /// The plan's name.
        plan: &'a str,
    },
    /// A batch was written.
    Progress {
        /// The plan's name.
        plan: &'a str,
        /// The rows so far.
        tally: Tally,
        /// The share of the source that is done, from 0 to 1, if that is known.
        share: Option<f64>,
    },
    /// A row failed alone.
    Rejected {
        /// The plan's name.
        plan: &'a str,
        /// Which row, and why.
        failure: &'a Failure,
    },
    /// Something deserves a look, but the run goes on.
    Warning(&'a Error),
    /// The plan has ended, in whatever way.
    Finished(&'a Report),
}

/// The outcome of a plan.
#[derive(Debug, Clone)]
pub struct Report {
    /// The plan's name.
    pub plan: String,
    /// The rows that were committed, by outcome, over all destinations.
    pub tally: Tally,
    /// How it ended.
    pub ending: Ending,
    /// The first error, if it failed.
    pub error: Option<Error>,
    /// How long it ran.
    pub elapsed: Duration,
}

impl Report {
    /// Whether everything that was asked for arrived.
    pub fn is_clean(&self) -> bool {
        matches!(self.ending, Ending::Complete | Ending::Full) && self.tally.failed == 0
    }
}
