use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mig_core::{Build, Error, ErrorKind, Fetcher, Purpose, Result, Session, Value, redact};
use mig_fetch_file::is_remote;
use mig_php::to_text;
use mig_process::{Halt, ProcessPlugin, Row, Uses};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::content::{Content, stamp};
use crate::saver::{Exists, Saver};
use crate::target::{Target, file_name, holder, resolve};
use crate::{download, file_error, pair};

/// Copies, moves or downloads a file, and gives its new URI. `source` lists from where and to where.
///
/// ```yaml
/// process:
///   uri: {plugin: file_copy, source: [from, to], file_exists: rename}
/// input: {from: "https://example.org/menu.pdf", to: "public://menus/menu.pdf"}
/// output: {uri: "public://menus/menu.pdf"}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// What happens when the name is taken; `replace` by default.
    file_exists: Option<Exists>,
    /// Delete the original once its row is imported.
    #[serde(default)]
    r#move: bool,
    /// The old spelling of `file_exists: rename`.
    #[serde(default)]
    rename: bool,
    /// The old spelling of `file_exists: use existing`.
    #[serde(default)]
    reuse: bool,
    /// For a URL, as in `download`.
    #[serde(rename = "guzzle_options")]
    _guzzle_options: Option<Value>,
}

/// What is done with an original that is no URL.
#[derive(PartialEq)]
pub(crate) enum Locals {
    Copied,
    Moved,
    Refused,
}

pub(crate) struct FileCopy {
    pub saver: Saver,
    pub http: Arc<dyn Fetcher>,
    pub locals: Locals,
}

pub fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    Ok(Box::new(FileCopy::new(options, build)?))
}

impl FileCopy {
    pub(crate) fn new(options: Options, build: &mut Build<'_>) -> Result<Self> {
        let exists = Exists::from_options(options.file_exists, options.rename, options.reuse);
        let locals = if options.r#move { Locals::Moved } else { Locals::Copied };
        Ok(Self { saver: Saver::new(exists, build), http: download::fetcher(build)?, locals })
    }

    pub(crate) fn transfer(
        &self,
        from: &str,
        to: &str,
        session: &mut dyn Session,
    ) -> Result<String> {
        let paths = &self.saver.paths;
        let url = paths.rewrite(from);
        if is_remote(&url) {
            let content = Content::Remote(self.http.clone(), url);
            return self.saver.save(content, Target::new(paths, to)?, session);
        }
        // A URL that --map-path turns into a path is the user's own choice.
        if self.locals == Locals::Refused && !is_remote(from) {
            return Err(Error::row(format!("`{}` is not an HTTP or HTTPS URL", redact(from))));
        }
        let target = self.target_for(from, to)?;
        if session.purpose() == Purpose::Verify {
            return self.saver.verified_uri(target);
        }
        let found = paths.find(from).map_err(|error| error.with_kind(ErrorKind::Row))?;
        if !found.is_file() {
            return Err(Error::row(format!("`{from}` is not a file")));
        }
        let original = resolve(&found).map_err(file_error)?;
        if original == target.path || self.saver.keeps(&target) {
            return Ok(target.uri);
        }
        let copied = stamp(&original).map_err(file_error)?;
        let moved =
            (self.locals == Locals::Moved).then(|| self.movable(from, &found)).transpose()?;
        let uri = self.saver.save(Content::Local(original.clone(), copied), target, session)?;
        let is_elsewhere =
            |_: &PathBuf| Target::new(paths, &uri).is_ok_and(|it| it.path != original);
        if let Some(path) = moved.filter(is_elsewhere) {
            session.after_commit(Box::new(move |is_imported| {
                // A later row may have put another file there.
                if !is_imported || stamp(&path).ok() != Some(copied) {
                    return Ok(());
                }
                let stays = format!("{} was copied, but stays", path.display());
                fs::remove_file(&path).map_err(|error| Error::from(error).context(stays))
            }));
        }
        Ok(uri)
    }

    /// As in Drupal, a file that is copied to a folder keeps its name.
    fn target_for(&self, from: &str, to: &str) -> Result<Target> {
        let at = |uri: &str| Target::new(&self.saver.paths, uri);
        if to.ends_with('/') {
            return at(&format!("{to}{}", file_name(from)));
        }
        let target = at(to)?;
        if target.path.is_dir() { at(&format!("{to}/{}", file_name(from))) } else { Ok(target) }
    }

    /// The entry to delete for a move. A name from data must not delete just any file.
    fn movable(&self, from: &str, found: &Path) -> Result<PathBuf> {
        let paths = &self.saver.paths;
        let folder = found.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
        let entry =
            resolve(folder).map_err(file_error)?.join(found.file_name().unwrap_or_default());
        let climbs = from.split(['/', '\\']).any(|part| part == "..");
        let project = [&paths.root, &paths.project].into_iter().filter(|_| !climbs);
        holder(paths.streams.values().chain(project), &entry).map(|_| entry).ok_or_else(|| {
            Error::row(format!("`{from}` is not moved, as it may be outside the project's folders"))
                .with_hint("name its folder with --stream NAME=DIR")
        })
    }
}

impl ProcessPlugin for FileCopy {
    fn transform(&self, value: Value, row: &mut Row<'_>) -> Result<Value, Halt> {
        if row.session.purpose() == Purpose::Stub {
            return Ok(Value::Null);
        }
        let [from, to] = pair(value, "the original's place and the new one")?;
        Ok(self.transfer(&to_text(&from)?, &to_text(&to)?, row.session)?.into())
    }

    fn uses(&self) -> Uses {
        Uses { has_effects: true, ..Uses::default() }
    }
}
