//! Text file output, and Concat fields, which is the same line put into a field.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use indexmap::IndexMap;
use mig_core::{Error, Result, Value};
use mig_kettle::options::{Charset, FieldName, IfGiven, Var};
use mig_kettle::{
    Context, Field, FieldSpec, Fields, Format, Kind, Opened, Operator, Out, Row, Site, Step, Trim,
    choices, files, options,
};

use super::naming::{Naming, Part, Series};
use super::sink::{Packing, Sink};
use crate::fields::Input;

/// How many of the files that a field names are open at once.
const MOST_OPEN: usize = 128;

choices! {
    pub enum LineEnd { Dos = "DOS", Unix = "UNIX", Cr = "CR", None = "None", }
}

options! {
    pub struct Written {
        /// Field
        field: FieldSpec = "",
        /// Trim
        trim: Trim = "trim_type",
        /// Null as
        null: String = "nullif",
    }

    pub struct Style {
        /// Separator
        separator: Var = "separator" new ";",
        /// Enclosure
        enclosure: Var = "enclosure" new "\"",
        /// Enclose every value
        is_forced: bool = "enclosure_forced",
        /// Never enclose for a separator
        is_bare: bool = "enclosure_fix_disabled",
        /// Pad every field to its length
        pads: bool = "file/pad",
        /// No formatting
        is_raw: bool = "file/fast_dump",
        /// Fields, if not all
        fields: Vec<Written> = "fields/field",
    }

    pub struct TextFileOutput {
        /// File
        naming: Naming = "file",
        /// Field with the file's name
        name_field: IfGiven<FieldName> = "fileNameInField?fileNameField",
        /// Append
        appends: bool = "file/append",
        /// Make the folder
        makes_folder: bool = "create_parent_folder" or "Y",
        /// Make no file unless a row comes
        is_lazy: bool = "file/do_not_open_new_file_init",
        /// Add the file to the result
        adds_result: bool = "file/add_to_result_filenames" or "Y",
        /// Header
        has_header: bool = "header" new "Y",
        /// Footer
        has_footer: bool = "footer",
        /// Last line
        last_line: Var = "endedLine",
        /// Line ends
        line_end: LineEnd = "format" new "UNIX",
        /// Encoding
        charset: Charset = "encoding" new "UTF-8",
        /// Compression
        packing: Packing = "compression" new "None",
        /// Content
        style: Style = "",
    }

    pub struct ConcatFields {
        /// New field
        name: Var = "ConcatFields/targetFieldName",
        /// Its length
        length: i64 = "ConcatFields/targetFieldLength",
        /// Remove the joined fields
        removes: bool = "ConcatFields/removeSelectedFields",
        /// Content
        style: Style = "",
    }
}

struct Cell {
    index: usize,
    format: Format,
    trim: Trim,
    null: String,
    /// Whether its mask was chosen in this step, so that rounding is meant.
    has_own_mask: bool,
}

/// Makes a row into a line.
struct Line {
    style: Style,
    cells: Vec<Cell>,
    /// Which bytes may be a reason to enclose a value.
    is_special: [bool; 256],
    is_for_file: bool,
}

impl Line {
    fn new(site: &Site, style: &Style, is_for_file: bool) -> Result<Self> {
        let named = |it: &Written| {
            let index = site.input.index(&it.field.name)?;
            let format = site.format(&it.field.applied_to(&site.input[index]));
            Ok(Cell {
                index,
                format,
                trim: it.trim,
                null: it.null.clone(),
                has_own_mask: !it.field.mask.is_empty(),
            })
        };
        let plain = |Input { index, format }| Cell {
            index,
            format,
            trim: Trim::None,
            null: String::new(),
            has_own_mask: false,
        };
        let cells = match style.fields.is_empty() {
            true => Input::every(site).into_iter().map(plain).collect(),
            false => style.fields.iter().map(named).collect::<Result<_>>()?,
        };
        let firsts = [&*style.separator, &style.enclosure, "\r", "\n"].map(|it| it.bytes().next());
        Ok(Self {
            style: style.clone(),
            cells,
            is_special: std::array::from_fn(|byte| firsts.contains(&Some(byte as u8))),
            is_for_file,
        })
    }

    fn header(&self, out: &mut String) {
        for (at, Cell { format, .. }) in self.cells.iter().enumerate() {
            out.push_str(if at > 0 { &self.style.separator } else { "" });
            let start = out.len();
            out.push_str(&format.field.name);
            self.enclose(
                out,
                start,
                self.style.is_forced && format.field.kind == Kind::String,
                format,
            );
        }
    }

    #[inline]
    fn write(&self, row: &[Value], out: &mut String) -> Result<()> {
        for (at, cell) in self.cells.iter().enumerate() {
            out.push_str(if at > 0 { &self.style.separator } else { "" });
            let start = out.len();
            self.write_value(cell, &row[cell.index], out)?;
            self.enclose(
                out,
                start,
                self.style.is_forced && !self.style.pads && out.len() > start,
                &cell.format,
            );
        }
        Ok(())
    }

    #[inline]
    fn write_value(&self, cell: &Cell, value: &Value, out: &mut String) -> Result<()> {
        let (format, start) = (&cell.format, out.len());
        match value {
            _ if !cell.null.is_empty() && format.is_null(value) => {
                out.push_str(&cell.null);
                return Ok(());
            }
            Value::Text(text) => out.push_str(cell.trim.apply(text)),
            Value::Float(number) if self.style.is_raw => {
                out.push_str(&mig_java::double_to_string(*number))
            }
            _ if self.style.is_raw => out.push_str(&value.to_string()),
            _ => {
                if format.write(value, out)? && !cell.has_own_mask {
                    format.lose("a number was rounded by a mask that this step did not set");
                }
                if cell.trim != Trim::None {
                    let trimmed = cell.trim.apply(&out[start..]).to_owned();
                    out.replace_range(start.., &trimmed);
                }
            }
        }
        let is_text = format.field.kind == Kind::String;
        if let Some(width) = format
            .width()
            .filter(|_| !self.style.is_raw && (is_text || (self.style.pads && value.is_null())))
        {
            match out[start..].char_indices().nth(width) {
                Some((end, _)) => {
                    format.lose("text was cut to the field's length");
                    out.truncate(start + end);
                }
                None => out.extend(std::iter::repeat_n(' ', width - out[start..].chars().count())),
            }
        }
        Ok(())
    }

    /// Kettle leaves line breaks bare, which would break the file's rows.
    #[inline]
    fn enclose(&self, out: &mut String, start: usize, is_forced: bool, format: &Format) {
        let (text, Style { separator, enclosure, is_bare, .. }) = (&out[start..], &self.style);
        if !is_forced && !text.bytes().any(|byte| self.is_special[usize::from(byte)]) {
            return;
        }
        let holds = |part: &str| !part.is_empty() && text.contains(part);
        let breaks_row = holds(separator) || (self.is_for_file && text.contains(['\r', '\n']));
        if !enclosure.is_empty() && (is_forced || (!is_bare && (breaks_row || holds(enclosure)))) {
            let enclosed =
                [&enclosure.0, &text.replace(&**enclosure, &enclosure.repeat(2)), &enclosure.0]
                    .map(String::as_str)
                    .concat();
            out.replace_range(start.., &enclosed);
        } else if breaks_row && self.is_for_file && self.cells.len() > 1 {
            format.lose(
                "a value with a separator or a line break in it was written with no enclosure",
            );
        }
    }
}

struct TextPart {
    options: Arc<(TextFileOutput, Line)>,
    sink: Sink,
    has_rows: bool,
}

impl TextPart {
    fn create(options: &Arc<(TextFileOutput, Line)>, path: &Path, appends: bool) -> Result<Self> {
        let sink = Sink::create(path, options.0.charset, options.0.packing, appends)?;
        Ok(Self { options: options.clone(), sink, has_rows: false })
    }

    #[inline]
    fn line(&mut self, write: impl FnOnce(&Line, &mut String) -> Result<()>) -> Result<()> {
        let ((options, line), start) = (&*self.options, self.sink.text.len());
        write(line, &mut self.sink.text).inspect_err(|_| self.sink.text.truncate(start))?;
        self.sink.text.push_str(["\r\n", "\n", "\r", ""][options.line_end as usize]);
        self.sink.added(start)
    }

    fn names(&mut self) -> Result<()> {
        self.line(|line, out| {
            line.header(out);
            Ok(())
        })
    }
}

impl Part for TextPart {
    fn write(&mut self, row: &[Value]) -> Result<()> {
        if !std::mem::replace(&mut self.has_rows, true)
            && self.options.0.has_header
            && !self.sink.is_appended
        {
            self.names()?;
        }
        self.line(|line, out| line.write(row, out))
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        if self.has_rows && self.options.0.has_footer {
            self.names()?;
        }
        let start = self.sink.text.len();
        self.sink.text.push_str(
            Some(&*self.options.0.last_line).filter(|it| !it.trim().is_empty()).unwrap_or_default(),
        );
        self.sink.added(start)?;
        self.sink.close()
    }
}

/// Writes each row to the file that one of its fields names.
struct ByField {
    options: Arc<(TextFileOutput, Line)>,
    context: Context,
    name: Input,
    open: IndexMap<String, TextPart>,
    made: HashSet<PathBuf>,
}

impl ByField {
    fn create(&mut self, name: &str) -> Result<TextPart> {
        let options = &self.options.0;
        if Path::new(&name.replace('\\', "/")).components().any(|part| part == Component::ParentDir)
        {
            return Err(Error::row(format!(
                "the file name `{name}` climbs out of its folder with `..`"
            )));
        }
        let path = options.naming.path(&self.context, name, None)?;
        if options.makes_folder {
            files::make_parent(&path)?;
        }
        if options.adds_result {
            self.context.add_result_file(&path);
        }
        TextPart::create(&self.options, &path, !self.made.insert(path.clone()) || options.appends)
    }
}

impl Operator for ByField {
    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        let name = self.name.text(row)?;
        if !self.open.contains_key(&*name) {
            // A file with a footer cannot be closed and taken up again.
            let options = &self.options.0;
            if self.open.len() >= MOST_OPEN && !options.has_footer && options.last_line.is_empty() {
                self.open.shift_remove_index(0).map_or(Ok(()), |(_, part)| part.sink.close())?;
            }
            let part = self.create(&name)?;
            self.open.insert(name.to_string(), part);
        }
        self.open[&*name].write(row)?;
        out.lines().output += 1;
        out.push(row)
    }

    fn abandon(&mut self) {
        // The error that matters is the one that ended the run.
        self.open.drain(..).for_each(|(_, part)| drop(part.sink.close()));
    }

    fn finish(&mut self, _: &mut Out<'_>) -> Result<()> {
        self.open.drain(..).try_for_each(|(_, part)| Box::new(part).close())
    }
}

impl Step for TextFileOutput {
    fn validate(&self) -> Result<()> {
        let is_both = self.name_field.0.is_some() && self.naming.rows_each > 0;
        if is_both {
            Err(Error::config("files that a field names cannot be split"))
        } else {
            Ok(())
        }
    }

    fn writes(&self) -> bool {
        true
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let options = Arc::new((self.clone(), Line::new(site, &self.style, true)?));
        if let Some(field) = &self.name_field.0 {
            let (context, name) = (site.context.clone(), Input::new(site, field)?);
            return Opened::new(
                site.input.clone(),
                ByField { options, context, name, open: IndexMap::new(), made: HashSet::default() },
            );
        }
        // Kettle counts the header and the footer among a file's lines.
        let (mut naming, appends) = (self.naming.clone(), self.appends);
        let extra = u64::from(self.has_header) + u64::from(self.has_footer);
        naming.rows_each = naming.rows_each.saturating_sub(extra).max(naming.rows_each.min(1));
        let mut series = Series::new(site, &naming, self.makes_folder, move |path| {
            Ok(Box::new(TextPart::create(&options, path, appends)?))
        })?;
        (series.is_lazy, series.adds_result) = (self.is_lazy, self.adds_result);
        Opened::new(site.input.clone(), series)
    }
}

impl Step for ConcatFields {
    fn open(&self, site: &Site) -> Result<Opened> {
        let line = Line::new(site, &self.style, false)?;
        let kept: Vec<_> = (0..site.input.len())
            .filter(|index| !self.removes || line.cells.iter().all(|cell| cell.index != *index))
            .collect();
        let joined = Field { length: self.length, ..Field::new(&self.name, Kind::String) };
        let fields: Fields =
            kept.iter().map(|&index| site.input[index].clone()).chain([joined]).collect();
        let mut text = String::new();
        Opened::each(fields, move |row, out| {
            text.clear();
            line.write(row, &mut text)?;
            out.emit(kept.iter().map(|&index| row[index].take()).chain([text.as_str().into()]))
        })
    }
}
