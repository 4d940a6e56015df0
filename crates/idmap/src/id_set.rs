use mig_core::Result;
use mig_spill::DigestMap;

use crate::IdHash;

/// The ids that a run has seen. All but the latest are on disk.
#[derive(Default)]
pub struct IdSet(DigestMap<0>);

impl IdSet {
    /// Adds an id, and says whether it is new.
    pub fn insert(&mut self, hash: IdHash) -> Result<bool> {
        Ok(!self.contains(hash)? && self.0.insert(hash.short(), []).map(|()| true)?)
    }

    /// Whether the id was added.
    pub fn contains(&mut self, hash: IdHash) -> Result<bool> {
        Ok(self.0.get(hash.short())?.is_some())
    }
}
