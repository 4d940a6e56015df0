//! The operations of `solrcp`: copy, follow, verify and purge. It decides what is safe and fastest,
//! builds plans for the engine, and keeps what a later run needs. It prints nothing.
//!
//! ```
//! use mig_solr_copy::{Copy, Options, Place};
//!
//! let file = |name: &str| Place::File(name.into());
//! let options = Options::default();
//! let (source, target, engine) = (file("a.jsonl"), file("b.jsonl"), Default::default());
//! let refusal = Copy { source, target, options, engine, say: &|_| {} }.run().unwrap_err();
//! assert_eq!(refusal.message(), "one side must be a Solr collection");
//! ```

mod checks;
mod configset;
mod copy;
mod create;
mod file;
mod follow;
mod input;
mod journal;
mod purge;
mod segments;
mod shards;
mod verify;

use std::fmt;
use std::num::NonZeroU64;
use std::path::PathBuf;

pub use journal::STATE_FOLDER;
use mig_core::Result;
use mig_driver_solr::{Access, Changes, Location, Selection};
use mig_engine::{Engine, Stage};
pub use purge::Purge;
use serde::Serialize;
pub use verify::Verdict;

/// One side of a copy.
#[derive(Clone)]
pub enum Place {
    /// A collection, alias or core.
    Solr(Location),
    /// A file of documents.
    File(PathBuf),
}

impl Place {
    /// Reads a URL or a path.
    pub fn parse(text: &str, access: Access) -> Result<Self> {
        // `host:8983/solr/name` is a URL that lacks its scheme, and is refused as one.
        let has_port = text.split_once("/solr/").and_then(|(host, _)| host.rsplit_once(':'));
        if text.contains("://") || has_port.is_some_and(|(_, port)| port.parse::<u16>().is_ok()) {
            return Location::parse(text, access).map(Self::Solr);
        }
        Ok(Self::File(text.into()))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Solr(location) => location.fmt(f),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

/// A way to copy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Via {
    /// The documents are read and indexed again.
    Documents,
    /// The target fetches the source's index files.
    Segments,
}

/// What to copy, and how.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Which documents.
    pub selection: Selection,
    /// What to do to their fields.
    pub changes: Changes,
    /// A file to take for the target's schema, if that may not be asked for.
    pub target_schema: Option<PathBuf>,
    /// Make the target from the source's configuration, unless it is there.
    pub create: bool,
    /// The way to take. By default, the fastest that is safe.
    pub via: Option<Via>,
    /// Go on applying changes until the engine is cancelled.
    pub follow: bool,
    /// While following, also delete what the target held before and the source lacks.
    pub delete_missing: bool,
    /// Where to list rejected documents.
    pub rejects: Option<PathBuf>,
    /// How many requests write at once, or for a file read at once.
    pub jobs: Option<usize>,
    /// The most documents to read in a second.
    pub max_rate: Option<NonZeroU64>,
    /// The folder for checkpoints.
    pub state: PathBuf,
    /// This process's part, if several share the copy and that folder.
    pub stage: Option<Stage>,
}

/// Two sides, and what to do with them.
pub struct Copy<'a> {
    /// Where the documents are.
    pub source: Place,
    /// Where they should be.
    pub target: Place,
    /// How they get there.
    pub options: Options,
    /// Runs the plans and reports on them.
    pub engine: Engine,
    /// Is told what was decided, and how far a follower lags.
    pub say: &'a (dyn Fn(&str) + Sync),
}

/// What a copy did.
#[derive(Debug, Clone, Serialize)]
pub struct Outcome {
    /// The way that it took.
    pub via: Via,
    /// The documents that arrived, with those of the runs that it resumed.
    pub copied: u64,
    /// The documents that were deleted, as the source's were.
    pub deleted: u64,
    /// The documents that did not arrive.
    pub rejected: u64,
    /// Whether it came to its end. If not, the same copy goes on from where it stopped.
    pub complete: bool,
    /// Whether the target is known to have held nothing before.
    #[serde(skip)]
    pub(crate) was_empty: bool,
}
