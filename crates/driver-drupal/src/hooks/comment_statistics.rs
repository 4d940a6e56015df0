//! The number of published comments on each entity, and the latest of them.

use std::collections::{BTreeMap, BTreeSet};

use mig_core::{Result, Value};
use mig_php::to_int;

use super::comment::{DATA, Host};
use super::{Hook, node};
use crate::entity::{Entity, Revision};
use crate::site::{Kind, Site};
use crate::work::{Gone, Tx, integers};

const STATISTICS: &str = "comment_entity_statistics";
const COLUMNS: [&str; 8] = [
    "entity_id",
    "entity_type",
    "field_name",
    "cid",
    "last_comment_timestamp",
    "last_comment_name",
    "last_comment_uid",
    "comment_count",
];

/// The row of an entity without comments, which shows its own owner and time of change.
fn uncommented(entity: &Revision, field: &str, name: Value, now: i64) -> [Value; 8] {
    let keys = &entity.kind().keys;
    let times = keys.changed.into_iter().flat_map(|cell| {
        (0..entity.translations.len()).map(move |at| to_int(entity.cell(at, cell)))
    });
    let owner = keys.owner.map_or(0, |cell| to_int(entity.cell(0, cell)));
    [
        entity.id().into(),
        entity.kind().name.clone().into(),
        field.into(),
        0.into(),
        times.max().unwrap_or(now).into(),
        name,
        owner.into(),
        0.into(),
    ]
}

/// Counts the comments on these entities again, once the batch's own are written or deleted.
pub(super) fn recount_later(tx: &mut Tx<'_>, hosts: BTreeSet<Host>) {
    let mut fields: BTreeMap<_, Vec<i64>> = BTreeMap::new();
    for (entity_type, id, field) in
        hosts.into_iter().filter(|(entity_type, id, _)| !entity_type.is_empty() && *id != 0)
    {
        fields.entry((entity_type, field)).or_default().push(id);
    }
    tx.work.later.push(Box::new(move |tx| {
        fields
            .into_iter()
            .try_for_each(|((entity_type, field), ids)| recount(tx, &entity_type, &field, ids))
    }));
}

fn recount(tx: &mut Tx<'_>, entity_type: &str, field: &str, ids: Vec<i64>) -> Result<()> {
    let (conditions, keys) =
        ([("entity_type", entity_type), ("field_name", field)], integers(ids.iter().copied()));
    let columns =
        ["entity_id", "created", "cid", "status", "default_langcode", "changed", "name", "uid"];
    let mut comments = tx.select(DATA, columns, &conditions, Some(keys.clone()))?;
    comments.retain(|comment| to_int(&comment[3]) != 0 && to_int(&comment[4]) != 0);
    comments.sort_by_key(|[host, created, id, ..]| [host, created, id].map(to_int));
    let mut rows = BTreeMap::new();
    for all in comments.chunk_by(|a, b| a[0] == b[0]) {
        let [host, _, id, _, _, changed, name, owner] = all[all.len() - 1].clone();
        let name = if to_int(&owner) == 0 { name } else { "".into() };
        rows.insert(
            to_int(&host),
            [
                host,
                entity_type.into(),
                field.into(),
                id,
                changed,
                name,
                owner,
                (all.len() as u64).into(),
            ],
        );
    }
    let (bare, now): (Vec<_>, _) =
        (ids.iter().copied().filter(|id| !rows.contains_key(id)).collect(), tx.work.now);
    // A comment may name a type that the site does not have.
    if let Ok(shelf) = tx.shelf(entity_type) {
        tx.work[shelf].wanted.extend(&bare);
        tx.load(shelf)?;
        rows.extend(
            tx.work[shelf]
                .each(&bare)
                .map(|it| (it.now().id(), uncommented(it.now(), field, "".into(), now))),
        );
    }
    tx.delete(STATISTICS, "entity_id", &conditions, keys.clone())?;
    tx.insert(STATISTICS, COLUMNS, rows.into_values().collect())?;
    tx.work.stale.entities(entity_type, ids);
    node::reindex(tx, if entity_type == "node" { keys } else { Vec::new() })
}

/// Entities that have a comment field.
pub(super) struct Commented;

impl Hook for Commented {
    fn applies(&self, _: &Site, kind: &Kind) -> bool {
        kind.has_field_of(&["comment"])
    }

    fn written(&self, tx: &mut Tx<'_>, entities: &[Entity]) -> Result<()> {
        let mut rows = Vec::new();
        for entity in entities.iter().filter(|it| it.stored.is_none()) {
            let first = &entity.versions[0].now;
            rows.extend(
                first
                    .bundle
                    .lists_of(&["comment"])
                    .map(|field| uncommented(first, &field.name, Value::Null, tx.work.now)),
            );
        }
        // Comments that were imported before the entity with their id have left a row.
        let kind = &*entities[0].now().kind().name;
        let counted = tx.select(
            STATISTICS,
            ["entity_id", "field_name"],
            &[("entity_type", kind)],
            Some(rows.iter().map(|row| row[0].clone()).collect()),
        )?;
        let counted: BTreeSet<_> =
            counted.iter().map(|[id, field]| (id.as_int(), field.as_str())).collect();
        rows.retain(|row| !counted.contains(&(row[0].as_int(), row[2].as_str())));
        tx.insert(STATISTICS, COLUMNS, rows)
    }

    fn deleting(&self, tx: &mut Tx<'_>, gone: &Gone) -> Result<()> {
        let conditions = [("entity_type", &*gone.kind.name)];
        let comments = tx.select(DATA, ["entity_id", "cid"], &conditions, Some(gone.keys()))?;
        tx.doom("comment", comments.iter().map(|[_, id]| to_int(id)))?;
        tx.delete(STATISTICS, "entity_id", &conditions, gone.keys())
    }
}
