//! XML input stream: a row for each start tag, attribute, text and end tag.

use std::io::{BufReader, Read};

use mig_core::{Error, Fetched, Result, Value};
use mig_kettle::options::{Charset, FieldName, IfGiven, Var};
use mig_kettle::{Field, Kind, Opened, Site, Step, options};
use mig_text::LARGEST_ITEM;
use quick_xml::events::{BytesStart, Event};

use super::reader::{Origin, Reader, Rows};
use crate::fields::Input;

options! {
    pub struct XmlInputStream {
        /// File, or the field with its name if a hop leads here
        file: Var = "filename",
        /// Field with the document
        text_field: IfGiven<FieldName> = "sourceFromInput?sourceFieldName",
        /// Add the file to the result
        adds_result: bool = "addResultFile",
        /// Rows to skip
        skipped: u64 = "nrRowsToSkip" new "0",
        /// Most rows
        limit: u64 = "rowLimit" new "0",
        /// Encoding
        charset: Charset = "encoding" new "UTF-8",
        /// Keep the prefixes of names
        has_prefixes: bool = "enableNamespaces",
        /// Trim text
        trims: bool = "enableTrim" new "Y",
        /// Field for the file's name
        name_field: IfGiven<String> = "includeFilenameField?filenameField" or "xml_filename",
        /// Row number field
        number: IfGiven<String> = "includeRowNumberField?rowNumberField" or "xml_row_number",
        /// Field for the type's number
        code: IfGiven<String> = "includeDataTypeNumericField?dataTypeNumericField" or "xml_data_type_numeric",
        /// Field for the type
        kind: IfGiven<String> = "includeDataTypeDescriptionField?dataTypeDescriptionField" or "xml_data_type_description",
        /// Field for the line
        line: IfGiven<String> = "includeXmlLocationLineField?xmlLocationLineField" or "xml_location_line",
        /// Field for the column
        column: IfGiven<String> = "includeXmlLocationColumnField?xmlLocationColumnField" or "xml_location_column",
        /// Field for the element's id
        id: IfGiven<String> = "includeXmlElementIDField?xmlElementIDField" or "xml_element_id",
        /// Field for its parent's id
        parent_id: IfGiven<String> = "includeXmlParentElementIDField?xmlParentElementIDField" or "xml_parent_element_id",
        /// Field for the level
        level: IfGiven<String> = "includeXmlElementLevelField?xmlElementLevelField" or "xml_element_level",
        /// Field for the path
        path: IfGiven<String> = "includeXmlPathField?xmlPathField" or "xml_path",
        /// Field for the parent's path
        parent_path: IfGiven<String> = "includeXmlParentPathField?xmlParentPathField" or "xml_parent_path",
        /// Field for the name
        name: IfGiven<String> = "includeXmlDataNameField?xmlDataNameField" or "xml_data_name",
        /// Field for the value
        value: IfGiven<String> = "includeXmlDataValueField?xmlDataValueField" or "xml_data_value",
    }
}

/// StAX's number and name for a type of event.
type EventKind = (i64, &'static str);
const START: EventKind = (1, "START_ELEMENT");
const END: EventKind = (2, "END_ELEMENT");
const TEXT: EventKind = (4, "CHARACTERS");
const ATTRIBUTE: EventKind = (10, "ATTRIBUTE");

impl XmlInputStream {
    fn names(&self) -> [(&Option<String>, Kind); 13] {
        let (text, number) = (Kind::String, Kind::Integer);
        [
            (&self.name_field.0, text),
            (&self.number.0, number),
            (&self.code.0, number),
            (&self.kind.0, text),
            (&self.line.0, number),
            (&self.column.0, number),
            (&self.id.0, number),
            (&self.parent_id.0, number),
            (&self.level.0, number),
            (&self.path.0, text),
            (&self.parent_path.0, text),
            (&self.name.0, text),
            (&self.value.0, text),
        ]
    }
}

struct Walk<'a, 'b, 'c> {
    options: &'a XmlInputStream,
    rows: &'a mut Rows<'b, 'c>,
    /// The id and path of the document and of each open element.
    open: Vec<(i64, String)>,
    elements: i64,
    count: u64,
    /// The fields that are asked for, by their places among all.
    wanted: &'a [usize],
    /// The line and column at which the last event ended.
    at: (u64, u64),
    text: String,
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::fatal(format!("invalid XML: {cause}"))
}

impl Walk<'_, '_, '_> {
    fn emit(
        &mut self,
        (code, kind): EventKind,
        name: Option<&str>,
        value: Option<&str>,
    ) -> Result<()> {
        self.count += 1;
        if self.count <= self.options.skipped {
            return Ok(());
        }
        let (level, (id, path)) =
            (self.open.len() - 1, self.open.last().expect("the document stays open"));
        let parent = level.checked_sub(1).map(|level| &self.open[level]);
        let file = self.rows.path;
        let value = |field: usize| -> Value {
            match field {
                0 => file.map(|path| path.display().to_string()).into(),
                1 => self.count.into(),
                2 => code.into(),
                3 => kind.into(),
                4 => self.at.0.into(),
                5 => self.at.1.into(),
                6 => (*id).into(),
                7 => parent.map(|it| it.0).into(),
                8 => (level as u64).into(),
                9 => path.as_str().into(),
                10 => parent.map(|it| it.1.as_str()).into(),
                11 => name.into(),
                _ => value.into(),
            }
        };
        self.rows.add(("line", self.at.0), |row| {
            row.extend(self.wanted.iter().copied().map(value));
            Ok(())
        })
    }

    fn name<'n>(&self, written: &'n str) -> &'n str {
        written.split_once(':').filter(|_| !self.options.has_prefixes).map_or(written, |it| it.1)
    }

    fn innermost(&self) -> mig_core::Text {
        self.open.last().and_then(|it| it.1.rsplit('/').next()).unwrap_or_default().into()
    }

    fn flush_text(&mut self) -> Result<()> {
        let text = std::mem::take(&mut self.text);
        let text = if self.options.trims { text.trim() } else { &text };
        if text.is_empty() || self.open.len() == 1 {
            Ok(())
        } else {
            self.emit(TEXT, Some(&self.innermost()), Some(text))
        }
    }

    fn start(&mut self, tag: &BytesStart<'_>) -> Result<()> {
        self.flush_text()?;
        if self.open.len() > mig_xml::DEEPEST {
            return Err(invalid(format_args!(
                "elements are nested more than {} levels deep",
                mig_xml::DEEPEST
            )));
        }
        let name = self.name(tag.name().into_inner());
        self.elements += 1;
        self.open.push((self.elements, [&self.open[self.open.len() - 1].1, "/", name].concat()));
        self.emit(START, Some(name), None)?;
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(invalid)?;
            let (name, value) = (
                attribute.key.into_inner(),
                quick_xml::escape::unescape(&attribute.value).map_err(invalid)?,
            );
            if !name.starts_with("xmlns") {
                self.emit(ATTRIBUTE, Some(self.name(name)), Some(&value))?;
            }
        }
        Ok(())
    }

    fn read(&mut self, fetched: Fetched) -> Result<()> {
        let input = BufReader::new(fetched.body).take(LARGEST_ITEM as u64);
        let (mut reader, mut buffer) = (quick_xml::Reader::from_reader(input), Vec::new());
        reader.config_mut().expand_empty_elements = true;
        self.emit((7, "START_DOCUMENT"), None, None)?;
        loop {
            buffer.clear();
            let before = reader.buffer_position();
            let event = match reader.read_event_into(&mut buffer) {
                _ if reader.get_ref().limit() == 0 => Err(invalid(format_args!(
                    "one text is larger than the limit of {} MiB",
                    LARGEST_ITEM >> 20
                ))),
                event => event.map_err(invalid),
            };
            let event = event.map_err(|error| {
                error.context(format_args!("line {} of {}", self.at.0, fetched.name))
            })?;
            if matches!(event, Event::Start(_) | Event::End(_)) {
                reader.get_mut().set_limit(LARGEST_ITEM as u64);
            }
            let mut breaks = memchr::memchr_iter(b'\n', event.as_bytes());
            self.at = match breaks.next_back() {
                Some(last) => (self.at.0 + 1 + breaks.count() as u64, (event.len() - last) as u64),
                None => (self.at.0, self.at.1 + reader.buffer_position() - before),
            };
            match event {
                Event::Start(tag) => self.start(&tag)?,
                Event::End(_) => {
                    self.flush_text()?;
                    self.emit(END, Some(&self.innermost()), None)?;
                    self.open.pop();
                }
                Event::Text(text) => self.text.push_str(&text.xml10_content()),
                Event::CData(text) => self.text.push_str(&text.xml10_content()),
                Event::GeneralRef(name) => self.text.push_str(
                    &quick_xml::escape::unescape(&format!("&{};", &*name)).map_err(invalid)?,
                ),
                Event::Eof if self.open.len() > 1 || self.elements == 0 => {
                    return Err(invalid(format_args!("{} is cut short", fetched.name)));
                }
                Event::Eof => return self.emit((8, "END_DOCUMENT"), None, None),
                _ => {}
            }
        }
    }
}

impl Step for XmlInputStream {
    fn open(&self, site: &Site) -> Result<Opened> {
        let origin = match (&self.text_field.0, site.input.position(&self.file)) {
            (Some(field), _) => Origin::Text(Input::new(site, field)?),
            (_, Some(index)) => Origin::Path(Input::at(site, index)),
            _ => Origin::file(site, &self.file)?,
        };
        let fields = self
            .names()
            .into_iter()
            .filter_map(|(name, kind)| Some(Field::new(name.as_ref()?, kind)));
        let mut reader = Reader::new(origin, fields, []).passing_input(site);
        (reader.limit, reader.adds_result_files) = (self.limit, self.adds_result);
        let options = self.clone();
        let wanted: Vec<_> =
            (0..).zip(self.names()).filter(|it| it.1.0.is_some()).map(|it| it.0).collect();
        reader.open(site, move |fetched, rows| {
            let is_utf8 = rows.path.is_none() || options.charset.0 == mig_text::UTF_8;
            let fetched = if is_utf8 {
                fetched
            } else {
                super::in_memory(
                    &fetched.name.clone(),
                    &super::lines::read_all(fetched, options.charset)?,
                )
            };
            let open = vec![(0, String::new())];
            Walk {
                options: &options,
                wanted: &wanted,
                rows,
                open,
                elements: 0,
                count: 0,
                at: (1, 1),
                text: String::new(),
            }
            .read(fetched)
        })
    }
}
