//! `mig` into a real Drupal site on SQLite and MariaDB, beside the most that each database takes.

use anyhow::Result;
use mig_testkit::built;
use mig_testkit::servers::{MARIADB, Running};

use super::Args;
use crate::workspace::{python, shared, succeed};

const NODES: u64 = 100_000;

pub fn run(args: &Args) -> Result<()> {
    let (script, servers) = (shared("drupal/bench.py")?, Running::start(&[&MARIADB])?);
    (0..args.runs).try_for_each(|_| {
        let mut command = python();
        command
            .arg(&script)
            .arg("--mig")
            .arg(built("mig"))
            .arg("--mysql")
            .arg(servers.url(&MARIADB)?);
        succeed(command.arg("--rows").arg(args.scaled(NODES).to_string()))
    })
}
