//! Fixed file input: records of so many bytes.

use std::io::{BufRead, BufReader, Read};

use mig_core::{Error, Fetched, Result};
use mig_kettle::options::{Charset, Var};
use mig_kettle::{Opened, Site, Step, options};

use super::reader::{Cell, Column, Origin, Reader, Rows};

options! {
    pub struct FixedColumn {
        /// Field
        column: Column = "",
        /// Width in bytes
        width: usize = "width",
    }

    pub struct FixedInput {
        /// File
        file: Var = "filename",
        /// Bytes in a record, without its line end
        width: u64 = "line_width" new "80",
        /// Records end with a line feed
        has_line_ends: bool = "line_feed" new "Y",
        /// Header row
        has_header: bool = "header",
        /// Encoding
        charset: Charset = "encoding" new "UTF-8",
        /// Copies share the file
        is_parallel: bool = "parallel",
        /// Add the file to the result
        adds_result: bool = "add_to_result_filenames",
        /// Fields
        columns: Vec<FixedColumn> = "fields/field",
    }
}

impl FixedInput {
    fn read(&self, fetched: Fetched, cells: &mut [Cell], rows: &mut Rows<'_, '_>) -> Result<()> {
        let (mut input, mut record) = (BufReader::new(fetched.body), Vec::new());
        for number in 1.. {
            record.clear();
            match self.has_line_ends {
                true => input
                    .by_ref()
                    .take(mig_text::LARGEST_ITEM as u64)
                    .read_until(b'\n', &mut record)?,
                false => input.by_ref().take(self.width).read_to_end(&mut record)?,
            };
            if record.is_empty() {
                break;
            }
            while self.has_line_ends && record.pop_if(|last| b"\r\n".contains(last)).is_some() {}
            if record.is_empty() || (number == 1 && self.has_header) {
                continue;
            }
            rows.add(("record", number), |row| {
                let mut rest = record.as_slice();
                for (column, cell) in self.columns.iter().zip(&mut *cells) {
                    let bytes = rest.split_off(..column.width.min(rest.len())).unwrap_or_default();
                    let text =
                        self.charset.0.decode_without_bom_handling_and_without_replacement(bytes);
                    row.push(cell.read(&text.ok_or_else(|| {
                        cell.format
                            .blame(format_args!("its bytes are not {}", self.charset.0.name()))
                    })?)?);
                }
                let is_long = record.trim_ascii_end().len() as u64 > self.width;
                if is_long {
                    Err(Error::row(format!("it is longer than {} bytes", self.width)))
                } else {
                    Ok(())
                }
            })?;
        }
        Ok(())
    }
}

impl Step for FixedInput {
    fn open(&self, site: &Site) -> Result<Opened> {
        if self.width == 0 {
            return Err(Error::config("the width of a record is not given"));
        }
        let origin = if self.is_parallel && site.copy > 0 {
            Origin::Files(Vec::new())
        } else {
            Origin::file(site, &self.file)?
        };
        let mut reader = Reader::new(origin, self.columns.iter().map(|it| it.column.field()), []);
        reader.adds_result_files = self.adds_result;
        let (options, mut cells): (_, Vec<_>) =
            (self.clone(), self.columns.iter().map(|it| it.column.cell(site)).collect());
        reader.open(site, move |fetched, rows| options.read(fetched, &mut cells, rows))
    }
}
