//! Keeps two runs of one migration apart, and never leaves it stuck.
//!
//! A run holds a lock that dies with it, so a status that `mig` set and whose lock is free belongs
//! to a dead run. A lock alone is not enough, as it can be lost while its run lives on: each run
//! also takes the next epoch, and every transaction checks that it still has the newest.

use std::time::Duration;

use mig_core::{Error, Result, Value};
use mig_sql::{Connection, RunLock};

use crate::state::runs_table;
use crate::{Activity, FORMAT_VERSION, IdMap, State, table_names};

/// `status` takes the lock for an instant to see if a run is alive, which must not refuse a start.
const LOCK_ATTEMPTS: u32 = 10;
const LOCK_PAUSE: Duration = Duration::from_millis(10);

/// The right to change one migration's rows and state.
pub struct Claim {
    /// The migration's state, open for writing.
    pub state: State,
    activity: Activity,
    epoch: i64,
    _lock: RunLock,
}

impl Claim {
    /// Marks the migration as busy with `activity`, unless a live run or drush has it.
    ///
    /// `destination` is checked by [`record_destination`].
    pub fn take(
        db: &mut dyn Connection,
        prefix: &str,
        migration: &str,
        activity: Activity,
        destination: &str,
    ) -> Result<Self> {
        let Some(lock) = wait_for_lock(db, prefix, migration)? else {
            let (current, _) = State::open(db, prefix, migration)?.stored_activity(db)?;
            let current = if current == Activity::Idle { activity } else { current };
            return Err(
                busy(migration, current).with_hint(format!("wait, or run `mig stop {migration}`"))
            );
        };
        db.transaction(|db| {
            let state = State::ensure(db, prefix, migration)?;
            match state.stored_activity(db)? {
                (Activity::Idle, _) | (_, true) => {}
                (current, false) => {
                    let hint =
                        format!("if drush is not running it, run `mig reset-status {migration}`");
                    return Err(busy(migration, current).with_hint(hint));
                }
            }
            record_destination(db, prefix, migration, destination)?;
            let epoch = next_epoch(db, prefix, migration)?;
            state.set_activity(db, activity, true)?;
            Ok(Self { state, activity, epoch, _lock: lock })
        })
    }

    /// Opens every transaction of the run. It fails with `Stopped` once someone has asked for that.
    pub fn check(&self, db: &mut dyn Connection) -> Result<()> {
        self.fence(db)?;
        let unchanged = self.state.stored_activity(db)? == (self.activity, true);
        if unchanged { Ok(()) } else { Err(Error::stopped()) }
    }

    /// Fails if a newer run has taken over. It writes, so that a takeover waits for the commit.
    pub fn fence(&self, db: &mut dyn Connection) -> Result<()> {
        let [first, second] = [1, 2].map(|number| db.dialect().placeholder(number));
        let runs = db.dialect().table(&runs_table(&self.state.prefix));
        let sql = format!(
            "UPDATE {runs} SET epoch = epoch WHERE migration = {first} AND epoch = {second}"
        );
        let migration = self.state.migration.as_str();
        match db.execute(&sql, &[migration.into(), self.epoch.into()])? {
            0 => Err(Error::fatal(format!("another run has taken over `{migration}`"))),
            _ => Ok(()),
        }
    }

    /// Marks the migration as idle again.
    pub fn release(&self, db: &mut dyn Connection) -> Result<()> {
        db.transaction(|db| {
            self.fence(db)?;
            self.state.set_activity(db, Activity::Idle, false)
        })
    }
}

impl State {
    /// What the migration is doing now. A status left by a dead run of ours counts as idle.
    pub fn activity(&self, db: &mut dyn Connection) -> Result<Activity> {
        let (activity, ours) = self.stored_activity(db)?;
        let is_dead = ours && db.try_lock(&lock_name(&self.prefix, &self.migration))?.is_some();
        Ok(if is_dead { Activity::Idle } else { activity })
    }

    /// Asks the run in progress to stop after its batch, and returns what it was doing.
    pub fn request_stop(&self, db: &mut dyn Connection) -> Result<Activity> {
        db.transaction(|db| {
            let activity = self.activity(db)?;
            if matches!(activity, Activity::Importing | Activity::RollingBack) {
                let (_, ours) = self.stored_activity(db)?;
                self.set_activity(db, Activity::Stopping, ours)?;
            }
            Ok(activity)
        })
    }

    /// Makes the migration idle, whoever set its status, and returns what the status was.
    pub fn reset(&self, db: &mut dyn Connection) -> Result<Activity> {
        let Self { prefix, migration, .. } = self;
        let Some(_lock) = wait_for_lock(db, prefix, migration)? else {
            let error = Error::fatal(format!("Migration {migration} is running right now"));
            return Err(error.with_hint(format!("run `mig stop {migration}`")));
        };
        db.transaction(|db| {
            let (activity, _) = self.stored_activity(db)?;
            self.set_activity(db, Activity::Idle, false).map(|()| activity)
        })
    }
}

/// Named after the message table, which is what two long ids would share first.
fn lock_name(prefix: &str, migration: &str) -> String {
    let [_, messages] = table_names(prefix, migration);
    messages.to_string()
}

fn wait_for_lock(
    db: &mut dyn Connection,
    prefix: &str,
    migration: &str,
) -> Result<Option<RunLock>> {
    for _ in 0..LOCK_ATTEMPTS {
        if let Some(lock) = db.try_lock(&lock_name(prefix, migration))? {
            return Ok(Some(lock));
        }
        std::thread::sleep(LOCK_PAUSE);
    }
    Ok(None)
}

fn busy(migration: &str, activity: Activity) -> Error {
    Error::fatal(format!("Migration {migration} is busy with another operation: {activity}"))
}

/// Records where a migration's rows go. A map that points somewhere else is refused: its ids would
/// update or delete rows that are not ours. A transaction is open.
pub fn record_destination(
    db: &mut dyn Connection,
    prefix: &str,
    migration: &str,
    destination: &str,
) -> Result<()> {
    let runs = db.dialect().table(&runs_table(prefix));
    let sql =
        format!("SELECT destination FROM {runs} WHERE migration = {}", db.dialect().placeholder(1));
    let row: [Value; 4] = [migration.into(), destination.into(), FORMAT_VERSION.into(), 0.into()];
    let [first, second, third, fourth] = [1, 2, 3, 4].map(|at| db.dialect().placeholder(at));
    match db.value(&sql, &row[..1])? {
        Value::Null => {
            let into = format!("{runs} (migration, destination, format, epoch)");
            let sql = format!("INSERT INTO {into} VALUES ({first}, {second}, {third}, {fourth})");
            db.execute(&sql, &row).map(drop)
        }
        recorded if recorded == row[1] => Ok(()),
        recorded
            if IdMap::open(db, prefix, migration)?.map_or(Ok(false), |map| map.has_rows(db))? =>
        {
            let message =
                format!("`{migration}` was imported into {recorded}, but now names {destination}");
            Err(Error::config(message).with_hint("restore its destination and roll it back first"))
        }
        _ => {
            let sql = format!("UPDATE {runs} SET destination = {first} WHERE migration = {second}");
            db.execute(&sql, &[destination.into(), migration.into()]).map(drop)
        }
    }
}

fn next_epoch(db: &mut dyn Connection, prefix: &str, migration: &str) -> Result<i64> {
    let runs = db.dialect().table(&runs_table(prefix));
    let chosen = format!("WHERE migration = {}", db.dialect().placeholder(1));
    db.execute(&format!("UPDATE {runs} SET epoch = epoch + 1 {chosen}"), &[migration.into()])?;
    Ok(db
        .value(&format!("SELECT epoch FROM {runs} {chosen}"), &[migration.into()])?
        .as_int()
        .unwrap_or(0))
}
