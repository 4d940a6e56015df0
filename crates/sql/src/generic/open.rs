//! The start of a load: the lock, the refusals, what to resume, and the table.

use std::sync::Arc;
use std::time::Duration;

use mig_core::{Error, Result};

use super::checkpoint::{Entry, guarded, peek, wait_for_lock};
use super::loader::{SqlLoader, Target};
use super::{Store, design, references};
use crate::{Connection, Load, Mode, Portion, Table, TableName};

/// A server takes a moment to notice that the holder of a lock was killed.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

pub(super) fn open(store: &Arc<Store>, load: &Load) -> Result<SqlLoader> {
    let name = &load.table.name;
    let mut connection = store.pool.take_for_load()?;
    let db = &mut *connection.db;
    let lock = wait_for_lock(db, &format!("copy {name}"), LOCK_PATIENCE)?
        .ok_or_else(|| Error::config(format!("another copy into `{name}` is running")))?;
    let (claim, left) = store.ledger.claim(db, name, None)?;
    let replaces = load.mode == Mode::Replace;
    let into = if replaces { design::aside(name) } else { name.clone() };
    let mut existing = db.describe(&into)?;
    let mut wanted = match existing.is_none() || replaces || !left.is_empty() {
        true => design::adapt(store.dialect, load)?,
        false => load.table.clone(),
    };
    if replaces && let Some(old) = db.describe(name)? {
        references::carry_over(db, load, &old, &mut wanted)?;
    }
    let earlier = judge(db, load, existing.as_ref(), &left)?;
    let can_roll_back = existing.is_none() || db.can_roll_back(&into)?;
    if load.mode == Mode::Truncate && !can_roll_back {
        let message = format!("`{name}` has no transactions, so a failure would lose its rows");
        return Err(Error::config(message).with_hint("use --mode replace"));
    }
    let was_made = left.first().is_some_and(|entry| entry.made);
    if !left.is_empty() || (replaces && existing.is_some()) {
        connection.set_foreign_key_checks(true)?;
    }
    let db = &mut *connection.db;
    match earlier {
        Earlier::Undo if was_made => existing = db.drop_table(&into).map(|()| None)?,
        Earlier::Undo => {
            db.execute(&format!("DELETE FROM {}", store.dialect.table(&into)), &[])?;
        }
        Earlier::Nothing if replaces && existing.is_some() => {
            existing = db.drop_table(&into).map(|()| None)?;
        }
        Earlier::Nothing if !left.is_empty() && db.place(&design::aside(name))?.is_some() => {
            db.drop_table(&design::aside(name))?;
        }
        Earlier::Nothing | Earlier::Resume => {}
    }
    let receiving = existing.as_ref().map(|table| design::receiving(load, table)).transpose()?;

    let is_own = left.first().is_some_and(|entry| entry.fingerprint == load.fingerprint);
    // A load that fills the table afresh also owes it the keys that an interrupted one put off.
    let refills = matches!(load.mode, Mode::Create | Mode::Truncate);
    let made = existing.is_none() || (was_made && (is_own || refills));
    let fresh = Entry { fingerprint: load.fingerprint.clone(), made, ..Entry::default() };
    let resumes = earlier == Earlier::Resume;
    let keeps_track = !load.fingerprint.is_empty() && load.mode != Mode::Truncate && can_roll_back;
    connection.set_durable(!keeps_track)?;
    let new_entry = (!resumes).then_some(&fresh);
    let tracked =
        keeps_track && store.ledger.enter(&mut *connection.db, name, &claim, &left, new_entry)?;
    connection.set_durable(!tracked)?;
    let (db, mut made_now) = (&mut *connection.db, None);
    let receiving = match receiving {
        Some(receiving) => receiving,
        None => {
            let keyless = tracked && design::defers_key(store.dialect, load);
            let created = create(db, &wanted, &into, keyless).inspect_err(|_| {
                // The error that matters is the one that is returned.
                let _ = store.ledger.tidy(db, std::slice::from_ref(name));
            });
            design::receiving(load, made_now.insert(created?))?
        }
    };
    let entries = if resumes { left } else { vec![fresh] };
    let (load, claim) = (load.clone(), tracked.then_some(claim));
    let target = Target { load, wanted, receiving, claim, entries, made, made_now, can_roll_back };
    SqlLoader::new(store.clone(), connection, target.into(), 0, Some(lock))
}

/// Opens one shard. Its commits are durable, since no closing commit of its own follows them.
pub(super) fn join(store: &Arc<Store>, load: &Load, shard: &Portion) -> Result<SqlLoader> {
    let (name, index, part) = (&load.table.name, shard.index, shard.index + 1);
    let mut connection = store.pool.take_for_load()?;
    connection.set_durable(true)?;
    let db = &mut *connection.db;
    let lock = wait_for_lock(db, &format!("copy {name} {index}"), LOCK_PATIENCE)?
        .ok_or_else(|| Error::config(format!("shard {index} of `{name}` is running")))?;
    let made_by_plan = |entries: &[Entry]| {
        let plan = entries.first().filter(|entry| entry.state == shard.plan);
        plan.map(|it| it.made).ok_or_else(|| Error::config("another run has replaced the plan"))
    };
    let (claim, entries) = store.ledger.claim(db, name, Some(part))?;
    let made = made_by_plan(&entries)?;
    let into = if load.mode == Mode::Replace { design::aside(name) } else { name.clone() };
    let receiving = design::receiving(load, &db.require_table(&into)?)?;
    let (wanted, load, claim) = (load.table.clone(), load.clone(), Some(claim));
    let (made_now, can_roll_back) = (None, true);
    let target = Target { load, wanted, receiving, claim, entries, made, made_now, can_roll_back };
    let loader = SqlLoader::new(store.clone(), connection, target.into(), part, Some(lock))?;
    // Only now is there an entry that a new plan would remove.
    made_by_plan(&store.pool.with(|db| peek(db, name))?).map(|_| loader)
}

/// `left` gives the checkpoint's entries for the table, which exists.
pub(super) fn check(
    db: &mut dyn Connection,
    load: &Load,
    existing: &Table,
    left: impl FnOnce(&mut dyn Connection) -> Result<Vec<Entry>>,
) -> Result<()> {
    if load.mode == Mode::Replace {
        return references::carry_over(db, load, existing, &mut load.table.clone());
    }
    let left = left(db)?;
    // A load that made the table can make it again, whatever its columns are now.
    if !left.first().is_some_and(|entry| entry.made) {
        design::receiving(load, existing)?;
    }
    judge(db, load, Some(existing), &left).map(drop)
}

/// What to do about an earlier load of the table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Earlier {
    Nothing,
    Resume,
    Undo,
}

/// A checkpoint is believed only if the table still has the rows that it counts.
fn judge(
    db: &mut dyn Connection,
    load: &Load,
    existing: Option<&Table>,
    left: &[Entry],
) -> Result<Earlier> {
    let Some(Table { name, .. }) = existing else { return Ok(Earlier::Nothing) };
    let began = left.iter().any(|entry| !entry.state.is_empty());
    let is_own = began && left[0].fingerprint == load.fingerprint;
    let added: u64 = left.iter().map(|entry| entry.added).sum();
    let rows = if is_own { db.count_rows(name)? } else { 0 };
    let adds_to_others = matches!(load.mode, Mode::Append | Mode::Upsert);
    let is_intact = is_own && (rows == added || (adds_to_others && rows > added));
    let refuse = |why: &str| {
        let hint = "to replace them use --mode truncate or replace; to merge by key, --mode upsert";
        Err(Error::config(format!("`{name}` {why}")).with_hint(hint))
    };
    match load.mode {
        _ if is_intact && !load.restart => Ok(Earlier::Resume),
        Mode::Create | Mode::Append if is_intact && rows == added => Ok(Earlier::Undo),
        Mode::Append if is_intact && added > 0 => refuse(
            "has rows of an interrupted copy among its own, and the source has changed since",
        ),
        Mode::Create | Mode::Append if is_own && !is_intact && rows > 0 => {
            refuse(&format!("has {rows} rows, but the interrupted copy had written {added}"))
        }
        Mode::Create if db.has_rows(name)? => refuse(if began {
            "has rows of an interrupted copy with other options"
        } else {
            "already has rows"
        }),
        _ => Ok(Earlier::Nothing),
    }
}

fn create(
    db: &mut dyn Connection,
    wanted: &Table,
    name: &TableName,
    keyless: bool,
) -> Result<Table> {
    let mut table = Table { name: name.clone(), ..wanted.clone() };
    if keyless {
        table.primary_key.clear();
    }
    let created =
        name.schema.iter().try_for_each(|schema| guarded(db, |db| db.ensure_schema(schema)));
    created
        .and_then(|()| db.run_script(&db.dialect().create_table(&table)))
        .map_err(|error| Error::config(format!("cannot create `{}`: {error}", wanted.name)))?;
    db.require_table(name)
}
