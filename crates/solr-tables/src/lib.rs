//! A Solr collection as a table: an endpoint for `dbcopy`, and the source and destination `solr`
//! for `mig`. A field is a column, and a document a row.
//!
//! ```
//! let mut registry = mig_core::Registry::default();
//! mig_solr_tables::register(&mut registry);
//! assert!(registry.names::<dyn mig_core::Source>().eq(["solr"]));
//!
//! let endpoint = mig_solr_tables::open("http://ann:secret@host/solr/books", &registry).unwrap()?;
//! assert_eq!(endpoint.to_string(), "http://host/solr/books");
//! # Ok::<(), mig_core::Error>(())
//! ```

mod endpoint;
mod fields;
mod loader;
mod read;
mod source;
mod store;
mod write;

pub use endpoint::open;

/// Offers the source and the destination `solr`.
pub fn register(registry: &mut mig_core::Registry) {
    registry.add("solr", source::build);
    registry.add("solr", store::build);
}

/// The column that holds a document's children, as a JSON object by label.
const CHILDREN: &str = "_children_";
