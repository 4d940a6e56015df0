//! File names, which may be URLs, and lists of files by wildcard.

use std::path::{Path, PathBuf};

use mig_core::{Error, Result};
use mig_fetch_file::Paths;
use percent_encoding::percent_decode_str;
use walkdir::WalkDir;

use crate::options::{Pattern, Var};
use crate::{Context, Host};

/// A path as the `file:` URL that Kettle's internal variables hold.
pub fn url_of(path: &Path) -> String {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let text = path.to_string_lossy().replace('%', "%25").replace('\\', "/");
    format!("file:///{}", text.trim_start_matches('/'))
}

/// An error about a file.
pub fn failure(doing: &str, path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::fatal(format!("cannot {doing} {}: {cause}", path.display()))
}

/// Reads a small file whole.
pub fn read_text(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).map_err(|error| failure("read", path, error))
}

/// Makes the folder that a file is to be in.
pub fn make_parent(path: &Path) -> Result<()> {
    let parent = path.parent().unwrap_or(path);
    std::fs::create_dir_all(parent).map_err(|error| failure("make", parent, error))
}

impl Host {
    /// The path that a name or `file:` URL means here, after `--map-path`.
    pub fn path(&self, name: &str) -> Result<PathBuf> {
        let plain = match name.strip_prefix("file:") {
            Some(rest) => {
                let rest = percent_decode_str(rest.trim_start_matches('/')).decode_utf8_lossy();
                if rest.get(1..2) == Some(":") { rest.into() } else { format!("/{rest}") }
            }
            None if name.is_empty() => return Err(Error::fatal("no file is named")),
            None if name.contains("://") => {
                return Err(Error::fatal(format!(
                    "`{}` is not a local file",
                    mig_core::redact(name)
                )));
            }
            None => name.into(),
        };
        let here = self.registry.service::<Paths>().rewrite(&plain).replace('\\', "/");
        if let Some(variable) = crate::Variables::first_unknown(&here) {
            let hint = "declare it as a parameter, or set it in kettle.properties";
            return Err(Error::fatal(format!("{variable} in the file name `{name}` has no value"))
                .with_hint(hint));
        } else if !cfg!(windows) && here.get(1..3) == Some(":/") {
            let hint = format!("say where it is here with --map-path {}=FOLDER", &here[..2]);
            return Err(Error::fatal(format!("`{name}` is a path on Windows")).with_hint(hint));
        }
        std::path::absolute(&here).map_err(|error| failure("find", here.as_ref(), error))
    }
}

impl Context {
    /// See [`Host::path`].
    pub fn path(&self, name: &str) -> Result<PathBuf> {
        self.run.host.path(name)
    }
}

crate::options! {
    /// A file, or the files of a folder whose whole names match a regular expression.
    pub struct Wildcard {
        /// File or folder
        name: Var = "name",
        /// Names to take
        include: Pattern = "filemask",
        /// Names to leave out
        exclude: Pattern = "exclude_filemask",
        /// Required
        is_required: bool = "file_required",
        /// Subfolders too
        is_deep: bool = "include_subfolders",
    }
}

impl Wildcard {
    /// What it matches, folders included, in the order of their names.
    pub fn list(&self, context: &Context) -> Result<Vec<PathBuf>> {
        let path = context.path(&self.name)?;
        if !(path.is_dir() && (self.include.0.is_some() || self.exclude.0.is_some())) {
            return Ok(path.exists().then_some(path).into_iter().collect());
        }
        list(&path, self.is_deep, |name| {
            Ok(self.include.matches_or(name, true)? && !self.exclude.matches_or(name, false)?)
        })
    }
}

/// What lies in a folder and has a name that is `wanted`, in the order of the names.
pub fn list(
    folder: &Path,
    is_deep: bool,
    wanted: impl Fn(&str) -> Result<bool>,
) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in WalkDir::new(folder)
        .min_depth(1)
        .max_depth(if is_deep { usize::MAX } else { 1 })
        .sort_by_file_name()
    {
        let entry = entry.map_err(|error| failure("list", folder, error))?;
        if wanted(&entry.file_name().to_string_lossy())? {
            found.push(entry.into_path());
        }
    }
    Ok(found)
}
