//! One migration as its file and its group define it.

use std::path::{Path, PathBuf};

use mig_core::{Config, Error, Map, Place, Result, Text, Value};

use crate::discover::File;

pub(crate) const DEFAULT_GROUP: &str = "default";

/// What a configuration export adds, and that changes nothing about a run.
const EXPORT_KEYS: [&str; 4] = ["uuid", "langcode", "_core", "dependencies"];

/// A migration's configuration, with its group's merged in.
#[derive(Debug, Clone)]
pub struct Definition {
    /// Its id.
    pub id: Text,
    /// The files that define it.
    pub paths: Vec<PathBuf>,
    /// The whole configuration, or why there is none.
    pub config: Result<Config>,
    /// Its group's id.
    pub group: Text,
    /// Its tags.
    pub tags: Vec<Text>,
    /// The migrations that must have run first, and where each is named.
    pub required: Vec<(Text, Place)>,
    /// The migrations that run first if they run at all.
    pub optional: Vec<Text>,
    /// False if it is turned off by `status: false`.
    pub enabled: bool,
}

impl Definition {
    pub(crate) fn new(id: Text, files: &[File], group: Text, config: Result<Config>) -> Self {
        let get = |key| config.as_ref().ok()?.get(key);
        let dependencies = |kind| names(get("migration_dependencies").and_then(|it| it.get(kind)));
        Self {
            id,
            paths: files.iter().map(|file| file.path.clone()).collect(),
            group,
            tags: names(get("migration_tags")).into_iter().map(|(tag, _)| tag).collect(),
            required: dependencies("required"),
            optional: dependencies("optional").into_iter().map(|(id, _)| id).collect(),
            enabled: get("status").is_none_or(|status| !mig_php::is_empty(&status.to_value())),
            config,
        }
    }
}

/// One name, or a list of them.
fn names(config: Option<&Config>) -> Vec<(Text, Place)> {
    let listed = config
        .into_iter()
        .flat_map(|config| config.as_str().map(|_| config).into_iter().chain(config.items()));
    let set = listed.filter(|name| !name.is_null());
    set.map(|name| (name.to_value().to_string().into(), name.place().clone())).collect()
}

/// The one configuration that the files of an id agree on. Those under `preferred` win.
pub(crate) fn choose(id: &str, files: &[File], preferred: Option<&Path>) -> Result<Config> {
    let is_preferred = |file: &&File| {
        let folder =
            file.path.parent().and_then(|folder| Path::new(".").join(folder).canonicalize().ok());
        folder.zip(preferred).is_some_and(|(folder, preferred)| folder.starts_with(preferred))
    };
    let mut candidates: Vec<_> =
        files.iter().filter(|file| files.len() > 1 && is_preferred(file)).collect();
    if candidates.is_empty() {
        candidates = files.iter().collect();
    }
    let first = candidates[0].config.clone()?;
    for other in &candidates[1..] {
        let config = other.config.clone()?;
        if essence(&config) != essence(&first) {
            let (one, other) = (candidates[0].path.display(), other.path.display());
            return Err(Error::config(format!(
                "`{id}` is defined differently in {one} and {other}"
            ))
            .with_hint("choose with --config-dir, or remove one")
            .at(config.place_of("id")));
        }
    }
    Ok(first)
}

/// What matters of a file, without the keys and defaults that an export adds. The order of
/// `process` matters too, and maps compare without order.
fn essence(config: &Config) -> (Map, Vec<Text>) {
    let matters = |(key, value): &(Text, Value)| match key.as_str() {
        "status" => mig_php::is_empty(value),
        "migration_group" => !value.is_null() && value.as_str() != Some(DEFAULT_GROUP),
        key => !EXPORT_KEYS.contains(&key) && !mig_php::is_empty(value),
    };
    let without_empty_parts = |value: Value| match value {
        Value::Map(parts) => parts
            .into_iter()
            .filter(|(_, it)| {
                !it.is_null() && *it != Value::from(Map::default()) && *it != Value::List(vec![])
            })
            .collect::<Map>()
            .into(),
        other => other,
    };
    let entries = config
        .entries()
        .iter()
        .map(|it| (it.key.clone(), without_empty_parts(it.value.to_value())));
    let properties = config.get("process").into_iter().flat_map(Config::entries);
    (entries.filter(matters).collect(), properties.map(|entry| entry.key.clone()).collect())
}
