//! Where a folder of migrations sits in a Drupal tree.

use std::fs;
use std::path::{Path, PathBuf};

/// The names that hosts and Composer templates give the web root.
const WEB_ROOT_NAMES: [&str; 4] = ["web", "docroot", "html", "public_html"];

/// `folder` and those above it, as far as the top of its repository.
pub(crate) fn enclosing(folder: &Path) -> Vec<PathBuf> {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.into());
    let mut above: Vec<PathBuf> = folder.ancestors().map(Into::into).collect();
    // A module that is a repository of its own still lies in a site.
    let is_top = |folder: &PathBuf| folder.join(".git").exists() && module_name(folder).is_none();
    above.truncate(above.iter().position(is_top).map_or(above.len(), |top| top + 1));
    above
}

/// The web root in, above or beside `folder`. A checkout may lack `core`, which Composer brings.
pub(crate) fn find_web_root(folder: &Path) -> Option<PathBuf> {
    let has_any = |root: &Path, marks: &[&str]| marks.iter().any(|mark| root.join(mark).exists());
    enclosing(folder).into_iter().find_map(|above| {
        let mut named = WEB_ROOT_NAMES.iter().map(|name| above.join(name));
        let inside = named.find(|root| has_any(root, &["core", "modules", "sites"]));
        inside.or(has_any(&above, &["core/lib/Drupal.php", "sites/default", "modules/custom"])
            .then_some(above))
    })
}

/// The modules that `folder` is inside of, by name.
pub(crate) fn enclosing_modules(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> {
    enclosing(folder).into_iter().take(4).filter_map(|above| Some((module_name(&above)?, above)))
}

fn module_name(folder: &Path) -> Option<String> {
    let names = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.file_name());
    names.filter_map(|name| Some(name.to_str()?.strip_suffix(".info.yml")?.to_owned())).next()
}
