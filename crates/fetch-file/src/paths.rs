//! From a path as a migration spells it to a file on this machine.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use mig_core::{Error, Result, redact};
use percent_encoding::percent_decode_str;

/// The folders that data paths are looked for in. Plugins get it from `Registry::service`.
#[derive(Default, Clone, Debug)]
pub struct Paths {
    /// Where relative paths start: the web root.
    pub root: PathBuf,
    /// The folder of the migrations, which is tried after the root.
    pub project: PathBuf,
    /// The folder of each scheme, such as `public`.
    pub streams: BTreeMap<String, PathBuf>,
    /// The folder of each `NAME.info.yml`, by `NAME`.
    pub modules: BTreeMap<String, PathBuf>,
    /// Beginnings of paths, in whole components, and what replaces each.
    pub rewrites: Vec<(String, String)>,
}

/// Whether `location` is an HTTP or HTTPS URL.
pub fn is_remote(location: &str) -> bool {
    let is_web =
        |scheme: &str| ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web));
    split_scheme(location.trim_start()).is_some_and(|(scheme, _)| is_web(scheme))
}

fn split_scheme(location: &str) -> Option<(&str, &str)> {
    let in_scheme = |c: char| c.is_ascii_alphanumeric() || "+-._".contains(c);
    // A single letter is a Windows drive.
    location
        .split_once("://")
        .filter(|(scheme, _)| scheme.len() > 1 && scheme.chars().all(in_scheme))
}

impl Paths {
    /// The first existing file or folder that `location` can mean.
    pub fn find(&self, location: &str) -> Result<PathBuf> {
        if location.trim().is_empty() {
            return Err(Error::fatal("the path of the data file is empty"));
        }
        let mut tried = Vec::new();
        for place in self.places(&self.rewrite(location))? {
            if place.exists() {
                return Ok(place);
            }
            let shown = place.display().to_string();
            if !tried.contains(&shown) {
                tried.push(shown);
            }
        }
        let message = format!("cannot find `{location}`; tried {}", tried.join(", "));
        Err(Error::fatal(redact(&message))
            .with_hint("--root, --files, --stream and --map-path say where data files are"))
    }

    /// The place that `SCHEME://path` stands for, whether or not anything is there. It is always
    /// inside the scheme's folder.
    pub fn in_stream(&self, scheme: &str, path: &str) -> Result<PathBuf> {
        let (folder, below) = match self.streams.get(scheme) {
            Some(folder) => (folder.clone(), path),
            None if scheme == "temporary" => (std::env::temp_dir(), path),
            None if ["module", "theme", "profile"].contains(&scheme) => {
                let (name, below) = path.split_once(['/', '\\']).unwrap_or((path, ""));
                let unknown = || Error::fatal(format!("found no {name}.info.yml for {scheme}://"));
                (self.modules.get(name).ok_or_else(unknown)?.clone(), below)
            }
            None => {
                return Err(Error::fatal(format!("no folder is known for {scheme}://"))
                    .with_hint(format!("give one with --stream {scheme}=DIR")));
            }
        };
        let outside = || Error::fatal(format!("`{scheme}://{path}` leads out of {scheme}://"));
        Ok(folder.join(confine(below).ok_or_else(outside)?))
    }

    /// `location` with the longest matching beginning among the rewrites replaced.
    pub fn rewrite(&self, location: &str) -> String {
        let slashed = location.replace('\\', "/");
        let matches = self.rewrites.iter().filter_map(|(from, to)| {
            let rest = slashed.strip_prefix(from.replace('\\', "/").trim_end_matches('/'))?;
            (rest.is_empty() || rest.starts_with('/')).then_some((to, rest.trim_start_matches('/')))
        });
        match matches.min_by_key(|(_, rest)| rest.len()) {
            Some((to, rest)) if rest.is_empty() || to.ends_with('/') => format!("{to}{rest}"),
            Some((to, rest)) => format!("{to}/{rest}"),
            None => location.into(),
        }
    }

    /// Every place that a location can mean, best first. It must have been rewritten already.
    pub fn places(&self, location: &str) -> Result<Vec<PathBuf>> {
        match split_scheme(location) {
            None => Ok(self.plain_places(location)),
            Some(("file", path)) => {
                let path = path.strip_prefix("localhost").unwrap_or(path);
                let has_drive = path.starts_with('/') && path.get(2..3) == Some(":");
                let path = &path[usize::from(has_drive)..];
                let decoded = percent_decode_str(path).decode_utf8_lossy();
                Ok([self.plain_places(path), self.plain_places(&decoded)].concat())
            }
            Some(_) if is_remote(location) => {
                Err(Error::fatal(format!("{} is not a local file", redact(location))))
            }
            Some((scheme, path)) => Ok(vec![self.in_stream(scheme, path)?]),
        }
    }

    /// The path as written comes first, then what its parts say about its place in a site.
    fn plain_places(&self, path: &str) -> Vec<PathBuf> {
        let path = path.replace('\\', "/");
        let mut places = vec![self.root.join(&path), self.project.join(&path)];
        let parts: Vec<_> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        for end in (1..=parts.len()).rev() {
            let (start, rest) = parts.split_at(end);
            let below = |folder: &PathBuf| folder.join(rest.iter().collect::<PathBuf>());
            places.extend(self.folder_named(start).map(below));
        }
        if matches!(parts[..], ["modules" | "profiles" | "themes" | "sites" | "libraries", ..]) {
            places.push(self.root.join(parts.join("/")));
        }
        places
    }

    /// The folder here that the start of a path means on the site that it was written for.
    fn folder_named(&self, start: &[&str]) -> Option<&PathBuf> {
        let holds_modules = |part: &&str| matches!(*part, "modules" | "profiles" | "themes");
        match start {
            [.., "sites", _, "files"] => self.streams.get("public"),
            [above @ .., name] if above.iter().any(holds_modules) => {
                let by_folder = || self.modules.values().find(|folder| folder.ends_with(name));
                self.modules.get(*name).or_else(by_folder)
            }
            [.., "web" | "docroot"] => Some(&self.root),
            _ => None,
        }
    }
}

/// `path` without `.` and `..`, unless it climbs above its start or names a drive.
fn confine(path: &str) -> Option<PathBuf> {
    let mut confined = PathBuf::new();
    for part in path.split(['/', '\\']).flat_map(|part| Path::new(part).components()) {
        match part {
            Component::Normal(name) => confined.push(name),
            Component::CurDir => {}
            Component::ParentDir if confined.pop() => {}
            _ => return None,
        }
    }
    Some(confined)
}
