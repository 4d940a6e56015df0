//! Locks on files that their holders remove or rename when they are done.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use same_file::Handle;

/// The outcome of [`lock_file`].
pub enum Locked {
    /// The lock lasts as long as this file is open.
    Ours(File),
    /// Someone else has it.
    Held,
    /// Its last holder took the file away between our opening and our locking it.
    Moved,
}

/// Opens or makes a file, and locks it without waiting.
pub fn lock_file(path: &Path) -> io::Result<Locked> {
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => return Ok(Locked::Held),
        other => other?,
    }
    let held = Handle::from_file(file.try_clone()?)?;
    let is_there = Handle::from_path(path).is_ok_and(|named| named == held);
    Ok(if is_there { Locked::Ours(file) } else { Locked::Moved })
}
