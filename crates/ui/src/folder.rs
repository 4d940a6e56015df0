//! The only way to a file: inside the project's folder, and never over someone else's change.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use mig_core::{Error, Result};
use mig_kettle::files::failure;
use parking_lot::Mutex;

pub struct Folder {
    root: PathBuf,
    saving: Mutex<()>,
}

/// What tells one content of a file from another.
pub fn version(content: &[u8]) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(content))
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| failure("read", path, error))
}

impl Folder {
    pub fn new(path: &Path) -> Result<Self> {
        let root = path.canonicalize().ok().filter(|root| root.is_dir());
        let root =
            root.ok_or_else(|| Error::config(format!("there is no folder {}", path.display())))?;
        Ok(Self { root, saving: Mutex::default() })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// What the page calls a file.
    pub fn name(&self, path: &Path) -> String {
        let inner = path.strip_prefix(&self.root).unwrap_or(path);
        inner.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }

    /// The file of this name, which need not exist. Neither `..` nor a link may lead outside.
    pub fn path(&self, name: &str) -> Result<PathBuf> {
        let is_plain =
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let path = self.root.join(name);
        let existing = path.ancestors().find(|it| it.symlink_metadata().is_ok());
        let real = existing.and_then(|it| it.canonicalize().ok());
        if is_plain && real.is_some_and(|real| real.starts_with(&self.root)) {
            return Ok(path);
        }
        Err(Error::config(format!("{name} is outside the project's folder"))
            .with_hint("start `mig ui` with -C and a folder that holds it"))
    }

    /// Writes a file that is still at the version `opened`, or a new one, and returns its version.
    pub fn save(&self, name: &str, content: &str, opened: Option<&str>) -> Result<String> {
        let (path, _turn) = (self.path(name)?, self.saving.lock());
        let present = match fs::read(&path) {
            Ok(bytes) => Some(version(&bytes)),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(failure("read", &path, error)),
        };
        let written = match (present, opened) {
            (None, _) => create(&path, content),
            (Some(present), Some(opened)) if present == opened => replace(&path, content),
            (Some(_), Some(_)) => {
                let error = Error::config(format!(
                    "{name} has changed on disk since it was opened, and was not saved"
                ));
                return Err(error.with_hint("keep your changes elsewhere, then reload it"));
            }
            (Some(_), None) => {
                return Err(Error::config(format!("{name} exists already"))
                    .with_hint("choose another name"));
            }
        };
        written
            .map(|()| version(content.as_bytes()))
            .map_err(|error| failure("write", &path, error))
    }
}

fn create(path: &Path, content: &str) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(path)?.write_all(content.as_bytes())
}

/// A crash leaves the old content or the new, and a link stays a link.
fn replace(path: &Path, content: &str) -> std::io::Result<()> {
    let path = path.canonicalize()?;
    let permissions = path.metadata()?.permissions();
    if permissions.readonly() {
        return Err(ErrorKind::PermissionDenied.into());
    }
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    new.write_all(content.as_bytes())?;
    new.as_file().set_permissions(permissions)?;
    new.as_file().sync_all()?;
    new.persist(&path).map(drop).map_err(|error| error.error)
}
