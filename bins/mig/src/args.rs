//! The flags. Those of drush and of migrate_tools are both taken, so that scripts keep working.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::{Parser, Subcommand};
use mig_app::{IdList, Selection, Settings};

use crate::kettle::args::RunFile;
use crate::listing::Format;

/// Runs Drupal Migrate YAML without PHP, and Kettle files without a JVM.
#[derive(Parser)]
#[command(name = "mig", version)]
pub struct Args {
    #[command(flatten)]
    pub options: Options,
    #[command(subcommand)]
    pub command: Command,
}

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

/// Reads `NAME=VALUE`. Unlike clap's own errors, its error does not repeat what may be a password.
#[derive(Clone)]
pub struct Pair;

impl clap::builder::TypedValueParser for Pair {
    type Value = (String, String);

    fn parse_ref(
        &self,
        _: &clap::Command,
        flag: Option<&clap::Arg>,
        text: &std::ffi::OsStr,
    ) -> Result<Self::Value, clap::Error> {
        let pair = text
            .to_str()
            .and_then(|text| text.split_once('='))
            .filter(|(name, _)| !name.is_empty());
        pair.map(|(name, value)| (name.into(), value.into())).ok_or_else(|| {
            let flag = flag.map(ToString::to_string).unwrap_or_default();
            clap::Error::raw(
                clap::error::ErrorKind::InvalidValue,
                format!("`{flag}` needs a name, `=` and a value\n"),
            )
        })
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// List migrations and how far each has got
    #[command(visible_alias = "ms", aliases = ["migrate:status", "migrate-status"])]
    Status(Status),
    /// Import rows that are new, failed or marked for update
    #[command(visible_alias = "mim", aliases = ["migrate:import", "migrate-import"])]
    Import(Import),
    /// Delete what an import created
    #[command(visible_alias = "mr", aliases = ["migrate:rollback", "migrate-rollback"])]
    Rollback(Run),
    /// Make a migration idle after a drush run that died
    #[command(visible_alias = "mrs", aliases = ["migrate:reset-status", "migrate-reset-status"])]
    ResetStatus(One),
    /// Ask a running migration to stop after its batch
    #[command(visible_alias = "mst", aliases = ["migrate:stop", "migrate-stop"])]
    Stop(One),
    /// Show why rows failed or were skipped
    #[command(visible_alias = "mmsg", aliases = ["migrate:messages", "migrate-messages"])]
    Messages(Messages),
    /// List the fields of a migration's source
    #[command(visible_alias = "mfs", aliases = ["migrate:fields-source", "migrate-fields-source"])]
    FieldsSource(One),
    /// Show which migrations depend on which
    #[command(aliases = ["migrate:tree", "migrate-tree"])]
    Tree(Chosen),
    /// Show rows before and after processing, and write nothing
    #[command(alias = "migrate:preview")]
    Preview(Preview),
    /// Run a Kettle transformation or job, as Pan or Kitchen does
    Run(RunFile),
    /// List every problem in migrations and Kettle files, without connecting
    #[command(alias = "migrate:check")]
    Check {
        /// Migration ids, files or folders [default: all]
        names: Vec<String>,
    },
    /// Write mig.toml for the Drupal site that drush knows
    Init(Init),
    /// Write a first migration from a sample of the data, or all for a Drupal 7 site
    #[command(alias = "migrate:new")]
    New(New),
    /// Compare source, id map and destination, and write nothing
    #[command(alias = "migrate:verify")]
    Verify {
        #[command(flatten)]
        chosen: Chosen,
        /// Every migration, as when none is named
        #[arg(long)]
        all: bool,
    },
    /// Design, preview, run and watch in a browser
    #[cfg(feature = "ui")]
    Ui {
        /// The port on this machine [default: any that is free]
        #[arg(long, value_name = "N")]
        port: Option<u16>,
    },
}

impl Command {
    /// `--sync` reads a source for its ids first.
    pub fn reads_sources_twice(&self) -> bool {
        matches!(self, Self::Import(import) if import.sync)
    }
}

#[derive(clap::Args)]
pub struct Init {
    /// The output of `drush status --format=json`, or - [default: standard input, else drush is run]
    #[arg(value_name = "FILE")]
    pub status: Option<PathBuf>,
    /// Replace a mig.toml that is there
    #[arg(long)]
    pub force: bool,
}

#[derive(clap::Args)]
pub struct New {
    /// The new migration's id
    #[arg(required_unless_present = "from_drupal7")]
    pub id: Option<String>,
    /// A CSV, JSON, XML or spreadsheet file or URL, or a table's name
    #[arg(long, value_name = "FILE|URL|TABLE", required_unless_present = "from_drupal7")]
    pub from: Option<String>,
    /// The --connection that has the table, if there are several
    #[arg(long, value_name = "NAME")]
    pub key: Option<String>,
    /// The database of a Drupal 7 site, for all of whose content to write migrations and configuration
    #[arg(long, value_name = "URL", conflicts_with_all = ["id", "from", "key"])]
    pub from_drupal7: Option<String>,
    /// That site's web root, for its files [default: DRUPAL7_ROOT, when they are imported]
    #[arg(long, value_name = "DIR|URL", conflicts_with = "from")]
    pub drupal7_root: Option<String>,
    /// That site's table prefix, if the database holds several
    #[arg(long, value_name = "PREFIX", conflicts_with = "from")]
    pub drupal7_prefix: Option<String>,
}

#[derive(clap::Args)]
pub struct One {
    /// The migration's id
    pub id: String,
}

#[derive(clap::Args)]
pub struct Chosen {
    /// Migration ids, with commas or spaces between them
    #[arg(value_delimiter = ',')]
    ids: Vec<String>,
    /// Only migrations in these groups
    #[arg(long, value_delimiter = ',')]
    group: Vec<String>,
    /// Only migrations with one of these tags
    #[arg(long, value_delimiter = ',')]
    tag: Vec<String>,
}

impl Chosen {
    pub fn selection(&self) -> Selection {
        let trimmed = |names: &[String]| names.iter().map(|name| name.trim().to_owned()).collect();
        Selection {
            ids: trimmed(&self.ids),
            groups: trimmed(&self.group),
            tags: trimmed(&self.tag),
        }
    }
}

#[derive(clap::Args)]
pub struct Rows {
    /// Only the rows with these source ids, as in 1,2 or north:1,south:2
    #[arg(long, value_delimiter = ',', value_name = "IDS", allow_negative_numbers = true)]
    idlist: Vec<String>,
    /// What is between the parts of an id in --idlist
    #[arg(long, default_value = ":", value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    idlist_delimiter: String,
}

impl Rows {
    pub fn idlist(&self) -> Option<IdList> {
        let list = IdList { ids: self.idlist.clone(), delimiter: self.idlist_delimiter.clone() };
        (!list.ids.is_empty()).then_some(list)
    }
}

#[derive(clap::Args)]
pub struct Status {
    #[command(flatten)]
    pub chosen: Chosen,
    /// Only these columns
    #[arg(long, value_delimiter = ',')]
    pub fields: Vec<String>,
    /// Only this column, as bare lines
    #[arg(long, conflicts_with = "fields")]
    pub field: Option<String>,
    /// Only the ids, without reading any source
    #[arg(long)]
    pub names_only: bool,
    /// Has no effect: a migration with a problem never hides the others
    #[arg(long, hide = true)]
    continue_on_failure: bool,
}

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    pub chosen: Chosen,
    /// Every migration
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub rows: Rows,
    /// Go on to the next migration after one that fails
    #[arg(long)]
    pub continue_on_failure: bool,
    /// Has no effect: progress is shown by time
    #[arg(long, hide = true)]
    feedback: Option<String>,
}

#[derive(clap::Args)]
pub struct Import {
    #[command(flatten)]
    pub run: Run,
    /// Process imported rows again
    #[arg(long)]
    pub update: bool,
    /// First remove the imported rows that the source no longer has
    #[arg(long, visible_alias = "delete")]
    pub sync: bool,
    /// Stop after processing this many rows
    #[arg(long, value_name = "N")]
    pub limit: Option<u64>,
    /// Run even if a required migration has not
    #[arg(long)]
    pub force: bool,
    /// Run the required migrations first
    #[arg(long)]
    pub execute_dependencies: bool,
    /// Has no effect
    #[arg(long, hide = true)]
    timestamp: bool,
    /// Has no effect: the summary always has the total
    #[arg(long, hide = true)]
    total: bool,
}

#[derive(clap::Args)]
pub struct Messages {
    /// The migration's id
    pub id: String,
    #[command(flatten)]
    pub rows: Rows,
    /// Print CSV
    #[arg(long)]
    pub csv: bool,
}

#[derive(clap::Args)]
pub struct Preview {
    /// The migration's id, or a .ktr file
    pub id: String,
    /// The step of that file whose rows to show
    #[arg(long, value_name = "NAME")]
    pub step: Option<String>,
    /// The value of a parameter that the file declares
    #[arg(long, value_name = "NAME=VALUE", value_parser = Pair)]
    pub param: Vec<(String, String)>,
    /// How many rows to show; 0 for all
    #[arg(long, default_value_t = 10, value_name = "N")]
    pub limit: u64,
}
