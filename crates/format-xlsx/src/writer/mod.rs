//! Streams one sheet into an xlsx file.
//!
//! rust_xlsxwriter drops an empty string, which would then be read as null.

mod content;
mod parts;

use std::io::{self, Write};

use mig_core::{Error, ErrorKind, Result, Value};
use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, ZipWriter};

use self::content::Content;
use crate::column_letters;
use crate::workbook::{MOST_COLUMNS, is_blank};

/// The number of rows that a sheet can have.
const MOST_ROWS: u32 = 1 << 20;
const BUFFER: usize = 64 << 10;

/// Writes a workbook of one sheet in constant memory, with a header in its first row.
///
/// Text is never a formula. A value that a cell cannot hold exactly, such as a number of more than
/// 15 digits or a time with microseconds, is written as text.
pub struct XlsxWriter<W: Write> {
    zip: ZipWriter<StreamWriter<W>>,
    /// The name and the letters of each column.
    columns: Vec<(String, String)>,
    rows: u32,
    xml: Vec<u8>,
}

impl<W: Write> XlsxWriter<W> {
    /// Starts a file. What Excel does not allow in the name of a sheet is left out.
    pub fn new(out: W, sheet: &str, names: &[&str]) -> Result<Self> {
        if names.len() > MOST_COLUMNS {
            return Err(Error::config(format!("a sheet holds at most {MOST_COLUMNS} columns")));
        }
        let mut zip = ZipWriter::new_stream(out);
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .compression_level(Some(2));
        for (path, xml) in parts::all(sheet, names) {
            zip.start_file(path, options).map_err(failure)?;
            write!(zip, "{}{xml}", parts::DECLARATION)?;
        }
        let column = |(at, name): (usize, &&str)| (name.to_string(), column_letters(at));
        let columns = names.iter().enumerate().map(column).collect();
        let mut writer = Self { zip, columns, rows: 0, xml: Vec::new() };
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
        let start = self.xml.len();
        self.add_cells(values).inspect_err(|_| self.xml.truncate(start))?;
        self.rows += 1;
        if self.xml.len() >= BUFFER {
            self.zip.write_all(&self.xml)?;
            self.xml.clear();
        }
        Ok(())
    }

    fn add_cells(&mut self, values: &[Value]) -> Result<()> {
        let number = (self.rows + 1).to_string();
        write!(self.xml, r#"<row r="{number}">"#)?;
        for ((name, letters), value) in self.columns.iter().zip(values).filter(|it| !it.1.is_null())
        {
            write!(self.xml, r#"<c r="{letters}{number}""#)?;
            let written = Content::of(value).write(&mut self.xml);
            written.map_err(|error| error.context(format!("column `{name}`")))?;
        }
        self.xml.extend(b"</row>");
        Ok(())
    }

    /// Ends the file.
    pub fn finish(mut self) -> Result<W> {
        self.xml.extend(parts::SHEET_TAIL.as_bytes());
        self.zip.write_all(&self.xml)?;
        Ok(self.zip.finish().map_err(failure)?.into_inner())
    }
}

fn failure(error: zip::result::ZipError) -> Error {
    match error {
        zip::result::ZipError::Io(error) => error,
        other => io::Error::other(other),
    }
    .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_row_past_the_last_is_refused() {
        let mut writer = XlsxWriter::new(io::sink(), "t", &["id"]).unwrap();
        writer.rows = MOST_ROWS - 1;
        writer.row(&[1.into()]).unwrap();
        let refusal = writer.row(&[2.into()]).unwrap_err();
        assert_eq!(refusal.message(), "a sheet holds at most 1048575 rows below its header");
    }
}
