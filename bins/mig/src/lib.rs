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
mod kettle;
mod listing;
#[cfg(feature = "ui")]
mod ui;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, Parser};
use mig_app::Project;
use mig_app::kettle::FileKind;
pub use mig_app::registry;
use mig_cli::Console;
use mig_core::Registry;

use crate::args::{Args, Command};
use crate::kettle::Kettle;

/// Runs the command that the process's arguments give, with these plugins.
pub fn main(registry: Registry) -> ExitCode {
    let arguments = kettle::args::respelled(std::env::args_os());
    let Args { options, command } = match Args::try_parse_from(&arguments) {
        Ok(args) => args,
        Err(error) if error.use_stderr() && is_run(&arguments) => {
            let _ = error.print();
            return kettle::USAGE.into();
        }
        Err(error) => with_tip(error, &arguments).exit(),
    };
    let mut console = Console::default();
    console.progress = !options.no_progress && !matches!(command, Command::Preview(_));
    console.rejects = !matches!(command, Command::Preview(_));
    console.resumes = matches!(command, Command::Import(_) | Command::Rollback(_));
    console.stops_gently = console.resumes || matches!(command, Command::Run(_));
    let (folder, format, settings) =
        (&*options.folder, options.format(), options.settings(&command));
    let kettle = || Kettle {
        folder,
        settings: settings.clone(),
        registry: registry.clone(),
        console: console.clone(),
        format,
    };
    let context = || {
        let project = Project::open(folder, settings.clone(), registry.clone(), console.engine());
        project.map(|project| commands::Context { project, console: console.clone(), format })
    };
    let result = match command {
        Command::Run(args) => return kettle().run(args),
        Command::Preview(args) if FileKind::of(args.id.as_ref()).is_some() => {
            kettle().preview(args)
        }
        Command::Check { names } => context().and_then(|context| context.check(&names, kettle())),
        Command::Generate(what) => what.run(Args::command()),
        Command::Init(args) => commands::init(folder, &args, &console, format),
        #[cfg(feature = "ui")]
        Command::Ui { port } => ui::serve(folder, settings, registry, port, &console),
        command => context().and_then(|context| context.run(command)),
    };
    console.conclude(result).into()
}

fn is_run(arguments: &[OsString]) -> bool {
    let matches = Args::command().ignore_errors(true).try_get_matches_from(arguments);
    matches.is_ok_and(|matches| matches.subcommand_name() == Some("run"))
}

/// Whoever puts `mig` in the place of `kitchen.sh` has left the command out.
fn with_tip(mut error: clap::Error, arguments: &[OsString]) -> clap::Error {
    if arguments.get(1).is_some_and(|first| FileKind::of(first.as_ref()).is_some()) {
        let tip = "a Kettle file is started with `mig run`";
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}
