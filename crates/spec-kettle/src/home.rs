//! What Kettle keeps outside a file: `kettle.properties`, `shared.xml`, `jdbc.properties` and
//! `repositories.xml`.

use std::path::{Path, PathBuf};

use mig_core::Result;
use mig_kettle::{Host, Variables};
use mig_steps_kettle::read_properties;

use crate::file::read_tree;

pub(crate) fn properties(path: &Path) -> Result<impl Iterator<Item = (String, String)> + use<>> {
    Ok(read_properties(mig_fetch_file::open(path)?)?.into_iter())
}

/// Java's system properties, and `kettle.properties`.
pub(crate) fn variables(host: &Host) -> Result<Variables> {
    let (variables, text) =
        (Variables::default(), |path: PathBuf| path.to_string_lossy().into_owned());
    let user = ["USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok());
    let system = [
        ("user.home", std::env::home_dir().map(text)),
        ("user.dir", std::env::current_dir().ok().map(text)),
        ("user.name", user),
        ("user.timezone", host.zone.iana_name().map(Into::into)),
        ("java.io.tmpdir", Some(text(std::env::temp_dir()))),
        ("file.separator", Some(std::path::MAIN_SEPARATOR.into())),
        ("line.separator", Some(if cfg!(windows) { "\r\n" } else { "\n" }.into())),
        (
            "os.name",
            Some(
                if cfg!(windows) {
                    "Windows"
                } else if cfg!(target_os = "macos") {
                    "Mac OS X"
                } else {
                    "Linux"
                }
                .into(),
            ),
        ),
    ];
    system
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
        .for_each(|(name, value)| variables.set(name, &value));
    let path = host.home.join(".kettle/kettle.properties");
    if path.exists() {
        properties(&path)?.for_each(|(name, value)| variables.set(&name, &value));
    }
    Ok(variables)
}

/// The URL, user and password that `jdbc.properties` has under a name.
pub(crate) fn jndi(
    host: &Host,
    variables: &Variables,
    file: &Path,
    name: &str,
) -> Result<Option<[String; 3]>> {
    let given = variables
        .get("KETTLE_JNDI_ROOT")
        .or_else(|| std::env::var("KETTLE_JNDI_ROOT").ok())
        .map(PathBuf::from);
    let file = std::path::absolute(file)?;
    let usual = [PathBuf::new(), host.home.join(".kettle"), host.home.clone()]
        .into_iter()
        .chain(file.ancestors().skip(1).map(Into::into));
    let files = given
        .into_iter()
        .chain(usual.map(|folder| folder.join("simple-jndi")))
        .map(|folder| folder.join("jdbc.properties"));
    for path in files.filter(|path| path.is_file()) {
        let entries: std::collections::HashMap<_, _> = properties(&path)?.collect();
        let found = ["url", "user", "password"]
            .map(|key| entries.get(&format!("{name}/{key}")).cloned().unwrap_or_default());
        if !found[0].is_empty() {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// The name and folder of each file repository.
pub(crate) fn repositories(host: &Host) -> Result<Vec<(String, PathBuf)>> {
    let path = host.home.join(".kettle/repositories.xml");
    if !path.exists() {
        return Ok(Vec::new());
    }
    let (tree, _) = read_tree(&path)?;
    let all = tree.all("repositories/repository");
    Ok(all
        .filter_map(|it| {
            Some((it.text_at("name").into(), host.path(it.text_at("base_directory")).ok()?))
        })
        .collect())
}
