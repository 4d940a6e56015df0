use anyhow::Result;
use mig_testkit::servers::{ALL, Running};

use crate::workspace::{build_programs, cargo, succeed};

pub fn run(filter: Option<String>) -> Result<()> {
    build_programs()?;
    let servers = Running::start(ALL)?;
    succeed(
        cargo(&["test", "--workspace", "--test", "e2e", "--"])
            .args(filter)
            .envs(servers.variables.clone()),
    )
}
