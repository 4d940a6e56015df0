//! `mig new`: a first migration, from a sample of the data.

mod draft;
mod drupal7;
mod json;
mod tabular;
mod xml;
mod yaml;

use std::fs::File;
use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};

use mig_core::{Build, Config, Error, ErrorKind, Fetched, Fetcher, Place, Result, Value};
use mig_fetch_file::{Paths, is_remote};
use mig_spec_drupal::expand_variables;
use mig_sql::{Access, Connections};

use crate::Project;
use draft::{Draft, map};
pub use drupal7::Drafted;

/// Drupal cuts the names of a migration's tables after this.
const LONGEST_ID: usize = 47;
const SNIFFED_BYTES: u64 = 1024;

impl Project {
    /// Writes a migration called `id` and returns its path. `from` is a file, a URL, or a table of
    /// the connection `key`, which may be left out if there is only one. Nothing is written over.
    pub fn create(&self, id: &str, from: &str, key: Option<&str>) -> Result<PathBuf> {
        let fits = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
        if id.is_empty() || id.len() > LONGEST_ID || !id.chars().all(fits) {
            return Err(Error::config(format!("an id has 1 to {LONGEST_ID} of a-z, 0-9 and `_`")));
        }
        self.refuse_taken(id)?;
        let paths = self.library.registry.service::<Paths>();
        let draft =
            self.draft(from, key, &paths).map_err(|error| error.with_kind(ErrorKind::Config))?;
        let text = yaml::write(&draft.into_migration(id));
        let folder = Some(paths.project.join("migrations")).filter(|folder| folder.is_dir());
        let path = folder.unwrap_or(paths.project.clone()).join(format!("{id}.yml"));
        write_new(path, &text)
    }

    fn refuse_taken(&self, id: &str) -> Result<()> {
        let Some((taken, _)) = self.library.entries.get(id) else { return Ok(()) };
        Err(Error::config(format!("`{id}` exists already, in {}", taken.paths[0].display())))
    }

    fn draft(&self, from: &str, key: Option<&str>, paths: &Paths) -> Result<Draft> {
        let registry = &self.library.registry;
        let expanded = expand_variables(from)?;
        let (written, location) = match Path::new(&expanded).canonicalize() {
            Ok(file) if key.is_none() && file.is_file() => {
                (spell(&file, paths), file.display().to_string())
            }
            _ if expanded.contains("://") => (from.into(), expanded),
            _ => return self.table(from, key),
        };
        let no_options = Config::from_value(Value::Null, &Place::default());
        let fetcher = Build::new(registry).plugin_named::<dyn Fetcher>("file", &no_options)?;
        let (mut fetched, mut start) = (fetcher.fetch(&location)?, Vec::new());
        fetched.body.by_ref().take(SNIFFED_BYTES).read_to_end(&mut start)?;
        let is_workbook =
            start.starts_with(b"PK\x03\x04") || start.starts_with(b"\xd0\xcf\x11\xe0");
        let first = by_extension(&location).or(start.iter().copied().find(u8::is_ascii_graphic));
        let fetched = Fetched { body: Box::new(Cursor::new(start).chain(fetched.body)), ..fetched };
        let fetcher = if is_remote(&location) { "http" } else { "file" };
        let mut draft = match first {
            _ if is_workbook => tabular::spreadsheet(fetched)?,
            Some(b'{' | b'[') => json::draft(fetched, fetcher)?,
            Some(b'<') => xml::draft(fetched, fetcher)?,
            _ => tabular::csv(fetched)?,
        };
        draft.choose_ids(&location, registry)?;
        draft.source.insert(draft.location_option.into(), written.into());
        Ok(draft)
    }

    fn table(&self, name: &str, key: Option<&str>) -> Result<Draft> {
        let connections = self.library.registry.service::<Connections>();
        let key = match (key, &Vec::from_iter(connections.names())[..]) {
            (Some(key), _) | (None, &[key]) => key,
            _ => {
                let hint =
                    "for a table, give one --connection NAME=URL, or choose one with --key NAME";
                return Err(Error::config(format!("there is no file `{name}`")).with_hint(hint));
            }
        };
        let table = connections.get(key)?.connect(Access::Read)?.require_table(&name.into())?;
        let source =
            map([("plugin", "table".into()), ("key", key.into()), ("table_name", name.into())]);
        Draft::of_table(source, &table)
    }
}

fn write_new(path: PathBuf, text: &str) -> Result<PathBuf> {
    match File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Ok(()) => Ok(path),
        Err(error) => Err(Error::config(format!("{} is not written: {error}", path.display()))),
    }
}

/// How the content starts that a location's extension promises.
fn by_extension(location: &str) -> Option<u8> {
    match &*location.rsplit_once('.')?.1.to_lowercase() {
        "csv" | "tsv" => Some(b','),
        "json" => Some(b'{'),
        "xml" => Some(b'<'),
        _ => None,
    }
}

/// A file in the project is named from there, so that the project can be moved.
fn spell(file: &Path, paths: &Paths) -> String {
    let project = paths.project.canonicalize().unwrap_or_default();
    let relative =
        file.strip_prefix(project).ok().map(|path| path.to_string_lossy().replace('\\', "/"));
    let leads_there = |path: &String| {
        paths.find(path).is_ok_and(|it| it.canonicalize().is_ok_and(|it| it == file))
    };
    relative.filter(leads_there).unwrap_or_else(|| file.display().to_string())
}
