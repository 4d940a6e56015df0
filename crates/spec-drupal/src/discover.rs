//! Walks a folder for migrations, groups and modules.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use mig_core::{Config, ConfigKind, Document, Error, Place, Result, Text};
use walkdir::{DirEntry, WalkDir};

use crate::parse_yaml;

const MIGRATION_PREFIX: &str = "migrate_plus.migration.";
const GROUP_PREFIX: &str = "migrate_plus.migration_group.";
const MAX_FILE_BYTES: u64 = 64 << 20;

/// A file that defines a migration or a group, or was meant to.
pub(crate) struct File {
    pub path: PathBuf,
    pub config: Result<Config>,
}

/// Every file for each id.
pub(crate) type Copies = BTreeMap<Text, Vec<File>>;

#[derive(Default)]
pub(crate) struct Found {
    pub migrations: Copies,
    pub groups: Copies,
    pub modules: BTreeMap<String, PathBuf>,
    pub warnings: Vec<Error>,
}

/// Text that stands in for what a file holds, such as an editor's before it is saved.
#[derive(Debug, Clone)]
pub struct Unsaved {
    /// The file, as [`Definition::paths`](crate::Definition::paths) has it.
    pub path: PathBuf,
    /// The text.
    pub text: String,
}

pub(crate) fn discover(folder: &Path, unsaved: Option<&Unsaved>) -> Found {
    let mut found = Found::default();
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| !is_left_aside(entry, folder)) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => found.add(entry.path(), unsaved),
            Err(error)
                if error
                    .io_error()
                    .is_some_and(|it| it.kind() == std::io::ErrorKind::PermissionDenied) =>
            {
                found.warnings.push(Error::config(format!("not searched for migrations: {error}")));
            }
            // Folders, and links that dangle or loop.
            _ => {}
        }
    }
    found
}

/// Drupal's own `core` and Composer's `vendor`, but not a site's folders that share their names.
fn is_left_aside(entry: &DirEntry, top: &Path) -> bool {
    if entry.depth() == 0 || !entry.file_type().is_dir() {
        return false;
    }
    let below_top = entry.path().strip_prefix(top).unwrap_or(entry.path());
    let is_under =
        |names: &[&str]| below_top.iter().any(|part| names.iter().any(|name| part == *name));
    let holds_migrations = || top.ends_with("migrations") || is_under(&["migrations", "config"]);
    match &*entry.file_name().to_string_lossy() {
        "core" => !holds_migrations() && !is_under(&["modules"]),
        "vendor" => !holds_migrations() && !entry.path().join("vendor.info.yml").exists(),
        name => name == "node_modules" || name.starts_with('.'),
    }
}

impl Found {
    fn add(&mut self, path: &Path, unsaved: Option<&Unsaved>) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let Some(stem) = name.strip_suffix(".yml") else { return };
        if let (Some(module), Some(folder)) = (stem.strip_suffix(".info"), path.parent()) {
            self.modules.entry(module.into()).or_insert_with(|| folder.into());
            return;
        }
        let path = path.strip_prefix(".").unwrap_or(path);
        let named = [MIGRATION_PREFIX, GROUP_PREFIX].map(|prefix| stem.strip_prefix(prefix));
        let unsaved = unsaved.filter(|it| it.path == path);
        let bytes = match unsaved.map_or_else(|| read(path), |it| Ok(it.text.clone().into())) {
            Ok(bytes) => bytes,
            Err(error) => return self.warnings.push(error),
        };
        let text = String::from_utf8_lossy(&bytes);
        let is_named = named.iter().any(Option::is_some);
        // Most YAML in a site is something else, and this spares parsing it.
        if !is_named
            && !["source", "process", "shared_configuration"].iter().any(|key| text.contains(key))
        {
            return;
        }
        let config = parse(path, &bytes);
        let (id, is_migration, is_group) = match &config {
            Ok(config) => {
                // A media type has an `id` and a `source` too, but its source is a name.
                let is_map =
                    |key| config.get(key).is_some_and(|it| matches!(it.kind(), ConfigKind::Map(_)));
                let id = config.get("id").map(|id| id.to_value().to_string());
                (
                    id,
                    is_map("source") || config.get("process").is_some(),
                    is_map("shared_configuration"),
                )
            }
            Err(_) => {
                let has = |key| top_level(&text, key).is_some();
                let id = top_level(&text, "id").or(named[0]).or(named[1]).map(String::from);
                (id, has("source") || has("process"), has("shared_configuration"))
            }
        };
        let copies = match named {
            [_, Some(_)] => &mut self.groups,
            _ if is_migration || named[0].is_some() => &mut self.migrations,
            _ if is_group => &mut self.groups,
            _ => return,
        };
        if let Some(id) = id {
            copies.entry(id.into()).or_default().push(File { path: path.into(), config });
        }
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let unreadable = |why: String| Error::config(format!("{} is not read: {why}", path.display()));
    let length = fs::metadata(path).map_err(|error| unreadable(error.to_string()))?.len();
    if length > MAX_FILE_BYTES {
        return Err(unreadable(format!(
            "a migration file has at most {} MB",
            MAX_FILE_BYTES >> 20
        )));
    }
    fs::read(path).map_err(|error| unreadable(error.to_string()))
}

fn parse(path: &Path, bytes: &[u8]) -> Result<Config> {
    match str::from_utf8(bytes) {
        Ok(text) => parse_yaml(path.into(), text.into()),
        Err(error) => {
            let document =
                Document { path: path.into(), text: String::from_utf8_lossy(bytes).into() };
            let place =
                Place { document: document.into(), span: error.valid_up_to()..error.valid_up_to() };
            Err(Error::config("the file is not UTF-8").with_hint("save it as UTF-8").at(&place))
        }
    }
}

/// The value of a top-level key in a file that does not parse.
fn top_level<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
    Some(value.split_whitespace().next().unwrap_or_default().trim_matches(['\'', '"']))
}
