//! Lookups from outside an import's transaction.

use std::collections::HashMap;

use mig_core::{Lookup, Result, Text, Value};
use mig_idmap::{IdMap, MapHome};
use mig_sql::Connection;

use crate::map_cache::MapCache;

/// Id maps that are opened when a lookup first names them, and asked an id at a time.
#[derive(Default)]
pub(crate) struct LateMaps(HashMap<Text, Option<IdMap>>);

impl LateMaps {
    pub(crate) fn lookup(
        &mut self,
        db: &mut dyn Connection,
        prefix: &str,
        migration: &str,
        source_id: &[Value],
    ) -> Result<Lookup> {
        if !self.0.contains_key(migration) {
            self.0.insert(migration.into(), IdMap::open(db, prefix, migration)?);
        }
        match &self.0[migration] {
            Some(map) => MapCache::new(map).lookup(db, source_id),
            None => Ok(Lookup::Missing),
        }
    }
}

/// Reads what has been committed to the id maps of a database. It connects at the first lookup.
pub struct MapReader {
    home: MapHome,
    db: Option<Box<dyn Connection>>,
    maps: LateMaps,
}

impl MapReader {
    /// A reader of the maps in a database, which need not exist yet.
    pub fn new(home: MapHome) -> Self {
        Self { home, db: None, maps: LateMaps::default() }
    }

    /// The connection, unless the database is not there yet.
    pub(crate) fn connection(&mut self) -> Result<Option<&mut Box<dyn Connection>>> {
        if self.db.is_none() {
            self.db = self.home.database.connect_if_exists()?;
        }
        Ok(self.db.as_mut())
    }

    /// Looks a source id, or its leading parts, up in a migration's map.
    pub fn lookup(&mut self, migration: &str, source_id: &[Value]) -> Result<Lookup> {
        self.connection()?;
        let Some(db) = &mut self.db else { return Ok(Lookup::Missing) };
        self.maps.lookup(&mut **db, &self.home.prefix, migration, source_id)
    }
}
