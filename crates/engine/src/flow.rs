//! The channels between nodes, and what all nodes of a run share.

use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use mig_core::{Batch, Error, ErrorKind, Outputs, Result, Tally};
use parking_lot::Mutex;

use crate::{Engine, Event};

/// Batches that may wait for a node. One is enough for neighbours to overlap; a second evens out
/// their pace.
const INBOX_BATCHES: usize = 2;

/// What arrives at a node, with the number of the input that it came by.
pub(crate) enum Message {
    Rows(usize, Batch),
    /// The input was read whole. An inbox that closes without this was cut short.
    End(usize),
}

pub(crate) fn inbox() -> (SyncSender<Message>, Receiver<Message>) {
    sync_channel(INBOX_BATCHES)
}

struct Link {
    output: usize,
    input: usize,
    inbox: SyncSender<Message>,
}

/// The inboxes that a node sends to.
#[derive(Default)]
pub(crate) struct Outlet {
    links: Vec<Link>,
}

impl Outlet {
    pub(crate) fn connect(&mut self, output: usize, input: usize, inbox: SyncSender<Message>) {
        self.links.push(Link { output, input, inbox });
    }

    pub(crate) fn is_connected(&self) -> bool {
        !self.links.is_empty()
    }

    /// Tells every listener that nothing is missing.
    pub(crate) fn end(self) {
        for link in self.links {
            // A listener that has gone needs no telling.
            let _ = link.inbox.send(Message::End(link.input));
        }
    }
}

impl Outputs for Outlet {
    fn send(&mut self, output: usize, batch: Batch) -> Result<()> {
        let listeners = self.links.iter().filter(|link| link.output == output).count();
        let mut copies = std::iter::repeat_n(batch, listeners);
        self.links.retain(|link| {
            let copy = if link.output == output { copies.next() } else { None };
            copy.is_none_or(|batch| link.inbox.send(Message::Rows(link.input, batch)).is_ok())
        });
        if listeners > 0 && self.links.is_empty() { Err(Error::stopped()) } else { Ok(()) }
    }
}

/// The state of one run of a plan.
pub(crate) struct Shared<'a> {
    pub engine: &'a Engine,
    pub plan: &'a str,
    pub tally: Mutex<Tally>,
    /// The rows written so far by all destinations, committed or not.
    pub progress: Mutex<Tally>,
    pub first_error: OnceLock<Error>,
}

impl Shared<'_> {
    /// Notes how a node's work ended, and says whether it was done whole.
    pub(crate) fn settle(&self, result: Result<()>) -> bool {
        let Err(error) = result else { return true };
        if error.kind() != ErrorKind::Stopped {
            self.first_error.get_or_init(|| error);
        }
        false
    }

    /// Reports that more rows were written.
    pub(crate) fn advance(&self, rows: Tally, share: Option<f64>) {
        let mut tally = self.progress.lock();
        *tally += rows;
        self.engine.emit(Event::Progress { plan: self.plan, tally: *tally, share });
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.first_error.get().is_some()
    }
}
