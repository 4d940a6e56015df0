//! The driver for MySQL 8 and MariaDB. Locations are `mysql://USER:PASSWORD@HOST:PORT/DATABASE`.
//!
//! ```
//! use mig_sql::{Access, Driver};
//!
//! let refused = mig_driver_mysql::MySql.connect("mysql://ann@localhost", Access::Read);
//! assert!(refused.is_err_and(|error| error.message().contains("no database")));
//! ```

mod address;
mod arrays;
mod catalog;
mod connection;
mod declaration;
mod dialect;
mod error;
mod fit;
mod ids;
mod keys;
mod layout;
mod link;
mod lock;
mod value;
mod write;

use mig_core::Result;
use mig_sql::{Access, Connection, Driver};

/// Connects to MySQL and MariaDB servers.
pub struct MySql;

impl Driver for MySql {
    fn prefixes(&self) -> &'static [&'static str] {
        &["mysql:", "mariadb:"]
    }

    fn connect(&self, url: &str, access: Access) -> Result<Box<dyn Connection>> {
        Ok(Box::new(connection::MySqlConnection::open(&address::Address::parse(url)?, access)?))
    }
}
