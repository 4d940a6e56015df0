//! The vocabulary that every other crate shares: values, batches, plans, errors and plugin traits.
//!
//! This crate does no I/O and knows no file format, SQL dialect or terminal.
//!
//! ```
//! use mig_core::{Emitter, Schema, Value};
//!
//! let mut names = Vec::new();
//! let mut collect = |batch: mig_core::Batch| {
//!     names.extend(batch.rows().iter().map(|row| row.values[1].to_string()));
//!     Ok(())
//! };
//! let mut out = Emitter::new(Schema::untyped(["id", "name"]).into(), &mut collect);
//! out.row(1, [Value::Int(7), Value::from("Ada")])?;
//! out.flush()?;
//! drop(out);
//! assert_eq!(names, ["Ada"]);
//! # Ok::<(), mig_core::Error>(())
//! ```

mod batch;
mod config;
mod emitter;
mod error;
mod fetch;
mod fit;
mod job;
mod operator;
mod parser;
mod place;
mod plan;
mod redact;
mod registry;
mod schema;
mod secrets;
mod session;
mod tally;
mod value;

pub use batch::{Batch, Origin, Position, Row, Rows};
pub use config::{Build, Config, ConfigEntry, ConfigKind, IdFields, nearest};
pub use emitter::Emitter;
pub use error::{Error, ErrorKind, Result};
pub use fetch::{Fetched, Fetcher, Meter, Post, Reply, Request};
pub use job::{Entry, Job};
pub use operator::{
    Destination, Ending, Field, Outputs, Reader, Source, Step, Transform, Writer, Written,
};
pub use parser::{FieldSelector, Page, Parser, Probed, Selectors};
pub use place::{Document, Place};
pub use plan::{BadRows, Commit, Edge, Node, NodeId, Operator, Plan};
pub use redact::redact;
pub use registry::{PluginKind, Registry};
pub use schema::{Column, Schema, Type};
pub use secrets::{conceal, keep_secret};
pub use session::{AfterCommit, Level, Lookup, Purpose, Session, Stub, Work, WorkDone};
pub use tally::{Failure, Tally};
pub use value::{Decimal, Instant, Interval, Map, Opaque, Text, Value};
