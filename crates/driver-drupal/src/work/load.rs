//! Reads entities and revisions, a table at a time.

use std::sync::Arc;

use foldhash::HashMap;
use mig_core::{Result, Type, Value};
use mig_php::to_int;
use mig_sql::{Connection, Table};

use super::{ShelfId, Tx, integers, sql};
use crate::draft::Draft;
use crate::entity::{Entity, Revision, Translation, Version};
use crate::site::{Field, Kind, Layout};

/// Revisions that are being read, by entity id or by revision id.
type Reading = HashMap<i64, Revision>;

impl Tx<'_> {
    /// The entity with this id. A rehearsal only notes one that has not been read.
    pub(crate) fn entity(&mut self, shelf: ShelfId, id: i64) -> Result<Option<&Entity>> {
        if !self.work[shelf].entities.contains_key(&id) {
            self.work[shelf].wanted.push(id);
            if !self.work.is_rehearsal {
                self.load(shelf)?;
            }
        }
        Ok(self.work[shelf].get(id))
    }

    /// A draft of an entity's default revision.
    pub(crate) fn edit(&mut self, shelf: ShelfId, id: i64) -> Result<Option<Draft>> {
        Ok(self.entity(shelf, id)?.map(|entity| Draft::of(entity.now().clone(), true)))
    }

    /// A draft of the revision with this id.
    pub(crate) fn edit_revision(
        &mut self,
        shelf: ShelfId,
        revision_id: i64,
    ) -> Result<Option<Draft>> {
        if !self.work[shelf].owners.contains_key(&revision_id) {
            self.work[shelf].wanted_revisions.push(revision_id);
            self.load(shelf)?;
        }
        let entity = self.work[shelf].owners[&revision_id].and_then(|id| self.work[shelf].get(id));
        Ok(entity.and_then(|entity| {
            let index = entity.version(revision_id)?;
            Some(Draft::of(entity.versions[index].now.clone(), index == entity.current))
        }))
    }

    /// Reads the wanted entities and revisions of one type.
    pub(crate) fn load(&mut self, shelf: ShelfId) -> Result<()> {
        let revisions = self.find_owners(shelf)?;
        let super::Shelf { wanted, entities, kind, .. } = &mut self.work[shelf];
        let (kind, mut ids) = (kind.clone(), std::mem::take(wanted));
        ids.extend(revisions.iter().map(|(_, id)| *id));
        ids.retain(|id| !entities.contains_key(id));
        entities.extend(ids.iter().map(|id| (*id, None)));
        for (id, now) in self.read_current(shelf, &kind, ids)? {
            self.work[shelf].owners.insert(now.revision_id(), Some(id));
            let versions = vec![Version { stored: Some(now.clone()), now }];
            self.work[shelf].entities[&id] = Some(Entity {
                versions,
                current: 0,
                stored: Some(0),
                computed: Vec::new(),
                is_saved: false,
                last_saved: 0,
            });
        }
        let start = |(revision_id, id): (i64, i64)| {
            let entity = self.work[shelf].get(id).filter(|it| it.version(revision_id).is_none())?;
            Some((revision_id, without_history(entity.before()?)))
        };
        let mut older: Reading = revisions.into_iter().filter_map(start).collect();
        kind.history.iter().try_for_each(|layout| read_shared(self.db, layout, &mut older))?;
        read_lists(self.db, &kind, true, &mut older)?;
        for now in older.into_values() {
            if let Some(entity) = self.work[shelf].get_mut(now.id()) {
                entity.versions.push(Version { stored: Some(now.clone()), now });
            }
        }
        Ok(())
    }

    /// The wanted revisions that exist, each with its entity's id.
    fn find_owners(&mut self, shelf: ShelfId) -> Result<Vec<(i64, i64)>> {
        let super::Shelf { wanted_revisions, owners, kind, .. } = &mut self.work[shelf];
        let (mut wanted, mut found) = (std::mem::take(wanted_revisions), Vec::new());
        wanted.retain(|id| !owners.contains_key(id));
        owners.extend(wanted.iter().map(|id| (*id, None)));
        if let Some(Layout { table, .. }) = kind.history.first().filter(|_| !wanted.is_empty()) {
            let table = table.project([&table.columns[0].name, &kind.base().columns[0].name])?;
            sql::select(self.db.dialect(), &table, &table.columns[0].name).each(
                self.db,
                integers(wanted),
                &mut |row| {
                    found.push((to_int(&row[0]), to_int(&row[1])));
                    Ok(())
                },
            )?;
        }
        owners.extend(found.iter().map(|(revision_id, id)| (*revision_id, Some(*id))));
        Ok(found)
    }

    /// The rows of the base table. If they may be written, they stay locked until the commit.
    pub(super) fn read_base(&mut self, kind: &Kind, ids: Vec<i64>) -> Result<Vec<Value>> {
        let (dialect, mut rows) = (self.db.dialect(), Vec::new());
        let mut query = sql::select(dialect, kind.base(), &kind.base().columns[0].name);
        query.tail = if self.work.locks && !dialect.has_one_writer() { "FOR UPDATE" } else { "" };
        query.each(self.db, integers(ids), &mut |row| {
            rows.extend(row.iter_mut().map(Value::take));
            Ok(())
        })?;
        Ok(rows)
    }

    fn read_current(&mut self, shelf: ShelfId, kind: &Arc<Kind>, ids: Vec<i64>) -> Result<Reading> {
        let (base, mut found) = (&kind.current[0], Reading::default());
        for row in self.read_base(kind, ids)?.chunks_mut(base.cells.len()) {
            let bundle = self.work[shelf].bundle(self.site, self.db, kind.bundle_in(row))?;
            let blank = Translation {
                cells: vec![Value::Null; kind.width],
                lists: vec![Vec::new(); bundle.lists.len()],
            };
            let mut revision = Revision { bundle, translations: vec![blank] };
            fill(&mut revision.translations[0], base, row);
            found.insert(revision.id(), revision);
        }
        kind.current[1..].iter().try_for_each(|layout| read_shared(self.db, layout, &mut found))?;
        read_lists(self.db, kind, false, &mut found)?;
        let Some(details) = kind.history.first() else { return Ok(found) };
        let mut found = found.into_values().map(|it| (it.revision_id(), it)).collect();
        read_shared(self.db, details, &mut found)?;
        Ok(found.into_values().map(|it| (it.id(), it)).collect())
    }
}

impl Kind {
    /// The bundle that a row of the base table names.
    pub(super) fn bundle_in<'a>(&'a self, row: &'a [Value]) -> &'a str {
        let column = self.current[0].cells.iter().position(|cell| Some(*cell) == self.keys.bundle);
        column.and_then(|at| row[at].as_str()).unwrap_or(&self.name)
    }
}

/// The start of an older revision: what has no history is as the default revision has it.
fn without_history(current: &Revision) -> Revision {
    let mut first = current.translations[0].clone();
    for (list, field) in first.lists.iter_mut().zip(&current.bundle.lists) {
        if current.kind().fields[*field].columns().tables.len() > 1 {
            list.clear();
        }
    }
    Revision { bundle: current.bundle.clone(), translations: vec![first] }
}

/// Takes a value as we would have written it. Drupal puts text into SQLite's BLOB columns.
fn stored(value: &mut Value, ty: &Type) -> Value {
    match (value.take(), ty) {
        (Value::Text(text), Type::Bytes(_)) => Value::Bytes(text.as_bytes().into()),
        (other, _) => other,
    }
}

fn fill(translation: &mut Translation, layout: &Layout, row: &mut [Value]) {
    for ((cell, column), value) in layout.cells.iter().zip(&layout.table.columns).zip(row) {
        translation.cells[*cell] = stored(value, &column.ty);
    }
}

fn read(
    db: &mut dyn Connection,
    table: &Table,
    key: usize,
    ids: Vec<Value>,
    into: &mut Reading,
    mut each: impl FnMut(&mut Revision, &mut [Value]),
) -> Result<()> {
    sql::select(db.dialect(), table, &table.columns[key].name).each(db, ids, &mut |row| {
        into.get_mut(&to_int(&row[key])).into_iter().for_each(|revision| each(revision, row));
        Ok(())
    })
}

fn read_shared(db: &mut dyn Connection, layout: &Layout, into: &mut Reading) -> Result<()> {
    read(db, &layout.table, 0, integers(into.keys().copied()), into, |revision, row| {
        let langcode = row.get(1).and_then(Value::as_str).filter(|_| layout.is_translated);
        let at = langcode.map_or(Some(0), |it| revision.translation(it)).unwrap_or_else(|| {
            let Translation { cells, lists } = &revision.translations[0];
            let added = Translation { cells: cells.clone(), lists: vec![Vec::new(); lists.len()] };
            revision.translations.push(added);
            revision.translations.len() - 1
        });
        fill(&mut revision.translations[at], layout, row);
    })
}

/// Reads the fields that have tables of their own, by entity id or by revision id.
fn read_lists(
    db: &mut dyn Connection,
    kind: &Kind,
    by_revision: bool,
    into: &mut Reading,
) -> Result<()> {
    let which = usize::from(by_revision);
    for field in kind.fields.values().filter(|field| field.cell().is_none()) {
        let has_it = |(_, it): &(&i64, &Revision)| it.bundle.instances[field.index].is_some();
        let ids = integers(into.iter().filter(has_it).map(|(id, _)| *id));
        let Some(table) = (if ids.is_empty() { None } else { field.columns().tables.get(which) })
        else {
            continue;
        };
        let mut has_gaps = false;
        read(db, table, which, ids, into, |revision, row| {
            has_gaps |= add_item(revision, field, row)
        })?;
        if has_gaps {
            into.values_mut().for_each(|revision| close_gaps(revision, field));
        }
    }
    Ok(())
}

/// Puts a row's item at its delta, and says whether items before it are still missing.
fn add_item(revision: &mut Revision, field: &Field, row: &mut [Value]) -> bool {
    let [_, _, langcode, delta, _, deleted, parts @ ..] = row else { return false };
    let at = revision
        .translation(langcode.as_str().unwrap_or_default())
        .filter(|at| revision.owners(field).contains(at));
    let list = revision.bundle.instances[field.index].as_ref().and_then(|it| it.list);
    let (Some(at), Some(list), 0) = (at, list, to_int(deleted)) else { return false };
    let items = &mut revision.translations[at].lists[list];
    // Only the order matters, and a damaged delta must not take all memory.
    let start = (to_int(delta).clamp(0, 1 << 20) as usize) * parts.len();
    let has_gap = start > items.len();
    items.resize(items.len().max(start + parts.len()), Value::Null);
    for ((item, value), column) in items[start..].iter_mut().zip(parts).zip(&field.columns().parts)
    {
        *item = stored(value, &column.ty);
    }
    has_gap
}

fn close_gaps(revision: &mut Revision, field: &Field) {
    for at in revision.owners(field) {
        let items = revision.items(at, field).chunks(field.parts.len());
        let mut kept =
            items.filter(|item| !item.iter().all(Value::is_null)).flatten().cloned().collect();
        revision.set_items(at, field, &mut kept);
    }
}
