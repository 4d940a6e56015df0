//! Kettle's recorded results, and which files from public projects `mig check` accepts.

use std::process::Command;

use anyhow::{Context, Result};
use mig_testkit::built;

use super::{Results, output_of};
use crate::workspace::{python, shared};

pub fn cases() -> Result<Results> {
    let output =
        output_of(python().arg(shared("kettle/check_cases.py")?).arg("--mig").arg(built("mig")))?;
    let result = |folder: std::io::Result<std::fs::DirEntry>| {
        let name = folder?.file_name().to_string_lossy().into_owned();
        let reason =
            output.split_once(&format!("FAIL {name}\n")).and_then(|(_, rest)| rest.lines().next());
        Ok((name, reason.map(|it| it.trim().into())))
    };
    shared("kettle/cases")?.read_dir()?.map(result).collect()
}

/// These files are other people's, and name their hosts and commands: they are never run.
pub fn corpus() -> Result<Results> {
    let output = Command::new(built("mig"))
        .args(["check", "--json"])
        .current_dir(shared("kettle/corpus")?)
        .output()?;
    let all: Vec<serde_json::Value> = serde_json::from_slice(&output.stdout)
        .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
    let text = |value: &serde_json::Value| value.as_str().map(String::from);
    Ok(all
        .iter()
        .filter_map(|file| Some((text(&file["id"])?, text(&file["errors"][0]["message"]))))
        .collect())
}
