//! Writes `mig.toml`, which may hold a password.

use std::io::Write;
use std::path::{Path, PathBuf};

use mig_core::{Error, Result};
use url::Url;

use crate::settings::FILE_NAME;
use crate::web_root::find_web_root;

/// The text of a project's `mig.toml`, while it is being made or added to.
pub(crate) struct SettingsFile {
    path: PathBuf,
    pub text: String,
    /// What the user should know about it, each as a sentence.
    pub notes: Vec<String>,
    /// Whether a web server would hand it to anyone who asks.
    is_served: bool,
}

impl SettingsFile {
    pub(crate) fn new(folder: &Path, text: String) -> Self {
        let within = |root: PathBuf| folder.canonicalize().is_ok_and(|it| it.starts_with(root));
        let is_served = find_web_root(folder).is_some_and(within);
        Self { path: folder.join(FILE_NAME), text, notes: Vec::new(), is_served }
    }

    /// A line that sets `key` to `value`.
    pub(crate) fn line(key: &str, value: &str) -> String {
        format!("{key} = {}\n", toml::Value::from(value.replace("${", "$${")))
    }

    /// A line that sets `key` to a database. Under the web root, `variable` stands for its password.
    pub(crate) fn database_line(&mut self, key: &str, url: &str, variable: &str) -> String {
        let Some(mut parsed) = Url::parse(url).ok().filter(|it| it.password().is_some()) else {
            return Self::line(key, url);
        };
        if !self.is_served {
            self.notes
                .push(format!("{FILE_NAME} holds a password: keep it out of version control."));
            return Self::line(key, url);
        }
        self.notes.push(format!(
            "{FILE_NAME} is under the web root, so it holds no password. Set {variable} to it, encoded as in a URL."
        ));
        let _ = parsed.set_password(None);
        Self::line(key, parsed.as_str()).replacen('@', &format!(":${{{variable}}}@"), 1)
    }

    /// Saves it whole or not at all, for only its owner to read.
    pub(crate) fn save(&self) -> Result<PathBuf> {
        let save = || {
            let mut file = tempfile::NamedTempFile::new_in(self.path.with_file_name("."))?;
            file.write_all(self.text.as_bytes())?;
            Ok(file.persist(&self.path).map(|_| self.path.clone())?)
        };
        save().map_err(|error: std::io::Error| {
            Error::config(format!("cannot write {}: {error}", self.path.display()))
        })
    }
}
