//! XML: each child of the top element is a row, and its attributes and children are its cells.

use mig_core::{Error, Origin, Result, Text, Value};
use mig_format_xml::node_value;
use mig_xml::{Event, XmlNode, XmlReader};
use mig_xpath::{Kind, Node};

use super::names::{NamedRows, Names};
use super::{Form, Grid, Visitor};
use crate::location::Location;

const INSTANCE: &str = "http://www.w3.org/2001/XMLSchema-instance";

pub(super) struct XmlGrid {
    location: Location,
    names: Names,
}

impl XmlGrid {
    pub fn new(location: &Location) -> Self {
        Self { location: location.clone(), names: Names::default() }
    }

    fn read(&self, reader: &mut XmlReader, rows: &mut NamedRows<'_>) -> Result<()> {
        let items = self.location.options.items.as_deref();
        let (mut depth, mut row_depth, mut first_name, mut has_others) = (0, None, None, false);
        while let Some(event) = reader.next(row_depth.is_some())? {
            match event {
                Event::Opened(element) => {
                    depth += 1;
                    let name = reader.tree().node(element).local_name();
                    has_others |= depth > 1;
                    if row_depth.is_none() && items.map_or(depth == 2, |items| items == name) {
                        row_depth = Some(depth);
                        let first: &Text = first_name.get_or_insert_with(|| name.into());
                        if first != name {
                            let cause = format!("the rows may be `<{first}>` or `<{name}>`");
                            return Err(reader.error(cause).with_hint(self.hint(first)));
                        }
                    }
                }
                Event::Closed(element) => {
                    if row_depth.take_if(|at| *at == depth).is_some() {
                        self.row(reader.tree().node(element), rows)?;
                    }
                    if row_depth.is_none() {
                        reader.tree().discard(element);
                    }
                    depth -= 1;
                }
            }
        }
        match items.filter(|_| rows.count == 0 && has_others) {
            Some(items) => Err(reader.error(format!("the document has no `<{items}>`"))),
            None => Ok(()),
        }
    }

    fn hint(&self, name: &str) -> String {
        format!("name the element of a row, as in {}", self.location.with(&format!("items={name}")))
    }

    fn row(&self, row: XmlNode<'_>, rows: &mut NamedRows<'_>) -> Result<()> {
        for attribute in own_attributes(row) {
            rows.cell(attribute.written_name(), Some((&attribute.content(), Form::Bare)))?;
        }
        let has_text =
            |child: XmlNode<'_>| child.kind() == Kind::Text && !child.text().trim().is_empty();
        if row.children().any(has_text) {
            rows.cell(row.local_name(), Some((&row.content(), Form::Bare)))?;
        }
        let mut children = row.elements().peekable();
        while let Some(child) = children.next() {
            let name = column_name(child);
            let mut same =
                std::iter::from_fn(|| children.next_if(|next| column_name(*next) == name))
                    .peekable();
            if same.peek().is_none() {
                element(child, rows)?;
            } else if rows.count == 0
                && self.location.options.items.is_none()
                && is_record(child)
                && row.elements().all(|it| column_name(it) == name)
            {
                let cause = format!(
                    "{}: the rows may be `<{}>` or `<{name}>`",
                    self.location.name(),
                    row.local_name()
                );
                return Err(Error::fatal(cause).with_hint(self.hint(name)));
            } else {
                let list = Value::List([child].into_iter().chain(same).map(whole_value).collect());
                rows.cell(name, Some((&list.to_string(), Form::Document)))?;
            }
        }
        rows.end(rows.count + 1)
    }
}

/// Shows the element of one column. Each of its attributes is a further column, `price.currency`.
fn element(element: XmlNode<'_>, rows: &mut NamedRows<'_>) -> Result<()> {
    let name = column_name(element);
    if matches!(element.attribute_in(INSTANCE, "nil"), Some("true" | "1")) {
        rows.cell(name, None)?;
    } else if element.elements().next().is_some() {
        return rows.cell(name, Some((&whole_value(element).to_string(), Form::Document)));
    } else {
        let is_marked =
            element.attributes().any(|attribute| attribute.written_name() == "xml:space");
        rows.cell(
            name,
            Some((&element.content(), if is_marked { Form::Text } else { Form::Bare })),
        )?;
    }
    for attribute in own_attributes(element) {
        if (element.local_name(), attribute.local_name()) != ("field", "name") {
            let name = format!("{name}.{}", attribute.written_name());
            rows.cell(&name, Some((&attribute.content(), Form::Bare)))?;
        }
    }
    Ok(())
}

/// An element's text if it has nothing else. Otherwise a map of its attributes as `@name`, its own
/// text as `#text`, and its children, with a list for a name that repeats.
fn whole_value(element: XmlNode<'_>) -> Value {
    if !is_record(element) {
        return node_value(element);
    }
    let attribute = |it: XmlNode<'_>| (format!("@{}", it.written_name()).into(), node_value(it));
    let mut map: mig_core::Map = own_attributes(element).map(attribute).collect();
    for child in element.children() {
        let (name, value) = match child.kind() {
            Kind::Element => (child.written_name(), whole_value(child)),
            Kind::Text if !child.text().trim().is_empty() => ("#text", node_value(child)),
            _ => continue,
        };
        mig_format_xml::add_member(&mut map, name, value);
    }
    map.into()
}

fn is_record(element: XmlNode<'_>) -> bool {
    element.elements().chain(own_attributes(element)).next().is_some()
}

fn column_name(element: XmlNode<'_>) -> &str {
    let name = element.local_name();
    element.attribute("name").filter(|_| name == "field").unwrap_or(name)
}

/// The attributes that are data, and do not speak of XML itself.
fn own_attributes(element: XmlNode<'_>) -> impl Iterator<Item = XmlNode<'_>> {
    let is_own = |it: &XmlNode<'_>| {
        it.kind() == Kind::Attribute
            && it.namespace_uri() != INSTANCE
            && it.written_name() != "xml:space"
    };
    element.attributes().filter(is_own).collect::<Vec<_>>().into_iter()
}

impl Grid for XmlGrid {
    fn origin(&self) -> Origin {
        Origin { name: self.location.name(), unit: "item" }
    }

    fn names(&self) -> Option<Vec<Text>> {
        self.names.get()
    }

    fn walk(&self, visitor: &mut dyn Visitor) -> Result<()> {
        let fetched = self.location.fetch()?;
        visitor.start(fetched.meter.clone());
        let mut reader = XmlReader::new(fetched)?;
        self.names.walk(&self.location, visitor, |rows| self.read(&mut reader, rows))
    }
}
