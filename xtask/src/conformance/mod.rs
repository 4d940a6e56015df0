//! Runs the check scripts in `../shared` against the built programs.
//!
//! `xtask/passing/` lists the cases that have passed. Any of those that fails now is a regression;
//! a case that never passed is only counted.

mod drupal;
mod drupal7;
mod fidelity;
mod kettle;
mod solr;
mod ui;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::workspace::{build_programs, root};

/// Each case that was run, with the reason if it failed.
type Results = BTreeMap<String, Option<String>>;
type Suite = (&'static str, fn() -> Result<Results>);

const SUITES: &[Suite] = &[
    ("drupal-vectors", drupal::vectors),
    ("drupal-scenarios", drupal::scenarios),
    ("drupal7-sources", drupal7::sources),
    ("fidelity", fidelity::cases),
    ("kettle-cases", kettle::cases),
    ("kettle-corpus", kettle::corpus),
    ("solr-traps", solr::traps),
    ("ui-round-trips", ui::round_trips),
];

#[derive(clap::Args)]
pub struct Args {
    /// Only suites whose names hold this
    #[arg(default_value = "")]
    filter: String,
    /// Add the cases that pass now to xtask/passing
    #[arg(long)]
    record: bool,
}

pub fn run(args: &Args) -> Result<()> {
    build_programs()?;
    let mut regressions = 0;
    for (name, suite) in SUITES.iter().filter(|(name, _)| name.contains(&args.filter)) {
        let results = suite().with_context(|| format!("cannot run {name}"))?;
        let list = root().join("xtask/passing").join(format!("{name}.txt"));
        let recorded = fs::read_to_string(&list).unwrap_or_default();
        let mut passed_before: BTreeSet<_> = recorded.lines().collect();
        for (case, reason) in
            results.iter().filter(|(case, _)| passed_before.contains(case.as_str()))
        {
            if let Some(reason) = reason {
                println!("REGRESSION {name} {case}: {reason}");
                regressions += 1;
            }
        }
        let passing: Vec<_> = results
            .iter()
            .filter(|(_, reason)| reason.is_none())
            .map(|(case, _)| case.as_str())
            .collect();
        let new = passing.iter().filter(|case| !passed_before.contains(*case)).count();
        println!(
            "{name}: {} of {} cases pass, {new} of them not recorded yet",
            passing.len(),
            results.len()
        );
        if args.record {
            passed_before.extend(passing);
            fs::write(
                &list,
                passed_before.into_iter().map(|case| format!("{case}\n")).collect::<String>(),
            )?;
        }
    }
    ensure!(regressions == 0, "{regressions} cases that passed before now fail");
    Ok(())
}

/// Runs a script and returns its output. One that stops before its closing count has not checked.
fn output_of(script: &mut Command) -> Result<String> {
    let output = script.output().context("cannot run Python; set PYTHON to it")?;
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    let finished = stdout.lines().next_back().is_some_and(|line| line.contains(" passed, "));
    ensure!(
        finished,
        "the script did not finish:\n{stdout}\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(stdout)
}

/// The reason on the line `FAIL {label}: reason`, if there is one.
fn failure(output: &str, label: &str) -> Option<String> {
    let start = format!("FAIL {label}: ");
    output.lines().find_map(|line| line.strip_prefix(&start)).map(String::from)
}
