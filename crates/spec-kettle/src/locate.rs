//! Finds the file that a step or an entry names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mig_core::{Error, Result};
use mig_kettle::Variables;
use mig_kettle::child::{Method, Reference};

use crate::scope::Scope;
use crate::{FileKind, KettleFile, home};

impl Scope {
    pub(crate) fn child(&self, reference: &Reference, kind: FileKind) -> Result<Arc<KettleFile>> {
        let is_by_file = reference.method == Method::File
            && (!reference.file.is_empty() || reference.name.is_empty());
        let named = if is_by_file {
            reference.file.0.clone()
        } else {
            format!("{}/{}", reference.folder.trim_end_matches('/'), &*reference.name)
        };
        if let Some(variable) = Variables::first_unknown(&named) {
            return Err(Error::fatal(format!("{variable} in the name of its child has no value")));
        }
        let named = if FileKind::of(named.as_ref()).is_some() {
            named
        } else {
            format!("{named}.{}", kind.extension())
        };
        let missing = || {
            let hint = if is_by_file {
                "if it has moved, use --map-path FROM=TO"
            } else {
                "name the repository's folder with --repo-root"
            };
            Error::fatal(format!("there is no file {named}")).with_hint(hint)
        };
        let file = KettleFile::read(
            &self
                .places(&named, is_by_file)?
                .into_iter()
                .find(|path| path.is_file())
                .ok_or_else(missing)?,
        )?;
        if file.kind == kind {
            Ok(file.into())
        } else {
            Err(Error::config(format!("{named} is not a .{} file", kind.extension())))
        }
    }

    /// Where a name may lead, best first.
    fn places(&self, named: &str, is_by_file: bool) -> Result<Vec<PathBuf>> {
        let (own, inside) = (std::path::absolute(self.file.path())?, named.trim_start_matches('/'));
        let folders = own.ancestors().skip(1).map(Path::to_path_buf);
        let repositories = self
            .host
            .repository
            .clone()
            .into_iter()
            .chain(home::repositories(&self.host)?.into_iter().map(|it| it.1));
        let (direct, has_folder) = (self.host.path(named), inside.contains('/'));
        Ok(match is_by_file || named.starts_with("file:") {
            // Kettle 8 and later write a repository's path as a file name.
            true => [direct?]
                .into_iter()
                .chain(
                    folders
                        .take(1)
                        .filter(|_| inside == named)
                        .chain(repositories)
                        .map(|root| root.join(inside)),
                )
                .collect(),
            false => repositories
                .chain(folders)
                .map(|root| root.join(inside))
                .chain(direct.ok().filter(|_| has_folder))
                .collect(),
        })
    }
}
