//! One sheet of a workbook.

use std::ops::ControlFlow;

use mig_core::{Decimal, Origin, Result, Text, Value};
use mig_format_xlsx::{SheetRow, Workbook};

use super::header::{Header, Line, SAMPLED_LINES};
use super::{Form, Grid, Visitor};
use crate::location::Location;

/// Excel keeps this many digits of a number, so a longer one has to be stored as text.
const MOST_DIGITS: usize = 15;

pub(super) struct SheetGrid {
    location: Location,
    sheet: String,
    header: Header,
}

impl SheetGrid {
    pub fn open(location: &Location) -> Result<Self> {
        let mut book = Workbook::open(location.fetch()?)?;
        let sheet = book.find_sheet(location.options.sheet.as_deref()).map_err(|error| {
            let hint = format!(
                "{}, as in {}",
                error.hint().unwrap_or_default(),
                location.with("sheet=NAME")
            );
            error.with_hint(hint)
        })?;
        let mut lines = Vec::new();
        book.read_sheet(&sheet, |row| {
            if u64::from(row.number) >= location.options.header.unwrap_or(0) {
                let cells = row.values.iter().map(|value| (value.to_string(), is_marked(value)));
                lines.push(Line::new(row.number.into(), cells));
            }
            Ok(if lines.len() < SAMPLED_LINES {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            })
        })?;
        Ok(Self { header: Header::find(&lines, location)?, location: location.clone(), sheet })
    }

    fn visit(
        &self,
        row: &mut SheetRow,
        spelled: &mut Vec<u8>,
        visitor: &mut dyn Visitor,
    ) -> Result<()> {
        let column_at = |position| self.header.columns.get(position).copied().flatten();
        for (position, cause) in row.faults.drain(..) {
            if column_at(position).is_none_or(|column| visitor.wants(column)) {
                visitor.fault(cause);
            }
        }
        for (position, value) in row.values.iter().enumerate().filter(|(_, it)| !it.is_null()) {
            spelled.clear();
            value.write_text(spelled);
            let text = String::from_utf8_lossy(spelled);
            let form = if is_marked(value) { Form::Text } else { Form::Bare };
            match column_at(position) {
                Some(column) => self.location.show(visitor, column, &text, form),
                None if text.trim().is_empty() => {}
                None => visitor.fault(self.header.stray(position)),
            }
        }
        visitor.end(row.number.into())
    }
}

/// Whether this is text though a cell could have held it as a number or a boolean, or left it out.
fn is_marked(value: &Value) -> bool {
    value.as_str().is_some_and(|text| {
        let is_short = text.bytes().filter(u8::is_ascii_digit).count() <= MOST_DIGITS;
        let is_number =
            !text.contains('e') && text != "-0" && Decimal::parse(text.trim()).is_some();
        is_short && is_number
            || ["", "true", "false"].iter().any(|word| word.eq_ignore_ascii_case(text))
    })
}

impl Grid for SheetGrid {
    fn origin(&self) -> Origin {
        Origin { name: format!("{}, sheet `{}`", self.location.name(), self.sheet), unit: "row" }
    }

    fn names(&self) -> Option<Vec<Text>> {
        Some(self.header.names.clone())
    }

    fn remark(&self) -> Option<String> {
        self.header.remark.clone()
    }

    fn walk(&self, visitor: &mut dyn Visitor) -> Result<()> {
        let mut spelled = Vec::new();
        Workbook::open(self.location.fetch()?)?.read_sheet(&self.sheet, |row| {
            if u64::from(row.number) > self.header.line {
                self.visit(row, &mut spelled, visitor)?;
            }
            Ok(ControlFlow::Continue(()))
        })
    }
}
