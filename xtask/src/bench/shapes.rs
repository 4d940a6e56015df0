//! Made-up rows of several shapes, as files of each format.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use mig_core::Value;
use mig_format_xlsx::XlsxWriter;
use quick_xml::escape::escape;

use super::Args;

/// How many plain rows a job takes at scale 1.
pub const ROWS: u64 = 200_000;
pub const COLUMNS: [&str; 6] = ["id", "code", "qty", "day", "price", "note"];

#[derive(Clone, Copy)]
pub struct Shape {
    /// What it adds to a job's name.
    pub suffix: &'static str,
    /// It has this many times fewer rows, which keeps the files alike in size.
    fewer: u64,
    more_columns: u64,
    note: (&'static str, usize),
}

pub const PLAIN: Shape =
    Shape { suffix: "", fewer: 1, more_columns: 0, note: ("a folding oak stool,with linen", 1) };
pub const WIDE: Shape = Shape { suffix: ", 200 columns", fewer: 25, more_columns: 194, ..PLAIN };
pub const LONG: Shape = Shape {
    suffix: ", long text",
    fewer: 50,
    note: ("<p>Grüner Tee & \"抹茶\" из Удзи, 🍵 served warm in a glazed jug.</p>\n", 50),
    ..PLAIN
};
pub const SHAPES: [Shape; 3] = [PLAIN, WIDE, LONG];

impl Shape {
    pub fn rows(self, args: &Args) -> u64 {
        args.scaled(ROWS / self.fewer).max(1)
    }

    pub fn columns(self) -> Vec<String> {
        let more = (0..self.more_columns).map(|at| format!("c{at}"));
        COLUMNS.into_iter().map(Into::into).chain(more).collect()
    }

    /// Rows come in the order of `id`. Codes are in no order, and each comes twice.
    fn row(self, id: u64) -> Vec<String> {
        let first = [
            id.to_string(),
            format!("c{}", id / 2 * 48_271 % 2_147_483_647),
            (id % 100).to_string(),
            format!("2024-{:02}-{:02}", id % 12 + 1, id % 28 + 1),
            format!("{}.{:02}", id % 499, id % 97),
            self.note.0.repeat(self.note.1),
        ];
        let more = (0..self.more_columns).map(|at| format!("v{}", (id + at) % 1000));
        first.into_iter().chain(more).collect()
    }

    /// Writes rows in the format that the file's extension names.
    pub fn write(self, path: &Path, ids: Range<u64>) -> Result<()> {
        self.write_within(path, ids, ["", ""])
    }

    /// As [`Shape::write`], with more members in JSON's top object, or around XML's top element.
    pub fn write_within(self, path: &Path, ids: Range<u64>, [head, tail]: [&str; 2]) -> Result<()> {
        let (mut out, columns) = (BufWriter::new(File::create(path)?), self.columns());
        let mut rows = ids.map(|id| self.row(id));
        match path.extension().and_then(|it| it.to_str()) {
            Some("json") => {
                write!(out, r#"{{{head}"item": ["#)?;
                for (at, row) in rows.enumerate() {
                    let member = |(name, text)| format!("\"{name}\": {}", serde_json::json!(text));
                    let members: Vec<_> = columns.iter().zip(row).map(member).collect();
                    write!(out, "{}\n{{{}}}", if at == 0 { "" } else { "," }, members.join(", "))?;
                }
                write!(out, "]{tail}}}")?;
            }
            Some("xml") => {
                write!(out, "{head}<all>")?;
                for row in rows {
                    let element = |(name, text)| format!("<{name}>{}</{name}>", escape(text));
                    let elements: String = columns.iter().zip(row).map(element).collect();
                    writeln!(out, "<item>{elements}</item>")?;
                }
                write!(out, "</all>{tail}")?;
            }
            Some("xlsx") => {
                let names: Vec<_> = columns.iter().map(String::as_str).collect();
                let mut sheet = XlsxWriter::new(&mut out, "Items", &names)?;
                rows.try_for_each(|row| {
                    sheet.row(&Vec::from_iter(row.into_iter().map(Value::from)))
                })?;
                sheet.finish()?;
            }
            Some("gz") => write_csv(
                flate2::write::GzEncoder::new(&mut out, flate2::Compression::fast()),
                columns,
                rows,
            )?,
            _ => write_csv(&mut out, columns, rows)?,
        }
        // Or a job's first sync would wait for its input to reach the disk.
        Ok(out.into_inner()?.sync_all()?)
    }
}

fn write_csv(
    out: impl Write,
    header: Vec<String>,
    rows: impl Iterator<Item = Vec<String>>,
) -> Result<()> {
    let mut out = csv::Writer::from_writer(out);
    [header].into_iter().chain(rows).try_for_each(|row| out.write_record(row))?;
    Ok(out.flush()?)
}

/// As many of `rows` as a file of this name can hold.
pub fn fitting(file: &str, rows: u64) -> u64 {
    if file.ends_with("xlsx") { rows.min(1_000_000) } else { rows }
}
