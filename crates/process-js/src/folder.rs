//! The script files. Each is read once, so that every thread runs the same code.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use mig_core::{Document, Error, Result};
use parking_lot::Mutex;
use regex_lite::Regex;

/// The module that imports every script, and exports what the host calls.
pub(crate) const MAIN: &str = "mig-main";
const RUNTIME: &str = include_str!("../js/runtime.js");
const LARGEST: u64 = 16 << 20;

static IMPORTS_MIG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)(?:^|;)\s*import\b[^;"']*\bfrom\s*["']mig["']"#)
        .expect("the pattern is valid")
});

pub(crate) struct Folder {
    path: PathBuf,
    read: Mutex<HashMap<String, Arc<Document>>>,
}

impl Folder {
    /// The folder, if a file directly in it imports `mig`. Other scripts are none of our business.
    pub(crate) fn open(path: &Path) -> Result<Option<Self>> {
        if !path.is_dir() {
            return Ok(None);
        }
        let unreadable =
            |path: &Path, error| Error::config(format!("cannot read {}: {error}", path.display()));
        let mut names = Vec::new();
        for entry in fs::read_dir(path).map_err(|error| unreadable(path, error))? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let file = path.join(&name);
            if is_script(&name) && !name.starts_with('.') && is_small_file(&file) {
                let bytes = fs::read(&file).map_err(|error| unreadable(&file, error))?;
                let text = String::from_utf8_lossy(&bytes);
                let text = text.trim_start_matches('\u{feff}');
                if (text.contains("\"mig\"") || text.contains("'mig'"))
                    && IMPORTS_MIG.is_match(text)
                {
                    names.push(name);
                }
            }
        }
        names.sort();
        let imports: String =
            names.iter().map(|name| format!("import {:?};", format!("./{name}"))).collect();
        let main = imports
            + "import { hostCalls } from 'mig';\
               export const { list, create, describe, transform, prepare, nextRow } = hostCalls;";
        let built_in = |(name, text): (&str, _)| {
            (name.into(), Document { text, ..Document::default() }.into())
        };
        let read = Mutex::new([(MAIN, main), ("mig", RUNTIME.into())].map(built_in).into());
        Ok((!names.is_empty())
            .then(|| Self { path: path.strip_prefix(".").unwrap_or(path).into(), read }))
    }

    pub(crate) fn module(&self, name: &str) -> Result<Arc<Document>> {
        let mut read = self.read.lock();
        if let Some(document) = read.get(name) {
            return Ok(document.clone());
        }
        let path = self.path.join(name);
        if !is_script(name) || !is_small_file(&path) {
            let (folder, most) = (self.path.display(), LARGEST >> 20);
            let hint = format!("only `mig`, and .js files of up to {most} MiB in {folder}, can be");
            return Err(Error::config(format!("`{name}` cannot be imported")).with_hint(hint));
        }
        let text = fs::read_to_string(&path)
            .map_err(|error| Error::from(error).context(path.display()))?;
        Ok(read.entry(name.into()).or_insert(Document { path, text }.into()).clone())
    }
}

fn is_script(name: &str) -> bool {
    name.ends_with(".js") || name.ends_with(".mjs")
}

fn is_small_file(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.is_file() && metadata.len() <= LARGEST)
}
