//! Steps that sort rows, or deal with groups of them.

mod aggregate;
pub mod group_by;
pub mod pivot;
pub mod sort;
pub mod unique;

use std::cmp::Ordering;

use mig_core::{Result, Value};
use mig_kettle::{Key, Losses};

/// Tells where a run of rows with one key ends.
pub struct Neighbours {
    pub key: Key,
    current: Option<Vec<u8>>,
    next: Vec<u8>,
    /// Which way the keys ran at first, and where to count those that turn against it.
    direction: Ordering,
    losses: Option<Losses>,
}

impl Neighbours {
    pub fn new(key: Key) -> Self {
        Self { key, current: None, next: Vec::new(), direction: Ordering::Equal, losses: None }
    }

    /// For a step that is only right if its input is sorted.
    pub fn sorted(key: Key, losses: &Losses) -> Self {
        Self { losses: Some(losses.clone()), ..Self::new(key) }
    }

    pub fn starts_group(&mut self, row: &[Value]) -> Result<bool> {
        self.key.write(row, &mut self.next)?;
        let Some(current) = &mut self.current else {
            self.current = Some(self.next.clone());
            return Ok(true);
        };
        let order = self.next.cmp(current);
        self.direction = self.direction.then(order);
        if let Some(losses) =
            self.losses.as_ref().filter(|_| order.is_ne() && order != self.direction)
        {
            losses.note("", "the rows are not sorted by the key, so a group may have come twice");
        }
        std::mem::swap(current, &mut self.next);
        Ok(order.is_ne())
    }
}
