//! Excel output and Excel writer: a new workbook of one sheet, as .xls or .xlsx.

use std::fs::{File, OpenOptions};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::civil::{DateTime, date};
use mig_core::{Error, Result, Value};
use mig_format_xlsx::{XlsWriter, XlsxSheet};
use mig_kettle::options::{FieldName, Unsupported, Var};
use mig_kettle::{Kind, Opened, Site, Step, choices, files, options};

use super::naming::{Naming, Part, Series};
use crate::fields::Input;

const DAY_ZERO: DateTime = date(1899, 12, 30).at(0, 0, 0, 0);
const DATE_FORMAT: &str = "yyyy/mm/dd hh:mm:ss";

choices! {
    pub enum IfThere { Replace = "new", }
}

options! {
    pub struct SheetField {
        /// Field
        field: FieldName = "name",
        /// Format
        format: String = "format",
        /// Title
        title: String = "title",
        /// A formula
        _formula: Unsupported = "formula",
        /// Field with a link
        _link: Unsupported = "hyperlinkField",
        /// Field with a comment
        _comment: Unsupported = "commentField",
    }

    pub struct Book {
        /// File
        naming: Naming = "file",
        /// Sheet
        sheet: Var = "file/sheetname" or "Sheet1",
        /// Make no file unless a row comes
        is_lazy: bool = "file/do_not_open_newfile_init",
        /// Add the file to the result
        adds_result: bool = "add_to_result_filenames",
        /// Header
        has_header: bool = "header" new "Y",
        /// Footer
        has_footer: bool = "footer",
        /// Template
        _template: Unsupported = "template/enabled",
        /// Protect the sheet
        _protection: Unsupported = "file/protect_sheet",
        /// Fields, if not all
        fields: Vec<SheetField> = "fields/field",
    }

    pub struct ExcelOutput {
        /// Workbook
        book: Book = "",
        /// Make the folder
        makes_folder: bool = "file/create_parent_folder",
        /// Append to a workbook
        _appends: Unsupported = "append",
    }

    pub struct ExcelWriter {
        /// Workbook
        book: Book = "",
        /// First cell
        start: Var = "startingCell" or "A1",
        /// If the file is there
        _if_there: IfThere = "file/if_file_exists" new "new",
    }
}

enum Cell<'a> {
    Text(&'a str),
    Flag(bool),
    /// With its column's format, and whether it is a date.
    Number(f64, usize, bool),
}

/// What both steps write.
struct Layout {
    book: Book,
    /// Each with its title and its format.
    columns: Vec<(Input, String, String)>,
    start: (u32, u16),
    is_binary: bool,
}

enum Target {
    Xls(XlsWriter),
    /// In a temporary file, so that the old workbook stays until the new one is whole.
    Xlsx(Box<XlsxSheet<File>>),
}

struct Sheet {
    layout: Arc<Layout>,
    path: PathBuf,
    target: Target,
    rows: u32,
}

impl Layout {
    fn format(&self, column: usize, is_date: bool) -> &str {
        Some(&*self.columns[column].2)
            .filter(|it| !it.is_empty() || !is_date)
            .unwrap_or(DATE_FORMAT)
    }
}

impl Sheet {
    fn create(layout: &Arc<Layout>, path: &Path) -> Result<Self> {
        let target = if layout.is_binary {
            Target::Xls(XlsWriter::default())
        } else {
            let file =
                tempfile::tempfile().map_err(|error| files::failure("write", path, error))?;
            Target::Xlsx(XlsxSheet::new(file, &layout.book.sheet)?.into())
        };
        let mut sheet = Self { layout: layout.clone(), path: path.into(), target, rows: 0 };
        if layout.book.has_header {
            sheet.titles()?;
        }
        Ok(sheet)
    }

    fn titles(&mut self) -> Result<()> {
        let layout = self.layout.clone();
        layout
            .columns
            .iter()
            .enumerate()
            .try_for_each(|(at, (_, title, _))| self.set(at, Cell::Text(title)))?;
        self.rows += 1;
        Ok(())
    }

    fn set(&mut self, column: usize, cell: Cell<'_>) -> Result<()> {
        let at = (
            self.layout.start.0 + self.rows,
            self.layout.start.1.saturating_add(column.try_into().unwrap_or(u16::MAX)),
        );
        match (&mut self.target, cell) {
            (Target::Xls(sheet), Cell::Text(text)) => sheet.text(at, text),
            (Target::Xls(sheet), Cell::Flag(flag)) => sheet.flag(at, flag),
            (Target::Xls(sheet), Cell::Number(number, column, is_date)) => {
                sheet.number(at, number, self.layout.format(column, is_date))
            }
            (Target::Xlsx(_), Cell::Text("")) => Ok(()),
            (Target::Xlsx(sheet), Cell::Text(text)) => sheet.text(at, text),
            (Target::Xlsx(sheet), Cell::Flag(flag)) => sheet.flag(at, flag),
            (Target::Xlsx(sheet), Cell::Number(number, column, is_date)) => {
                sheet.number(at, number, self.layout.format(column, is_date))
            }
        }
    }

    fn cells(&mut self, row: &[Value]) -> Result<()> {
        let layout = self.layout.clone();
        for (at, (Input { index, format }, ..)) in layout.columns.iter().enumerate() {
            let (value, text) = (&row[*index], || format.text(&row[*index]));
            let digits = || {
                mig_java::Digits::parse(&value.to_string()).map_or(usize::MAX, |it| it.digits.len())
            };
            match (value, Kind::of(value)) {
                (Value::Null, _) => Ok(()),
                (Value::Bool(flag), _) => self.set(at, Cell::Flag(*flag)),
                (_, Kind::Date) if format.reading(value)?.year() >= 1900 => {
                    let days = format.reading(value)?.duration_since(DAY_ZERO).as_millis() as f64
                        / 86_400_000.0;
                    // Excel takes 1900 for a leap year.
                    self.set(
                        at,
                        Cell::Number(if days < 61.0 { days - 1.0 } else { days }, at, true),
                    )
                }
                (Value::Float(number), _) if number.is_finite() => {
                    self.set(at, Cell::Number(*number, at, false))
                }
                (Value::Int(number), _) if number.unsigned_abs() < 10_u64.pow(f64::DIGITS) => {
                    self.set(at, Cell::Number(*number as f64, at, false))
                }
                (_, Kind::Integer | Kind::BigNumber) if digits() <= f64::DIGITS as usize => {
                    self.set(at, Cell::Number(format.float(value)?, at, false))
                }
                // A cell would round it.
                (_, Kind::Integer | Kind::BigNumber) => {
                    self.set(at, Cell::Text(&value.to_string()))
                }
                _ => self.set(at, Cell::Text(&text()?)),
            }?;
        }
        self.rows += 1;
        Ok(())
    }
}

impl Part for Sheet {
    fn write(&mut self, row: &[Value]) -> Result<()> {
        self.cells(row).inspect_err(|_| {
            if let Target::Xlsx(sheet) = &mut self.target {
                sheet.discard_row(self.layout.start.0 + self.rows);
            }
        })
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        if self.layout.book.has_footer {
            self.titles()?;
        }
        let Self { layout, path, target, .. } = *self;
        let file =
            OpenOptions::new().create(true).read(true).write(true).truncate(true).open(&path);
        let saved = file.and_then(|mut file| match target {
            Target::Xls(sheet) => sheet.finish(&layout.book.sheet, file),
            Target::Xlsx(sheet) => {
                let mut whole = sheet.finish().map_err(io::Error::other)?;
                whole.rewind().and_then(|()| io::copy(&mut whole, &mut file)).map(drop)
            }
        });
        saved.map_err(|error| files::failure("write", &path, error))
    }
}

impl Book {
    fn open(
        &self,
        site: &Site,
        start: (u32, u16),
        is_binary: bool,
        makes_folder: bool,
    ) -> Result<Opened> {
        let plain =
            |input: Input| (input.clone(), input.format.field.name.to_string(), String::new());
        let named = |it: &SheetField| {
            Ok((
                Input::new(site, &it.field)?,
                if it.title.is_empty() { it.field.0.clone() } else { it.title.clone() },
                it.format.clone(),
            ))
        };
        let columns = if self.fields.is_empty() {
            Input::every(site).into_iter().map(plain).collect()
        } else {
            self.fields.iter().map(named).collect::<Result<_>>()?
        };
        let layout = Arc::new(Layout { book: self.clone(), columns, start, is_binary });
        let mut series = Series::new(site, &self.naming, makes_folder, move |path| {
            Ok(Box::new(Sheet::create(&layout, path)?))
        })?;
        (series.is_lazy, series.adds_result) = (self.is_lazy, self.adds_result);
        Opened::new(site.input.clone(), series)
    }
}

impl Step for ExcelOutput {
    fn writes(&self) -> bool {
        true
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        self.book.open(site, (0, 0), true, self.makes_folder)
    }
}

impl Step for ExcelWriter {
    fn writes(&self) -> bool {
        true
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let (letters, digits) =
            self.start.split_at(self.start.bytes().take_while(u8::is_ascii_alphabetic).count());
        let row = digits
            .parse::<u32>()
            .ok()
            .and_then(|row| row.checked_sub(1))
            .filter(|row| (1..=3).contains(&letters.len()) && *row < 1 << 20);
        let row = row.ok_or_else(|| {
            Error::config(format!("`{}` is not a cell, such as B2", &*self.start))
        })?;
        let place = |letter: u8| u16::from(letter.to_ascii_uppercase() - b'A') + 1;
        let start =
            (row, letters.bytes().fold(0, |column, letter| column * 26 + place(letter)) - 1);
        self.book.open(site, start, !self.book.naming.extension.eq_ignore_ascii_case("xlsx"), true)
    }
}
