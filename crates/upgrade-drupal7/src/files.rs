//! Managed files, which are copied.

use mig_core::{Result, Value};

use crate::draft::{Draft, copied};

impl Draft {
    pub(crate) fn files(&mut self) -> Result<()> {
        if !self.old.has_module("file") {
            return Ok(());
        }
        self.need("file");
        let public =
            self.old.find_variable("file_public_path").unwrap_or("sites/default/files".into());
        self.files_of("public", &public)?;
        if self.files_of("private", &self.old.variable("file_private_path"))? {
            self.note(
                "Private files need `--stream private=DIR`, and the old site as a folder.".into(),
            );
        }
        let elsewhere =
            ["public", "private", "temporary"].map(|it| format!("t.uri NOT LIKE '{it}://%'"));
        if let count @ 1.. = self.count("file_managed", &elsewhere.join(" AND "), &[])? {
            self.note(format!("{count} files that are neither public nor private are left out."));
        }
        Ok(())
    }

    /// Adds the migration of the files in `folder`, and says whether there are any.
    fn files_of(&mut self, scheme: &str, folder: &Value) -> Result<bool> {
        let (start, folder) = (format!("{scheme}://"), folder.to_string());
        if self.count("file_managed", "t.uri LIKE ?", &[&format!("{start}%")])? == 0 {
            return Ok(false);
        }
        let folder = match self.options.root.as_deref().map(|it| it.trim_end_matches('/')) {
            _ if folder.starts_with('/') => folder,
            Some(root) => format!("{root}/{folder}"),
            None => {
                self.note(
                    "Set DRUPAL7_ROOT to the old site's folder or URL, for its files.".into(),
                );
                format!("${{DRUPAL7_ROOT}}/{folder}")
            }
        };
        let source =
            self.plugin("d7_file", map!("scheme": scheme, "constants": {"folder": folder}));
        let mut process = copied("fid uid filename filemime status");
        process.extend(map!(
            "created": "timestamp",
            "changed": "timestamp",
            "_path": {"plugin": "substr", "source": "uri", "start": (start.len() as i64)},
            "_from": [
                {"plugin": "concat", "source": ["constants/folder", "@_path"], "delimiter": "/"},
                {"plugin": "urlencode"},
            ],
            "uri": {"plugin": "file_copy", "source": ["@_from", "uri"]},
        ));
        let parts = [source, process, map!("plugin": "entity:file")];
        self.migrate(&format!("d7_file_{scheme}"), &format!("Files: {scheme}"), parts, &[]);
        Ok(true)
    }
}
