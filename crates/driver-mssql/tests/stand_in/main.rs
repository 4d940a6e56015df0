//! The driver against the stand-in, for what a real server cannot be made to do on demand.

mod limits;
mod link;

use mig_core::Result;
use mig_driver_mssql::SqlServer;
use mig_sql::{Access, Connection, Driver};
use tempfile::TempDir;

/// A new stand-in's folder and URL.
fn start() -> (TempDir, String) {
    let folder = TempDir::new().unwrap();
    let url = mig_standin_mssql::start(folder.path()).unwrap();
    (folder, url)
}

fn connect(location: &str) -> Result<Box<dyn Connection>> {
    SqlServer.connect(location, Access::Write)
}
