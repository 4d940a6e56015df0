//! Lookups from outside an import's transaction.

use std::collections::HashMap;

use mig_core::{Lookup, Result, Text, Value};
use mig_idmap::IdMap;
use mig_sql::{Connection, Database};

use crate::map_cache::MapCache;

/// Id maps that are opened when a lookup first names them, and asked an id at a time.
#[derive(Default)]
pub(crate) struct LateMaps(HashMap<Text, Option<IdMap>>);

impl LateMaps {
    pub(crate) fn lookup(
        &mut self,
        db: &mut dyn Connection,
        migration: &str,
        source_id: &[Value],
    ) -> Result<Lookup> {
        if !self.0.contains_key(migration) {
            self.0.insert(migration.into(), IdMap::open(db, migration)?);
        }
        match &self.0[migration] {
            Some(map) => MapCache::new(map).lookup(db, source_id),
            None => Ok(Lookup::Missing),
        }
    }
}

/// Reads what has been committed to the id maps of a database. It connects at the first lookup.
pub struct MapReader {
    database: Database,
    db: Option<Box<dyn Connection>>,
    maps: LateMaps,
}

impl MapReader {
    /// A reader of the maps in `database`, which need not exist yet.
    pub fn new(database: Database) -> Self {
        Self { database, db: None, maps: LateMaps::default() }
    }

    /// Looks a source id, or its leading parts, up in a migration's map.
    pub fn lookup(&mut self, migration: &str, source_id: &[Value]) -> Result<Lookup> {
        if self.db.is_none() {
            self.db = self.database.connect_if_exists()?;
        }
        let Some(db) = &mut self.db else { return Ok(Lookup::Missing) };
        self.maps.lookup(&mut **db, migration, source_id)
    }
}
