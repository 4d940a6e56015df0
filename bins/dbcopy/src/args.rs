//! The flags.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};
use mig_copy::{Options, Tables, TypeOverride};
use mig_core::{Error, Result};
use mig_engine::{MOST_SHARDS, Shard};

const LOCATIONS: &str = "\
Locations:
  postgres://…  mysql://…  sqlite://PATH  mssql://…  mongodb://…  http://…/solr/NAME
  or a file ending .csv .tsv .json .jsonl .xml .xlsx .parquet, perhaps with .gz or .zst

Example:
  dbcopy postgres://ann@db/shop sqlite://shop.db --table orders --verify";

/// Copies tables between databases and files, exactly. Run an interrupted command again to resume.
#[derive(Parser)]
#[command(name = "dbcopy", version, after_help = LOCATIONS, args_conflicts_with_subcommands = true, arg_required_else_help = true)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub pair: Pair,
    #[command(flatten)]
    pub copy: CopyFlags,
    /// Copy one shard of a plan, counting from 0
    #[arg(long, value_name = "I/N", conflicts_with = "preview")]
    pub shard: Option<Shard>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compare both sides by content, and print the keys and columns that differ
    Verify(Box<Pair>),
    /// Set the target up, and divide a copy into shards that any machine can run with --shard
    Plan(Box<Sharded>),
    /// Check that every shard is done, and do the closing work
    Finish(Box<Sharded>),
    #[command(flatten)]
    Generate(mig_cli::Generate),
}

#[derive(clap::Args)]
pub struct Sharded {
    #[command(flatten)]
    pub pair: Pair,
    #[command(flatten)]
    pub copy: CopyFlags,
    /// How many shards
    #[arg(long, value_name = "N", conflicts_with = "preview")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_SHARDS)))]
    pub shards: u32,
}

/// What a copy and a comparison share: which rows, and how they correspond.
#[derive(clap::Args)]
pub struct Pair {
    /// Where the rows are
    #[arg(value_name = "SRC", env = "DBCOPY_SRC", hide_env_values = true)]
    source: Option<String>,
    /// Where they go
    #[arg(value_name = "DST", env = "DBCOPY_DST", hide_env_values = true)]
    target: Option<String>,
    /// One table or view; beside a file, the table on the other side
    #[arg(long, value_name = "T", conflicts_with_all = ["query", "all"])]
    table: Option<String>,
    /// The rows of a query
    #[arg(long, value_name = "SQL", conflicts_with = "all")]
    query: Option<String>,
    /// Every table, with its indexes and foreign keys
    #[arg(long, conflicts_with_all = ["into", "select", "key"])]
    all: bool,
    /// The table's name in the target
    #[arg(long, value_name = "T2")]
    into: Option<String>,
    /// Only these columns, each as NAME or FROM:TO
    #[arg(long, value_name = "a:b,c", value_delimiter = ',')]
    select: Vec<String>,
    /// Only the rows that meet this condition, in the source's language
    #[arg(long = "where", value_name = "SQL", allow_hyphen_values = true)]
    filter: Option<String>,
    /// The columns that identify a row [default: the primary key]
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    key: Vec<String>,
    /// With --all, only the tables that match
    #[arg(long, value_name = "GLOB", value_delimiter = ',', requires = "all")]
    include: Vec<String>,
    /// With --all, not the tables that match
    #[arg(long, value_name = "GLOB", value_delimiter = ',', requires = "all")]
    exclude: Vec<String>,
    /// Put a schema's tables into another schema
    #[arg(long, value_name = "FROM:TO")]
    schema: Vec<String>,
    /// The letter case of names in the target
    #[arg(long, value_enum, default_value_t)]
    names: Names,
    /// What becomes of a date such as 0000-00-00 where the target has none
    #[arg(long, value_enum, default_value_t)]
    zero_dates: ZeroDates,
    /// Read no more than this many rows a second
    #[arg(long, value_name = "N")]
    pub max_rate: Option<NonZeroU64>,
    /// How many differences to print for each table
    #[arg(long, value_name = "N", default_value_t = 100)]
    show: usize,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Show no progress
    #[arg(long)]
    pub no_progress: bool,
}

#[derive(clap::Args)]
pub struct CopyFlags {
    /// What becomes of the target's rows [default: create, or upsert with --since or --delete-missing]
    #[arg(long, value_enum)]
    mode: Option<Mode>,
    /// The type of a new table's column, in the target's words; T and C may hold *
    #[arg(long = "type", value_name = "T.C=TYPE")]
    types: Vec<String>,
    /// SQL to run on the target first
    #[arg(long, value_name = "SQL", allow_hyphen_values = true)]
    before: Option<String>,
    /// SQL to run on the target once everything has arrived
    #[arg(long, value_name = "SQL", allow_hyphen_values = true)]
    after: Option<String>,
    /// Only the rows whose COLUMN has passed the mark that the last such run stored
    #[arg(long, value_name = "COLUMN")]
    since: Option<String>,
    /// How far before that mark to start, in seconds or the column's own units
    #[arg(long, value_name = "N", default_value_t = 300, requires = "since")]
    overlap: u32,
    /// Delete the target's rows whose keys have left the source
    #[arg(long)]
    delete_missing: bool,
    /// Fail a table with more rejected rows [default: 0 for truncate and replace, else no limit]
    #[arg(long, value_name = "N")]
    max_rejects: Option<u64>,
    /// Write rejected rows here, as JSON Lines or, if the name ends in .csv, as CSV
    #[arg(long, value_name = "FILE")]
    rejects: Option<PathBuf>,
    /// Show the first N rows, the type mapping and the DDL, and write nothing
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "10")]
    pub preview: Option<u64>,
    /// Compare both sides afterwards
    #[arg(long)]
    verify: bool,
    /// How many tables or key ranges to copy side by side [default: 2 to 4, by the cores]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Mode {
    /// Make the table or fill an empty one, and refuse one that has rows
    Create,
    /// Add to the rows that are there
    Append,
    /// Swap the rows for the new ones, all at once
    Truncate,
    /// Swap the table for a new one, all at once
    Replace,
    /// Insert or update by key
    Upsert,
}

#[derive(Clone, Default, PartialEq, Eq, ValueEnum)]
enum Names {
    #[default]
    Keep,
    Lower,
}

#[derive(Clone, Default, PartialEq, Eq, ValueEnum)]
enum ZeroDates {
    #[default]
    Reject,
    Null,
}

fn halves(flag: &str, text: &str, separator: char) -> Result<(String, String)> {
    let (left, right) = text
        .split_once(separator)
        .ok_or_else(|| Error::config(format!("{flag} `{text}` lacks its `{separator}`")))?;
    Ok((left.trim().into(), right.trim().into()))
}

impl Pair {
    pub fn locations(&self) -> Result<[&str; 2]> {
        let both = self.source.as_deref().zip(self.target.as_deref());
        both.map(Into::into).ok_or_else(|| {
            Error::config("give a source and a target").with_hint("see dbcopy --help")
        })
    }

    pub fn options(&self) -> Result<Options> {
        let tables = match (&self.table, &self.query) {
            (Some(table), _) => Tables::One(table.clone()),
            (_, Some(query)) => Tables::Query(query.clone()),
            _ if self.all => Tables::All,
            _ => Tables::Only,
        };
        let column = |text: &String| match halves("--select", text, ':') {
            Ok((_, to)) if to.is_empty() => {
                Err(Error::config(format!("--select `{text}` lacks the new name")))
            }
            Ok((from, to)) => Ok((from, Some(to))),
            Err(_) => Ok((text.trim().into(), None)),
        };
        Ok(Options {
            tables,
            into: self.into.clone(),
            select: self.select.iter().map(column).collect::<Result<_>>()?,
            filter: self.filter.clone(),
            key: self.key.iter().map(|name| name.trim().into()).collect(),
            include: self.include.clone(),
            exclude: self.exclude.clone(),
            schemas: self
                .schema
                .iter()
                .map(|text| halves("--schema", text, ':'))
                .collect::<Result<_>>()?,
            lower_names: self.names == Names::Lower,
            null_zero_dates: self.zero_dates == ZeroDates::Null,
            shown_differences: self.show,
            ..Options::default()
        })
    }
}

impl CopyFlags {
    pub fn options(&self, pair: &Pair) -> Result<Options> {
        let catches_up = self.since.is_some() || self.delete_missing;
        let mode = self.mode.unwrap_or(if catches_up { Mode::Upsert } else { Mode::Create });
        let rule = |text: &String| {
            halves("--type", text, '=')
                .map(|(pattern, declaration)| TypeOverride { pattern, declaration })
        };
        Ok(Options {
            mode: match mode {
                Mode::Create => mig_sql::Mode::Create,
                Mode::Append => mig_sql::Mode::Append,
                Mode::Truncate => mig_sql::Mode::Truncate,
                Mode::Replace => mig_sql::Mode::Replace,
                Mode::Upsert => mig_sql::Mode::Upsert,
            },
            types: self.types.iter().map(rule).collect::<Result<_>>()?,
            before: self.before.clone(),
            after: self.after.clone(),
            since: self.since.clone(),
            overlap: self.overlap,
            delete_missing: self.delete_missing,
            max_rejects: self.max_rejects,
            rejects: self.rejects.clone(),
            verify: self.verify,
            jobs: self.jobs.map(usize::from),
            ..pair.options()?
        })
    }
}
