use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use mig_core::Result;
use mig_kettle::files::{failure, make_parent};
use mig_kettle::options::{IfGiven, Pattern, Unsupported, Var};
use mig_kettle::{choices, options};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::files::{matching, remove};
use super::{Entry, Turn};

choices! {
    pub enum IfThere { NewName = "0", Append = "1", Skip = "2", Fail = "3" | "-1", }
    pub enum Afterwards { Keep = "0" | "-1", Delete = "1", Move = "2", }
}

options! {
    pub struct ZipFile {
        /// File or folder
        source: Var = "sourcedirectory",
        /// Names to take
        pattern: Var = "wildcard",
        /// Names to leave out
        excluded: Pattern = "wildcardexclude",
        /// Subfolders too
        is_deep: bool = "include_subfolders",
        /// Zip file
        name: Var = "zipfilename",
        /// Make its folder
        makes_folder: bool = "createparentfolder",
        /// Add the date
        has_date: bool = "adddate",
        /// Add the time
        has_time: bool = "addtime",
        /// Add the date in this format
        mask: IfGiven<String> = "SpecifyFormat?date_time_format",
        /// If it is there: a new name (0), append (1), skip (2) or fail (3)
        if_there: IfThere = "ifzipfileexists" new "3",
        /// Afterwards: keep (0), delete (1) or move (2) the files
        afterwards: Afterwards = "afterzip" new "0",
        /// Move them to
        move_to: Var = "movetodirectory",
        /// Parts of a single file's path to keep, or 0 for all
        depth: usize = "stored_source_path_depth" or "1",
        /// Add it to the result
        adds_result: bool = "addfiletoresult",
        /// Take the names from the result rows
        _from_rows: Unsupported = "isfromprevious",
    }
}

/// Writes each file under its name, after the entries of an older archive that none replaces.
pub fn pack<W: Write + Seek>(
    out: W,
    older: Option<&Path>,
    files: &[(PathBuf, String)],
) -> io::Result<W> {
    let mut zip = ZipWriter::new(out);
    if let Some(older) = older {
        let mut archive = zip::ZipArchive::new(File::open(older)?)?;
        for index in 0..archive.len() {
            let entry = archive.by_index_raw(index)?;
            if files.iter().all(|(_, name)| name.as_bytes() != entry.name_raw()) {
                zip.raw_copy_file(entry)?;
            }
        }
    }
    for (path, name) in files {
        let mut file = File::open(path)?;
        zip.start_file(
            name.as_str(),
            SimpleFileOptions::default().large_file(file.metadata()?.len() >= 1 << 31),
        )?;
        io::copy(&mut file, &mut zip)?;
    }
    Ok(zip.finish()?)
}

impl ZipFile {
    fn path(&self, turn: &Turn<'_>, more: &str) -> Result<PathBuf> {
        let stamp =
            mig_steps_kettle::stamp(turn, self.mask.0.as_deref(), self.has_date, self.has_time)?;
        let (stem, extension) = self.name.split_at(
            self.name
                .rfind('.')
                .filter(|&dot| !self.name[dot..].contains(['/', '\\']))
                .unwrap_or(self.name.len()),
        );
        turn.path(&format!("{stem}{stamp}{more}{extension}"))
    }

    /// Each file with its name in the archive.
    fn files(&self, source: &Path, archive: &Path) -> Result<Vec<(PathBuf, String)>> {
        let base = if source.is_dir() {
            Some(source)
        } else {
            source
                .ancestors()
                .nth(self.depth)
                .filter(|_| self.depth > 0)
                .or(source.ancestors().last())
        };
        let mut files = Vec::new();
        for path in matching(source, &self.pattern, self.is_deep)?
            .into_iter()
            .filter(|path| !path.is_dir() && path != archive)
        {
            if !self
                .excluded
                .matches_or(&path.file_name().unwrap_or_default().to_string_lossy(), false)?
            {
                let name = base
                    .and_then(|base| path.strip_prefix(base).ok())
                    .unwrap_or(&path)
                    .to_string_lossy()
                    .replace('\\', "/");
                files.push((path, name));
            }
        }
        Ok(files)
    }
}

impl Entry for ZipFile {
    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        let mut path = self.path(turn, "")?;
        match self.if_there {
            _ if !path.exists() => {}
            IfThere::Skip => return Ok(true),
            IfThere::Fail => return Err(failure("write", &path, "it is there already")),
            IfThere::NewName => {
                path = self.path(
                    turn,
                    &mig_steps_kettle::stamp(turn, Some("_yyyyMMdd_HHmmssSSS"), false, false)?,
                )?
            }
            IfThere::Append => {}
        }
        let files = self.files(&turn.path(&self.source)?, &path)?;
        if self.makes_folder {
            make_parent(&path)?;
        }
        // The archive is whole and on the disk before any of its files is removed.
        let write = || {
            let part = pack(
                tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?,
                Some(&*path).filter(|it| it.exists()),
                &files,
            )?;
            part.as_file().sync_all()?;
            io::Result::Ok(part.persist(&path)?)
        };
        write().map_err(|error| failure("write", &path, error))?;
        for (file, name) in &files {
            match self.afterwards {
                Afterwards::Keep => {}
                Afterwards::Delete => remove(file)?,
                Afterwards::Move => {
                    let target = turn.path(&self.move_to)?.join(name);
                    make_parent(&target)?;
                    std::fs::rename(file, &target)
                        .or_else(|_| {
                            std::fs::copy(file, &target).and_then(|_| std::fs::remove_file(file))
                        })
                        .map_err(|error| failure("move", file, error))?;
                }
            }
        }
        if self.adds_result {
            turn.add_result_file(&path);
        }
        Ok(true)
    }
}
