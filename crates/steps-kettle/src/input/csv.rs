//! CSV file input.

use std::borrow::Cow;

use mig_core::{Error, Fetched, Result};
use mig_format_csv::{CsvReader, DELIMITERS, Dialect};
use mig_kettle::options::{Charset, FieldName, Var};
use mig_kettle::{Losses, Opened, Site, Step, options};

use super::lines::{Lines, Splitter};
use super::reader::{BLANK_LINE, Cell, Column, Fact, LONGEST_TITLE, Origin, Reader, Rows, name_if};
use crate::fields::Input;

options! {
    pub struct CsvInput {
        /// File
        file: Var = "filename",
        /// Field with the file's name, if a hop leads here
        file_field: FieldName = "filename_field",
        /// Add that name
        is_named: bool = "include_filename",
        /// Delimiter
        delimiter: Var = "separator" or ",",
        /// Enclosure
        enclosure: Var = "enclosure" new "\"",
        /// Header row
        has_header: bool = "header" new "Y",
        /// Encoding
        charset: Charset = "encoding" new "UTF-8",
        /// Row number field
        number_field: Var = "rownum_field",
        /// Copies share the file
        is_parallel: bool = "parallel",
        /// Add the file to the result
        adds_result: bool = "add_filename_result",
        /// Buffer size, which only Kettle uses
        _buffer: String = "buffer_size" new "50000",
        /// Fields
        columns: Vec<Column> = "fields/field",
    }
}

/// Which cell each field reads.
struct Layout {
    positions: Vec<usize>,
    /// How many cells a record may fill.
    width: usize,
    /// Whether the header is still to come, and how many lines were taken for a title.
    awaits_header: bool,
    title: Vec<String>,
    losses: Losses,
}

impl Layout {
    /// Names are matched first, and what is left by position.
    fn read_header(&mut self, header: &[Cow<'_, str>], cells: &[Cell]) -> Result<()> {
        let mut free: Vec<_> = (0..header.len()).collect();
        let take = |cell: &Cell| {
            free.iter().position(|&at| cell.is_named(&header[at])).map(|found| free.remove(found))
        };
        let named: Vec<_> = cells.iter().map(take).collect();
        let filled: Vec<_> = header.iter().filter(|name| !name.trim().is_empty()).collect();
        let is_known = named.iter().any(Option::is_some);
        if !is_known && filled.len() <= 1 && cells.len() > 1 && self.title.len() < LONGEST_TITLE {
            self.title.extend(filled.first().map(|it| it.to_string()));
            return Ok(());
        } else if header.len() < cells.len() || !(is_known || self.title.is_empty()) {
            return Err(self.no_header(cells.len(), Some(header.len())));
        }
        let mut free = free.into_iter();
        self.positions = named.into_iter().filter_map(|at| at.or_else(|| free.next())).collect();
        (self.width, self.awaits_header) = (header.len(), false);
        Ok(())
    }

    fn no_header(&self, fields: usize, found: Option<usize>) -> Error {
        let other = self.title.first().and_then(|line| {
            DELIMITERS.into_iter().find(|it| line.matches(*it).count() + 1 >= fields)
        });
        match (other, found) {
            (Some(other), _) => Error::fatal(format!(
                "its cells are parted by {other:?}, which is not the step's delimiter"
            )),
            (_, Some(found)) if self.title.is_empty() => Error::fatal(format!(
                "its header has {found} names, but the step has {fields} fields"
            )),
            _ => Error::fatal(format!(
                "it starts with a title, and no header with the step's {fields} fields follows"
            )),
        }
    }

    #[inline]
    fn take<'a>(
        &mut self,
        line: u64,
        width: usize,
        text: impl Fn(usize) -> Cow<'a, str>,
        cells: &mut [Cell],
        rows: &mut Rows<'_, '_>,
    ) -> Result<()> {
        if self.awaits_header {
            return self.read_header(&(0..width).map(text).collect::<Vec<_>>(), cells);
        }
        if (0..width).all(|at| text(at).trim().is_empty()) {
            self.losses.note("", BLANK_LINE);
        }
        rows.add(("line", line), |row| {
            for (cell, &at) in cells.iter_mut().zip(&self.positions) {
                row.push(cell.read(&text(at))?);
            }
            match (self.width..width).any(|at| !text(at).trim().is_empty()) {
                true => Err(Error::row(format!(
                    "it has {width} cells, where {} are expected",
                    self.width
                ))),
                false => Ok(()),
            }
        })
    }
}

impl CsvInput {
    fn read(
        &self,
        fetched: Fetched,
        cells: &mut [Cell],
        losses: &Losses,
        rows: &mut Rows<'_, '_>,
    ) -> Result<()> {
        let name = fetched.name.clone();
        let mut layout = Layout {
            positions: (0..cells.len()).collect(),
            width: cells.len(),
            awaits_header: self.has_header,
            title: Vec::new(),
            losses: losses.clone(),
        };
        let result = self.each_record(fetched, &mut layout, cells, rows);
        let is_headless = layout.awaits_header && !layout.title.is_empty();
        let result = result.and_then(|()| {
            if is_headless { Err(layout.no_header(cells.len(), None)) } else { Ok(()) }
        });
        result.map_err(|error| {
            if layout.awaits_header && !error.message().contains(&name) {
                error.context(&name)
            } else {
                error
            }
        })
    }

    fn each_record(
        &self,
        fetched: Fetched,
        layout: &mut Layout,
        cells: &mut [Cell],
        rows: &mut Rows<'_, '_>,
    ) -> Result<()> {
        if let (&[delimiter], &[quote]) = (self.delimiter.as_bytes(), self.enclosure.as_bytes()) {
            let mut reader =
                CsvReader::new(fetched, Dialect { delimiter, quote, encoding: self.charset.0 })?;
            while let Some(record) = reader.next_record()? {
                let (width, text) = (record.cells().len(), |at| {
                    record.cell(at).map(|cell| cell.text()).unwrap_or_default()
                });
                if width > 1
                    || record.cells().any(|cell| cell.is_quoted() || !cell.text().is_empty())
                {
                    layout.take(record.line, width, text, cells, rows)?;
                }
            }
            return Ok(());
        }
        let (mut lines, splitter) = (
            Lines::new(fetched, self.charset),
            Splitter::new(&self.delimiter, &self.enclosure, ""),
        );
        while let Some((line, record)) = splitter.record(&mut lines, false)? {
            let texts = splitter.split(&record).expect("the record is whole");
            layout.take(
                line,
                texts.len(),
                |at| texts.get(at).map_or("", |it| it).into(),
                cells,
                rows,
            )?;
        }
        Ok(())
    }
}

impl Step for CsvInput {
    fn open(&self, site: &Site) -> Result<Opened> {
        let is_in_field = site.has_input && !self.file_field.is_empty();
        let origin = match is_in_field {
            true => Origin::Path(Input::new(site, &self.file_field)?),
            // The first copy reads the whole file, which is faster than Kettle's sharing it out.
            false if self.is_parallel && site.copy > 0 => Origin::Files(Vec::new()),
            false => Origin::file(site, &self.file)?,
        };
        let facts = [
            (name_if(is_in_field && self.is_named, &self.file_field), Fact::Path),
            (&*self.number_field, Fact::RowNumber),
        ];
        let mut reader = Reader::new(origin, self.columns.iter().map(Column::field), facts);
        (reader.numbers_each_file, reader.adds_result_files) = (true, self.adds_result);
        let (options, mut cells): (_, Vec<_>) =
            (self.clone(), self.columns.iter().map(|it| it.cell(site)).collect());
        let losses = site.losses.clone();
        reader.open(site, move |fetched, rows| options.read(fetched, &mut cells, &losses, rows))
    }
}
