//! One batch's entities: those that it has read, and those that it will write or delete.

mod delete;
mod load;
mod save;
mod shelf;
mod sql;
mod uuids;
mod write;

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use mig_core::Result;
use mig_sql::Connection;
use mig_store::{Deferred, Pending};

pub(crate) use delete::Gone;
pub(crate) use shelf::Shelf;
pub(crate) use sql::{integers, texts};

use crate::caches::Stale;
use crate::draft::Draft;
use crate::entity::Entity;
use crate::modules;
use crate::site::Site;

/// One entity type within a [`Work`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ShelfId(usize);

/// Something to do once the batch's entities are written.
type Later = Box<dyn FnOnce(&mut Tx<'_>) -> Result<()> + Send>;

pub(crate) struct Work {
    /// The time of every save in the batch.
    pub now: i64,
    pub uuids: uuids::Uuids,
    pub stale: Stale,
    /// Whether what is read may be written, so that editors must wait for the commit.
    pub locks: bool,
    /// Whether searches only note what they want.
    pub is_rehearsal: bool,
    pub later: Vec<Later>,
    /// The files to remove from the disk once their entities' deletion is committed.
    pub orphaned: Vec<std::path::PathBuf>,
    shelves: Vec<Shelf>,
}

impl Default for Work {
    fn default() -> Self {
        let now = jiff::Timestamp::now();
        let (stale, later, orphaned, shelves) = Default::default();
        Self {
            now: now.as_second(),
            uuids: uuids::Uuids::new(now),
            stale,
            locks: false,
            is_rehearsal: false,
            later,
            orphaned,
            shelves,
        }
    }
}

impl Index<ShelfId> for Work {
    type Output = Shelf;

    fn index(&self, shelf: ShelfId) -> &Shelf {
        &self.shelves[shelf.0]
    }
}

impl IndexMut<ShelfId> for Work {
    fn index_mut(&mut self, shelf: ShelfId) -> &mut Shelf {
        &mut self.shelves[shelf.0]
    }
}

/// A [`Work`] as a batch keeps it.
struct Kept(Arc<Site>, Work);

impl Deferred for Kept {
    fn fetch(&mut self, db: &mut dyn Connection) -> Result<()> {
        Tx { site: &self.0, db, work: &mut self.1 }.fetch()
    }

    fn flush(mut self: Box<Self>, db: &mut dyn Connection) -> Result<()> {
        Tx { site: &self.0, db, work: &mut self.1 }.flush()
    }
}

/// Frees entities while the database goes on, if they are enough for that to take a while.
fn discard(entities: Vec<Entity>) {
    if entities.len() >= write::MANY {
        // If no thread can be had, they are freed here.
        let _ = std::thread::Builder::new().spawn(move || drop(entities));
    }
}

/// A site, the connection to it, and the work under way there.
pub(crate) struct Tx<'a> {
    pub site: &'a Site,
    pub db: &'a mut dyn Connection,
    pub work: &'a mut Work,
}

impl<'a> Tx<'a> {
    /// Joins the work of a batch.
    pub(crate) fn within(
        site: &Arc<Site>,
        db: &'a mut dyn Connection,
        pending: &'a mut Pending,
        is_rehearsal: bool,
    ) -> Self {
        let Kept(site, work) = pending.part(|| Kept(site.clone(), Work::default()));
        work.is_rehearsal = is_rehearsal;
        Self { site, db, work }
    }

    pub(crate) fn shelf(&mut self, entity_type: &str) -> Result<ShelfId> {
        let shelves = &mut self.work.shelves;
        if let Some(index) = shelves.iter().position(|shelf| shelf.kind.name == entity_type) {
            return Ok(ShelfId(index));
        }
        shelves.push(Shelf::new(self.site.kind(self.db, entity_type)?));
        Ok(ShelfId(shelves.len() - 1))
    }

    fn shelves(&self) -> impl Iterator<Item = ShelfId> + use<> {
        (0..self.work.shelves.len()).map(ShelfId)
    }

    /// Reads all that was noted as wanted.
    pub(crate) fn fetch(&mut self) -> Result<()> {
        self.shelves().try_for_each(|shelf| self.fetch_found(shelf).and_then(|()| self.load(shelf)))
    }

    /// Notes that `count` stubs or generated entities are to come.
    pub(crate) fn expect_side_rows(&mut self, entity_type: &str, count: usize) -> Result<()> {
        let shelf = self.shelf(entity_type)?;
        self.work[shelf].pools.iter_mut().for_each(|pool| pool.side_rows += count);
        Ok(())
    }

    /// Gives the draft's entity and revision their ids, unless they brought their own.
    pub(crate) fn number(&mut self, shelf: ShelfId, draft: &mut Draft) -> Result<()> {
        let Shelf { kind, pools, expected, has_given_ids, .. } = &mut self.work[shelf];
        let ids = [
            (Some(kind.keys.id), &kind.current, draft.based_on.is_none()),
            (kind.keys.revision, &kind.history, draft.is_new_revision),
        ];
        for ((cell, layouts, is_new), pool) in ids.into_iter().zip(pools) {
            let Some(cell) = cell.filter(|_| is_new) else { continue };
            match draft.revision.cell(0, cell).as_int().filter(|id| *id != 0) {
                Some(given) => {
                    pool.note(given);
                    *has_given_ids = true;
                }
                None => {
                    let key = || layouts[0].table.project(layouts[0].table.names().take(1));
                    draft.revision.set_cell(0, Some(cell), pool.next(self.db, key, *expected)?);
                }
            }
        }
        Ok(())
    }

    /// Lets the hooks add what follows from the changes, and writes it all.
    pub(crate) fn flush(&mut self) -> Result<()> {
        (self.work.locks, self.work.is_rehearsal) = (true, false);
        while self.delete_doomed()? || self.settle()? {}
        let mut written = Vec::new();
        for Shelf { kind, entities, has_given_ids, .. } in std::mem::take(&mut self.work.shelves) {
            let saved = entities.into_values().flatten().filter(|it| it.is_saved);
            let changed: Vec<_> = saved.filter(Entity::is_changed).collect();
            if !changed.is_empty() {
                write::write(self.db, &kind, &changed, has_given_ids)?;
                written.push((kind, changed));
            }
        }
        for (kind, entities) in written {
            kind.hooks.iter().try_for_each(|hook| hook.written(self, &entities))?;
            self.work.stale.saved(&kind, &entities);
            modules::note_follow_ups(self, &kind)?;
            discard(entities);
        }
        std::mem::take(&mut self.work.later).into_iter().try_for_each(|work| work(self))?;
        std::mem::take(&mut self.work.stale).invalidate(self)
    }

    /// Shows the hooks the entities of one type that were saved since they last looked, if any were.
    fn settle(&mut self) -> Result<bool> {
        let Some(shelf) = self.shelves().find(|it| !self.work[*it].unsettled.is_empty()) else {
            return Ok(false);
        };
        let Shelf { kind, unsettled, expected, .. } = &mut self.work[shelf];
        let (kind, ids) = (kind.clone(), Vec::from_iter(std::mem::take(unsettled)));
        *expected = 0;
        kind.hooks.iter().try_for_each(|hook| hook.settle(self, shelf, &ids))?;
        let entities = &mut self.work[shelf].entities;
        ids.iter().for_each(|id| entities[id].iter_mut().for_each(|it| it.computed.clear()));
        Ok(true)
    }
}
