//! `docs/migration.schema.json`. It allows what `mig` reads, and any plugin of a site's own.

use mig_spec_drupal::CommonOptions;
use serde_json::{Value as Json, json};

use super::{Plugin, generator, sorted};

pub(super) fn migration(plugins: &[Plugin]) -> Json {
    let choice = |kind, key| choice(plugins, kind, key);
    let names = json!({"type": ["array", "object", "string", "null"]});
    let mut common = Json::from(generator().subschema_for::<CommonOptions>());
    loosen(&mut common, true);
    sorted(json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A Drupal migration, as mig runs it",
        "type": "object",
        "required": ["id"],
        "properties": {
            "id": {"type": "string", "description": "The migration's name."},
            "label": {"description": "A title for people."},
            "status": {"description": "False turns the migration off."},
            "migration_group": {"description": "The group whose `shared_configuration` it gets."},
            "migration_tags": names,
            "migration_dependencies": {"properties": {"required": names, "optional": names}},
            "source": {"allOf": [
                common,
                choice("source plugin", "plugin"),
                choice("data fetcher", "data_fetcher_plugin"),
                choice("data parser", "data_parser_plugin"),
                {"properties": {"authentication": choice("authentication plugin", "plugin")}},
            ]},
            "process": {"$ref": "#/definitions/process"},
            "destination": choice("destination plugin", "plugin"),
        },
        "definitions": {
            "process": {
                "description": "Each destination property, with a source name, a step or a list of steps.",
                "type": ["object", "array", "null"],
                "additionalProperties": {
                    "type": ["string", "object", "array"],
                    "items": {"$ref": "#/definitions/step"},
                    "allOf": [{"$ref": "#/definitions/step"}],
                },
            },
            "step": {"allOf": [
                {"properties": {
                    "source": {"description": "The property to read, or a list of them. `@name` is in the destination."},
                    "process": {"$ref": "#/definitions/process"},
                }},
                choice("process plugin", "plugin"),
            ]},
        },
    }))
}

/// A map that names a plugin of one kind under `key`, and holds that plugin's options.
fn choice(plugins: &[Plugin], kind: &str, key: &str) -> Json {
    let (mut names, mut cases) = (Vec::new(), Vec::new());
    for plugin in plugins.iter().filter(|plugin| plugin.kind == kind) {
        let mut options = plugin.options.clone();
        options["description"] = plugin.text().0.into();
        // A group may supply the options of a source or a destination.
        loosen(&mut options, kind != "process plugin");
        let name = match plugin.names[0].strip_suffix('*') {
            Some(prefix) => json!({"type": "string", "pattern": format!("^{prefix}")}),
            None => json!({"enum": plugin.names}),
        };
        let is_named = json!({"type": "object", "required": [key], "properties": {key: name}});
        cases.push(json!({"if": is_named, "then": options}));
        names.extend(plugin.names.iter().map(|name| name.trim_end_matches('*')));
    }
    names.sort_unstable();
    let name = json!({"anyOf": [{"enum": names}, {"type": ["string", "null"]}]});
    json!({"properties": {key: name}, "allOf": cases})
}

/// Widens each type to what the reader of options takes for it.
fn loosen(schema: &mut Json, all_optional: bool) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, _| keyword != "format" && !(all_optional && keyword == "required"));
    if let Some(types) = keywords.get_mut("type") {
        *types = match types.as_str().or(types[0].as_str()) {
            Some("string") => json!(["string", "number", "boolean", "null"]),
            Some("array") => json!(["array", "object", "string", "number", "null"]),
            Some("object") => json!(["object", "array", "null"]),
            Some("boolean") => json!(["boolean", "integer", "string", "null"]),
            first => json!([first, "string", "null"]),
        };
    }
    for (keyword, inner) in keywords {
        match (keyword.as_str(), inner) {
            ("properties", Json::Object(options)) => {
                options.values_mut().for_each(|option| loosen(option, all_optional));
            }
            ("items" | "additionalProperties", inner) => loosen(inner, all_optional),
            _ => {}
        }
    }
}
