//! File locks in a folder beside the database. The operating system frees them when a process dies.
//!
//! The database file itself is never opened for this: closing any descriptor of it would drop
//! SQLite's own locks.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mig_core::{Error, Result};
use mig_sql::RunLock;
use sha2::{Digest, Sha256};

/// How long to wait at the turnstile before going ahead anyway, as its holder may be frozen.
const TURNSTILE_WAIT_MS: u32 = 5000;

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
        let locked = open(folder, &const_hex::encode(&Sha256::digest(name)[..16])).and_then(
            |file| match file.try_lock() {
                Ok(()) => Ok(Some(Box::new(file) as RunLock)),
                Err(TryLockError::WouldBlock) => Ok(None),
                Err(TryLockError::Error(error)) => Err(error),
            },
        );
        locked
            .map_err(|error| Error::fatal(format!("cannot lock in {}: {error}", folder.display())))
    }

    /// Held while waiting for SQLite's write lock. That lock has no queue, so a run that commits
    /// and begins again at once would otherwise shut out `mig stop` and every other run.
    pub(crate) fn turnstile(&self) -> Option<File> {
        let file = File::open(self.folder.as_ref()?.join("turnstile")).ok()?;
        for _ in 0..TURNSTILE_WAIT_MS {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
                _ => break,
            }
        }
        Some(file)
    }
}

/// The turnstile comes with the first run lock, so a database without runs gets no folder.
fn open(folder: &Path, name: &str) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let create =
        |name| File::options().append(true).read(true).create(true).open(folder.join(name));
    create("turnstile")?;
    create(name)
}
