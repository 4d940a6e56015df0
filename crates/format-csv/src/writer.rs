//! Writes records that [`CsvReader`](crate::CsvReader) and PostgreSQL read back unchanged.

use mig_core::Value;

use crate::header::DELIMITERS;

/// What stands in each cell of a row of nulls, since readers skip a row of bare delimiters.
pub const NULL_ROW_CELL: &str = "\\N";

/// Null is written as nothing, the empty string as `""`, and bytes as `\x00ff`. Text that could
/// pass for another kind of value stands in quotes.
#[derive(Debug, Clone)]
pub struct CsvWriter {
    delimiter: u8,
    line_end: &'static str,
    /// The bytes that a bare cell cannot hold.
    special: [bool; 256],
}

impl CsvWriter {
    /// A writer whose lines end in LF.
    pub fn new(delimiter: u8) -> Self {
        let mut special = [false; 256];
        for byte in [delimiter, b'"', b'\r', b'\n'] {
            special[usize::from(byte)] = true;
        }
        Self { delimiter, line_end: "\n", special }
    }

    /// The same writer with lines that end in CRLF.
    pub fn with_crlf(self) -> Self {
        Self { line_end: "\r\n", ..self }
    }

    /// Adds the column names. One that holds any usual delimiter is quoted, so that a reader can
    /// tell the file's own from this line.
    pub fn header<'a>(&self, names: impl IntoIterator<Item = &'a str>, out: &mut Vec<u8>) {
        let names: Vec<Value> = names.into_iter().map(Value::from).collect();
        self.cells(names.iter(), |name| name.as_str().is_some_and(quotes_name), out);
    }

    /// Adds a row.
    pub fn row<'a>(
        &self,
        values: impl ExactSizeIterator<Item = &'a Value> + Clone,
        out: &mut Vec<u8>,
    ) {
        if values.len() > 1 && values.clone().all(Value::is_null) {
            let mark = Value::from(NULL_ROW_CELL);
            return self.cells(std::iter::repeat_n(&mark, values.len()), |_| false, out);
        }
        let is_alone = values.len() == 1;
        let has_delimiter = |value: &Value| value.to_string().contains(DELIMITERS);
        self.cells(
            values,
            |value| value.is_mistakable_text() || is_alone && has_delimiter(value),
            out,
        );
    }

    #[inline]
    fn cells<'a>(
        &self,
        values: impl Iterator<Item = &'a Value>,
        must_quote: impl Fn(&Value) -> bool,
        out: &mut Vec<u8>,
    ) {
        for (index, value) in values.enumerate() {
            if index > 0 {
                out.push(self.delimiter);
            }
            let start = out.len();
            value.write_text(out);
            if must_quote(value) || out[start..].iter().any(|&byte| self.special[usize::from(byte)])
            {
                quote_from(start, out);
            }
        }
        out.extend(self.line_end.as_bytes());
    }
}

/// Whether [`CsvWriter::header`] has a reason to quote this name.
pub fn quotes_name(name: &str) -> bool {
    name.contains(DELIMITERS)
        || name.contains(['"', '\r', '\n'])
        || name.starts_with(['#', '\u{feff}'])
        || name.starts_with("sep=")
        || Value::from(name).is_mistakable_text()
}

/// Quotes the end of `out` in place, moving each byte once.
fn quote_from(start: usize, out: &mut Vec<u8>) {
    let mut end = out.len();
    let mut shift = memchr::memchr_iter(b'"', &out[start..]).count() + 1;
    out.resize(end + shift + 1, b'"');
    while shift > 0 {
        let quote = memchr::memrchr(b'"', &out[start..end]).filter(|_| shift > 1);
        let from = start + quote.unwrap_or(0);
        out.copy_within(from..end, from + shift);
        shift -= 1;
        out[from + shift] = b'"';
        end = from;
    }
}

#[cfg(test)]
mod tests {
    use mig_core::Fetched;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::{Cell, CsvReader, Dialect};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn cells_come_back(cells in prop::collection::vec(prop::option::of("[a1\", \r\n中]{0,6}"), 1..5)) {
            let row: Vec<Value> = cells.into_iter().map(Value::from).chain(["end".into()]).collect();
            let mut csv = Vec::new();
            CsvWriter::new(b',').row(row.iter(), &mut csv);
            let fetched = Fetched::local("f", std::io::Cursor::new(csv));
            let mut reader = CsvReader::new(fetched, Dialect::default()).unwrap();
            let value = |cell: Cell<'_>| {
                Value::from(Some(&*cell.text()).filter(|text| cell.is_quoted() || !text.is_empty()))
            };
            let found: Vec<_> = reader.next_record().unwrap().unwrap().cells().map(value).collect();
            prop_assert_eq!(found, row);
        }
    }
}
