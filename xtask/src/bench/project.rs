//! A folder of migrations, and `mig` run in it.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use mig_testkit::{Sandbox, built};

use super::Args;
use super::measure::Measure;

pub struct Project(pub Sandbox);

impl Project {
    pub fn new() -> Self {
        Self(Sandbox::new(built("mig")))
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes the migration `timed`, from what is in the braces of each section.
    pub fn migration(&self, source: &str, process: &str, destination: &str) -> &Self {
        let sections =
            format!("source: {{{source}}}\nprocess: {{{process}}}\ndestination: {{{destination}}}");
        self.0.write("timed.yml", format!("id: timed\n{sections}"));
        self
    }

    /// `mig` with arguments that are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let arguments: Vec<_> = arguments.split_whitespace().chain(["--no-progress"]).collect();
        let mut command = self.0.command(&arguments);
        command.env("KETTLE_HOME", self.0.path());
        command
    }

    pub fn time(&self, arguments: &str, expected: &str) -> Result<Measure> {
        Measure::of(&mut self.command(arguments), expected)
    }

    /// The seconds that it takes to start and do nothing.
    pub fn start_up(&self, args: &Args) -> Result<f64> {
        Ok(args.best(|| self.time("--version", "mig"))?.seconds)
    }

    /// Times counting the rows of a source, which for a file is parsing it.
    pub fn count(&self, source: &str, rows: u64) -> Result<Measure> {
        self.migration(source, "", "plugin: 'null'");
        self.time("status --json", &format!("\"total\":{rows},"))
    }

    /// Times a read of a whole source, of which only the last row is wanted.
    pub fn read(&self, source: &str, last_id: &str, more: &str) -> Result<Measure> {
        self.migration(source, "", "plugin: 'null'");
        self.time(&format!("import timed --update --idlist={last_id} {more}"), "Processed 1 item")
    }

    /// The seconds of such a read that do not depend on the source.
    pub fn read_nothing(args: &Args) -> Result<f64> {
        let source = "plugin: embedded_data, data_rows: [{id: 1}], ids: {id: {type: integer}}";
        Ok(args.best(|| Self::new().read(source, "1", ""))?.seconds)
    }
}
