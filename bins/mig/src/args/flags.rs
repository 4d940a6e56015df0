//! Each command's own flags. Those of drush and of migrate_tools are both taken, so that scripts
//! keep working.

use std::path::PathBuf;

use mig_app::{IdList, Selection};

use super::Pair;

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
