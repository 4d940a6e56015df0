//! The table `mig_checkpoint`: how far each unfinished load has come.
//!
//! A run lock can be lost while its run lives on, and a commit can arrive after its sender died.
//! So a load first gives its rows here a new epoch, which waits for any commit that is under way,
//! and each of its own commits checks that the epoch is still there.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use mig_core::{Error, ErrorKind, Result, Type, Value};
use parking_lot::{Mutex, RwLock};

use crate::{Connection, RunLock, Table, TableColumn, TableName};

pub(super) const TABLE: &str = "mig_checkpoint";
const FORMAT: i64 = 1;
const LOCK_PAUSE: Duration = Duration::from_millis(10);

/// One part of an unfinished load.
#[derive(Debug, Clone, Default)]
pub(super) struct Entry {
    pub part: u32,
    pub fingerprint: String,
    /// Whether the load made the table.
    pub made: bool,
    /// The rows that it has added.
    pub added: u64,
    /// Empty before the first commit.
    pub state: String,
}

/// A load's right to its entries.
#[derive(Clone)]
pub(super) struct Claim {
    target: Value,
    epoch: i64,
}

/// The entries of this process.
#[derive(Default)]
pub(super) struct Ledger {
    /// The tables that they are for. While there are any, nobody drops `mig_checkpoint`.
    ours: Mutex<HashSet<TableName>>,
    /// Shared by those who rely on that, and held alone to remove some.
    removal: RwLock<()>,
    /// Threads wait here for one another, since they could only poll for the server's lock.
    turn: Mutex<()>,
}

fn layout() -> Table {
    let column = |name, ty| TableColumn::new(name, ty).required();
    let columns = vec![
        column("target", Type::Text(Some(300))),
        column("part", Type::BIGINT),
        column("format", Type::BIGINT),
        column("epoch", Type::BIGINT),
        column("fingerprint", Type::Text(Some(32))),
        column("made", Type::BIGINT),
        column("added", Type::BIGINT),
        column("state", Type::Text(None)),
    ];
    Table::new(TABLE, columns).with_primary_key(["target", "part"])
}

/// Takes a run lock, waiting a while for its holder to end.
pub(super) fn wait_for_lock(
    db: &mut dyn Connection,
    name: &str,
    patience: Duration,
) -> Result<Option<RunLock>> {
    let deadline = std::time::Instant::now() + patience;
    loop {
        match db.try_lock(name)? {
            None if std::time::Instant::now() < deadline => std::thread::sleep(LOCK_PAUSE),
            taken => return Ok(taken),
        }
    }
}

/// Runs `work` while no other process creates or drops what all loads share.
pub(super) fn guarded<T>(
    db: &mut dyn Connection,
    work: impl FnOnce(&mut dyn Connection) -> Result<T>,
) -> Result<T> {
    let _lock = wait_for_lock(db, TABLE, 2 * crate::LOCK_TIMEOUT)?
        .ok_or_else(|| Error::fatal(format!("another run does not let go of `{TABLE}`")))?;
    work(db)
}

impl Ledger {
    fn is_surely_absent(&self, db: &mut dyn Connection) -> Result<bool> {
        let has_none = self.ours.lock().is_empty();
        Ok(has_none && db.place(&TABLE.into())?.is_none())
    }

    /// Runs `work` knowing whether the table is there, and that this stays so. The caller holds
    /// `removal`.
    fn steady<T>(
        &self,
        db: &mut dyn Connection,
        work: impl FnOnce(&mut dyn Connection, bool) -> Result<T>,
    ) -> Result<T> {
        let turn = self.turn.lock();
        if !self.ours.lock().is_empty() {
            drop(turn);
            return work(db, true);
        }
        guarded(db, |db| db.place(&TABLE.into()).and_then(|place| work(db, place.is_some())))
    }

    /// Shuts out every earlier load of a table, or of one part of it, and returns what all have left.
    pub(super) fn claim(
        &self,
        db: &mut dyn Connection,
        table: &TableName,
        part: Option<u32>,
    ) -> Result<(Claim, Vec<Entry>)> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64;
        let claim = Claim { target: table.to_string().into(), epoch: now };
        let _shared = self.removal.read();
        if self.is_surely_absent(db)? {
            return Ok((claim, Vec::new()));
        }
        let entries =
            self.steady(db, |db, exists| if exists { claim.take(db, part) } else { Ok(vec![]) });
        Ok((claim, entries?))
    }

    /// Records that a load is under way: as `fresh` in place of the entries that were `left`, or
    /// else by those. Returns false if this user may not make the table.
    pub(super) fn enter(
        &self,
        db: &mut dyn Connection,
        table: &TableName,
        claim: &Claim,
        left: &[Entry],
        fresh: Option<&Entry>,
    ) -> Result<bool> {
        let _shared = self.removal.read();
        self.steady(db, |db, exists| {
            if !exists && db.run_script(&db.dialect().create_table(&layout())).is_err() {
                return Ok(false);
            }
            match fresh {
                Some(entry) if left.is_empty() => match claim.add(db, entry) {
                    // The entry of a run that was killed has arrived late.
                    Err(error) if error.kind() == ErrorKind::Row => claim.replace(db, entry)?,
                    added => added?,
                },
                Some(entry) => claim.replace(db, entry)?,
                None => {}
            }
            self.ours.lock().insert(table.clone());
            Ok(true)
        })
    }

    /// Removes the entries of these tables, with one commit.
    pub(super) fn remove(&self, db: &mut dyn Connection, tables: &[TableName]) -> Result<()> {
        let _alone = self.removal.write();
        if self.is_surely_absent(db)? {
            return Ok(());
        }
        self.steady(db, |db, exists| {
            self.ours.lock().retain(|table| !tables.contains(table));
            if exists { delete_all(db, tables) } else { Ok(()) }
        })
    }

    /// Removes the entries of these tables, and `mig_checkpoint` with them if it has no others.
    /// All waiting and looking comes first, so that one statement does it and nothing follows.
    pub(super) fn tidy(&self, db: &mut dyn Connection, tables: &[TableName]) -> Result<()> {
        let _alone = self.removal.write();
        self.ours.lock().retain(|table| !tables.contains(table));
        if self.is_surely_absent(db)? {
            return Ok(());
        }
        let going: HashSet<_> = tables.iter().map(ToString::to_string).collect();
        self.steady(db, |db, exists| {
            if !exists {
                return Ok(());
            }
            let entries = db.rows(&format!("SELECT target FROM {TABLE}"), &[])?;
            let is_needed = !self.ours.lock().is_empty()
                || entries.iter().any(|entry| !going.contains(&entry[0].to_string()));
            // An owner may have made it for users who cannot, and it stays theirs.
            let is_gone = !is_needed && db.drop_table(&TABLE.into()).is_ok();
            if is_gone { Ok(()) } else { delete_all(db, tables) }
        })
    }
}

/// The column by which a load's entries are found.
fn key() -> Table {
    layout().project(["target"]).expect("the layout has that column")
}

fn delete_all(db: &mut dyn Connection, tables: &[TableName]) -> Result<()> {
    let targets: Vec<Value> = tables.iter().map(|table| table.to_string().into()).collect();
    match targets.as_slice() {
        [] => Ok(()),
        [target] => delete(db, target),
        _ => db.transaction(|db| db.delete(&key(), &targets).map(drop)),
    }
}

fn delete(db: &mut dyn Connection, target: &Value) -> Result<()> {
    let sql = format!("DELETE FROM {TABLE} WHERE target = {}", db.dialect().placeholder(1));
    db.execute(&sql, std::slice::from_ref(target)).map(drop)
}

/// What earlier loads of a table left, as seen without shutting them out.
pub(super) fn peek(db: &mut dyn Connection, table: &TableName) -> Result<Vec<Entry>> {
    if db.place(&TABLE.into())?.is_none() {
        return Ok(Vec::new());
    }
    guarded(db, |db| match db.place(&TABLE.into())? {
        Some(_) => read(db, &table.to_string().into()),
        None => Ok(Vec::new()),
    })
}

fn read(db: &mut dyn Connection, target: &Value) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    db.select(&layout(), &key(), std::slice::from_ref(target), &mut |row| {
        let number = |index: usize| row[index].as_int().unwrap_or(0);
        if number(2) != FORMAT {
            let message = format!("`{TABLE}` has format {}, not {FORMAT}", number(2));
            return Err(Error::config(message).with_hint("use the version that began the copy"));
        }
        let (fingerprint, state) = (row[4].to_string(), row[7].to_string());
        let (part, made, added) = (number(1) as u32, number(5) != 0, number(6) as u64);
        entries.push(Entry { part, fingerprint, made, added, state });
        Ok(())
    })?;
    entries.sort_by_key(|entry| entry.part);
    Ok(entries)
}

impl Claim {
    fn take(&self, db: &mut dyn Connection, part: Option<u32>) -> Result<Vec<Entry>> {
        let [epoch, target] = [1, 2].map(|number| db.dialect().placeholder(number));
        let only = part.map(|part| format!(" AND part = {part}")).unwrap_or_default();
        let update = format!("UPDATE {TABLE} SET epoch = {epoch} WHERE target = {target}{only}");
        if db.execute(&update, &[self.epoch.into(), self.target.clone()])? == 0 && part.is_none() {
            return Ok(Vec::new());
        }
        read(db, &self.target)
    }

    pub(super) fn add(&self, db: &mut dyn Connection, entry: &Entry) -> Result<()> {
        let row = [
            self.target.clone(),
            i64::from(entry.part).into(),
            FORMAT.into(),
            self.epoch.into(),
            entry.fingerprint.as_str().into(),
            i64::from(entry.made).into(),
            entry.added.into(),
            entry.state.as_str().into(),
        ];
        // The bulk path would take more round trips.
        let markers: Vec<_> = (1..=row.len()).map(|at| db.dialect().placeholder(at)).collect();
        let (names, markers) = (db.dialect().list(layout().names()), markers.join(", "));
        db.execute(&format!("INSERT INTO {TABLE} ({names}) VALUES ({markers})"), &row).map(drop)
    }

    fn replace(&self, db: &mut dyn Connection, entry: &Entry) -> Result<()> {
        db.transaction(|db| delete(db, &self.target).and_then(|()| self.add(db, entry)))
    }

    /// Writes the first entry as it is, so that there is something to commit.
    pub(super) fn touch(&self, db: &mut dyn Connection) -> Result<()> {
        let target = db.dialect().placeholder(1);
        let sql = format!("UPDATE {TABLE} SET added = added WHERE target = {target} AND part = 0");
        db.execute(&sql, std::slice::from_ref(&self.target)).map(drop)
    }

    /// Updates an entry in the open transaction, unless a newer run has taken over.
    pub(super) fn save(&self, db: &mut dyn Connection, entry: &Entry) -> Result<()> {
        let [added, state, target, part, epoch] =
            [1, 2, 3, 4, 5].map(|at| db.dialect().placeholder(at));
        let sql = format!(
            "UPDATE {TABLE} SET added = {added}, state = {state} \
             WHERE target = {target} AND part = {part} AND epoch = {epoch}"
        );
        let (state, part) = (entry.state.as_str().into(), i64::from(entry.part).into());
        let parameters = [entry.added.into(), state, self.target.clone(), part, self.epoch.into()];
        match db.execute(&sql, &parameters)? {
            0 => Err(Error::fatal(format!("another run has taken over `{}`", self.target))),
            _ => Ok(()),
        }
    }
}
