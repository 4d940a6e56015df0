//! Entries that look for, make, copy and delete files.

use std::fs;
use std::path::{Path, PathBuf};

use mig_core::{Error, Result};
use mig_java::Regex;
use mig_kettle::files::{failure, list, make_parent};
use mig_kettle::options;
use mig_kettle::options::Var;

use super::{Entry, Turn};

options! {
    pub struct FileExists {
        /// File
        name: Var = "filename",
    }

    pub struct Listed {
        /// File or folder
        name: Var = "name",
    }

    pub struct FilesExist {
        /// Files
        files: Vec<Listed> = "fields/field",
    }

    pub struct CreateFolder {
        /// Folder
        name: Var = "foldername",
        /// Fail if it is there
        must_be_new: bool = "fail_of_folder_exists",
    }

    pub struct DeleteFile {
        /// File
        name: Var = "filename",
        /// Fail if it is not there
        must_exist: bool = "fail_if_file_not_exists",
    }

    pub struct Deleted {
        /// File or folder
        name: Var = "name",
        /// Names to take
        pattern: Var = "filemask",
    }

    pub struct DeleteFiles {
        /// Take name and pattern from the result rows
        is_from_rows: bool = "arg_from_previous",
        /// Subfolders too
        is_deep: bool = "include_subfolders",
        /// Files
        files: Vec<Deleted> = "fields/field",
    }

    pub struct Copied {
        /// From
        from: Var = "source_filefolder",
        /// To
        to: Var = "destination_filefolder",
        /// Names to take
        pattern: Var = "wildcard",
    }

    pub struct CopyFiles {
        /// Take source, target and pattern from the result rows
        is_from_rows: bool = "arg_from_previous",
        /// Subfolders too
        is_deep: bool = "include_subfolders",
        /// Empty folders too
        has_folders: bool = "copy_empty_folders" new "Y",
        /// The target is a file
        is_to_file: bool = "destination_is_a_file",
        /// Make the target's folder
        makes_folder: bool = "create_destination_folder",
        /// Replace files
        replaces: bool = "overwrite_files",
        /// Remove the sources
        removes: bool = "remove_source_files",
        /// Add the copies to the result
        adds_result: bool = "add_result_filesname",
        /// Files
        files: Vec<Copied> = "fields/field",
    }
}

/// A file itself, or what a folder has under names that match. An empty pattern matches all.
pub fn matching(path: &Path, pattern: &str, is_deep: bool) -> Result<Vec<PathBuf>> {
    let pattern = (!pattern.is_empty()).then(|| Regex::whole(pattern)).transpose()?;
    if path.is_dir() {
        list(path, is_deep, |name| pattern.as_ref().map_or(Ok(true), |it| it.is_match(name)))
    } else {
        Ok(vec![path.into()])
    }
}

pub fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).map_err(|error| failure("delete", path, error))
}

impl Entry for FileExists {
    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        Ok(turn.path(&self.name)?.exists())
    }
}

impl Entry for FilesExist {
    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        self.files.iter().try_fold(true, |all, file| Ok(turn.path(&file.name)?.exists() && all))
    }
}

impl Entry for CreateFolder {
    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        match turn.path(&self.name)? {
            path if self.must_be_new && path.exists() => {
                Err(failure("make", &path, "it is there already"))
            }
            path => fs::create_dir_all(&path)
                .map(|()| true)
                .map_err(|error| failure("make", &path, error)),
        }
    }
}

impl Entry for DeleteFile {
    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        let path = turn.path(&self.name)?;
        if self.must_exist || path.exists() { remove(&path).map(|()| true) } else { Ok(true) }
    }
}

impl Entry for DeleteFiles {
    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        let listed = if self.is_from_rows {
            turn.arguments()?
        } else {
            self.files.iter().map(|it| [it.name.0.clone(), it.pattern.0.clone()]).collect()
        };
        for [name, pattern] in listed.iter().filter(|it| !it[0].is_empty()) {
            matching(&turn.path(name)?, pattern, self.is_deep)?
                .iter()
                .filter(|path| path.is_file())
                .try_for_each(|path| remove(path))?;
        }
        Ok(true)
    }
}

impl CopyFiles {
    fn copy(&self, turn: &Turn<'_>, from: &Path, to: &Path, pattern: &str) -> Result<()> {
        let folder = if self.is_to_file { to.parent().unwrap_or(to) } else { to };
        if !from.exists() {
            return Err(failure("copy", from, "it is not there"));
        } else if self.is_to_file && from.is_dir() {
            return Err(failure("copy", from, "a folder cannot be copied to a file"));
        } else if !folder.is_dir() && !self.makes_folder {
            return Err(failure("copy to", folder, "there is no such folder"));
        }
        let base = if from.is_dir() { from } else { from.parent().unwrap_or(from) };
        for source in matching(from, pattern, self.is_deep)? {
            let target = if self.is_to_file {
                to.into()
            } else {
                to.join(source.strip_prefix(base).unwrap_or(&source))
            };
            if !source.is_dir() {
                self.copy_file(turn, &source, &target)?;
            } else if self.is_deep && self.has_folders && pattern.is_empty() {
                fs::create_dir_all(&target).map_err(|error| failure("make", &target, error))?;
            }
        }
        Ok(())
    }

    fn copy_file(&self, turn: &Turn<'_>, source: &Path, target: &Path) -> Result<()> {
        if target.exists() && !self.replaces {
            turn.losses.note("", "a file was not copied, as its target was there already");
            return Ok(());
        } else if same_file::is_same_file(source, target).unwrap_or(false) {
            return Err(Error::fatal(format!("{} would be copied onto itself", source.display())));
        }
        make_parent(target)?;
        fs::copy(source, target).map_err(|error| failure("copy", source, error))?;
        if self.adds_result {
            turn.add_result_file(target);
        }
        if self.removes {
            // The source goes only once its copy would outlive a crash.
            fs::File::open(target)
                .and_then(|file| file.sync_all())
                .map_err(|error| failure("write", target, error))?;
            turn.run.outcome.lock().files.retain(|file| file.path != source);
            remove(source)?;
        }
        Ok(())
    }
}

/// Spoon puts the kind of file system before a name, as in `EMPTY_SOURCE_URL-0-`.
fn without_marker(name: &str) -> &str {
    let marked = name.split_once("_URL-").filter(|(kind, _)| {
        kind.starts_with("EMPTY_") || kind.starts_with("LOCAL_") || kind.starts_with("STATIC_")
    });
    marked.and_then(|(_, rest)| rest.split_once('-')).map_or(name, |it| it.1)
}

impl Entry for CopyFiles {
    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        let listed = |it: &Copied| {
            [without_marker(&it.from), without_marker(&it.to), &it.pattern].map(String::from)
        };
        for [from, to, pattern] in if self.is_from_rows {
            turn.arguments()?
        } else {
            self.files.iter().map(listed).collect()
        } {
            if !from.is_empty() {
                self.copy(turn, &turn.path(&from)?, &turn.path(&to)?, &pattern)?;
            }
        }
        Ok(true)
    }
}
