//! Where each migration stands.

use mig_core::{Error, Result, Text};
use mig_idmap::{Activity, Counts, IdMap, State};
use mig_sql::{Access, Connection};

use crate::{Definition, Project, Selection};

/// One row of `mig status`.
#[derive(Debug, Clone)]
pub struct Status {
    /// The migration's id.
    pub id: Text,
    /// Its group's id.
    pub group: Text,
    /// What it is doing.
    pub activity: Activity,
    /// The rows in its source, unless that cannot be read or has `skip_count`.
    pub total: Option<u64>,
    /// The rows that are imported, stubs and those that wait for an update included.
    pub imported: u64,
    /// The rows that wait for an update.
    pub needing_update: u64,
    /// The source rows beyond those that the map accounts for.
    pub unprocessed: Option<u64>,
    /// The rows that failed.
    pub failed: u64,
    /// The stored messages.
    pub message_count: u64,
    /// When the last import ended.
    pub last_imported: Option<jiff::Timestamp>,
    /// Why it cannot be imported, or its source cannot be counted.
    pub problem: Option<Error>,
}

impl Project {
    /// The status of the selected migrations. It creates nothing.
    pub fn status(&self, selection: &Selection) -> Result<Vec<Status>> {
        let selected = self.select(selection)?;
        let mut db = self.database.connect_if_exists()?;
        selected.into_iter().map(|definition| self.status_of(definition, &mut db)).collect()
    }

    fn status_of(
        &self,
        definition: &Definition,
        db: &mut Option<Box<dyn Connection>>,
    ) -> Result<Status> {
        let id = &definition.id;
        let (mut activity, mut last_imported) = (Activity::Idle, None);
        let (mut counts, mut messages) = (Counts::default(), (0, 0));
        if let Some(db) = db.as_deref_mut() {
            let state = State::open(db, &self.prefix, id)?;
            (activity, last_imported) = (state.activity(db)?, state.last_imported(db)?);
            if let Some(map) = IdMap::open(db, &self.prefix, id)? {
                (counts, messages) = (map.counts(db)?, map.count_messages(db)?);
            }
        }
        let (message_count, without_map_row) = messages;
        let counted = self.count(definition);
        let total = counted.clone().unwrap_or_default();
        Ok(Status {
            id: id.clone(),
            group: definition.group.clone(),
            activity,
            total,
            imported: counts.imported,
            needing_update: counts.needing_update,
            unprocessed: total.map(|total| total.saturating_sub(counts.rows + without_map_row)),
            failed: counts.failed + without_map_row,
            message_count,
            last_imported,
            problem: self.lowered(definition).errors.first().cloned().or(counted.err()),
        })
    }

    pub(crate) fn count(&self, definition: &Definition) -> Result<Option<u64>> {
        let lowered = self.lowered(definition);
        if lowered.skip_count { Ok(None) } else { lowered.source.clone()?.count().map(Some) }
    }

    /// Asks a running migration to stop after its batch, and returns what it was doing.
    pub fn stop(&self, id: &str) -> Result<Activity> {
        self.change_state(id, State::request_stop)
    }

    /// Makes a migration idle, and returns the status that it had. A live run is refused.
    pub fn reset_status(&self, id: &str) -> Result<Activity> {
        self.change_state(id, State::reset)
    }

    fn change_state(
        &self,
        id: &str,
        change: fn(&State, &mut dyn Connection) -> Result<Activity>,
    ) -> Result<Activity> {
        let id = &self.definition(id)?.id;
        if self.database.connect_if_exists()?.is_none() {
            return Ok(Activity::Idle);
        }
        let db = &mut *self.database.connect(Access::Write)?;
        change(&State::open(db, &self.prefix, id)?, db)
    }
}
