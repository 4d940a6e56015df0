//! The source `spreadsheet`.

use std::ops::ControlFlow;
use std::sync::Arc;

use jiff::civil::Time;
use mig_core::{
    Build, Column, Emitter, Fetcher, IdFields, Origin, Reader, Result, Schema, Source, Text, Type,
    Value,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::cell::parse_reference;
use crate::layout::{Layout, SheetColumn, Wanted};
use crate::workbook::is_blank;
use crate::{SheetRow, Workbook};

/// Reads the rows of one sheet of an xlsx, xls, xlsb or ods file.
///
/// ```yaml
/// source: {plugin: spreadsheet, file: stock.xlsx, header_row: 1, keys: {sku: {type: string}}}
/// files:
///   stock.xlsx: [[sku, name], [T1, Tea]]
/// output: [{sku: T1, name: Tea}]
/// ```
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Options {
    /// The file's path or URL.
    file: String,
    /// The sheet's name. It may be left out if only one sheet is visible.
    worksheet: Option<String>,
    /// The top left cell of the data; `A2` by default.
    origin: Option<String>,
    /// The number of the row that names the columns. Without it they are `A`, `B` and so on.
    header_row: Option<u32>,
    /// The names of the columns to read beside the keys; all by default.
    #[serde(default)]
    columns: Vec<Text>,
    /// The columns that identify a row, each with its `type`.
    #[schemars(with = "Option<mig_core::Value>")]
    keys: Option<IgnoredAny>,
    /// The name of an added field that holds the row's number. Without `keys` it is the id.
    row_index_column: Option<Text>,
    /// Gives dates and times as Excel's serial numbers, as Drupal does, and not as ISO text.
    #[serde(default)]
    serial_dates: bool,
}

pub(crate) fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    let config = build.config();
    let row_index_column = options.row_index_column.filter(|name| !name.is_empty());
    let keys = options.keys.and(config.get("keys")).filter(|keys| keys.items().next().is_some());
    let key = match (keys, &row_index_column) {
        (Some(keys), _) => build.options::<IdFields>(keys)?.0,
        (None, Some(name)) => vec![Column::new(name.clone(), Type::BIGINT).required()],
        (None, None) => {
            return Err(build.invalid("keys", "`keys` or `row_index_column` must identify a row"));
        }
    };
    let origin = options.origin.as_deref().filter(|origin| !origin.is_empty()).unwrap_or("A2");
    let (first_column, first_row) = parse_reference(origin)
        .ok_or_else(|| build.invalid("origin", "`origin` must be a cell such as `A2`"))?;
    if options.header_row == Some(0) {
        return Err(build.invalid("header_row", "rows are numbered from 1"));
    }
    let names = key.iter().map(|column| &column.name).chain(&options.columns);
    let wanted = Wanted {
        first_column,
        first_row,
        header_row: options.header_row,
        names: names.filter(|&name| Some(name) != row_index_column.as_ref()).cloned().collect(),
        takes_all: options.columns.is_empty(),
        row_index_column,
    };
    let Options { file, worksheet, serial_dates, .. } = options;
    let fetcher = mig_fetch_file::fetcher_for_source("file", build)?;
    Ok(Box::new(Spreadsheet { file, worksheet, serial_dates, fetcher, key, wanted }))
}

struct Spreadsheet {
    file: String,
    worksheet: Option<String>,
    serial_dates: bool,
    fetcher: Box<dyn Fetcher>,
    key: Vec<Column>,
    wanted: Wanted,
}

impl Source for Spreadsheet {
    fn key(&self) -> Vec<Column> {
        self.key.clone()
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        let mut book = Workbook::open(self.fetcher.fetch(&self.file)?)?;
        book.serial_dates = self.serial_dates;
        let sheet = book.find_sheet(self.worksheet.as_deref())?;
        let layout = self.wanted.layout(&mut book, &sheet)?;
        Ok(Box::new(Rows { book, sheet, layout, wanted: self.wanted.clone() }))
    }

    fn check(&self) -> Result<()> {
        self.fetcher.check(&self.file)
    }
}

struct Rows {
    book: Workbook,
    sheet: String,
    layout: Layout,
    wanted: Wanted,
}

impl Reader for Rows {
    fn schema(&self) -> Arc<Schema> {
        let names = self.layout.columns.iter().map(|column| column.name.clone());
        let schema = Schema::untyped(names.chain(self.wanted.row_index_column.clone()));
        Arc::new(Schema { loose_names: true, ..schema })
    }

    fn read(self: Box<Self>, out: &mut Emitter<'_>) -> Result<()> {
        let Self { mut book, sheet, layout: Layout { first_row, columns }, wanted } = *self;
        out.start(Origin { name: format!("{}, sheet `{sheet}`", book.name()), unit: "row" })?;
        book.read_sheet(&sheet, |SheetRow { number, values, faults }| {
            let fault =
                faults.iter().find(|(index, _)| columns.iter().any(|at| at.index == *index));
            let is_filled =
                fault.is_some() || !values.iter().skip(wanted.first_column).all(is_blank);
            if *number < first_row || !is_filled {
                return Ok(ControlFlow::Continue(()));
            }
            let number = u64::from(*number);
            let cells = columns.iter().map(|column| field(column, values));
            let row = cells.chain(wanted.row_index_column.is_some().then(|| number.into()));
            match fault {
                Some((_, cause)) => out.bad_row(number, row, cause.clone())?,
                None => out.row(number, row)?,
            }
            Ok(ControlFlow::Continue(()))
        })
    }
}

/// The pipeline knows only PHP's types, in which dates and times are text.
fn field(column: &SheetColumn, values: &mut [Value]) -> Value {
    match values.get_mut(column.index).map(Value::take).unwrap_or_default() {
        Value::Date(day) if column.has_times => {
            Value::Timestamp(day.to_datetime(Time::midnight())).to_string().into()
        }
        time @ (Value::Date(_) | Value::Time(_) | Value::Timestamp(_) | Value::Interval(_)) => {
            time.to_string().into()
        }
        other => other,
    }
}
