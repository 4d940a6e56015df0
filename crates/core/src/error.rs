//! One error type, whose kind says who has to act.

use std::fmt;

use crate::{Place, conceal};

/// A result with this toolkit's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What should happen after an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The usage or configuration is wrong, or the run was refused. Nothing was written.
    Config,
    /// One row is at fault. The others can go on.
    Row,
    /// Trying again may work: a deadlock, a busy server.
    Transient,
    /// The run cannot go on.
    Fatal,
    /// The run was asked to stop, or needs no more rows.
    Stopped,
}

/// What failed, where, and what to do about it. It must never hold a secret.
#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    place: Option<Place>,
    hint: Option<String>,
    missing_plugin: Option<(&'static str, String)>,
}

impl Error {
    /// An error of any kind.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = conceal(message.into()).into_owned();
        Self(Box::new(Details { kind, message, place: None, hint: None, missing_plugin: None }))
    }

    /// See [`ErrorKind::Config`].
    pub fn config(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    /// See [`ErrorKind::Row`].
    pub fn row(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Row, message)
    }

    /// See [`ErrorKind::Transient`].
    pub fn transient(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Transient, message)
    }

    /// See [`ErrorKind::Fatal`].
    pub fn fatal(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Fatal, message)
    }

    /// See [`ErrorKind::Stopped`].
    pub fn stopped() -> Self {
        Self::new(ErrorKind::Stopped, "stopped")
    }

    /// Says that there is no plugin of this kind and name.
    pub fn unknown_plugin(kind: &'static str, name: &str) -> Self {
        let mut error = Self::config(format!("unknown {kind} `{name}`"));
        error.0.missing_plugin = Some((kind, name.into()));
        error
    }

    /// The kind and name of the plugin whose absence it reports, if it does.
    pub fn missing_plugin(&self) -> Option<(&'static str, &str)> {
        self.0.missing_plugin.as_ref().map(|(kind, name)| (*kind, name.as_str()))
    }

    /// Points at a place in a file, unless a more exact one is already set.
    pub fn at(mut self, place: &Place) -> Self {
        self.0.place.get_or_insert_with(|| place.clone());
        self
    }

    /// Says what the user can do.
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(conceal(hint.into()).into_owned());
        self
    }

    /// Suggests the known name that is nearest to a wrong one, if any is near.
    pub fn suggest<'a>(self, wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match crate::nearest(wrong, known) {
            Some(name) => self.with_hint(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// The same error, for someone else to act on.
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Puts what was being done in front of the message.
    pub fn context(mut self, what: impl fmt::Display) -> Self {
        self.0.message = format!("{}: {}", conceal(what.to_string()), self.0.message);
        self
    }

    /// Who has to act.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What failed, without place and hint.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where in a migration or settings file the cause lies.
    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    /// What the user can do.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = self.place() {
            write!(f, "{place}: ")?;
        }
        f.write_str(self.message())?;
        self.hint().map_or(Ok(()), |hint| write!(f, " ({hint})"))
    }
}

impl std::error::Error for Error {}

/// An [`Error`] that travelled through a `Read` or `Write` comes back as it was.
impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        error.downcast().unwrap_or_else(|other| Self::fatal(other.to_string()))
    }
}

impl serde::de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::config(message.to_string())
    }

    fn missing_field(field: &'static str) -> Self {
        Self::config(format!("the option `{field}` is missing"))
    }

    fn unknown_variant(variant: &str, expected: &'static [&'static str]) -> Self {
        Self::config(format!("`{variant}` is not one of: {}", expected.join(", ")))
            .suggest(variant, expected.iter().copied())
    }
}
