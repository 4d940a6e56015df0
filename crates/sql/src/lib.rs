//! What every SQL driver offers, and the SQL that is the same for all of them. It knows no engine
//! in particular.
//!
//! ```
//! use mig_core::Type;
//! use mig_sql::{Table, TableColumn};
//!
//! let columns = vec![TableColumn::new("id", Type::BIGINT).required()];
//! let table = Table::new("city", columns).with_primary_key(["id"]);
//! assert!(table.is_unique(&["ID"]));
//! ```

mod catalog;
mod connection;
mod database;
mod ddl;
mod dialect;
mod keyed;

pub use catalog::{ColumnDefault, ForeignKey, Index, Native, Table, TableColumn, TableName};
pub use connection::{Connection, EachRow, RunLock};
pub use database::{Access, Database, Driver, Drivers};
pub use dialect::Dialect;
