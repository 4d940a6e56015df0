//! Rows that an interrupted run added outside the database, and did not live to map.

use foldhash::HashSet;
use mig_core::{Error, ErrorKind, Result, Value};
use mig_idmap::{IdHash, IdMap};
use mig_sql::Connection;

use crate::Run;

impl Run {
    /// Gives the ids of the strays, and takes back the store's claims to any other row.
    pub(crate) fn find_strays(&self, db: &mut dyn Connection) -> Result<Vec<Vec<Value>>> {
        let Some(claims) = self.store.claims() else { return Ok(Vec::new()) };
        let claimed = claims.ids()?;
        if claimed.is_empty() {
            return Ok(claimed);
        }
        // A map is made before its first row, so without one these are another map's claims.
        let strays = match IdMap::open(db, &self.maps.prefix, &self.id)? {
            Some(map) => {
                let held = self.store.held(db, claimed)?;
                unmapped(db, &map, held)?
            }
            None => Vec::new(),
        };
        claims.keep_only(&strays).map(|()| strays)
    }

    /// Deletes the strays. An import takes over those that are in the source, so after a whole one
    /// only vanished rows are left among them.
    pub fn remove_strays(&self) -> Result<()> {
        let db = &mut *self.link().db;
        if let Some(service) = self.store.service() {
            return service.delete_unrecorded(db, &self.id);
        }
        let strays = self.find_strays(db)?;
        let Some(claims) = self.store.claims().filter(|_| !strays.is_empty()) else {
            return Ok(());
        };
        let deleted = self.store.delete(db, &strays.concat());
        deleted.and(self.store.finish(db)).map_err(refused)?;
        claims.keep_only(&[])
    }
}

fn unmapped(db: &mut dyn Connection, map: &IdMap, ids: Vec<Vec<Value>>) -> Result<Vec<Vec<Value>>> {
    let (columns, dialect) = (map.destination_columns(), db.dialect());
    let as_mapped = |id: &Vec<Value>| {
        let mut id = id.clone();
        dialect.fit_row(&mut id, columns).is_ok().then_some(id)
    };
    let (wanted, mut rows) =
        (Vec::from_iter(ids.iter().filter_map(as_mapped).flatten()), Vec::new());
    map.select(db, columns, &wanted, |row| rows.push(row.entry.destination))?;
    let mapped = rows.iter().map(IdHash::of).collect::<Result<HashSet<_>>>()?;
    let is_mapped = |id: &Vec<Value>| {
        as_mapped(id).is_some_and(|id| IdHash::of(&id).is_ok_and(|id| mapped.contains(&id)))
    };
    Ok(ids.into_iter().filter(|id| !is_mapped(id)).collect())
}

fn refused(error: Error) -> Error {
    error
        .context("cannot delete the rows that an interrupted import added")
        .with_kind(ErrorKind::Fatal)
}
