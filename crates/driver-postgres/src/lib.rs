//! The PostgreSQL driver. Rows travel both ways by binary `COPY`. Locations are `postgres://…`.
//!
//! ```
//! use mig_sql::{Access, Driver};
//!
//! let refused = mig_driver_postgres::Postgres.connect("postgres://db/x?sslmode=odd", Access::Read);
//! assert!(refused.is_err_and(|error| error.message().contains("ssl")));
//! ```

mod bulk;
mod catalog;
mod client;
mod connection;
mod dialect;
mod locks;
mod pour;
mod structure;
mod wire;

use mig_core::Result;
use mig_sql::{Access, Connection, Driver};

/// Connects to PostgreSQL 12 or later.
pub struct Postgres;

impl Driver for Postgres {
    fn prefixes(&self) -> &'static [&'static str] {
        &["postgres:", "postgresql:"]
    }

    fn connect(&self, url: &str, access: Access) -> Result<Box<dyn Connection>> {
        Ok(Box::new(connection::PostgresConnection::open(url, access)?))
    }
}
