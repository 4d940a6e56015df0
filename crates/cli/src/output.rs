//! Results, on standard output.

use std::fmt::Display;
use std::io::{self, Write};

use comfy_table::{ContentArrangement, Table, presets};
use mig_core::{Error, Result};
use serde::Serialize;

/// Prints a line. If the reader has gone, as after `| head`, it fails with `Stopped`.
pub fn print(line: impl Display) -> Result<()> {
    writeln!(io::stdout().lock(), "{line}").map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Error::stopped(),
        _ => Error::fatal(format!("cannot write the output: {error}")),
    })
}

/// Prints a value as one line of JSON.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string(value).map_err(|error| Error::fatal(error.to_string()))?)
}

/// Prints rows under a header, wrapped to the terminal.
pub fn print_table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    table
        .set_header(header)
        .add_rows(rows.into_iter().map(|row| row.into_iter().map(|cell| printable(&cell))));
    print(table.trim_fmt())
}

/// Text from data, with the characters that would steer a terminal made visible.
pub fn printable(text: &str) -> String {
    let show = |c: char| {
        if c.is_control() && c != '\n' { c.escape_default().to_string() } else { c.into() }
    };
    text.chars().map(show).collect()
}

/// `1 item`, `2 items`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
