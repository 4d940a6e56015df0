//! One view of the formats that declare no types: rows of cells that are text.

mod csv;
mod header;
mod json;
mod names;
mod sheet;
mod xml;

use mig_core::{Error, Meter, Origin, Result, Text};

pub(crate) use self::csv::CsvGrid;
use crate::location::{Format, Location};

/// What a file says about a cell beside its text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// Nothing: it may be anything.
    Bare,
    /// It is marked as text, as by quotes that it did not need.
    Text,
    /// It is a JSON string, which may spell a value that JSON has no type for.
    JsonString,
    /// It is a JSON list or object.
    Document,
}

/// A cell that is not null.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cell<'a> {
    pub text: &'a str,
    pub form: Form,
}

/// Is shown the rows of a [`Grid`]: for each its fault if it has one, its cells, and its end.
pub(crate) trait Visitor {
    /// Is given a way to tell how far the file has been read.
    fn start(&mut self, _meter: Meter) {}

    /// Whether a column's cells are worth preparing.
    fn wants(&self, column: usize) -> bool;

    fn fault(&mut self, cause: Error);

    fn cell(&mut self, column: usize, cell: Cell<'_>);

    fn end(&mut self, number: u64) -> Result<()>;
}

/// A file that can be read any number of times, also at once.
pub(crate) trait Grid: Send + Sync {
    fn origin(&self) -> Origin;

    /// The names of the columns, unless only a whole walk can tell and none was made yet.
    fn names(&self) -> Option<Vec<Text>>;

    /// What was assumed about the file.
    fn remark(&self) -> Option<String> {
        None
    }

    /// Whether the file looks as if saved in a country that writes decimal commas.
    fn suggests_decimal_commas(&self) -> bool {
        false
    }

    fn walk(&self, visitor: &mut dyn Visitor) -> Result<()>;

    /// The first rows of a file so large that it pays to guess its types from them.
    fn head(&self) -> Option<Box<dyn Grid>> {
        None
    }

    /// Stretches of the file to walk side by side, if that pays. They have the file's rows only if
    /// every one of those walks succeeds, and only the first numbers its rows rightly.
    fn pieces(&self) -> Vec<Box<dyn Grid>> {
        Vec::new()
    }
}

/// None for a format that has types of its own.
pub(crate) fn open(location: &Location) -> Result<Option<Box<dyn Grid>>> {
    Ok(Some(match location.format {
        Format::Csv(usual) => Box::new(CsvGrid::open(location, usual)?),
        Format::Json | Format::JsonLines => Box::new(json::JsonGrid::new(location)),
        Format::Xml => Box::new(xml::XmlGrid::new(location)),
        Format::Xlsx => Box::new(sheet::SheetGrid::open(location)?),
        Format::Parquet => return Ok(None),
    }))
}

impl Location {
    /// Shows a cell to a visitor, unless the option `null` names its text.
    #[inline]
    fn show(&self, visitor: &mut dyn Visitor, column: usize, text: &str, form: Form) {
        if self.options.null.as_deref() != Some(text) || form == Form::Text {
            visitor.cell(column, Cell { text, form });
        }
    }
}
