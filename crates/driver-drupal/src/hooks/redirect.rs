//! The module redirect: each redirect's hash, and those that come and go with entities and aliases.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use mig_core::{Error, Map, Result, Value};
use mig_php::{array, to_bytes, to_int};
use sha2::{Digest, Sha256};

use super::Hook;
use crate::draft::Draft;
use crate::search::by;
use crate::site::{Dig, Kind, Site};
use crate::work::{Gone, ShelfId, Tx, texts};

const REDIRECT: &str = "redirect";

fn sorted(value: Value) -> Value {
    if !matches!(value, Value::Map(_)) {
        return value;
    }
    let mut entries: Map =
        array::into_map(value).into_iter().map(|(key, it)| (key, sorted(it))).collect();
    entries.sort_keys();
    entries.into()
}

fn hash(path: &str, query: Value, langcode: &str) -> String {
    let mut parts = Map::from_iter([
        ("language".into(), langcode.into()),
        ("source".into(), path.to_lowercase().into()),
    ]);
    if !mig_php::is_empty(&query) {
        parts.insert("source_query".into(), sorted(array::cast(query)));
    }
    URL_SAFE_NO_PAD.encode(Sha256::digest(mig_php::serialize(&parts.into())))
}

pub(super) struct Redirects;

impl Hook for Redirects {
    fn applies(&self, _: &Site, kind: &Kind) -> bool {
        kind.name == REDIRECT
    }

    fn prepare(&self, _: &mut Tx<'_>, draft: &mut Draft) -> Result<()> {
        let redirect = &mut draft.revision;
        let path = redirect
            .part(0, "redirect_source", "path")
            .as_str()
            .ok_or_else(|| Error::row("a redirect needs `redirect_source/path`"))?;
        let (path, query) = (
            path.trim_end_matches('/').to_owned(),
            mig_php::unserialize(&to_bytes(redirect.part(0, "redirect_source", "query"))?)?,
        );
        redirect.put(0, "hash", hash(&path, query, redirect.langcode(0)));
        redirect.put(0, "redirect_source", path);
        Ok(())
    }
}

/// Entities that redirects may lead to.
pub(super) struct RedirectTargets;

impl Hook for RedirectTargets {
    fn applies(&self, site: &Site, kind: &Kind) -> bool {
        site.has_module(REDIRECT) && kind.name != REDIRECT && kind.definition.is("links/canonical")
    }

    fn deleting(&self, tx: &mut Tx<'_>, gone: &Gone) -> Result<()> {
        let page = gone.kind.definition.text("links/canonical").unwrap_or_default();
        let (start, end) =
            page.split_once(&format!("{{{}}}", gone.kind.name)).unwrap_or((page, ""));
        let (internal, entity) =
            (format!("internal:{start}"), format!("entity:{}/", gone.kind.name));
        let target = |uri: &str| {
            uri.strip_prefix(&internal)
                .and_then(|it| it.strip_suffix(end))
                .or(uri.strip_prefix(&entity))?
                .parse()
                .ok()
        };
        // The column has no index, so one pass serves the whole batch.
        let all = tx.select(REDIRECT, ["redirect_redirect__uri", "rid"], &[], None)?;
        let going = all
            .iter()
            .filter(|[uri, _]| uri.as_str().and_then(target).is_some_and(|id| gone.has(id)));
        tx.doom(REDIRECT, going.map(|[_, id]| to_int(id)))
    }
}

/// An alias takes the place of a redirect from the same path, and leaves one behind when it changes.
pub(super) struct MovedAliases;

impl Hook for MovedAliases {
    fn applies(&self, site: &Site, kind: &Kind) -> bool {
        site.has_module(REDIRECT) && kind.name == "path_alias"
    }

    fn settle(&self, tx: &mut Tx<'_>, shelf: ShelfId, ids: &[i64]) -> Result<()> {
        let settings = tx.site.config(tx.db, "redirect.settings")?;
        let source = |alias: &crate::entity::Revision| {
            alias.text("alias").trim_start_matches('/').to_owned()
        };
        let aliases = tx.work[shelf].each(ids).filter(|it| {
            it.before().is_none_or(|before| before != it.now() && settings.is("auto_redirect"))
        });
        let taken: foldhash::HashSet<_> = aliases
            .clone()
            .map(|it| (source(it.now()).to_lowercase(), it.now().langcode(0).to_owned()))
            .collect();
        let moved = aliases
            .clone()
            .filter_map(|it| Some((source(it.before()?), it.now().clone())))
            .filter(|(old, now)| *old != source(now));
        let (moved, sources): (Vec<_>, _) =
            (moved.collect(), texts(aliases.map(|it| source(it.now()))));
        let found =
            tx.select(REDIRECT, ["redirect_source__path", "language", "rid"], &[], Some(sources))?;
        let in_the_way = found.iter().filter(|[path, langcode, _]| {
            taken.contains(&(path.to_string().to_lowercase(), langcode.to_string()))
        });
        tx.doom(REDIRECT, in_the_way.map(|[.., id]| to_int(id)))?;
        let hashes: Vec<_> = moved
            .iter()
            .flat_map(|(old, now)| [now.langcode(0), "und"].map(|it| hash(old, Value::Null, it)))
            .collect();
        tx.preload(&by(REDIRECT, "hash"), &hashes)?;
        for ((old, alias), hashes) in moved.iter().zip(hashes.chunks(2)) {
            if tx.find(&by(REDIRECT, "hash"), &hashes[0])?.is_empty()
                && tx.find(&by(REDIRECT, "hash"), &hashes[1])?.is_empty()
            {
                let values = vec![
                    (
                        "redirect_source",
                        Map::from_iter([
                            ("path".into(), old.as_str().into()),
                            ("query".into(), Value::List(Vec::new())),
                        ])
                        .into(),
                    ),
                    ("redirect_redirect", format!("internal:{}", alias.text("path")).into()),
                    ("language", alias.langcode(0).into()),
                    ("status_code", settings.at("default_status_code").clone()),
                ];
                tx.create(REDIRECT, values)?;
            }
        }
        Ok(())
    }
}
