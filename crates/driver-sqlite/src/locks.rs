//! File locks in a folder beside the database. The operating system frees them when a process dies.
//!
//! The database file itself is never opened for this: closing any descriptor of it would drop
//! SQLite's own locks.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mig_core::{Error, Result};
use mig_fetch_file::{Locked, lock_file};
use mig_sql::RunLock;

use sha2::{Digest, Sha256};

/// How long to wait at the turnstile before going ahead anyway, as its holder may be frozen.
const TURNSTILE_WAIT_MS: u32 = 5000;
const TURNSTILE: &str = "turnstile";
/// How often to start again when a lock's file was removed under us.
const RETRIES: u32 = 1000;

pub(crate) struct Locks {
    /// None for a database in memory, which nobody else can reach.
    folder: Option<PathBuf>,
}

impl Locks {
    pub(crate) fn beside(database: &Path) -> Self {
        // Every spelling of the path must lead to the same locks.
        let folder = fs::canonicalize(database).ok().map(|path| {
            let mut name = path.into_os_string();
            name.push("-locks");
            name.into()
        });
        Self { folder }
    }

    pub(crate) fn try_lock(&self, name: &str) -> Result<Option<RunLock>> {
        let Some(folder) = &self.folder else { return Ok(Some(Box::new(()))) };
        let path = folder.join(const_hex::encode(&Sha256::digest(name)[..16]));
        let mut locked = Held::take(&path);
        for _ in 0..RETRIES {
            if locked.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
                locked = Held::take(&path);
            }
        }
        locked
            .map(|held| held.map(|held| Box::new(held) as RunLock))
            .map_err(|error| Error::fatal(format!("cannot lock in {}: {error}", folder.display())))
    }

    /// Held while waiting for SQLite's write lock. That lock has no queue, so a run that commits
    /// and begins again at once would otherwise shut out `mig stop` and every other run.
    pub(crate) fn turnstile(&self) -> Option<File> {
        let file = File::open(self.folder.as_ref()?.join(TURNSTILE)).ok()?;
        for _ in 0..TURNSTILE_WAIT_MS {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
                _ => break,
            }
        }
        Some(file)
    }
}

/// A locked file. The last one to be dropped takes the turnstile and the folder with it.
struct Held {
    path: PathBuf,
    _file: File,
}

impl Held {
    /// Fails with `NotFound` if an earlier holder was tidying up meanwhile.
    fn take(path: &Path) -> io::Result<Option<Self>> {
        match path.parent().map_or(Ok(()), fs::create_dir) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
        let file = match lock_file(path)? {
            Locked::Ours(file) => file,
            Locked::Held => return Ok(None),
            Locked::Moved => return Err(io::ErrorKind::NotFound.into()),
        };
        File::options().append(true).create(true).open(path.with_file_name(TURNSTILE))?;
        Ok(Some(Self { path: path.into(), _file: file }))
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // What cannot be removed does no harm: a file that nobody has locked blocks nobody.
        let _ = fs::remove_file(&self.path);
        let Some(folder) = self.path.parent() else { return };
        if fs::read_dir(folder)
            .is_ok_and(|mut files| files.all(|it| it.is_ok_and(|it| it.file_name() == TURNSTILE)))
        {
            let _ = fs::remove_file(folder.join(TURNSTILE));
            let _ = fs::remove_dir(folder);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[test]
    fn racing_runs_exclude_each_other_and_leave_no_file() {
        let folder = tempfile::tempdir().unwrap();
        let database = folder.path().join("db");
        fs::write(&database, "").unwrap();
        let (locks, is_held) = (Locks::beside(&database), AtomicBool::new(false));
        let race = || {
            for _lock in (0..500).filter_map(|_| locks.try_lock("run").unwrap()) {
                assert!(!is_held.swap(true, Ordering::SeqCst));
                std::thread::yield_now();
                is_held.store(false, Ordering::SeqCst);
            }
        };
        std::thread::scope(|scope| drop([scope.spawn(race), scope.spawn(race), scope.spawn(race)]));
        assert!(locks.try_lock("run").unwrap().is_some());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
