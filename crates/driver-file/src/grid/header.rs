//! Finds the header among the first lines of a CSV file or a sheet.

use std::collections::HashSet;

use mig_core::{Error, Result, Text};

use crate::location::Location;
use crate::typing::is_number_or_date;

/// How many filled lines are looked at.
pub(super) const SAMPLED_LINES: usize = 100;
const LONGEST_NAME: usize = 1024;

/// A line that has something in it.
pub(super) struct Line {
    pub number: u64,
    /// Each cell, and whether it is a number or a date.
    pub cells: Vec<(Text, bool)>,
}

impl Line {
    /// `cells` gives each text, and whether it is marked as text.
    pub fn new(number: u64, cells: impl Iterator<Item = (impl AsRef<str>, bool)>) -> Self {
        let cell = |text: &str, is_marked: bool| {
            let text = &text[..text.floor_char_boundary(LONGEST_NAME)];
            let text = if is_marked { text } else { text.trim() };
            (text.into(), !is_marked && is_number_or_date(text))
        };
        Self {
            number,
            cells: cells.map(|(text, is_marked)| cell(text.as_ref(), is_marked)).collect(),
        }
    }

    fn has(&self, position: usize) -> bool {
        self.cells.get(position).is_some_and(|(text, _)| !text.is_empty())
    }

    fn filled(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.cells.len()).filter(|&position| self.has(position))
    }

    fn width(&self) -> usize {
        self.filled().next_back().map_or(0, |last| last + 1)
    }

    fn has_data(&self) -> bool {
        self.cells.iter().any(|(_, is_data)| *is_data)
    }
}

#[derive(Clone)]
pub(super) struct Header {
    /// The rows come after this line.
    pub line: u64,
    pub names: Vec<Text>,
    /// The column at each position of a line, up to the last that has one.
    pub columns: Vec<Option<usize>>,
    pub remark: Option<String>,
}

impl Header {
    /// `sample` starts at the line that the option `header` names, if it names one.
    pub fn find(sample: &[Line], location: &Location) -> Result<Self> {
        let place = |line: &Line| format!("{}, line {}", location.name(), line.number);
        let (at, remark) = match (location.options.header, sample.first()) {
            (Some(0), Some(_)) => return Self::new(None, sample, None),
            (Some(line), Some(first)) if first.number == line => (0, None),
            (None | Some(0), None) => {
                return Err(Error::config(format!("{} is empty", location.name())));
            }
            (Some(line), _) => {
                return Err(Error::config(format!(
                    "{} has nothing on line {line}",
                    location.name()
                )));
            }
            (None, Some(first)) => {
                let at = below_titles(sample);
                check(&sample[at..], location)
                    .map_err(|error| error.context(place(&sample[at])))?;
                let remark = || {
                    let (header, title) =
                        (sample[at].number, location.with(&format!("header={}", first.number)));
                    format!(
                        "{}: what stands above line {header} is taken for a title; if it is not, name the file as {title}",
                        location.name()
                    )
                };
                (at, (at > 0).then(remark))
            }
        };
        Self::new(Some(&sample[at]), &sample[at + 1..], remark)
            .map_err(|error| error.context(place(&sample[at])))
    }

    fn new(header: Option<&Line>, rows: &[Line], remark: Option<String>) -> Result<Self> {
        let (mut names, mut columns) = (Vec::new(), Vec::new());
        let width = header.map_or_else(|| rows[0].cells.len(), Line::width).max(usual_width(rows));
        for position in 0..width {
            let name = match header {
                Some(header) if header.has(position) => Some(header.cells[position].0.clone()),
                Some(_) if !rows.iter().any(|row| row.has(position)) => None,
                _ => Some(format!("column_{}", position + 1).into()),
            };
            columns.push(name.is_some().then_some(names.len()));
            names.extend(name);
        }
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
            return Err(
                Error::config(format!("two columns are called `{name}`")).with_hint("rename one")
            );
        }
        Ok(Self { line: header.map_or(0, |header| header.number), names, columns, remark })
    }

    /// Why a row cannot have a value at `position`.
    pub fn stray(&self, position: usize) -> Error {
        Error::row(format!("cell {} is filled, but the header has no name for it", position + 1))
    }
}

/// The width that at least half of the lines reach.
fn usual_width(lines: &[Line]) -> usize {
    let mut widths: Vec<_> = lines.iter().map(Line::width).collect();
    widths.sort_unstable();
    widths.get(widths.len().saturating_sub(1) / 2).copied().unwrap_or(0)
}

/// The index of the first line that is neither a title nor a comment.
fn below_titles(sample: &[Line]) -> usize {
    let is_comment = |line: &Line| line.cells[0].0.starts_with('#');
    let is_aside = |at: &usize| {
        let line = &sample[*at];
        (line.filled().count() == 1 || is_comment(line)) && line.width() < widest(&sample[at + 1..])
    };
    let at = (0..sample.len()).take_while(is_aside).count();
    let [.., title] = &sample[..at] else { return 0 };
    // A lone name could also head a column whose cells hold the delimiter.
    let stands_apart =
        title.cells.len() > 1 || title.number + 1 < sample[at].number || is_comment(title);
    let names_follow = !sample[at].has_data() && sample[at + 1..].iter().any(Line::has_data);
    let is_lone_name = usual_width(&sample[at..]) <= title.width();
    if !is_lone_name && (stands_apart || names_follow) { at } else { 0 }
}

fn widest(lines: &[Line]) -> usize {
    lines.iter().map(Line::width).max().unwrap_or(0)
}

/// Refuses a first line that may well not be the header.
fn check(lines: &[Line], location: &Location) -> Result<()> {
    let [header, rows @ ..] = lines else { return Ok(()) };
    let as_header = |line: &Line| location.with(&format!("header={}", line.number));
    let first = header.filled().next().unwrap_or(0);
    if header.cells[first].1 {
        return Err(Error::config("this looks like data, not like the names of columns")
            .with_hint(format!(
                "name the file as {} if it has no header, else as {}",
                location.with("header=none"),
                as_header(header),
            )));
    }
    let is_unnamed = |&at: &usize| !header.has(at) && rows.iter().any(|row| row.has(at));
    let Some(unnamed) = (first..usual_width(rows)).find(is_unnamed) else { return Ok(()) };
    let later = rows.iter().find(|row| row.has(unnamed)).unwrap_or(header);
    Err(Error::config(format!("column {} has values but no name", unnamed + 1)).with_hint(format!(
        "name the file as {} if the header is on line {}, or as {} if this is it",
        as_header(later),
        later.number,
        as_header(header),
    )))
}
