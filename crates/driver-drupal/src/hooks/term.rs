//! Taxonomy: a term's parents, and the index of which published nodes have which terms.

use std::collections::BTreeSet;

use mig_core::{Result, Value};
use mig_php::to_int;

use super::{Hook, updated_ids};
use crate::draft::Draft;
use crate::entity::Entity;
use crate::site::{Dig, Kind, Site};
use crate::work::{Gone, Tx, integers};

const INDEX: &str = "taxonomy_index";

pub(super) struct Terms;

impl Hook for Terms {
    fn applies(&self, _: &Site, kind: &Kind) -> bool {
        kind.name == "taxonomy_term"
    }

    fn prepare(&self, tx: &mut Tx<'_>, draft: &mut Draft) -> Result<()> {
        let is_root = draft.revision.get(0, "parent").is_null();
        draft.set_all(tx.db.dialect(), is_root.then_some(("parent", 0.into())))
    }

    /// A child loses this parent, and goes too if it has no other.
    fn deleting(&self, tx: &mut Tx<'_>, gone: &Gone) -> Result<()> {
        let links = tx.select(
            "taxonomy_term__parent",
            ["parent_target_id", "entity_id"],
            &[],
            Some(gone.keys()),
        )?;
        let children: BTreeSet<_> =
            links.iter().map(|[_, child]| to_int(child)).filter(|it| !gone.has(*it)).collect();
        tx.work[gone.shelf].wanted.extend(&children);
        for child in children {
            let Some(mut draft) = tx.edit(gone.shelf, child)? else { continue };
            let field = gone.kind.field("parent")?;
            let mut parents = draft.revision.items(0, field).to_vec();
            parents.retain(|parent| !gone.has(to_int(parent)));
            if parents.is_empty() {
                tx.work[gone.shelf].doomed.push(child);
                continue;
            }
            draft.revision.set_items(0, field, &mut parents);
            tx.save(gone.shelf, draft)?;
        }
        tx.delete(INDEX, "tid", &[], gone.keys())
    }
}

pub(super) struct TermIndex;

impl Hook for TermIndex {
    fn applies(&self, site: &Site, kind: &Kind) -> bool {
        kind.name == "node" && site.has_module("taxonomy")
    }

    fn written(&self, tx: &mut Tx<'_>, entities: &[Entity]) -> Result<()> {
        if !tx.site.config(tx.db, "taxonomy.settings")?.is("maintain_index_table") {
            return Ok(());
        }
        tx.delete(INDEX, "nid", &[], integers(updated_ids(entities)))?;
        let fields: Vec<_> = entities[0]
            .now()
            .kind()
            .fields
            .values()
            .filter(|it| it.target_type() == Some("taxonomy_term"))
            .collect();
        let mut rows = Vec::new();
        for entity in entities {
            // Drupal takes these from whichever translation it is saving.
            let (node, at) =
                (entity.now(), entity.last_saved.min(entity.now().translations.len() - 1));
            let [sticky, created] = ["sticky", "created"].map(|name| to_int(node.get(at, name)));
            let terms: BTreeSet<_> = fields
                .iter()
                .flat_map(|field| node.all_items(field).map(|item| to_int(&item[field.main])))
                .collect();
            for term in terms.into_iter().filter(|_| node.number("status") != 0) {
                rows.push([node.id(), term, 1, sticky, created].map(Value::Int));
            }
        }
        tx.insert(INDEX, ["nid", "tid", "status", "sticky", "created"], rows)
    }

    fn deleting(&self, tx: &mut Tx<'_>, gone: &Gone) -> Result<()> {
        tx.delete(INDEX, "nid", &[], gone.keys())
    }
}
