//! The frame of every step that reads documents.

use std::path::{Path, PathBuf};

use mig_core::{Error, ErrorKind, Fetched, Result, Value};
use mig_kettle::files::{self, Wildcard};
use mig_kettle::options::{Var, Zipped};
use mig_kettle::{
    Context, Field, FieldSpec, Fields, Format, Kind, Opened, Out, Row, Site, Trim, enough, options,
    until_enough,
};

use crate::fields::Input;

/// How many lines a title above the header may have.
pub const LONGEST_TITLE: usize = 10;
pub const BLANK_LINE: &str = "a line had only blank cells, and became a row";

options! {
    /// A field that is read from text.
    pub struct Column {
        /// Field
        field: FieldSpec = "",
        /// Trim
        trim: Trim = "trim_type",
        /// Repeat the last value if empty
        repeats: bool = "repeat",
    }

    /// Fields that describe the file that a row came from.
    pub struct FileFacts {
        /// Field for the short name
        short_name: Var = "shortFileFieldName",
        /// Field for the extension
        extension: Var = "extensionFieldName",
        /// Field for the folder
        folder: Var = "pathFieldName",
        /// Field for the size
        size: Var = "sizeFieldName",
        /// Field for whether it is hidden
        hidden: Var = "hiddenFieldName",
        /// Field for the time of its last change
        modified: Var = "lastModificationTimeFieldName",
        /// Field for its URL
        url: Var = "uriNameFieldName",
        /// Field for its root's URL
        root: Var = "rootUriNameFieldName",
    }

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

impl Column {
    pub fn field(&self) -> Field {
        Field { trim: self.trim, ..self.field.field() }
    }

    pub fn cell(&self, site: &Site) -> Cell {
        Cell::new(site, &self.field(), self.repeats)
    }
}

/// Reads one field, row after row.
pub struct Cell {
    pub format: Format,
    /// The last value, if an empty cell repeats it.
    last: Option<Value>,
}

impl Cell {
    pub fn new(site: &Site, field: &Field, repeats: bool) -> Self {
        Self { format: site.format(field), last: repeats.then_some(Value::Null) }
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.format.field.name.trim().to_lowercase() == name.trim().to_lowercase()
    }

    #[inline]
    pub fn read(&mut self, text: &str) -> Result<Value> {
        self.format.read(text).map(|value| self.repeat(value))
    }

    #[inline]
    pub fn repeat(&mut self, value: Value) -> Value {
        match &mut self.last {
            Some(last) if self.format.is_null(&value) => last.clone(),
            Some(last) => {
                last.clone_from(&value);
                value
            }
            None => value,
        }
    }
}

/// What a field after the cells holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Fact {
    Path,
    RowNumber,
    ShortName,
    Extension,
    Folder,
    Size,
    IsHidden,
    Modified,
    Url,
    Root,
}

impl Fact {
    pub fn kind(self) -> Kind {
        match self {
            Self::RowNumber | Self::Size => Kind::Integer,
            Self::IsHidden => Kind::Boolean,
            Self::Modified => Kind::Date,
            _ => Kind::String,
        }
    }

    pub fn of(self, path: &Path, context: &Context) -> Value {
        let text = |part: Option<&std::ffi::OsStr>| {
            part.unwrap_or_default().to_string_lossy().as_ref().into()
        };
        let modified = || jiff::Timestamp::try_from(path.metadata().ok()?.modified().ok()?).ok();
        match self {
            Self::Path => text(Some(path.as_os_str())),
            Self::RowNumber => Value::Null,
            Self::ShortName => text(path.file_name()),
            Self::Extension => text(path.extension()),
            Self::Folder => text(path.parent().map(Path::as_os_str)),
            Self::Size => path.metadata().ok().filter(|it| it.is_file()).map(|it| it.len()).into(),
            Self::IsHidden => path
                .file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
                .into(),
            Self::Modified => {
                modified().map(|it| Value::Timestamp(context.zone().to_datetime(it))).into()
            }
            Self::Url => files::url_of(path).into(),
            Self::Root => "file:///".into(),
        }
    }
}

impl FileFacts {
    pub fn all(&self) -> [(&str, Fact); 8] {
        [
            (&self.short_name, Fact::ShortName),
            (&self.extension, Fact::Extension),
            (&self.folder, Fact::Folder),
            (&self.size, Fact::Size),
            (&self.hidden, Fact::IsHidden),
            (&self.modified, Fact::Modified),
            (&self.url, Fact::Url),
            (&self.root, Fact::Root),
        ]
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

/// Where a step's documents come from.
pub enum Origin {
    Files(Vec<PathBuf>),
    /// A field holds a file's name.
    Path(Input),
    /// A field holds a URL.
    Url(Input),
    /// A field holds the document itself.
    Text(Input),
}

impl Origin {
    /// The files that match. One that is missing is an error, unless it `may_lack`.
    pub fn listed(site: &Site, wildcards: &[Wildcard], may_lack: bool) -> Result<Self> {
        let mut paths = Vec::new();
        if wildcards.iter().all(|it| it.name.is_empty()) {
            site.losses.remark("no file is named, so no rows came");
        }
        for wildcard in wildcards.iter().filter(|it| !it.name.is_empty()) {
            let (path, found) = (site.path(&wildcard.name)?, wildcard.list(site)?);
            let before = paths.len();
            paths.extend(found.into_iter().filter(|path| !path.is_dir()));
            let is_pattern =
                path.is_dir() && (wildcard.include.0.is_some() || wildcard.exclude.0.is_some());
            match paths.len() == before {
                true if wildcard.is_required || !(may_lack || is_pattern) => {
                    return Err(files::failure(
                        "read",
                        &path,
                        if is_pattern { "no file there matches" } else { "there is no such file" },
                    ));
                }
                true => site
                    .losses
                    .note(&wildcard.name, "no file was found there, so no rows came from it"),
                false => {}
            }
        }
        Ok(Self::Files(paths))
    }

    pub fn file(site: &Site, name: &str) -> Result<Self> {
        let path = site.path(name)?;
        std::fs::File::open(&path).map_err(|error| files::failure("read", &path, error))?;
        Ok(Self::Files(vec![path]))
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
