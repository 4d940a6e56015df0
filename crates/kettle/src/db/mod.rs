//! Connections as Kettle defines and shares them, and its rules for SQL text and values.

mod definition;
mod link;
mod sql;
mod values;

pub use definition::{Connection, Definition, ZeroDates};
pub use link::{Link, Pool, Session};
pub use sql::{Affected, changes_structure, fill_markers, split};
pub use values::{Binder, Fetcher};
