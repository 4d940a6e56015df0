//! The plugin reference, the JSON Schema for editors and the list of Kettle's steps, all made from the code.

#[cfg(test)]
mod examples;
mod kettle;
mod reference;
mod schema;

use anyhow::Result;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::Value as Json;

use crate::workspace::root;

/// A plugin, under every name that it has.
pub struct Plugin {
    pub kind: &'static str,
    pub names: Vec<String>,
    /// The JSON Schema of its options.
    options: Json,
}

impl Plugin {
    /// Its description, and the example that ends it.
    pub fn text(&self) -> (&str, &str) {
        let text = self.options["description"].as_str().unwrap_or_default();
        let (prose, example) = text.split_once("```yaml\n").unwrap_or((text, ""));
        (prose.trim_end(), example.trim_end_matches('`'))
    }
}

fn generator() -> SchemaGenerator {
    SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator()
}

/// Whether JSON objects keep their order depends on which crates are built together.
fn sorted(json: impl Into<Json>) -> Json {
    let mut json = json.into();
    json.sort_all_objects();
    json
}

pub fn plugins() -> Vec<Plugin> {
    let mut plugins: Vec<Plugin> = Vec::new();
    for (kind, name, options) in mig_app::registry().describe(&mut generator()) {
        let options = sorted(options);
        match plugins.iter_mut().find(|known| known.kind == kind && known.options == options) {
            Some(known) => known.names.push(name.into()),
            None => plugins.push(Plugin { kind, names: vec![name.into()], options }),
        }
    }
    for plugin in &mut plugins {
        // The name that the example uses comes before the old ones.
        let example = plugin.text().1.to_owned();
        let words: Vec<_> = example.split([' ', ',', '}', '\n']).collect();
        plugin.names.sort_by_key(|name| !words.contains(&name.as_str()));
    }
    plugins.sort_by(|a, b| a.names.cmp(&b.names));
    plugins
}

fn pages() -> [(&'static str, String); 3] {
    let plugins = plugins();
    [
        ("docs/plugins.md", reference::page(&plugins)),
        ("docs/kettle-steps.md", kettle::page()),
        ("docs/migration.schema.json", format!("{:#}\n", schema::migration(&plugins))),
    ]
}

pub fn run() -> Result<()> {
    Ok(pages().iter().try_for_each(|(path, text)| std::fs::write(root().join(path), text))?)
}

#[test]
fn the_generated_pages_are_up_to_date() {
    for (path, text) in pages() {
        let saved = std::fs::read_to_string(root().join(path)).unwrap();
        assert!(saved.lines().eq(text.lines()), "{path} is stale: run `cargo xtask docs`");
    }
}
