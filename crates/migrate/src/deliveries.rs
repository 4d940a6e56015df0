//! The rows of a batch that go to a [`Service`](mig_store::Service), several at a time.

use std::collections::VecDeque;
use std::thread::{self, JoinHandle};

use mig_core::{Error, Result, Text};
use mig_store::{Parcel, Receipt, Record};

use crate::session::At;

/// A row that was sent.
#[derive(Clone, Copy)]
pub(crate) struct Sent {
    pub at: At,
    pub was_saved_before: bool,
}

struct Underway {
    row: Sent,
    lane: Option<Text>,
    thread: JoinHandle<Result<Receipt>>,
}

#[derive(Default)]
pub(crate) struct Deliveries {
    underway: VecDeque<Underway>,
    /// What the rows that arrived leave for the batch's transaction.
    pub records: Vec<Record>,
    /// The slot of each row that was refused, and why.
    pub refused: Vec<(usize, Error)>,
}

impl Deliveries {
    pub(crate) fn send(&mut self, row: Sent, Parcel { lane, send }: Parcel) -> Result<()> {
        self.underway.push_back(Underway {
            row,
            lane,
            thread: thread::Builder::new().spawn(send)?,
        });
        Ok(())
    }

    /// Whether a row must arrive before `parcel` can be sent.
    pub(crate) fn is_blocked(&self, parcel: &Parcel, jobs: usize) -> bool {
        let shares_lane = |it: &Underway| it.lane.is_some() && it.lane == parcel.lane;
        self.underway.len() >= jobs || self.underway.iter().any(shares_lane)
    }

    pub(crate) fn any_underway(&self, is_meant: impl Fn(At) -> bool) -> bool {
        self.underway.iter().any(|it| is_meant(it.row.at))
    }

    /// Waits for a row that is underway: one that is done, else the oldest.
    pub(crate) fn arrival(&mut self) -> Option<(Sent, Result<Receipt>)> {
        let done = self.underway.iter().position(|it| it.thread.is_finished());
        let Underway { row, thread, .. } = self.underway.remove(done.unwrap_or(0))?;
        Some((row, thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))))
    }
}

/// No request outlives the run that holds the migration's lock.
impl Drop for Deliveries {
    fn drop(&mut self) {
        self.underway.drain(..).for_each(|it| drop(it.thread.join()));
    }
}
