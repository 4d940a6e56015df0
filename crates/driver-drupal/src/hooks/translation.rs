//! Content translation: the properties of a field that are not translated, such as an image's file,
//! are kept alike in every language.

use mig_core::{Result, Value};

use super::Hook;
use crate::draft::Draft;
use crate::entity::Revision;
use crate::site::{Field, Kind, Site};
use crate::work::Tx;

pub(super) struct Synchronized;

/// A translation's `own` items, once those that they were made from have gone from `old` to `new`.
/// Each keeps its translated parts as it moves, and one that is replaced leaves them to the next.
fn follow(field: &Field, shared: &[usize], [old, new, own]: [&[Value]; 3]) -> Vec<Value> {
    let width = field.parts.len();
    // An image's size follows from its file, and may not have been read yet.
    let is_size =
        |at: usize| field.ty == "image" && matches!(&*field.parts[at].name, "width" | "height");
    let telling: Vec<_> = shared.iter().copied().filter(|at| !is_size(*at)).collect();
    let mut unmatched: Vec<_> = old.chunks(width).enumerate().collect();
    let mut items = new.to_vec();
    for (delta, item) in items.chunks_mut(width).enumerate() {
        let same =
            unmatched.iter().position(|(_, it)| telling.iter().all(|at| it[*at] == item[*at]));
        let was_at = same.map_or(delta, |index| unmatched.remove(index).0);
        let kept = own.chunks(width).nth(was_at).into_iter().flatten().enumerate();
        kept.filter(|(at, _)| !shared.contains(at)).for_each(|(at, it)| item[at] = it.clone());
    }
    items
}

/// The translation of `before` that the draft's was made from: itself, unless it is being added.
fn origin(draft: &Draft, source: usize, before: &Revision) -> usize {
    let revision = &draft.revision;
    let langcode = match before.translation(revision.langcode(draft.at)) {
        Some(_) => revision.langcode(source),
        None => revision.get(draft.at, "content_translation_source").as_str().unwrap_or_default(),
    };
    before.translation(langcode).unwrap_or(0)
}

impl Hook for Synchronized {
    fn applies(&self, site: &Site, kind: &Kind) -> bool {
        site.has_module("content_translation") && kind.current.len() > 1
    }

    fn prepare(&self, tx: &mut Tx<'_>, draft: &mut Draft) -> Result<()> {
        if draft.revision.translations.len() < 2 {
            return Ok(());
        }
        let bundle = draft.revision.bundle.clone();
        let shelf = tx.shelf(&bundle.kind.name)?;
        let is_alike = |before: &&Revision| before.langcode(0) == draft.revision.langcode(0);
        let Some(before) = tx.work[shelf].original(draft).filter(is_alike) else { return Ok(()) };
        let source = match (draft.is_new_revision && bundle.original_owns_shared, draft.is_default)
        {
            (true, false) => return Ok(()),
            (true, true) => 0,
            (false, _) => draft.at,
        };
        let origin = origin(draft, source, before);
        for (field, instance) in bundle.fields().filter(|(_, it)| !it.synchronized.is_empty()) {
            let revision = &mut draft.revision;
            if revision.items(draft.at, field).is_empty() {
                continue;
            }
            for at in (0..revision.translations.len()).filter(|at| *at != source) {
                let items = [
                    before.items(origin, field),
                    revision.items(source, field),
                    revision.items(at, field),
                ];
                revision.set_items(at, field, &mut follow(field, &instance.synchronized, items));
            }
        }
        Ok(())
    }
}
