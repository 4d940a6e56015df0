//! Archives for this system, one for each program, and their checksums.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

use crate::workspace::{PROGRAMS, build_programs, cargo, output, root, succeed, target};

const READING: [&str; 4] = ["README.md", "CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT"];

/// Each shell, and what it expects before and after the program's name.
const COMPLETIONS: [(&str, &str, &str); 5] = [
    ("bash", "", ".bash"),
    ("elvish", "", ".elv"),
    ("fish", "", ".fish"),
    ("powershell", "_", ".ps1"),
    ("zsh", "_", ""),
];

#[derive(clap::Args)]
pub struct Args {
    /// Pack the programs that the tests use, which is quick but not for release
    #[arg(long)]
    debug: bool,
}

pub fn run(args: &Args) -> Result<()> {
    if args.debug {
        build_programs()?;
    } else {
        let packages = PROGRAMS.iter().flat_map(|name| ["--package", name]);
        succeed(cargo(&["build", "--locked", "--release"]).args(packages))?;
    }
    let target = target()?;
    let (built, dist) =
        (target.join(if args.debug { "debug" } else { "release" }), target.join("dist"));
    fs::create_dir_all(&dist)?;
    let system = output(Command::new("rustc").args(["--print", "host-tuple"]))?;
    let level = if args.debug { Compression::none() } else { Compression::best() };
    let mut sums = String::new();
    for name in PROGRAMS {
        let stem = format!("{name}-{}-{}", env!("CARGO_PKG_VERSION"), system.trim());
        let file = format!("{stem}.tar.gz");
        let (staged, archive) = (tempfile::tempdir()?, dist.join(&file));
        stage(name, &built, staged.path())?;
        pack(staged.path(), &stem, &archive, level)?;
        sums += &format!("{}  {file}\n", const_hex::encode(Sha256::digest(fs::read(&archive)?)));
        println!("{}", archive.display());
    }
    Ok(fs::write(dist.join("SHA256SUMS"), sums)?)
}

/// Puts the program in `folder`, with what it generates.
fn stage(name: &str, built: &Path, folder: &Path) -> Result<()> {
    let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let (program, completions) = (built.join(&file), folder.join("completions"));
    fs::copy(&program, folder.join(file))?;
    succeed(Command::new(&program).arg("man-pages").arg(folder.join("man")))?;
    fs::create_dir(&completions)?;
    for (shell, before, after) in COMPLETIONS {
        let script = output(Command::new(&program).args(["completions", shell]))?;
        fs::write(completions.join(format!("{before}{name}{after}")), script)?;
    }
    Ok(())
}

fn pack(staged: &Path, stem: &str, archive: &Path, level: Compression) -> Result<()> {
    let mut tar = tar::Builder::new(GzEncoder::new(File::create(archive)?, level));
    tar.mode(tar::HeaderMode::Deterministic);
    tar.append_dir_all(stem, staged)?;
    // Asking git leaves out whatever running the examples has written beside them.
    let tracked =
        output(Command::new("git").args(["ls-files", "docs", "deploy"]).current_dir(root()))?;
    for file in READING.into_iter().chain(tracked.lines()) {
        tar.append_path_with_name(root().join(file), Path::new(stem).join(file))?;
    }
    Ok(tar.into_inner()?.finish().map(drop)?)
}
