//! Rows recorded from Drupal's sources for Drupal 7. The script names only the cases that fail.

use std::fs;

use anyhow::Result;
use mig_testkit::built;

use super::{Results, output_of};
use crate::workspace::{python, shared};

pub fn sources() -> Result<Results> {
    let script = shared("drupal7/check_sources.py")?;
    let output = output_of(python().arg(script).arg("--mig").arg(built("mig")))?;
    let mut results = Results::new();
    for entry in fs::read_dir(shared("drupal7/sources")?)? {
        let case: serde_json::Value = serde_json::from_slice(&fs::read(entry?.path())?)?;
        let name = case["name"].as_str().unwrap_or_default();
        let mut from_failure = output.lines().skip_while(|line| *line != format!("FAIL {name}"));
        results.insert(name.into(), from_failure.nth(1).map(|reason| reason.trim().into()));
    }
    Ok(results)
}
