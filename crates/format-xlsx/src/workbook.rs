//! Gives the rows of a sheet.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Seek};
use std::ops::ControlFlow;
use std::sync::Arc;

use calamine::{
    DataRef, Ods, Reader, SheetType, SheetVisible, Sheets, Xls, XlsError, XlsOptions, Xlsb, Xlsx,
};
use mig_core::{Error, Fetched, Result, Value};

use crate::cell::{self, Cell};
use crate::{column_letters, limits};

/// The number of columns that Excel and LibreOffice allow.
pub(crate) const MOST_COLUMNS: usize = 16_384;

/// An open workbook. A sheet of an xlsx or xlsb file streams, though the file's distinct texts are
/// held in memory. An xls or ods file is held whole. What is held has limits.
pub struct Workbook {
    name: String,
    sheets: Sheets<Arc<File>>,
    /// Gives the dates and times of xlsx and xls files as their serial numbers.
    pub serial_dates: bool,
}

/// A row that has something in it.
#[derive(Debug, Default)]
pub struct SheetRow {
    /// Its number in the sheet, from 1.
    pub number: u32,
    /// Its cells from column A to the last that is filled. A whole number is an integer, a date with
    /// no time of day a date, and a formula its saved result.
    pub values: Vec<Value>,
    /// The index of each cell that has no usable value, such as `#DIV/0!`, with the cause.
    pub faults: Vec<(usize, Error)>,
}

impl Workbook {
    /// Opens a workbook, whose format is told from its content.
    pub fn open(mut fetched: Fetched) -> Result<Self> {
        let name = fetched.name;
        // Every format needs to seek, which a fetched stream cannot.
        let mut file = tempfile::tempfile()?;
        io::copy(&mut fetched.body, &mut file)
            .map_err(|error| Error::from(error).context(&name))?;
        let sheets = limits::check(&file).and_then(|()| open_any(file));
        let sheets = sheets.map_err(|error| error.context(&name))?.ok_or_else(|| {
            Error::fatal(format!("{name} is not a readable xlsx, xls, xlsb or ods workbook"))
                .with_hint("it may be cut short, be locked with a password, or be CSV or HTML")
        })?;
        Ok(Self { name, sheets, serial_dates: false })
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of its sheets, hidden ones included.
    pub fn sheet_count(&self) -> usize {
        self.sheets.sheets_metadata().len()
    }

    /// The names of its sheets of cells, hidden ones included.
    pub fn sheet_names(&self) -> Vec<String> {
        let sheets =
            self.sheets.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet);
        sheets.map(|sheet| sheet.name.clone()).collect()
    }

    /// The name of the first sheet that is not hidden.
    pub fn first_sheet(&self) -> Result<String> {
        let mut sheets = self.sheets.sheets_metadata().iter();
        let first =
            sheets.find(|it| it.typ == SheetType::WorkSheet && it.visible == SheetVisible::Visible);
        first
            .map(|sheet| sheet.name.clone())
            .ok_or_else(|| Error::fatal(format!("{} shows no sheet", self.name)))
    }

    /// The name of the sheet that `wanted` means, whatever its case and outer spaces. Without
    /// one, that of the only visible sheet.
    pub fn find_sheet(&self, wanted: Option<&str>) -> Result<String> {
        let all = self.sheets.sheets_metadata();
        let sheets = || all.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        let fold = |name: &str| name.trim().to_lowercase();
        let alike: Vec<_> = sheets()
            .filter(|at| {
                wanted.map_or(at.visible == SheetVisible::Visible, |it| fold(it) == fold(&at.name))
            })
            .collect();
        let exact = alike.iter().find(|sheet| Some(sheet.name.as_str()) == wanted);
        if let Some(sheet) = exact.or(alike.first().filter(|_| alike.len() == 1)) {
            return Ok(sheet.name.clone());
        }
        let names: Vec<_> = sheets().map(|sheet| &sheet.name).collect();
        let cause = wanted.map_or("has several sheets".into(), |it| format!("has no sheet `{it}`"));
        Err(Error::fatal(format!("{} {cause}", self.name))
            .with_hint(format!("name one of {names:?}")))
    }

    /// Gives `on_row` each row that holds more than white space, in order, until it breaks.
    pub fn read_sheet(
        &mut self,
        sheet: &str,
        on_row: impl FnMut(&mut SheetRow) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let place = format!("{}, sheet `{sheet}`", self.name);
        let failed = |cause: &dyn Display| Error::fatal(format!("{place}: {cause}"));
        let mut rows = Gatherer { row: SheetRow::default(), on_row, is_done: false, place: &place };
        if let Sheets::Xlsx(book) = &mut self.sheets {
            let mut cells = book.worksheet_cells_reader(sheet).map_err(|error| failed(&error))?;
            while !rows.is_done
                && let Some(at) =
                    cells.next_cell_with_formula_metadata().map_err(|error| failed(&error))?
            {
                let cell = match (at.value, at.formula) {
                    (DataRef::Empty, Some(_)) => {
                        Err("holds a formula whose result was never saved".into())
                    }
                    (data, _) => cell::from_borrowed(data, self.serial_dates),
                };
                rows.add(at.pos.0, at.pos.1 as usize, cell)?;
            }
        } else if let Sheets::Xlsb(book) = &mut self.sheets {
            let mut cells = book.worksheet_cells_reader(sheet).map_err(|error| failed(&error))?;
            while !rows.is_done
                && let Some(at) = cells.next_cell().map_err(|error| failed(&error))?
            {
                let (row, column) = at.get_position();
                let cell = cell::from_borrowed(at.get_value().clone(), self.serial_dates);
                rows.add(row, column as usize, cell)?;
            }
        } else {
            let range = self.sheets.worksheet_range(sheet).map_err(|error| failed(&error))?;
            let (top, left) = range.start().unwrap_or_default();
            for (row, column, data) in range.used_cells() {
                let cell = cell::from_data(data.clone(), self.serial_dates);
                rows.add(top + row as u32, left as usize + column, cell)?;
            }
        }
        rows.send()
    }
}

/// The sheets, if the file is of any of the formats.
fn open_any(mut file: File) -> Result<Option<Sheets<Arc<File>>>> {
    file.rewind()?;
    let (file, mut options) = (Arc::new(file), XlsOptions::default());
    options.max_cells = limits::MOST_CELLS;
    match Xls::new_with_options(file.clone(), options) {
        Ok(book) => Ok(Some(Sheets::Xls(book))),
        Err(XlsError::CellLimitExceeded { .. }) => Err(limits::too_many_cells()),
        Err(_) => Ok((Xlsx::new(file.clone()).map(Sheets::Xlsx).ok())
            .or_else(|| Xlsb::new(file.clone()).map(Sheets::Xlsb).ok())
            .or_else(|| Ods::new(file).map(Sheets::Ods).ok())),
    }
}

/// Turns cells into rows.
struct Gatherer<'a, F> {
    row: SheetRow,
    on_row: F,
    is_done: bool,
    place: &'a str,
}

impl<F: FnMut(&mut SheetRow) -> Result<ControlFlow<()>>> Gatherer<'_, F> {
    fn add(&mut self, row: u32, column: usize, cell: Cell) -> Result<()> {
        let number = row.saturating_add(1);
        if matches!(cell, Ok(Value::Null)) {
            return Ok(());
        } else if number < self.row.number || column >= MOST_COLUMNS {
            return Err(Error::fatal(format!(
                "{}: row {number} has a cell out of place",
                self.place
            )));
        } else if number > self.row.number {
            self.send()?;
            self.row.number = number;
        }
        let SheetRow { values, faults, .. } = &mut self.row;
        values.resize(values.len().max(column + 1), Value::Null);
        match cell {
            Ok(value) => values[column] = value,
            Err(cause) => {
                let cause = format!("cell {}{number} {cause}", column_letters(column));
                faults.push((column, Error::row(cause)));
            }
        }
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        let is_filled = !self.row.values.iter().all(is_blank) || !self.row.faults.is_empty();
        if is_filled && !self.is_done {
            self.is_done = (self.on_row)(&mut self.row)?.is_break();
        }
        self.row.values.clear();
        self.row.faults.clear();
        Ok(())
    }
}

pub(crate) fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}
