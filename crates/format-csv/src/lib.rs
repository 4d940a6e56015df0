//! Reads CSV of any size, record by record. [`CsvReader`] knows only the syntax; the source `csv`
//! adds headers and the options of Drupal's migrate_source_csv. [`CsvWriter`] writes it.
//!
//! ```
//! use mig_core::Fetched;
//! use mig_format_csv::{CsvReader, Dialect};
//!
//! let csv = Fetched::local("a.csv", "1,\"say \"\"hi\"\"\",\"\",\n".as_bytes());
//! let mut reader = CsvReader::new(csv, Dialect::default())?;
//! let record = reader.next_record()?.unwrap();
//! let cells: Vec<_> = record.cells().map(|cell| (cell.text(), cell.is_quoted())).collect();
//! assert_eq!(cells[1], ("say \"hi\"".into(), true));
//! assert_eq!(cells[2..], [("".into(), true), ("".into(), false)]);
//! # Ok::<(), mig_core::Error>(())
//! ```

mod header;
mod options;
mod reader;
mod source;
mod split;
mod writer;

pub use header::{DELIMITERS, other_delimiter};
pub use reader::{Cell, CsvReader, Dialect, Record};
pub use writer::{CsvWriter, NULL_ROW_CELL, quotes_name};

/// Offers the source `csv`, which needs the fetcher `file`.
pub fn register(registry: &mut mig_core::Registry) {
    registry.add("csv", source::build);
}
