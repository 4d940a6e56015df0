//! The options that apply to every command, from the command line and from `mig.toml`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use mig_core::{Config, Document, Error, Place, Result, Value};
use mig_process_js::Limits;
use mig_spec_drupal::expand_variables;
use serde::Deserialize;
use toml::de::{DeTable, DeValue};

use crate::web_root::find_web_root;

pub(crate) const FILE_NAME: &str = "mig.toml";

/// Where a project's data and state are. In `mig.toml`, the keys are named as the flags are.
#[derive(Default, Clone, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// The destination database; `mig.sqlite` in the project by default, but not in a Drupal tree.
    pub db: Option<String>,
    /// The table prefix of the Drupal site to use, if the database holds several.
    #[serde(alias = "db_prefix")]
    pub db_prefix: Option<String>,
    /// The site to save entities through, by JSON:API, with a user and password.
    pub site: Option<String>,
    /// The options of an authentication plugin, in place of that user and password.
    #[serde(alias = "site_authentication")]
    pub site_authentication: Option<Value>,
    /// How many requests to the site may be open at once.
    #[serde(alias = "site_jobs")]
    pub site_jobs: Option<NonZeroU32>,
    /// Properties that are not sent to the site, as `changed` or `node.nid`.
    #[serde(alias = "site_omit")]
    pub site_omit: Vec<String>,
    /// What `public://` means; `files` in the project by default.
    pub files: Option<PathBuf>,
    /// What other schemes mean.
    pub stream: BTreeMap<String, PathBuf>,
    /// What a relative path starts from; the Drupal web root, else the project, by default.
    pub root: Option<PathBuf>,
    /// Another machine's paths, and what each is here.
    #[serde(alias = "map_path")]
    pub map_path: BTreeMap<String, String>,
    /// Databases that sources may name, by key.
    pub connection: BTreeMap<String, String>,
    /// PHP's default time zone; the Drupal site's, else UTC, by default.
    pub timezone: Option<String>,
    /// The folder whose copy of a migration wins where copies differ.
    #[serde(alias = "config_dir")]
    pub config_dir: Option<PathBuf>,
    /// The folder that is `/` in the paths of a Kettle repository.
    #[serde(alias = "repo_root")]
    pub repo_root: Option<PathBuf>,
    /// The most seconds that one call of a script may take.
    #[serde(alias = "script_seconds")]
    pub script_seconds: Option<NonZeroU32>,
    /// The most MiB that a thread's scripts may hold.
    #[serde(alias = "script_memory")]
    pub script_memory: Option<NonZeroU32>,
    /// Whether a source may be read more than once, so that what is downloaded should be kept.
    #[serde(skip)]
    pub reread: bool,
    /// Whether the database is left alone when the project opens. Nothing is then learned of a Drupal
    /// site in it, so such a project is only for looking at the files.
    #[serde(skip)]
    pub offline: bool,
    /// Text to read in place of one migration file.
    #[serde(skip)]
    pub unsaved: Option<crate::Unsaved>,
    /// Whether the project is only for drafting and trying migrations, which needs no `db`.
    #[serde(skip)]
    pub drafting: bool,
}

impl Settings {
    /// Fills in what is not set from `folder`'s `mig.toml`, whose paths start from `folder`.
    pub(crate) fn or_from_file(self, folder: &Path) -> Result<Self> {
        let file = read(&folder.join(FILE_NAME))?;
        let place = |path: Option<PathBuf>| path.map(|path| folder.join(path));
        let streams = file.stream.into_iter().map(|(name, path)| (name, folder.join(path)));
        let placed_db = |url: String| match url.strip_prefix("sqlite://") {
            Some(path) => sqlite_url(&folder.join(path)),
            None => url,
        };
        let connections = file.connection.into_iter().map(|(key, url)| (key, placed_db(url)));
        Ok(Self {
            db: self.db.or(file.db.map(placed_db)),
            db_prefix: self.db_prefix.or(file.db_prefix),
            site: self.site.or(file.site),
            site_authentication: self.site_authentication.or(file.site_authentication),
            site_jobs: self.site_jobs.or(file.site_jobs),
            site_omit: [self.site_omit, file.site_omit].concat(),
            files: self.files.or(place(file.files)),
            stream: streams.chain(self.stream).collect(),
            root: self.root.or(place(file.root)),
            map_path: file.map_path.into_iter().chain(self.map_path).collect(),
            connection: connections.chain(self.connection).collect(),
            timezone: self.timezone.or(file.timezone),
            config_dir: self.config_dir.or(place(file.config_dir)),
            repo_root: self.repo_root.or(place(file.repo_root)),
            script_seconds: self.script_seconds.or(file.script_seconds),
            script_memory: self.script_memory.or(file.script_memory),
            reread: self.reread,
            offline: self.offline,
            unsaved: self.unsaved,
            drafting: self.drafting,
        })
    }

    /// The URL of the destination database. In a Drupal tree, a file of our own would pass for the site.
    pub(crate) fn database_url(&self, folder: &Path) -> Result<String> {
        let is_harmless = self.offline || self.drafting || self.site.is_some();
        match (&self.db, find_web_root(folder)) {
            (Some(url), _) => Ok(url.clone()),
            (None, Some(root)) if !is_harmless => Err(Error::config(format!(
                "no database is given, and mig.sqlite is not that of the Drupal site in {}",
                root.display()
            ))
            .with_hint(
                "run `mig init`, or give --db; `--db sqlite://mig.sqlite` writes to a file",
            )),
            (None, _) => Ok(sqlite_url(&folder.join("mig.sqlite"))),
        }
    }

    /// How to reach the site, if entities go through its JSON:API.
    pub(crate) fn site_options(&self) -> Option<mig_driver_jsonapi::Options> {
        let config = |options: &Value| Config::from_value(options.clone(), &Place::default());
        Some(mig_driver_jsonapi::Options {
            url: self.site.clone()?,
            authentication: self.site_authentication.as_ref().map(config),
            jobs: self.site_jobs,
            omit: self.site_omit.clone(),
            table_prefix: None,
        })
    }

    pub(crate) fn script_limits(&self) -> Limits {
        let usual = Limits::default();
        Limits {
            time: self.script_seconds.map_or(usual.time, |it| Duration::from_secs(it.get().into())),
            memory: self
                .script_memory
                .map_or(usual.memory, |it| (it.get() as usize).saturating_mul(1 << 20)),
        }
    }
}

pub(crate) fn sqlite_url(path: &Path) -> String {
    format!("sqlite://{}", path.display())
}

fn read(path: &Path) -> Result<Settings> {
    let text = match fs::read_to_string(path) {
        Ok(text) => text,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Settings::default()),
        Err(error) => {
            return Err(Error::config(format!("cannot read {}: {error}", path.display())));
        }
    };
    let document = Arc::new(Document { path: path.into(), text });
    let invalid = |error: toml::de::Error| {
        let place = Place { document: document.clone(), span: error.span().unwrap_or_default() };
        Error::config(mig_core::redact(error.message())).at(&place)
    };
    let mut table = DeTable::parse(&document.text).map_err(invalid)?;
    expand(table.get_mut(), &document)?;
    Settings::deserialize(toml::de::Deserializer::from(table)).map_err(invalid)
}

fn expand(table: &mut DeTable<'_>, document: &Arc<Document>) -> Result<()> {
    for (_, value) in table.iter_mut() {
        let place = Place { document: document.clone(), span: value.span() };
        match value.get_mut() {
            DeValue::Table(inner) => expand(inner, document)?,
            DeValue::String(text) => {
                *text = expand_variables(text).map_err(|error| error.at(&place))?.into();
            }
            _ => {}
        }
    }
    Ok(())
}
