//! Drupal's source plugins for a Drupal 7 database, on any SQL connection. It knows nothing of the
//! destination.
//!
//! A plugin is one query, which is streamed, and a function that completes its rows a batch at a
//! time over a second connection.
//!
//! ```
//! let mut registry = mig_core::Registry::default();
//! mig_source_drupal7::register(&mut registry);
//! assert!(registry.names::<dyn mig_core::Source>().any(|name| name == "d7_node"));
//! ```

mod batch;
mod fields;
mod plugins;
mod query;
mod site;
mod source;

pub use plugins::register;
pub use query::Query;
pub use site::{Site, unpack};
