//! Finds the header in CSV and in spreadsheets.

use std::collections::HashSet;
use std::io::{Cursor, Read};
use std::ops::ControlFlow;

use mig_core::{Error, Fetched, Result, Text, Value};
use mig_format_csv::{CsvReader, Dialect};
use mig_format_xlsx::Workbook;

use super::draft::{Draft, RECORD_NUMBER, machine_names, map};

const SAMPLED_LINES: usize = 50;
const SAMPLED_BYTES: u64 = 1 << 20;

/// A line's number, and its cells.
type Line = (u64, Vec<String>);

fn filled((_, cells): &Line) -> usize {
    cells.iter().filter(|cell| !cell.trim().is_empty()).count()
}

/// The first line that is more than a title: it fills most of what the fullest does.
fn header(lines: &[Line]) -> Result<&Line> {
    let fullest = lines.iter().map(filled).max().unwrap_or(0);
    lines
        .iter()
        .find(|line| filled(line) * 2 > fullest)
        .ok_or_else(|| Error::config("the file is empty"))
}

pub(super) fn csv(fetched: Fetched) -> Result<Draft> {
    let mut start = Vec::new();
    fetched.body.take(SAMPLED_BYTES).read_to_end(&mut start)?;
    let split = |delimiter| {
        let copy = Fetched::local(&fetched.name, Cursor::new(start.clone()));
        let mut reader = CsvReader::new(copy, Dialect { delimiter, ..Dialect::default() })?;
        let mut lines = Vec::new();
        while lines.len() < SAMPLED_LINES {
            match reader.next_filled() {
                Ok(Some(record)) => lines
                    .push((record.line - 1, record.cells().map(|it| it.text().into()).collect())),
                Err(error) if lines.is_empty() => return Err(error),
                // The sample may end anywhere, and a fault is met again when the rows are read.
                _ => break,
            }
        }
        Ok(lines)
    };
    // The right delimiter splits the most lines into as many cells as the header.
    let score = |lines: &Vec<Line>| {
        let width = header(lines).map_or(0, |(_, cells)| cells.len());
        (width > 1, lines.iter().filter(|(_, cells)| cells.len() == width).count(), width)
    };
    let tried = b"|\t;,".map(|delimiter| (delimiter, split(delimiter)));
    let (delimiter, lines) = tried
        .into_iter()
        .max_by_key(|(_, lines)| lines.as_ref().ok().map(score))
        .expect("there are four");
    let lines = lines?;
    let (offset, names) = header(&lines)?;
    let mut source = map([
        ("plugin", "csv".into()),
        ("path", Value::Null),
        ("delimiter", char::from(delimiter).to_string().into()),
        ("header_offset", (*offset).into()),
        ("create_record_number", true.into()),
        ("ids", Value::List(vec![RECORD_NUMBER.into()])),
    ]);
    let mut seen = HashSet::from([RECORD_NUMBER]);
    if names.iter().any(|name| name.contains('/') || !(name.is_empty() || seen.insert(name))) {
        // A pipeline could not tell these columns by their names, so they are named by position.
        let labels = std::iter::once(RECORD_NUMBER).chain(names.iter().map(String::as_str));
        let field = |name: Text| map([("name", name.into())]).into();
        source.insert(
            "fields".into(),
            Value::List(machine_names(labels).into_iter().skip(1).map(field).collect()),
        );
    }
    let numbering = Some("create_record_number");
    Ok(Draft { source, location_option: "path", ids_option: "ids", numbering, fields: Vec::new() })
}

pub(super) fn spreadsheet(fetched: Fetched) -> Result<Draft> {
    let mut book = Workbook::open(fetched)?;
    let (sheet, mut lines) = (book.first_sheet()?, Vec::new());
    book.read_sheet(&sheet, |row| {
        lines.push((row.number.into(), row.values.iter().map(Value::to_string).collect()));
        Ok(if lines.len() < SAMPLED_LINES {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        })
    })?;
    let (number, _) = header(&lines)?;
    let source = map([
        ("plugin", "spreadsheet".into()),
        ("file", Value::Null),
        ("worksheet", sheet.into()),
        ("header_row", (*number).into()),
        ("origin", format!("A{}", number + 1).into()),
        ("row_index_column", RECORD_NUMBER.into()),
        ("keys", map([]).into()),
    ]);
    let numbering = Some("row_index_column");
    Ok(Draft { source, location_option: "file", ids_option: "keys", numbering, fields: Vec::new() })
}
