//! XML output, and Add XML, which puts one row's element into a field.

use std::sync::Arc;

use mig_core::{Error, Result, Value};
use mig_kettle::options::{Charset, Unsupported, Var};
use mig_kettle::{Field, FieldSpec, Kind, Opened, Site, Step, choices, options};
use quick_xml::escape::escape;

use super::naming::{Naming, Part, Series};
use super::sink::{Packing, Sink};
use crate::fields::Input;

choices! {
    pub enum Content { Element = "Element", Attribute = "Attribute", }
}

options! {
    pub struct Tagged {
        /// Field
        field: FieldSpec = "",
        /// Name in the XML
        element: String = "element",
        /// Null as
        null: String = "nullif",
    }

    pub struct OutputField {
        /// Field
        tagged: Tagged = "",
        /// Written as
        content: Content = "content_type" new "Element",
    }

    pub struct XmlOutput {
        /// File
        naming: Naming = "file",
        /// Make no file unless a row comes
        is_lazy: bool = "file/do_not_open_newfile_init",
        /// Add the file to the result
        adds_result: bool = "file/add_to_result_filenames",
        /// Zip it
        is_zipped: bool = "file/zipped",
        /// Leave nulls out
        omits_nulls: bool = "file/omit_null_values",
        /// Encoding
        charset: Charset = "encoding" new "UTF-8",
        /// Namespace
        namespace: Var = "name_space",
        /// Top element
        top: Var = "xml_main_element" or "Rows",
        /// Element of a row
        item: Var = "xml_repeat_element" or "Row",
        /// Fields, if not all
        fields: Vec<OutputField> = "fields/field",
    }

    pub struct AddedField {
        /// Field
        tagged: Tagged = "",
        /// An attribute
        is_attribute: bool = "attribute",
        /// Of this element, if not the top
        parent: String = "attributeParentName",
    }

    pub struct AddXml {
        /// New field
        name: String = "valueName" new "xml",
        /// Top element
        top: Var = "xml_repeat_element" or "Row",
        /// Encoding that the header names
        encoding: String = "encoding" or "UTF-8",
        /// Leave the header out
        omits_header: bool = "file/omitXMLheader" new "Y",
        /// Leave nulls out
        omits_nulls: bool = "file/omitNullValues",
        /// Namespace
        _namespace: Unsupported = "name_space",
        /// Fields
        fields: Vec<AddedField> = "fields/field",
    }
}

struct Member {
    input: Input,
    name: String,
    null: String,
    /// For an attribute, the element that has it; empty for the row's own.
    owner: Option<String>,
}

/// Writes a row as an element.
struct Item {
    name: String,
    attributes: Vec<Member>,
    children: Vec<Member>,
    omits_nulls: bool,
}

fn require_name(name: &str) -> Result<String> {
    let is_start = |it: char| it.is_alphabetic() || matches!(it, '_' | ':');
    let is_name = name.starts_with(is_start)
        && name.chars().all(|it| is_start(it) || it.is_numeric() || matches!(it, '-' | '.'));
    is_name
        .then(|| name.into())
        .ok_or_else(|| Error::fatal(format!("`{name}` cannot be a name in XML")))
}

impl Member {
    fn new(site: &Site, tagged: &Tagged, owner: Option<String>) -> Result<Self> {
        let index = site.input.index(&tagged.field.name)?;
        let input =
            Input { index, format: site.format(&tagged.field.applied_to(&site.input[index])) };
        let name = require_name(if tagged.element.is_empty() {
            &tagged.field.name
        } else {
            &tagged.element
        })?;
        Ok(Self { input, name, null: tagged.null.clone(), owner })
    }

    fn write(&self, row: &[Value], out: &mut String) -> Result<()> {
        let text = if self.input.is_null(row) {
            self.null.as_str().into()
        } else {
            self.input.text(row)?
        };
        let mut plain = 0;
        for (at, byte) in text.bytes().enumerate().filter(|it| it.1 <= b'>') {
            let entity = match byte {
                b'<' => "&lt;",
                b'>' => "&gt;",
                b'&' => "&amp;",
                b'\'' => "&apos;",
                b'"' => "&quot;",
                // A parser would turn these into spaces or line feeds.
                b'\r' => "&#13;",
                b'\n' if self.owner.is_some() => "&#10;",
                b'\t' if self.owner.is_some() => "&#9;",
                b'\n' | b'\t' | b' '.. => continue,
                _ => {
                    let control = char::from(byte);
                    return Err(self
                        .input
                        .format
                        .blame(format_args!("XML cannot hold the character {control:?}")));
                }
            };
            out.extend([&text[plain..at], entity]);
            plain = at + 1;
        }
        out.push_str(&text[plain..]);
        Ok(())
    }
}

impl Item {
    fn new(name: &str, members: Vec<Member>, omits_nulls: bool) -> Result<Self> {
        let (attributes, children) = members.into_iter().partition(|it| it.owner.is_some());
        Ok(Self { name: require_name(name)?, attributes, children, omits_nulls })
    }

    fn is_shown(&self, member: &Member, row: &[Value]) -> bool {
        !(self.omits_nulls && member.input.is_null(row))
    }

    fn write(&self, row: &[Value], out: &mut String) -> Result<()> {
        self.element([&self.name, ""], row, out, |out| {
            for child in self.children.iter().filter(|it| self.is_shown(it, row)) {
                match child.name == self.name {
                    true => child.write(row, out)?,
                    false => {
                        self.element([&child.name; 2], row, out, |out| child.write(row, out))?
                    }
                }
            }
            Ok(())
        })
    }

    fn element(
        &self,
        [name, owner]: [&str; 2],
        row: &[Value],
        out: &mut String,
        content: impl FnOnce(&mut String) -> Result<()>,
    ) -> Result<()> {
        out.extend(["<", name]);
        let own = self.attributes.iter().filter(|it| it.owner.as_deref() == Some(owner));
        for attribute in own.filter(|it| self.is_shown(it, row)) {
            out.extend([" ", &attribute.name, "=\""]);
            attribute.write(row, out)?;
            out.push('"');
        }
        out.push('>');
        let start = out.len();
        content(out)?;
        match out.len() == start {
            true => out.insert(start - 1, '/'),
            false => out.extend(["</", name, ">"]),
        }
        Ok(())
    }
}

struct XmlPart {
    item: Arc<Item>,
    top: String,
    sink: Sink,
}

impl Part for XmlPart {
    fn write(&mut self, row: &[Value]) -> Result<()> {
        let start = self.sink.text.len();
        self.item
            .write(row, &mut self.sink.text)
            .inspect_err(|_| self.sink.text.truncate(start))?;
        self.sink.text.push('\n');
        self.sink.added(start)
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        self.sink.text += &format!("</{}>\n", self.top);
        self.sink.close()
    }
}

impl Step for XmlOutput {
    fn writes(&self) -> bool {
        true
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let plain = |input: Input| {
            Ok(Member {
                name: require_name(&input.format.field.name)?,
                input,
                null: String::new(),
                owner: None,
            })
        };
        let named = |it: &OutputField| {
            Member::new(site, &it.tagged, (it.content == Content::Attribute).then(String::new))
        };
        let members: Result<_> = if self.fields.is_empty() {
            Input::every(site).into_iter().map(plain).collect()
        } else {
            self.fields.iter().map(named).collect()
        };
        let item = Arc::new(Item::new(&self.item, members?, self.omits_nulls)?);
        let namespace = if self.namespace.is_empty() {
            String::new()
        } else {
            format!(" xmlns=\"{}\"", escape(&*self.namespace))
        };
        let (top, charset, packing) = (
            require_name(&self.top)?,
            self.charset,
            if self.is_zipped { Packing::Zip } else { Packing::None },
        );
        let mut series = Series::new(site, &self.naming, false, move |path| {
            let mut sink = Sink::create(path, charset, packing, false)?;
            sink.text = format!(
                "<?xml version=\"1.0\" encoding=\"{}\"?>\n<{top}{namespace}>\n",
                charset.0.name()
            );
            Ok(Box::new(XmlPart { item: item.clone(), top: top.clone(), sink }))
        })?;
        (series.is_lazy, series.adds_result) = (self.is_lazy, self.adds_result);
        Opened::new(site.input.clone(), series)
    }
}

impl Step for AddXml {
    fn open(&self, site: &Site) -> Result<Opened> {
        let owner = |it: &AddedField| {
            it.is_attribute
                .then(|| if it.parent == self.top.0 { String::new() } else { it.parent.clone() })
        };
        let members = self
            .fields
            .iter()
            .map(|it| Member::new(site, &it.tagged, owner(it)))
            .collect::<Result<_>>()?;
        let item = Item::new(&self.top, members, self.omits_nulls)?;
        let mut text = if self.omits_header {
            String::new()
        } else {
            format!("<?xml version=\"1.0\" encoding=\"{}\"?>", escape(&self.encoding))
        };
        let header = text.len();
        Opened::map(site.input.with([Field::new(&self.name, Kind::String)]), move |row| {
            text.truncate(header);
            item.write(row, &mut text)?;
            row.push(text.as_str().into());
            Ok(())
        })
    }
}
