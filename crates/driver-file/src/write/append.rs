//! What must be known of a file before rows are added to it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use mig_core::{Error, Result, Schema};
use mig_fetch_file::Compression;
use mig_format_csv::CsvWriter;

use crate::grid::{self, Cell, CsvGrid, Grid, Visitor};
use crate::location::Location;

pub(super) struct Existing {
    /// Its last two bytes, once decompressed.
    end: Vec<u8>,
}

impl Existing {
    /// Reads the whole file, as rows that followed an open quote or a cut line would be lost.
    pub fn read(location: &Location) -> Result<Self> {
        let refuse =
            |cause: &str| Err(Error::config(format!("cannot add to {}: {cause}", location.name())));
        let mut magic = Vec::new();
        File::open(&location.path)?.take(4).read_to_end(&mut magic)?;
        if Compression::of_content(&magic) != Compression::of(&location.path) {
            return refuse("it is not compressed as its name says");
        }
        let mut body = BufReader::new(location.fetch()?.body);
        if let [0xfe, 0xff, ..] | [0xff, 0xfe, ..] = body.fill_buf()? {
            return refuse("it is UTF-16, and only UTF-8 is written");
        }
        grid::open(location)?.map_or(Ok(()), |grid| grid.walk(&mut Unseen))?;
        let mut end = Vec::new();
        while let piece @ [_, ..] = body.fill_buf()? {
            let length = piece.len();
            end.extend(&piece[length.saturating_sub(2)..]);
            end.drain(..end.len().saturating_sub(2));
            body.consume(length);
        }
        Ok(Self { end })
    }

    pub fn missing_line_end(&self) -> &'static str {
        if matches!(self.end[..], [] | [.., b'\n']) { "" } else { "\n" }
    }

    /// A writer of the file's own kind of lines, and which of `names` goes to each position.
    pub fn csv_layout(
        &self,
        location: &Location,
        usual: u8,
        names: &[&str],
    ) -> Result<(CsvWriter, Vec<Option<usize>>)> {
        let grid = CsvGrid::open(location, usual)?;
        let header =
            Schema { loose_names: true, ..Schema::untyped(grid.names().unwrap_or_default()) };
        let mut sources = vec![None; header.columns.len()];
        for (source, name) in names.iter().enumerate() {
            let column = header
                .index_of(name)
                .filter(|&column| sources[column].is_none())
                .ok_or_else(|| {
                    Error::config(format!("{} has no column `{name}` to add to", location.name()))
                        .suggest(name, header.names())
                })?;
            sources[column] = Some(source);
        }
        let writer = CsvWriter::new(grid.dialect.delimiter);
        let writer = if self.end == b"\r\n" { writer.with_crlf() } else { writer };
        Ok((writer, grid.positions().iter().map(|column| sources[(*column)?]).collect()))
    }
}

struct Unseen;

impl Visitor for Unseen {
    fn wants(&self, _: usize) -> bool {
        false
    }

    fn fault(&mut self, _: Error) {}

    fn cell(&mut self, _: usize, _: Cell<'_>) {}

    fn end(&mut self, _: u64) -> Result<()> {
        Ok(())
    }
}
