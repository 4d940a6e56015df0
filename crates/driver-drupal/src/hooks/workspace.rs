//! Everything is saved to the live site, so an entity that a workspace has changed is left to Drupal.

use mig_core::{ErrorKind, Result};

use super::Hook;
use crate::modules::needs_hooks;
use crate::site::{Kind, Site};
use crate::work::{Gone, ShelfId, Tx, integers};

pub(super) struct Workspaces;

fn refuse_tracked(tx: &mut Tx<'_>, kind: &Kind, ids: Vec<i64>) -> Result<()> {
    let (columns, conditions) =
        (["target_entity_id", "workspace"], [("target_entity_type_id", &*kind.name)]);
    let Some([id, workspace]) =
        tx.select("workspace_association", columns, &conditions, Some(integers(ids)))?.pop()
    else {
        return Ok(());
    };
    let message =
        format!("the module workspaces has changes to `{}` {id} in `{workspace}`", kind.name);
    Err(needs_hooks(message).with_kind(ErrorKind::Row))
}

impl Hook for Workspaces {
    fn applies(&self, site: &Site, kind: &Kind) -> bool {
        site.has_module("workspaces") && kind.keys.revision.is_some()
    }

    fn settle(&self, tx: &mut Tx<'_>, shelf: ShelfId, ids: &[i64]) -> Result<()> {
        let changed = tx.work[shelf].each(ids).filter(|it| it.is_changed());
        let (kind, ids) = (
            tx.work[shelf].kind.clone(),
            changed.filter_map(|it| Some(it.before()?.id())).collect(),
        );
        refuse_tracked(tx, &kind, ids)
    }

    fn deleting(&self, tx: &mut Tx<'_>, gone: &Gone) -> Result<()> {
        refuse_tracked(tx, &gone.kind, gone.ids.clone())
    }
}
