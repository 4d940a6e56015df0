//! Writes the rows in which entities differ from what the database has, a table at a time.

use mig_core::{Result, Value};
use mig_sql::{Connection, Table};

use super::{integers, sql};
use crate::entity::{Entity, Revision};
use crate::site::{Field, Kind, Layout};

/// A revision as one set of tables has it, if at all, and as it should be.
type Change<'a> = (Option<&'a Revision>, &'a Revision);

pub(super) fn write(
    db: &mut dyn Connection,
    kind: &Kind,
    entities: &[Entity],
    has_given_ids: bool,
) -> Result<()> {
    let current: Vec<Change<'_>> = entities.iter().map(|it| (it.before(), it.now())).collect();
    let versions = entities.iter().flat_map(Entity::changed_versions);
    let history: Vec<Change<'_>> = versions.map(|it| (it.stored.as_ref(), &it.now)).collect();
    let mut is_used = vec![false; kind.fields.len()];
    for revision in
        current.iter().chain(&history).flat_map(|(before, now)| [*before, Some(*now)]).flatten()
    {
        revision.bundle.lists.iter().for_each(|field| is_used[*field] = true);
    }
    for (which, (layouts, changes)) in
        [(&kind.current, current), (&kind.history, history)].into_iter().enumerate()
    {
        layouts.iter().try_for_each(|layout| write_shared(db, layout, &changes))?;
        for field in kind.fields.values().filter(|field| is_used[field.index]) {
            field
                .columns()
                .tables
                .get(which)
                .map(|table| write_list(db, field, table, which, &changes))
                .transpose()?;
        }
        if let Some(layout) = layouts.first().filter(|_| has_given_ids) {
            db.advance_identity(&layout.table)?;
        }
    }
    Ok(())
}

fn row<'a>(
    layout: &'a Layout,
    revision: &'a Revision,
    at: usize,
) -> impl Iterator<Item = &'a Value> {
    layout.cells.iter().map(move |cell| revision.cell(at, *cell))
}

fn write_shared(db: &mut dyn Connection, layout: &Layout, changes: &[Change<'_>]) -> Result<()> {
    let (width, keys) = (layout.cells.len(), 1 + usize::from(layout.is_translated));
    let rows =
        |revision: &Revision| 0..if layout.is_translated { revision.translations.len() } else { 1 };
    let (mut inserts, mut updates, mut replaced) =
        (Vec::with_capacity(changes.len() * width), Vec::new(), Vec::new());
    // A column that no row changes is left out, and so are its indexes.
    let mut is_written: Vec<_> = (0..width).map(|column| column < keys).collect();
    for &(before, now) in changes {
        let same_keys = |before: &&Revision| {
            rows(before) == rows(now)
                && rows(now).all(|at| {
                    row(layout, before, at).take(keys).eq(row(layout, now, at).take(keys))
                })
        };
        let Some(before) = before.filter(same_keys) else {
            replaced.extend(before.map(|it| it.cell(0, layout.cells[0]).clone()));
            rows(now).for_each(|at| inserts.extend(row(layout, now, at).cloned()));
            continue;
        };
        for at in rows(now).filter(|at| row(layout, before, *at).ne(row(layout, now, *at))) {
            let differences =
                row(layout, before, at).zip(row(layout, now, at)).map(|(old, new)| old != new);
            is_written
                .iter_mut()
                .zip(differences)
                .for_each(|(is_written, differs)| *is_written |= differs);
            updates.push((now, at));
        }
    }
    let table = &layout.table;
    sql::delete(db.dialect(), table, &table.columns[0].name).execute(db, replaced)?;
    if !updates.is_empty() {
        let names = table.names().zip(&is_written).filter(|(_, it)| **it).map(|(name, _)| name);
        let cells = updates.into_iter().flat_map(|(now, at)| row(layout, now, at).zip(&is_written));
        let values: Vec<_> = cells.filter(|(_, it)| **it).map(|(value, _)| value.clone()).collect();
        db.update(&table.project(names)?, keys, &values)?;
    }
    if inserts.is_empty() { Ok(()) } else { db.insert(table, &inserts) }
}

/// Replaces the items in one of a field's tables, whose rows are found by column number `key`.
fn write_list(
    db: &mut dyn Connection,
    field: &Field,
    table: &Table,
    key: usize,
    changes: &[Change<'_>],
) -> Result<()> {
    let (mut inserts, mut replaced) = (Vec::new(), Vec::new());
    for &(before, now) in changes {
        let ids = [now.id(), now.revision_id()];
        let is_same = |before: &Revision| {
            (before.revision_id(), &before.bundle.name, before.owners(field))
                == (ids[1], &now.bundle.name, now.owners(field))
                && now.owners(field).all(|at| {
                    (before.langcode(at), before.items(at, field))
                        == (now.langcode(at), now.items(at, field))
                })
        };
        if before.is_some_and(is_same) {
            continue;
        }
        replaced.extend(before.map(|_| ids[key]));
        for at in now.owners(field) {
            for (delta, item) in (0_i64..).zip(now.items(at, field).chunks(field.parts.len())) {
                let (langcode, bundle) = (now.langcode(at).into(), now.bundle.name.clone().into());
                inserts.extend([
                    ids[0].into(),
                    ids[1].into(),
                    langcode,
                    delta.into(),
                    bundle,
                    Value::Int(0),
                ]);
                inserts.extend_from_slice(item);
            }
        }
    }
    sql::delete(db.dialect(), table, &table.columns[key].name).execute(db, integers(replaced))?;
    if inserts.is_empty() { Ok(()) } else { db.insert(table, &inserts) }
}
