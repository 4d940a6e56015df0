use mig_core::{Build, Purpose, Result, Value};
use mig_php::{to_bytes, to_text};
use mig_process::{Halt, ProcessPlugin, Row, Uses};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::content::Content;
use crate::pair;
use crate::saver::{Exists, Saver};
use crate::target::Target;

/// Writes a value to a file, and gives the file's URI. `source` lists the URI and the content.
///
/// ```yaml
/// process:
///   uri: {plugin: file_blob, source: [destination, content]}
/// input: {destination: "public://notes/a.txt", content: Hello}
/// output: {uri: "public://notes/a.txt"}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// Keep a file that is there already.
    #[serde(default)]
    reuse: bool,
}

struct FileBlob(Saver);

pub fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    Ok(Box::new(FileBlob(Saver::new(Exists::from_options(None, false, options.reuse), build))))
}

impl ProcessPlugin for FileBlob {
    fn transform(&self, value: Value, row: &mut Row<'_>) -> Result<Value, Halt> {
        if row.session.purpose() == Purpose::Stub {
            return Ok(Value::Null);
        }
        let [to, content] = pair(value, "the file's place and its content")?;
        let (target, bytes) = (Target::new(&self.0.paths, &to_text(&to)?)?, to_bytes(&content)?);
        // Drupal takes no content for no file, too.
        if bytes.is_empty() {
            return Err(Halt::Stop);
        }
        Ok(self.0.save(Content::Bytes(bytes.into()), target, row.session)?.into())
    }

    fn uses(&self) -> Uses {
        Uses { has_effects: true, ..Uses::default() }
    }
}
