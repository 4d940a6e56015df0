//! One id map as a batch sees it: what was fetched, with the batch's own changes on top.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use mig_core::{Error, Lookup, Result, Value};
use mig_idmap::{Guide, IdHash, IdMap, MapEntry, MapRow};
use mig_sql::Connection;

/// What is known of one source id, or of the leading parts of one.
#[derive(Default)]
pub(crate) struct Slot {
    pub source: Vec<Value>,
    /// None if the map has no such row.
    pub entry: Option<MapEntry>,
    /// Whether `entry` has to be written.
    pub changed: bool,
}

pub(crate) struct MapCache<'a> {
    pub map: &'a IdMap,
    /// In the order first asked for, which for the running migration is the source's order.
    pub slots: IndexMap<IdHash, Slot, foldhash::fast::RandomState>,
    /// Where the rows are, if that is known.
    pub guide: Guide,
    /// The slots before this one have been fetched.
    fetched: usize,
}

impl<'a> MapCache<'a> {
    pub(crate) fn new(map: &'a IdMap) -> Self {
        Self { map, slots: IndexMap::default(), guide: Guide::default(), fetched: 0 }
    }

    /// Notes an id for the next [`fetch`](Self::fetch), and returns its slot.
    pub(crate) fn want(&mut self, hash: IdHash, source: impl FnOnce() -> Vec<Value>) -> usize {
        let entry = self.slots.entry(hash);
        let index = entry.index();
        entry.or_insert_with(|| Slot { source: source(), ..Slot::default() });
        index
    }

    /// As [`want`](Self::want), for an id that a lookup gives.
    pub(crate) fn want_id(&mut self, id: &[Value]) -> Result<usize> {
        let parts = self.map.source_columns().len();
        if id.len() > parts {
            return Err(Error::row(format!(
                "the id has {} parts, but that migration's has {parts}",
                id.len()
            )));
        }
        Ok(self.want(IdHash::of(id)?, || id.to_vec()))
    }

    /// Takes every wanted id to be new, without asking.
    pub(crate) fn skip_fetch(&mut self) {
        self.fetched = self.slots.len();
    }

    /// Fetches every id that was wanted since the last call.
    pub(crate) fn fetch(&mut self, db: &mut dyn Connection) -> Result<()> {
        let columns = self.map.source_columns();
        let mut whole = Vec::new();
        let mut prefixes: BTreeMap<usize, Vec<Value>> = BTreeMap::new();
        for (hash, Slot { source, .. }) in &self.slots[self.fetched..] {
            if source.len() == columns.len() {
                whole.push((*hash, &source[0]));
                continue;
            }
            let mut prefix = source.clone();
            if db.dialect().fit_row(&mut prefix, columns).is_ok() {
                prefixes.entry(prefix.len()).or_default().extend(prefix);
            }
        }
        let mut found = Vec::new();
        self.guide.fetch(db, self.map, whole, |row| found.push((Ok(row.hash), row.entry)))?;
        for (length, keys) in prefixes {
            let by_prefix =
                |row: MapRow| found.push((IdHash::of(&row.source[..length]), row.entry));
            self.map.select(db, &columns[..length], &keys, by_prefix)?;
        }
        for (hash, entry) in found {
            if let Some(slot) = self.slots.get_mut(&hash?) {
                slot.entry.get_or_insert(entry);
            }
        }
        self.skip_fetch();
        Ok(())
    }

    /// Lets lookups by the leading parts of an id find a row that is not written yet.
    pub(crate) fn share_with_prefixes(&mut self, index: usize) -> Result<()> {
        for length in 1..self.slots[index].source.len() {
            let hash = IdHash::of(&self.slots[index].source[..length])?;
            let (prefix, entry) =
                (self.slots[index].source[..length].to_vec(), self.slots[index].entry.clone());
            let slot = self.want(hash, || prefix);
            self.slots[slot].entry = self.slots[slot].entry.take().or(entry);
        }
        Ok(())
    }

    pub(crate) fn answer(&self, index: usize) -> Lookup {
        match &self.slots[index].entry {
            None => Lookup::Missing,
            Some(entry) if entry.destination.is_empty() => Lookup::NoDestination,
            Some(entry) => Lookup::Found(entry.destination.clone()),
        }
    }

    /// Looks an id up, fetching it now if nobody foresaw it.
    pub(crate) fn lookup(&mut self, db: &mut dyn Connection, id: &[Value]) -> Result<Lookup> {
        let index = self.want_id(id)?;
        if index >= self.fetched {
            self.fetch(db)?;
        }
        Ok(self.answer(index))
    }

    /// Writes the changed entries, whose earlier messages no longer apply.
    pub(crate) fn save(self, db: &mut dyn Connection) -> Result<()> {
        let is_stored = |slot: &Slot| slot.entry.as_ref().is_some_and(|it| !it.locator.is_null());
        let rewritten = self.slots.iter().filter(|(_, slot)| slot.changed && is_stored(slot));
        self.map.clear_messages(db, rewritten.map(|(hash, _)| *hash))?;
        let changed = self.slots.into_iter().filter(|(_, slot)| slot.changed);
        self.map.save(
            db,
            changed.filter_map(|(hash, it)| {
                Some(MapRow { hash, source: it.source, entry: it.entry? })
            }),
        )
    }
}
