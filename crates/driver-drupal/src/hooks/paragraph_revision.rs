//! A paragraph's revisions go with its holder's: a new one of the holder gets new ones of its own.

use mig_core::{Error, Result};
use mig_php::to_int;

use super::Hook;
use super::paragraph::{REFERENCE, adopt, held};
use crate::draft::Draft;
use crate::entity::Revision;
use crate::site::{Field, Kind, Site};
use crate::work::{ShelfId, Tx};

const DEEPEST: usize = 32;

pub(super) struct HeldRevisions;

/// An item that refers to a paragraph.
struct Link<'a> {
    field: &'a Field,
    /// The translation that has it.
    at: usize,
    /// Where its revision's id is among that translation's items.
    place: usize,
    shelf: ShelfId,
    revision_id: i64,
}

/// The draft's links, in the order in which Drupal saves them: its own language comes first.
fn links<'a>(tx: &mut Tx<'_>, kind: &'a Kind, draft: &Draft) -> Result<Vec<Link<'a>>> {
    let mut links = Vec::new();
    for field in draft.revision.bundle.lists_of(&REFERENCE).map(|it| &kind.fields[it.index]) {
        let (Some(part), Some(shelf)) = (field.part("target_revision_id"), held(tx, field)?) else {
            continue;
        };
        for at in draft.revision.owners(field) {
            let cells = draft.revision.items(at, field).iter().enumerate();
            links.extend(cells.skip(part).step_by(field.parts.len()).map(|(place, id)| Link {
                field,
                at,
                place,
                shelf,
                revision_id: to_int(id),
            }));
        }
    }
    links.sort_by_key(|link| (link.at != draft.at, link.at));
    Ok(links)
}

/// A draft of what a link leads to. If that has to be read, so is all that the batch's holders have there.
fn follow(tx: &mut Tx<'_>, holders: ShelfId, link: &Link<'_>) -> Result<Option<Draft>> {
    if !tx.work[link.shelf].owners.contains_key(&link.revision_id) {
        let part = link.place % link.field.parts.len();
        let versions = tx.work[holders].entities.values().flatten().flat_map(|it| &it.versions);
        let items = versions.flat_map(|it| it.now.all_items(link.field));
        let all: Vec<_> = items.map(|item| to_int(&item[part])).collect();
        tx.work[link.shelf].wanted_revisions.extend(all);
    }
    tx.edit_revision(link.shelf, link.revision_id)
}

/// Notes where the draft holds a revision that differs from its paragraph's default one.
fn note_changes(tx: &mut Tx<'_>, shelf: ShelfId, draft: &mut Draft, depth: usize) -> Result<()> {
    let kind = tx.work[shelf].kind.clone();
    for link in links(tx, &kind, draft)? {
        if depth == DEEPEST {
            let name = &link.field.name;
            return Err(Error::row(format!(
                "{name}: paragraphs hold themselves, or lie more than {DEEPEST} deep"
            )));
        }
        let Some(mut paragraph) = follow(tx, shelf, &link)? else { continue };
        note_changes(tx, link.shelf, &mut paragraph, depth + 1)?;
        let Some(default) = tx.work[link.shelf].get(paragraph.revision.id()) else { continue };
        let differs = |at: &usize| {
            let own = paragraph.revision.translation(draft.revision.langcode(*at));
            own.is_some_and(|own| paragraph.has_changes(own, default.now()))
        };
        let is_shared = !draft.revision.bundle.translates(link.field);
        let seeing =
            (0..draft.revision.translations.len()).filter(|at| is_shared || *at == link.at);
        draft.held_changes.extend(seeing.filter(differs).map(|at| (link.field.index, at)));
    }
    Ok(())
}

/// Removes a translation that is not the original, and says whether there was one.
fn remove_translation(revision: &mut Revision, langcode: &str) -> bool {
    revision
        .translation(langcode)
        .filter(|at| *at > 0)
        .map(|at| revision.translations.remove(at))
        .is_some()
}

impl Hook for HeldRevisions {
    fn applies(&self, _: &Site, kind: &Kind) -> bool {
        kind.has_field_of(&REFERENCE)
    }

    fn examine(&self, tx: &mut Tx<'_>, shelf: ShelfId, draft: &mut Draft) -> Result<()> {
        let Some(based_on) = draft.based_on else { return Ok(()) };
        let id = draft.revision.id();
        // What an earlier row of the batch gave it has to be compared and copied with its holder set.
        if tx.work[shelf].unsettled.contains(&id)
            && let Some(earlier) = tx.edit_revision(shelf, based_on)?
        {
            let kind = tx.work[shelf].kind.clone();
            for link in links(tx, &kind, &earlier)? {
                if let Some(paragraph) = follow(tx, shelf, &link)? {
                    adopt(tx, link.shelf, paragraph, (&kind, id, link.field))?;
                }
            }
        }
        note_changes(tx, shelf, draft, 0)
    }

    fn saving(&self, tx: &mut Tx<'_>, shelf: ShelfId, draft: &mut Draft) -> Result<()> {
        let Some(before) = tx.work[shelf].original(draft) else { return Ok(()) };
        let is_affected: Vec<_> = (0..draft.revision.translations.len())
            .map(|at| draft.has_changes(at, before))
            .collect();
        let kind = tx.work[shelf].kind.clone();
        for link in links(tx, &kind, draft)? {
            let is_shared = !draft.revision.bundle.translates(link.field);
            let found = follow(tx, shelf, &link)?.filter(|_| is_shared || is_affected[link.at]);
            let Some(mut paragraph) = found else { continue };
            let has_lost_language = is_shared
                && draft.computed.is_removal
                && remove_translation(&mut paragraph.revision, &draft.computed.langcode);
            if draft.is_new_revision {
                let (_, added) =
                    tx.save(link.shelf, paragraph.into_new_revision(draft.is_default))?;
                let mut items = draft.revision.items(link.at, link.field).to_vec();
                items[link.place] = added.into();
                draft.revision.set_items(link.at, link.field, &mut items);
            } else if has_lost_language || (draft.is_default && !paragraph.is_default) {
                paragraph.is_default |= draft.is_default;
                tx.save(link.shelf, paragraph)?;
            }
        }
        Ok(())
    }
}
