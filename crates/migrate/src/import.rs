//! The destination of an import: its transactions, and what it does before and after each.

use std::sync::Arc;
use std::time::Instant;

use mig_core::{
    Destination, Ending, Error, ErrorKind, Plan, Result, Row, Rows, Schema, Writer, Written,
};
use mig_idmap::{BulkLoad, IdHash, Readers};
use mig_sql::Connection;

use crate::batch::{Effects, HighWater, ImportJob, Progress, is_above, running};
use crate::identify::{Identified, Identify, Key};
use crate::pace::{FEW_ROWS, LARGEST_IMPORT, rows_in_good_time};
use crate::session::RUNNING;
use crate::target::{Target, open_targets};
use crate::{Changes, Migration, Migrations, Run, Warn};

/// Which rows an import processes.
#[derive(Debug, Clone, Default)]
pub struct ImportOptions {
    /// Process imported rows again.
    pub update: bool,
    /// Stop after processing this many.
    pub limit: Option<u64>,
    /// Leave out every row but those with these ids.
    pub only: Option<Vec<IdHash>>,
}

impl Run {
    /// The plan that imports `migration`, whose lookups may name any of `others`.
    pub fn import_plan(
        &self,
        migration: Arc<Migration>,
        others: Arc<dyn Migrations>,
        options: ImportOptions,
        warn: Warn,
    ) -> Plan {
        // A partial run cannot move the high-water mark, so digests keep the next from repeating it.
        let partial = options.limit.is_some() || options.only.is_some();
        let digests = match migration.changes {
            Changes::Ignored => false,
            Changes::Tracked => true,
            Changes::HighWater(_) => partial,
        };
        let mut plan = Plan::new(&*self.id);
        let source = plan.source(migration.source.clone());
        let identify =
            Identify { migration: migration.clone(), only: options.only.clone(), digests };
        let identified = plan.step([source], identify);
        plan.destination(
            identified,
            Import { run: self.clone(), migration, others, options, warn },
        );
        plan
    }
}

struct Import {
    run: Run,
    migration: Arc<Migration>,
    others: Arc<dyn Migrations>,
    options: ImportOptions,
    warn: Warn,
}

struct Importer {
    run: Run,
    job: ImportJob,
    progress: Progress,
    committed: Progress,
    effects: Effects,
    /// The most rows to take in one transaction.
    pace: usize,
    warn: Warn,
}

impl Destination for Import {
    fn open(self: Box<Self>, schema: &Arc<Schema>) -> Result<Box<dyn Writer>> {
        let Self { run, migration, others, options, warn } = *self;
        let schema = Identified::source_schema(schema);
        let (key, binding) = (Key::new(&migration, &schema)?, migration.bind(&schema, &warn));
        if let Some(service) = migration.store.service() {
            let mut warnings = Vec::new();
            service.check(&migration.properties(), &mut warnings)?;
            warnings.iter().for_each(&*warn);
        }
        let (targets, high_water, bulk) = run.link().transaction(|db, claim| {
            let mut high_water = None;
            if let Changes::HighWater(name) = &migration.changes {
                let column = migration.column(&schema, name, "high_water_property")?;
                let mark = claim.state.high_water(db)?;
                high_water = Some(HighWater { column, highest: mark.clone(), mark });
            }
            run.find_strays(db)?;
            let targets = open_targets(db, &run.maps.prefix, &migration, &*others, &warn)?;
            let (map, _) = running(&targets);
            map.clear_source_messages(db, options.only.as_deref())?;
            if options.update {
                map.mark_for_update(db, options.only.as_deref())?;
            }
            let readers = match targets.all[RUNNING].looked_up {
                _ if targets.all.iter().any(Target::has_service) => Readers::Others,
                true => Readers::Lookups,
                false => Readers::Rows,
            };
            let bulk = BulkLoad::start(db, map, readers)?;
            Ok((targets, high_water, bulk))
        })?;
        let progress = Progress { processed: 0, bulk };
        let has_service = targets.all.iter().any(Target::has_service);
        run.link().defers_begin = has_service;
        let pace =
            if has_service || running(&targets).1.saver.is_slow() { FEW_ROWS } else { usize::MAX };
        let job = ImportJob { migration, options, targets, binding, key, high_water };
        let (committed, effects) = (progress.clone(), Effects::default());
        Ok(Box::new(Importer { run, job, progress, committed, effects, pace, warn }))
    }
}

impl Importer {
    /// Runs `work` so that neither its writes nor its progress remain if it fails.
    fn attempt(
        &mut self,
        work: impl FnOnce(
            &ImportJob,
            &mut dyn Connection,
            &mut Progress,
            &mut Effects,
        ) -> Result<Written>,
    ) -> Result<Written> {
        let mut progress = self.progress.clone();
        let (map, _) = running(&self.job.targets);
        let deferred = self.effects.deferred.len();
        let written = self.run.link().attempt(|db| {
            progress.bulk.before_write(db, map)?;
            let written = work(&self.job, db, &mut progress, &mut self.effects)?;
            progress.bulk.after_write(db, map).map(|()| written)
        });
        self.job.targets.claims().for_each(|claims| claims.after_attempt(written.is_ok()));
        // The rows of a failed attempt commit later, as whatever they then turn out to be.
        let undone = &mut self.effects.deferred[deferred..];
        let written = written
            .inspect_err(|_| undone.iter_mut().for_each(|(_, is_imported)| *is_imported = false))?;
        self.progress = progress;
        Ok(written)
    }
}

impl Writer for Importer {
    fn appetite(&self) -> usize {
        mig_sql::worth_a_trip(self.run.link().db.round_trip()).min(LARGEST_IMPORT)
    }

    fn prepare(&mut self, rows: Rows<'_>) -> Result<usize> {
        let rows = rows.slice(0..rows.len().min(self.pace));
        if !self.job.migration.pipeline.uses().has_effects {
            return Ok(rows.len());
        }
        let db = &mut *self.run.link().db;
        self.job.prepare(db, rows, self.progress.clone(), &mut self.effects.tasks)
    }

    fn begin(&mut self) -> Result<()> {
        self.run.link().begin()
    }

    fn write(&mut self, rows: Rows<'_>) -> Result<Written> {
        if let Some(high) = &mut self.job.high_water {
            for value in rows.iter().map(|row| &row.values[high.column]) {
                if is_above(value, &high.highest) {
                    high.highest = value.clone();
                }
            }
        }
        let (started, before) = (Instant::now(), self.progress.processed);
        let written =
            self.attempt(|job, db, progress, effects| job.write(db, rows, progress, effects))?;
        self.pace =
            rows_in_good_time(self.progress.processed - before, started.elapsed(), self.pace);
        Ok(written)
    }

    fn reject(&mut self, row: Row<'_>, cause: Error) -> Result<Written> {
        let recorded = self.attempt(|job, db, progress, _| job.reject(db, row, cause, progress));
        recorded.map_err(|error| match error.kind() {
            ErrorKind::Row => error.context(row.position).with_kind(ErrorKind::Fatal),
            _ => error,
        })
    }

    fn commit(&mut self) -> Result<()> {
        self.run.link().commit()?;
        self.committed = self.progress.clone();
        self.job.targets.stores().for_each(|store| store.committed());
        self.job.targets.claims().for_each(|claims| claims.after_transaction(true));
        for (action, is_imported) in self.effects.deferred.drain(..) {
            action(is_imported).unwrap_or_else(|error| (self.warn)(&error));
        }
        Ok(())
    }

    fn rollback(&mut self) -> Result<()> {
        self.progress = self.committed.clone();
        self.effects.deferred.clear();
        self.job.targets.claims().for_each(|claims| claims.after_transaction(false));
        self.run.link().db.rollback()
    }

    fn is_full(&self) -> bool {
        self.job.options.limit == Some(self.progress.processed)
    }

    fn finish(self: Box<Self>, ending: Ending) -> Result<()> {
        self.run.link().transaction(|db, claim| {
            running(&self.job.targets).0.restore_indexes(db)?;
            self.job.targets.claims().try_for_each(|claims| claims.settle())?;
            self.job.targets.stores().try_for_each(|store| store.finish(db))?;
            // Only after every row was read can none below the new mark still be waiting.
            let read_all = ending == Ending::Complete && self.job.options.only.is_none();
            if let Some(high) = self.job.high_water.as_ref().filter(|_| read_all) {
                claim.state.set_high_water(db, &high.highest)?;
            }
            if ending == Ending::Failed { Ok(()) } else { claim.state.set_imported(db, true) }
        })
    }
}
