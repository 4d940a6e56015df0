//! Where things are, and how they are built.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use mig_testkit::built;
use mig_testkit::servers::Running;

pub const PROGRAMS: [&str; 3] = ["mig", "dbcopy", "solrcp"];

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// Where cargo builds.
pub fn target() -> Result<PathBuf> {
    let metadata = output(&mut cargo(&["metadata", "--no-deps", "--format-version", "1"]))?;
    let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
    Ok(metadata["target_directory"].as_str().context("cargo names no target folder")?.into())
}

/// A file of the reference material, which lies beside the checkout.
pub fn shared(name: &str) -> Result<PathBuf> {
    let path = root().with_file_name("shared").join(name);
    ensure!(
        path.exists(),
        "{} is missing; the folder `shared` must lie beside the checkout",
        path.display()
    );
    Ok(path)
}

/// The Python that has the check scripts' packages: `$PYTHON`, else `python3`.
pub fn python() -> Command {
    let mut command = Command::new(std::env::var_os("PYTHON").unwrap_or("python3".into()));
    command.env("PYTHONDONTWRITEBYTECODE", "1");
    command
}

/// Runs a Python package in `tests/`, which is told where the servers and the programs are.
pub fn python_tests(package: &str, servers: &Running, programs: &Path) -> Command {
    let mut command = python();
    command.args(["-m", package]).env("PYTHONPATH", root().join("tests"));
    command.envs(servers.variables.clone()).env("MIG_PROGRAMS", programs);
    command
}

/// Where [`build_programs`] has put them.
pub fn built_folder() -> PathBuf {
    built("dbcopy").with_file_name("")
}

pub fn cargo(arguments: &[&str]) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args(arguments).current_dir(root());
    // Build scripts that watch these would otherwise rerun at each switch between xtask and cargo.
    let is_ours =
        |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_ours)) {
        command.env_remove(name);
    }
    command
}

/// Builds the programs as `cargo test --workspace` does, so that nothing is compiled twice.
pub fn build_programs() -> Result<()> {
    succeed(&mut cargo(&["test", "--workspace", "--no-run", "--quiet"]))
}

pub fn succeed(command: &mut Command) -> Result<()> {
    let name = command.get_program().to_string_lossy().into_owned();
    let status = command.status().with_context(|| format!("cannot run {name}"))?;
    ensure!(status.success(), "{name} failed: {status}");
    Ok(())
}

/// What a command that must succeed prints.
pub fn output(command: &mut Command) -> Result<String> {
    let ended = command.stderr(Stdio::inherit()).output();
    let ended = ended.with_context(|| format!("cannot run {command:?}"))?;
    ensure!(ended.status.success(), "{command:?} failed: {}", ended.status);
    Ok(String::from_utf8(ended.stdout)?)
}
