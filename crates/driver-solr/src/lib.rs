//! Reads and writes Solr collections, standalone or in a cluster, without losing a document or a
//! field. Documents stay unparsed JSON from end to end. It knows no file format and no terminal.
//!
//! An [`Extract`] reads a collection in [`Slice`]s. A [`Shaper`] makes each document fit for a
//! [`Target`], and [`Lanes`] write them side by side.
//!
//! ```
//! use mig_driver_solr::{Changes, Purpose, Shaper};
//!
//! let changes = Changes { rename: vec![("name".into(), "title".into())], ..Changes::default() };
//! let shaped = Shaper::new(changes, Purpose::File).shape(r#"{"name": 1.50, "_version_": 7}"#)?;
//! assert_eq!(shaped.document, r#"{"title":1.50}"#);
//! # Ok::<(), mig_core::Error>(())
//! ```

mod client;
mod collection;
pub mod json;
mod location;
mod query;
mod read;
mod schema;
mod write;

pub use client::{Access, Ask, Refusal, Solr, persist};
pub use collection::{Cloud, Collection, Replica, Router, Shard};
pub use location::{Location, is_url};
pub use query::{KeyRange, Query};
pub use read::{
    Contents, Cursor, Documents, Extract, Index, SLICE_KEYS, Search, Selection, Slice, Slicer,
    convert, document_schema,
};
pub use schema::{CHILDREN, Field, Kind, ROUTE, Schema, VERSION, is_internal};
pub use write::{Addressed, Chain, Changes, Lanes, Purpose, Shaped, Shaper, Target, holds_objects};
