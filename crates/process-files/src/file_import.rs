use mig_core::{Build, ErrorKind, Level, Map, Purpose, Result, Text, Value, redact};
use mig_fetch_file::is_remote;
use mig_php::{Url, is_empty, to_text};
use mig_process::{Halt, Name, ProcessPlugin, Row, Search, Uses};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::file_copy::FileCopy;
use crate::target::file_name;

/// Copies or downloads a file, makes a file entity for it, and gives `{target_id: ID}`. It also takes
/// the options of `file_copy`. The entity is in no id map, so a rollback keeps it.
///
/// ```yaml
/// process:
///   image: {plugin: image_import, source: url, destination: "public://logos/", alt: name}
/// input: {url: "https://example.org/logo.png", name: Our logo}
/// output: {image: {target_id: <new>, alt: Our logo}}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The file's URI, or a folder's that ends in `/`, or a property that holds either; `public://` by default.
    destination: Option<Text>,
    /// The property that holds the owner's id.
    uid: Option<Text>,
    /// Give the id alone.
    #[serde(default)]
    id_only: bool,
    /// Give null, and record a message, if the original is not there.
    #[serde(default)]
    skip_on_missing_source: bool,
    /// Give null, and record a message, if the file cannot be saved for any reason.
    #[serde(default)]
    skip_on_error: bool,
    /// For `image_import`, the property that holds the alternative text. `!file` is the file's name.
    alt: Option<Text>,
    /// For `image_import`, the same for the title.
    title: Option<Text>,
    /// For `image_import`, the property that holds the width. By default it is read from the file.
    width: Option<Text>,
    /// For `image_import`, the same for the height.
    height: Option<Text>,
    /// Has no effect: a missing file shows when it is fetched.
    #[serde(rename = "source_check_method")]
    _source_check_method: Option<Value>,
}

struct FileImport {
    copy: FileCopy,
    options: Options,
    destination: Option<Name>,
    owner: Option<Name>,
    /// The item's other properties and where each comes from. None is the file's name.
    details: Vec<(&'static str, Option<Name>)>,
    by_uri: Search,
}

pub fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    let config = build.config();
    let copy = FileCopy::new(build.options(&config)?, build)?;
    let name =
        |key: &str, text: Option<&Text>| text.map(|it| Name::parse(it, config.place_of(key)));
    let destination =
        name("destination", options.destination.as_ref().filter(|it| !it.contains("://")));
    let Options { alt, title, width, height, .. } = &options;
    let details = [("alt", alt), ("title", title), ("width", width), ("height", height)];
    let details =
        details.into_iter().filter(|(_, it)| it.is_some() && build.name() == "image_import");
    let details = details
        .map(|(key, it)| (key, name(key, it.as_ref().filter(|it| *it != "!file"))))
        .collect();
    let by_uri = Search { entity_type: "file".into(), field: "uri".into(), ..Search::default() };
    let owner = name("uid", options.uid.as_ref());
    Ok(Box::new(FileImport { copy, options, destination, owner, details, by_uri }))
}

impl FileImport {
    fn destination(&self, from: &str, row: &Row<'_>) -> Result<String> {
        let given = match &self.destination {
            Some(name) => to_text(row.get(name))?,
            None => self.options.destination.as_deref().unwrap_or_default().into(),
        };
        let given = if given.is_empty() { "public://" } else { &given };
        let path = Url::parse(from).and_then(|url| url.path).filter(|_| is_remote(from));
        Ok([given, if given.ends_with('/') { file_name(path.unwrap_or(from)) } else { "" }]
            .concat())
    }

    fn passes_over(&self, from: &str) -> bool {
        let paths = &self.copy.saver.paths;
        let is_missing = || is_remote(&paths.rewrite(from)) || paths.find(from).is_err();
        self.options.skip_on_error || (self.options.skip_on_missing_source && is_missing())
    }

    fn entity(&self, uri: &str, row: &mut Row<'_>) -> Result<Value> {
        if uri == Purpose::UNKNOWN {
            return Ok(uri.into());
        }
        if let Some((id, _)) = row.session.entities()?.find(&self.by_uri, uri)?.into_iter().next() {
            return Ok(id.into());
        }
        let owner = self.owner.as_ref().map(|name| row.get(name)).filter(|it| !is_empty(it));
        let values = FIELDS.map(Text::from).into_iter().zip([
            uri.into(),
            owner.cloned().unwrap_or(0.into()),
            1.into(),
        ]);
        row.session.create_entity("file", values.collect())
    }
}

/// The fields that a new file entity is given.
const FIELDS: [&str; 3] = ["uri", "uid", "status"];

impl ProcessPlugin for FileImport {
    fn transform(&self, value: Value, row: &mut Row<'_>) -> Result<Value, Halt> {
        if is_empty(&value) || row.session.purpose() == Purpose::Stub {
            return Ok(Value::Null);
        }
        let from = to_text(&value)?;
        let uri = match self.copy.transfer(&from, &self.destination(&from, row)?, row.session) {
            Err(error) if error.kind() == ErrorKind::Row && self.passes_over(&from) => {
                row.session
                    .message(Level::Error, format!("`{}` is left out: {error}", redact(&from)));
                return Ok(Value::Null);
            }
            uri => uri?,
        };
        let id = self.entity(&uri, row)?;
        if self.options.id_only {
            return Ok(id);
        }
        let mut item = Map::from_iter([("target_id".into(), id)]);
        for (key, name) in &self.details {
            let detail =
                name.as_ref().map_or_else(|| file_name(&uri).into(), |it| row.get(it).clone());
            item.insert((*key).into(), detail);
        }
        Ok(item.into())
    }

    fn uses(&self) -> Uses {
        let details = self.details.iter().map(|(_, name)| name);
        Uses {
            names: details.chain([&self.destination, &self.owner]).flatten().cloned().collect(),
            creates: vec![("file".into(), FIELDS.map(Text::from).into())],
            lookup_rounds: 1,
            ..self.copy.uses()
        }
    }
}
