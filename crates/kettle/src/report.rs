//! What a run tells its observer, and what it leaves for the next job entry.

use std::ops::AddAssign;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use mig_core::{Error, Text, Value};
use parking_lot::Mutex;
use serde::Serialize;

use crate::{Fields, Row};

crate::choices! {
    /// How much is logged, from least to most.
    pub enum Level {
        Basic = "Basic" | "log_level_basic",
        Nothing = "Nothing" | "log_level_nothing",
        Error = "Error" | "log_level_error",
        Minimal = "Minimal" | "log_level_minimal",
        Detailed = "Detailed" | "log_level_detailed",
        Debug = "Debug" | "log_level_debug",
        Rowlevel = "Rowlevel" | "log_level_rowlevel",
    }
}

impl Level {
    const RISING: [Self; 7] = [
        Self::Nothing,
        Self::Error,
        Self::Minimal,
        Self::Basic,
        Self::Detailed,
        Self::Debug,
        Self::Rowlevel,
    ];

    /// The level of this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::RISING.into_iter().find(|level| level.to_string().eq_ignore_ascii_case(name))
    }

    /// Whether a log at this level shows a line of that one.
    pub fn shows(self, line: Self) -> bool {
        let rank = |level| Self::RISING.iter().position(|it| *it == level);
        line != Self::Nothing && rank(line) <= rank(self)
    }
}

/// Rows, as Kettle counts them.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Lines {
    /// Taken from other steps.
    pub read: u64,
    /// Passed on.
    pub written: u64,
    /// Read from a file or a database.
    pub input: u64,
    /// Added to a file or a database.
    pub output: u64,
    /// Changed or deleted in a database.
    pub updated: u64,
    /// Sent down an error hop.
    pub rejected: u64,
}

impl Lines {
    /// The rows that the step has dealt with, for its rate.
    pub fn most(&self) -> u64 {
        self.read.max(self.input).max(self.written + self.rejected).max(self.output + self.updated)
    }
}

impl AddAssign for Lines {
    fn add_assign(&mut self, other: Self) {
        self.read += other.read;
        self.written += other.written;
        self.input += other.input;
        self.output += other.output;
        self.updated += other.updated;
        self.rejected += other.rejected;
    }
}

/// How far a step or a job entry is. The later of two says more of both.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// It did all its work.
    Done,
    /// It was halted before that.
    Stopped,
    /// It has not ended.
    #[default]
    Running,
    /// An error ended it.
    Failed,
}

/// The counts of one copy of a step, as they stand.
#[derive(Debug, Clone, Default)]
pub struct Meter {
    /// The step's name. Within a mapping it is `mapping/step`.
    pub name: String,
    /// Its type, as the file has it.
    pub kind: &'static str,
    /// Which copy, from 0.
    pub copy: usize,
    /// Its rows.
    pub lines: Lines,
    /// How far it is.
    pub state: State,
    /// From the start of the run to its last row.
    pub elapsed: Duration,
}

/// A field, what happened to its value, and how often.
type Loss = (Text, &'static str, u64);

/// Counts what Kettle changes or drops without a word, so that it can be said at the end.
#[derive(Clone, Default)]
pub struct Losses(Arc<Mutex<Vec<Loss>>>);

impl Losses {
    /// Counts one case. `field` is empty if it is about a whole row.
    pub fn note(&self, field: &str, what: &'static str) {
        let mut all = self.0.lock();
        match all.iter_mut().find(|(name, known, _)| std::ptr::eq(*known, what) && name == field) {
            Some((.., count)) => *count += 1,
            None => all.push((field.into(), what, 1)),
        }
    }

    /// Notes something that holds for the whole step.
    pub fn remark(&self, what: &'static str) {
        self.0.lock().push((Text::default(), what, 0));
    }

    /// A warning for each kind of case so far.
    pub(crate) fn take(&self) -> Vec<Error> {
        let warning = |(field, what, count): (Text, &str, u64)| {
            let warning = Error::row(match count {
                0 => what.into(),
                1 => format!("{what} (once)"),
                _ => format!("{what} ({count} times)"),
            });
            if field.is_empty() { warning } else { warning.context(format_args!("`{field}`")) }
        };
        self.0.lock().drain(..).map(warning).collect()
    }
}

/// Something that a terminal or a page may want to show. `file` is the name of a job or transformation.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "the variants explain their fields")]
pub enum Notice<'a> {
    /// A line that a step or entry logs.
    Log { level: Level, source: &'a str, text: &'a str },
    /// Something deserves a look, but the run goes on.
    Warning(&'a Error),
    /// Why a transformation or an entry failed.
    Failure(&'a Error),
    /// A row went down an error hop, or ended the run.
    Rejected { step: &'a str, fields: &'a Fields, row: &'a [Value], error: &'a Error },
    /// A transformation's rows start to move. Its meters can be watched from now on.
    Started(&'a Arc<crate::Run>),
    /// It has ended, and says whether it succeeded.
    Finished(&'a crate::Run, bool),
    /// A job entry has started or ended. The outermost job has depth 0.
    Entry { file: &'a str, depth: usize, name: &'a str, state: State },
}

impl Notice<'_> {
    /// What a log file says of it, with the time, if it belongs in one at the level `kept`.
    pub fn log_line(self, kept: Level, zone: &TimeZone) -> Option<String> {
        let (level, text) = match self {
            Self::Log { level, source, text } => (level, format!("{source} - {text}")),
            Self::Warning(warning) => (Level::Minimal, format!("warning - {warning}")),
            Self::Failure(error) => (Level::Error, format!("ERROR - {error}")),
            Self::Entry { file, name, state: State::Running, .. } => {
                (Level::Basic, format!("{file} - starting {name}"))
            }
            Self::Finished(run, succeeded) => (
                Level::Minimal,
                format!("{} - {}", run.name, if succeeded { "finished" } else { "failed" }),
            ),
            _ => return None,
        };
        kept.shows(level).then(|| {
            format!("{} - {text}", zone.to_datetime(Timestamp::now()).strftime("%Y/%m/%d %H:%M:%S"))
        })
    }
}

/// Rows that one entry leaves for the next.
#[derive(Clone, Default)]
pub struct ResultRows {
    /// Their fields.
    pub fields: Fields,
    /// The rows.
    pub rows: Vec<Row>,
}

/// A file that one entry leaves for the next.
#[derive(Clone)]
pub struct ResultFile {
    /// Where it is.
    pub path: PathBuf,
    /// `GENERAL`, `LOG`, and so on.
    pub kind: String,
    /// The step or entry that named it.
    pub origin: String,
}

/// How a job entry, a job or a transformation ended.
#[derive(Clone, Default)]
pub struct Outcome {
    /// Whether it failed, or a test said no.
    pub failed: bool,
    /// How many errors there were.
    pub errors: u64,
    /// The status of the last command.
    pub exit_status: i64,
    /// The rows that it moved.
    pub lines: Lines,
    /// The result rows, once something has set them.
    pub rows: Option<Arc<ResultRows>>,
    /// The result files.
    pub files: Vec<ResultFile>,
}

impl Outcome {
    /// Adds a result file, unless it is there.
    pub fn add_file(&mut self, file: ResultFile) {
        if self.files.iter().rev().take(1000).all(|known| known.path != file.path) {
            self.files.push(file);
        }
    }
}
