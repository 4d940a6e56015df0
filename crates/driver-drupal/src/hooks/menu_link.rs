//! Menu links: where each leads, and those that go with an entity.

use mig_core::{Error, Map, Result, Text, Value};
use mig_php::{Url, array, parse_query, to_bytes, to_int};

use super::{Hook, menu_tree};
use crate::draft::Draft;
use crate::entity::{Entity, Revision};
use crate::routes::{self, Matched};
use crate::search::by;
use crate::site::{Dig, Kind, Site};
use crate::work::{Gone, Tx};

pub(super) const LINKS: &str = "menu_link_content";

/// Where a link leads: a route of the site, or else a URL.
pub(super) struct Target {
    pub route: Option<Matched>,
    pub url: String,
    pub options: Map,
}

impl Matched {
    /// The parameters as the menu tree indexes them.
    pub(super) fn key(&self) -> String {
        let mut pairs: Vec<_> = self.parameters.iter().collect();
        pairs.sort_by_cached_key(|(_, value)| value.to_string());
        let mut key = String::new();
        for (name, value) in pairs {
            key.extend([if key.is_empty() { "" } else { "&" }, name, "="]);
            mig_php::raw_url_encode(value.to_string().as_bytes(), Some(b'/'), &mut key);
        }
        key
    }
}

pub(super) fn plugin_id(link: &Revision) -> Text {
    format!("{LINKS}:{}", link.text("uuid")).into()
}

/// Reads a link's URI as Drupal's `Url` does.
pub(super) fn target(tx: &mut Tx<'_>, uri: &str, given: Map) -> Result<Target> {
    let mut options = given.clone();
    let invalid = || {
        Error::row(format!("link: {} is not a URI", Value::from(uri).brief()))
            .with_hint("`link_uri` makes one from a path")
    };
    let (rest, fragment) = uri.split_once('#').unwrap_or((uri, ""));
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    if !fragment.is_empty() {
        options.entry("fragment".into()).or_insert_with(|| fragment.into());
    }
    if !query.is_empty() {
        let mut merged = array::into_map(parse_query(query)?);
        merged.extend(array::into_map(options.get("query").cloned().unwrap_or_default()));
        options.insert("query".into(), array::from_map(merged));
    }
    let named = |name: &str, parameters| Some(Matched { name: name.into(), parameters });
    let (scheme, path) =
        place.split_once(':').filter(|_| !place.starts_with("//")).unwrap_or(("", place));
    let route = match scheme {
        "entity" => {
            let (entity_type, id) =
                path.split_once('/').filter(|(_, id)| !id.is_empty()).ok_or_else(invalid)?;
            named(
                &format!("entity.{entity_type}.canonical"),
                Map::from_iter([(entity_type.into(), id.into())]),
            )
        }
        "route" => {
            let (name, parameters) = path.split_once(';').unwrap_or((path, ""));
            named(name, array::into_map(parse_query(parameters)?))
        }
        "internal" if path.is_empty() => named("<none>", Map::default()),
        "internal" if path.starts_with('/') => routes::resolve(tx, path)?,
        "base" => None,
        "internal" => return Err(invalid()),
        _ if !place.starts_with("//")
            && Url::parse(place).is_none_or(|url| url.scheme.is_none()) =>
        {
            return Err(invalid());
        }
        _ => {
            let mut options = given;
            options.insert("external".into(), true.into());
            return Ok(Target { route: None, url: uri.into(), options });
        }
    };
    if scheme == "internal" && route.as_ref().is_some_and(|it| !it.name.starts_with('<')) {
        options.entry("query".into()).or_insert(Value::List(Vec::new()));
    }
    let url = match scheme {
        _ if route.is_some() => String::new(),
        "internal" => format!("base:{}", path.trim_start_matches('/')),
        _ => place.into(),
    };
    Ok(Target { route, url, options })
}

pub(super) fn target_of(tx: &mut Tx<'_>, link: &Revision) -> Result<Target> {
    let options = mig_php::unserialize_objects(&to_bytes(link.part(0, "link", "options"))?)
        .unwrap_or_default();
    target(tx, link.text("link"), array::into_map(options))
}

/// The plugin id of a menu's link to a path or an outside URL.
pub(crate) fn find(tx: &mut Tx<'_>, menu: &str, place: &str) -> Result<Option<Text>> {
    let is_outside = Url::parse(place).is_some_and(|url| url.scheme.is_some());
    let uri = if is_outside {
        place.into()
    } else {
        format!("internal:/{}", place.trim_start_matches('/'))
    };
    let route = target(tx, &uri, Map::default())?.route;
    if let Some(route) = &route {
        let conditions = [("menu_name", menu), ("route_param_key", &route.key())];
        let mut links = tx.select(
            menu_tree::TREE,
            ["route_name", "depth", "weight", "id"],
            &conditions,
            Some(vec![route.name.clone().into()]),
        )?;
        links.sort_by_key(|[_, depth, weight, id]| {
            (depth.as_int(), weight.as_int(), id.to_string())
        });
        if let Some([.., id]) = links.first() {
            return Ok(Some(id.to_string().into()));
        }
    }
    // The tree has only what earlier batches saved.
    let by_entity = route
        .as_ref()
        .and_then(Matched::entity)
        .map(|(entity_type, id)| format!("entity:{entity_type}/{id}"));
    for uri in by_entity.into_iter().chain([uri]) {
        if let Some(link) =
            tx.found(&by(LINKS, "link"), &uri)?.iter().find(|it| it.text("menu_name") == menu)
        {
            return Ok(Some(plugin_id(link)));
        }
    }
    Ok(None)
}

pub(super) struct MenuLinks;

impl Hook for MenuLinks {
    fn applies(&self, _: &Site, kind: &Kind) -> bool {
        kind.name == LINKS
    }

    fn prepare(&self, tx: &mut Tx<'_>, draft: &mut Draft) -> Result<()> {
        // This fails the row for a bad URI, and notes what its route will need.
        tx.work.is_rehearsal = true;
        let checked = target_of(tx, &draft.revision);
        tx.work.is_rehearsal = false;
        draft.revision.put(
            0,
            "rediscover",
            i64::from(draft.revision.text("link").starts_with("internal:")),
        );
        checked.map(drop)
    }

    fn written(&self, tx: &mut Tx<'_>, entities: &[Entity]) -> Result<()> {
        menu_tree::save(tx, entities.iter().map(Entity::now))
    }

    /// A link's children move up to its parent.
    fn deleting(&self, tx: &mut Tx<'_>, gone: &Gone) -> Result<()> {
        tx.load_gone(gone)?;
        let parents: foldhash::HashMap<_, _> = tx.work[gone.shelf]
            .each(&gone.ids)
            .map(|it| (plugin_id(it.now()), Text::from(it.now().text("parent"))))
            .collect();
        let search = by(LINKS, "parent");
        tx.preload(&search, &parents.keys().collect::<Vec<_>>())?;
        for (id, parent) in &parents {
            let heir = std::iter::successors(Some(parent), |it| parents.get(*it))
                .take(parents.len() + 1)
                .last();
            for (child, _) in
                tx.find(&search, id)?.into_iter().filter(|(child, _)| !gone.has(*child))
            {
                let Some(mut draft) = tx.edit(gone.shelf, child)? else { continue };
                draft.revision.put(0, "parent", heir.filter(|it| !it.is_empty()).cloned());
                tx.save(gone.shelf, draft)?;
            }
        }
        menu_tree::remove(tx, parents.keys())
    }
}

/// Entities that menu links may lead to.
pub(super) struct Linked;

impl Hook for Linked {
    fn applies(&self, site: &Site, kind: &Kind) -> bool {
        site.has_module(LINKS) && kind.name != LINKS && kind.definition.is("links")
    }

    fn deleting(&self, tx: &mut Tx<'_>, gone: &Gone) -> Result<()> {
        let name = &gone.kind.name;
        let routes = array::entries(gone.kind.definition.at("links"))
            .map(|(link, _)| format!("entity.{name}.{}", link.replace('-', "_")).into());
        let links = tx.select(
            menu_tree::TREE,
            ["route_name", "route_param_key", "metadata"],
            &[("provider", LINKS)],
            Some(routes.collect()),
        )?;
        let mut going = Vec::new();
        for [_, key, metadata] in links {
            let id = key
                .as_str()
                .and_then(|it| it.strip_prefix(name.as_str())?.strip_prefix('=')?.parse().ok());
            if id.is_some_and(|id| gone.has(id)) {
                going.push(to_int(mig_php::unserialize(&to_bytes(&metadata)?)?.at("entity_id")));
            }
        }
        tx.doom(LINKS, going)
    }
}
