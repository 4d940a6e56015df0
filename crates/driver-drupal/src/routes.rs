//! Which of the site's routes serves a path, as far as its `router` table tells.

use mig_core::{Map, Result, Text, Value};
use mig_php::{Pattern, array, to_bytes, unserialize_objects};

use crate::search::by;
use crate::site::Dig;
use crate::work::Tx;

pub(crate) struct Route {
    name: Text,
    /// The parts of its path, with `{name}` for a parameter.
    path: Vec<Text>,
    /// How many of those a path must have.
    shortest: usize,
    /// Symfony's own description of it.
    details: Value,
}

/// A route and its parameters.
pub(crate) struct Matched {
    pub name: Text,
    pub parameters: Map,
}

impl Matched {
    /// The type and id of the entity whose own page it is.
    pub(crate) fn entity(&self) -> Option<(&str, &str)> {
        let entity_type = self.name.strip_prefix("entity.")?.strip_suffix(".canonical")?;
        Some((entity_type, self.parameters.get(entity_type)?.as_str()?))
    }
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !part.is_empty())
}

/// The routes that answer a GET, in the order in which Drupal tries them.
fn read(tx: &mut Tx<'_>) -> Result<Vec<Route>> {
    let mut rows =
        tx.select("router", ["name", "path", "pattern_outline", "fit", "route"], &[], None)?;
    rows.sort_by_cached_key(|[name, _, _, fit, _]| {
        (std::cmp::Reverse(fit.as_int()), name.to_string())
    });
    let mut routes = Vec::new();
    for [name, path, outline, _, details] in rows {
        let details = unserialize_objects(&to_bytes(&details)?).unwrap_or_default();
        let mut methods = array::values(details.at("methods")).peekable();
        let is_page = methods.peek().is_none() || methods.any(|it| it.as_str() == Some("GET"));
        let name = Text::from(name.to_string());
        if is_page
            && !name.starts_with('<')
            && details.text("requirements/_format").is_none_or(|it| it.contains("html"))
        {
            let (path, shortest) = (
                parts(&path.to_string()).map(Text::from).collect(),
                parts(&outline.to_string()).count(),
            );
            routes.push(Route { name, path, shortest, details: details.clone() });
        }
    }
    Ok(routes)
}

impl Route {
    fn parameters(&self, path: &[&str]) -> Option<Map> {
        let mut parameters = Map::default();
        if !(self.shortest..=self.path.len()).contains(&path.len()) {
            return None;
        }
        for (own, part) in self.path.iter().zip(path) {
            match own.strip_prefix('{').and_then(|it| it.strip_suffix('}')) {
                Some(name) => drop(parameters.insert(name.into(), (*part).into())),
                None if own.eq_ignore_ascii_case(part) => {}
                None => return None,
            }
        }
        let allows = |(name, value): (&Text, &Value)| {
            let pattern = self
                .details
                .at("requirements")
                .text(name)
                .map(|it| Pattern::new(&format!("{{^(?:{it})$}}u")));
            pattern.is_none_or(|it| {
                it.and_then(|it| it.is_match(value.to_string().as_bytes())).unwrap_or(true)
            })
        };
        parameters.iter().all(allows).then_some(())?;
        // A default that is not Symfony's own counts as a parameter, as a view's id does.
        for (name, value) in
            array::entries(self.details.at("defaults")).filter(|(it, _)| !it.starts_with('_'))
        {
            parameters.entry(name).or_insert_with(|| value.clone());
        }
        Some(parameters)
    }
}

/// The route for a path or an alias, if the entities that it names exist.
pub(crate) fn resolve(tx: &mut Tx<'_>, path: &str) -> Result<Option<Matched>> {
    let site = tx.site;
    let search = mig_process::Search { ignore_case: true, ..by("path_alias", "alias") };
    let aliases = if site.has_module("path_alias") {
        tx.found(&search, path.trim_end_matches('/'))?
    } else {
        Vec::new()
    };
    let path: Vec<_> = parts(
        aliases.iter().rfind(|it| it.number("status") != 0).map_or(path, |it| it.text("path")),
    )
    .collect();
    if path.is_empty() {
        return Ok(Some(Matched { name: "<front>".into(), parameters: Map::default() }));
    }
    let routes = match site.routes.get() {
        Some(routes) => routes,
        None => read(tx).map(|routes| site.routes.get_or_init(|| routes))?,
    };
    let Some((route, parameters)) = routes.iter().find_map(|it| Some((it, it.parameters(&path)?)))
    else {
        return Ok(None);
    };
    for (name, id) in parameters.iter().filter(|(_, id)| !id.is_null()) {
        let converter = route.details.at("options/parameters").at(name).text("type");
        let Some(entity_type) =
            converter.and_then(|it| it.strip_prefix("entity:")).filter(|it| !it.contains('{'))
        else {
            continue;
        };
        let exists = match site.config_entities(tx.db, entity_type)? {
            Some(all) => all.contains_key(id.as_str().unwrap_or_default()),
            None => !tx.find(&by(entity_type, ""), &id.to_string())?.is_empty(),
        };
        if !exists {
            return Ok(None);
        }
    }
    Ok(Some(Matched { name: route.name.clone(), parameters }))
}
