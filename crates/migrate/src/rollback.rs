//! Undoing an import: a plan that reads the map and deletes what it points at.

use std::sync::Arc;

use foldhash::HashSet;
use mig_core::{
    Column, Destination, Emitter, Ending, Error, Failure, Level, Origin, Plan, Reader, Result, Row,
    Rows, Schema, Source, Tally, Value, Writer, Written,
};
use mig_idmap::{IdHash, IdMap, IdSet, MapRow, NewMessage};
use mig_spill::RowSorter;
use mig_sql::{Access, Connection, Database};
use parking_lot::Mutex;

use crate::Run;
use crate::pace::{FEW_ROWS, LARGEST_REMOVAL};

const PAGE_ROWS: u64 = 10_000;

/// Which imported rows to remove. By default, all.
#[derive(Clone, Default)]
pub struct Removal {
    /// Only those with these ids.
    pub only: Option<Vec<IdHash>>,
    /// None of those that a [`Survey`](crate::Survey) found in the source.
    pub(crate) keep: Option<Arc<Mutex<IdSet>>>,
}

impl Removal {
    /// Removes the rows with these ids, or all.
    pub fn of(only: Option<Vec<IdHash>>) -> Self {
        Self { only, keep: None }
    }
}

impl Run {
    /// Whether the map has any rows.
    pub fn has_imported(&self) -> Result<bool> {
        let db = &mut *self.link().db;
        IdMap::open(db, &self.maps.prefix, &self.id)?.map_or(Ok(false), |map| map.has_rows(db))
    }

    /// Forgets the high-water mark and the time of the last import, as a rollback does first.
    pub fn forget_progress(&self) -> Result<()> {
        self.link().transaction(|db, claim| {
            claim.state.set_high_water(db, &Value::Null)?;
            claim.state.set_imported(db, false)
        })
    }

    /// The plan that removes imported rows with their map rows and messages.
    pub fn removal_plan(&self, removal: Removal) -> Result<Plan> {
        let mut plan = Plan::new(&*self.id);
        let everything = removal.only.is_none() && removal.keep.is_none();
        if everything {
            self.remove_strays()?;
        }
        let opened = self.link().transaction(|db, _| {
            let Some(map) = IdMap::open(db, &self.maps.prefix, &self.id)? else { return Ok(None) };
            let counts = map.counts(db)?;
            map.ensure_messages(db)?;
            if everything {
                map.clear_source_messages(db, None)?;
                map.suspend_indexes(db, counts.rows, counts.rows)?;
            } else {
                map.restore_indexes(db)?;
                // A claim that outlived its row would fall on whoever takes that key next.
                self.find_strays(db)?;
            }
            Ok(Some((map, counts)))
        })?;
        if let Some((map, counts)) = opened {
            let database = self.maps.database.clone();
            let source = plan.source(Arc::new(MapRows {
                database,
                map: map.clone(),
                rows: counts.rows,
                removal,
            }));
            let may_share = !everything && (counts.preserved > 0 || self.store.rows_share());
            plan.destination(source, Remover { run: self.clone(), map, may_share });
        }
        Ok(plan)
    }
}

/// The locators of the map rows to remove.
#[derive(Clone)]
struct MapRows {
    database: Database,
    map: IdMap,
    rows: u64,
    removal: Removal,
}

impl Source for MapRows {
    fn key(&self) -> Vec<Column> {
        Vec::new()
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        Ok(Box::new(self.clone()))
    }
}

impl Reader for MapRows {
    fn schema(&self) -> Arc<Schema> {
        Schema::untyped(["locator"]).into()
    }

    fn read(self: Box<Self>, out: &mut Emitter<'_>) -> Result<()> {
        let db = &mut *self.database.connect(Access::Read)?;
        out.start(Origin { name: "the id map".into(), unit: "row" })?;
        let mut keep = self.removal.keep.as_ref().map(|ids| ids.lock());
        let done = std::rc::Rc::new(std::cell::Cell::new(0));
        let (counter, rows) = (done.clone(), self.rows as f64);
        out.estimate_with(move || Some(counter.get() as f64 / rows));
        let mut emit = |(locator, hash): (Value, IdHash)| {
            done.set(done.get() + 1);
            let kept = keep.as_mut().map_or(Ok(false), |ids| ids.contains(hash))?;
            if kept { Ok(()) } else { out.row(done.get(), [locator]) }
        };
        if let Some(only) = &self.removal.only {
            let mut listed = Vec::new();
            self.map
                .fetch_hashes(db, only.clone(), |row| listed.push((row.entry.locator, row.hash)))?;
            return listed.into_iter().try_for_each(emit);
        }
        if db.dialect().row_locator().is_none() {
            return newest_first(db, &self.map)?.try_for_each(|row| emit(row?));
        }
        let mut after = None;
        loop {
            let page = self.map.page(db, after.as_ref(), PAGE_ROWS)?;
            let Some((last, _)) = page.last() else { return Ok(()) };
            after = Some(last.clone());
            page.into_iter().try_for_each(&mut emit)?;
        }
    }
}

/// A map's locators and hashes by falling destination id. In the order of the hashes, each batch
/// would delete from pages all over the destination's tables.
fn newest_first(
    db: &mut dyn Connection,
    map: &IdMap,
) -> Result<impl Iterator<Item = Result<(Value, IdHash)>> + use<>> {
    let mut sorter = RowSorter::default();
    map.each_place(db, |locator, hash, id| {
        let falling = i64::MAX.abs_diff(id.as_int().unwrap_or(0)).to_be_bytes();
        sorter.push(&[&falling[..], &hash.0].concat(), &[locator])
    })?;
    let hash = |key: &[u8]| IdHash(*key.last_chunk().expect("the key ends with it"));
    Ok(sorter.finish().map(move |sorted| sorted.map(|(key, mut row)| (row[0].take(), hash(&key)))))
}

struct Remover {
    run: Run,
    map: IdMap,
    /// Whether a row that stays may have been merged into one that goes.
    may_share: bool,
}

impl Destination for Remover {
    fn open(self: Box<Self>, _: &Arc<Schema>) -> Result<Box<dyn Writer>> {
        Ok(self)
    }
}

impl Remover {
    fn remove(&self, db: &mut dyn Connection, locators: &[Value]) -> Result<()> {
        let ids = self.unmap(db, locators)?;
        self.run.store.delete(db, &ids)
    }

    /// Deletes map rows, and gives the destination ids that must go with them.
    fn unmap(&self, db: &mut dyn Connection, locators: &[Value]) -> Result<Vec<Value>> {
        let rows = self.map.take_at(db, locators)?;
        let ours = rows.into_iter().map(|row| row.entry).filter(|entry| !entry.preserve);
        let mut ids: Vec<_> =
            ours.map(|entry| entry.destination).filter(|id| !id.is_empty()).collect();
        if self.may_share {
            self.hand_over(db, &mut ids)?;
        }
        Ok(ids.concat())
    }

    /// Takes out the ids that another source row still maps to, which owns them from now on.
    fn hand_over(&self, db: &mut dyn Connection, ids: &mut Vec<Vec<Value>>) -> Result<()> {
        let mut sharing = Vec::new();
        self.map
            .select(db, self.map.destination_columns(), &ids.concat(), |row| sharing.push(row))?;
        let mut going = ids.iter().map(IdHash::of).collect::<Result<HashSet<_>>>()?;
        sharing.retain(|row| IdHash::of(&row.entry.destination).is_ok_and(|id| going.remove(&id)));
        ids.retain(|id| IdHash::of(id).is_ok_and(|id| going.contains(&id)));
        sharing.iter_mut().for_each(|heir| heir.entry.preserve = false);
        self.map.save(db, sharing.into_iter())
    }
}

impl Writer for Remover {
    fn appetite(&self) -> usize {
        mig_sql::worth_a_trip(self.run.link().db.round_trip()).min(LARGEST_REMOVAL)
    }

    fn prepare(&mut self, rows: Rows<'_>) -> Result<usize> {
        let Some(service) = self.run.store.service() else { return Ok(rows.len()) };
        let (rows, mut link) = (rows.slice(0..rows.len().min(FEW_ROWS)), self.run.link());
        // A trial tells which ids will go.
        let ids = link.begin().and_then(|()| self.unmap(&mut *link.db, rows.values()));
        link.db.rollback()?;
        service.delete_ahead(&mut *link.db, &ids?).map(|()| rows.len())
    }

    fn begin(&mut self) -> Result<()> {
        self.run.link().begin()
    }

    fn write(&mut self, rows: Rows<'_>) -> Result<Written> {
        self.run.link().attempt(|db| self.remove(db, rows.values()))?;
        Ok(Tally { deleted: rows.len() as u64, ..Tally::default() }.into())
    }

    fn reject(&mut self, row: Row<'_>, cause: Error) -> Result<Written> {
        let key = self.run.link().attempt(|db| {
            let Some(MapRow { hash, source, .. }) = self.map.fetch_at(db, row.values)?.pop() else {
                return Ok(None);
            };
            let text = format!("The row cannot be rolled back: {cause}");
            self.map.clear_messages(db, std::iter::once(hash))?;
            self.map.add_messages(
                db,
                vec![NewMessage { hash: Some(hash), level: Level::Error, text }],
            )?;
            Ok(Some(mig_idmap::id_text(&source)))
        })?;
        Ok(Failure::new(row, key, cause).into())
    }

    fn commit(&mut self) -> Result<()> {
        self.run.link().db.commit().map(|()| self.run.store.committed())
    }

    fn rollback(&mut self) -> Result<()> {
        self.run.link().db.rollback()
    }

    fn finish(self: Box<Self>, _: Ending) -> Result<()> {
        self.run.link().transaction(|db, _| {
            self.map.restore_indexes(db)?;
            self.run.store.finish(db)
        })
    }
}
