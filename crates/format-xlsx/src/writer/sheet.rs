//! A workbook of one sheet, cell by cell.

use std::io::{self, Write};

use mig_core::{Error, ErrorKind, Result};
use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, ZipWriter};

use super::content::Content;
use super::parts;
use crate::column_letters;
use crate::workbook::MOST_COLUMNS;

/// The number of rows that a sheet can have.
pub(super) const MOST_ROWS: u32 = 1 << 20;
const BUFFER: usize = 64 << 10;

/// Streams cells into an xlsx file. They are set row by row, from left to right.
pub struct XlsxSheet<W: Write> {
    zip: ZipWriter<StreamWriter<W>>,
    xml: Vec<u8>,
    /// The open row, and where in `xml` it starts.
    row: Option<(u32, usize)>,
    /// Its number as text.
    number: String,
    letters: Vec<String>,
    formats: Vec<String>,
}

impl<W: Write> XlsxSheet<W> {
    /// Starts a file, unless Excel does not allow the sheet's name.
    pub fn new(out: W, name: &str) -> Result<Self> {
        Self::with_layout(out, name, "")
    }

    pub(super) fn with_layout(out: W, name: &str, layout: &str) -> Result<Self> {
        let (xml, row, number, letters, formats) = Default::default();
        let mut sheet =
            Self { zip: ZipWriter::new_stream(out), xml, row, number, letters, formats };
        parts::first(name, layout)?.into_iter().try_for_each(|part| sheet.start(part))?;
        Ok(sheet)
    }

    fn start(&mut self, (path, xml): (&str, String)) -> Result<()> {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .compression_level(Some(2));
        self.zip.start_file(path, options).map_err(failure)?;
        Ok(write!(self.zip, "{}{xml}", parts::DECLARATION)?)
    }

    /// Sets a cell, by row and column from 0, to text that is never a formula.
    pub fn text(&mut self, at: (u32, u16), text: &str) -> Result<()> {
        self.set(at, Content::Text(text.into())).map_err(|it| it.with_kind(ErrorKind::Fatal))
    }

    /// Sets a cell to true or false.
    pub fn flag(&mut self, at: (u32, u16), flag: bool) -> Result<()> {
        self.set(at, Content::Flag(flag))
    }

    /// Sets a cell to a finite number, shown by one of Excel's formats unless that is empty.
    pub fn number(&mut self, at: (u32, u16), number: f64, format: &str) -> Result<()> {
        let style = crate::xls::place_of(format, &mut self.formats);
        self.set(at, Content::Styled(number, style.map_or(0, |at| parts::FIXED_STYLES + at)))
    }

    pub(super) fn set(&mut self, (row, column): (u32, u16), content: Content<'_>) -> Result<()> {
        let column = usize::from(column);
        if row >= MOST_ROWS || column >= MOST_COLUMNS {
            let cause = format!("a sheet holds at most {MOST_ROWS} rows of {MOST_COLUMNS} cells");
            return Err(Error::fatal(cause).with_hint("split the output"));
        } else if self.row.is_none_or(|open| open.0 != row) {
            self.end_row()?;
            self.row = Some((row, self.xml.len()));
            itoa::Buffer::new().format(row + 1).clone_into(&mut self.number);
            add(&mut self.xml, [r#"<row r=""#, &self.number, r#"">"#]);
        }
        self.letters.extend((self.letters.len()..=column).map(column_letters));
        add(&mut self.xml, [r#"<c r=""#, &self.letters[column], &self.number, "\""]);
        content.write(&mut self.xml)
    }

    /// Takes back the cells that were set in this row, which must be done after an error.
    pub fn discard_row(&mut self, row: u32) {
        if let Some((_, start)) = self.row.take_if(|open| open.0 == row) {
            self.xml.truncate(start);
        }
    }

    fn end_row(&mut self) -> Result<()> {
        if self.row.take().is_some() {
            self.xml.extend(b"</row>");
        }
        if self.xml.len() >= BUFFER {
            self.zip.write_all(&self.xml)?;
            self.xml.clear();
        }
        Ok(())
    }

    /// Ends the file.
    pub fn finish(mut self) -> Result<W> {
        self.end_row()?;
        self.xml.extend(parts::SHEET_TAIL.as_bytes());
        self.zip.write_all(&self.xml)?;
        self.start(parts::styles(&self.formats))?;
        Ok(self.zip.finish().map_err(failure)?.into_inner())
    }
}

#[inline]
pub(super) fn add<const N: usize>(xml: &mut Vec<u8>, pieces: [&str; N]) {
    pieces.into_iter().for_each(|piece| xml.extend_from_slice(piece.as_bytes()));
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
    use std::io::Cursor;
    use std::ops::ControlFlow;

    use mig_core::{Fetched, Value};

    use super::*;

    #[test]
    fn another_reader_gets_the_cells_that_were_kept() {
        let name = "Tom's <\"&\">";
        let mut sheet = XlsxSheet::new(Vec::new(), name).unwrap();
        sheet.flag((1, 0), false).unwrap();
        sheet.text((1, 1), &"x".repeat(40_000)).unwrap_err();
        sheet.discard_row(1);
        sheet.number((1, 1), 1.5, "").unwrap();
        sheet.number((1, 2), 45000.0, r#"yyyy"<"mm"#).unwrap();
        sheet.discard_row(2);
        let file = Fetched::local("a.xlsx", Cursor::new(sheet.finish().unwrap()));
        let mut cells = Vec::new();
        let keep = |row: &mut crate::SheetRow| {
            cells.append(&mut row.values);
            Ok(ControlFlow::Continue(()))
        };
        crate::Workbook::open(file).unwrap().read_sheet(name, keep).unwrap();
        assert_eq!(cells, [Value::Null, 1.5.into(), Value::Date(jiff::civil::date(2023, 3, 15))]);
        assert!(XlsxSheet::new(Vec::new(), "a/b").is_err());
    }
}
