//! Paragraphs, and other entities that are referred to by revision: each records what holds it.

use std::collections::BTreeSet;

use mig_core::{Map, Result, Value};
use mig_php::to_int;

use super::Hook;
use crate::draft::Draft;
use crate::items;
use crate::site::{Dig, Field, Kind, Site};
use crate::work::{Gone, ShelfId, Tx};

pub(crate) const REFERENCE: [&str; 1] = ["entity_reference_revisions"];
/// What an entity type calls the fields for its holder's type, id and field.
const HOLDER: [&str; 3] = [
    "additional/entity_revision_parent_type_field",
    "additional/entity_revision_parent_id_field",
    "additional/entity_revision_parent_field_name_field",
];

/// Entities that hold such references.
pub(super) struct Hosts;

/// The shelf of what a field refers to, if those entities record their holders.
pub(super) fn held(tx: &mut Tx<'_>, field: &Field) -> Result<Option<ShelfId>> {
    let Some(target) = field.target_type() else { return Ok(None) };
    let shelf = tx.shelf(target)?;
    Ok(tx.work[shelf].kind.definition.is(HOLDER[1]).then_some(shelf))
}

/// Saves a paragraph with its holder's type, id and field, unless it has those.
pub(super) fn adopt(
    tx: &mut Tx<'_>,
    shelf: ShelfId,
    mut draft: Draft,
    (holder, id, field): (&Kind, i64, &Field),
) -> Result<()> {
    let kind = tx.work[shelf].kind.clone();
    let names = HOLDER.map(|it| kind.definition.text(it).unwrap_or_default());
    let values =
        [holder.name.clone().into(), Value::from(id.to_string()), field.name.clone().into()];
    let is_set =
        |(name, value): (&&str, &Value)| name.is_empty() || draft.revision.get(0, name) == value;
    if names.iter().zip(&values).all(is_set) {
        return Ok(());
    }
    draft.set_all(tx.db.dialect(), names.into_iter().zip(values))?;
    tx.save(shelf, draft).map(drop)
}

/// Notes the revisions that a row's value for a field refers to, which saving the row will read.
pub(crate) fn foresee(tx: &mut Tx<'_>, kind: &Kind, field: &Field, value: Value) -> Result<()> {
    kind.describe(tx.site, tx.db, field)?;
    let (Some(part), Some(shelf)) = (field.part("target_revision_id"), held(tx, field)?) else {
        return Ok(());
    };
    let items = items::from_value(tx.db.dialect(), field, value).unwrap_or_default();
    tx.work[shelf]
        .wanted_revisions
        .extend(items.chunks(field.parts.len()).map(|it| to_int(&it[part])));
    Ok(())
}

impl Hook for Hosts {
    fn applies(&self, _: &Site, kind: &Kind) -> bool {
        kind.has_field_of(&REFERENCE)
    }

    fn settle(&self, tx: &mut Tx<'_>, shelf: ShelfId, ids: &[i64]) -> Result<()> {
        let kind = tx.work[shelf].kind.clone();
        for field in kind.fields.values().filter(|field| field.ty == REFERENCE[0]) {
            let Some(part) = field.part("target_revision_id") else { continue };
            let hosts =
                tx.work[shelf].each(ids).flat_map(|it| it.changed_versions()).map(|it| &it.now);
            let links: Vec<_> = hosts
                .flat_map(|host| host.all_items(field).map(|item| (host.id(), to_int(&item[part]))))
                .collect();
            let Some(target) = (if links.is_empty() { None } else { held(tx, field)? }) else {
                continue;
            };
            tx.work[target]
                .wanted_revisions
                .extend(links.iter().map(|(_, revision_id)| revision_id));
            for (host, revision_id) in links {
                if let Some(draft) = tx.edit_revision(target, revision_id)? {
                    adopt(tx, target, draft, (&kind, host, field))?;
                }
            }
        }
        Ok(())
    }

    /// As in Drupal they outlive their holder, until cron finds that nothing refers to them.
    fn deleting(&self, tx: &mut Tx<'_>, gone: &Gone) -> Result<()> {
        let fields: BTreeSet<_> = gone
            .bundles
            .iter()
            .flat_map(|it| it.lists_of(&REFERENCE))
            .map(|field| field.index)
            .collect();
        for field in fields.into_iter().map(|index| &gone.kind.fields[index]) {
            let (Some(_), [table, ..]) = (held(tx, field)?, field.table_names()) else { continue };
            let rows = tx.select(
                table,
                ["entity_id", &field.parts[field.main].column],
                &[],
                Some(gone.keys()),
            )?;
            let item = |[_, id]: &[Value; 2]| {
                Map::from_iter([
                    ("entity_id".into(), id.to_string().into()),
                    ("entity_type_id".into(), field.target_type().into()),
                ])
                .into()
            };
            if !tx.enqueue(
                "entity_reference_revisions_orphan_purger",
                rows.iter().map(item).collect(),
            )? {
                tx.site.follow_up("delete the paragraphs that nothing holds any more, at /admin/config/system/delete-orphans");
            }
        }
        Ok(())
    }
}
