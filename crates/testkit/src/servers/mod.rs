//! Real servers for tests. `cargo xtask` starts each on loopback unless its variable is already
//! set, and hands the URLs to the tests through those variables.

mod mariadb;
mod mongodb;
mod mssql;
mod postgres;
mod process;
mod solr;

use std::ffi::OsString;

use anyhow::{Context, Result};
pub use mariadb::{MARIADB, MARIADB_TLS};
pub use mongodb::{MONGODB, MONGODB_TLS};
pub use mssql::SQL_SERVER;
pub use postgres::{POSTGRES, POSTGRES_TLS};
pub use process::Home;
pub use solr::{SOLR_CLOUD, SOLR_SECURED, SOLR_STANDALONE};

/// Every server that the end-to-end tests use.
pub const ALL: &[&Server] = &[
    &POSTGRES,
    &POSTGRES_TLS,
    &MARIADB,
    &MARIADB_TLS,
    &MONGODB,
    &MONGODB_TLS,
    &SQL_SERVER,
    &SOLR_CLOUD,
    &SOLR_STANDALONE,
    &SOLR_SECURED,
];

/// A kind of server.
pub struct Server {
    /// The environment variable that holds its URL.
    pub variable: &'static str,
    /// What to install to get it.
    pub install: &'static str,
    /// Starts one in `Home`, waits until it answers, and returns its URL.
    pub start: fn(&mut Home) -> Result<String>,
}

impl Server {
    /// Its URL, for a test. A test never skips for want of a server.
    pub fn url(&self) -> String {
        let missing =
            |_| panic!("{} is not set; run the tests with `cargo xtask e2e`", self.variable);
        std::env::var(self.variable).unwrap_or_else(missing)
    }
}

/// Servers that stop when this is dropped.
#[derive(Default)]
pub struct Running {
    /// Each server's variable and URL.
    pub variables: Vec<(&'static str, OsString)>,
    homes: Vec<(&'static str, Home)>,
}

impl Running {
    /// Starts each of `servers` whose variable is not set.
    pub fn start(servers: &[&Server]) -> Result<Self> {
        let mut running = Self::default();
        for Server { variable, install, start } in servers {
            if let Some(url) = std::env::var_os(variable).filter(|url| !url.is_empty()) {
                running.variables.push((variable, url));
                continue;
            }
            let mut home = Home::new()?;
            let advice =
                || format!("no server for {variable}: set it to one's URL, or install {install}");
            running.variables.push((variable, start(&mut home).with_context(advice)?.into()));
            running.homes.push((variable, home));
        }
        Ok(running)
    }

    /// The variables of the servers that were started here.
    pub fn started(&self) -> impl Iterator<Item = &'static str> {
        self.homes.iter().map(|(variable, _)| *variable)
    }

    /// Crashes one of those, and waits until it is back.
    pub fn restart(&mut self, variable: &str) -> Result<()> {
        let found = self.homes.iter_mut().find(|(it, _)| *it == variable);
        found.with_context(|| format!("{variable} was not started here"))?.1.restart()
    }

    /// The URL of one of the servers.
    pub fn url(&self, server: &Server) -> Result<&OsString> {
        let found = self.variables.iter().find(|(variable, _)| *variable == server.variable);
        found.map(|(_, url)| url).with_context(|| format!("{} was not started", server.variable))
    }
}
