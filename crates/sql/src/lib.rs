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
mod endpoint;
mod generic;
mod json;
mod keyed;
mod load;
mod named;
mod runtime;

pub use catalog::{
    ColumnDefault, ForeignKey, Index, Listing, Native, Surveyed, Table, TableColumn, TableName,
};
pub use connection::{Connection, EachRow, RunLock};
pub use database::{Access, Connections, Database, Driver, Drivers};
pub use dialect::Dialect;
pub use endpoint::{
    Design, Endpoint, KeyRange, Opener, Openers, Scan, Snapshot, is_outgrown, outgrown,
};
pub use generic::endpoint;
pub use json::repeats_a_key;
pub use keyed::padded;
pub use load::{Closing, Load, Loader, Mode, Portion};
pub use named::Named;
#[cfg(feature = "runtime")]
pub use runtime::runtime;
pub use runtime::{LOCK_TIMEOUT, RoundTrip, Spares, keep_alive, worth_a_trip};
