//! JSON input: each path gives a list, and the lists are zipped into rows.

use mig_core::{Error, Fetched, Result, Value};
use mig_format_json::{JsonReader, Key, Kind as JsonKind};
use mig_kettle::options::{FieldName, Var};
use mig_kettle::{Kind, Losses, Opened, Site, Step, Variables, options};

use super::json_path::{Found, JsonPath, Segment};
use super::reader::{Cell, Column, Documents, Origin, Rows};
use crate::fields::Input;

options! {
    /// Where the documents of the JSON and XML steps come from.
    pub struct Supply {
        /// Files
        documents: Documents = "",
        /// Take the source from a field
        is_in_field: bool = "IsInFields",
        /// That field holds a file's name
        is_path: bool = "IsAFile",
        /// That field holds a URL
        is_url: bool = "readurl",
        /// Skip empty files
        skips_empty: bool = "IsIgnoreEmptyFile",
        /// Go on if there is no file
        may_lack: bool = "doNotFailIfNoFile",
        /// Add the files to the result
        adds_result: bool = "addresultfile",
    }

    pub struct JsonColumn {
        /// Field
        column: Column = "",
        /// Path
        path: Var = "path",
    }

    pub struct JsonInput {
        /// Source
        supply: Supply = "",
        /// Field with the source
        field: FieldName = "valueField",
        /// Remove that field
        removes_field: bool = "removeSourceField",
        /// Allow a path that leads nowhere
        allows_missing: bool = "ignoreMissingPath" new "Y",
        /// Fields
        columns: Vec<JsonColumn> = "fields/field",
    }
}

impl Supply {
    pub fn reader(
        &self,
        site: &Site,
        field: &str,
        columns: Vec<mig_kettle::Field>,
    ) -> Result<super::reader::Reader> {
        let origin = match (self.is_in_field, self.is_path, self.is_url) {
            (false, ..) => Origin::listed(site, &self.documents.files.0, self.may_lack)?,
            (_, true, _) => Origin::Path(Input::new(site, field)?),
            (_, _, true) => Origin::Url(Input::new(site, field)?),
            _ => Origin::Text(Input::new(site, field)?),
        };
        let mut reader = self.documents.reader(origin, columns).passing_input(site);
        (reader.skips_empty, reader.adds_result_files) = (self.skips_empty, self.adds_result);
        Ok(reader)
    }
}

/// A value of a document as a field's type.
pub fn cell_value(cell: &mut Cell, value: &Value) -> Result<Value> {
    let kind = cell.format.field.kind;
    match value {
        Value::Null => Ok(cell.repeat(Value::Null)),
        Value::Text(text) => cell.read(text),
        Value::Float(number) if kind == Kind::String => {
            cell.read(&mig_java::double_to_string(*number))
        }
        Value::Float(number) if kind == Kind::Integer && number.fract() != 0.0 => {
            Err(cell.format.blame(format_args!("{number} is not a whole number")))
        }
        Value::Int(_) | Value::Float(_) | Value::Decimal(_) if kind.is_numeric() => {
            cell.format.converted(value, kind).map(|it| cell.repeat(it))
        }
        other => cell.read(&other.to_string()),
    }
}

/// The values that a path gives as rows. A list at the end of a definite path is one value.
pub fn zip<'a>(paths: &[JsonPath], item: &'a Value) -> Result<Vec<Vec<Found<'a>>>> {
    let lists: Vec<_> = paths.iter().map(|path| path.find(item)).collect();
    let mut lengths = lists.iter().map(Vec::len).filter(|length| *length > 0);
    match (
        lengths.next(),
        lengths.find(|length| Some(*length) != lists.iter().map(Vec::len).find(|it| *it > 0)),
    ) {
        (Some(first), Some(other)) => Err(Error::row(format!(
            "one path gives {first} values and another {other}, so they cannot be paired"
        ))
        .with_hint("read the outer list first, and the inner one in a second step")),
        _ => Ok(lists),
    }
}

struct Parser {
    /// The members that lead to the list whose items are read one at a time, if all paths share one.
    list: Option<Vec<Segment>>,
    /// What is left of each path.
    paths: Vec<JsonPath>,
    cells: Vec<Cell>,
    /// Which paths have led to a value in this document.
    seen: Vec<bool>,
    count: u64,
    losses: Losses,
}

impl Parser {
    fn read(&mut self, fetched: Fetched, rows: &mut Rows<'_, '_>) -> Result<()> {
        let mut reader = JsonReader::new(fetched);
        (self.count, self.seen) = (0, vec![false; self.paths.len()]);
        match self.list.clone() {
            _ if rows.path.is_none() && reader.is_at_end()? => self.seen.fill(true),
            Some(members) => self.stream(&mut reader, &members, rows)?,
            None => self.take(&reader.value()?, rows)?,
        }
        if reader.is_at_end()? {
            Ok(())
        } else {
            Err(reader.error("more text follows the document"))
        }
    }

    fn stream(
        &mut self,
        reader: &mut JsonReader,
        path: &[Segment],
        rows: &mut Rows<'_, '_>,
    ) -> Result<()> {
        if !matches!(reader.kind()?, JsonKind::Object | JsonKind::List) {
            return reader.skip();
        }
        let mut members = reader.enter()?;
        while let Some(key) = reader.next(&mut members)? {
            match (path.split_first(), key) {
                (None, _) => self.take(&reader.value()?, rows)?,
                (Some((Segment::Member(wanted), rest)), Key::Name(name)) if name == wanted => {
                    self.stream(reader, rest, rows)?
                }
                _ => reader.skip()?,
            }
        }
        Ok(())
    }

    fn take(&mut self, item: &Value, rows: &mut Rows<'_, '_>) -> Result<()> {
        let lists = zip(&self.paths, item)?;
        let is_scan =
            |path: &&JsonPath| matches!(path.0[..], [.., Segment::Deep, Segment::Member(_)]);
        for at in 0..lists.iter().map(Vec::len).max().unwrap_or(0) {
            let scanned = self
                .paths
                .iter()
                .zip(&lists)
                .filter(|it| is_scan(&it.0))
                .filter_map(|it| it.1.get(at));
            let holders: Vec<_> = scanned.map(|found| std::ptr::from_ref(found.1)).collect();
            if holders.iter().any(|holder| *holder != holders[0]) {
                self.losses
                    .note("", "paths with `..` put values of different objects into one row");
            }
            self.count += 1;
            rows.add(("item", self.count), |row| {
                for ((cell, list), seen) in self.cells.iter_mut().zip(&lists).zip(&mut self.seen) {
                    let value = list.get(at).map_or(&Value::Null, |found| found.0);
                    *seen |= !value.is_null();
                    row.push(cell_value(cell, value)?);
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}

impl Step for JsonInput {
    fn validate(&self) -> Result<()> {
        let mut known =
            self.columns.iter().filter(|it| Variables::first_unknown(&it.path).is_none());
        known.try_for_each(|it| JsonPath::parse(&it.path).map(drop))
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let mut reader = self.supply.reader(
            site,
            &self.field,
            self.columns.iter().map(|it| it.column.field()).collect(),
        )?;
        reader.passed.retain(|&index| {
            !self.removes_field || site.input.position(&self.field) != Some(index)
        });
        let mut paths =
            self.columns.iter().map(|it| JsonPath::parse(&it.path)).collect::<Result<Vec<_>>>()?;
        let members: Vec<_> = paths
            .iter()
            .take(1)
            .flat_map(|path| {
                path.0.iter().take_while(|it| matches!(it, Segment::Member(_))).cloned()
            })
            .collect();
        let prefix = [&members[..], &[Segment::Every]].concat();
        let list = (!paths.is_empty() && paths.iter().all(|path| path.0.starts_with(&prefix)))
            .then_some(members);
        paths
            .iter_mut()
            .filter(|_| list.is_some())
            .for_each(|path| drop(path.0.drain(..prefix.len())));
        let cells = self.columns.iter().map(|it| it.column.cell(site)).collect();
        let mut parser =
            Parser { list, paths, cells, seen: Vec::new(), count: 0, losses: site.losses.clone() };
        let (options, is_in_field) = (self.clone(), self.supply.is_in_field);
        reader.open(site, move |fetched, rows| {
            parser.read(fetched, rows)?;
            if let Some((column, _)) =
                options.columns.iter().zip(&parser.seen).find(|it| !options.allows_missing && !it.1)
            {
                return Err(Error::row(format!("the path `{}` leads to no value", &*column.path)));
            } else if parser.count > 0 {
                return Ok(());
            }
            // As in Kettle, an input row whose document gives nothing goes on with nulls.
            match is_in_field {
                true => rows.add(("item", 1), |row| {
                    row.resize(row.len() + parser.cells.len(), Value::Null);
                    Ok(())
                }),
                false => {
                    parser.losses.note("", "the paths led to nothing in a file");
                    Ok(())
                }
            }
        })
    }
}
