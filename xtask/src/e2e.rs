//! Runs the end-to-end tests, and then those that met MariaDB or Solr 9 on MySQL 8 and Solr 10.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use mig_testkit::servers::{ALL, ALTERNATIVES, Running, VISITS, visitors};

use crate::workspace::{build_programs, cargo, succeed};

pub fn run(filter: Option<String>) -> Result<()> {
    build_programs()?;
    let (mut servers, visits) = (Running::start(ALL)?, tempfile::tempdir()?);
    succeed(tests(&servers).args(filter).env(VISITS, visits.path()))?;
    run_on_alternatives(&mut servers, visits.path())
}

fn run_on_alternatives(servers: &mut Running, visits: &Path) -> Result<()> {
    let mut again = BTreeSet::new();
    for (usual, alternative) in ALTERNATIVES {
        let names = visitors(visits, usual);
        if !names.is_empty() {
            println!("{} takes the place of {}", alternative.variable, usual.variable);
            servers.replace(usual, alternative)?;
        }
        again.extend(names);
    }
    if again.is_empty() { Ok(()) } else { succeed(tests(servers).arg("--exact").args(again)) }
}

fn tests(servers: &Running) -> Command {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).max(2);
    let mut command = cargo(&["test", "--workspace", "--test", "e2e", "--"]);
    command.arg(format!("--test-threads={threads}")).envs(servers.variables.clone());
    command
}
