//! `mig new --from-drupal7`: the configuration and the migrations for a whole old site.

use std::fs;
use std::path::{Path, PathBuf};

use mig_core::{Error, ErrorKind, Map, Result, Text};
use mig_fetch_file::{Paths, is_remote};
use mig_sql::Connections;
use mig_upgrade_drupal7::{NewSite, Options, Upgrade};

use super::{write_new, yaml};
use crate::settings::{FILE_NAME, sqlite_url};
use crate::settings_file::SettingsFile;
use crate::{Created, Project};

/// The connection that the migrations read.
const KEY: &str = "migrate";
/// Not `config`, which is where a site keeps its own.
const CONFIG_FOLDER: &str = "drupal7-config";

/// What `mig new --from-drupal7` wrote.
#[derive(Debug)]
pub struct Drafted {
    /// The files, and what they leave out.
    pub created: Created,
    /// The modules that must be installed before the configuration is imported.
    pub modules: Vec<Text>,
    /// The folder of configuration.
    pub config: PathBuf,
}

impl Project {
    /// Writes what brings the Drupal 7 site in the database `url` into this project's site, and adds
    /// that database to `mig.toml`. Nothing is written over.
    pub fn create_from_drupal7(&self, url: &str, mut options: Options) -> Result<Drafted> {
        let registry = &self.library.registry;
        let (connections, folder) =
            (registry.service::<Connections>(), &registry.service::<Paths>().project);
        let url = absolute_url(url)?;
        let known = connections.location(KEY).ok().map(|it| absolute_url(it)).transpose()?;
        if known.as_ref().is_some_and(|it| *it != url) {
            return Err(Error::config(format!(
                "the connection `{KEY}` names another database already"
            )));
        }
        if let Some(root) = options.root.as_mut().filter(|it| !is_remote(it)) {
            *root = existing(root)?.display().to_string();
        }
        let (old, new) = (connections.drivers.require(&url)?, self.new_site()?);
        let is_known = new.is_some();
        let upgrade = Upgrade::draft(&old, new.unwrap_or_default(), options);
        let Upgrade { modules, config, migrations, mut notes } =
            upgrade.map_err(|it| it.with_kind(ErrorKind::Config))?;
        if !is_known {
            notes.insert(0, "--db is no Drupal site, so the configuration takes the new site for empty. It will replace any of the same name.".into());
        }
        migrations.keys().try_for_each(|id| self.refuse_taken(id))?;
        let config_folder = std::path::absolute(folder.join(CONFIG_FOLDER))?;
        if config_folder.exists() {
            return Err(Error::config(format!("{} exists already", config_folder.display())));
        }
        let mut files = write_all(&config_folder, config)?;
        files.extend(write_all(&folder.join("migrations"), migrations)?);
        if known.is_none() {
            files.push(add_connection(folder, &url, &mut notes)?);
        }
        Ok(Drafted {
            created: Created { files, notes },
            modules: modules.into_iter().collect(),
            config: config_folder,
        })
    }

    fn new_site(&self) -> Result<Option<NewSite>> {
        let Some(mut db) = self.database.connect_if_exists()? else { return Ok(None) };
        let is_site = db.describe(&format!("{}config", self.prefix).as_str().into())?.is_some();
        is_site.then(|| NewSite::read(&mut *db, &self.prefix)).transpose()
    }
}

fn existing(path: &str) -> Result<PathBuf> {
    Path::new(path).canonicalize().map_err(|error| Error::config(format!("{path}: {error}")))
}

fn absolute_url(url: &str) -> Result<String> {
    url.strip_prefix("sqlite://").map_or(Ok(url.into()), |path| Ok(sqlite_url(&existing(path)?)))
}

fn write_all(
    folder: &Path,
    documents: impl IntoIterator<Item = (Text, Map)>,
) -> Result<Vec<PathBuf>> {
    fs::create_dir_all(folder)
        .map_err(|error| Error::config(format!("{}: {error}", folder.display())))?;
    let write = |(name, document): (Text, Map)| {
        // The names come from the old database.
        if name.contains(['/', '\\']) {
            return Err(Error::config(format!("`{name}` cannot be the name of a file")));
        }
        write_new(folder.join(format!("{name}.yml")), &yaml::write(&document))
    };
    documents.into_iter().map(write).collect()
}

fn add_connection(folder: &Path, url: &str, notes: &mut Vec<String>) -> Result<PathBuf> {
    let path = folder.join(FILE_NAME);
    let mut file = SettingsFile::new(
        folder,
        if path.exists() { fs::read_to_string(path)? } else { String::new() },
    );
    let line = file.database_line(KEY, url, "DRUPAL7_DB_PASSWORD");
    let mut lines: Vec<_> = file.text.lines().map(|line| format!("{line}\n")).collect();
    match lines.iter().position(|line| line.trim_start().starts_with("[connection]")) {
        Some(heading) => lines.insert(heading + 1, line),
        // A dotted key goes with others of its kind, which a heading would not.
        None => lines.insert(0, format!("connection.{line}")),
    }
    file.text = lines.concat();
    notes.append(&mut file.notes);
    file.save()
}
