//! Saves a draft into the batch's entities, as Drupal's storage would into the database.

use std::sync::Arc;

use mig_core::{Error, Result, Value};

use super::{ShelfId, Tx};
use crate::draft::Draft;
use crate::entity::{Computed, Revision};
use crate::site::Bundle;

impl Tx<'_> {
    /// Saves a draft as Drupal's storage would, and returns the ids of the entity and the revision.
    /// After a `Row` error nothing has changed.
    pub(crate) fn save(&mut self, shelf: ShelfId, mut draft: Draft) -> Result<(i64, i64)> {
        let kind = self.work[shelf].kind.clone();
        let (keys, at) = (&kind.keys, draft.at);
        kind.hooks.iter().try_for_each(|hook| hook.examine(self, shelf, &mut draft))?;
        self.stamp_changes(shelf, &mut draft);
        for hook in &kind.hooks {
            hook.prepare(self, &mut draft)?;
        }
        draft.check_required()?;
        kind.hooks.iter().try_for_each(|hook| hook.saving(self, shelf, &mut draft))?;
        self.number(shelf, &mut draft)?;
        if keys.uuid.is_some_and(|cell| draft.revision.cell(0, cell).is_null()) {
            draft.revision.set_cell(0, keys.uuid, self.work.uuids.next());
        }
        if draft.is_new_revision || draft.is_default {
            draft.revision.set_cell(0, keys.revision_default, i64::from(draft.is_default));
        }
        let (id, revision_id) = (draft.revision.id(), draft.revision.revision_id());
        self.mark_affected(shelf, &mut draft);
        let Draft { revision, based_on, is_default, mut computed, .. } = draft;
        let is_noted =
            computed.is_removal || !computed.path.is_null() || revision.bundle.workflow.is_some();
        if is_noted && !computed.is_removal {
            computed.langcode = revision.langcode(at).into();
        }
        let entity = self.work[shelf].put(revision, is_default);
        entity.last_saved = at;
        entity.computed.extend(is_noted.then(|| Computed {
            revision_id,
            based_on,
            is_default,
            ..computed
        }));
        Ok((id, revision_id))
    }

    /// Marks the translations that have changed in this revision.
    fn mark_affected(&self, shelf: ShelfId, draft: &mut Draft) {
        let Some(cell) = draft.revision.kind().keys.affected else { return };
        let before = self.work[shelf].original(draft);
        for at in 0..draft.revision.translations.len() {
            if draft.is_new_revision || draft.revision.cell(at, cell).is_null() {
                let is_affected = before.is_none_or(|before| draft.has_changes(at, before))
                    || (draft.is_new_revision && draft.held_changes.iter().any(|it| it.1 == at));
                draft.revision.set_cell(at, Some(cell), is_affected.then_some(1));
            }
        }
    }

    /// Sets the time of change of each translation that lacks one, or has changed but kept its old one.
    fn stamp_changes(&self, shelf: ShelfId, draft: &mut Draft) {
        let Some(cell) = draft.revision.kind().keys.changed else { return };
        let before = self.work[shelf].original(draft);
        let shared = draft.shares_time.then(|| draft.revision.cell(draft.at, cell).clone());
        for at in 0..draft.revision.translations.len() {
            if let (Some(time), Some(before)) = (&shared, before)
                && draft.has_changes(at, before)
            {
                draft.revision.set_cell(at, Some(cell), time.clone());
            }
            let time = draft.revision.cell(at, cell);
            let is_outdated = |before: &Revision| {
                before
                    .translation(draft.revision.langcode(at))
                    .is_some_and(|it| before.cell(it, cell) == time)
                    && draft.has_changes(at, before)
            };
            if mig_php::is_empty(time)
                || (self.site.stamps_changes && before.is_some_and(is_outdated))
            {
                draft.revision.set_cell(at, Some(cell), self.work.now);
            }
        }
    }

    /// Saves a new entity with these field values, among which may be its bundle.
    pub(crate) fn create<N: AsRef<str>>(
        &mut self,
        entity_type: &str,
        values: Vec<(N, Value)>,
    ) -> Result<(i64, i64)> {
        let shelf = self.shelf(entity_type)?;
        let key = self.work[shelf].kind.key_name("bundle");
        let bundle = values
            .iter()
            .find(|(name, _)| Some(name.as_ref()) == key)
            .map(|(_, it)| it.to_string());
        let bundle = self.bundle_for_new(shelf, bundle.as_deref())?;
        let mut draft = Draft::new(bundle, self.work.now);
        draft
            .set_all(self.db.dialect(), values.into_iter().filter(|(_, value)| !value.is_null()))?;
        self.save(shelf, draft)
    }

    /// The bundle called `name`, which must exist. Without a name, the type must need none.
    pub(crate) fn bundle_for_new(
        &mut self,
        shelf: ShelfId,
        name: Option<&str>,
    ) -> Result<Arc<Bundle>> {
        let kind = self.work[shelf].kind.clone();
        let name = match name.filter(|_| kind.keys.bundle.is_some()) {
            None if kind.bundles.is_some() => {
                let key = kind.key_name("bundle").unwrap_or_default();
                let error = Error::row(format!("a new `{}` needs a bundle", kind.name));
                return Err(
                    error.with_hint(format!("set `{key}`, or the destination's `default_bundle`"))
                );
            }
            name => name.unwrap_or(&kind.name),
        };
        kind.check_bundle(name)?;
        self.work[shelf].bundle(self.site, self.db, name)
    }
}
