//! What an import does with a batch: it picks the rows that are due, processes them, and saves them
//! with their map rows and messages.

use std::cmp::Ordering;
use std::sync::Arc;
use std::time::Duration;

use mig_core::{
    AfterCommit, Error, ErrorKind, Failure, Level, Purpose, Result, Row, Rows, Session, Value,
    Written,
};
use mig_idmap::{BulkLoad, IdMap, MapEntry, RowStatus};
use mig_process::{Binding, Halt};
use mig_sql::Connection;

use crate::identify::{Identified, Key};
use crate::session::{At, BatchSession, RUNNING};
use crate::target::{Target, Targets, Writable};
use crate::tasks::Tasks;
use crate::{Changes, ImportOptions, Migration};

/// How many rows have their tasks started at once, and among how many they are looked for.
const ROWS_AHEAD: usize = 256;
const ROWS_SEARCHED: usize = 2048;
/// How long tasks are waited for before the rows that are ready get committed.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

pub(crate) struct HighWater {
    pub column: usize,
    /// The mark that the last complete import left.
    pub mark: Value,
    pub highest: Value,
}

/// What a rollback has to take back.
#[derive(Clone)]
pub(crate) struct Progress {
    pub processed: u64,
    pub bulk: BulkLoad,
}

/// What stays the same from batch to batch.
pub(crate) struct ImportJob {
    pub migration: Arc<Migration>,
    pub options: ImportOptions,
    pub targets: Targets,
    pub binding: Binding,
    pub key: Key,
    pub high_water: Option<HighWater>,
}

/// What rows do outside the database.
#[derive(Default)]
pub(crate) struct Effects {
    pub tasks: Tasks,
    /// What waits for the open transaction's commit, and whether its row was imported.
    pub deferred: Vec<(AfterCommit, bool)>,
}

pub(crate) fn running(targets: &Targets) -> (&IdMap, &Writable) {
    match &targets.all[RUNNING] {
        Target { map: Some(map), writable: Some(Ok(writable)), .. } => (map, writable),
        _ => unreachable!("the running migration was opened for writing"),
    }
}

pub(crate) fn is_above(value: &Value, mark: &Value) -> bool {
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
        tasks: Option<&'a mut Tasks>,
    ) -> Result<BatchSession<'a>> {
        let mut session = BatchSession::new(db, &self.targets, rows.len(), tasks);
        session.want_rows(rows, &self.key);
        session.map(RUNNING).guide = bulk.guide();
        if bulk.expects_only_new_ids() {
            session.map(RUNNING).skip_fetch();
        }
        session.fetch()?;
        Ok(session)
    }

    /// The indexes of the rows to process, and how many others there are within the limit.
    fn pick_due(
        &self,
        session: &mut BatchSession<'_>,
        rows: &[Identified<'_>],
        progress: &mut Progress,
    ) -> (Vec<usize>, u64) {
        let (mut due, mut unchanged) = (Vec::with_capacity(rows.len()), 0);
        for (index, row) in rows.iter().enumerate() {
            if self.options.limit == Some(progress.processed) {
                break;
            }
            let entry = session.map(RUNNING).slots[index].entry.as_ref();
            progress.bulk.note(entry);
            if self.is_due(row, entry) {
                progress.processed += 1;
                due.push(index);
            } else {
                unchanged += 1;
            }
        }
        (due, unchanged)
    }

    /// Starts the tasks of the next rows, waits a little, and says how many rows need no more.
    pub(crate) fn prepare(
        &self,
        db: &mut dyn Connection,
        rows: Rows<'_>,
        mut progress: Progress,
        tasks: &mut Tasks,
    ) -> Result<usize> {
        let searched = rows.iter().take(ROWS_SEARCHED).enumerate();
        let (places, sound): (Vec<_>, Vec<_>) = searched
            .filter(|(_, row)| row.fault.is_none())
            .map(|(at, row)| (at, Identified::new(row)))
            .unzip();
        let mut session = self.session(db, &sound, &progress.bulk, Some(tasks))?;
        let (due, _) = self.pick_due(&mut session, &sound, &mut progress);
        let (next, later) = due.split_at(due.len().min(ROWS_AHEAD));
        session.fetch_lookups(&self.binding, next.iter().map(|&at| &sound[at]))?;
        let (mut started, mut values) = (Vec::new(), Vec::new());
        for &slot in next {
            (session.processing, session.started) =
                (vec![At { target: RUNNING, slot }], Some(Vec::new()));
            // The real run meets the same skip or failure, and reports it.
            let _ = self.migration.process(
                &self.binding,
                sound[slot].values,
                &mut session,
                &mut values,
            );
            started.extend(session.started.take().into_iter().flatten().map(|task| (slot, task)));
        }
        tasks.retain_held();
        tasks.wait(LONGEST_WAIT);
        let waiting = started.iter().find(|(_, task)| task.get().is_none()).map(|(slot, _)| slot);
        Ok(waiting.or(later.first()).map_or(rows.len().min(ROWS_SEARCHED), |&slot| places[slot]))
    }

    pub(crate) fn write(
        &self,
        db: &mut dyn Connection,
        rows: Rows<'_>,
        progress: &mut Progress,
        effects: &mut Effects,
    ) -> Result<Written> {
        let identified: Vec<_> = rows.iter().map(Identified::new).collect();
        let mut session =
            self.session(db, &identified, &progress.bulk, Some(&mut effects.tasks))?;
        let (due, unchanged) = self.pick_due(&mut session, &identified, progress);
        session.fetch_lookups(&self.binding, due.iter().map(|&at| &identified[at]))?;
        session.count_side_rows(&self.binding, due.iter().map(|&at| &identified[at]))?;
        session.foresee(&self.binding, due.iter().map(|&at| (at, &identified[at])))?;
        session.purpose = Purpose::Import;
        let (mut written, mut values) = (Written::default(), Vec::new());
        written.tally.unchanged = unchanged;
        let (first_action, mut acting) = (effects.deferred.len(), Vec::new());
        for index in due {
            let status =
                self.import_row(&mut session, index, rows.get(index), &mut values, &mut written)?;
            let is_imported = status == RowStatus::Imported;
            acting.extend(session.deferred.iter().map(|_| index));
            effects.deferred.extend(session.deferred.drain(..).map(|action| (action, is_imported)));
        }
        for (slot, cause) in session.refusals()? {
            written.fail(self.fail(&mut session, rows.get(slot), cause));
            let actions = effects.deferred[first_action..].iter_mut().zip(&acting);
            actions.for_each(|((_, is_imported), row)| *is_imported &= *row != slot);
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
    ) -> Result<RowStatus> {
        let (at, identified) = (At { target: RUNNING, slot }, Identified::new(row));
        session.processing.push(at);
        let processed = self.migration.process(&self.binding, identified.values, session, values);
        let (_, writable) = running(&self.targets);
        let status = match processed.and_then(|()| Ok(session.save(at, writable, values, false)?)) {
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
        Ok(status)
    }

    fn fail(&self, session: &mut BatchSession<'_>, row: Row<'_>, cause: Error) -> Failure {
        let Identified { values, hash, .. } = Identified::new(row);
        session.add_message(RUNNING, hash, Level::Error, format!("{cause} [{}]", row.position));
        Failure::new(row, hash.map(|_| self.key.text(values)), cause)
    }

    pub(crate) fn reject(
        &self,
        db: &mut dyn Connection,
        row: Row<'_>,
        cause: Error,
        progress: &mut Progress,
    ) -> Result<Written> {
        // The map row of a repeated id belongs to the first row that had it.
        let own = Some(Identified::new(row)).filter(|it| it.hash.is_some() && !it.repeated);
        let mut session = self.session(db, own.as_slice(), &progress.bulk, None)?;
        if own.is_some() {
            progress.bulk.note(session.map(RUNNING).slots[0].entry.as_ref());
            progress.processed += 1;
            session.set_status(At { target: RUNNING, slot: 0 }, RowStatus::Failed);
        }
        let failure = self.fail(&mut session, row, cause);
        session.flush().map(|_| failure.into())
    }
}
