//! The command line.

mod flags;
mod options;
mod pair;

use clap::{Parser, Subcommand};

pub use self::flags::{Chosen, Import, Init, Messages, New, One, Preview, Run, Status};
use self::options::Options;
pub use self::pair::Pair;
use crate::kettle::args::RunFile;

/// Runs Drupal Migrate YAML without PHP, and Kettle files without a JVM.
#[derive(Parser)]
#[command(name = "mig", version)]
pub struct Args {
    #[command(flatten)]
    pub options: Options,
    #[command(subcommand)]
    pub command: Command,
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
    #[command(flatten)]
    Generate(mig_cli::Generate),
}

impl Command {
    /// `--sync` reads a source for its ids first.
    pub fn reads_sources_twice(&self) -> bool {
        matches!(self, Self::Import(import) if import.sync)
    }
}
