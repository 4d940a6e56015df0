//! Steps that read files, and what they share: where the files come from, and how cells become rows.

pub mod csv;
pub mod excel;
pub mod file_names;
pub mod fixed;
pub mod json;
pub mod json_path;
pub mod lines;
pub mod properties;
mod reader;
pub mod text_file;
pub mod whole_file;
pub mod xml;
pub mod xml_events;

use mig_core::Fetched;

pub fn in_memory(name: &str, text: &str) -> Fetched {
    Fetched::local(name, std::io::Cursor::new(text.to_owned()))
}
