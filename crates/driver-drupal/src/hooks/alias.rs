//! URL aliases: the computed field `path`, and the caches that know every alias.

use mig_core::{Map, Result, Text, Value};
use mig_php::{to_int, to_text};
use mig_sql::Connection;

use super::Hook;
use crate::draft::Draft;
use crate::entity::{Computed, Entity, Revision};
use crate::search::by;
use crate::site::{Dig, Kind, Site};
use crate::work::{Gone, ShelfId, Tx, texts};

const ALIAS: &str = "path_alias";

/// The path of an entity's page, with `{}` for its id, if the type has the field `path`.
pub(crate) fn path_of(site: &Site, db: &mut dyn Connection, kind: &Kind) -> Result<Option<String>> {
    let template = kind.definition.text("links/canonical").filter(|_| Aliased.applies(site, kind));
    let has_own_page = kind.name == "media"
        && site.configs(db, "media.settings")?.get("").is_some_and(|it| it.is("standalone_url"));
    let template = if has_own_page { Some("/media/{media}") } else { template };
    Ok(template.map(|it| it.replace(&format!("{{{}}}", kind.name), "{}")))
}

fn paths(tx: &mut Tx<'_>, kind: &Kind, ids: impl Iterator<Item = i64>) -> Result<Vec<String>> {
    let template = path_of(tx.site, tx.db, kind)?;
    Ok(ids.filter_map(|id| Some(template.as_ref()?.replace("{}", &id.to_string()))).collect())
}

pub(crate) fn preload(tx: &mut Tx<'_>, revisions: &[&Revision]) -> Result<()> {
    let Some(first) = revisions.first() else { return Ok(()) };
    let paths = paths(tx, first.kind(), revisions.iter().map(|it| it.id()))?;
    tx.preload(&by(ALIAS, "path"), &paths)
}

/// The items of the computed field `path`: the newest alias in the language, else in none.
pub(crate) fn current(tx: &mut Tx<'_>, revision: &Revision, at: usize) -> Result<Vec<Value>> {
    let Some(path) = paths(tx, revision.kind(), [revision.id()].into_iter())?.pop() else {
        return Ok(Vec::new());
    };
    let all = tx.found(&by(ALIAS, "path"), &path)?;
    let newest =
        |langcode| all.iter().rfind(|it| it.langcode(0) == langcode && it.number("status") != 0);
    let item = |it: &Revision| {
        let parts = [
            ("alias", it.text("alias").into()),
            ("pid", it.id().to_string().into()),
            ("langcode", it.langcode(0).into()),
        ];
        parts.into_iter().map(|(name, value)| (Text::from(name), value)).collect::<Map>().into()
    };
    Ok(newest(revision.langcode(at)).or(newest("und")).map(item).into_iter().collect())
}

/// Entities that have the field `path`.
pub(super) struct Aliased;

fn record(tx: &mut Tx<'_>, path: &str, save: &Computed, was_there: bool) -> Result<()> {
    let langcode = save.path.text("langcode").unwrap_or(&save.langcode);
    let existing = if was_there { tx.found(&by(ALIAS, "path"), path)? } else { Vec::new() };
    let mut existing = existing.iter().filter(|it| it.langcode(0) == langcode);
    if save.is_removal {
        return tx.doom(ALIAS, existing.map(Revision::id));
    }
    let alias = to_text(save.path.at("alias"))?;
    if mig_php::is_empty(&alias.trim().into())
        || existing.any(|it| it.text("alias") == alias.trim())
    {
        return Ok(());
    }
    tx.create(
        ALIAS,
        vec![("path", path.into()), ("alias", alias.trim().into()), ("langcode", langcode.into())],
    )
    .map(drop)
}

impl Hook for Aliased {
    fn applies(&self, site: &Site, kind: &Kind) -> bool {
        let is_core = ["node", "taxonomy_term", "media"].contains(&kind.name.as_str());
        site.has_module("path") && (is_core || (site.has_module("pathauto") && kind.name == "user"))
    }

    /// Fails the row now for an alias that could not be saved later.
    fn prepare(&self, tx: &mut Tx<'_>, draft: &mut Draft) -> Result<()> {
        if draft.computed.path.is_null() {
            return Ok(());
        }
        let shelf = tx.shelf(ALIAS)?;
        let bundle = tx.bundle_for_new(shelf, None)?;
        crate::items::from_value(
            tx.db.dialect(),
            bundle.kind.field("alias")?,
            draft.computed.path.at("alias").clone(),
        )
        .map(drop)
    }

    fn settle(&self, tx: &mut Tx<'_>, shelf: ShelfId, ids: &[i64]) -> Result<()> {
        let mut saves = Vec::new();
        for entity in tx.work[shelf].each(ids) {
            let all =
                entity.computed.iter().filter(|it| it.is_removal || !it.path.is_null()).enumerate();
            saves.extend(all.map(|(index, save)| {
                (
                    entity.now().id(),
                    save.clone(),
                    index > 0 || entity.stored.is_some() || tx.work[shelf].has_given_ids,
                )
            }));
        }
        if saves.is_empty() {
            return Ok(());
        }
        let (kind, aliases) = (tx.work[shelf].kind.clone(), tx.shelf(ALIAS)?);
        let paths = paths(tx, &kind, saves.iter().map(|(id, ..)| *id))?;
        let known: Vec<_> =
            paths.iter().zip(&saves).filter(|(_, save)| save.2).map(|(path, _)| path).collect();
        tx.preload(&by(ALIAS, "path"), &known)?;
        tx.work[aliases].expected = saves
            .iter()
            .filter(|(_, save, _)| save.based_on.is_none() && save.path.is("alias"))
            .count();
        paths
            .iter()
            .zip(&saves)
            .try_for_each(|(path, (_, save, was_there))| record(tx, path, save, *was_there))?;
        let choices = saves.iter().filter(|(_, save, _)| {
            tx.site.has_module("pathauto") && !save.path.at("pathauto").is_null()
        });
        let choices: std::collections::BTreeMap<_, _> = choices
            .map(|(id, save, _)| (id.to_string(), to_int(save.path.at("pathauto"))))
            .collect();
        tx.store_values(
            &format!("pathauto_state.{}", kind.name),
            choices.into_iter().map(|(id, it)| (id.into(), it.into())).collect(),
        )
    }

    fn deleting(&self, tx: &mut Tx<'_>, gone: &Gone) -> Result<()> {
        if tx.site.has_module("pathauto") {
            tx.delete(
                "key_value",
                "name",
                &[("collection", &format!("pathauto_state.{}", gone.kind.name))],
                texts(&gone.ids),
            )?;
        }
        if tx.filled(ALIAS)?.is_none() {
            return Ok(());
        }
        let paths = paths(tx, &gone.kind, gone.ids.iter().copied())?;
        let owners: foldhash::HashMap<_, _> =
            paths.iter().map(String::as_str).zip(gone.ids.iter().copied()).collect();
        let aliases = tx.select(ALIAS, ["path", "langcode", "id"], &[], Some(texts(&paths)))?;
        // As in Drupal, only those in one of the entity's languages go, unless pathauto is there.
        let table = gone.kind.definition.text("data_table").unwrap_or_default();
        let columns = ["id", "langcode"].map(|role| gone.kind.key_name(role).unwrap_or_default());
        let languages = tx.select(
            table,
            columns,
            &[],
            Some(if aliases.is_empty() { Vec::new() } else { gone.keys() }),
        )?;
        let languages: foldhash::HashSet<_> =
            languages.iter().map(|[id, langcode]| (id.as_int(), langcode.as_str())).collect();
        let goes = |[path, langcode, _]: &&[Value; 3]| {
            tx.site.has_module("pathauto")
                || languages.contains(&(
                    path.as_str().and_then(|it| owners.get(it)).copied(),
                    langcode.as_str(),
                ))
        };
        let ids: Vec<_> = aliases.iter().filter(goes).map(|[.., id]| to_int(id)).collect();
        tx.doom(ALIAS, ids)
    }
}

/// The alias entities themselves.
pub(super) struct Aliases;

impl Hook for Aliases {
    fn applies(&self, _: &Site, kind: &Kind) -> bool {
        kind.name == ALIAS
    }

    fn prepare(&self, _: &mut Tx<'_>, draft: &mut Draft) -> Result<()> {
        if let Some(alias) = draft.revision.get(0, "alias").as_str() {
            let trimmed = Text::from(alias.trim().trim_end_matches(['\\', '/']));
            draft.revision.put(0, "alias", trimmed);
        }
        Ok(())
    }

    /// Drupal caches which first parts of a path have aliases, under a name that changed in 11.1.
    fn written(&self, tx: &mut Tx<'_>, _: &[Entity]) -> Result<()> {
        tx.work.stale.items("bootstrap", "path_alias_");
        Ok(())
    }
}
