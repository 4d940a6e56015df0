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
    /// Whether the delimiter is one that no number, date or the like has in it.
    is_usual: bool,
}

impl CsvWriter {
    /// A writer whose lines end in LF.
    pub fn new(delimiter: u8) -> Self {
        let mut special = [false; 256];
        for byte in [delimiter, b'"', b'\r', b'\n'] {
            special[usize::from(byte)] = true;
        }
        Self {
            delimiter,
            line_end: "\n",
            special,
            is_usual: DELIMITERS.contains(&delimiter.into()),
        }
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
    fn is_special(&self, text: &[u8]) -> bool {
        let any =
            |bytes: &[u8]| bytes.iter().fold(false, |any, &it| any | self.special[usize::from(it)]);
        let (words, rest) = text.as_chunks::<8>();
        words.iter().any(|word| any(word)) || any(rest)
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
            match value {
                Value::Text(text) | Value::Json(text)
                    if must_quote(value) || self.is_special(text.as_bytes()) =>
                {
                    quote(text.as_bytes(), out)
                }
                Value::Text(text) | Value::Json(text) => out.extend(text.as_bytes()),
                _ => {
                    value.write_text(out);
                    let may_be_special = !self.is_usual
                        || matches!(value, Value::List(_) | Value::Map(_) | Value::Opaque(_));
                    if must_quote(value) || may_be_special && self.is_special(&out[start..]) {
                        quote(&out.split_off(start), out);
                    }
                }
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

fn quote(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    let mut start = 0;
    for quote in memchr::memchr_iter(b'"', text) {
        out.extend(&text[start..=quote]);
        start = quote;
    }
    out.extend(&text[start..]);
    out.push(b'"');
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
