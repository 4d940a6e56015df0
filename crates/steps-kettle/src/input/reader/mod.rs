//! The frame of every step that reads documents.

mod cell;
mod facts;
mod origin;

use std::path::Path;

use mig_core::{Error, ErrorKind, Fetched, Result, Value};
use mig_kettle::files::Wildcard;
use mig_kettle::options::{Var, Zipped};
use mig_kettle::{Context, Field, Fields, Opened, Out, Row, Site, enough, options, until_enough};

pub use self::cell::{Cell, Column};
pub use self::facts::{Fact, FileFacts};
pub use self::origin::Origin;

/// How many lines a title above the header may have.
pub const LONGEST_TITLE: usize = 10;
pub const BLANK_LINE: &str = "a line had only blank cells, and became a row";

options! {
    /// The options that most steps that read documents have.
    pub struct Documents {
        /// Files
        files: Zipped<Wildcard> = "file",
        /// Add the file's name
        is_named: bool = "include",
        /// Field for that name
        name_field: Var = "include_field",
        /// Number the rows
        is_numbered: bool = "rownum",
        /// Number field
        number_field: Var = "rownum_field",
        /// Most rows
        limit: u64 = "limit" new "0",
        /// Facts about the file
        facts: FileFacts = "",
    }
}

/// A name, if a flag is on.
pub fn name_if(flag: bool, name: &str) -> &str {
    if flag { name } else { "" }
}

impl Documents {
    /// A reader of these fields, and then of the facts that are asked for.
    pub fn reader(&self, origin: Origin, fields: impl IntoIterator<Item = Field>) -> Reader {
        let first = [
            (name_if(self.is_named, &self.name_field), Fact::Path),
            (name_if(self.is_numbered, &self.number_field), Fact::RowNumber),
        ];
        Reader {
            limit: self.limit,
            ..Reader::new(origin, fields, first.into_iter().chain(self.facts.all()))
        }
    }
}

/// Opens each document, and makes rows of what a step reads in it.
pub struct Reader {
    pub origin: Origin,
    pub fields: Fields,
    /// Which of the input's fields each row starts with.
    pub passed: Vec<usize>,
    /// Zero for none.
    pub limit: u64,
    pub numbers_each_file: bool,
    pub skips_empty: bool,
    pub adds_result_files: bool,
    facts: Vec<Fact>,
}

/// The rows of the document that is being read.
pub struct Rows<'a, 'b> {
    pub out: &'a mut Out<'b>,
    pub path: Option<&'a Path>,
    name: String,
    head: Row,
    tail: Row,
    row: Row,
    /// Where in `tail` the row's number goes.
    number_at: Option<usize>,
    number: &'a mut i64,
    limit: u64,
    /// Whether a bad row is reported as the input row that it came from.
    rejects_input: bool,
}

impl Reader {
    /// Facts with no name are left out.
    pub fn new<'a>(
        origin: Origin,
        cells: impl IntoIterator<Item = Field>,
        facts: impl IntoIterator<Item = (&'a str, Fact)>,
    ) -> Self {
        let mut fields: Fields = cells.into_iter().collect();
        let facts = facts
            .into_iter()
            .filter(|(name, fact)| fields.add(name, fact.kind()))
            .map(|it| it.1)
            .collect();
        Self {
            origin,
            fields,
            passed: Vec::new(),
            limit: 0,
            numbers_each_file: false,
            skips_empty: false,
            adds_result_files: false,
            facts,
        }
    }

    /// The same reader, whose rows start with the input's fields if a field gives the documents.
    pub fn passing_input(self, site: &Site) -> Self {
        let passed = if matches!(self.origin, Origin::Files(_)) { 0 } else { site.input.len() };
        Self { passed: (0..passed).collect(), ..self }
    }

    pub fn open(
        self,
        site: &Site,
        mut read: impl FnMut(Fetched, &mut Rows<'_, '_>) -> Result<()> + Send + 'static,
    ) -> Result<Opened> {
        let fields: Fields = self
            .passed
            .iter()
            .map(|&index| site.input[index].clone())
            .chain(self.fields.0.clone())
            .collect();
        let (context, mut number) = (site.context.clone(), 0);
        if let Origin::Files(paths) = &self.origin {
            let paths = paths.clone();
            return Opened::source(fields, move |out| {
                paths.iter().try_for_each(|path| {
                    self.read_file(path, &[], &context, &mut number, out, &mut read)
                })
            });
        }
        let rejects_input = !self.passed.is_empty();
        let opened = Opened::each(fields, move |row, out| {
            let result = match &self.origin {
                Origin::Path(input) => context.path(&input.text(row)?).and_then(|path| {
                    self.read_file(&path, row, &context, &mut number, out, &mut read)
                }),
                Origin::Url(input) => crate::http::get(&input.text(row)?)
                    .and_then(|it| read(it, &mut self.rows(None, row, &context, &mut number, out))),
                Origin::Text(input) => {
                    let document = super::in_memory(
                        &format!("`{}`", input.format.field.name),
                        &input.text(row)?,
                    );
                    read(document, &mut self.rows(None, row, &context, &mut number, out))
                }
                Origin::Files(_) => Ok(()),
            };
            // A document that cannot be read is the fault of the row that gave it.
            let is_rows = |error: &Error| rejects_input && error.kind() != ErrorKind::Stopped;
            until_enough(result).map_err(|error| {
                if is_rows(&error) { error.with_kind(ErrorKind::Row) } else { error }
            })
        })?;
        Ok(if rejects_input { opened } else { opened.rejecting_own_rows() })
    }

    fn read_file(
        &self,
        path: &Path,
        row: &[Value],
        context: &Context,
        number: &mut i64,
        out: &mut Out<'_>,
        read: &mut impl FnMut(Fetched, &mut Rows<'_, '_>) -> Result<()>,
    ) -> Result<()> {
        if self.skips_empty && path.metadata().is_ok_and(|it| it.len() == 0) {
            return Ok(());
        } else if self.adds_result_files {
            context.add_result_file(path);
        }
        if self.numbers_each_file {
            *number = 0;
        }
        let read = read(
            mig_fetch_file::open(path)?,
            &mut self.rows(Some(path), row, context, number, out),
        );
        read.map_err(|error| {
            if error.kind() == ErrorKind::Row { error.with_kind(ErrorKind::Fatal) } else { error }
        })
    }

    fn rows<'a, 'b>(
        &self,
        path: Option<&'a Path>,
        row: &[Value],
        context: &Context,
        number: &'a mut i64,
        out: &'a mut Out<'b>,
    ) -> Rows<'a, 'b> {
        Rows {
            out,
            path,
            name: path.map(|path| format!(" of {}", path.display())).unwrap_or_default(),
            head: self.passed.iter().map(|&index| row[index].clone()).collect(),
            tail: self
                .facts
                .iter()
                .map(|fact| path.map(|path| fact.of(path, context)).into())
                .collect(),
            row: Row::new(),
            number_at: self.facts.iter().position(|fact| *fact == Fact::RowNumber),
            number,
            limit: self.limit,
            rejects_input: !self.passed.is_empty(),
        }
    }
}

impl Rows<'_, '_> {
    /// Makes a row of the cells that `fill` adds. It is the line, row or item of this number.
    #[inline]
    pub fn add(
        &mut self,
        (unit, number): (&str, u64),
        fill: impl FnOnce(&mut Row) -> Result<()>,
    ) -> Result<()> {
        if self.limit > 0 && self.out.lines().input >= self.limit {
            return Err(enough());
        }
        self.out.lines().input += 1;
        *self.number += 1;
        self.row.clear();
        self.row.extend_from_slice(&self.head);
        if let Err(error) = fill(&mut self.row) {
            let error = error.context(format_args!("{unit} {number}{}", self.name));
            return if self.rejects_input { Err(error) } else { self.out.reject(&self.row, error) };
        }
        if let Some(at) = self.number_at {
            self.tail[at] = Value::Int(*self.number);
        }
        self.row.extend_from_slice(&self.tail);
        self.out.push(&mut self.row)
    }
}
