//! Starts the servers for `tests/chaos`, and restarts one whenever that asks.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use mig_testkit::servers::{
    MARIADB, MONGODB, POSTGRES, Running, SOLR_CLOUD, SOLR_STANDALONE, SQL_SERVER,
};

use crate::workspace::{build_programs, built_folder, python_tests, shared};

#[derive(clap::Args)]
pub struct Args {
    /// The first seed. Each one stands for a program, its source, target and mode, and a fault
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many seeds to run; by default, one for each pair of a way and a target
    #[arg(long)]
    runs: Option<u64>,
    /// How many to run side by side. A run mostly waits, so this is more than the cores
    #[arg(long, default_value_t = 8)]
    jobs: u8,
    /// Only the runs whose descriptions hold this, such as `to mysql` or `deadlock`
    #[arg(long, default_value = "")]
    only: String,
    /// A folder with the three programs, such as `target/release`, in place of a fresh debug build
    #[arg(long)]
    programs: Option<PathBuf>,
}

pub fn run(Args { seed, runs, jobs, only, programs }: &Args) -> Result<()> {
    let programs = match programs {
        Some(folder) => std::path::absolute(folder)?,
        None => build_programs().map(|()| built_folder())?,
    };
    let sites = shared("drupal/site")?;
    let mut servers = Running::start(&[
        &POSTGRES,
        &MARIADB,
        &MONGODB,
        &SQL_SERVER,
        &SOLR_STANDALONE,
        &SOLR_CLOUD,
    ])?;
    let mut harness = python_tests("chaos", &servers, &programs)
        .args([format!("--seed={seed}"), format!("--jobs={jobs}"), format!("--only={only}")])
        .args(runs.map(|runs| format!("--runs={runs}")))
        .env("MIG_DRUPAL_SITES", sites)
        .env("MIG_RESTARTABLE", Vec::from_iter(servers.started()).join(" "))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot run Python; set PYTHON to it")?;
    let (mut answers, requests) =
        harness.stdin.take().zip(harness.stdout.take()).expect("both are pipes");
    for line in BufReader::new(requests).lines() {
        let line = line?;
        match line.strip_prefix("restart ") {
            Some(variable) => {
                servers.restart(variable).inspect_err(|_| drop(harness.kill()))?;
                writeln!(answers)?;
            }
            None => println!("{line}"),
        }
    }
    ensure!(harness.wait()?.success(), "a run failed; replay it with --seed SEED --runs 1");
    Ok(())
}
