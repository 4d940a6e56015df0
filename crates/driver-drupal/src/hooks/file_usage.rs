//! Counts how often each entity uses each file: in file and image fields, and in formatted text.

use std::collections::{BTreeMap, BTreeSet};

use mig_core::{Result, Text, Value};
use mig_php::to_int;

use super::Hook;
use crate::entity::{Entity, Revision};
use crate::site::{Dig, Field, Kind, Site};
use crate::work::{Gone, Tx, integers, texts};

const USAGE: &str = "file_usage";
const FILES: [&str; 2] = ["file", "image"];
const TEXTS: [&str; 3] = ["text", "text_long", "text_with_summary"];

/// Counts by entity id, file id and module.
type Counts = BTreeMap<(i64, i64, Text), i64>;

pub(super) struct FileUsage;

/// The uuids of the files that an editor has embedded in some HTML.
fn embedded(html: &str) -> impl Iterator<Item = &str> {
    let attribute = |tag: &'_ str, name: &str| tag.find(name).map(|at| at + name.len() + 1);
    let tags = if html.contains("data-entity-uuid") { html } else { "" }
        .split('<')
        .filter_map(|it| it.split('>').next());
    tags.filter_map(move |tag| {
        let is_file = tag.get(attribute(tag, "data-entity-type=")?..)?.split(['"', '\'']).next()
            == Some("file");
        tag.get(attribute(tag, "data-entity-uuid=")?..)?
            .split(['"', '\''])
            .next()
            .filter(|_| is_file)
    })
}

/// Each changed revision as it was, to count down, and as it is, to count up.
fn sides(entities: &[Entity]) -> impl Iterator<Item = (&Revision, i64)> {
    let versions = entities.iter().flat_map(Entity::changed_versions);
    versions.flat_map(|it| it.stored.iter().map(|before| (before, -1)).chain([(&it.now, 1)]))
}

fn changes<'a>(
    tx: &mut Tx<'_>,
    kind: &Kind,
    sides: impl Iterator<Item = (&'a Revision, i64)>,
) -> Result<Counts> {
    let of = |types: &[&str]| -> Vec<&Field> {
        kind.fields.values().filter(|it| types.contains(&it.ty.as_str())).collect()
    };
    let (files, formatted) =
        (of(&FILES), of(if tx.site.has_module("editor") { &TEXTS } else { &[] }));
    let (mut counts, mut by_uuid) = (Counts::new(), Vec::new());
    for (revision, step) in sides {
        for file in files
            .iter()
            .flat_map(|field| revision.all_items(field).map(|item| to_int(&item[field.main])))
        {
            *counts.entry((revision.id(), file, "file".into())).or_default() += step;
        }
        let html = formatted
            .iter()
            .flat_map(|field| revision.all_items(field))
            .flatten()
            .filter_map(Value::as_str);
        by_uuid.extend(html.flat_map(embedded).map(|uuid| (revision.id(), uuid, step)));
    }
    let known = tx.select(
        "file_managed",
        ["uuid", "fid"],
        &[],
        Some(texts(by_uuid.iter().map(|it| it.1))),
    )?;
    let known: BTreeMap<_, _> =
        known.iter().map(|[uuid, id]| (uuid.as_str(), to_int(id))).collect();
    for (id, uuid, step) in by_uuid {
        if let Some(file) = known.get(&Some(uuid)) {
            *counts.entry((id, *file, "editor".into())).or_default() += step;
        }
    }
    counts.retain(|_, step| *step != 0);
    Ok(counts)
}

/// Adds to the stored counts of entities of one type.
fn record(tx: &mut Tx<'_>, kind: &str, mut counts: Counts) -> Result<()> {
    release(tx, &counts)?;
    let used = counts.iter().filter(|(_, step)| **step > 0).map(|((_, file, _), _)| *file);
    let files = tx.select("file_managed", ["fid", "status"], &[], Some(integers(used)))?;
    let is_permanent: BTreeMap<_, _> =
        files.iter().map(|[id, status]| (to_int(id), to_int(status) != 0)).collect();
    counts.retain(|(_, file, _), step| *step < 0 || is_permanent.contains_key(file));
    let users = texts(counts.keys().map(|(id, ..)| id));
    for [id, file, module, count] in
        tx.select(USAGE, ["id", "fid", "module", "count"], &[("type", kind)], Some(users.clone()))?
    {
        *counts.entry((to_int(&id), to_int(&file), module.to_string().into())).or_default() +=
            to_int(&count);
    }
    tx.delete(USAGE, "id", &[("type", kind)], users)?;
    let row = |((id, file, module), count): ((i64, i64, Text), i64)| {
        [file.into(), module.into(), kind.into(), id.into(), count.into()]
    };
    tx.insert(
        USAGE,
        ["fid", "module", "type", "id", "count"],
        counts.into_iter().filter(|it| it.1 > 0).map(row).collect(),
    )?;
    // Cron would delete a temporary file.
    set_status(tx, is_permanent.into_iter().filter(|(_, it)| !it).map(|(id, _)| id).collect(), true)
}

fn set_status(tx: &mut Tx<'_>, files: Vec<i64>, is_permanent: bool) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    tx.work.stale.tag("file_list");
    tx.work.stale.entities("file", files.clone());
    // Cron counts a temporary file's age from its time of change.
    let numbers = [("status", is_permanent.into()), ("changed", tx.work.now)];
    tx.set_numbers("file_managed", &numbers, ("fid", integers(files)), &[])
}

fn releases_files(tx: &mut Tx<'_>) -> Result<bool> {
    Ok(tx.site.config(tx.db, "file.settings")?.is("make_unused_managed_files_temporary"))
}

/// Of the files that lose a use, makes those temporary that have none left at the end of the batch.
fn release(tx: &mut Tx<'_>, counts: &Counts) -> Result<()> {
    let mut files: BTreeSet<_> =
        counts.iter().filter(|(_, step)| **step < 0).map(|((_, file, _), _)| *file).collect();
    if files.is_empty() || !releases_files(tx)? {
        return Ok(());
    }
    tx.work.later.push(Box::new(move |tx| {
        let uses =
            tx.select(USAGE, ["fid", "count"], &[], Some(integers(files.iter().copied())))?;
        for [file, _] in uses.iter().filter(|[_, count]| to_int(count) > 0) {
            files.remove(&to_int(file));
        }
        set_status(tx, Vec::from_iter(files), false)
    }));
    Ok(())
}

impl Hook for FileUsage {
    fn applies(&self, site: &Site, kind: &Kind) -> bool {
        site.has_module("file") && (kind.has_field_of(&FILES) || kind.has_field_of(&TEXTS))
    }

    fn written(&self, tx: &mut Tx<'_>, entities: &[Entity]) -> Result<()> {
        let kind = entities[0].now().kind();
        let counts = changes(tx, kind, sides(entities))?;
        record(tx, &kind.name, counts)
    }

    /// As in Drupal, a file that only older revisions have stays permanent.
    fn deleting(&self, tx: &mut Tx<'_>, gone: &Gone) -> Result<()> {
        if releases_files(tx)? {
            tx.load_gone(gone)?;
            let last: Vec<_> =
                tx.work[gone.shelf].each(&gone.ids).filter_map(|it| it.before().cloned()).collect();
            let counts = changes(tx, &gone.kind, last.iter().map(|it| (it, -1)))?;
            release(tx, &counts)?;
        }
        tx.delete(USAGE, "id", &[("type", &gone.kind.name)], texts(&gone.ids))
    }

    fn deleting_revisions(&self, tx: &mut Tx<'_>, revisions: &[Revision]) -> Result<()> {
        let kind = revisions[0].kind();
        let counts = changes(tx, kind, revisions.iter().map(|it| (it, -1)))?;
        record(tx, &kind.name, counts)
    }
}
