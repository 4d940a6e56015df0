//! What a command asks for.

use std::path::PathBuf;

use mig_core::{Error, Result};
use mig_engine::{Rejects, Stage};
use mig_sql::Mode;

/// Which rows to copy.
#[derive(Debug, Clone, Default)]
pub enum Tables {
    /// The only table of each store, as between two files.
    #[default]
    Only,
    /// The table of this name. Beside a file, it is the one on the other side.
    One(String),
    /// The rows of a query.
    Query(String),
    /// Every table, with its indexes and foreign keys.
    All,
}

/// The type that columns of a new table get.
#[derive(Debug, Clone)]
pub struct TypeOverride {
    /// `TABLE.COLUMN` or `COLUMN`, in either side's names, where `*` and `?` are wildcards.
    pub pattern: String,
    /// The type, in the target's own words.
    pub declaration: String,
}

/// The options of a copy or a comparison. Each is named after its flag in `dbcopy`.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Which rows.
    pub tables: Tables,
    /// The target's name for a single table.
    pub into: Option<String>,
    /// The columns to copy, each with its new name if it gets one. None means all.
    pub select: Vec<(String, Option<String>)>,
    /// A condition in the source's own language.
    pub filter: Option<String>,
    /// SQL to run on the target first.
    pub before: Option<String>,
    /// SQL to run on the target once everything has arrived.
    pub after: Option<String>,
    /// What becomes of the target's rows.
    pub mode: Mode,
    /// The columns that identify a row, by their names in the target.
    pub key: Vec<String>,
    /// Patterns for the tables to copy. None means all.
    pub include: Vec<String>,
    /// Patterns for tables to leave out.
    pub exclude: Vec<String>,
    /// Each source schema that is to have another name, with that name.
    pub schemas: Vec<(String, String)>,
    /// Whether names become lower case.
    pub lower_names: bool,
    /// Types for columns of new tables. The last that matches wins.
    pub types: Vec<TypeOverride>,
    /// Whether dates with a zero month or day become null.
    pub null_zero_dates: bool,
    /// A source column that grows whenever a row changes.
    pub since: Option<String>,
    /// How far below the stored mark to start, in seconds or in the column's own units.
    pub overlap: u32,
    /// Whether to delete the target's rows whose keys have left the source.
    pub delete_missing: bool,
    /// How many rows of a table may be rejected before its copy fails.
    pub max_rejects: Option<u64>,
    /// Whether to compare both sides afterwards.
    pub verify: bool,
    /// How many differences to keep for each table.
    pub shown_differences: usize,
    /// A file for rejected rows.
    pub rejects: Option<PathBuf>,
    /// How many tables or key ranges to copy side by side. By default it follows the cores.
    pub jobs: Option<usize>,
    /// This process's part, if several share the copy.
    pub stage: Option<Stage>,
}

impl Options {
    /// Refuses what cannot be asked of a copy between these locations, whatever they hold.
    pub(crate) fn check(&self, locations: &[String]) -> Result<()> {
        if self.delete_missing && self.mode != Mode::Upsert {
            return Err(Error::config("--delete-missing goes only with --mode upsert"));
        }
        if self.since.is_some() && self.mode == Mode::Append {
            return Err(Error::config("--since would append its overlap twice")
                .with_hint("use --mode upsert"));
        }
        let Some(rejects) = self.rejects_file() else { return Ok(()) };
        locations.iter().try_for_each(|location| {
            let file = location.trim_start_matches("sqlite://");
            let without_options = file.rsplit_once('?').map_or(file, |(path, _)| path);
            [file, without_options]
                .iter()
                .try_for_each(|it| Rejects::keep_apart(&rejects, it.as_ref()))
        })
    }

    pub(crate) fn is_all(&self) -> bool {
        matches!(self.tables, Tables::All)
    }

    /// Whether this process sets the target up.
    pub(crate) fn opens(&self) -> bool {
        matches!(self.stage, None | Some(Stage::Plan(_)))
    }

    /// Whether it does the closing work.
    pub(crate) fn closes(&self) -> bool {
        matches!(self.stage, None | Some(Stage::Finish(_)))
    }

    /// Where it lists rejected rows.
    pub(crate) fn rejects_file(&self) -> Option<PathBuf> {
        match self.stage {
            None => self.rejects.clone(),
            Some(Stage::Shard(shard)) => self.rejects.as_ref().map(|path| shard.own_file(path)),
            Some(_) => None,
        }
    }

    /// With `truncate` and `replace`, committing would trade good rows for none.
    pub(crate) fn reject_limit(&self) -> u64 {
        self.max_rejects.unwrap_or(if self.mode.is_atomic() { 0 } else { u64::MAX })
    }
}
