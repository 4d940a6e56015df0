//! Makes a file a store of one table: CSV, TSV, JSON, JSON Lines, XML, xlsx or Parquet, perhaps
//! compressed. The formats' syntax is in their own crates. This one finds headers, learns types from
//! every row, and loads a file so that it appears whole or not at all.
//!
//! ```
//! use mig_core::Registry;
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("shops.csv");
//! std::fs::write(&path, "Our shops;;\nid;zip;rent\n1;10001;900\n2;00501;1.250,50\n")?;
//! let file = mig_driver_file::open(path.to_str().unwrap(), &Registry::default()).unwrap()?;
//! let table = file.describe(&"shops".into())?.unwrap();
//! let types: Vec<_> = table.columns.iter().map(|column| column.ty.to_string()).collect();
//! assert_eq!(types, ["int64", "text", "decimal"]);
//! # Ok::<(), mig_core::Error>(())
//! ```

mod endpoint;
mod grid;
mod location;
mod typing;
mod untyped;
mod write;

use std::sync::Arc;

use mig_core::{Registry, Result};
use mig_sql::Endpoint;

/// The file at a path with a known ending, which options may follow: `a.csv?encoding=gbk`. This is
/// an [`Opener`](mig_sql::Opener).
pub fn open(location: &str, _: &Registry) -> Option<Result<Arc<dyn Endpoint>>> {
    let location = location::Location::parse(location)?;
    Some(location.map(|location| Arc::new(endpoint::FileEndpoint::new(location)) as _))
}
