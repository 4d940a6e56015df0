//! Makes Drupal's caches forget what a batch has changed, in the batch's own transaction.

use std::collections::{BTreeMap, BTreeSet};

use compact_str::format_compact;
use mig_core::{Result, Text, Value};
use mig_php::array;

use crate::entity::Entity;
use crate::site::{Dig, Kind};
use crate::work::{Gone, Tx};

/// What is no longer true.
#[derive(Default)]
pub(crate) struct Stale {
    tags: BTreeSet<Text>,
    /// The ids of the entities that have changed, by type.
    entities: BTreeMap<Text, Vec<i64>>,
    /// The bin of cached items, and how their ids begin.
    items: BTreeSet<(&'static str, &'static str)>,
}

impl Stale {
    pub(crate) fn tag(&mut self, tag: impl Into<Text>) {
        self.tags.insert(tag.into());
    }

    pub(crate) fn entities(&mut self, entity_type: &str, ids: impl IntoIterator<Item = i64>) {
        self.entities.entry(entity_type.into()).or_default().extend(ids);
    }

    pub(crate) fn items(&mut self, bin: &'static str, start: &'static str) {
        self.items.insert((bin, start));
    }

    fn lists<'a>(&mut self, kind: &Kind, bundles: impl Iterator<Item = &'a Text>) {
        self.tags.extend(
            array::values(kind.definition.at("list_cache_tags"))
                .filter_map(Value::as_str)
                .map(Text::from),
        );
        let mut bundles: Vec<_> = bundles.filter(|_| kind.keys.bundle.is_some()).collect();
        bundles.dedup();
        self.tags.extend(
            bundles.into_iter().map(|bundle| format_compact!("{}_list:{bundle}", kind.name)),
        );
    }

    pub(crate) fn saved(&mut self, kind: &Kind, entities: &[Entity]) {
        let revisions = entities.iter().flat_map(|it| [it.before(), Some(it.now())]).flatten();
        self.lists(kind, revisions.map(|revision| &revision.bundle.name));
        self.entities(&kind.name, entities.iter().filter_map(|it| Some(it.before()?.id())));
        if kind.definition.is("links/canonical") {
            self.tag("4xx-response");
        }
    }

    pub(crate) fn deleted(&mut self, gone: &Gone) {
        self.lists(&gone.kind, gone.bundles.iter().map(|bundle| &bundle.name));
        self.entities(&gone.kind.name, gone.ids.iter().copied());
    }

    pub(crate) fn invalidate(self, tx: &mut Tx<'_>) -> Result<()> {
        let mut tags = Vec::from_iter(self.tags);
        for (entity_type, ids) in self.entities.iter().filter(|(_, ids)| !ids.is_empty()) {
            tags.extend(ids.iter().map(|id| format_compact!("{entity_type}:{id}")));
            if cached(tx, "entity", &format!("values:{entity_type}:"), true)?.is_empty() {
                continue;
            }
            // Drupal 11.3 and later also cache revisions, under a tag of their own.
            if !cached(tx, "entity", &format!("values:{entity_type}:revision:"), true)?.is_empty() {
                tags.extend(ids.iter().map(|id| format_compact!("{entity_type}:{id}:revisions")));
            }
            let keys = ids.iter().map(|id| format_compact!("values:{entity_type}:{id}").into());
            tx.delete("cache_entity", "cid", &[], keys.collect())?;
        }
        for (bin, start) in self.items {
            let mut keys = cached(tx, bin, start, false)?;
            // Without this mark, web servers stop trusting the copies in their own memory.
            keys.push(format!("last_write_timestamp_cache_{bin}").into());
            tx.delete(&format!("cache_{bin}"), "cid", &[], keys)?;
        }
        // In one order, so that two runs cannot wait for each other.
        tags.sort_unstable();
        tags.dedup();
        count_invalidations(tx, tags.into_iter().map(Value::Text).collect())
    }
}

/// The ids in a bin that begin with `start`, or just one of them.
fn cached(tx: &mut Tx<'_>, bin: &str, start: &str, just_one: bool) -> Result<Vec<Value>> {
    let Some(table) = tx.site.table(tx.db, &format!("cache_{bin}"))? else { return Ok(Vec::new()) };
    let dialect = tx.db.dialect();
    let (table, limit) =
        (dialect.table(&table.name), if just_one { dialect.limit(1) } else { String::new() });
    let sql = format!("SELECT cid FROM {table} WHERE cid LIKE {} {limit}", dialect.placeholder(1));
    Ok(tx.db.rows(&sql, &[format!("{start}%").into()])?.concat())
}

fn count_invalidations(tx: &mut Tx<'_>, tags: Vec<Value>) -> Result<()> {
    if tags.is_empty() {
        return Ok(());
    }
    let Some(table) = tx.site.table(tx.db, "cachetags")? else {
        tx.site.follow_up(
            "run `drush cache:rebuild`, as the site keeps no cache tags in its database",
        );
        return Ok(());
    };
    let (dialect, table) = (tx.db.dialect(), tx.db.dialect().table(&table.name));
    let conflict = if dialect.name() == "mysql" {
        "ON DUPLICATE KEY UPDATE"
    } else {
        "ON CONFLICT (tag) DO UPDATE SET"
    };
    for chunk in tags.chunks(dialect.most_listed()) {
        let rows: Vec<_> = (1..=chunk.len())
            .map(|number| format!("({}, 1)", dialect.placeholder(number)))
            .collect();
        let sql = format!(
            "INSERT INTO {table} (tag, invalidations) VALUES {} {conflict} invalidations = {table}.invalidations + 1",
            rows.join(",")
        );
        tx.db.execute(&sql, chunk)?;
    }
    Ok(())
}
