//! The files that configure a collection.

use mig_core::{Error, Result};
use mig_driver_solr::Location;

const DEEPEST_FOLDER: usize = 16;

/// The path of each file, with `/` between its parts.
pub(crate) fn list(core: &Location) -> Result<Vec<String>> {
    let (mut files, mut folders) = (Vec::new(), vec![String::new()]);
    while let Some(folder) = folders.pop() {
        let inside = folder.strip_suffix('/').map(|folder| ("file", folder));
        let answer = core.ask("admin/file").params(inside).param("json.nl", "map").json()?;
        for (name, entry) in answer["files"].as_object().into_iter().flatten() {
            let is_plain = !matches!(&**name, "" | "." | "..") && !name.contains(['/', '\\', ':']);
            if !is_plain || folder.matches('/').count() > DEEPEST_FOLDER {
                return Err(Error::config(format!(
                    "{core} lists a file with the odd path {folder}{name}"
                )));
            }
            match entry["directory"] == true {
                true => folders.push(format!("{folder}{name}/")),
                false => files.push(format!("{folder}{name}")),
            }
        }
    }
    Ok(files)
}

/// The content of one file.
pub(crate) fn read(core: &Location, path: &str) -> Result<Vec<u8>> {
    core.ask("admin/file").param("file", path).bytes()
}
