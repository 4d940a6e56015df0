//! Measures the sheets of an ods file, in which a few bytes can repeat a cell or a row a million times.

use std::io::BufRead;

use mig_core::Result;
use mig_text::LARGEST_ITEM;
use quick_xml::events::{BytesStart, Event};

use super::archive::too_large_row;
use super::{LARGEST_TEXTS, MOST_CELLS, too_large, too_many_cells};

/// How far some places in a line are filled.
#[derive(Default)]
struct Extent {
    passed: u64,
    filled: u64,
}

impl Extent {
    fn pass(&mut self, count: u64, are_filled: bool) {
        self.passed += count;
        if are_filled {
            self.filled = self.passed;
        }
    }
}

/// A cell or a row that is open.
#[derive(Default)]
struct Repeated {
    times: u64,
    is_filled: bool,
    text_bytes: u64,
}

#[derive(Default)]
struct Measure {
    cell: Repeated,
    row: Repeated,
    columns: Extent,
    rows: Extent,
    width: u64,
    earlier_cells: u64,
    text_bytes: u64,
}

pub(super) fn check(content: impl BufRead) -> Result<()> {
    let mut reader = quick_xml::Reader::from_reader(content.take(LARGEST_ITEM as u64));
    let config = reader.config_mut();
    (config.expand_empty_elements, config.check_end_names) = (true, false);
    let (mut measure, mut buffer) = (Measure::default(), Vec::new());
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer);
        if reader.get_ref().limit() == 0 {
            return Err(too_large_row());
        }
        // What is no XML, as in a locked file, is left for the reader to refuse.
        match event.unwrap_or(Event::Eof) {
            Event::Start(tag) => measure.open(&tag),
            Event::End(tag) => match tag.name().into_inner() {
                "table:table-cell" | "table:covered-table-cell" => measure.close_cell(),
                "table:table-row" => {
                    measure.close_row()?;
                    reader.get_mut().set_limit(LARGEST_ITEM as u64);
                }
                "table:table" => measure.close_sheet(),
                _ => {}
            },
            Event::Eof => return Ok(()),
            text => measure.cell.text_bytes += text.len() as u64,
        }
    }
}

/// The number in an attribute, which is 1 by default.
fn count(tag: &BytesStart<'_>, name: &str) -> u64 {
    let attribute = tag.try_get_attribute(name).ok().flatten();
    attribute.map_or(1, |it| it.value.parse().unwrap_or(u32::MAX)).into()
}

impl Measure {
    fn open(&mut self, tag: &BytesStart<'_>) {
        match tag.name().into_inner() {
            "table:table-row" => {
                let times = count(tag, "table:number-rows-repeated");
                self.row = Repeated { times, ..Repeated::default() };
            }
            "table:table-cell" | "table:covered-table-cell" => {
                let times = count(tag, "table:number-columns-repeated");
                self.cell = Repeated { times, ..Repeated::default() };
                for attribute in tag.attributes().with_checks(false).flatten() {
                    let name = attribute.key.into_inner();
                    let is_content = name.ends_with("value") || name == "table:formula";
                    self.cell.is_filled |= is_content || name == "office:value-type";
                    self.cell.text_bytes +=
                        if is_content { attribute.value.len() as u64 } else { 0 };
                }
            }
            "text:s" => self.cell.text_bytes += count(tag, "text:c"),
            _ => self.cell.text_bytes += 1,
        }
    }

    fn close_cell(&mut self) {
        let Repeated { times, is_filled, text_bytes } = std::mem::take(&mut self.cell);
        self.columns.pass(times, is_filled);
        if is_filled {
            self.row.is_filled = true;
            self.row.text_bytes =
                self.row.text_bytes.saturating_add(text_bytes.saturating_mul(times));
        }
    }

    fn close_row(&mut self) -> Result<()> {
        let Repeated { times, is_filled, text_bytes } = std::mem::take(&mut self.row);
        self.rows.pass(times, is_filled);
        self.width = self.width.max(std::mem::take(&mut self.columns).filled);
        self.text_bytes = self.text_bytes.saturating_add(text_bytes.saturating_mul(times.max(1)));
        if self.cells() > MOST_CELLS as u64 {
            Err(too_many_cells())
        } else if self.text_bytes > LARGEST_TEXTS {
            Err(too_large("the text of its cells", LARGEST_TEXTS))
        } else {
            Ok(())
        }
    }

    fn close_sheet(&mut self) {
        *self =
            Self { earlier_cells: self.cells(), text_bytes: self.text_bytes, ..Self::default() };
    }

    fn cells(&self) -> u64 {
        self.earlier_cells.saturating_add(self.rows.filled.saturating_mul(self.width))
    }
}
