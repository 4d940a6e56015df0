//! Results recorded from Drupal. These scripts name only the cases that fail.

use std::fs;

use anyhow::Result;
use mig_testkit::built;

use super::{Results, failure, output_of};
use crate::workspace::{python, shared};

pub fn vectors() -> Result<Results> {
    let folders = [shared("drupal/process")?, shared("drupal/source")?];
    let output = output_of(
        python()
            .arg(shared("drupal/check_vectors.py")?)
            .arg("--mig")
            .arg(built("mig"))
            .args(&folders),
    )?;
    let mut results = Results::new();
    for folder in folders {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            let file = path.file_stem().unwrap_or_default().to_string_lossy();
            for (line, number) in fs::read_to_string(&path)?
                .split('\n')
                .zip(1..)
                .filter(|(line, _)| !line.trim().is_empty())
            {
                let case: serde_json::Value = serde_json::from_str(line)?;
                let name = case["name"].as_str().unwrap_or_default();
                let reason = failure(&output, &format!("{}:{number} {name}", path.display()));
                // Two cases can share a name, and then both must pass.
                let result = results.entry(format!("{file}: {}", name.trim_end())).or_default();
                *result = result.take().or(reason);
            }
        }
    }
    Ok(results)
}

pub fn scenarios() -> Result<Results> {
    let folders = [shared("drupal/scenarios")?, shared("drupal7/upgrade")?];
    let output = output_of(
        python()
            .arg(shared("drupal/check_scenarios.py")?)
            .arg("--mig")
            .arg(built("mig"))
            .args(&folders),
    )?;
    let mut results = Results::new();
    for entry in
        folders.iter().map(fs::read_dir).collect::<Result<Vec<_>, _>>()?.into_iter().flatten()
    {
        let entry = entry?;
        if entry.path().join("steps.json").exists() {
            let name = entry.file_name().to_string_lossy().into_owned();
            results.insert(name.clone(), failure(&output, &name));
        }
    }
    Ok(results)
}
