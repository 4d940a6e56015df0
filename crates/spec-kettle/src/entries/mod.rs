//! The entries of a job.

mod children;
mod database;
mod evaluate;
mod files;
mod mail;
mod shell;
mod simple;
mod zip;

use mig_core::{Error, Place, Result};
use mig_kettle::child::Reference;
use mig_kettle::db::Connection;
use mig_kettle::{Context, Element, Row};
use mig_steps_kettle::{Plugin, plugins};

use crate::scope::Scope;
use crate::{FileKind, Problems};

/// An entry with its options read.
pub trait Entry {
    /// Reports options that cannot work, without looking outside the file.
    fn validate(&self) -> Result<()> {
        Ok(())
    }

    /// The file that it runs.
    fn child(&self) -> Option<(Reference, FileKind)> {
        None
    }

    /// Does its work, and says whether it succeeded. A test that says no is not an error.
    fn run(&self, turn: &Turn<'_>) -> Result<bool>;
}

/// One run of an entry. Its outcome starts as the previous entry's, without the errors.
pub struct Turn<'a> {
    pub(crate) context: Context,
    pub(crate) scope: &'a Scope,
}

impl std::ops::Deref for Turn<'_> {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

impl Turn<'_> {
    /// The values of a result row as text.
    fn texts(&self, row: &Row) -> Result<Vec<String>> {
        let fields = self.run.previous.rows.iter().flat_map(|it| it.fields.iter());
        fields
            .zip(row)
            .map(|(field, value)| self.format(field).text(value).map(Into::into))
            .collect()
    }

    fn rows(&self) -> &[Row] {
        self.run.previous.rows.as_ref().map_or(&[], |it| &it.rows)
    }

    /// The text of one field of a result row.
    fn text_of(&self, row: &Row, name: &str) -> Result<String> {
        let index = self.run.previous.rows.clone().unwrap_or_default().fields.index(name)?;
        Ok(self.texts(row)?.swap_remove(index))
    }

    /// The first `N` values of each result row as text, with variables replaced.
    fn arguments<const N: usize>(&self) -> Result<Vec<[String; N]>> {
        let first = |texts: Vec<String>| {
            std::array::from_fn(|at| self.variables.substitute(texts.get(at).map_or("", |it| it)))
        };
        self.rows().iter().map(|row| self.texts(row).map(first)).collect()
    }
}

/// Every entry that can be run.
pub static ENTRIES: &[Plugin<dyn Entry>] = plugins! {
    "General" {
        "SPECIAL" "Start or Dummy" simple::Special,
        "TRANS" "Transformation" children::Transformation,
        "JOB" "Job" children::Job,
        "SUCCESS" "Success" simple::Success,
        "ABORT" "Abort job" simple::Abort,
        "SET_VARIABLES" "Set variables" simple::SetVariables,
        "DELAY" "Wait for" simple::Delay,
    }
    "Conditions" {
        "SIMPLE_EVAL" "Simple evaluation" evaluate::SimpleEvaluation,
        "EVAL" "JavaScript" evaluate::JavaScript,
        "FILE_EXISTS" "File exists" files::FileExists,
        "FILES_EXIST" "Check if files exist" files::FilesExist,
        "TABLE_EXISTS" "Table exists" database::TableExists,
        "CHECK_DB_CONNECTIONS" "Check DB connections" database::CheckConnections,
    }
    "Scripting" {
        "SQL" "SQL" database::Sql,
        "TRUNCATE_TABLES" "Truncate tables" database::TruncateTables,
        "SHELL" "Shell" shell::Shell,
    }
    "Files" {
        "CREATE_FOLDER" "Create a folder" files::CreateFolder,
        "COPY_FILES" "Copy files" files::CopyFiles,
        "DELETE_FILE" "Delete file" files::DeleteFile,
        "DELETE_FILES" "Delete files" files::DeleteFiles,
        "ZIP_FILE" "Zip file" zip::ZipFile,
    }
    "Messages" {
        "WRITE_TO_LOG" "Write to log" simple::WriteToLog,
        "MSGBOX_INFO" "Display message" simple::MessageBox,
        "MAIL" "Mail" mail::Mail,
    }
};

pub(crate) struct Read {
    pub entry: Box<dyn Entry>,
    pub connections: Vec<Connection>,
    pub place: Place,
}

pub(crate) fn read(scope: &Scope, element: &Element, problems: &mut Problems) -> Option<Read> {
    let (name, kind) = (element.text_at("name"), element.text_at("type"));
    let place = scope.file.place(element.find("type").unwrap_or(element));
    let Some(plugin) = ENTRIES.iter().find(|it| it.id.eq_ignore_ascii_case(kind)) else {
        problems.errors.push(
            Error::config(format!("{name}: entries of the type {kind} are not supported"))
                .at(&place),
        );
        return None;
    };
    let (entry, connections) =
        scope.read(name, problems, |reading| (plugin.read)(element, reading));
    problems.errors.extend(entry.validate().err().map(|error| error.context(name).at(&place)));
    Some(Read { entry, connections, place })
}
