//! The command line of `mig`, as a library, so that a program with plugins of its own gets all of
//! it. It reads arguments, calls `mig-app` and prints.
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     let registry = mig::registry();
//!     mig::main(registry)
//! }
//! ```

mod args;
mod commands;
mod listing;

use std::process::ExitCode;

use clap::Parser;
use mig_app::Project;
pub use mig_app::registry;
use mig_cli::Console;
use mig_core::Registry;

use crate::args::{Args, Command};

/// Runs the command that the process's arguments give, with these plugins.
pub fn main(registry: Registry) -> ExitCode {
    let Args { options, command } = Args::parse();
    let mut console = Console::default();
    console.progress = !options.no_progress && !matches!(command, Command::Preview(_));
    console.rejects = !matches!(command, Command::Preview(_));
    console.stops_gently = matches!(command, Command::Import(_) | Command::Rollback(_));
    if let Command::Init(args) = &command {
        return console
            .conclude(commands::init(&options.folder, args, &console, options.format()))
            .into();
    }
    let settings = options.settings(&command);
    let project = Project::open(&options.folder, settings, registry, console.engine());
    let context =
        |project| commands::Context { project, console: console.clone(), format: options.format() };
    console.conclude(project.and_then(|project| context(project).run(command))).into()
}
