//! Real servers for tests. `cargo xtask` starts each on loopback unless its variable is already
//! set, and hands the URLs to the tests through those variables.

mod mongodb;
mod mssql;
mod mysql;
mod postgres;
mod process;
mod solr;
mod visits;

use std::ffi::OsString;

use anyhow::{Context, Result};
pub use mongodb::{MONGODB, MONGODB_TLS};
pub use mssql::SQL_SERVER;
pub use mysql::{MARIADB, MARIADB_TLS};
pub use postgres::{POSTGRES, POSTGRES_TLS};
pub use process::Home;
pub use solr::{SOLR_CLOUD, SOLR_SECURED, SOLR_STANDALONE};
pub use visits::{VISITS, visitors};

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

/// Servers, each with another make or version on which its tests must pass too.
pub const ALTERNATIVES: &[(&Server, &Server)] = &[
    (&MARIADB, &mysql::MYSQL_8),
    (&MARIADB_TLS, &mysql::MYSQL_8_TLS),
    (&SOLR_CLOUD, &solr::SOLR_10_CLOUD),
    (&SOLR_STANDALONE, &solr::SOLR_10_STANDALONE),
    (&SOLR_SECURED, &solr::SOLR_10_SECURED),
];

/// A program that `.ci/run` installs off `PATH`, where another version has its name.
fn tool(folder: &str, program: &str) -> String {
    let tools = std::env::var("MIG_CI_TOOLS").unwrap_or("/var/tmp/mig-ci".into());
    format!("{tools}/{folder}/bin/{program}")
}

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
        visits::note(self).expect("the folder for notes is writable");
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

    /// Stops a server, and gives its variable the URL of another.
    pub fn replace(&mut self, old: &Server, new: &Server) -> Result<()> {
        self.homes.retain(|(variable, _)| *variable != old.variable);
        self.variables.retain(|(variable, _)| *variable != old.variable);
        let Self { variables, homes } = Self::start(&[new])?;
        self.variables.extend(variables.into_iter().map(|(_, url)| (old.variable, url)));
        self.homes.extend(homes);
        Ok(())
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
