//! Learns a sheet's columns from its first rows.

use std::collections::HashSet;
use std::ops::ControlFlow;

use mig_core::{Error, Result, Schema, Text, Value};

use crate::workbook::is_blank;
use crate::{Workbook, column_letters};

/// How many rows are looked at to tell a column of dates from one of dates with times.
const SAMPLED_ROWS: usize = 1000;

/// What the options say about a sheet.
#[derive(Clone)]
pub(crate) struct Wanted {
    pub first_column: usize,
    pub first_row: u32,
    pub header_row: Option<u32>,
    /// The columns that must be there: the keys, and those that were listed.
    pub names: Vec<Text>,
    /// Whether the other columns are read too.
    pub takes_all: bool,
    pub row_index_column: Option<Text>,
}

pub(crate) struct Layout {
    /// The number of the first row that is data.
    pub first_row: u32,
    pub columns: Vec<SheetColumn>,
}

pub(crate) struct SheetColumn {
    pub name: Text,
    pub index: usize,
    /// Whether its dates have times, so that one at midnight must be written like the others.
    pub has_times: bool,
}

/// The first filled rows, with their numbers.
type Sample = [(u32, Vec<Value>)];

impl Wanted {
    pub fn layout(&self, book: &mut Workbook, sheet: &str) -> Result<Layout> {
        let (mut sample, mut width) = (Vec::new(), 0);
        let mut header_fault = None;
        book.read_sheet(sheet, |row| {
            width = row.values.len().max(width);
            if row.number >= self.header_row.unwrap_or(self.first_row)
                && sample.len() < SAMPLED_ROWS
            {
                if sample.is_empty() && self.header_row.is_some() {
                    header_fault = row.faults.pop_if(|(column, _)| *column >= self.first_column);
                }
                sample.push((row.number, std::mem::take(&mut row.values)));
            }
            // Without a header, only the last row tells how many columns there are.
            let has_enough = sample.len() == SAMPLED_ROWS && self.header_row.is_some();
            Ok(if has_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        let layout = match header_fault {
            Some((_, fault)) => Err(Error::fatal(fault.message())),
            None => self.layout_of(&sample, width),
        };
        layout.map_err(|error| error.context(format!("{}, sheet `{sheet}`", book.name())))
    }

    fn layout_of(&self, sample: &Sample, width: usize) -> Result<Layout> {
        let (first_row, all) = match (self.header_row, sample.first()) {
            (None, _) => {
                let letters = (self.first_column..width).map(|at| (at, column_letters(at).into()));
                (self.first_row, letters.collect())
            }
            (Some(_), Some((number, header))) => {
                (self.first_row.max(number + 1), self.named(header))
            }
            (Some(number), None) => {
                return Err(Error::fatal(format!("there is no header in row {number}")));
            }
        };
        let chosen = self.choose(&all).map_err(|name| self.missing(name, &all, sample))?;
        self.check(&all, sample)?;
        let column = |(index, name): (usize, Text)| {
            let has_time =
                |(_, row): &(_, Vec<_>)| matches!(row.get(index), Some(Value::Timestamp(_)));
            SheetColumn { name, index, has_times: sample.iter().any(has_time) }
        };
        Ok(Layout { first_row, columns: chosen.into_iter().map(column).collect() })
    }

    /// The index and trimmed text of each filled cell of a header.
    fn named(&self, header: &[Value]) -> Vec<(usize, Text)> {
        let cells = header.iter().enumerate().skip(self.first_column);
        cells
            .filter(|(_, cell)| !is_blank(cell))
            .map(|(at, cell)| (at, cell.to_string().trim().into()))
            .collect()
    }

    /// The columns to read, or the first wanted name that is not there.
    fn choose(&self, all: &[(usize, Text)]) -> Result<Vec<(usize, Text)>, &Text> {
        let schema = Schema {
            loose_names: true,
            ..Schema::untyped(all.iter().map(|(_, name)| name.clone()))
        };
        let wanted = self.names.iter().map(|name| schema.index_of(name).ok_or(name));
        let wanted = wanted.collect::<Result<HashSet<_>, _>>()?;
        let chosen = all.iter().enumerate().filter(|(at, _)| self.takes_all || wanted.contains(at));
        Ok(chosen.map(|(_, column)| column.clone()).collect())
    }

    fn missing(&self, name: &str, all: &[(usize, Text)], sample: &Sample) -> Error {
        let known: Vec<_> = all.iter().take(20).map(|(_, name)| name.as_str()).collect();
        let error = Error::fatal(format!("there is no column `{name}` among {known:?}"));
        match sample.iter().find(|(_, row)| self.choose(&self.named(row)).is_ok()) {
            Some((number, _)) => error.with_hint(header_hint(*number)),
            None if self.header_row.is_none() => {
                error.with_hint("`header_row` says where the names are")
            }
            None => error.suggest(name, known),
        }
    }

    fn check(&self, all: &[(usize, Text)], sample: &Sample) -> Result<()> {
        let mut seen: HashSet<_> = self.row_index_column.iter().collect();
        if let Some((_, name)) = all.iter().find(|(_, name)| !seen.insert(name)) {
            return Err(Error::fatal(format!("two columns are called `{name}`")));
        }
        // Where no column is asked for by name, nothing else gives a title away.
        let is_lone = self.header_row.is_some() && self.names.is_empty() && all.len() <= 1;
        match sample.iter().find(|(_, row)| is_lone && self.named(row).len() > 1) {
            Some((number, _)) => {
                Err(Error::fatal("the header has one name but later rows have more cells")
                    .with_hint(header_hint(*number)))
            }
            None => Ok(()),
        }
    }
}

fn header_hint(row: u32) -> String {
    format!("if the header is in row {row}, set `header_row: {row}`")
}
