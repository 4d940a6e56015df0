//! The SQLite driver, on a bundled SQLite. Locations are `sqlite://PATH`.
//!
//! ```
//! use mig_sql::{Access, Driver};
//!
//! let mut db = mig_driver_sqlite::Sqlite.connect("sqlite://:memory:", Access::Write)?;
//! assert_eq!(db.value("SELECT ? + 1", &[41.into()])?, 42.into());
//! # Ok::<(), mig_core::Error>(())
//! ```

mod catalog;
mod checkpoints;
mod connection;
mod dialect;
mod locks;
mod value;

use std::path::Path;

use mig_core::Result;
use mig_sql::{Access, Connection, Dialect, Driver};

/// Connects to SQLite files.
pub struct Sqlite;

impl Driver for Sqlite {
    fn prefixes(&self) -> &'static [&'static str] {
        &["sqlite:"]
    }

    fn connect(&self, url: &str, access: Access) -> Result<Box<dyn Connection>> {
        Ok(Box::new(connection::SqliteConnection::open(path(url), access)?))
    }

    fn exists(&self, url: &str) -> bool {
        path(url).exists()
    }

    fn file_dialect(&self) -> Option<&'static dyn Dialect> {
        Some(&dialect::SqliteDialect)
    }
}

fn path(url: &str) -> &Path {
    let rest = url.split_once(':').map_or(url, |(_, rest)| rest);
    Path::new(rest.strip_prefix("//").unwrap_or(rest))
}
