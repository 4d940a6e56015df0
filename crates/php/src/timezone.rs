//! PHP's default time zone.

use jiff::tz::TimeZone;
use mig_core::{Error, Result};

/// A time zone. As a service of the registry it is PHP's default zone; without one, that is UTC.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Timezone(pub(crate) TimeZone);

impl Default for Timezone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl Timezone {
    /// The zone with this name, such as `Europe/Oslo`.
    pub fn parse(name: &str) -> Result<Self> {
        TimeZone::get(name).map(Self).map_err(|_| {
            Error::config(format!("`{name}` is not a time zone such as `Europe/Oslo` or `UTC`"))
        })
    }

    /// The zone's rules, for date arithmetic outside this crate.
    pub fn rules(&self) -> &TimeZone {
        &self.0
    }
}
