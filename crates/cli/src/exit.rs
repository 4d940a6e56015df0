use std::process::ExitCode;

use mig_core::{Error, ErrorKind};

/// How a command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// Everything arrived.
    Success = 0,
    /// The run failed or was stopped, or a row was rejected.
    Failed = 1,
    /// The usage or configuration is wrong, or the run was refused. Nothing was written.
    Refused = 2,
}

impl Exit {
    /// `Success` if `clean`, else `Failed`.
    pub fn of(clean: bool) -> Self {
        if clean { Self::Success } else { Self::Failed }
    }

    /// The outcome of several parts: `Refused` only if all were, since otherwise something ran.
    pub fn of_all(parts: impl IntoIterator<Item = Self>) -> Self {
        let both = |all, part| if all == part { all } else { Self::Failed };
        parts.into_iter().reduce(both).unwrap_or(Self::Success)
    }
}

impl From<&Error> for Exit {
    fn from(error: &Error) -> Self {
        if error.kind() == ErrorKind::Config { Self::Refused } else { Self::Failed }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
