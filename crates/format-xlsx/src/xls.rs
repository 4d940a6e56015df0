//! Writes one sheet in Excel's old binary format, BIFF8, which no crate does.

use std::io::{self, Read, Seek, Write};

use mig_core::{Error, Result};

const MOST_ROWS: u32 = 1 << 16;
const MOST_COLUMNS: u16 = 256;
const LONGEST_TEXT: usize = 32_767;
const LONGEST_RECORD: usize = 8224;
/// Excel expects fifteen styles before the first format of a cell.
const STYLES: u16 = 15;
const FIRST_CUSTOM_FORMAT: u16 = 164;

/// Kinds of record.
pub(crate) const END: u16 = 0x0A;
pub(crate) const CONTINUATION: u16 = 0x3C;
pub(crate) const SHEET: u16 = 0x85;
pub(crate) const TEXTS: u16 = 0xFC;
pub(crate) const TEXT_CELL: u16 = 0xFD;

/// A sheet in the making. It is held in memory, which the format's 65,536 rows bound.
#[derive(Default)]
pub struct XlsWriter {
    formats: Vec<String>,
    texts: Vec<Vec<u16>>,
    cells: Vec<u8>,
    /// One past the last row and column.
    extent: (u32, u16),
}

fn record(out: &mut Vec<u8>, kind: u16, parts: &[&[u8]]) {
    let body = parts.concat();
    out.extend(words(&[kind, body.len() as u16]).into_iter().chain(body));
}

fn words(words: &[u16]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn units(text: &str, most: usize) -> Vec<u16> {
    text.encode_utf16().take(most).collect()
}

/// Where a format is in a list, which gains it if it is new. The empty one has no place.
pub(crate) fn place_of(format: &str, formats: &mut Vec<String>) -> Option<usize> {
    let known = (!format.is_empty()).then(|| formats.iter().position(|known| known == format))?;
    Some(known.unwrap_or_else(|| {
        formats.push(format.into());
        formats.len() - 1
    }))
}

fn begin(out: &mut Vec<u8>, kind: u16) {
    record(out, 0x809, &[&words(&[0x600, kind, 0x0DBB, 0x07CC, 0, 0, 6, 0])]);
}

impl XlsWriter {
    fn cell(
        &mut self,
        kind: u16,
        (row, column): (u32, u16),
        style: u16,
        body: &[u8],
    ) -> Result<()> {
        if row >= MOST_ROWS || column >= MOST_COLUMNS {
            let cause =
                format!("an .xls sheet holds at most {MOST_ROWS} rows of {MOST_COLUMNS} cells");
            return Err(Error::fatal(cause).with_hint("write .xlsx, or split the output"));
        }
        self.extent = (self.extent.0.max(row + 1), self.extent.1.max(column + 1));
        record(&mut self.cells, kind, &[&words(&[row as u16, column, STYLES + style]), body]);
        Ok(())
    }

    /// Sets a cell, by row and column from 0, to text.
    pub fn text(&mut self, at: (u32, u16), text: &str) -> Result<()> {
        let text = units(text, usize::MAX);
        if text.len() > LONGEST_TEXT {
            return Err(Error::row(format!("a cell holds at most {LONGEST_TEXT} characters")));
        }
        self.cell(TEXT_CELL, at, 0, &(self.texts.len() as u32).to_le_bytes())?;
        self.texts.push(text);
        Ok(())
    }

    /// Sets a cell to true or false.
    pub fn flag(&mut self, at: (u32, u16), flag: bool) -> Result<()> {
        self.cell(0x205, at, 0, &[flag.into(), 0])
    }

    /// Sets a cell to a number, shown by one of Excel's formats unless that is empty.
    pub fn number(&mut self, at: (u32, u16), number: f64, format: &str) -> Result<()> {
        let style = place_of(format, &mut self.formats).map_or(0, |at| at + 1);
        self.cell(0x203, at, style as u16, &number.to_le_bytes())
    }

    fn write_styles(&self, out: &mut Vec<u8>) {
        for _ in 0..4 {
            record(out, 0x31, &[&words(&[200, 0, 0x7FFF, 400, 0, 0, 0]), &[5, 0], b"Arial"]);
        }
        for (number, format) in (FIRST_CUSTOM_FORMAT..).zip(&self.formats) {
            let text = units(format, 255);
            record(out, 0x41E, &[&words(&[number, text.len() as u16]), &[1], &words(&text)]);
        }
        let custom = (FIRST_CUSTOM_FORMAT..).take(self.formats.len());
        let of_cells = [0].into_iter().chain(custom).map(|format| (format, 1));
        for (format, flags) in [(0, 0xFFF5); STYLES as usize].into_iter().chain(of_cells) {
            record(out, 0xE0, &[&words(&[0, format, flags, 0x20, 0x400, 0, 0, 0, 0, 0x20C0])]);
        }
        record(out, 0x293, &[&words(&[0x8000, 0xFF00])]);
    }

    /// A text that does not fit goes on in the next record, which says its width again.
    fn write_texts(&self, out: &mut Vec<u8>) {
        let count = (self.texts.len() as u32).to_le_bytes();
        let (mut kind, mut body) = (TEXTS, [count, count].concat());
        let mut flush = |body: &mut Vec<u8>| {
            record(out, std::mem::replace(&mut kind, CONTINUATION), &[&std::mem::take(body)])
        };
        for text in &self.texts {
            if body.len() + 7 > LONGEST_RECORD {
                flush(&mut body);
            }
            body.extend(words(&[text.len() as u16]).into_iter().chain([1]));
            for unit in text {
                let is_pair = (0xD800..0xDC00).contains(unit);
                if body.len() + if is_pair { 4 } else { 2 } > LONGEST_RECORD {
                    flush(&mut body);
                    body.push(1);
                }
                body.extend(unit.to_le_bytes());
            }
        }
        flush(&mut body);
    }

    /// Writes the workbook.
    pub fn finish(self, sheet: &str, file: impl Read + Write + Seek) -> io::Result<()> {
        let (mut book, name) = (Vec::new(), units(sheet, 31));
        begin(&mut book, 5);
        record(&mut book, 0x42, &[&words(&[1200])]);
        record(&mut book, 0x3D, &[&words(&[0, 0, 0x4000, 0x2000, 0x38, 0, 0, 1, 600])]);
        self.write_styles(&mut book);
        let pointer = book.len() + 4;
        record(&mut book, SHEET, &[&[0; 6], &[name.len() as u8, 1], &words(&name)]);
        self.write_texts(&mut book);
        record(&mut book, END, &[]);
        let start = (book.len() as u32).to_le_bytes();
        book[pointer..][..4].copy_from_slice(&start);
        begin(&mut book, 0x10);
        record(
            &mut book,
            0x200,
            &[&[0; 4], &self.extent.0.to_le_bytes(), &words(&[0, self.extent.1, 0])],
        );
        book.extend(self.cells);
        record(&mut book, 0x23E, &[&words(&[0x6B6, 0, 0, 64, 0, 0, 0, 0, 0])]);
        record(&mut book, END, &[]);
        // A shorter stream would go into the container's small sectors, which old readers lack.
        book.resize(book.len().max(4096), 0);
        let mut container = cfb::CompoundFile::create_with_version(cfb::Version::V3, file)?;
        let mut stream = container.create_stream("/Workbook")?;
        stream.write_all(&book)?;
        stream.flush()?;
        container.flush()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;
    use std::ops::ControlFlow;

    use mig_core::{Fetched, Value};

    use super::*;

    #[test]
    fn another_reader_gets_every_cell_back() {
        let (mut sheet, mut file, long) =
            (XlsWriter::default(), Cursor::new(Vec::new()), "é😀".repeat(5000));
        sheet.text((0, 0), &long).unwrap();
        sheet.text((0, 1), "next").unwrap();
        sheet.flag((0, 2), true).unwrap();
        sheet.number((0, 3), 1.5, "").unwrap();
        sheet.number((0, 4), 45000.0, "yyyy-mm-dd").unwrap();
        sheet.finish("Data", &mut file).unwrap();
        let mut book =
            crate::Workbook::open(Fetched::local("a.xls", Cursor::new(file.into_inner()))).unwrap();
        let mut cells = Vec::new();
        let keep = |row: &mut crate::SheetRow| {
            cells.append(&mut row.values);
            Ok(ControlFlow::Continue(()))
        };
        book.read_sheet("Data", keep).unwrap();
        let day = Value::Date(jiff::civil::date(2023, 3, 15));
        assert_eq!(cells, [long.into(), "next".into(), true.into(), 1.5.into(), day]);
    }
}
