//! Entries that steer a job, set its variables or write to its log.

use std::time::Duration;

use mig_core::{Error, Result};
use mig_kettle::options::{Unsupported, Var};
use mig_kettle::{Level, Scope, choices, options};

use super::{Entry, Turn};

choices! {
    pub enum Unit { Seconds = "0", Minutes = "1", Hours = "2", }
}

options! {
    pub struct Special {
        /// The job starts here
        is_start: bool = "start",
        /// A dummy
        _is_dummy: bool = "dummy" new "Y",
        /// Repeat
        _repeats: Unsupported = "repeat",
        /// Schedule
        _schedule: Unsupported = "schedulerType",
    }

    pub struct Success {}

    pub struct Abort {
        /// Message
        message: Var = "message" or "the job is aborted",
    }

    pub struct WriteToLog {
        /// Level
        level: Level = "loglevel" new "Basic",
        /// Subject
        subject: Var = "logsubject",
        /// Message
        message: Var = "logmessage",
    }

    pub struct MessageBox {
        /// Title
        title: Var = "titremessage",
        /// Message, which goes to the log
        message: Var = "bodymessage",
    }

    pub struct Delay {
        /// Time
        time: u64 = "maximumTimeout" new "1",
        /// In seconds (0), minutes (1) or hours (2)
        unit: Unit = "scaletime" new "0",
    }

    pub struct Assignment {
        /// Variable
        name: String = "variable_name",
        /// Value
        value: String = "variable_value",
        /// Valid in
        scope: Scope = "variable_type" new "CURRENT_JOB",
    }

    pub struct SetVariables {
        /// Properties file
        file: Var = "filename",
        /// Its variables are valid in
        file_scope: Scope = "file_variable_type" new "CURRENT_JOB",
        /// Replace variables in names and values
        substitutes: bool = "replacevars" new "Y",
        /// Variables
        assignments: Vec<Assignment> = "fields/field",
    }
}

impl Entry for Special {
    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        if !self.is_start {
            turn.run.outcome.lock().errors = turn.run.previous.errors;
        }
        Ok(self.is_start || !turn.run.previous.failed)
    }
}

impl Entry for Success {
    fn run(&self, _: &Turn<'_>) -> Result<bool> {
        Ok(true)
    }
}

impl Entry for Abort {
    fn run(&self, _: &Turn<'_>) -> Result<bool> {
        Err(Error::fatal(&*self.message))
    }
}

fn log(turn: &Turn<'_>, level: Level, parts: [&str; 2]) -> Result<bool> {
    turn.log(
        level,
        &parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": "),
    );
    Ok(true)
}

impl Entry for WriteToLog {
    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        log(turn, self.level, [&self.subject, &self.message])
    }
}

impl Entry for MessageBox {
    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        log(turn, Level::Basic, [&self.title, &self.message])
    }
}

impl Entry for Delay {
    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        turn.run
            .sleep(Duration::from_secs(self.time.saturating_mul([1, 60, 3600][self.unit as usize])))
            .map(|()| true)
    }
}

impl Entry for SetVariables {
    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        let file = (!self.file.is_empty())
            .then(|| crate::home::properties(&turn.path(&self.file)?))
            .transpose()?;
        let from_file = file.into_iter().flatten().map(|(name, value)| Assignment {
            name,
            value,
            scope: self.file_scope,
        });
        for Assignment { name, value, scope } in from_file.chain(self.assignments.clone()) {
            let [name, value] = [name, value]
                .map(|text| if self.substitutes { turn.variables.substitute(&text) } else { text });
            turn.variables.set_in(scope, &name, &value);
        }
        Ok(true)
    }
}
