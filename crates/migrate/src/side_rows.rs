//! The stubs and generated entities that a batch is going to make besides its own rows.

use std::collections::BTreeMap;

use foldhash::HashSet;
use mig_core::{Map, Result, Text, Value};
use mig_idmap::IdHash;
use mig_sql::Connection;
use mig_store::Pending;

use crate::target::Targets;

#[derive(Default)]
pub(crate) struct SideRows {
    /// Whether a rehearsal has asked for any. Before its lookups have answers, it always does.
    pub are_possible: bool,
    pub is_counting: bool,
    /// The source ids, by target.
    stubs: BTreeMap<usize, HashSet<IdHash>>,
    /// The values that were searched for, by entity type.
    entities: BTreeMap<Text, HashSet<String>>,
}

impl SideRows {
    pub(crate) fn note_stub(&mut self, target: usize, source_id: &[Value]) -> Result<()> {
        self.are_possible = true;
        if self.is_counting {
            self.stubs.entry(target).or_default().insert(IdHash::of(source_id)?);
        }
        Ok(())
    }

    pub(crate) fn forget_stub(&mut self, target: usize, hash: IdHash) {
        self.stubs.get_mut(&target).map(|ids| ids.remove(&hash));
    }

    /// Too low a count costs a round trip, and too high a one wastes ids, so case is ignored.
    pub(crate) fn note_entity(&mut self, entity_type: &str, values: &Map) {
        self.are_possible = true;
        if let Some((_, searched)) = values.first().filter(|_| self.is_counting) {
            let all = self.entities.entry(entity_type.into()).or_default();
            all.insert(searched.to_string().to_lowercase());
        }
    }

    /// Tells the stores how many there are.
    pub(crate) fn announce(
        self,
        db: &mut dyn Connection,
        pending: &mut Pending,
        targets: &Targets,
    ) -> Result<()> {
        for (target, ids) in self.stubs {
            if let Some(Ok(writable)) = &targets.all[target].writable {
                writable.saver.expect_stubs(db, pending, ids.len())?;
            }
        }
        let mut entities = targets.running.entities(db, pending, true);
        self.entities.iter().try_for_each(|(name, all)| entities.expect(name, all.len()))
    }
}
