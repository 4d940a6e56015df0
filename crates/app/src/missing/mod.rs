//! Why a plugin is missing, and what to do about it.

mod classes;
mod drupal;

use std::path::PathBuf;

use mig_core::{Error, Fetcher, Parser, PluginKind, Registry, Source, Text};
use mig_fetch_http::Authentication;
use mig_process::ProcessPlugin;
use mig_store::Store;

pub(crate) use classes::Classes;

const PROCESS: &str = <dyn ProcessPlugin>::NAME;
const SOURCE: &str = <dyn Source>::NAME;
const DESTINATION: &str = <dyn Store>::NAME;
const PARSER: &str = <dyn Parser>::NAME;
const FETCHER: &str = <dyn Fetcher>::NAME;
const AUTHENTICATION: &str = <dyn Authentication>::NAME;

/// A plugin that a migration names and that is not on offer.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct MissingPlugin {
    /// Whose it is.
    pub provenance: Provenance,
    /// Its kind, such as "source plugin".
    pub kind: &'static str,
    /// Its id.
    pub id: Text,
}

/// Where a missing plugin comes from.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Provenance {
    /// A slip for this id.
    Typo(Text),
    /// The site's own class, in this file.
    Site(PathBuf),
    /// This contributed module.
    Contributed(String),
    /// Drupal itself, and what sort of plugin it is.
    Drupal(&'static str),
    /// No class under the folder has the id.
    Unknown,
}

impl MissingPlugin {
    pub(crate) fn new(
        kind: &'static str,
        id: &str,
        classes: &Classes,
        registry: &Registry,
    ) -> Self {
        let provenance = classes.find(kind, id).or_else(|| drupal::provenance(kind, id));
        let provenance = provenance.or_else(|| {
            let known = offered(kind, registry)
                .into_iter()
                .chain(classes.ids(kind))
                .chain(drupal::ids(kind));
            slip_for(id, known).map(Provenance::Typo)
        });
        Self { provenance: provenance.unwrap_or(Provenance::Unknown), kind, id: id.into() }
    }

    /// What it is, to follow its kind and id.
    pub fn reason(&self) -> String {
        match &self.provenance {
            Provenance::Typo(meant) => format!("a slip for `{meant}`"),
            Provenance::Site(path) => format!("the site's own class, in {}", path.display()),
            Provenance::Contributed(module) => format!("from the contributed module {module}"),
            Provenance::Drupal(sort) => format!("{sort}, which mig does not have"),
            Provenance::Unknown => "in no module under the -C folder".into(),
        }
    }

    /// `error`, saying what the plugin is and what to do.
    pub(crate) fn explain(&self, error: &Error) -> Error {
        let Self { kind, id, provenance } = self;
        let script = |function: &str, rest: &str| {
            let file = id.replace(':', "_");
            format!(
                "write plugins/{file}.js: import {{ {function} }} from \"mig\"; {function}(\"{id}\", {rest});"
            )
        };
        let hint = match (provenance, *kind) {
            (Provenance::Typo(meant), _) => format!("did you mean `{meant}`?"),
            (Provenance::Drupal(drupal::CONFIGURATION), _) => {
                "run this migration with drush".into()
            }
            (_, PROCESS) => script("process", "(value, row, options) => …"),
            (_, SOURCE) => script("source", "{ ids, and one of extends, query and rows }"),
            _ => format!("a {kind} can be written in Rust, for a binary of your own"),
        };
        let message = match provenance {
            Provenance::Typo(_) | Provenance::Unknown => error.message().into(),
            _ => format!("the {kind} `{id}` is {}", self.reason()),
        };
        error.place().into_iter().fold(Error::config(message).with_hint(hint), Error::at)
    }
}

fn offered<'a>(kind: &str, registry: &'a Registry) -> Vec<&'a str> {
    match kind {
        PROCESS => registry.names::<dyn ProcessPlugin>().collect(),
        SOURCE => registry.names::<dyn Source>().collect(),
        DESTINATION => registry.names::<dyn Store>().collect(),
        PARSER => registry.names::<dyn Parser>().collect(),
        FETCHER => registry.names::<dyn Fetcher>().collect(),
        AUTHENTICATION => registry.names::<dyn Authentication>().collect(),
        _ => Vec::new(),
    }
}

/// The known id that is a keystroke or two away. A mere likeness is more often a site's own plugin.
fn slip_for<'a>(id: &str, known: impl Iterator<Item = &'a str>) -> Option<Text> {
    let derivative = id.split_once(':').map_or("", |(_, derivative)| derivative);
    let distance = |name: &String| strsim::damerau_levenshtein(&id.to_lowercase(), name);
    let nearest = known.map(|name| name.replace('*', derivative)).min_by_key(distance)?;
    (distance(&nearest) <= if id.len() < 8 { 1 } else { 2 }).then(|| nearest.into())
}
