//! From a URL to connections.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use mig_core::{Error, Result, redact};

use crate::{Connection, Dialect};

/// What a connection is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Reading. Nothing is created.
    Read,
    /// Writing. A database that is a file is created if need be.
    Write,
}

/// Connects to one kind of database.
pub trait Driver: Send + Sync {
    /// How its locations begin, such as `sqlite:`. The first is the one to show in help.
    fn prefixes(&self) -> &'static [&'static str];

    /// Whether a location that has none of the prefixes is a list of this driver's settings.
    fn takes_settings(&self, _location: &str) -> bool {
        false
    }

    /// Opens a connection. No error may hold the password.
    fn connect(&self, url: &str, access: Access) -> Result<Box<dyn Connection>>;

    /// Whether there is anything to connect to yet. Only a file may not be there.
    fn exists(&self, _url: &str) -> bool {
        true
    }

    /// For a database that is a file, its dialect, which is known before the file is made.
    fn file_dialect(&self) -> Option<&'static dyn Dialect> {
        None
    }
}

/// The drivers that a program links, as a [`Registry`](mig_core::Registry) service.
#[derive(Clone, Default)]
pub struct Drivers(pub Vec<Arc<dyn Driver>>);

impl Drivers {
    /// The database at `url`, if some driver takes such a location.
    pub fn find(&self, url: &str) -> Option<Database> {
        let begins = |prefix: &&str| {
            url.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
        };
        let driver = self.0.iter().find(|driver| driver.prefixes().iter().any(begins));
        let driver = driver.or_else(|| self.0.iter().find(|driver| driver.takes_settings(url)))?;
        Some(Database { driver: driver.clone(), url: url.into() })
    }

    /// As [`Drivers::find`], with an error that lists the kinds of URL.
    pub fn require(&self, url: &str) -> Result<Database> {
        self.find(url).ok_or_else(|| {
            let known: Vec<_> =
                self.0.iter().map(|it| format!("{}//…", it.prefixes()[0])).collect();
            Error::config(format!("`{}` is not a database URL that is supported", redact(url)))
                .with_hint(format!("use {}", known.join(", ")))
        })
    }
}

/// The databases that `--connection` names, as a [`Registry`](mig_core::Registry) service.
#[derive(Clone, Default)]
pub struct Connections {
    /// What can open them.
    pub drivers: Arc<Drivers>,
    /// The URL of each, by name.
    pub urls: BTreeMap<String, String>,
    /// The URL of the database that holds the id maps.
    pub db: String,
}

impl Connections {
    /// Their names, sorted.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.urls.keys().map(String::as_str)
    }

    /// The database called `name`.
    pub fn get(&self, name: &str) -> Result<Database> {
        self.drivers.require(self.location(name)?)
    }

    /// The location called `name`. One that the environment gives has its name in lower case.
    pub fn location(&self, name: &str) -> Result<&String> {
        self.urls.get(name).or_else(|| self.urls.get(&name.to_lowercase())).ok_or_else(|| {
            Error::config(format!("there is no connection `{name}`"))
                .with_hint(format!("give it with --connection {name}=URL"))
        })
    }
}

/// A database that can be connected to. It shows itself without its password.
#[derive(Clone)]
pub struct Database {
    driver: Arc<dyn Driver>,
    url: Arc<str>,
}

impl Database {
    /// Opens a new connection.
    pub fn connect(&self, access: Access) -> Result<Box<dyn Connection>> {
        let connection = self.driver.connect(&self.url, access);
        connection.map_err(|error| error.context(format_args!("cannot open {self}")))
    }

    /// Opens a connection for reading, unless the database is a file that is not there yet.
    pub fn connect_if_exists(&self) -> Result<Option<Box<dyn Connection>>> {
        self.exists().then(|| self.connect(Access::Read)).transpose()
    }

    pub(crate) fn exists(&self) -> bool {
        self.driver.exists(&self.url)
    }

    pub(crate) fn file_dialect(&self) -> Option<&'static dyn Dialect> {
        self.driver.file_dialect()
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&redact(&self.url))
    }
}
