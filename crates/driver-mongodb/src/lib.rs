//! MongoDB as a store of tables: a collection is a table, and each top-level field a column.
//! Locations are `mongodb://USER:PASSWORD@HOST:PORT/DATABASE`.
//!
//! ```
//! let opened = mig_driver_mongodb::open("mongodb://ann:pw@localhost/shop", &Default::default());
//! assert_eq!(opened.unwrap()?.to_string(), "mongodb://ann:***@localhost/shop");
//! # Ok::<(), mig_core::Error>(())
//! ```

mod bulk;
mod collection;
mod decode;
mod documents;
mod encode;
mod endpoint;
mod from_json;
mod index;
mod kind;
mod lease;
mod loader;
mod lookup;
mod reader;
mod server;
mod shape;
mod survey;
mod target;
mod to_json;
mod write;

use std::sync::Arc;

use mig_core::{Registry, Result};
use mig_sql::Endpoint;

pub use documents::Documents;

const ENGINE: &str = "mongodb";

/// The [`Opener`](mig_sql::Opener) of MongoDB databases.
pub fn open(location: &str, _: &Registry) -> Option<Result<Arc<dyn Endpoint>>> {
    let (scheme, _) = location.split_once("://")?;
    let is_ours = matches!(scheme, "mongodb" | "mongodb+srv");
    is_ours.then(|| Ok(Arc::new(endpoint::Mongo::new(location)?) as Arc<dyn Endpoint>))
}
