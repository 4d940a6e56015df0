//! Where a file goes, which is always inside the folder of a stream.

use std::io;
use std::path::{Path, PathBuf};

use mig_core::{Error, ErrorKind, Result, Value};
use mig_fetch_file::Paths;

/// How the names of our own working files and folders begin.
pub(crate) const OWN_PREFIX: &str = ".mig-";

/// A place for a file.
#[derive(Clone)]
pub(crate) struct Target {
    /// As the migration spells it, such as `public://a/b.png`.
    pub uri: String,
    /// On this machine, with no link in it.
    pub path: PathBuf,
    /// The folder of the stream that it is in.
    pub root: PathBuf,
}

impl Target {
    pub(crate) fn new(paths: &Paths, uri: &str) -> Result<Self> {
        let refuse = |why: &str| Error::row(format!("{} {why}", Value::from(uri).brief()));
        let parts = || uri.split(['/', '\\']);
        if parts().any(|part| part == "..") {
            return Err(refuse("has `..` in it, which could lead out of the files folder"));
        }
        if parts().any(|part| part.to_lowercase().starts_with(OWN_PREFIX)) {
            return Err(refuse(&format!("has a name that starts with `{OWN_PREFIX}`, as ours do")));
        }
        if matches!(parts().next_back(), Some("" | ".")) {
            return Err(refuse("has no file name"));
        }
        let places =
            paths.places(&paths.rewrite(uri)).map_err(|it| it.with_kind(ErrorKind::Row))?;
        let temporary = uri.starts_with("temporary://").then(std::env::temp_dir);
        for place in places {
            let path = resolve(&place)
                .map_err(|error| refuse(&format!("is no place for a file: {error}")))?;
            if let Some(root) = holder(paths.streams.values().chain(&temporary), &path) {
                return Ok(Self { uri: uri.into(), path, root });
            }
        }
        Err(refuse("is outside the files folder")
            .with_hint("write to public://, or name another folder with --stream NAME=DIR"))
    }

    /// Itself, then the names that Drupal tries when it is taken: `a_0.txt`, `a_1.txt` and so on.
    pub(crate) fn alternatives(&self) -> impl Iterator<Item = Self> {
        let name = file_name(&self.uri);
        let folder = &self.uri[..self.uri.len() - name.len()];
        let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
        let numbered = (0_u64..).map(move |number| {
            let name = format!("{stem}_{number}{extension}");
            let (uri, path) = (format!("{folder}{name}"), self.path.with_file_name(name));
            Self { uri, path, root: self.root.clone() }
        });
        std::iter::once(self.clone()).chain(numbered)
    }

    /// Whether anything has its name, even a link that leads nowhere.
    pub(crate) fn is_taken(&self) -> bool {
        self.path.symlink_metadata().is_ok()
    }
}

pub(crate) fn file_name(location: &str) -> &str {
    location.rsplit(['/', '\\']).next().unwrap_or(location)
}

/// The one of `folders` that the resolved `path` is inside.
pub(crate) fn holder<'a>(
    folders: impl IntoIterator<Item = &'a PathBuf>,
    path: &Path,
) -> Option<PathBuf> {
    let resolved = folders.into_iter().filter_map(|folder| resolve(folder).ok());
    resolved.filter(|folder| path.starts_with(folder) && path != folder).max()
}

/// `path` with its links followed. Its end need not exist yet.
pub(crate) fn resolve(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let existing = path.ancestors().find(|at| at.symlink_metadata().is_ok()).unwrap_or(&path);
    let mut resolved = existing.canonicalize()?;
    resolved.extend(path.strip_prefix(existing).unwrap_or(Path::new("")));
    Ok(resolved)
}
