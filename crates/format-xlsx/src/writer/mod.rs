//! Streams one sheet into an xlsx file.
//!
//! rust_xlsxwriter drops an empty string, which would then be read as null.

mod content;
mod parts;
mod sheet;

use std::io::Write;

use mig_core::{Error, ErrorKind, Result, Value};

use self::content::Content;
use self::sheet::MOST_ROWS;
pub use self::sheet::XlsxSheet;
use crate::workbook::{MOST_COLUMNS, is_blank};

/// Writes a workbook of one sheet in constant memory, with a header in its first row.
///
/// Text is never a formula. A value that a cell cannot hold exactly, such as a number of more than
/// 15 digits or a time with microseconds, is written as text.
pub struct XlsxWriter<W: Write> {
    sheet: XlsxSheet<W>,
    names: Vec<String>,
    rows: u32,
}

impl<W: Write> XlsxWriter<W> {
    /// Starts a file. What Excel does not allow in the name of a sheet is left out.
    pub fn new(out: W, sheet: &str, names: &[&str]) -> Result<Self> {
        if names.len() > MOST_COLUMNS {
            return Err(Error::config(format!("a sheet holds at most {MOST_COLUMNS} columns")));
        }
        let sheet = XlsxSheet::with_layout(
            out,
            &parts::allowed_name(sheet),
            &parts::table_layout(names.len()),
        )?;
        let mut writer =
            Self { sheet, names: names.iter().map(|&name| name.into()).collect(), rows: 0 };
        let header: Vec<_> = names.iter().map(|&name| Value::from(name)).collect();
        writer
            .row(&header)
            .map_err(|error| error.context("the header").with_kind(ErrorKind::Config))?;
        Ok(writer)
    }

    /// Adds a row. After a `Row` error nothing of it remains.
    pub fn row(&mut self, values: &[Value]) -> Result<()> {
        if self.rows == MOST_ROWS {
            let cause = format!("a sheet holds at most {} rows below its header", MOST_ROWS - 1);
            return Err(Error::config(cause).with_hint("copy fewer rows, or write CSV or Parquet"));
        } else if values.iter().all(is_blank) {
            return Err(Error::row(
                "every cell would be blank, and a sheet has no blank rows of data",
            )
            .with_hint("copy a column that is always filled, too"));
        }
        for ((column, name), value) in
            (0..).zip(&self.names).zip(values).filter(|it| !it.1.is_null())
        {
            if let Err(error) = self.sheet.set((self.rows, column), Content::of(value)) {
                self.sheet.discard_row(self.rows);
                return Err(error.context(format!("column `{name}`")));
            }
        }
        self.rows += 1;
        Ok(())
    }

    /// Ends the file.
    pub fn finish(self) -> Result<W> {
        self.sheet.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_row_past_the_last_is_refused() {
        let mut writer = XlsxWriter::new(std::io::sink(), "t", &["id"]).unwrap();
        writer.rows = MOST_ROWS - 1;
        writer.row(&[1.into()]).unwrap();
        let refusal = writer.row(&[2.into()]).unwrap_err();
        assert_eq!(refusal.message(), "a sheet holds at most 1048575 rows below its header");
    }
}
