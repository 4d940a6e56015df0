//! Compares a source, its id map and its destination. It writes nothing.

use std::sync::Arc;

use mig_core::{
    Destination, Ending, Error, ErrorKind, Plan, Purpose, Result, Row, Rows, Schema, Tally, Value,
    Writer, Written,
};
use mig_idmap::{IdMap, IdSet, MapEntry, MapHome, RowStatus, id_text};
use mig_process::{Binding, Halt};
use mig_sql::Connection;
use mig_store::{Difference, Expected, Inspector};

use crate::identify::{Identified, Identify, Key};
use crate::session::{At, BatchSession, RUNNING};
use crate::target::Targets;
use crate::{Migration, Warn};

const PAGE_ROWS: u64 = 10_000;

/// How one row is not as an import would leave it.
#[derive(Debug, Clone)]
pub enum Problem {
    /// The source has it and the destination does not, for this reason.
    Missing(&'static str),
    /// It was imported, but should no longer be there, for this reason.
    Extra(&'static str),
    /// It failed, or would fail now.
    Failed(String),
    /// These properties are not what the pipeline gives now.
    Differs(Vec<Difference>),
}

/// A row that is not as an import would leave it.
#[derive(Debug, Clone)]
pub struct Discrepancy {
    /// Its source id, as `--idlist` spells it; empty if it has none.
    pub source_id: String,
    /// Its destination id; empty if it has none.
    pub destination_id: String,
    /// What is wrong.
    pub problem: Problem,
}

type Show = Box<dyn FnMut(Discrepancy) -> Result<()> + Send>;

/// The plan that hands `show` each discrepancy. It counts the source's rows as unchanged.
pub fn verify_plan(migration: Arc<Migration>, maps: MapHome, warn: Warn, show: Show) -> Plan {
    let mut plan = Plan::new(&*migration.id);
    let source = plan.source(migration.source.clone());
    let identified =
        plan.step([source], Identify { migration: migration.clone(), only: None, digests: false });
    plan.destination(identified, Verify { migration, maps, warn, show });
    plan
}

struct Verify {
    migration: Arc<Migration>,
    maps: MapHome,
    warn: Warn,
    show: Show,
}

struct Verifier {
    key: Key,
    /// None if the migration was never imported.
    imported: Option<Imported>,
    seen: IdSet,
    show: Show,
}

struct Imported {
    migration: Arc<Migration>,
    binding: Binding,
    db: Box<dyn Connection>,
    targets: Targets,
    inspector: Option<Box<dyn Inspector>>,
}

/// A row's destination id, and what is wrong with it.
type Verdict = (Vec<Value>, Option<Problem>);

impl Destination for Verify {
    fn open(self: Box<Self>, schema: &Arc<Schema>) -> Result<Box<dyn Writer>> {
        let Self { migration, maps, warn, show } = *self;
        let schema = Identified::source_schema(schema);
        let (key, binding) = (Key::new(&migration, &schema)?, migration.bind(&schema, &warn));
        let mut imported = None;
        if let Some(mut db) = maps.database.connect_if_exists()? {
            let targets = Targets::open_to_read(&mut *db, &maps.prefix, &migration)?;
            if targets.all[RUNNING].map.is_some() {
                let inspector = migration.store.inspect(&mut *db, &migration.properties())?;
                imported = Some(Imported { migration, binding, db, targets, inspector });
            }
        }
        Ok(Box::new(Verifier { key, imported, seen: IdSet::default(), show }))
    }
}

const NOT_IMPORTED: Problem = Problem::Missing("it has not been imported");

impl Imported {
    fn judge(&mut self, rows: &[Identified<'_>], key: &Key) -> Result<Vec<Verdict>> {
        let mut session = BatchSession::new(&mut *self.db, &self.targets, rows.len(), None);
        session.want_rows(rows, key);
        session.fetch()?;
        session.fetch_lookups(&self.binding, rows.iter())?;
        session.purpose = Purpose::Verify;
        let (mut verdicts, mut expected, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for (slot, row) in rows.iter().enumerate() {
            let mut values = Vec::new();
            session.processing = vec![At { target: RUNNING, slot }];
            let processed =
                self.migration.process(&self.binding, row.values, &mut session, &mut values);
            let entry = session.map(RUNNING).slots[slot].entry.as_ref();
            let id = entry.map(|entry| entry.destination.clone()).unwrap_or_default();
            let is_saved = processed.is_ok() && !id.is_empty();
            let problem = compare_with_map(processed, entry)?;
            if is_saved && problem.is_none() {
                places.push(slot);
                expected.push(Expected { id: id.clone(), values });
            }
            verdicts.push((id, problem));
        }
        let Some(inspector) = &self.inspector else { return Ok(verdicts) };
        for (slot, found) in places.into_iter().zip(inspector.compare(&mut *self.db, expected)?) {
            verdicts[slot].1 = match found {
                None => Some(Problem::Missing("it has gone from the destination")),
                Some(differences) if differences.is_empty() => None,
                Some(differences) => Some(Problem::Differs(differences)),
            };
        }
        Ok(verdicts)
    }

    fn map(&self) -> &IdMap {
        self.targets.all[RUNNING].map.as_ref().expect("it was imported")
    }
}

fn compare_with_map(
    processed: Result<(), Halt>,
    entry: Option<&MapEntry>,
) -> Result<Option<Problem>> {
    let is_stored = entry.is_some_and(|entry| !entry.destination.is_empty());
    Ok(match (processed, entry.map(|entry| entry.status)) {
        (Err(Halt::Fail(error)), _) if error.kind() != ErrorKind::Row => return Err(error),
        (Err(Halt::Fail(cause)), _) => Some(Problem::Failed(cause.to_string())),
        (_, Some(RowStatus::Failed)) => {
            Some(Problem::Failed("the last import failed it; `mig messages` says why".into()))
        }
        (Err(_), _) => is_stored.then_some(Problem::Extra("the pipeline now skips it")),
        (Ok(()), None) => Some(NOT_IMPORTED),
        (Ok(()), Some(RowStatus::Ignored)) if !is_stored => {
            Some(Problem::Missing("it was skipped, but would not be now"))
        }
        (Ok(()), Some(_)) => None,
    })
}

impl Verifier {
    fn report(&mut self, source_id: String, (id, problem): Verdict) -> Result<()> {
        let Some(problem) = problem else { return Ok(()) };
        (self.show)(Discrepancy { source_id, destination_id: id_text(&id), problem })
    }

    /// Reports the imported rows, and the stubs, whose ids the source does not have.
    fn report_extras(&mut self, mut imported: Imported) -> Result<()> {
        let (map, mut after) = (imported.map().clone(), None);
        loop {
            let page = map.page(&mut *imported.db, after.as_ref(), PAGE_ROWS)?;
            let Some((last, _)) = page.last() else { return Ok(()) };
            after = Some(last.clone());
            let mut gone = Vec::new();
            for (locator, hash) in page {
                gone.extend((!self.seen.contains(hash)?).then_some(locator));
            }
            for row in map.fetch_at(&mut *imported.db, &gone)? {
                let MapEntry { destination, status, .. } = row.entry;
                let is_there = !destination.is_empty() || status == RowStatus::Imported;
                let problem = is_there.then_some(Problem::Extra("the source does not have it"));
                self.report(id_text(&row.source), (destination, problem))?;
            }
        }
    }
}

fn counted(rows: usize) -> Written {
    Tally { unchanged: rows as u64, ..Tally::default() }.into()
}

impl Writer for Verifier {
    fn write(&mut self, rows: Rows<'_>) -> Result<Written> {
        let rows: Vec<_> = rows.iter().map(Identified::new).collect();
        let verdicts = match &mut self.imported {
            Some(imported) => imported.judge(&rows, &self.key)?,
            None => vec![(Vec::new(), Some(NOT_IMPORTED)); rows.len()],
        };
        for (row, verdict) in rows.iter().zip(verdicts) {
            row.hash.map(|hash| self.seen.insert(hash)).transpose()?;
            if verdict.1.is_some() {
                self.report(self.key.text(row.values), verdict)?;
            }
        }
        Ok(counted(rows.len()))
    }

    fn reject(&mut self, row: Row<'_>, cause: Error) -> Result<Written> {
        let Identified { values, hash, .. } = Identified::new(row);
        hash.map(|hash| self.seen.insert(hash)).transpose()?;
        let id = hash.map(|_| self.key.text(values)).unwrap_or_default();
        let problem = Problem::Failed(cause.context(row.position).to_string());
        self.report(id, (Vec::new(), Some(problem))).map(|()| counted(1))
    }

    fn finish(mut self: Box<Self>, ending: Ending) -> Result<()> {
        // Only a whole source can show that a row has gone from it.
        match self.imported.take().filter(|_| ending == Ending::Complete) {
            Some(imported) => self.report_extras(imported),
            None => Ok(()),
        }
    }
}
