//! Kettle's files, with the settings that migrations have.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::tz::TimeZone;
use mig_core::{ErrorKind, Registry, Result};
use mig_engine::Engine;
use mig_fetch_file::Paths;
use mig_kettle::{Host, Level, Notice};
use mig_php::Timezone;
use mig_spec_kettle::{FileKind, KettleFile, Problems, Request, Session};
use mig_sql::Connections;

use crate::{Findings, Settings};

/// How a session logs.
#[derive(Clone)]
pub struct KettleOptions {
    /// How much is logged.
    pub level: Level,
    /// The name of a file repository in `repositories.xml`, for want of `Settings::repo_root`.
    pub repository: Option<String>,
    /// Is told what happens, from any thread.
    pub observer: Arc<dyn Fn(Notice<'_>) + Send + Sync>,
}

impl Default for KettleOptions {
    fn default() -> Self {
        Self { level: Level::Basic, repository: None, observer: Arc::new(|_| {}) }
    }
}

/// What checks, previews and runs Kettle's files. What `settings` leaves out comes from the
/// `mig.toml` in `folder`.
///
/// ```
/// use mig_app::kettle::{Ended, KettleFile, Request};
///
/// let session = mig_app::kettle_session(".".as_ref(), Default::default(), mig_app::registry(), Default::default(), Default::default())?;
/// let steps = "<step><name>a</name><type>RowGenerator</type><limit>3</limit></step>";
/// let file = KettleFile::parse("a.ktr".as_ref(), &format!("<transformation>{steps}</transformation>"))?;
/// assert_eq!(session.preview(&file, &Request::default(), "a", 10)?.rows.len(), 3);
/// assert_eq!(session.run(&file, &Request::default()), Ended::Done);
/// # Ok::<(), mig_core::Error>(())
/// ```
pub fn kettle_session(
    folder: &Path,
    settings: Settings,
    mut registry: Registry,
    engine: Engine,
    options: KettleOptions,
) -> Result<Session> {
    let settings = settings.or_from_file(folder)?;
    let limits = settings.script_limits();
    let zone = match &settings.timezone {
        Some(name) => Timezone::parse(name)
            .map_err(|error| error.with_kind(ErrorKind::Config))?
            .rules()
            .clone(),
        None => TimeZone::system(),
    };
    let root = settings.root.unwrap_or_default();
    let rewrites = settings.map_path.into_iter().rev().collect();
    registry.provide(Paths { project: root.clone(), root, rewrites, ..Paths::default() });
    registry.provide(Connections {
        drivers: registry.service(),
        urls: settings.connection,
        db: String::new(),
    });
    let home = std::env::var_os("KETTLE_HOME")
        .map(PathBuf::from)
        .or_else(std::env::home_dir)
        .unwrap_or_default();
    let KettleOptions { level, repository, observer } = options;
    let host = Host {
        registry,
        engine,
        observer,
        level,
        zone,
        limits,
        home,
        repository: settings.repo_root,
    };
    Session::new(host, repository.as_deref())
}

/// The transformations and jobs at or under `path`, by name. Hidden folders are left out.
pub fn kettle_files(path: &Path) -> Vec<PathBuf> {
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let all = walkdir::WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_shown);
    let files = all.flatten().map(walkdir::DirEntry::into_path);
    files.filter(|path| FileKind::of(path).is_some() && !path.is_dir()).collect()
}

/// What is wrong with a transformation or a job. Its id is its path.
pub fn check_kettle(session: &Session, path: &Path) -> Findings {
    let Problems { errors, warnings } = match KettleFile::read(path) {
        Ok(file) => session.check(&file, &Request::default()),
        Err(error) => Problems { errors: vec![error], warnings: Vec::new() },
    };
    let id = path.strip_prefix(".").unwrap_or(path).display().to_string().into();
    Findings { id, errors, warnings, missing: Default::default() }
}
