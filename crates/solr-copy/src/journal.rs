//! What a copy keeps on this machine: its lock, its checkpoint and its rejected documents.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use mig_core::{Error, Result};
use mig_engine::{Engine, Event, Rejects, Stage, Stream};
use mig_fetch_file::PartFile;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_128;

use crate::{Copy, Options, Place};

/// It changes with the layout of anything that a checkpoint holds.
const VERSION: u32 = 1;

impl Copy<'_> {
    /// What tells this copy from any other. It holds no secret.
    fn digest(&self) -> String {
        let Options { selection, changes, follow, .. } = &self.options;
        let (source, target, filters) = (&self.source, &self.target, &selection.filters);
        let command = format!("{source} {target} {filters:?} {changes:?} {follow}");
        format!("{:032x}", xxh3_128(command.as_bytes()))
    }

    /// What a checkpoint must be of to be resumed. For a file, that is the file as it is now.
    pub(crate) fn job(&self) -> String {
        let stamp = match &self.source {
            Place::File(path) => path.metadata().ok().map(|it| (it.len(), it.modified().ok())),
            Place::Solr(_) => None,
        };
        format!("solrcp, version {VERSION}: {} {stamp:?}", self.digest())
    }
}

/// The right to run a copy into a collection, and where that copy stands.
pub(crate) struct Checkpoint {
    file: PartFile,
    job: String,
    /// For further files of this copy. It comes last, so that it is tidied after `file` has gone.
    pub folder: Folder,
}

/// The usual folder for checkpoints.
pub const STATE_FOLDER: &str = ".solrcp";

/// A folder within the state folder. It is removed if it is left empty, and so is [`STATE_FOLDER`].
pub(crate) struct Folder(pub PathBuf);

impl Drop for Folder {
    fn drop(&mut self) {
        // This fails just for one that holds something.
        let usual = self.0.parent().filter(|parent| parent.ends_with(STATE_FOLDER));
        let _ = [&*self.0].into_iter().chain(usual).try_for_each(std::fs::remove_dir);
    }
}

impl Checkpoint {
    pub fn lock(copy: &Copy<'_>) -> Result<Self> {
        Self::named(copy, "checkpoint", copy.job())
    }

    /// What another process last saved under a name.
    pub fn peek<S: DeserializeOwned>(copy: &Copy<'_>, name: &str, job: &str) -> Option<S> {
        PartFile::peek(&copy.options.state.join(copy.digest()).join(name), job)
    }

    pub fn named(copy: &Copy<'_>, name: &str, job: String) -> Result<Self> {
        let folder = Folder(copy.options.state.join(copy.digest()));
        std::fs::create_dir_all(&folder.0).map_err(|error| {
            Error::config(format!(
                "cannot keep a checkpoint in {}: {error}",
                copy.options.state.display()
            ))
            .with_hint("name another folder with --state")
        })?;
        Ok(Self { file: PartFile::lock(&folder.0.join(name))?, job, folder })
    }

    pub fn load<S: DeserializeOwned>(&mut self) -> Result<Option<S>> {
        self.file.resume(&self.job)
    }

    pub fn save(&mut self, state: &impl Serialize) -> Result<()> {
        self.file.checkpoint(&self.job, state)
    }

    pub fn clear(&mut self) -> Result<()> {
        self.file.start_over()
    }
}

/// Hears of each rejected document, and lists it if the user asked for that.
#[derive(Clone)]
pub(crate) struct Rejected(Arc<Mutex<Heard>>);

struct Heard {
    file: Option<(Rejects, Stream)>,
    /// Their keys, if a follower wants them.
    keys: Option<HashSet<String>>,
    outcome: Result<()>,
}

impl Rejected {
    /// Keeps the first `earlier` lines, which are those of the run that is resumed.
    pub fn open(copy: &Copy<'_>, earlier: u64) -> Result<Self> {
        let stream = Stream { table: copy.target.to_string(), part: 0 };
        let open = |path: &PathBuf| {
            let path = match copy.options.stage {
                Some(Stage::Shard(shard)) => &shard.own_file(path),
                _ => path,
            };
            let rejects = Rejects::open(path, |table| table == stream.table)?;
            rejects.keep(&stream, earlier, true).map(|_| (rejects, stream.clone()))
        };
        let file = copy.options.rejects.as_ref().map(open).transpose()?;
        let keys = copy.options.follow.then(HashSet::new);
        Ok(Self(Arc::new(Heard { file, keys, outcome: Ok(()) }.into())))
    }

    /// An engine whose rejected documents this hears of.
    pub fn listen(&self, engine: &Engine) -> Engine {
        let this = self.clone();
        engine.also_telling(move |event| {
            let Event::Rejected { failure, .. } = event else { return };
            let Heard { file, keys, outcome } = &mut *this.0.lock();
            keys.iter_mut().for_each(|keys| keys.extend(failure.key.clone()));
            if let Some((rejects, stream)) = file.as_ref().filter(|_| outcome.is_ok()) {
                *outcome = rejects.add(stream, &["document".into()], failure);
            }
        })
    }

    /// Makes sure that all so far are listed, and returns the keys since the last call.
    pub fn settle(&self) -> Result<HashSet<String>> {
        let Heard { file, keys, outcome } = &mut *self.0.lock();
        outcome.clone()?;
        file.iter().try_for_each(|(rejects, _)| rejects.flush())?;
        Ok(keys.as_mut().map(std::mem::take).unwrap_or_default())
    }
}
