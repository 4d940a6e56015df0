//! Excel input, by position, from .xlsx, .xls or .ods.

use std::ops::ControlFlow;

use mig_core::{Error, Fetched, Result, Value};
use mig_format_xlsx::{SheetRow, Workbook};
use mig_kettle::files::Wildcard;
use mig_kettle::options::{FieldName, Unsupported, Var, Zipped};
use mig_kettle::{Field, Fields, Format, Kind, Losses, Opened, Site, Step, options};

use super::reader::{Cell, Column, Fact, FileFacts, Origin, Reader, Rows};
use crate::fields::Input;

options! {
    pub struct Sheet {
        /// Sheet
        name: Var = "name",
        /// First row, from 0
        row: u64 = "startrow" new "0",
        /// First column, from 0
        column: usize = "startcol" new "0",
    }

    pub struct ExcelInput {
        /// Files
        files: Zipped<Wildcard> = "file",
        /// Take the names from a field
        accepts_names: bool = "accept_filenames",
        /// Field with the names
        name_field: FieldName = "accept_field",
        /// Sheets, if not all
        sheets: Vec<Sheet> = "sheets/sheet",
        /// Header row
        has_header: bool = "header" new "Y",
        /// Skip empty rows
        skips_empty: bool = "noempty" new "Y",
        /// Stop at an empty row
        stops_at_empty: bool = "stoponempty",
        /// Most rows
        limit: u64 = "limit" new "0",
        /// Field for the file's name
        file_field: String = "filefield",
        /// Field for the sheet's name
        sheet_field: String = "sheetfield",
        /// Field for the row's number in its sheet
        sheet_row_field: String = "sheetrownumfield",
        /// Row number field
        number_field: String = "rownumfield",
        /// Facts about the file
        facts: FileFacts = "",
        /// A cell must have its field's type
        is_strict: bool = "strict_types",
        /// Ignore cells that cannot be read
        ignores_errors: bool = "error_ignored",
        /// Skip their rows
        skips_errors: bool = "error_line_skipped",
        /// Add the files to the result
        adds_result: bool = "add_to_result_filenames" or "Y",
        /// Engine, which only Kettle uses
        _engine: String = "spreadsheet_type" new "POI",
        /// Password
        _password: Unsupported = "password",
        /// Folder for error files
        _errors: Unsupported = "error_line_files_destination_directory",
        /// Fields
        columns: Vec<Column> = "fields/field",
    }
}

struct Parser {
    options: ExcelInput,
    cells: Vec<Cell>,
    /// Whether the file, the sheet and the row's number there have fields.
    shows: [bool; 3],
    losses: Losses,
}

fn convert(format: &Format, value: Value, is_strict: bool) -> Result<Value> {
    let (own, kind) = (Kind::of(&value), format.field.kind);
    let is_alike = own == kind
        || (own.is_numeric() && kind.is_numeric())
        || (own, kind) == (Kind::Date, Kind::Timestamp);
    match value {
        Value::Null => Ok(value),
        _ if is_strict && !is_alike => {
            Err(format.blame(format_args!("{} is not of the type {kind}", value.brief())))
        }
        Value::Text(text) => format.read(&text),
        // A sheet has only floats, so Kettle shows 12 as 12.0.
        Value::Int(number) if kind == Kind::String => {
            format.converted(&Value::Float(number as f64), kind)
        }
        Value::Int(number) if matches!(kind, Kind::Date | Kind::Timestamp) => {
            format.read(&number.to_string())
        }
        Value::Float(_) if matches!(kind, Kind::Date | Kind::Timestamp) => {
            Err(format.blame("the cell is a number, and not formatted as a date"))
        }
        Value::Float(_) if kind == Kind::Integer => {
            format.lose("a cell with a fraction was rounded to an Integer");
            format.converted(&value, kind)
        }
        _ => format.converted(&value, kind),
    }
}

impl Parser {
    fn read(&mut self, fetched: Fetched, rows: &mut Rows<'_, '_>) -> Result<()> {
        let mut book = Workbook::open(fetched)?;
        let (names, listed) = (book.sheet_names(), self.options.sheets.clone());
        let start = listed.first().map_or((0, 0), |sheet| (sheet.row, sheet.column));
        let sheets: Vec<_> = match listed.iter().all(|sheet| sheet.name.is_empty()) {
            true => names.into_iter().map(|name| (Ok(name), start)).collect(),
            false => listed
                .iter()
                .map(|sheet| (book.find_sheet(Some(&sheet.name)), (sheet.row, sheet.column)))
                .collect(),
        };
        let has_any = sheets.iter().any(|(name, _)| name.is_ok());
        for (name, start) in sheets {
            match name {
                Err(_) if has_any => self.losses.note("", "a listed sheet was not in a workbook"),
                name => self.read_sheet(&mut book, &name?, start, rows)?,
            }
        }
        Ok(())
    }

    fn read_sheet(
        &mut self,
        book: &mut Workbook,
        sheet: &str,
        (top, left): (u64, usize),
        rows: &mut Rows<'_, '_>,
    ) -> Result<()> {
        let mut next = top + 1 + u64::from(self.options.has_header);
        book.read_sheet(sheet, |found| {
            // The workbook gives only the rows that are filled.
            while next <= found.number.into() {
                let is_found = next == u64::from(found.number);
                let is_empty = !is_found || found.values.len() <= left;
                if is_empty && self.options.stops_at_empty {
                    return Ok(ControlFlow::Break(()));
                } else if !(is_empty && self.options.skips_empty) {
                    self.take(is_found.then_some(&mut *found), (sheet, next, left), rows)?;
                }
                next += 1;
            }
            Ok(ControlFlow::Continue(()))
        })
    }

    fn take(
        &mut self,
        mut found: Option<&mut SheetRow>,
        (sheet, number, left): (&str, u64, usize),
        rows: &mut Rows<'_, '_>,
    ) -> Result<()> {
        let (options, mut failure) = (&self.options, None::<Error>);
        let mut values = Vec::new();
        for (at, cell) in (left..).zip(&mut self.cells) {
            let fault = found
                .as_ref()
                .and_then(|row| row.faults.iter().find(|fault| fault.0 == at))
                .map(|fault| cell.format.blame(&fault.1));
            let value = found
                .as_mut()
                .and_then(|row| row.values.get_mut(at))
                .map(Value::take)
                .unwrap_or_default();
            let value = fault.map_or_else(|| convert(&cell.format, value, options.is_strict), Err);
            values.push(
                cell.repeat(
                    value.map_err(|error| failure.get_or_insert(error)).unwrap_or_default(),
                ),
            );
        }
        if options.ignores_errors && failure.take().is_some() {
            self.losses.note(
                "",
                if options.skips_errors {
                    "a row that could not be read was skipped"
                } else {
                    "a row had cells that could not be read, and are null"
                },
            );
            if options.skips_errors {
                return Ok(());
            }
        }
        let places =
            [rows.path.map(|path| path.display().to_string()).into(), sheet.into(), number.into()];
        rows.add((&format!("`{sheet}`, row"), number), |row| {
            row.extend(
                values
                    .into_iter()
                    .chain(places.into_iter().zip(self.shows).filter(|it| it.1).map(|it| it.0)),
            );
            failure.map_or(Ok(()), Err)
        })
    }
}

impl Step for ExcelInput {
    fn open(&self, site: &Site) -> Result<Opened> {
        let origin = if self.accepts_names {
            Origin::Path(Input::new(site, &self.name_field)?)
        } else {
            Origin::listed(site, &self.files.0, false)?
        };
        let mut fields: Fields = self.columns.iter().map(Column::field).collect();
        let shows = [
            (&self.file_field, Kind::String),
            (&self.sheet_field, Kind::String),
            (&self.sheet_row_field, Kind::Integer),
        ];
        let shows = shows.map(|(name, kind)| fields.add(name, kind));
        let mut reader = Reader::new(
            origin,
            fields.0,
            [(&*self.number_field, Fact::RowNumber)].into_iter().chain(self.facts.all()),
        );
        (reader.limit, reader.adds_result_files) = (self.limit, self.adds_result);
        // A length would pad a number that is read as text.
        let cells = self
            .columns
            .iter()
            .map(|it| Cell::new(site, &Field { length: -1, ..it.field() }, it.repeats))
            .collect();
        let mut parser =
            Parser { options: self.clone(), cells, shows, losses: site.losses.clone() };
        reader.open(site, move |fetched, rows| parser.read(fetched, rows))
    }
}
