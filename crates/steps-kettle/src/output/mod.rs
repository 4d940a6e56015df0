//! Steps that write files, and those that make the same text into a field.

pub mod excel;
pub mod json;
pub mod naming;
mod sink;
pub mod text_file;
pub mod xml;
