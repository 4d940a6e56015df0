//! The SQL Server driver, on tiberius. A location is an `mssql://` URL, or a connection string as
//! ADO.NET, ODBC, JDBC or jTDS write it.
//!
//! ```
//! use std::sync::Arc;
//!
//! let drivers = mig_sql::Drivers(vec![Arc::new(mig_driver_mssql::SqlServer)]);
//! assert!(drivers.find(r"Data Source=db\EXPRESS;Initial Catalog=shop;User ID=ann").is_some());
//! assert!(drivers.find("jdbc:jtds:sqlserver://db:1433/shop").is_some());
//! assert!(drivers.find("shop.csv").is_none());
//! ```

mod catalog;
mod client;
mod connection;
mod dialect;
mod fit;
mod location;
mod lock;
mod stage;
mod statements;
mod transport;
mod types;
mod value;

use mig_core::Result;
use mig_sql::{Access, Connection, Driver};

use crate::location::Location;

/// Connects to SQL Server, Azure SQL and Babelfish.
pub struct SqlServer;

impl Driver for SqlServer {
    fn prefixes(&self) -> &'static [&'static str] {
        &["mssql:", "sqlserver:", "jdbc:sqlserver:", "jdbc:jtds:sqlserver:"]
    }

    fn takes_settings(&self, location: &str) -> bool {
        location::is_setting_list(location)
    }

    fn connect(&self, url: &str, _: Access) -> Result<Box<dyn Connection>> {
        Ok(Box::new(connection::SqlServerConnection::open(Location::parse(url)?)?))
    }
}
