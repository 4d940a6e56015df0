//! Property input: the entries of Java properties and INI files.

use indexmap::IndexMap;
use mig_core::{Error, Fetched, Result};
use mig_kettle::options::{Charset, FieldName, Var};
use mig_kettle::{Fields, Kind, Opened, Site, Step, choices, options};

use super::lines::read_all;
use super::reader::{Column, Documents, Origin};
use crate::fields::Input;

choices! {
    pub enum Syntax { Properties = "property", Ini = "ini", }
    pub enum Side { Key = "key", Value = "value", }
}

options! {
    pub struct PropertyColumn {
        /// Field
        column: Column = "",
        /// Holds
        side: Side = "column" new "key",
    }

    pub struct PropertyInput {
        /// Files
        documents: Documents = "",
        /// Take the name from a field
        is_in_field: bool = "filefield",
        /// Field with the name
        field: FieldName = "filename_Field",
        /// Type of file
        syntax: Syntax = "file_type" new "property",
        /// Encoding of an INI file
        charset: Charset = "encoding" new "UTF-8",
        /// Only this section
        section: Var = "section",
        /// Add the section's name
        has_section: bool = "ini_section",
        /// Field for that name
        section_field: Var = "ini_section_field",
        /// Replace variables in values
        substitutes: bool = "resolvevaluevariable",
        /// Number each file's rows anew
        numbers_each_file: bool = "resetrownumber",
        /// Add the files to the result
        adds_result: bool = "isaddresult",
        /// Fields
        columns: Vec<PropertyColumn> = "fields/field",
    }
}

/// The entries of a Java properties file, which is in ISO-8859-1. Of two with one key, the last wins.
pub fn read_properties(fetched: Fetched) -> Result<IndexMap<String, String>> {
    let mut entries = IndexMap::new();
    let read = java_properties::PropertiesIter::new(std::io::BufReader::new(fetched.body))
        .read_into(|key, value| drop(entries.insert(key, value)));
    read.map(|()| entries).map_err(|error| Error::fatal(format!("{}: {error}", fetched.name)))
}

/// The section, key and value of each entry.
fn read_ini(text: &str) -> Vec<[String; 3]> {
    let mut section = "";
    let entry = |line: &'_ str| {
        line.split_once(['=', ':'])
            .map(|(key, value)| (key.trim().to_owned(), value.trim().to_owned()))
    };
    let lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with([';', '#']));
    let each = lines.filter_map(|line| {
        let title = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        section = title.unwrap_or(section);
        let (key, value) = entry(line).unwrap_or_else(|| (line.into(), String::new()));
        title.is_none().then(|| [section.into(), key, value])
    });
    each.collect()
}

impl Step for PropertyInput {
    fn open(&self, site: &Site) -> Result<Opened> {
        let origin = if self.is_in_field {
            Origin::Path(Input::new(site, &self.field)?)
        } else {
            Origin::listed(site, &self.documents.files.0, false)?
        };
        let mut fields: Fields = self.columns.iter().map(|it| it.column.field()).collect();
        let has_section = self.syntax == Syntax::Ini
            && self.has_section
            && fields.add(&self.section_field, Kind::String);
        let mut reader = self.documents.reader(origin, fields.0).passing_input(site);
        (reader.numbers_each_file, reader.adds_result_files) =
            (self.numbers_each_file, self.adds_result);
        let (options, variables) = (self.clone(), site.variables.clone());
        let mut cells: Vec<_> =
            self.columns.iter().map(|it| (it.side, it.column.cell(site))).collect();
        reader.open(site, move |fetched, rows| {
            let mut entries = match options.syntax {
                Syntax::Properties => read_properties(fetched)?
                    .into_iter()
                    .map(|(key, value)| [options.section.0.clone(), key, value])
                    .collect(),
                Syntax::Ini => read_ini(&read_all(fetched, options.charset)?),
            };
            entries.retain(|[section, ..]| {
                options.section.is_empty() || *section == options.section.0
            });
            (1..).zip(entries).try_for_each(|(number, [section, key, value])| {
                let value = if options.substitutes { variables.substitute(&value) } else { value };
                rows.add(("entry", number), |row| {
                    cells.iter_mut().try_for_each(|(side, cell)| {
                        cell.read(if *side == Side::Key { &key } else { &value })
                            .map(|it| row.push(it))
                    })?;
                    row.extend(has_section.then(|| section.into()));
                    Ok(())
                })
            })
        })
    }
}
