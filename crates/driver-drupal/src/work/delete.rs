//! Deletes entities with every revision and translation, and single revisions.

use std::collections::BTreeSet;
use std::sync::Arc;

use mig_core::{Result, Value};

use super::{ShelfId, Tx, integers, sql};
use crate::entity::Revision;
use crate::modules;
use crate::site::{Bundle, Kind};

/// Entities that are about to be deleted.
pub(crate) struct Gone {
    pub shelf: ShelfId,
    pub kind: Arc<Kind>,
    /// Their ids, sorted.
    pub ids: Vec<i64>,
    /// The bundles that they are of.
    pub bundles: Vec<Arc<Bundle>>,
}

impl Gone {
    pub(crate) fn has(&self, id: i64) -> bool {
        self.ids.binary_search(&id).is_ok()
    }

    pub(crate) fn keys(&self) -> Vec<Value> {
        integers(self.ids.iter().copied())
    }
}

impl Tx<'_> {
    /// Has entities deleted at the flush, with whatever Drupal would delete along with them.
    pub(crate) fn doom(
        &mut self,
        entity_type: &str,
        ids: impl IntoIterator<Item = i64>,
    ) -> Result<()> {
        let mut ids = ids.into_iter().peekable();
        if ids.peek().is_some() {
            let shelf = self.shelf(entity_type)?;
            self.work[shelf].doomed.extend(ids);
        }
        Ok(())
    }

    /// Reads the entities that are about to be deleted, for a hook that needs their values.
    pub(crate) fn load_gone(&mut self, gone: &Gone) -> Result<()> {
        self.work[gone.shelf].wanted.extend(&gone.ids);
        self.load(gone.shelf)
    }

    /// Deletes the doomed entities of one type, if any has some.
    pub(super) fn delete_doomed(&mut self) -> Result<bool> {
        let Some(shelf) = self.shelves().find(|it| !self.work[*it].doomed.is_empty()) else {
            return Ok(false);
        };
        let (kind, doomed) =
            (self.work[shelf].kind.clone(), std::mem::take(&mut self.work[shelf].doomed));
        let mut gone = Gone { shelf, kind: kind.clone(), ids: Vec::new(), bundles: Vec::new() };
        for row in self.read_base(&kind, doomed)?.chunks(kind.current[0].cells.len()) {
            gone.ids.extend(row[0].as_int());
            if !gone.bundles.iter().any(|bundle| bundle.name == kind.bundle_in(row)) {
                gone.bundles.push(self.work[shelf].bundle(
                    self.site,
                    self.db,
                    kind.bundle_in(row),
                )?);
            }
        }
        if gone.ids.is_empty() {
            return Ok(true);
        }
        gone.ids.sort_unstable();
        kind.hooks.iter().try_for_each(|hook| hook.deleting(self, &gone))?;
        let id = &kind.base().columns[0].name;
        let shared =
            kind.current.iter().chain(&kind.history).map(|layout| (&layout.table, id.as_str()));
        let is_used = |field: &&crate::site::Field| {
            gone.bundles.iter().any(|it| it.lists.contains(&field.index))
        };
        let own = kind.fields.values().filter(is_used).flat_map(|field| &field.columns().tables);
        for (table, key) in shared.chain(own.map(|table| (table, "entity_id"))) {
            sql::delete(self.db.dialect(), table, key).execute(self.db, gone.keys())?;
        }
        let entities = &mut self.work[shelf].entities;
        gone.ids.iter().for_each(|id| drop(entities.get_mut(id).map(Option::take)));
        self.work.stale.deleted(&gone);
        modules::note_follow_ups(self, &kind).map(|()| true)
    }

    /// Deletes revisions of one type, none of which is a default one.
    pub(crate) fn delete_revisions(&mut self, revisions: &[Revision]) -> Result<()> {
        let Some(kind) = revisions.first().map(Revision::kind) else { return Ok(()) };
        kind.hooks.iter().try_for_each(|hook| hook.deleting_revisions(self, revisions))?;
        let shared = kind.history.iter().map(|layout| (&layout.table, 0));
        let fields: BTreeSet<_> = revisions.iter().flat_map(|it| &it.bundle.lists).collect();
        let own =
            fields.iter().filter_map(|it| Some((kind.fields[**it].columns().tables.get(1)?, 1)));
        self.work.stale.entities(&kind.name, revisions.iter().map(Revision::id));
        shared.chain(own).try_for_each(|(table, key)| {
            sql::delete(self.db.dialect(), table, &table.columns[key].name)
                .execute(self.db, integers(revisions.iter().map(Revision::revision_id)))
        })
    }
}
