//! Starts the servers for `tests/chaos`, and restarts one whenever that asks.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use mig_testkit::servers::{MARIADB, MONGODB, POSTGRES, Running, SOLR_STANDALONE, SQL_SERVER};

use crate::workspace::{build_programs, python_tests};

#[derive(clap::Args)]
pub struct Args {
    /// The first seed. Each one stands for a program, its source, target and mode, and a fault
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many seeds to run
    #[arg(long, default_value_t = 17)]
    runs: u64,
    /// How many to run side by side
    #[arg(long, default_value_t = 6)]
    jobs: u8,
    /// Only the runs whose descriptions hold this, such as `to mysql` or `deadlock`
    #[arg(long, default_value = "")]
    only: String,
}

pub fn run(Args { seed, runs, jobs, only }: &Args) -> Result<()> {
    build_programs()?;
    let mut servers =
        Running::start(&[&POSTGRES, &MARIADB, &MONGODB, &SQL_SERVER, &SOLR_STANDALONE])?;
    let mut harness = python_tests("chaos", &servers)
        .args([format!("--seed={seed}"), format!("--runs={runs}"), format!("--jobs={jobs}")])
        .arg(format!("--only={only}"))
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
