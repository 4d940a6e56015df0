//! Rows of results, printed as they come in the format that was asked for.

use mig_cli::{print, print_json, print_table};
use mig_core::{Error, Map, Result, Value};

/// A table is laid out a page at a time, so that a million messages need no more memory than ten.
const TABLE_PAGE: usize = 1000;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Columns for people
    #[default]
    Table,
    /// A JSON array
    Json,
    /// Comma-separated values
    Csv,
    /// The first column alone
    #[value(alias = "string")]
    List,
}

/// A column's key in JSON, and its heading in a table.
pub type Heading<'a> = (&'a str, &'a str);

pub struct Listing<'a> {
    format: Format,
    headings: Vec<Heading<'a>>,
    page: Vec<Vec<Value>>,
    is_first_page: bool,
}

impl<'a> Listing<'a> {
    pub fn new(format: Format, headings: &[Heading<'a>]) -> Self {
        Self { format, headings: headings.to_vec(), page: Vec::new(), is_first_page: true }
    }

    pub fn add(&mut self, row: Vec<Value>) -> Result<()> {
        if self.page.len() == TABLE_PAGE {
            self.print_page(false)?;
        }
        self.page.push(row);
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.print_page(true)
    }

    fn print_page(&mut self, is_last: bool) -> Result<()> {
        let (page, is_first) =
            (std::mem::take(&mut self.page), std::mem::take(&mut self.is_first_page));
        let keys = self.headings.iter().map(|(key, _)| *key);
        match self.format {
            Format::Json => {
                let object =
                    |row| Value::from(keys.clone().map(Into::into).zip(row).collect::<Map>());
                if is_first && is_last {
                    return print_json(&page.into_iter().map(object).collect::<Vec<_>>());
                }
                let objects: Vec<_> = page.into_iter().map(|row| object(row).to_string()).collect();
                print(format_args!(
                    "{}{}{}",
                    if is_first { "[" } else { "" },
                    objects.join(","),
                    if is_last { "]" } else { "," }
                ))
            }
            Format::List => page.iter().try_for_each(|row| print(&row[0])),
            Format::Csv => {
                let header = is_first.then(|| keys.map(Value::from).collect());
                header.iter().chain(&page).try_for_each(|row| print(csv_line(row)?))
            }
            Format::Table if page.is_empty() => Ok(()),
            Format::Table => {
                let header: Vec<_> = self.headings.iter().map(|(_, heading)| *heading).collect();
                print_table(
                    &header,
                    page.iter().map(|row| row.iter().map(Value::to_string).collect()),
                )
            }
        }
    }
}

/// These files are opened in spreadsheets, which would run text that starts like a formula.
fn csv_line(row: &[Value]) -> Result<String> {
    let cell = |value: &Value| match value {
        Value::Text(text) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => {
            format!("'{text}")
        }
        other => other.to_string(),
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(row.iter().map(cell)).map_err(|error| Error::fatal(error.to_string()))?;
    writer.flush()?;
    Ok(String::from_utf8_lossy(writer.get_ref()).trim_end_matches('\n').into())
}
