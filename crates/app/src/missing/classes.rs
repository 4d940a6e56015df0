//! The plugin classes in a site's modules, known by their annotations and attributes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex_lite::Regex;
use walkdir::WalkDir;

use super::{AUTHENTICATION, DESTINATION, FETCHER, PARSER, PROCESS, Provenance, SOURCE};

const DECLARATION: &str = r#"(?:@|#\[)[\w\\]*?(MigrateSource|MigrateProcess|MigrateDestination|DataParser|DataFetcher|Authentication)\w*\s*\((?:[^)]*?\bid\s*[=:])?\s*["']([^"']+)["']"#;

/// The module and the file of each kind and id.
pub(crate) struct Classes(BTreeMap<(&'static str, String), (String, PathBuf)>);

impl Classes {
    pub(crate) fn scan(modules: &BTreeMap<String, PathBuf>) -> Self {
        let declaration = Regex::new(DECLARATION).expect("the pattern is valid");
        let mut classes = BTreeMap::new();
        for (module, folder) in modules {
            let folders =
                ["migrate", "migrate_plus"].map(|name| folder.join("src/Plugin").join(name));
            for file in folders.into_iter().flat_map(WalkDir::new).flatten() {
                let is_php = file.path().extension().is_some_and(|extension| extension == "php");
                let Some(Ok(bytes)) = is_php.then(|| std::fs::read(file.path())) else { continue };
                let text = String::from_utf8_lossy(&bytes);
                let Some(found) = declaration.captures(&text) else { continue };
                let path = file.path().strip_prefix(".").unwrap_or(file.path());
                classes.insert((kind(&found[1]), found[2].into()), (module.clone(), path.into()));
            }
        }
        Self(classes)
    }

    /// A derived id such as `shop:product` belongs to the class `shop`.
    pub(crate) fn find(&self, kind: &'static str, id: &str) -> Option<Provenance> {
        let get = |id: &str| self.0.get(&(kind, id.into()));
        let (module, path) = get(id).or_else(|| get(id.split_once(':')?.0))?;
        Some(if is_contributed(path) {
            Provenance::Contributed(module.clone())
        } else {
            Provenance::Site(path.clone())
        })
    }

    pub(crate) fn ids(&self, kind: &str) -> impl Iterator<Item = &str> {
        self.0.keys().filter(move |(other, _)| *other == kind).map(|(_, id)| id.as_str())
    }
}

fn kind(annotation: &str) -> &'static str {
    match annotation {
        "MigrateSource" => SOURCE,
        "MigrateProcess" => PROCESS,
        "MigrateDestination" => DESTINATION,
        "DataParser" => PARSER,
        "DataFetcher" => FETCHER,
        _ => AUTHENTICATION,
    }
}

fn is_contributed(path: &Path) -> bool {
    path.iter().any(|part| part == "contrib")
}
