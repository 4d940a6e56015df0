//! Text file input: delimited or fixed lines, with headers, footers and filters.

use std::borrow::Cow;
use std::collections::VecDeque;

use base64::Engine;
use mig_core::{Error, Fetched, Result, Value};
use mig_kettle::options::{Charset, FieldName, Unsupported, Var};
use mig_kettle::{Field, Fields, Kind, Losses, Opened, Row, Site, Step, choices, options};

use super::lines::{Lines, Splitter};
use super::reader::{BLANK_LINE, Cell, Column, Documents, LONGEST_TITLE, Origin, Rows};
use crate::fields::Input;
use crate::fields::select::require_english;

choices! {
    pub enum Layout { Delimited = "CSV", Fixed = "Fixed", }
    pub enum Unit { Characters = "Characters", }
    pub enum Compression { None = "None", Gzip = "GZip", }
}

options! {
    pub struct TextColumn {
        /// Field
        column: Column = "",
        /// Position
        position: usize = "position",
        /// Null if
        null_if: Var = "nullif",
        /// Default
        default: Var = "ifnull",
    }

    pub struct Filter {
        /// Text
        text: String = "filter_string",
        /// At position
        position: i64 = "filter_position" or "-1",
        /// Stop there
        stops: bool = "filter_is_last_line",
        /// Keep only such lines
        is_positive: bool = "filter_is_positive",
    }

    pub struct Tolerance {
        /// Ignore values that cannot be read
        ignores: bool = "error_ignored",
        /// Skip their lines
        skips: bool = "error_line_skipped",
        /// Field for their number
        count_field: String = "error_count_field",
        /// Field for their fields
        fields_field: String = "error_fields_field",
        /// Field for their causes
        text_field: String = "error_text_field",
        /// Skip bad files
        _skips_files: Unsupported = "skip_bad_files",
        /// Folder for warning files
        _warnings: Unsupported = "bad_line_files_destination_directory",
        /// Folder for error files
        _errors: Unsupported = "error_line_files_destination_directory",
        /// Folder for files of line numbers
        _numbers: Unsupported = "line_number_files_destination_directory",
    }

    pub struct TextFileInput {
        /// Files
        documents: Documents = "",
        /// Take the names from a field
        accepts_names: bool = "accept_filenames",
        /// Field with the names
        name_field: FieldName = "accept_field",
        /// Pass the other fields on
        passes_input: bool = "passing_through_fields",
        /// Type of file
        layout: Layout = "file/type" new "CSV",
        /// Compression
        _compression: Compression = "file/compression" new "None",
        /// Delimiter
        delimiter: Var = "separator" new ";",
        /// Enclosure
        enclosure: Var = "enclosure" new "\"",
        /// Escape
        escape: Var = "escapechar",
        /// Header
        has_header: bool = "header" new "Y",
        /// Header lines
        header_lines: usize = "nr_headerlines" or "1",
        /// Footer
        has_footer: bool = "footer",
        /// Footer lines
        footer_lines: usize = "nr_footerlines" or "1",
        /// Skip empty lines
        skips_empty: bool = "noempty" new "Y",
        /// Number each file's rows anew
        numbers_each_file: bool = "rownumByFile",
        /// Encoding
        charset: Charset = "encoding" new "UTF-8",
        /// Line ends, which are found by themselves
        _ends: String = "format" new "mixed",
        /// Lengths are in
        _unit: Unit = "length",
        /// Lenient dates
        is_lenient: bool = "date_format_lenient" or "Y",
        /// Locale
        locale: String = "date_format_locale",
        /// Add the files to the result
        adds_result: bool = "add_to_result_filenames" or "Y",
        /// Wrapped lines
        _wrapped: Unsupported = "line_wrapped",
        /// Paged layout
        _paged: Unsupported = "layout_paged",
        /// Errors
        tolerance: Tolerance = "",
        /// Filters
        filters: Vec<Filter> = "filters/filter",
        /// Fields
        columns: Vec<TextColumn> = "fields/field",
    }
}

/// So many characters from one of them on, or all that follow.
pub fn slice(line: &str, start: usize, length: usize) -> &str {
    let offset =
        |text: &str, count| text.char_indices().nth(count).map_or(text.len(), |(at, _)| at);
    let rest = &line[offset(line, start)..];
    &rest[..offset(rest, length)]
}

impl Filter {
    fn decoded(&self) -> Result<Self> {
        let Some(encoded) = self.text.strip_prefix("Base64: ") else { return Ok(self.clone()) };
        let bytes =
            base64::engine::general_purpose::STANDARD.decode(encoded.replace(['\r', '\n'], ""));
        let text = bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok());
        Ok(Self {
            text: text.ok_or_else(|| Error::config("a filter's text is not Base64 of UTF-8"))?,
            ..self.clone()
        })
    }

    fn matches(&self, line: &str) -> bool {
        match usize::try_from(self.position) {
            _ if self.text.is_empty() => false,
            Ok(at) => {
                slice(line, at, self.text.chars().count()).to_lowercase()
                    == self.text.to_lowercase()
            }
            Err(_) => line.contains(&self.text),
        }
    }
}

struct Parser {
    options: TextFileInput,
    filters: Vec<Filter>,
    splitter: Splitter,
    cells: Vec<Cell>,
    /// Which of the three fields about errors are there.
    reports: [bool; 3],
    losses: Losses,
}

impl Parser {
    fn read(&mut self, fetched: Fetched, rows: &mut Rows<'_, '_>) -> Result<()> {
        let options = &self.options;
        let (mut lines, skips_empty) = (Lines::new(fetched, options.charset), options.skips_empty);
        let mut header = if options.has_header { options.header_lines } else { 0 };
        let footer = if options.has_footer { options.footer_lines } else { 0 };
        let (mut pending, raw) = (VecDeque::new(), Splitter::new("", "", ""));
        while let Some((number, line)) =
            (if header > 0 { &raw } else { &self.splitter }).record(&mut lines, !skips_empty)?
        {
            let matched = self.filters.iter().find(|filter| filter.matches(&line));
            if matched.is_some_and(|filter| filter.stops) {
                break;
            } else if header > 0 {
                header -= usize::from(matched.is_none_or(|filter| filter.is_positive));
                if self.names_in_order(&line) == Some(false) {
                    self.losses.note("", "a header had the fields' names in another order, but cells are read by position");
                }
                continue;
            }
            if number <= LONGEST_TITLE as u64
                && self.options.has_header
                && self.names_in_order(&line).is_some()
            {
                self.losses.note("", "a line below the header had the fields' names: count a title among the header lines");
            }
            if matched
                .map_or(self.filters.iter().all(|it| !it.is_positive), |filter| filter.is_positive)
            {
                pending.push_back((number, line));
            }
            if let Some((number, line)) =
                (pending.len() > footer).then(|| pending.pop_front()).flatten()
            {
                self.take(number, &line, rows)?;
            }
        }
        Ok(())
    }

    /// If the line holds the name of each field, whether they are in order.
    fn names_in_order(&self, line: &str) -> Option<bool> {
        let names = self.splitter.split(line)?;
        let place = |cell: &Cell| names.iter().position(|name| cell.is_named(name));
        Some(self.cells.iter().map(place).collect::<Option<Vec<_>>>()?.is_sorted())
    }

    fn take(&mut self, number: u64, line: &str, rows: &mut Rows<'_, '_>) -> Result<()> {
        let TextFileInput { columns, layout, tolerance, .. } = &self.options;
        let texts: Vec<Cow<'_, str>> = match layout {
            Layout::Delimited => self.splitter.split(line).expect("the record is whole"),
            Layout::Fixed => columns
                .iter()
                .map(|it| {
                    slice(
                        line,
                        it.position,
                        it.column.field.length.try_into().unwrap_or(usize::MAX),
                    )
                    .into()
                })
                .collect(),
        };
        if texts.iter().skip(columns.len()).any(|text| !text.trim().is_empty()) {
            self.losses.note("", "a line had more cells than there are fields");
        } else if texts.len() == 1 && columns.len() > 1 && !line.is_empty() {
            self.losses
                .note("", "a line had no delimiter in it, so all fields but the first were null");
        }
        if self.options.skips_empty && texts.iter().all(|text| text.trim().is_empty()) {
            self.losses.note("", BLANK_LINE);
        }
        let (mut values, mut errors) = (Row::with_capacity(columns.len()), Vec::new());
        for (at, (column, cell)) in columns.iter().zip(&mut self.cells).enumerate() {
            let text =
                texts.get(at).filter(|text| !text.is_empty()).map_or(&*column.default, |text| text);
            let is_null =
                !column.null_if.is_empty() && text.trim().eq_ignore_ascii_case(&column.null_if);
            let value = if is_null { Ok(cell.repeat(Value::Null)) } else { cell.read(text) };
            values.push(value.unwrap_or_else(|error| {
                errors.push((cell.format.field.name.to_string(), error));
                Value::Null
            }));
        }
        if tolerance.ignores && !errors.is_empty() {
            self.losses.note(
                "",
                if tolerance.skips {
                    "a line that could not be read was skipped"
                } else {
                    "a line had values that could not be read, and are null"
                },
            );
        }
        if tolerance.ignores && tolerance.skips && !errors.is_empty() {
            return Ok(());
        }
        rows.add(("line", number), |row| {
            row.append(&mut values);
            if let Some((_, error)) = errors.first().filter(|_| !tolerance.ignores) {
                return Err(error.clone());
            }
            if !self.reports.contains(&true) {
                return Ok(());
            }
            let (names, causes): (Vec<_>, Vec<_>) =
                errors.iter().map(|(name, error)| (name.as_str(), error.message())).unzip();
            let reports =
                [(errors.len() as u64).into(), names.join("\t").into(), causes.join("\n").into()];
            row.extend(reports.into_iter().zip(self.reports).filter(|it| it.1).map(|it| it.0));
            Ok(())
        })
    }
}

impl Step for TextFileInput {
    fn validate(&self) -> Result<()> {
        self.filters.iter().try_for_each(|filter| filter.decoded().map(drop))?;
        self.columns.iter().try_for_each(|it| require_english(&it.column.field.mask, &self.locale))
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let origin = match self.accepts_names {
            true => Origin::Path(Input::new(site, &self.name_field)?),
            false => Origin::listed(site, &self.documents.files.0, false)?,
        };
        let field = |it: &TextColumn| Field { lenient_date: self.is_lenient, ..it.column.field() };
        let (mut fields, tolerance): (Fields, _) =
            (self.columns.iter().map(field).collect(), &self.tolerance);
        let reports = [
            (&tolerance.count_field, Kind::Integer),
            (&tolerance.fields_field, Kind::String),
            (&tolerance.text_field, Kind::String),
        ];
        let reports = reports.map(|(name, kind)| tolerance.ignores && fields.add(name, kind));
        let mut reader = self.documents.reader(origin, fields.0);
        (reader.numbers_each_file, reader.adds_result_files) =
            (self.numbers_each_file, self.adds_result);
        let mut parser = Parser {
            options: self.clone(),
            filters: self.filters.iter().map(Filter::decoded).collect::<Result<_>>()?,
            splitter: Splitter::new(
                &self.delimiter,
                if self.layout == Layout::Fixed { "" } else { &self.enclosure },
                &self.escape,
            ),
            cells: self
                .columns
                .iter()
                .map(|it| Cell::new(site, &field(it), it.column.repeats))
                .collect(),
            reports,
            losses: site.losses.clone(),
        };
        (if self.passes_input { reader.passing_input(site) } else { reader })
            .open(site, move |fetched, rows| parser.read(fetched, rows))
    }
}
