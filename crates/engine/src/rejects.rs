//! A file of rejected rows that stays right across an interruption.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use mig_core::{Error, Failure, Map, Result, Text, Value};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

const CSV_HEADER: &str = "table,part,position,key,column,cause,row";

/// A table, and which of the parts that are copied side by side.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stream {
    /// The table or collection.
    pub table: String,
    /// The part, from 0.
    pub part: u32,
}

/// Rejected rows, one a line: CSV if the file's name ends in `.csv`, else JSON.
///
/// A row is added before the commit that counts it. A run that resumes then calls
/// [`Rejects::keep`] with the count in its checkpoint, so no row is lost or listed twice.
pub struct Rejects {
    path: PathBuf,
    is_csv: bool,
    open: Mutex<Open>,
}

struct Open {
    out: BufWriter<File>,
    lines: HashMap<Stream, u64>,
}

#[derive(Serialize)]
struct Line<'a, Row> {
    table: &'a str,
    part: u32,
    position: &'a str,
    key: Option<&'a str>,
    column: Option<&'a str>,
    cause: String,
    row: Row,
}

impl Rejects {
    /// Refuses a file for rejected rows that is the source's or the target's own.
    pub fn keep_apart(path: &Path, side: &Path) -> Result<()> {
        let real = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        match real(path) == real(side) {
            true => Err(Error::config("--rejects names the source or the target")
                .with_hint("give it a file of its own")),
            false => Ok(()),
        }
    }

    /// Opens the file, keeping for now only what it says of the tables that are `wanted`.
    pub fn open(path: &Path, wanted: impl Fn(&str) -> bool) -> Result<Self> {
        let is_csv = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("csv"));
        let open = rewrite(path, is_csv, |stream, _| wanted(&stream.table));
        let open = open.map_err(|error| Error::config(failed(path, &error)))?;
        Ok(Self { path: path.into(), is_csv, open: open.into() })
    }

    /// Drops all but the first `count` rows of a stream, and returns how many are left.
    /// `whole_table` does the same to the table's other parts.
    pub fn keep(&self, stream: &Stream, count: u64, whole_table: bool) -> Result<u64> {
        let limit = |other: &Stream| {
            let concerned = other == stream || (whole_table && other.table == stream.table);
            if concerned { count } else { u64::MAX }
        };
        let mut open = self.open.lock();
        if open.lines.iter().any(|(other, lines)| *lines > limit(other)) {
            let keep = |other: &Stream, earlier| earlier < limit(other);
            let rewritten = open.out.flush().and_then(|()| rewrite(&self.path, self.is_csv, keep));
            *open = rewritten.map_err(|error| self.error(&error))?;
        }
        Ok(open.lines.get(stream).copied().unwrap_or(0))
    }

    /// Adds a row whose values belong to these columns.
    pub fn add(&self, stream: &Stream, columns: &[Text], failure: &Failure) -> Result<()> {
        let cause = failure.error.to_string();
        let is_named = |name: &&Text| cause.starts_with(&format!("`{name}`: "));
        let column = columns.iter().find(is_named).map(Text::as_str);
        let row = Value::from(columns.iter().cloned().zip(failure.values.clone()).collect::<Map>());
        let (table, part) = (stream.table.as_str(), stream.part);
        let (position, key) = (failure.position.as_str(), failure.key.as_deref());
        let line = Line { table, part, position, key, column, cause, row };
        let mut open = self.open.lock();
        *open.lines.entry(stream.clone()).or_default() += 1;
        let text = if self.is_csv { csv_line(line) } else { json_line(&line) };
        // JSON that a row holds may have line breaks between its tokens.
        let written =
            text.and_then(|text| writeln!(open.out, "{}", text.replace(['\r', '\n'], " ")));
        written.map_err(|error| self.error(&error))
    }

    /// Hands what was added to the operating system.
    pub fn flush(&self) -> Result<()> {
        self.open.lock().out.flush().map_err(|error| self.error(&error))
    }

    fn error(&self, error: &io::Error) -> Error {
        Error::fatal(failed(&self.path, error))
    }
}

fn failed(path: &Path, error: &io::Error) -> String {
    format!("cannot write rejected rows to {}: {error}", path.display())
}

fn json_line(line: &Line<'_, Value>) -> io::Result<String> {
    Ok(serde_json::to_string(line)?)
}

fn csv_line(line: Line<'_, Value>) -> io::Result<String> {
    let Line { table, part, position, key, column, cause, row } = line;
    let (part, row) = (part.to_string(), row.to_string());
    let cells = [table, &part, position, key.unwrap_or(""), column.unwrap_or(""), &cause, &row];
    let mut out = csv::Writer::from_writer(Vec::new());
    out.write_record(cells.map(|cell| {
        // A spreadsheet would run such a cell as a formula.
        let guard = if cell.starts_with(['=', '+', '-', '@', '\t', '\r', '\'']) { "'" } else { "" };
        format!("{guard}{cell}")
    }))?;
    let bytes = out.into_inner().map_err(|error| error.into_error())?;
    Ok(String::from_utf8_lossy(&bytes).trim_end().into())
}

fn stream_of(line: &[u8], is_csv: bool) -> Option<Stream> {
    if !is_csv {
        return serde_json::from_slice(line).ok();
    }
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(line);
    let record = reader.records().next()?.ok()?;
    let table = record.get(0)?;
    let table = table.strip_prefix('\'').unwrap_or(table).into();
    Some(Stream { table, part: record.get(1)?.parse().ok()? })
}

/// Replaces the file with the lines that `keep` wants, given their stream and how many of it came
/// before. Anything but a plain file, such as a pipe, is just opened.
fn rewrite(path: &Path, is_csv: bool, keep: impl Fn(&Stream, u64) -> bool) -> io::Result<Open> {
    let mut lines = HashMap::new();
    let header = if is_csv { format!("{CSV_HEADER}\n") } else { String::new() };
    let append = || File::options().create(true).append(true).open(path).map(BufWriter::new);
    if !path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() > 0) {
        let mut out = append()?;
        out.write_all(header.as_bytes()).and_then(|()| out.flush())?;
        return Ok(Open { out, lines });
    }
    let mut fresh = BufWriter::new(tempfile::NamedTempFile::new_in(path.with_file_name("."))?);
    fresh.write_all(header.as_bytes())?;
    for line in BufReader::new(File::open(path)?).split(b'\n') {
        let line = line?;
        let Some(stream) = stream_of(&line, is_csv) else { continue };
        if keep(&stream, lines.get(&stream).copied().unwrap_or(0)) {
            *lines.entry(stream).or_default() += 1;
            fresh.write_all(&line).and_then(|()| fresh.write_all(b"\n"))?;
        }
    }
    fresh.into_inner()?.persist(path)?;
    Ok(Open { out: append()?, lines })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resumed_run_keeps_just_the_rows_that_were_committed() {
        for (name, header_lines) in [("rejects.jsonl", 0), ("rejects.csv", 1)] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join(name);
            let [ours, other] = ["=t", "u"].map(|table| Stream { table: table.into(), part: 0 });
            let rejects = Rejects::open(&path, |_| true).unwrap();
            for (stream, number) in [(&ours, 1), (&other, 2), (&ours, 3), (&ours, 4)] {
                let (position, values) = (format!("row {number}"), vec!["a,\n\"b".into()]);
                let error = Error::row("`v`: too\nlong");
                let failure = Failure { position, number, values, key: None, error };
                rejects.add(stream, &["v".into()], &failure).unwrap();
            }
            drop(rejects);
            let rejects = Rejects::open(&path, |table| table == "=t").unwrap();
            assert_eq!(rejects.keep(&ours, 2, false).unwrap(), 2);
            let text = std::fs::read_to_string(&path).unwrap();
            assert_eq!(text.lines().count(), header_lines + 2, "{text}");
            assert!(text.contains("row 1") && text.contains("row 3"), "{text}");
        }
    }
}
