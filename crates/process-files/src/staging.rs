//! Where content waits for its name: a hidden folder on the disk that it is meant for.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tempfile::{Builder, NamedTempFile, TempDir};

use crate::target::OWN_PREFIX;

const LOCK: &str = "lock";

/// A staging folder, which is removed when its last file is done with.
pub(crate) struct Stage {
    /// Shows other runs that this one is alive. It is closed first, as Windows needs.
    _lock: File,
    folder: TempDir,
}

impl Stage {
    fn new(root: &Path) -> io::Result<Self> {
        fs::create_dir_all(root)?;
        let folder = Builder::new().prefix(OWN_PREFIX).tempdir_in(root)?;
        let lock = NamedTempFile::new_in(&folder)?;
        // Where a disk has no locks, no run can take this one either, so the folder is safe.
        let _ = lock.as_file().lock();
        Ok(Self { _lock: lock.persist(folder.path().join(LOCK))?, folder })
    }

    /// A new file with the usual permissions, as the web server will have to read it.
    pub(crate) fn file(&self) -> io::Result<NamedTempFile> {
        Builder::new().make_in(&self.folder, |path| File::create_new(path))
    }
}

/// The staging folder in each stream's folder.
#[derive(Default)]
pub(crate) struct Stages(Mutex<HashMap<PathBuf, Weak<Stage>>>);

impl Stages {
    pub(crate) fn under(&self, root: &Path) -> io::Result<Arc<Stage>> {
        let mut stages = self.0.lock();
        let known = stages.entry(root.into()).or_insert_with(|| {
            remove_abandoned(root);
            Weak::new()
        });
        let stage = known.upgrade().map_or_else(|| Stage::new(root).map(Arc::new), Ok)?;
        *known = Arc::downgrade(&stage);
        Ok(stage)
    }
}

/// Clears up after runs that were killed. What cannot be removed does no harm.
fn remove_abandoned(root: &Path) {
    for entry in fs::read_dir(root).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(OWN_PREFIX);
        if is_ours && File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok())
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
