//! What a process plugin is.

use mig_core::{Error, Place, PluginKind, Text, Value};

use crate::{Name, Row};

/// One step of a pipeline.
///
/// When the value is a list of several values, the pipeline calls the plugin once for each, unless
/// it [takes lists](Self::takes_lists). A row may be processed more than once, as when its batch is
/// retried, so a plugin keeps no state between rows.
pub trait ProcessPlugin: Send + Sync {
    /// Turns the value so far into the next one.
    fn transform(&self, value: Value, row: &mut Row<'_>) -> Result<Value, Halt>;

    /// Whether it gets the whole value, even a list of several.
    fn takes_lists(&self) -> bool {
        false
    }

    /// Whether `result` is a list of several values, for the next step to take one by one.
    fn gives_list(&self, _result: &Value) -> bool {
        false
    }

    /// What it reaches for besides its value.
    fn uses(&self) -> Uses {
        Uses::default()
    }
}

impl PluginKind for dyn ProcessPlugin {
    const NAME: &str = "process plugin";
}

/// Why a pipeline ended early.
#[derive(Debug)]
pub enum Halt {
    /// This property is null; the others go on.
    Stop,
    /// The row is left out, with a message if there is one to record.
    Skip(Option<String>),
    /// The row fails or, if the error is of another kind than `Row`, the run does.
    Fail(Error),
}

impl Halt {
    /// Fails the row.
    pub fn fail(message: impl Into<String>) -> Self {
        Self::Fail(Error::row(message))
    }

    /// Fails the row because its value is not what the plugin works on.
    pub fn expected(what: &str, found: &Value) -> Self {
        Self::fail(format!("expected {what}, but the value is {}", found.brief()))
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Fail(error)
    }
}

/// What a plugin or a pipeline reaches for, known before the first row.
#[derive(Debug, Clone, Default)]
pub struct Uses {
    /// The properties that it reads from the row.
    pub names: Vec<Name>,
    /// The migrations whose id maps it reads, and where each is named.
    pub lookups: Vec<(Text, Place)>,
    /// Whether it reads the id map of whichever migration is running.
    pub looks_up_itself: bool,
    /// The entity types of which it may make entities, each with the fields that those get.
    pub creates: Vec<(Text, Vec<Text>)>,
    /// The migrations in which it may make stubs.
    pub stubs: Vec<Text>,
    /// How many lookups it makes in a chain, each needing the answer to the one before.
    pub lookup_rounds: usize,
    /// Whether it has [tasks](mig_core::Session::task), as a download does. Each row is then
    /// rehearsed whole before its transaction begins.
    pub has_effects: bool,
}

impl Uses {
    /// Adds what a later step of the same pipeline uses.
    pub(crate) fn then(&mut self, later: Self) {
        self.names.extend(later.names);
        self.lookups.extend(later.lookups);
        self.looks_up_itself |= later.looks_up_itself;
        self.creates.extend(later.creates);
        self.stubs.extend(later.stubs);
        self.lookup_rounds += later.lookup_rounds;
        self.has_effects |= later.has_effects;
    }
}
