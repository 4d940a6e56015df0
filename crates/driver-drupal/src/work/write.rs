//! Writes the rows in which entities differ from what the database has, a table at a time.

use std::sync::mpsc::{channel, sync_channel};

use mig_core::{Error, Result, Value};
use mig_sql::{Connection, Table};

use super::{integers, sql};
use crate::entity::{Entity, Revision};
use crate::site::{Field, Kind, Layout};

/// A revision as one set of tables has it, if at all, and as it should be.
type Change<'a> = (Option<&'a Revision>, &'a Revision);

/// From this many entities on, a second thread pays.
pub(super) const MANY: usize = 256;

/// What has to be done to one table, in this order.
struct Edit<'a> {
    table: &'a Table,
    /// The number of a column, and its values in the rows to delete.
    deletes: (usize, Vec<Value>),
    /// The columns to write over, how many of them are the key, and their values.
    updates: Option<(Table, usize, Vec<Value>)>,
    inserts: Vec<Value>,
}

impl Edit<'_> {
    fn apply(&mut self, db: &mut dyn Connection) -> Result<()> {
        let (table, (key, keys)) = (self.table, std::mem::take(&mut self.deletes));
        sql::delete(db.dialect(), table, &table.columns[key].name).execute(db, keys)?;
        if let Some((columns, keys, values)) = &self.updates {
            db.update(columns, *keys, values)?;
        }
        if self.inserts.is_empty() { Ok(()) } else { db.insert(table, &self.inserts) }
    }
}

pub(super) fn write(
    db: &mut dyn Connection,
    kind: &Kind,
    entities: &[Entity],
    has_given_ids: bool,
) -> Result<()> {
    if entities.len() < MANY {
        each_edit(kind, entities, &mut |mut edit| edit.apply(db))?;
    } else {
        write_abreast(db, kind, entities)?;
    }
    let mut numbered = [&kind.current, &kind.history].into_iter().filter_map(|it| it.first());
    if has_given_ids { numbered.try_for_each(|it| db.advance_identity(&it.table)) } else { Ok(()) }
}

/// While the database takes one table's rows, a second thread frees the last and lays out the next.
fn write_abreast(db: &mut dyn Connection, kind: &Kind, entities: &[Entity]) -> Result<()> {
    std::thread::scope(|scope| {
        let ((ready, edits), (spent, to_free)) = (sync_channel(0), channel());
        let laying_out = std::thread::Builder::new().spawn_scoped(scope, move || {
            let done = each_edit(kind, entities, &mut |edit| {
                ready.send(edit).map_err(|_| Error::stopped())?;
                to_free.try_iter().for_each(drop);
                Ok(())
            });
            drop(ready);
            to_free.into_iter().for_each(drop);
            done
        })?;
        for mut edit in edits {
            edit.apply(db)?;
            // If the thread has ended, joining it tells why.
            let _ = spent.send(edit);
        }
        drop(spent);
        laying_out.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn each_edit<'a>(
    kind: &'a Kind,
    entities: &[Entity],
    each: &mut dyn FnMut(Edit<'a>) -> Result<()>,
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
        layouts.iter().try_for_each(|layout| each(edit_shared(layout, &changes)?))?;
        for field in kind.fields.values().filter(|field| is_used[field.index]) {
            if let Some(table) = field.columns().tables.get(which) {
                each(edit_list(field, table, which, &changes))?;
            }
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

fn edit_shared<'a>(layout: &'a Layout, changes: &[Change<'_>]) -> Result<Edit<'a>> {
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
    let mut edit = Edit { table: &layout.table, deletes: (0, replaced), updates: None, inserts };
    if !updates.is_empty() {
        let names =
            layout.table.names().zip(&is_written).filter(|(_, it)| **it).map(|(name, _)| name);
        let cells = updates.into_iter().flat_map(|(now, at)| row(layout, now, at).zip(&is_written));
        let values = cells.filter(|(_, it)| **it).map(|(value, _)| value.clone()).collect();
        edit.updates = Some((layout.table.project(names)?, keys, values));
    }
    Ok(edit)
}

/// Replaces the items in one of a field's tables, whose rows are found by column number `key`.
fn edit_list<'a>(field: &Field, table: &'a Table, key: usize, changes: &[Change<'_>]) -> Edit<'a> {
    let (mut inserts, mut replaced) =
        (Vec::with_capacity(changes.len() * table.columns.len()), Vec::new());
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
    Edit { table, deletes: (key, integers(replaced)), updates: None, inserts }
}
