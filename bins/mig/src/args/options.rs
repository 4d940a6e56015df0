//! The options that every command takes.

use std::num::NonZeroU32;
use std::path::PathBuf;

use mig_app::Settings;

use super::{Command, Pair};
use crate::listing::Format;

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every command (or in DIR/mig.toml)")]
pub struct Options {
    /// The folder to search for migrations
    #[arg(short = 'C', global = true, value_name = "DIR", default_value = ".")]
    pub folder: PathBuf,
    /// The destination database, which also holds the id maps [default: DIR/mig.sqlite]
    #[arg(long, global = true, value_name = "URL", env = "MIG_DB", hide_env_values = true)]
    db: Option<String>,
    /// The table prefix of the Drupal site to use, if the database holds several
    #[arg(long, global = true, value_name = "PREFIX")]
    db_prefix: Option<String>,
    /// Save entities through this site's JSON:API, given as https://USER:PASSWORD@HOST
    #[arg(long, global = true, value_name = "URL", env = "MIG_SITE", hide_env_values = true)]
    site: Option<String>,
    /// How many requests to the site may be open at once [default: 4]
    #[arg(long, global = true, value_name = "N")]
    site_jobs: Option<NonZeroU32>,
    /// Properties not to send to the site, as in changed,node.nid
    #[arg(long, global = true, value_name = "NAMES", value_delimiter = ',')]
    site_omit: Vec<String>,
    /// What public:// means [default: DIR/files]
    #[arg(long, global = true, value_name = "DIR")]
    files: Option<PathBuf>,
    /// What private:// or another scheme means
    #[arg(long, global = true, value_name = "NAME=DIR", value_parser = Pair)]
    stream: Vec<(String, String)>,
    /// What a relative path in a migration starts from [default: the web root, else DIR]
    #[arg(long, global = true, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Rewrite another machine's paths
    #[arg(long, global = true, value_name = "FROM=TO", value_parser = Pair)]
    map_path: Vec<(String, String)>,
    /// A database that a source names by its key, or one to use for a Kettle connection; also MIG_CONNECTION_<NAME>
    #[arg(long, global = true, value_name = "NAME=URL", value_parser = Pair)]
    connection: Vec<(String, String)>,
    /// The time zone of dates [default: the Drupal site's, else UTC; for Kettle, the system's]
    #[arg(long, global = true, value_name = "ZONE")]
    timezone: Option<String>,
    /// Where copies of a migration differ, use the one under this folder
    #[arg(long, global = true, value_name = "DIR")]
    config_dir: Option<PathBuf>,
    /// The folder that is / in the paths of a Kettle repository
    #[arg(long, global = true, value_name = "DIR")]
    repo_root: Option<PathBuf>,
    /// The longest that one call of a script may take [default: 5]
    #[arg(long, global = true, value_name = "N")]
    script_seconds: Option<NonZeroU32>,
    /// The most memory that scripts may hold on each thread [default: 256]
    #[arg(long, global = true, value_name = "MIB")]
    script_memory: Option<NonZeroU32>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// How to print results
    #[arg(long, global = true, value_enum, default_value_t)]
    format: Format,
    /// Show no progress
    #[arg(long, global = true, alias = "skip-progress-bar")]
    pub no_progress: bool,
    /// Has no effect: nothing asks for confirmation
    #[arg(short, long, global = true, hide = true)]
    yes: bool,
}

impl Options {
    pub fn format(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }

    pub fn settings(&self, command: &Command) -> Settings {
        let from_environment = std::env::vars_os().filter_map(|(name, url)| {
            Some((
                name.to_str()?.strip_prefix("MIG_CONNECTION_")?.to_lowercase(),
                url.into_string().ok()?,
            ))
        });
        Settings {
            db: self.db.clone(),
            db_prefix: self.db_prefix.clone(),
            site: self.site.clone(),
            site_authentication: None,
            site_jobs: self.site_jobs,
            site_omit: self.site_omit.clone(),
            files: self.files.clone(),
            stream: self
                .stream
                .iter()
                .map(|(name, folder)| (name.clone(), folder.into()))
                .collect(),
            root: self.root.clone(),
            map_path: self.map_path.iter().cloned().collect(),
            connection: from_environment.chain(self.connection.iter().cloned()).collect(),
            timezone: self.timezone.clone(),
            config_dir: self.config_dir.clone(),
            repo_root: self.repo_root.clone(),
            script_seconds: self.script_seconds,
            script_memory: self.script_memory,
            reread: command.reads_sources_twice(),
            drafting: matches!(
                command,
                Command::New(_) | Command::Preview(_) | Command::FieldsSource(_)
            ),
            unsaved: None,
            offline: matches!(command, Command::Check { .. } | Command::Tree(_)),
        }
    }
}
