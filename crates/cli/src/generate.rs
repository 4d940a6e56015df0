//! Completions and man pages, from a program's own flags.

use std::path::PathBuf;

use clap_complete::Shell;
use mig_core::{Error, Result};

use crate::{Exit, print};

/// The commands with which a program describes itself.
#[derive(clap::Subcommand)]
pub enum Generate {
    /// Print the script that completes this program's commands in a shell
    Completions {
        /// The shell
        shell: Shell,
    },
    /// Write the man pages
    ManPages {
        /// The folder for them, such as ~/.local/share/man/man1
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

impl Generate {
    /// Describes `program`.
    pub fn run(&self, mut program: clap::Command) -> Result<Exit> {
        match self {
            Self::Completions { shell } => {
                let (name, mut script) = (program.get_name().to_owned(), Vec::new());
                clap_complete::generate(*shell, &mut program, name, &mut script);
                print(String::from_utf8_lossy(&script).trim_end())?;
            }
            Self::ManPages { folder } => std::fs::create_dir_all(folder)
                .and_then(|()| clap_mangen::generate_to(program, folder))
                .map_err(|error| Error::from(error).context(folder.display()))?,
        }
        Ok(Exit::Success)
    }
}
