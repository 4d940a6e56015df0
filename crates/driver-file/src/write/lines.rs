//! The formats that are written a line at a time, and so can go on from a checkpoint.

use std::io::Write;

use mig_core::{Result, Value};
use mig_fetch_file::PartFile;
use mig_format_csv::CsvWriter;
use mig_format_json::JsonWriter;
use mig_format_xml::XmlWriter;

use super::append::Existing;
use crate::location::{Format, Location};

const BUFFER: usize = 128 << 10;

enum Syntax {
    /// With the column of a row that goes to each position of a line.
    Csv(Box<CsvWriter>, Vec<Option<usize>>),
    JsonList(JsonWriter),
    JsonLines(JsonWriter),
    Xml(XmlWriter),
}

pub(super) struct Lines {
    file: PartFile,
    syntax: Syntax,
    /// Whether the new rows follow those of the file that is there.
    is_appending: bool,
    /// What has not reached the file yet. At first that is what stands before the rows.
    buffer: Vec<u8>,
    has_rows: bool,
}

impl Lines {
    /// Call `resume` or `start` next.
    pub fn new(
        file: PartFile,
        location: &Location,
        names: &[&str],
        is_appending: bool,
    ) -> Result<Self> {
        let existing = is_appending.then(|| Existing::read(location)).transpose()?;
        let mut buffer =
            existing.as_ref().map_or("", Existing::missing_line_end).as_bytes().to_vec();
        let columns = || names.iter().copied();
        let syntax = match (location.format, existing) {
            (Format::Csv(usual), Some(existing)) => {
                let (writer, positions) = existing.csv_layout(location, usual, names)?;
                Syntax::Csv(writer.into(), positions)
            }
            (Format::Csv(usual), None) => {
                let writer = CsvWriter::new(location.options.delimiter.unwrap_or(usual));
                writer.header(columns(), &mut buffer);
                Syntax::Csv(writer.into(), (0..names.len()).map(Some).collect())
            }
            (Format::Json, _) => {
                buffer.push(b'[');
                Syntax::JsonList(JsonWriter::new(columns()))
            }
            (Format::Xml, _) => {
                buffer.extend(XmlWriter::HEAD.as_bytes());
                Syntax::Xml(XmlWriter::new(columns())?)
            }
            _ => Syntax::JsonLines(JsonWriter::new(columns())),
        };
        Ok(Self { file, syntax, is_appending, buffer, has_rows: false })
    }

    /// The state of the job's last checkpoint, if there is one to go on from.
    pub fn resume(&mut self, job: &str) -> Result<Option<String>> {
        let Some((state, has_rows)) = self.file.resume(job)? else { return Ok(None) };
        self.buffer.clear();
        self.has_rows = has_rows;
        Ok(Some(state))
    }

    pub fn start(&mut self) -> Result<()> {
        if self.is_appending { self.file.start_from_existing() } else { self.file.start_over() }
    }

    /// After a `Row` error nothing of the row remains.
    #[inline]
    pub fn row(&mut self, values: &[Value]) -> Result<()> {
        let (start, out) = (self.buffer.len(), &mut self.buffer);
        match &self.syntax {
            Syntax::Csv(writer, positions) => {
                writer
                    .row(positions.iter().map(|it| it.map_or(&Value::Null, |at| &values[at])), out);
                Ok(())
            }
            Syntax::JsonList(writer) => {
                out.extend(if self.has_rows { &b",\n"[..] } else { b"\n" });
                writer.row(values, out)
            }
            Syntax::JsonLines(writer) => writer.row(values, out).map(|()| out.push(b'\n')),
            Syntax::Xml(writer) => writer.row(values, out),
        }
        .inspect_err(|_| self.buffer.truncate(start))?;
        self.has_rows = true;
        if self.buffer.len() < BUFFER { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        self.file.write_all(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }

    pub fn checkpoint(&mut self, job: &str, state: &str) -> Result<()> {
        self.flush()?;
        self.file.checkpoint(job, &(state, self.has_rows))
    }

    pub fn discard(&mut self) -> Result<()> {
        self.file.start_over()
    }

    pub fn finish(mut self) -> Result<PartFile> {
        match self.syntax {
            Syntax::JsonList(_) => self.buffer.extend(b"\n]\n"),
            Syntax::Xml(_) => self.buffer.extend(XmlWriter::TAIL.as_bytes()),
            Syntax::Csv(..) | Syntax::JsonLines(_) => {}
        }
        self.flush().map(|()| self.file)
    }
}
