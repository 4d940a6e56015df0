//! The stages of a copy that several machines share.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use mig_core::{Error, Result};

/// The most shards that a copy may have.
pub const MOST_SHARDS: u32 = 4096;

/// One of the shares into which a plan divides a copy.
///
/// ```
/// let shard: mig_engine::Shard = "2/4".parse()?;
/// assert_eq!(shard.own_file("bad.csv".as_ref()).to_str(), Some("bad.2.csv"));
/// assert!("4/4".parse::<mig_engine::Shard>().is_err());
/// # Ok::<(), String>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    /// Which, from 0.
    pub index: u32,
    /// Of how many.
    pub count: u32,
}

impl Shard {
    /// This shard's name for a file that all were told to write.
    pub fn own_file(self, path: &Path) -> PathBuf {
        let numbered = path.with_extension(self.index.to_string());
        numbered.with_added_extension(path.extension().unwrap_or_default())
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        match numbers {
            Some((index, count)) if index < count && count <= MOST_SHARDS => {
                Ok(Self { index, count })
            }
            _ => Err(format!("it must be I/N, with I from 0 to N-1 and N at most {MOST_SHARDS}")),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// What one process does of a sharded copy. Each stage can be run again after a failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Sets the target up, and divides the source into this many shards.
    Plan(u32),
    /// Copies one of them.
    Shard(Shard),
    /// Checks that this many are done, and does the closing work.
    Finish(u32),
}

impl Stage {
    /// How many shards there are.
    pub fn shards(self) -> u32 {
        match self {
            Self::Plan(count) | Self::Finish(count) | Self::Shard(Shard { count, .. }) => count,
        }
    }

    /// The plan that was found, unless there is none or it has another number of shards.
    pub fn require_plan<P>(self, found: Option<(u32, P)>) -> Result<P> {
        let shards = self.shards();
        match found {
            Some((planned, plan)) if planned == shards => Ok(plan),
            Some((planned, _)) => {
                Err(Error::config(format!("the plan has {planned} shards, not {shards}")))
            }
            None => Err(Error::config("this copy has no plan, or has been finished")
                .with_hint(format!("run `plan --shards {shards}` first, with the same options"))),
        }
    }

    /// What `result` says of each shard, unless it says of some that they are not done.
    pub fn require_done<T>(
        self,
        mut result: impl FnMut(u32) -> Result<Option<T>>,
    ) -> Result<Vec<T>> {
        let (count, mut done, mut open) = (self.shards(), Vec::new(), Vec::new());
        for index in 0..count {
            match result(index)? {
                Some(result) => done.push(result),
                None => open.push(Shard { index, count }.to_string()),
            }
        }
        if open.is_empty() {
            return Ok(done);
        }
        Err(Error::config(format!("these shards are not done: {}", open.join(", ")))
            .with_hint("run each with --shard, and then finish again"))
    }
}
