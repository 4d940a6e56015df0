//! Content moderation: a state decides whether a translation is published, and is kept in an entity
//! of its own that has a revision for each of the content's.

use mig_core::{Error, Map, Result, Text, Value};
use mig_php::to_int;

use super::Hook;
use crate::draft::Draft;
use crate::entity::{Computed, Revision};
use crate::site::{Kind, Site, Workflow};
use crate::work::{Gone, ShelfId, Tx, integers};

const STATES: &str = "content_moderation_state";
const HISTORY: &str = "content_moderation_state_field_revision";

pub(super) struct Moderation;

fn is_published(workflow: &Workflow, state: &str) -> Option<bool> {
    workflow.states.iter().find(|(name, _)| name == state).map(|(_, is_published)| *is_published)
}

/// Reads the states of these revisions' entities.
pub(crate) fn preload(tx: &mut Tx<'_>, revisions: &[&Revision]) -> Result<()> {
    let moderated: Vec<_> = revisions.iter().filter(|it| it.bundle.workflow.is_some()).collect();
    let Some(kind) = moderated.first().map(|it| it.kind()) else { return Ok(()) };
    let (content, states) = (tx.shelf(&kind.name)?, tx.shelf(STATES)?);
    let columns = ["content_entity_id", "content_entity_revision_id", "revision_id", "workflow"];
    let ids = integers(moderated.iter().map(|it| it.id()));
    let mut rows =
        tx.select(HISTORY, columns, &[("content_entity_type_id", &kind.name)], Some(ids))?;
    rows.sort_by_key(|row| row[2].as_int());
    let workflows: foldhash::HashMap<_, _> = moderated
        .iter()
        .map(|it| (it.id(), it.bundle.workflow.as_ref().map(|it| &*it.id)))
        .collect();
    for [id, revision_id, state_revision, workflow] in rows {
        if workflows.get(&to_int(&id)) == Some(&workflow.as_str()) {
            tx.work[content].states.insert(to_int(&revision_id), to_int(&state_revision));
        }
    }
    for revision in moderated {
        let stored = tx.work[content]
            .get(revision.id())
            .and_then(|it| it.before())
            .map(Revision::revision_id);
        let entry = tx.work[content].states.entry(revision.revision_id()).or_default();
        let wanted =
            [Some(*entry), stored.and_then(|it| tx.work[content].states.get(&it).copied())];
        tx.work[states].wanted_revisions.extend(wanted.into_iter().flatten());
    }
    tx.load(states)
}

/// The revision of the state entity that belongs to a revision of the content.
fn state_of(tx: &mut Tx<'_>, content: ShelfId, revision_id: i64) -> Result<Option<Draft>> {
    let (states, found) = (tx.shelf(STATES)?, tx.work[content].states.get(&revision_id).copied());
    Ok(found.filter(|id| *id != 0).map(|id| tx.edit_revision(states, id)).transpose()?.flatten())
}

/// The state of a translation that exists. One from before the workflow has the state that its status implies.
fn state_in(stored: Option<&Draft>, content: &Revision, at: usize) -> Text {
    let state = stored.and_then(|it| {
        it.revision
            .get(it.revision.translation(content.langcode(at)).unwrap_or(0), "moderation_state")
            .as_str()
    });
    let is_published =
        content.kind().keys.published.is_some_and(|cell| to_int(content.cell(at, cell)) != 0);
    state.unwrap_or(if is_published { "published" } else { "draft" }).into()
}

/// The items of the computed field `moderation_state`.
pub(crate) fn current(tx: &mut Tx<'_>, revision: &Revision, at: usize) -> Result<Vec<Value>> {
    if revision.bundle.workflow.is_none() {
        return Ok(Vec::new());
    }
    let content = tx.shelf(&revision.kind().name)?;
    if !tx.work[content].states.contains_key(&revision.revision_id()) {
        preload(tx, &[revision])?;
    }
    let state = state_in(state_of(tx, content, revision.revision_id())?.as_ref(), revision, at);
    Ok(vec![Map::from_iter([("value".into(), state.into())]).into()])
}

/// Saves the state for one save of the content.
fn record(tx: &mut Tx<'_>, shelf: ShelfId, id: i64, save: Computed) -> Result<()> {
    let Some(content) = tx.edit_revision(shelf, save.revision_id)? else { return Ok(()) };
    let (states, bundle) = (tx.shelf(STATES)?, content.revision.bundle.clone());
    let Some(workflow) = &bundle.workflow else { return Ok(()) };
    let mut stored = state_of(tx, shelf, save.revision_id)?;
    if let (None, Some(earlier)) = (&stored, save.based_on) {
        stored = state_of(tx, shelf, earlier)?.map(|it| it.into_new_revision(save.is_default));
    }
    if save.is_removal {
        let Some((at @ 1.., mut draft)) =
            stored.and_then(|it| Some((it.revision.translation(&save.langcode)?, it)))
        else {
            return Ok(());
        };
        draft.revision.translations.remove(at);
        return tx.save(states, draft).map(drop);
    }
    let at = content.revision.translation(&save.langcode).unwrap_or(0);
    let state = save.state.unwrap_or_else(|| state_in(stored.as_ref(), &content.revision, at));
    let mut draft = match stored {
        Some(draft) => draft,
        None => Draft::new(tx.bundle_for_new(states, None)?, tx.work.now),
    };
    if at == 0 || draft.based_on.is_none() {
        draft.revision.put(0, "langcode", content.revision.langcode(0));
        // The original of a translation had no state either, and gets the one that it shows.
        draft.revision.put(0, "moderation_state", state_in(None, &content.revision, 0));
    }
    draft.translate(&save.langcode, tx.work.now);
    let values = [
        ("workflow", workflow.id.clone().into()),
        ("content_entity_type_id", bundle.kind.name.clone().into()),
        ("content_entity_id", id.into()),
        ("content_entity_revision_id", save.revision_id.into()),
        ("moderation_state", state.clone().into()),
    ];
    draft.set_all(tx.db.dialect(), values)?;
    let (is_added, saved_at) = (draft.is_new_revision && draft.based_on.is_some(), draft.at);
    let (state_id, state_revision) = tx.save(states, draft)?;
    if let Some(added) =
        tx.work[states].get_mut(state_id).and_then(|it| it.versions.last_mut()).filter(|_| is_added)
    {
        let (revision, cell) = (&mut added.now, tx.site.kind(tx.db, STATES)?.keys.affected);
        (0..revision.translations.len())
            .for_each(|at| revision.set_cell(at, cell, (at == saved_at).then_some(1)));
    }
    tx.work[shelf].states.insert(save.revision_id, state_revision);
    if let (Some(is_published), Some(entity)) =
        (is_published(workflow, &state), tx.work[shelf].get_mut(id))
        && let Some(index) = entity.version(save.revision_id)
    {
        entity.versions[index].now.set_cell(
            at,
            bundle.kind.keys.published,
            i64::from(is_published),
        );
    }
    Ok(())
}

impl Hook for Moderation {
    fn applies(&self, site: &Site, kind: &Kind) -> bool {
        site.has_module("content_moderation") && kind.keys.revision.is_some() && kind.name != STATES
    }

    fn prepare(&self, _: &mut Tx<'_>, draft: &mut Draft) -> Result<()> {
        let bundle = draft.revision.bundle.clone();
        let Some(workflow) = &bundle.workflow else { return Ok(()) };
        if draft.based_on.is_none() {
            draft.computed.state.get_or_insert_with(|| workflow.initial.clone());
        }
        if draft.computed.is_state_unset {
            draft.computed.state.get_or_insert_with(|| state_in(None, &draft.revision, draft.at));
        }
        let Some(state) = &draft.computed.state else { return Ok(()) };
        let is_published = is_published(workflow, state).ok_or_else(|| {
            let names: Vec<_> = workflow.states.iter().map(|(name, _)| name.as_str()).collect();
            let error = Error::row(format!(
                "moderation_state: the workflow `{}` has no state `{state}`",
                workflow.id
            ));
            error.with_hint(format!("it has {}", names.join(", ")))
        })?;
        draft.revision.set_cell(draft.at, bundle.kind.keys.published, i64::from(is_published));
        Ok(())
    }

    fn settle(&self, tx: &mut Tx<'_>, shelf: ShelfId, ids: &[i64]) -> Result<()> {
        let moderated = tx.work[shelf].each(ids).filter(|it| it.now().bundle.workflow.is_some());
        let stored: Vec<_> = moderated
            .clone()
            .flat_map(|it| &it.versions)
            .filter_map(|it| it.stored.clone())
            .collect();
        let new = moderated.clone().filter(|it| it.stored.is_none()).count();
        let saves: Vec<_> = moderated
            .flat_map(|it| it.computed.iter().map(|save| (it.now().id(), save.clone())))
            .collect();
        if saves.is_empty() {
            return Ok(());
        }
        preload(tx, &stored.iter().collect::<Vec<_>>())?;
        let states = tx.shelf(STATES)?;
        tx.work[states].expected = new;
        saves.into_iter().try_for_each(|(id, save)| record(tx, shelf, id, save))
    }

    fn deleting(&self, tx: &mut Tx<'_>, gone: &Gone) -> Result<()> {
        let conditions = [("content_entity_type_id", &*gone.kind.name)];
        let rows =
            tx.select(HISTORY, ["content_entity_id", "id"], &conditions, Some(gone.keys()))?;
        tx.doom(STATES, rows.iter().map(|[_, id]| to_int(id)))
    }
}
