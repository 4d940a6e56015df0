//! Finds map rows without the map's indexes, whose random probes slow down as a map grows.

use std::sync::Arc;

use foldhash::HashSet;
use mig_core::{Result, Value};
use mig_spill::DigestMap;
use mig_sql::Connection;
use parking_lot::Mutex;

use crate::layout::HASH;
use crate::{IdHash, IdMap, MapRow};

/// Where each id's row is. An entry may be left from a transaction that was rolled back.
#[derive(Clone, Default)]
pub(crate) struct Locators(Arc<Mutex<DigestMap<8>>>);

impl Locators {
    /// Takes in the rows that come after the locator `after`.
    pub(crate) fn catch_up(&self, db: &mut dyn Connection, map: &IdMap, after: i64) -> Result<()> {
        let (locator, table) = (map.locator(db), db.dialect().table(&map.table.name));
        let sql = format!("SELECT {locator}, {HASH} FROM {table} WHERE {locator} > ?");
        let mut known = self.0.lock();
        db.query(&sql, &[after.into()], &mut |row| {
            known.insert(map.read_hash(&row[1])?.short(), mig_php::to_int(&row[0]).to_ne_bytes())
        })
    }
}

/// What an import knows of where the rows of its own map are. The default knows nothing.
#[derive(Default)]
pub struct Guide {
    /// The locator after which the next source rows should be, as most sources keep their order.
    pub(crate) after: Option<i64>,
    /// Where every row is, while the map has no indexes.
    pub(crate) locators: Option<Locators>,
}

impl Guide {
    /// As [`IdMap::fetch`]. The first call is for the batch's own rows.
    pub fn fetch(
        &mut self,
        db: &mut dyn Connection,
        map: &IdMap,
        mut ids: Vec<(IdHash, &Value)>,
        mut each: impl FnMut(MapRow),
    ) -> Result<()> {
        if let Some(after) = self.after.take() {
            let mut met = HashSet::with_capacity_and_hasher(ids.len(), Default::default());
            map.fetch_after(db, after, ids.len() as i64, |row| {
                met.insert(row.hash);
                each(row);
            })?;
            ids.retain(|(hash, _)| !met.contains(hash));
        }
        let Some(locators) = &self.locators else { return map.fetch(db, ids.into_iter(), each) };
        let (mut known, mut places) = (locators.0.lock(), Vec::new());
        for (hash, _) in ids {
            places.extend(known.get(hash.short())?.map(|it| Value::Int(i64::from_ne_bytes(it))));
        }
        map.fetch_at(db, &places).map(|rows| rows.into_iter().for_each(each))
    }
}
