//! The stores that this program links.

use std::sync::Arc;

use mig_core::Registry;
use mig_sql::{Drivers, Openers};

pub fn registry() -> Registry {
    let mut registry = Registry::default();
    registry.provide(Drivers(vec![
        #[cfg(feature = "postgres")]
        Arc::new(mig_driver_postgres::Postgres),
        #[cfg(feature = "mysql")]
        Arc::new(mig_driver_mysql::MySql),
        #[cfg(feature = "mssql")]
        Arc::new(mig_driver_mssql::SqlServer),
        Arc::new(mig_driver_sqlite::Sqlite),
    ]));
    registry.provide(Openers(vec![
        #[cfg(feature = "mongodb")]
        mig_driver_mongodb::open,
        #[cfg(feature = "solr")]
        mig_solr_tables::open,
        #[cfg(feature = "files")]
        mig_driver_file::open,
    ]));
    registry
}
