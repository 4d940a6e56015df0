use std::sync::Arc;

use mig_core::{Build, Config, ConfigEntry, ConfigKind, Fetcher, Result, Value};
use mig_process::ProcessPlugin;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::file_copy::{FileCopy, Locals};
use crate::saver::{Exists, Saver};

/// Downloads a URL to a file, and gives the file's URI. `source` lists the URL and the URI.
///
/// ```yaml
/// process:
///   uri: {plugin: download, source: [url, destination], file_exists: use existing}
/// input: {url: "https://example.org/logo.png", destination: "public://logos/logo.png"}
/// output: {uri: "public://logos/logo.png"}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// What happens when the name is taken; `replace` by default.
    file_exists: Option<Exists>,
    /// The old spelling of `file_exists: rename`.
    #[serde(default)]
    rename: bool,
    /// The old spelling of `file_exists: use existing`.
    #[serde(default)]
    reuse: bool,
    /// Headers, `auth`, `timeout` and so on: the `request_options` of the fetcher `http`.
    #[serde(rename = "guzzle_options")]
    _guzzle_options: Option<Value>,
}

pub fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    let exists = Exists::from_options(options.file_exists, options.rename, options.reuse);
    let saver = Saver::new(exists, build);
    Ok(Box::new(FileCopy { saver, http: fetcher(build)?, locals: Locals::Refused }))
}

/// The fetcher `http`, with the `guzzle_options` of the step that is being built.
pub(crate) fn fetcher(build: &mut Build<'_>) -> Result<Arc<dyn Fetcher>> {
    let step = build.config();
    let given = step.entries().iter().filter(|entry| entry.key == "guzzle_options");
    let renamed = given.map(|entry| ConfigEntry { key: "request_options".into(), ..entry.clone() });
    let options = Config::new(ConfigKind::Map(renamed.collect()), step.place().clone());
    build.plugin_named::<dyn Fetcher>("http", &options).map(Arc::from)
}
