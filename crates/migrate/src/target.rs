//! The migrations that an import may touch, opened before its first row: on some engines, making a
//! table in the middle of a batch would commit it.

use std::sync::Arc;

use mig_core::{ErrorKind, Result, Schema, Text};
use mig_idmap::IdMap;
use mig_process::{Binding, Rehearsal};
use mig_sql::Connection;
use mig_store::{Claims, Saver, Store};

use crate::owned::Owned;
use crate::{Migration, Migrations, Warn};

/// A migration that rows can be saved in.
pub(crate) struct Writable {
    pub migration: Arc<Migration>,
    pub saver: Box<dyn Saver>,
    /// Its pipeline over a stub's row, which has only the id.
    pub stub_binding: Binding,
    /// The rules that give what its saver wants to foresee.
    pub foresight: Option<Rehearsal>,
    /// What its rows have made, if they can share that.
    pub owned: Option<Owned>,
}

/// A migration that this run reads or writes the map of.
pub(crate) struct Target {
    pub id: Text,
    pub map: Option<IdMap>,
    /// None if no stub will be asked of it. An error is kept for the first row that needs one.
    pub writable: Option<Result<Writable>>,
    /// Whether some lookup names it.
    pub looked_up: bool,
}

/// The migrations of one run. The running one comes first.
pub(crate) struct Targets {
    pub running: Arc<Migration>,
    /// How the names of their tables begin.
    pub prefix: Text,
    pub all: Vec<Target>,
}

impl Targets {
    /// The maps of `running` and of what it looks up. Nothing is written.
    pub(crate) fn open_to_read(
        db: &mut dyn Connection,
        prefix: &str,
        running: &Arc<Migration>,
    ) -> Result<Self> {
        let mut ids = indexmap::IndexSet::from([&running.id]);
        ids.extend(running.pipeline.uses().lookups.iter().map(|(id, _)| id));
        let open = |id: &Text| {
            Ok(Target {
                id: id.clone(),
                map: IdMap::open(db, prefix, id)?,
                writable: None,
                looked_up: true,
            })
        };
        let all = ids.into_iter().map(open).collect::<Result<_>>()?;
        Ok(Self { running: running.clone(), prefix: prefix.into(), all })
    }

    /// The stores that this run may write to.
    pub(crate) fn stores(&self) -> impl Iterator<Item = &dyn Store> {
        self.all.iter().filter_map(Target::store)
    }

    pub(crate) fn claims(&self) -> impl Iterator<Item = &Claims> {
        self.stores().filter_map(Store::claims)
    }
}

impl Target {
    /// Whether this run may send rows to a service for it.
    pub(crate) fn has_service(&self) -> bool {
        self.store().is_some_and(|store| store.service().is_some())
    }

    /// Its store, if this run may write to it.
    fn store(&self) -> Option<&dyn Store> {
        Some(&*self.writable.as_ref()?.as_ref().ok()?.migration.store)
    }
}

/// Opens `running`, which comes first in the result, and all that its lookups can reach.
pub(crate) fn open_targets(
    db: &mut dyn Connection,
    prefix: &str,
    running: &Arc<Migration>,
    others: &dyn Migrations,
    warn: &Warn,
) -> Result<Targets> {
    let (map, writable) = open_writable(db, prefix, running.clone(), warn)?;
    let id = running.id.clone();
    let mut targets = vec![Target {
        id,
        map: Some(map),
        writable: Some(Ok(writable)),
        looked_up: running.looks_up_itself(),
    }];
    let mut unvisited = vec![running.clone()];
    while let Some(migration) = unvisited.pop() {
        let uses = migration.pipeline.uses();
        for id in uses.lookups.iter().map(|(id, _)| id).chain(&uses.stubs) {
            let index = targets.iter().position(|target| target.id == id).unwrap_or(targets.len());
            if index == targets.len() {
                let map = IdMap::open(db, prefix, id)?;
                map.iter().try_for_each(|map| map.restore_indexes(db))?;
                targets.push(Target { id: id.clone(), map, writable: None, looked_up: true });
            }
            let target = &mut targets[index];
            target.looked_up = true;
            if target.writable.is_some() || !uses.stubs.contains(id) {
                continue;
            }
            target.writable = match others.get(id).map(|it| open_writable(db, prefix, it?, warn)) {
                None => None,
                Some(Err(error)) if error.kind() == ErrorKind::Config => Some(Err(error)),
                Some(opened) => {
                    let (map, writable) = opened?;
                    target.map = Some(map);
                    unvisited.push(writable.migration.clone());
                    Some(Ok(writable))
                }
            };
        }
    }
    Ok(Targets { running: running.clone(), prefix: prefix.into(), all: targets })
}

fn open_writable(
    db: &mut dyn Connection,
    prefix: &str,
    migration: Arc<Migration>,
    warn: &Warn,
) -> Result<(IdMap, Writable)> {
    let Migration { id, source, store, pipeline, settings, home, .. } = &*migration;
    mig_idmap::record_destination(db, prefix, id, &store.identity())?;
    let mut warnings = Vec::new();
    let saver = store.open(db, &migration.properties(), &mut warnings)?;
    warnings.iter().for_each(&**warn);
    for (entity_type, fields) in &pipeline.uses().creates {
        home.expect(db, entity_type, fields)?;
    }
    let map = IdMap::ensure(db, prefix, id, &source.key(), &store.id_columns())?;
    let stub_schema = Schema { loose_names: true, ..Schema::new(source.key()) };
    let stub_binding = pipeline.bind(stub_schema.into(), settings.clone());
    let foresight = saver.foreseen().map(|properties| pipeline.leading_to(properties));
    let owned = store.rows_share().then(|| Owned::read(db, &map)).transpose()?;
    Ok((map, Writable { migration, saver, stub_binding, foresight, owned }))
}
