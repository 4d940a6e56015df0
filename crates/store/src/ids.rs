//! Ids from a table's own counter.

use std::collections::VecDeque;

use mig_core::Result;
use mig_sql::{Connection, Table};

/// The ids that one transaction has reserved in one table, which it gives out in rising order.
#[derive(Debug, Default)]
pub struct IdPool {
    reserved: VecDeque<i64>,
    /// The highest id given out or met in a row.
    highest: i64,
    given: usize,
    /// How many stubs and generated entities are to come.
    pub side_rows: usize,
}

impl IdPool {
    /// The next id for the one column of `key`. On a server, ids that are reserved and not used are
    /// lost, so beyond the `expected` number it reserves only as many as it has needed so far.
    pub fn next(
        &mut self,
        db: &mut dyn Connection,
        key: impl Fn() -> Result<Table>,
        expected: usize,
    ) -> Result<i64> {
        loop {
            match self.reserved.pop_front() {
                Some(id) if id > self.highest => {
                    (self.highest, self.given) = (id, self.given + 1);
                    return Ok(id);
                }
                Some(_) => {}
                None => {
                    let count = (expected + self.side_rows)
                        .saturating_sub(self.given)
                        .max(self.given / 2)
                        .max(1);
                    self.reserved = db.reserve_ids(&key()?, count, self.highest)?.into();
                }
            }
        }
    }

    /// Notes an id that a row brought with it, so that later ones come after it.
    pub fn note(&mut self, id: i64) {
        self.highest = self.highest.max(id);
    }
}
