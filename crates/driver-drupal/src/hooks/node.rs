//! Nodes: their owners, their access grants, and what search and history keep of them.

use mig_core::{Result, Value};

use super::{Hook, updated_ids};
use crate::draft::Draft;
use crate::entity::Entity;
use crate::modules::node_access_control;
use crate::site::{Kind, Site};
use crate::work::{Gone, Tx, integers};

const SEARCH: [(&str, &str); 1] = [("type", "node_search")];

/// Modules, and their tables whose rows go with a node.
const KEYED_BY_NODE: [(&str, &str); 7] = [
    ("node", "node_access"),
    ("history", "history"),
    ("statistics", "node_counter"),
    ("tracker", "tracker_node"),
    ("tracker", "tracker_user"),
    ("forum", "forum"),
    ("forum", "forum_index"),
];

pub(super) struct Nodes;

/// Has core's search index these nodes again.
pub(super) fn reindex(tx: &mut Tx<'_>, ids: Vec<Value>) -> Result<()> {
    tx.set_numbers("search_dataset", &[("reindex", tx.work.now)], ("sid", ids), &SEARCH)
}

/// Only the module could say what it would grant, and no grant is safe whatever that is.
fn withdraw_grants(tx: &mut Tx<'_>, entities: &[Entity]) -> Result<()> {
    tx.delete("node_access", "nid", &[], integers(entities.iter().map(|it| it.now().id())))?;
    tx.store_values("state", vec![("node.node_access_needs_rebuild".into(), true.into())])?;
    tx.work.stale.items("bootstrap", "state");
    tx.site.follow_up("run `drush php:eval 'node_access_rebuild();'`, as the saved nodes have no grants until then");
    Ok(())
}

impl Hook for Nodes {
    fn applies(&self, _: &Site, kind: &Kind) -> bool {
        kind.name == "node"
    }

    fn prepare(&self, tx: &mut Tx<'_>, draft: &mut Draft) -> Result<()> {
        let (node, at) = (&mut draft.revision, draft.at);
        if node.get(at, "uid").is_null() {
            node.put(at, "uid", 0);
        }
        if node.get(0, "revision_uid").is_null() {
            node.put(0, "revision_uid", node.get(at, "uid").clone());
        }
        // A revision that is written over keeps its message unless it gets another.
        if !draft.is_new_revision && node.get(0, "revision_log").is_null() {
            let shelf = tx.shelf("node")?;
            let before = tx.work[shelf].revision(node.id(), node.revision_id());
            node.put(0, "revision_log", before.map(|it| it.get(0, "revision_log").clone()));
        }
        Ok(())
    }

    fn written(&self, tx: &mut Tx<'_>, entities: &[Entity]) -> Result<()> {
        if node_access_control(tx)?.is_some() {
            withdraw_grants(tx, entities)?;
        }
        reindex(tx, integers(updated_ids(entities)))
    }

    fn deleting(&self, tx: &mut Tx<'_>, gone: &Gone) -> Result<()> {
        for (_, table) in KEYED_BY_NODE.into_iter().filter(|(module, _)| tx.site.has_module(module))
        {
            tx.delete(table, "nid", &[], gone.keys())?;
        }
        ["search_dataset", "search_index"]
            .into_iter()
            .try_for_each(|table| tx.delete(table, "sid", &SEARCH, gone.keys()))
    }
}
