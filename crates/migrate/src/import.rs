//! The destination of an import: for each batch it picks the rows that are due, processes them,
//! and saves them with their map rows and messages in one transaction.

use std::cmp::Ordering;
use std::sync::Arc;

use mig_core::{
    Destination, Ending, Error, ErrorKind, Failure, Level, Plan, Result, Row, Rows, Schema,
    Session, Value, Writer, Written,
};
use mig_idmap::{BulkLoad, IdHash, IdMap, MapEntry, RowStatus};
use mig_process::{Binding, Halt};
use mig_sql::Connection;

use crate::identify::{Identified, Identify, Key};
use crate::session::{At, BatchSession, RUNNING};
use crate::target::{Target, Writable, open_targets};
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

struct HighWater {
    column: usize,
    /// The mark that the last complete import left.
    mark: Value,
    highest: Value,
}

/// What a rollback has to take back.
#[derive(Clone)]
struct Progress {
    processed: u64,
    bulk: BulkLoad,
}

struct Importer {
    run: Run,
    job: ImportJob,
    progress: Progress,
    committed: Progress,
}

/// What stays the same from batch to batch.
struct ImportJob {
    migration: Arc<Migration>,
    options: ImportOptions,
    targets: Vec<Target>,
    binding: Binding,
    key: Key,
    high_water: Option<HighWater>,
}

impl Destination for Import {
    fn open(self: Box<Self>, schema: &Arc<Schema>) -> Result<Box<dyn Writer>> {
        let Self { run, migration, others, options, warn } = *self;
        let schema = Identified::source_schema(schema);
        let (key, binding) = (Key::new(&migration, &schema)?, migration.bind(&schema, &warn));
        let (targets, high_water, bulk) = run.link().transaction(|db, claim| {
            let mut high_water = None;
            if let Changes::HighWater(name) = &migration.changes {
                let column = migration.column(&schema, name, "high_water_property")?;
                let mark = claim.state.high_water(db)?;
                high_water = Some(HighWater { column, highest: mark.clone(), mark });
            }
            let targets = open_targets(db, &migration, &*others, &warn)?;
            let (map, _) = running(&targets);
            map.clear_source_messages(db, options.only.as_deref())?;
            if options.update {
                map.mark_for_update(db, options.only.as_deref())?;
            }
            let bulk = BulkLoad::start(db, map, targets[RUNNING].looked_up)?;
            Ok((targets, high_water, bulk))
        })?;
        let progress = Progress { processed: 0, bulk };
        let job = ImportJob { migration, options, targets, binding, key, high_water };
        Ok(Box::new(Importer { run, job, committed: progress.clone(), progress }))
    }
}

fn running(targets: &[Target]) -> (&IdMap, &Writable) {
    match &targets[RUNNING] {
        Target { map: Some(map), writable: Some(Ok(writable)), .. } => (map, writable),
        _ => unreachable!("the running migration was opened for writing"),
    }
}

fn is_above(value: &Value, mark: &Value) -> bool {
    !value.is_null() && (mark.is_null() || mig_php::compare(value, mark) == Some(Ordering::Greater))
}

impl ImportJob {
    fn is_due(&self, row: &Identified<'_>, entry: Option<&MapEntry>) -> bool {
        let Some(entry) = entry else { return true };
        let same_content = !row.content.is_empty() && row.content == entry.content;
        match &self.high_water {
            _ if matches!(entry.status, RowStatus::NeedsUpdate | RowStatus::Failed) => true,
            Some(high) => is_above(&row.values[high.column], &high.mark) && !same_content,
            None => self.migration.changes == Changes::Tracked && !same_content,
        }
    }

    /// Starts a session that knows the map's entries for `rows`, in slots of the same order.
    fn session<'a>(
        &'a self,
        db: &'a mut dyn Connection,
        rows: &[Identified<'_>],
        bulk: &BulkLoad,
    ) -> Result<BatchSession<'a>> {
        let mut session = BatchSession::new(db, &self.targets, rows.len());
        let map = session.map(RUNNING);
        map.slots.reserve(rows.len());
        for (row, hash) in rows.iter().filter_map(|row| Some((row, row.hash?))) {
            map.want(hash, || self.key.parts(row.values).cloned().collect());
        }
        if bulk.expects_only_new_ids() {
            map.skip_fetch();
        }
        session.fetch()?;
        Ok(session)
    }

    fn write(
        &self,
        db: &mut dyn Connection,
        rows: Rows<'_>,
        progress: &mut Progress,
    ) -> Result<Written> {
        let identified: Vec<_> = rows.iter().map(Identified::new).collect();
        let mut session = self.session(db, &identified, &progress.bulk)?;
        let mut written = Written::default();
        let mut due = Vec::with_capacity(rows.len());
        for (index, row) in identified.iter().enumerate() {
            if self.options.limit == Some(progress.processed) {
                break;
            }
            let entry = session.map(RUNNING).slots[index].entry.as_ref();
            progress.bulk.note(entry.is_some());
            if self.is_due(row, entry) {
                progress.processed += 1;
                due.push(index);
            } else {
                written.tally.unchanged += 1;
            }
        }
        let mut values = Vec::new();
        session.rehearsing = true;
        for _ in 0..self.migration.pipeline.uses().lookup_rounds {
            for &index in &due {
                self.migration.pipeline.rehearse(
                    &self.binding,
                    identified[index].values,
                    &mut session,
                    &mut values,
                );
            }
            session.fetch()?;
        }
        session.rehearsing = false;
        for index in due {
            self.import_row(&mut session, index, rows.get(index), &mut values, &mut written)?;
        }
        written.tally += session.flush()?;
        Ok(written)
    }

    fn import_row(
        &self,
        session: &mut BatchSession<'_>,
        slot: usize,
        row: Row<'_>,
        values: &mut Vec<Value>,
        written: &mut Written,
    ) -> Result<()> {
        let (at, identified) = (At { target: RUNNING, slot }, Identified::new(row));
        session.processing.push(at);
        let processed =
            self.migration.pipeline.run(&self.binding, identified.values, session, values);
        let saver = &*running(&self.targets).1.saver;
        let status = match processed.and_then(|()| Ok(session.save(at, saver, values, false)?)) {
            Ok(()) | Err(Halt::Stop) => RowStatus::Imported,
            Err(Halt::Skip(why)) => {
                if let Some(why) = why {
                    session.message(Level::Informational, format!("{}:{why}", self.migration.id));
                }
                written.tally.skipped += 1;
                RowStatus::Ignored
            }
            Err(Halt::Fail(cause)) if cause.kind() == ErrorKind::Row => {
                written.fail(self.fail(session, row, cause));
                RowStatus::Failed
            }
            Err(Halt::Fail(error)) => return Err(error),
        };
        session.set_status(at, status).content = identified.content.into();
        session.processing.pop();
        Ok(())
    }

    fn fail(&self, session: &mut BatchSession<'_>, row: Row<'_>, cause: Error) -> Failure {
        let Identified { values, hash, .. } = Identified::new(row);
        session.add_message(RUNNING, hash, Level::Error, format!("{cause} [{}]", row.position));
        Failure::new(row, hash.map(|_| self.key.text(values)), cause)
    }

    fn reject(
        &self,
        db: &mut dyn Connection,
        row: Row<'_>,
        cause: Error,
        progress: &mut Progress,
    ) -> Result<Written> {
        // The map row of a repeated id belongs to the first row that had it.
        let own = Some(Identified::new(row)).filter(|it| it.hash.is_some() && !it.repeated);
        let mut session = self.session(db, own.as_slice(), &progress.bulk)?;
        if own.is_some() {
            progress.bulk.note(session.map(RUNNING).slots[0].entry.is_some());
            progress.processed += 1;
            session.set_status(At { target: RUNNING, slot: 0 }, RowStatus::Failed);
        }
        let failure = self.fail(&mut session, row, cause);
        session.flush().map(|_| failure.into())
    }
}

impl Importer {
    /// Runs `work` so that neither its writes nor its progress remain if it fails.
    fn attempt(
        &mut self,
        work: impl FnOnce(&ImportJob, &mut dyn Connection, &mut Progress) -> Result<Written>,
    ) -> Result<Written> {
        let mut progress = self.progress.clone();
        let (map, _) = running(&self.job.targets);
        let written = self.run.link().attempt(|db| {
            progress.bulk.before_write(db, map)?;
            let written = work(&self.job, db, &mut progress)?;
            progress.bulk.after_write(db, map).map(|()| written)
        })?;
        self.progress = progress;
        Ok(written)
    }
}

impl Writer for Importer {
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
        self.attempt(|job, db, progress| job.write(db, rows, progress))
    }

    fn reject(&mut self, row: Row<'_>, cause: Error) -> Result<Written> {
        let recorded = self.attempt(|job, db, progress| job.reject(db, row, cause, progress));
        recorded.map_err(|error| match error.kind() {
            ErrorKind::Row => error.context(row.position).with_kind(ErrorKind::Fatal),
            _ => error,
        })
    }

    fn commit(&mut self) -> Result<()> {
        self.run.link().db.commit()?;
        self.committed = self.progress.clone();
        Ok(())
    }

    fn rollback(&mut self) -> Result<()> {
        self.progress = self.committed.clone();
        self.run.link().db.rollback()
    }

    fn is_full(&self) -> bool {
        self.job.options.limit == Some(self.progress.processed)
    }

    fn finish(self: Box<Self>, ending: Ending) -> Result<()> {
        self.run.link().transaction(|db, claim| {
            running(&self.job.targets).0.restore_indexes(db)?;
            // Only after every row was read can none below the new mark still be waiting.
            let read_all = ending == Ending::Complete && self.job.options.only.is_none();
            if let Some(high) = self.job.high_water.as_ref().filter(|_| read_all) {
                claim.state.set_high_water(db, &high.highest)?;
            }
            if ending == Ending::Failed { Ok(()) } else { claim.state.set_imported(db, true) }
        })
    }
}
