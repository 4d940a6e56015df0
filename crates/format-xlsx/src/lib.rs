//! Reads the sheets of xlsx, xls, xlsb and ods workbooks. [`Workbook`] gives typed cells; the source
//! `spreadsheet` adds headers and the options of Drupal's migrate_spreadsheet.
//! [`XlsxWriter`] writes rows as a workbook of one sheet, and [`XlsxSheet`] and [`XlsWriter`] cells.
//!
//! ```
//! use std::io::Cursor;
//! use std::ops::ControlFlow;
//!
//! use mig_core::{Fetched, Value};
//! use mig_format_xlsx::Workbook;
//!
//! let mut written = rust_xlsxwriter::Workbook::new();
//! written.add_worksheet().write(2, 1, 42)?;
//! let file = Fetched::local("book.xlsx", Cursor::new(written.save_to_buffer()?));
//! let mut rows = Vec::new();
//! Workbook::open(file)?.read_sheet("Sheet1", |row| {
//!     rows.push((row.number, row.values.clone()));
//!     Ok(ControlFlow::Continue(()))
//! })?;
//! assert_eq!(rows, [(3, vec![Value::Null, Value::Int(42)])]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cell;
mod layout;
mod limits;
mod source;
mod workbook;
mod writer;
mod xls;

pub use cell::column_letters;
pub use workbook::{SheetRow, Workbook};
pub use writer::{XlsxSheet, XlsxWriter};
pub use xls::XlsWriter;

/// Offers the source `spreadsheet`, which needs the fetcher `file`.
pub fn register(registry: &mut mig_core::Registry) {
    registry.add("spreadsheet", source::build);
}
