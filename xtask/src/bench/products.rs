//! The products example at scale: JSON into SQLite, id map included, with random ids.

use std::process::Command;

use anyhow::{Context, Result};
use mig_testkit::{PRODUCTS_JSON, products, write_products};

use super::Args;
use super::project::Project;
use super::report::Table;

pub const ROWS: u64 = 1_000_000;
pub const SEED: u64 = 2027;

pub fn run(args: &Args) -> Result<()> {
    let (project, rows) = (Project::new(), args.scaled(ROWS));
    write_products(project.0.path(), products(rows, SEED))?;
    // Or the import's first sync would wait for the input to reach the disk.
    std::fs::File::options().append(true).open(project.file(PRODUCTS_JSON))?.sync_all()?;
    let (mut table, limit) = (Table::new(args, "A million products"), ready_made(args)?);
    for (job, expected) in
        [("import", &*format!("({rows} created")), ("import again", "Processed 0 items")]
    {
        table.add(
            job,
            project.time("import --all", expected)?,
            "SQLite inserting ready-made rows",
            limit,
        )?;
    }
    Ok(())
}

fn ready_made(args: &Args) -> Result<f64> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["bench", "--ready-made", "--scale", &args.scale.to_string()]);
    String::from_utf8(command.output()?.stdout)?.trim().parse().context("the limit was not timed")
}
