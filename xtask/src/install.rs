//! Installs the programs as users do, away from the checkout and its settings, and gives each a job.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;
use mig_testkit::servers::{Running, SOLR_CLOUD};
use sha2::{Digest, Sha256};

use crate::workspace::{PROGRAMS, cargo, output, root, succeed, target};

#[derive(clap::Args)]
pub struct Args {
    /// Build without optimisation, which is quicker
    #[arg(long)]
    debug: bool,
}

pub fn run(args: &Args) -> Result<()> {
    // A lasting build folder would not do: cargo takes another commit's crates there for fresh.
    let folder = tempfile::tempdir()?;
    let registry = folder.path().join("registry");
    fill_registry(&registry, &target()?.join("package"))?;
    let only_registry = format!(
        "[source.crates-io]\nreplace-with = 'packaged'\n[source.packaged]\ndirectory = {:?}\n",
        registry.display().to_string()
    );
    fs::write(folder.path().join("registry.toml"), only_registry)?;
    let checkout = url::Url::from_file_path(root()).ok().context("the checkout has no URL")?;
    let commit = output(Command::new("git").args(["rev-parse", "HEAD"]).current_dir(root()))?;
    let from_git = ["--git", checkout.as_str(), "--rev", commit.trim()];
    let origins: [(&str, &[&str]); 2] = [("git", &from_git), ("packages", &[])];
    for name in PROGRAMS {
        for (origin, flags) in origins {
            let mut install = cargo(&["install", "--locked", "--config", "registry.toml"]);
            install
                .args(flags)
                .args(args.debug.then_some("--debug"))
                .args(["--root", origin, name]);
            install.args(["--target-dir", "build"]).current_dir(folder.path());
            // Packages lack the workspace's profile, and would have every dependency built again.
            install.env("CARGO_PROFILE_DEV_DEBUG", "false");
            succeed(install.env_remove("PCRE2_SYS_STATIC"))?;
        }
    }
    let servers = Running::start(&[&SOLR_CLOUD])?;
    for (origin, _) in origins {
        try_out(&folder.path().join(origin), &servers.url(&SOLR_CLOUD)?.to_string_lossy(), origin)?;
        println!("Installed from {origin}, each program does its job.");
    }
    Ok(())
}

/// Makes a folder that stands in for crates.io, with our packages and all that they depend on.
fn fill_registry(registry: &Path, packages: &Path) -> Result<()> {
    succeed(&mut cargo(&["package", "--workspace", "--locked", "--no-verify", "--quiet"]))?;
    let mut vendor = cargo(&["vendor", "--locked", "--quiet", "--respect-source-config"]);
    succeed(vendor.arg("--versioned-dirs").arg(registry))?;
    for entry in fs::read_dir(packages)? {
        let package = entry?.path();
        if package.extension().is_some_and(|it| it == "crate") {
            tar::Archive::new(GzDecoder::new(File::open(&package)?)).unpack(registry)?;
            let sum = const_hex::encode(Sha256::digest(fs::read(&package)?));
            let unpacked = registry.join(package.file_stem().unwrap_or_default());
            let sums = serde_json::json!({"files": {}, "package": sum});
            fs::write(unpacked.join(".cargo-checksum.json"), sums.to_string())?;
        }
    }
    Ok(())
}

/// Takes the example's products through every program, with one collection called `name`.
fn try_out(installed: &Path, solr: &str, name: &str) -> Result<()> {
    let examples = root().join("docs/examples");
    let (products, job) = (examples.join("products"), examples.join("etl/nightly.kjb"));
    let (products, job) = (products.to_string_lossy(), job.to_string_lossy());
    let (first, second) = (format!("{solr}/{name}"), format!("{solr}/{name}_copy"));
    let jobs: [(&str, &[&str], &str); 4] = [
        ("mig", &["-C", &products, "--db", "sqlite://site.db", "import", "--all"], "5 created"),
        ("mig", &["run", &job], "nightly - finished"),
        ("dbcopy", &["sqlite://site.db", &first, "--table", "node", "--verify"], "5 rows"),
        ("solrcp", &[&first, &second, "--create", "--verify"], "Copied 5 documents"),
    ];
    for (program, arguments, expected) in jobs {
        let mut command = Command::new(installed.join("bin").join(program));
        let said = output(command.args(arguments).current_dir(installed))?;
        ensure!(said.contains(expected), "{program} did not print {expected:?}:\n{said}");
    }
    Ok(())
}
