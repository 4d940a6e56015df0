//! JSON and JSON Lines: each object is a row, and each of its members a cell.

use mig_core::{Error, Origin, Result, Text};
use mig_format_json::{JsonReader, Key, Kind};

use super::names::{NamedRows, Names};
use super::{Form, Grid, Visitor};
use crate::location::{Format, Location};

pub(super) struct JsonGrid {
    location: Location,
    names: Names,
}

impl JsonGrid {
    pub fn new(location: &Location) -> Self {
        Self { location: location.clone(), names: Names::default() }
    }

    /// Takes lists of rows, and rows that stand by themselves, whatever the file's ending.
    fn read(&self, reader: &mut JsonReader, rows: &mut NamedRows<'_>) -> Result<()> {
        if self.location.format == Format::Json && reader.is_at_end()? {
            return Err(reader.error("the document is empty, which is not valid JSON"));
        }
        let mut wrapped = None;
        while !reader.is_at_end()? {
            match (&self.location.options.items, reader.kind()?) {
                (Some(path), _) => {
                    let keys: Vec<_> = path.split('/').filter(|key| !key.is_empty()).collect();
                    if !descend(reader, &keys, rows)? {
                        return Err(reader.error(format!("the document has no list at `{path}`")));
                    }
                }
                (None, Kind::List) => list(reader, rows)?,
                (None, _) => wrapped = row(reader, rows)?,
            }
        }
        match wrapped.filter(|_| rows.count == 1 && self.location.format == Format::Json) {
            None => Ok(()),
            Some(key) => Err(self.wrapper(&key)),
        }
    }

    fn wrapper(&self, key: &str) -> Error {
        let named = self.location.with(&format!("items={key}"));
        Error::fatal(format!("{} is a single object, not a list of rows", self.location.name()))
            .with_hint(format!("if the rows are under `{key}`, name the file as {named}; if it is one row, let its name end in .jsonl"))
    }
}

/// Returns whether there was a list at the end of `keys`.
fn descend(reader: &mut JsonReader, keys: &[&str], rows: &mut NamedRows<'_>) -> Result<bool> {
    match (keys, reader.kind()?) {
        ([], Kind::List) => list(reader, rows).map(|()| true),
        ([first, rest @ ..], Kind::Object) => {
            let (mut members, mut found) = (reader.enter()?, false);
            while let Some(key) = reader.next(&mut members)? {
                match key {
                    Key::Name(name) if name == *first => found |= descend(reader, rest, rows)?,
                    _ => reader.skip()?,
                }
            }
            Ok(found)
        }
        _ => reader.skip().map(|()| false),
    }
}

fn list(reader: &mut JsonReader, rows: &mut NamedRows<'_>) -> Result<()> {
    let mut items = reader.enter()?;
    while reader.next(&mut items)?.is_some() {
        row(reader, rows)?;
    }
    Ok(())
}

/// Returns the key of a member that holds objects, if there is one.
fn row(reader: &mut JsonReader, rows: &mut NamedRows<'_>) -> Result<Option<Text>> {
    let (kind, line, mut holder) = (reader.kind()?, reader.line(), None);
    if kind != Kind::Object {
        rows.visitor.fault(Error::row("it is not an object, so it has no columns"));
        reader.skip()?;
        return rows.end(line).map(|()| None);
    }
    let mut members = reader.enter()?;
    while let Some(Key::Name(name)) = reader.next(&mut members)? {
        let raw = reader.raw()?;
        match raw.as_bytes()[0] {
            b'n' => rows.cell(&name, None)?,
            b'"' if !raw.contains('\\') => {
                rows.cell(&name, Some((&raw[1..raw.len() - 1], Form::JsonString)))?
            }
            b'"' => match serde_json::from_str::<Text>(raw) {
                Ok(text) => rows.cell(&name, Some((&text, Form::JsonString)))?,
                Err(_) => rows.visitor.fault(Error::row(format!("`{name}` is not Unicode text"))),
            },
            b'[' | b'{' => {
                rows.cell(&name, Some((raw, Form::Document)))?;
                if holder.is_none() && holds_objects(raw) {
                    holder = Some(name);
                }
            }
            _ => rows.cell(&name, Some((raw, Form::Bare)))?,
        }
    }
    rows.end(line).map(|()| holder)
}

fn holds_objects(json: &str) -> bool {
    json.starts_with('{') || json[1..].trim_start().starts_with(['{', ']'])
}

impl Grid for JsonGrid {
    fn origin(&self) -> Origin {
        Origin { name: self.location.name(), unit: "line" }
    }

    fn names(&self) -> Option<Vec<Text>> {
        self.names.get()
    }

    fn walk(&self, visitor: &mut dyn Visitor) -> Result<()> {
        let fetched = self.location.fetch()?;
        visitor.start(fetched.meter.clone());
        let mut reader = JsonReader::new(fetched);
        self.names.walk(&self.location, visitor, |rows| self.read(&mut reader, rows))
    }
}
