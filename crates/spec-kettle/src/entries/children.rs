//! Entries that run another file.

use std::fs::OpenOptions;
use std::io::Write;
use std::sync::Arc;

use mig_core::Result;
use mig_kettle::child::{Method, Reference};
use mig_kettle::options::{At, FieldName, IfGiven, Reading, Setting, Shape, Unsupported, Var};
use mig_kettle::{Host, Notice, Outcome, ResultFile, ResultRows, Row, files, options};
use parking_lot::Mutex;

use super::{Entry, Turn};
use crate::FileKind;
use crate::scope::Scope;

/// The tags `argument0`, `argument1` and so on.
#[derive(Clone)]
pub struct Arguments(pub Vec<String>);

impl Setting for Arguments {
    fn read(at: At<'_>, reading: &mut Reading<'_>) -> Self {
        let tags = (0..).map_while(|number| at.parent.find(&format!("argument{number}")));
        Self(tags.map(|tag| reading.variables.substitute(&tag.text)).collect())
    }

    fn shape() -> Shape {
        Shape::Text
    }
}

options! {
    pub struct Given {
        /// Parameter
        name: String = "name",
        /// From the result rows' field
        field: FieldName = "stream_name",
        /// Value
        value: Var = "value",
    }

    pub struct LogFile {
        /// Log file, without its extension
        name: IfGiven<Var> = "set_logfile?logfile",
        /// Its extension
        extension: Var = "logext",
        /// Append to it
        appends: bool = "set_append_logfile",
        /// Add the date
        has_date: bool = "add_date",
        /// Add the time
        has_time: bool = "add_time",
    }

    pub struct Call {
        /// Found by
        method: Method = "specification_method" new "filename",
        /// File
        file: Var = "filename",
        /// Folder in the repository
        folder: Var = "directory",
        /// Run for each result row
        is_per_row: bool = "exec_per_row",
        /// Pass all parameters
        passes_all: bool = "parameters/pass_all_parameters" or "Y",
        /// Parameters
        parameters: Vec<Given> = "parameters/parameter",
        /// Take the arguments from the result rows
        has_row_arguments: bool = "arg_from_previous",
        /// First argument
        arguments: Arguments = "argument0",
        /// Clear the result rows first
        clears_rows: bool = "clear_rows",
        /// Clear the result files first
        clears_files: bool = "clear_files",
        /// Log
        log: LogFile = "",
        /// Remote server
        _remote: Unsupported = "slave_server_name",
        /// Cluster
        _cluster: Unsupported = "cluster",
    }

    pub struct Transformation {
        /// Call
        call: Call = "",
        /// Name in the repository
        name: Var = "transname",
    }

    pub struct Job {
        /// Call
        call: Call = "",
        /// Name in the repository
        name: Var = "jobname",
    }
}

impl LogFile {
    /// The entry's own log, if it has one, which becomes a result file.
    pub fn open(&self, turn: &Turn<'_>) -> Result<Option<std::fs::File>> {
        let Some(name) = &self.name.0 else { return Ok(None) };
        let (stamp, dot) = (
            mig_steps_kettle::stamp(turn, None, self.has_date, self.has_time)?,
            if self.extension.is_empty() { "" } else { "." },
        );
        let path = turn.path(&format!("{}{stamp}{dot}{}", &**name, &*self.extension))?;
        files::make_parent(&path)?;
        let file = OpenOptions::new()
            .create(true)
            .write(true)
            .append(self.appends)
            .truncate(!self.appends)
            .open(&path);
        let file = file.map_err(|error| files::failure("write", &path, error))?;
        turn.run.outcome.lock().add_file(ResultFile {
            path,
            kind: "LOG".into(),
            origin: turn.name.to_string(),
        });
        Ok(Some(file))
    }
}

impl Call {
    fn reference(&self, name: &Var) -> Reference {
        Reference {
            method: self.method,
            file: self.file.clone(),
            name: name.clone(),
            folder: self.folder.clone(),
        }
    }

    /// The job's scope, with an observer that also writes the entry's log.
    fn scope(&self, turn: &Turn<'_>) -> Result<Scope> {
        let Some(file) = self.log.open(turn)?.map(Mutex::new) else {
            return Ok(turn.scope.clone());
        };
        let outer = turn.scope.host.clone();
        let observer = move |notice: Notice<'_>| {
            // A log that cannot be written must not end the run.
            let _ = notice
                .log_line(outer.level, &outer.zone)
                .map(|line| writeln!(file.lock(), "{line}"));
            outer.tell(notice);
        };
        Ok(Scope {
            host: Host { observer: Arc::new(observer), ..Host::clone(&turn.scope.host) }.into(),
            ..turn.scope.clone()
        })
    }

    fn run(&self, turn: &Turn<'_>, name: &Var, kind: FileKind) -> Result<bool> {
        let (scope, all) = (self.scope(turn)?, turn.run.previous.rows.clone().unwrap_or_default());
        let file = scope.child(&self.reference(name), kind)?;
        let turns: Vec<_> =
            if self.is_per_row { all.rows.iter().map(Some).collect() } else { vec![None] };
        for row in turns {
            turn.run.go_on()?;
            let mut previous = Outcome {
                failed: turn.run.previous.failed,
                errors: turn.run.previous.errors,
                ..turn.run.outcome.lock().clone()
            };
            previous.files.retain(|_| !self.clears_files);
            previous.rows = match row {
                Some(row) => {
                    Some(ResultRows { fields: all.fields.clone(), rows: vec![row.clone()] }.into())
                }
                None => previous.rows.filter(|_| !self.clears_rows),
            };
            let (handed, source) = (previous.rows.clone(), row.or(all.rows.first()));
            let inherited = if self.passes_all { scope.handed_down(&file) } else { Vec::new() };
            let child = scope.enter(
                file.clone(),
                scope.variables.child(),
                &[inherited, self.given(turn, source)?].concat(),
            )?;
            let arguments = match source.filter(|_| self.has_row_arguments) {
                Some(row) => turn.texts(row)?,
                None if self.arguments.0.is_empty() => turn.run.arguments.clone(),
                None => self.arguments.0.clone(),
            };
            let (mut outcome, error) = if kind == FileKind::Job {
                child.run_job(previous, &arguments)
            } else {
                child.run_transformation(previous, &arguments)
            };
            error.iter().for_each(|error| scope.host.tell(Notice::Failure(error)));
            // A child that made no rows leaves them all, and not just the one that it was given.
            if row.is_some()
                && outcome.rows.as_ref().map(Arc::as_ptr) == handed.as_ref().map(Arc::as_ptr)
            {
                outcome.rows = Some(all.clone());
            }
            let failed = outcome.failed;
            *turn.run.outcome.lock() = outcome;
            if failed {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn given(&self, turn: &Turn<'_>, row: Option<&Row>) -> Result<Vec<(String, String)>> {
        let value = |it: &Given| {
            row.filter(|_| !it.field.trim().is_empty())
                .map_or(Ok(it.value.0.clone()), |row| turn.text_of(row, it.field.trim()))
        };
        self.parameters
            .iter()
            .filter(|it| !it.name.is_empty())
            .map(|it| Ok((it.name.clone(), value(it)?)))
            .collect()
    }
}

impl Entry for Transformation {
    fn child(&self) -> Option<(Reference, FileKind)> {
        Some((self.call.reference(&self.name), FileKind::Transformation))
    }

    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        self.call.run(turn, &self.name, FileKind::Transformation)
    }
}

impl Entry for Job {
    fn child(&self) -> Option<(Reference, FileKind)> {
        Some((self.call.reference(&self.name), FileKind::Job))
    }

    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        self.call.run(turn, &self.name, FileKind::Job)
    }
}
