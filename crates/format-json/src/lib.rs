//! Reads JSON of any size, item by item, with exact numbers. All of the input is validated.
//!
//! [`JsonReader`] steps through a document, [`read_items`] finds the items in one, and a [`Picker`]
//! takes chosen fields from an item without building the rest. The parser `json` is made of these.
//! [`JsonWriter`] writes rows.
//!
//! ```
//! use mig_core::{Fetched, Probed, Value};
//! use mig_format_json::{Items, JsonReader, Path, read_items};
//!
//! let json = r#"{"docs": [{"id": 1}, {"id": 2}], "next": "b"}"#;
//! let reader = JsonReader::new(Fetched::local("page", json.as_bytes()));
//! let mut docs = Vec::new();
//! let found = read_items(reader, &Items::Under(Path::new("docs")), &[Path::new("next")], |item| {
//!     docs.push(item.raw()?.to_owned());
//!     Ok(())
//! })?;
//! assert_eq!(docs, [r#"{"id": 1}"#, r#"{"id": 2}"#]);
//! assert_eq!(found.probes, [Probed::Value(Value::from("b"))]);
//! # Ok::<(), mig_core::Error>(())
//! ```

mod items;
mod number;
mod parser;
mod path;
mod picker;
mod reader;
mod scanner;
mod writer;

pub use items::{Found, Items, read_items};
pub use path::Path;
pub use picker::Picker;
pub use reader::{JsonReader, Key, Members};
pub use scanner::{DEEPEST, Kind};
pub use writer::JsonWriter;

/// Offers the parser `json`.
pub fn register(registry: &mut mig_core::Registry) {
    registry.add("json", parser::build);
}
