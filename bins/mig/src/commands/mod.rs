//! Each command: a call to the project, and its result in words.

mod check;
mod create;
mod preview;
mod run;
mod status;
mod tree;
mod verify;

use mig_app::{Activity, Project, id_text};
use mig_cli::{Console, Exit, Severity, print};
use mig_core::{Error, Result};

pub use self::create::init;
use crate::args::{Command, Messages};
use crate::listing::{Format, Listing};

pub struct Context {
    pub project: Project,
    pub console: Console,
    pub format: Format,
}

/// A result in words. It goes to standard error when standard output is for a program.
fn say(console: &Console, format: Format, line: String) {
    if format != Format::Table || print(&line).is_err() {
        console.note(line);
    }
}

impl Context {
    pub fn run(&self, command: Command) -> Result<Exit> {
        match command {
            Command::Import(args) => return self.import(&args),
            Command::Rollback(args) => return self.rollback(&args),
            Command::Preview(args) => return self.preview(&args),
            Command::Verify { chosen, .. } => return self.verify(&chosen.selection()),
            #[cfg(feature = "ui")]
            Command::Ui { .. } => {
                unreachable!("the page opens the project afresh for each request")
            }
            Command::Init(_) | Command::Run(_) | Command::Check { .. } | Command::Generate(_) => {
                unreachable!("these need more than a project, or none")
            }
            Command::New(args) => self.create(args),
            Command::Status(args) => self.status(&args),
            Command::ResetStatus(one) => self.reset_status(&one.id),
            Command::Stop(one) => self.stop(&one.id),
            Command::Messages(args) => self.messages(&args),
            Command::FieldsSource(one) => self.fields_source(&one.id),
            Command::Tree(chosen) => self.tree(&chosen.selection()),
        }
        .map(|()| Exit::Success)
    }

    fn say(&self, line: String) {
        say(&self.console, self.format, line);
    }

    fn show_errors(&self, errors: &[Error]) -> Exit {
        errors.iter().for_each(|error| self.console.problem(Severity::Error, error));
        Exit::of_all(errors.iter().map(Exit::from))
    }

    fn report_change(&self, id: &str, was: Activity, line: String) -> Result<()> {
        self.say(line);
        let previous = serde_json::json!({"id": id, "previous_status": was.to_string()});
        if self.format == Format::Json { mig_cli::print_json(&previous) } else { Ok(()) }
    }

    fn reset_status(&self, id: &str) -> Result<()> {
        let was = self.project.reset_status(id)?;
        let done = if was == Activity::Idle { "is already" } else { "reset to" };
        self.report_change(id, was, format!("Migration {id} {done} Idle"))
    }

    fn stop(&self, id: &str) -> Result<()> {
        let was = self.project.stop(id)?;
        let done = match was {
            Activity::Importing | Activity::RollingBack => "requested to stop",
            Activity::Stopping => "is already stopping",
            Activity::Idle => "is idle",
            Activity::Disabled => "is disabled",
        };
        self.report_change(id, was, format!("Migration {id} {done}"))
    }

    fn messages(&self, args: &Messages) -> Result<()> {
        let headings = [
            ("source_ids", "Source ID"),
            ("destination_ids", "Destination ID"),
            ("level", "Level"),
            ("message", "Message"),
        ];
        let mut listing = Listing::new(if args.csv { Format::Csv } else { self.format }, &headings);
        let mut any = false;
        self.project.messages(&args.id, args.rows.idlist().as_ref(), |message| {
            any = true;
            let cells = [
                id_text(&message.source),
                id_text(&message.destination),
                format!("{:?}", message.level),
                message.text,
            ];
            listing.add(cells.map(Into::into).into())
        })?;
        if !any {
            self.console.note("No messages for this migration");
        }
        listing.finish()
    }

    fn fields_source(&self, id: &str) -> Result<()> {
        let mut listing = Listing::new(
            self.format,
            &[("machine_name", "Field name"), ("description", "Description")],
        );
        for field in self.project.source_fields(id)? {
            listing.add(vec![field.name.into(), field.label.into()])?;
        }
        listing.finish()
    }
}
