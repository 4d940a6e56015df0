//! Saves a row's file so that processing the row again changes nothing.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mig_core::{Build, Error, Purpose, Result, Session, Work, WorkDone};
use mig_fetch_file::Paths;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tempfile::TempPath;

use crate::content::{Content, digest, is_same};
use crate::file_error;
use crate::staging::{Stage, Stages};
use crate::target::{OWN_PREFIX, Target};

/// What happens when the file's name is taken.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum Exists {
    /// The file there is replaced.
    #[default]
    #[serde(rename = "replace")]
    Replace,
    /// The new file gets a number, as in `a_0.txt`.
    #[serde(rename = "rename")]
    Rename,
    /// The file there stays, and nothing is read.
    #[serde(rename = "use existing")]
    Keep,
}

impl Exists {
    /// Reads the option `file_exists`, and the two flags that it replaced in Drupal 8.6.
    pub(crate) fn from_options(file_exists: Option<Self>, rename: bool, reuse: bool) -> Self {
        let by_flag = rename.then_some(Self::Rename).or(reuse.then_some(Self::Keep));
        file_exists.or(by_flag).unwrap_or_default()
    }
}

pub(crate) struct Saver {
    pub paths: Arc<Paths>,
    exists: Exists,
    stages: Arc<Stages>,
}

/// A task's result: content that waits, and then where it went.
struct Staged(Mutex<Placing>);

struct Placing {
    file: Option<TempPath>,
    placed: Option<Target>,
    _stage: Arc<Stage>,
}

impl Saver {
    pub(crate) fn new(exists: Exists, build: &Build<'_>) -> Self {
        Self { paths: build.registry().service(), exists, stages: Arc::default() }
    }

    /// Whether the file at `target` stays as it is.
    pub(crate) fn keeps(&self, target: &Target) -> bool {
        self.exists == Exists::Keep && target.path.is_file()
    }

    /// Saves `content` at or beside `target` and returns its URI, or only foretells that.
    pub(crate) fn save(
        &self,
        content: Content,
        target: Target,
        session: &mut dyn Session,
    ) -> Result<String> {
        if session.purpose() == Purpose::Verify {
            return self.verified_uri(target);
        }
        if self.keeps(&target) {
            return Ok(target.uri);
        }
        if target.path.is_dir() {
            return Err(Error::row(format!("`{}` is a folder", target.uri)));
        }
        // Rows that would keep each other's file can share one download.
        let row = if self.exists == Exists::Keep { "".into() } else { session.row_name() };
        let name = format!("{row} {} {:?} {}", self.exists as u8, target.uri, content.name());
        let Some(staged) = session.task(name, self.stage(content, target.root.clone()))? else {
            let is_final = |it: &Target| self.exists != Exists::Rename || !it.is_taken();
            return Ok(target.alternatives().find(is_final).expect("they never end").uri);
        };
        let Staged(placing) = staged.downcast_ref().expect("the task is this plugin's");
        let placing = &mut *placing.lock();
        if let Some(file) = placing.file.take() {
            let placed = self.place(file, &target, session);
            placing.placed = Some(placed.map_err(|error| file_error(error).context(&target.uri))?);
        }
        let unwritten = || Error::row(format!("`{}` could not be written", target.uri));
        let placed = placing.placed.as_ref().ok_or_else(unwritten)?;
        if self.exists == Exists::Rename {
            let mark = mark_of(placed, session);
            session.after_commit(Box::new(move |_| {
                // A row that lists one file twice has removed its mark already.
                let _ = fs::remove_file(mark);
                Ok(())
            }));
        }
        Ok(placed.uri.clone())
    }

    /// The URI to compare with what was saved.
    pub(crate) fn verified_uri(&self, target: Target) -> Result<String> {
        match self.exists {
            Exists::Rename => Ok(Purpose::UNKNOWN.into()),
            _ if target.path.is_file() => Ok(target.uri),
            _ => Err(Error::row(format!("the file `{}` is not there", target.uri))),
        }
    }

    fn stage(&self, content: Content, root: PathBuf) -> Work {
        let stages = self.stages.clone();
        Box::new(move |is_wanted| {
            let unwritable = |error| {
                Error::from(error).context(format_args!("cannot write in {}", root.display()))
            };
            let stage = stages.under(&root).map_err(unwritable)?;
            let mut file = stage.file().map_err(unwritable)?;
            content.write_to(file.as_file_mut(), is_wanted)?;
            let placing =
                Placing { file: Some(file.into_temp_path()), placed: None, _stage: stage };
            Ok(Arc::new(Staged(Mutex::new(placing))) as WorkDone)
        })
    }

    fn place(
        &self,
        mut file: TempPath,
        target: &Target,
        session: &dyn Session,
    ) -> io::Result<Target> {
        fs::create_dir_all(target.path.parent().unwrap_or(Path::new("")))?;
        if self.exists != Exists::Rename {
            file.persist(&target.path)?;
            return Ok(target.clone());
        }
        for candidate in target.alternatives() {
            let mark = mark_of(&candidate, session);
            if candidate.is_taken() {
                let may_be_own = session.was_processed_before() || mark.exists();
                if may_be_own && is_same(&file, &candidate.path)? {
                    return Ok(candidate);
                }
                continue;
            }
            File::create(&mark)?;
            let Err(refused) = file.persist_noclobber(&candidate.path) else {
                return Ok(candidate);
            };
            fs::remove_file(mark)?;
            if refused.error.kind() != io::ErrorKind::AlreadyExists {
                return Err(refused.error);
            }
            file = refused.path;
        }
        unreachable!("the alternatives never end")
    }
}

/// An empty file that says, until the current row commits, that the row chose this name. By it the
/// run after a crash knows the row's copy from someone else's.
fn mark_of(target: &Target, session: &dyn Session) -> PathBuf {
    let owner = format!("{} {} {}", session.migration(), session.row_name(), target.uri);
    target.path.with_file_name(format!("{OWN_PREFIX}{}", digest(owner.as_bytes())))
}
