//! The options of the source `csv`, in both generations of migrate_source_csv.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use mig_core::{Build, Field, Result, Text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Dialect;

/// Reads the rows of a CSV file. Every value is untrimmed text.
///
/// ```yaml
/// source: {plugin: csv, path: stock.csv, delimiter: ";", ids: [sku]}
/// files:
///   stock.csv: |
///     sku;name
///     1;Tea
/// output: [{sku: "1", name: Tea}]
/// ```
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Options {
    /// The file's path or URL.
    pub path: String,
    /// The names of the columns that identify a row.
    #[serde(default)]
    ids: Vec<Text>,
    /// The character between cells; a comma by default.
    delimiter: Option<String>,
    /// The character around cells; a double quote by default.
    enclosure: Option<String>,
    /// Accepted, but without effect: a quote is escaped only by doubling it.
    escape: Option<String>,
    /// The file's encoding, such as `windows-1252` or `gbk`; UTF-8 by default.
    encoding: Option<String>,
    /// How many lines stand above the header; 0 by default, and null if there is no header.
    #[serde(default = "first_line")]
    header_offset: Option<u64>,
    /// Names for the columns, by position, in place of the header's.
    #[serde(default)]
    fields: Vec<NamedColumn>,
    /// Adds a field that numbers the rows from 1.
    #[serde(default)]
    create_record_number: bool,
    /// The name of the field that `create_record_number` adds; `record_number` by default.
    record_number_field: Option<Text>,
    /// What version 2 called `ids`. Only with it do `header_row_count` and `column_names` apply.
    #[serde(default)]
    keys: Vec<Text>,
    /// How many lines come before the data, the last of which is the header; none by default.
    header_row_count: Option<u64>,
    /// For a position from 0, a map from the column's name to its label.
    #[serde(default)]
    column_names: IndexMap<Text, IndexMap<Text, Text>>,
}

#[derive(Deserialize, JsonSchema)]
struct NamedColumn {
    /// The name that the pipeline reads it by.
    name: Text,
    /// A description, shown by `fields-source`.
    label: Option<Text>,
}

fn first_line() -> Option<u64> {
    Some(0)
}

/// Where the header is and what the columns are called.
pub(crate) struct Layout {
    pub ids: Vec<Text>,
    pub header_offset: Option<u64>,
    /// The configured names, by position.
    pub names: BTreeMap<usize, Field>,
    /// Whether a column without a configured name is read under the header's.
    pub uses_header: bool,
    pub record_number: Option<Text>,
}

impl Options {
    pub fn dialect(&self, build: &Build<'_>) -> Result<Dialect> {
        let character = |option, text: &Option<String>, default| match text.as_deref() {
            None => Ok(default),
            Some(text) if text.len() == 1 && !text.contains(['\r', '\n']) => Ok(text.as_bytes()[0]),
            Some(_) => Err(build
                .invalid(option, format!("`{option}` must be one ASCII character"))
                .with_hint(r#"a tab is written "\t", in double quotes"#)),
        };
        let mut dialect = Dialect::default();
        dialect.delimiter = character("delimiter", &self.delimiter, dialect.delimiter)?;
        dialect.quote = character("enclosure", &self.enclosure, dialect.quote)?;
        character("escape", &self.escape.clone().filter(|escape| !escape.is_empty()), 0)?;
        if dialect.delimiter == dialect.quote {
            return Err(build.invalid("delimiter", "`delimiter` and `enclosure` must differ"));
        }
        if let Some(name) = &self.encoding {
            let place = build.config().place_of("encoding").clone();
            dialect.encoding = mig_text::encoding(name).map_err(|error| error.at(&place))?;
        }
        Ok(dialect)
    }

    pub fn layout(&self, build: &Build<'_>) -> Result<Layout> {
        let field = |column: &NamedColumn| Field {
            name: column.name.clone(),
            label: column.label.as_ref().unwrap_or(&column.name).clone(),
        };
        let number_name = self.record_number_field.clone().unwrap_or("record_number".into());
        let layout = Layout {
            ids: self.ids.clone(),
            header_offset: self.header_offset,
            names: self.fields.iter().map(field).enumerate().collect(),
            uses_header: self.fields.is_empty(),
            record_number: self.create_record_number.then_some(number_name),
        };
        match (self.ids.is_empty(), self.keys.is_empty()) {
            (false, _) => Ok(layout),
            (true, false) => self.version_2_layout(layout, build),
            (true, true) => {
                Err(build.invalid("ids", "`ids` must list the columns that identify a row"))
            }
        }
    }

    fn version_2_layout(&self, mut layout: Layout, build: &Build<'_>) -> Result<Layout> {
        layout.ids = self.keys.clone();
        layout.header_offset = self.header_row_count.and_then(|count| count.checked_sub(1));
        for (position, column) in &self.column_names {
            let (Ok(position), Some((name, label))) = (position.parse(), column.first()) else {
                let message = "`column_names` must map positions to entries like `name: Label`";
                return Err(build.invalid("column_names", message));
            };
            layout.names.insert(position, Field { name: name.clone(), label: label.clone() });
        }
        Ok(layout)
    }
}
