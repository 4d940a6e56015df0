//! Load file content: a row for each file.

use std::io::Read;

use mig_core::{Result, Value};
use mig_kettle::options::{Charset, FieldName};
use mig_kettle::{Kind, Opened, Site, Step, choices, files, options};

use super::lines::read_all;
use super::reader::{Column, Documents, Origin};
use crate::fields::Input;

choices! {
    pub enum Part { Content = "content", Size = "size", }
}

options! {
    pub struct Loaded {
        /// Field
        column: Column = "",
        /// Holds
        part: Part = "element_type" new "content",
    }

    pub struct LoadFileInput {
        /// Files
        documents: Documents = "",
        /// Take the name from a field
        is_in_field: bool = "IsInFields",
        /// Field with the name
        field: FieldName = "DynamicFilenameField",
        /// Encoding
        charset: Charset = "encoding" new "UTF-8",
        /// Skip empty files
        skips_empty: bool = "IsIgnoreEmptyFile",
        /// Go on if there is no file
        may_lack: bool = "IsIgnoreMissingPath",
        /// Add the files to the result
        adds_result: bool = "addresultfile",
        /// Fields
        columns: Vec<Loaded> = "fields/field",
    }
}

impl Step for LoadFileInput {
    fn open(&self, site: &Site) -> Result<Opened> {
        let origin = if self.is_in_field {
            Origin::Path(Input::new(site, &self.field)?)
        } else {
            Origin::listed(site, &self.documents.files.0, self.may_lack)?
        };
        let mut reader = self
            .documents
            .reader(origin, self.columns.iter().map(|it| it.column.field()))
            .passing_input(site);
        (reader.skips_empty, reader.adds_result_files) = (self.skips_empty, self.adds_result);
        let (charset, mut cells): (_, Vec<_>) =
            (self.charset, self.columns.iter().map(|it| (it.part, it.column.cell(site))).collect());
        reader.open(site, move |_, rows| {
            // The file itself is wanted, even if it is compressed.
            let (path, mut bytes) = (rows.path.expect("it reads only files"), Vec::new());
            let read = std::fs::File::open(path).and_then(|file| {
                file.take(mig_text::LARGEST_ITEM as u64 + 1).read_to_end(&mut bytes)
            });
            if read.map_err(|error| files::failure("read", path, error))? > mig_text::LARGEST_ITEM {
                return Err(files::failure(
                    "read",
                    path,
                    format_args!("it has more than {} MiB", mig_text::LARGEST_ITEM >> 20),
                ));
            }
            rows.add(("row", 1), |row| {
                for (part, cell) in &mut cells {
                    let content = || {
                        mig_core::Fetched::local(
                            path.display().to_string(),
                            std::io::Cursor::new(bytes.clone()),
                        )
                    };
                    row.push(match (part, cell.format.field.kind) {
                        (Part::Size, _) => cell.read(&bytes.len().to_string())?,
                        (_, Kind::Binary) => Value::Bytes(bytes.clone()),
                        _ => cell.read(&read_all(content(), charset)?)?,
                    });
                }
                Ok(())
            })
        })
    }
}
