//! Each reusable content block is also a block plugin, and Drupal caches the list of those.

use mig_core::Result;

use super::Hook;
use crate::entity::Entity;
use crate::site::{Kind, Site};
use crate::work::{Gone, Tx};

pub(super) struct Blocks;

fn forget_plugins(tx: &mut Tx<'_>) -> Result<()> {
    tx.work.stale.items("discovery", "block_plugins");
    tx.work.stale.items("bootstrap", "block_content_uuid");
    Ok(())
}

impl Hook for Blocks {
    fn applies(&self, _: &Site, kind: &Kind) -> bool {
        kind.name == "block_content"
    }

    fn written(&self, tx: &mut Tx<'_>, _: &[Entity]) -> Result<()> {
        forget_plugins(tx)
    }

    fn deleting(&self, tx: &mut Tx<'_>, _: &Gone) -> Result<()> {
        forget_plugins(tx)
    }
}
