//! Learns a file's columns, and tells why a header is not the one that was expected.

use std::collections::{BTreeMap, HashSet};

use mig_core::{Error, Field, Result, Schema, Text};

use crate::options::Layout;
use crate::{CsvReader, Record};

/// The usual characters between cells.
pub const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

/// How far below a wrong header the right one is looked for.
const SEARCHED_RECORDS: u64 = 50;

/// The usual delimiter that most often stands inside the bare cells of `record`, if any does.
/// In a header, that is a sign that the file was split at the wrong character.
pub fn other_delimiter(record: Record<'_>) -> Option<char> {
    let bare = || record.cells().filter(|cell| !cell.is_quoted());
    let count = |other| bare().map(|cell| cell.text().matches(other).count()).sum::<usize>();
    DELIMITERS.into_iter().max_by_key(|&other| count(other)).filter(|&other| count(other) > 0)
}

pub(crate) fn delimiter_hint(delimiter: char) -> String {
    format!("if that is the file's separator, set `delimiter: {:?}`", delimiter.to_string())
}

/// The columns of an open file.
pub(crate) struct Columns {
    /// Each column that is read, by its position in a record.
    pub fields: BTreeMap<usize, Field>,
    /// How many cells a record may fill, if there is a header to tell.
    pub width: Option<usize>,
}

/// The first filled record, which is the header if the file has one.
struct Top {
    place: String,
    cells: Vec<Text>,
    filled_width: usize,
    other_delimiter: Option<char>,
}

impl Top {
    fn new(record: Record<'_>, file: &str) -> Self {
        Self {
            place: format!("{file}, line {}", record.line),
            cells: record.cells().map(|cell| cell.text().into()).collect(),
            filled_width: record.filled_width(),
            other_delimiter: other_delimiter(record),
        }
    }

    fn error(&self, cause: &str) -> Error {
        Error::fatal(format!("{}: {cause}", self.place))
    }
}

impl Layout {
    /// Reads up to the first row of data.
    pub fn read_columns(&self, reader: &mut CsvReader) -> Result<Columns> {
        for _ in u64::from(reader.has_sep_line())..self.header_offset.unwrap_or(0) {
            if reader.next_record()?.is_none() {
                break;
            }
        }
        let file = reader.name().to_owned();
        let Some(top) = reader.next_filled()?.map(|record| Top::new(record, &file)) else {
            let cause = match self.header_offset {
                Some(1..) => "ends before the line that `header_offset` names",
                _ => "is empty",
            };
            return Err(Error::fatal(format!("{file} {cause}")));
        };
        if self.header_offset.is_none() {
            reader.put_back();
        }
        let columns = self.columns(&top);
        self.check_names(&top, &columns, reader)?;
        self.check_shape(&top, reader)?;
        Ok(columns)
    }

    fn columns(&self, top: &Top) -> Columns {
        let has_header = self.header_offset.is_some();
        let names: Vec<Text> = match (has_header, self.uses_header) {
            (true, true) => top.cells[..top.filled_width].into(),
            (false, _) if self.names.is_empty() => {
                (0..top.cells.len()).map(|position| position.to_string().into()).collect()
            }
            _ => Vec::new(),
        };
        // Of the columns without a name, only the first can be asked for.
        let unnamed = names.iter().position(|name| name.trim().is_empty());
        let mut fields: BTreeMap<_, _> = (names.into_iter().enumerate())
            .filter(|(position, name)| !name.trim().is_empty() || Some(*position) == unnamed)
            .map(|(position, name)| (position, Field { label: name.clone(), name }))
            .collect();
        fields.extend(self.names.clone());
        fields.retain(|_, field| Some(&field.name) != self.record_number.as_ref());
        let named_width = self.names.keys().last().map_or(0, |last| last.saturating_add(1));
        Columns { fields, width: has_header.then(|| top.filled_width.max(named_width)) }
    }

    /// The first id that is not among `names`.
    fn missing_id(&self, names: impl IntoIterator<Item = Text>) -> Option<&Text> {
        let names = names.into_iter().chain(self.record_number.clone());
        let schema = Schema { loose_names: true, ..Schema::untyped(names) };
        self.ids.iter().find(|id| schema.index_of(id).is_none())
    }

    fn check_names(&self, top: &Top, columns: &Columns, reader: &mut CsvReader) -> Result<()> {
        let names = || columns.fields.values().map(|field| field.name.clone());
        if top.cells.iter().any(|cell| cell.contains('\0')) {
            let hint = "if the file is UTF-16, set `encoding: utf-16le`";
            return Err(top.error("this is not text in the expected encoding").with_hint(hint));
        }
        if let Some(id) = self.missing_id(names()) {
            let known: Vec<_> = names().take(20).map(|name| format!("{name:.60}")).collect();
            let error = top.error(&format!("there is no id column `{id}` among {known:?}"));
            return Err(match (self.find_header(reader), top.other_delimiter) {
                (Some(line), _) => error.with_hint(header_hint(line)),
                (None, Some(other)) => error.with_hint(delimiter_hint(other)),
                (None, None) => error.suggest(id, known.iter().map(String::as_str)),
            });
        }
        let mut seen = HashSet::new();
        if let Some(name) = names().find(|name| !seen.insert(name.clone())) {
            let error = top.error(&format!("two columns are called `{name}`"));
            return Err(error.with_hint("rename one, or name all columns with `fields`"));
        }
        Ok(())
    }

    /// With names by position, or numbered rows, no missing id gives a wrong header away.
    fn check_shape(&self, top: &Top, reader: &mut CsvReader) -> Result<()> {
        if self.has_own_id() && self.missing_id(top.cells.clone()).is_none() {
            return Ok(());
        }
        if let Some(other) = top.other_delimiter {
            let pieces = 1 + top.cells.iter().flat_map(|cell| cell.matches(other)).count();
            let is_lone = top.cells.len() == 1 && self.names.len() != 1;
            if is_lone || top.cells.len() < self.names.len() && self.names.len() <= pieces {
                let error =
                    top.error(&format!("the line has too few cells, and {other:?} inside them"));
                return Err(error.with_hint(delimiter_hint(other)));
            }
        }
        if self.header_offset.is_some() && top.filled_width == 1 {
            if let Some(next) = reader.next_filled()?.filter(|next| next.filled_width() > 1) {
                let error =
                    top.error("the header has one name but the next line has several cells");
                return Err(error.with_hint(header_hint(next.line)));
            }
            reader.put_back();
        }
        Ok(())
    }

    /// Whether an id is a column of the file, and not just the record number.
    fn has_own_id(&self) -> bool {
        self.ids.iter().any(|id| Some(id) != self.record_number.as_ref())
    }

    /// The line of a later record that names all the ids.
    fn find_header(&self, reader: &mut CsvReader) -> Option<u64> {
        for _ in 0..SEARCHED_RECORDS {
            let record = reader.next_filled().ok()??;
            if self.missing_id(record.cells().map(|cell| cell.text().into())).is_none() {
                return Some(record.line);
            }
        }
        None
    }
}

fn header_hint(line: u64) -> String {
    format!("if the header is on line {line}, set `header_offset: {}`", line - 1)
}
