//! The entities that a migration has made, where several of its rows may be saved to one.

use std::cell::RefCell;

use foldhash::HashMap;
use mig_core::{Result, Value};
use mig_idmap::IdMap;
use mig_sql::Connection;

/// A set of integer ids, at a few bits each when they lie close together.
#[derive(Default)]
pub(crate) struct Owned(RefCell<HashMap<i64, u64>>);

impl Owned {
    pub(crate) fn read(db: &mut dyn Connection, map: &IdMap) -> Result<Self> {
        let owned = Self::default();
        map.each_owned(db, |id| owned.insert(id)).map(|()| owned)
    }

    pub(crate) fn insert(&self, id: &Value) {
        if let Some(id) = id.as_int() {
            *self.0.borrow_mut().entry(id >> 6).or_default() |= 1 << (id & 63);
        }
    }

    pub(crate) fn contains(&self, id: &Value) -> bool {
        let has = |id: i64| {
            self.0.borrow().get(&(id >> 6)).is_some_and(|bits| bits >> (id & 63) & 1 == 1)
        };
        id.as_int().is_some_and(has)
    }
}
