//! `mig init`: a project's settings, from what drush says of its site.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use mig_core::{Error, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value as Json;

use crate::settings::{FILE_NAME, sqlite_url};
use crate::settings_file::SettingsFile;
use crate::web_root::{enclosing, find_web_root};

const PIPE_HINT: &str =
    "run `drush status --format=json | mig init`, with drush as you usually call it";

/// The files that a command wrote.
#[derive(Debug, Default)]
pub struct Created {
    /// Their paths.
    pub files: Vec<PathBuf>,
    /// What the user should know of them, each as a sentence.
    pub notes: Vec<String>,
}

/// Writes `folder`'s `mig.toml` from the output of `drush status --format=json`. Without `status`,
/// it runs the site's drush. Unless told to `replace` it, it keeps a file that is there.
pub fn init(folder: &Path, status: Option<String>, replace: bool) -> Result<Created> {
    let folder = &folder
        .canonicalize()
        .map_err(|error| Error::config(format!("{}: {error}", folder.display())))?;
    if !replace && folder.join(FILE_NAME).exists() {
        return Err(
            Error::config(format!("{FILE_NAME} exists already")).with_hint("--force replaces it")
        );
    }
    let status = Status::parse(&status.map_or_else(|| ask_drush(folder), Ok)?, folder)?;
    let mut file = SettingsFile::new(folder, String::new());
    file.text = file.database_line("db", &status.database(folder)?, "DRUPAL_DB_PASSWORD");
    for (table, key, name) in
        [("", "root", "root"), ("", "files", "files"), ("\n[stream]\n", "private", "private")]
    {
        if let Some(path) = status.path(name) {
            file.text += table;
            file.text += &SettingsFile::line(key, &spell(&path, folder).to_string_lossy());
        }
    }
    if status.root != status.local_root || !status.root.is_dir() {
        file.notes.push(
            "drush saw another machine or a container: check the paths and the database's host."
                .into(),
        );
    }
    Ok(Created { files: vec![file.save()?], notes: file.notes })
}

fn ask_drush(folder: &Path) -> Result<String> {
    let name = if cfg!(windows) { "drush.bat" } else { "drush" };
    let mut own = enclosing(folder).into_iter().map(|above| above.join("vendor/bin").join(name));
    let mut drush = Command::new(own.find(|it| it.is_file()).unwrap_or(name.into()));
    drush.args(["status", "--format=json"]).current_dir(folder).stderr(Stdio::inherit());
    let failed =
        |why: String| Error::config(format!("cannot run drush: {why}")).with_hint(PIPE_HINT);
    let output = drush.output().map_err(|error| failed(error.to_string()))?;
    if !output.status.success() {
        return Err(failed(output.status.to_string()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

struct Status {
    fields: Json,
    /// The web root as drush saw it, and as it is here.
    root: PathBuf,
    local_root: PathBuf,
}

impl Status {
    fn parse(output: &str, folder: &Path) -> Result<Self> {
        // PHP's notices may come before it, and a wrapper's words after it.
        let parse = |(start, _)| {
            serde_json::Deserializer::from_str(&output[start..]).into_iter::<Json>().next()?.ok()
        };
        let is_status = |it: &Json| {
            ["db-driver", "drush-version", "root"].iter().any(|key| it.get(key).is_some())
        };
        let fields =
            output.match_indices('{').filter_map(parse).find(is_status).ok_or_else(|| {
                Error::config("this is not the output of `drush status --format=json`")
                    .with_hint(PIPE_HINT)
            })?;
        let root = PathBuf::from(fields["root"].as_str().unwrap_or_default());
        let local_root = find_web_root(folder).filter(|_| !root.is_dir()).unwrap_or(root.clone());
        Ok(Self { fields, root, local_root })
    }

    fn text(&self, name: &str) -> Option<String> {
        match &self.fields[name] {
            Json::Number(number) => Some(number.to_string()),
            other => other.as_str().filter(|it| !it.is_empty()).map(Into::into),
        }
    }

    /// Where a path of the site is on this machine.
    fn path(&self, name: &str) -> Option<PathBuf> {
        let path = self.root.join(self.text(name)?);
        let mut levels = self.root.ancestors().zip(self.local_root.ancestors()).take(2);
        let moved =
            levels.find_map(|(there, here)| Some(here.join(path.strip_prefix(there).ok()?)));
        Some(moved.unwrap_or(path).components().collect())
    }

    fn database(&self, folder: &Path) -> Result<String> {
        let (Some(driver), Some(name)) = (self.text("db-driver"), self.text("db-name")) else {
            return Err(Error::config("drush found no site with a database")
                .with_hint("run it in the site's folder, or give it --root and --uri"));
        };
        let scheme = match &*driver {
            "sqlite" => {
                return Ok(sqlite_url(&spell(&self.path("db-name").unwrap_or_default(), folder)));
            }
            "mysql" | "mysqli" => "mysql",
            "pgsql" => "postgres",
            "sqlsrv" => "mssql",
            _ => {
                return Err(Error::config(format!(
                    "there is no driver for the site's `{driver}` database"
                )));
            }
        };
        const ESCAPED: &percent_encoding::AsciiSet =
            &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');
        let encoded = |text: String| utf8_percent_encode(&text, ESCAPED).to_string();
        let user = self.text("db-username").map(encoded).unwrap_or_default();
        let password =
            self.text("db-password").map(|it| format!(":{}", encoded(it))).unwrap_or_default();
        let host = match self.text("db-hostname").unwrap_or("localhost".into()) {
            socket if socket.starts_with('/') => encoded(socket),
            address if address.parse::<std::net::Ipv6Addr>().is_ok() => format!("[{address}]"),
            name => name,
        };
        let port = self.text("db-port").map(|it| format!(":{it}")).unwrap_or_default();
        Ok(format!("{scheme}://{user}{password}@{host}{port}/{}", encoded(name)))
    }
}

/// A path near the project is named from there, so that the checkout can be moved.
fn spell(path: &Path, folder: &Path) -> PathBuf {
    let top = find_web_root(folder)
        .and_then(|root| Some(root.parent()?.to_owned()))
        .unwrap_or(folder.into());
    let near = folder.ancestors().take_while(|above| above.starts_with(&top));
    let relative = near.enumerate().find_map(|(up, above)| {
        Some(
            std::iter::repeat_n("..", up).collect::<PathBuf>().join(path.strip_prefix(above).ok()?),
        )
    });
    match relative {
        Some(here) if here.as_os_str().is_empty() => ".".into(),
        other => other.map_or(path.into(), |it| it.components().collect()),
    }
}
