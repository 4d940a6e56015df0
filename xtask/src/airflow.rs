//! Installs Airflow from PyPI, and runs the DAGs in `tests/scheduled` under it.

use anyhow::Result;
use mig_testkit::servers::{POSTGRES, Running};

use crate::workspace::{build_programs, built_folder, python, python_tests, root, succeed};

pub fn run() -> Result<()> {
    build_programs()?;
    let folder = std::env::var_os("AIRFLOW_VENV")
        .map_or_else(|| root().join("target/airflow"), std::path::PathBuf::from);
    if !folder.join("bin/airflow").exists() {
        succeed(python().args(["-m", "venv"]).arg(&folder))?;
        let mut pip = std::process::Command::new(folder.join("bin/pip"));
        succeed(pip.args(["install", "--quiet", "apache-airflow==3.4.1"]))?;
    }
    let servers = Running::start(&[&POSTGRES])?;
    succeed(
        python_tests("scheduled", &servers, &built_folder())
            .env("AIRFLOW", folder.join("bin/airflow")),
    )
}
