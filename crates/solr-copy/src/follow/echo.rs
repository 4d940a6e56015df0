//! Undoes the effect of a dead run's last request, should that arrive after newer ones.
//!
//! Solr has no epoch that could turn such a request away. So the keys that were under way are
//! brought up to date again, at growing intervals and when the follower drains.

use std::time::{Duration, Instant};

use mig_core::Result;
use mig_driver_solr::{Kind, SLICE_KEYS};

use super::ledger::{Ledger, UNSURE};

const FIRST_WAIT: Duration = Duration::from_secs(10);
/// No gateway is taken to hold a request for longer.
const LONGEST_DELAY: Duration = Duration::from_secs(300);

/// The keys that a dead run may still write.
pub(super) struct Echo {
    keys: Vec<String>,
    started: Instant,
    wait: Duration,
}

impl Echo {
    /// Ranges are sent one at a time and in order, so the first unsure keys cover the last request.
    pub fn of(ledger: &Ledger<'_>) -> Result<Self> {
        let mut keys = Vec::new();
        for index in 0..ledger.ranges.len() {
            if (keys.len() as u64) < SLICE_KEYS {
                let unsure = ledger.load(index)?.into_iter().filter(|(_, it)| *it == UNSURE);
                keys.extend(unsure.map(|(key, _)| key));
            }
        }
        Ok(Self { keys, started: Instant::now(), wait: FIRST_WAIT })
    }

    pub fn is_due(&self) -> bool {
        self.started.elapsed() >= self.wait
    }

    /// Has the next round send or delete these keys again.
    pub fn repeat(&mut self, ledger: &mut Ledger<'_>, kind: Kind) -> Result<()> {
        ledger.doubt_keys(&self.keys, kind)?;
        self.wait = 2 * self.started.elapsed();
        if self.started.elapsed() > LONGEST_DELAY {
            self.keys = Vec::new();
        }
        Ok(())
    }
}
