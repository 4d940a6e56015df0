//! Finds a step's documents.

use std::path::PathBuf;

use mig_core::Result;
use mig_kettle::Site;
use mig_kettle::files::{self, Wildcard};

use crate::fields::Input;

/// Where a step's documents come from.
pub enum Origin {
    Files(Vec<PathBuf>),
    /// A field holds a file's name.
    Path(Input),
    /// A field holds a URL.
    Url(Input),
    /// A field holds the document itself.
    Text(Input),
}

impl Origin {
    /// The files that match. One that is missing is an error, unless it `may_lack`.
    pub fn listed(site: &Site, wildcards: &[Wildcard], may_lack: bool) -> Result<Self> {
        let mut paths = Vec::new();
        if wildcards.iter().all(|it| it.name.is_empty()) {
            site.losses.remark("no file is named, so no rows came");
        }
        for wildcard in wildcards.iter().filter(|it| !it.name.is_empty()) {
            let (path, found) = (site.path(&wildcard.name)?, wildcard.list(site)?);
            let before = paths.len();
            paths.extend(found.into_iter().filter(|path| !path.is_dir()));
            let is_pattern =
                path.is_dir() && (wildcard.include.0.is_some() || wildcard.exclude.0.is_some());
            match paths.len() == before {
                true if wildcard.is_required || !(may_lack || is_pattern) => {
                    return Err(files::failure(
                        "read",
                        &path,
                        if is_pattern { "no file there matches" } else { "there is no such file" },
                    ));
                }
                true => site
                    .losses
                    .note(&wildcard.name, "no file was found there, so no rows came from it"),
                false => {}
            }
        }
        Ok(Self::Files(paths))
    }

    pub fn file(site: &Site, name: &str) -> Result<Self> {
        let path = site.path(name)?;
        std::fs::File::open(&path).map_err(|error| files::failure("read", &path, error))?;
        Ok(Self::Files(vec![path]))
    }
}
