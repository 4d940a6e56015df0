//! `docs/plugins.md`.

use serde_json::Value as Json;

use super::Plugin;

const OPENING: &str = "\
# Plugins

<!-- Written by `cargo xtask docs` from the plugins' doc comments. -->

Every process step also takes `source`. Options are read as loosely as PHP reads them: a number serves as text, and one
value as a list of one. [Departures](departures.md) lists where a plugin differs from Drupal's.

For completion in an editor that uses yaml-language-server, start a migration with this line:

```yaml
# yaml-language-server: $schema=PATH/TO/docs/migration.schema.json
```

The tests run each example. Beside the keys of a migration it has these:

| key | meaning |
| --- | --- |
| `input` | The one source row. |
| `files` | Files beside the migration. A workbook is given as its rows. |
| `server` | The `body` of each path at `example.org`. A request without what the path `needs` gets a 401, with its `challenge`. |
| `setup`, `query` | SQL that runs before and after the import. |
| `output` | The rows of `query`, else the properties that `process` makes, else the source's rows. An example without it needs a real server, and is only checked. |
";

/// The kinds that come first, in the order that a row meets them.
const KIND_ORDER: [&str; 5] =
    ["source plugin", "data fetcher", "authentication plugin", "data parser", "process plugin"];

pub(super) fn page(plugins: &[Plugin]) -> String {
    let mut plugins: Vec<_> = plugins.iter().collect();
    let place = |kind| KIND_ORDER.iter().position(|&known| known == kind).unwrap_or(usize::MAX);
    plugins.sort_by_key(|plugin| (place(plugin.kind), plugin.kind));
    let mut page = String::from(OPENING);
    for family in plugins.chunk_by(|a, b| a.kind == b.kind) {
        let (initial, rest) = family[0].kind.split_at(1);
        let link = |plugin: &&Plugin| {
            let name = &plugin.names[0];
            format!("[`{name}`](#{})", name.replace([':', '*'], ""))
        };
        let links: Vec<_> = family.iter().map(link).collect();
        page += &format!("\n## {}{rest}s\n\n{}\n", initial.to_uppercase(), links.join(", "));
        page.extend(family.iter().map(|plugin| section(plugin)));
    }
    page + &callables()
}

fn section(plugin: &Plugin) -> String {
    let (prose, example) = plugin.text();
    let mut text = format!("\n### `{}`\n\n{prose}\n", plugin.names[0]);
    if plugin.names.len() > 1 {
        text += &format!("\nAlso under the name {}.\n", code_list(&plugin.names[1..]));
    }
    let rows = option_rows(&plugin.options, "");
    if !rows.is_empty() {
        text += &format!("\n| option | type | meaning |\n| --- | --- | --- |\n{rows}");
    }
    text + &format!("\n```yaml\n{example}```\n")
}

/// A row for each described option, required ones first, and then for the options inside it.
fn option_rows(schema: &Json, prefix: &str) -> String {
    let is_required = |name: &str| members(&schema["required"]).any(|listed| listed == name);
    let mut options: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
    options.sort_by_key(|(name, _)| !is_required(name));
    let mut rows = String::new();
    for (name, option) in options {
        let Some(meaning) = option["description"].as_str() else { continue };
        let need = match &option["default"] {
            _ if is_required(name) => ", required",
            Json::Bool(true) => ", on by default",
            _ => "",
        };
        let meaning = meaning.replace('\n', " ").replace('|', "\\|");
        rows += &format!("| `{prefix}{name}` | {}{need} | {meaning} |\n", type_text(option));
        let inner =
            [("", option), ("[]", &option["items"]), (".NAME", &option["additionalProperties"])];
        rows.extend(
            inner.map(|(step, schema)| option_rows(schema, &format!("{prefix}{name}{step}."))),
        );
    }
    rows
}

fn members(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

fn type_text(option: &Json) -> String {
    let constants = members(&option["oneOf"]).map(|choice| &choice["const"]);
    let choices: Vec<_> =
        members(&option["enum"]).chain(constants).filter_map(Json::as_str).collect();
    match option["type"].as_str().or(option["type"][0].as_str()) {
        _ if !choices.is_empty() => code_list(&choices),
        Some("string") => "text".into(),
        Some("array") => "list".into(),
        Some("object") => "map".into(),
        other => other.unwrap_or("any").into(),
    }
}

fn code_list(names: &[impl AsRef<str>]) -> String {
    names.iter().map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ")
}

fn callables() -> String {
    let opening = "
## Callables

[`callback`](#callback) offers these, as PHP 8.2 has them. Write a constant such as `PATHINFO_EXTENSION` as its number.
Functions without `mb_` work on bytes. None reads files or runs commands, and an argument or flag that is not offered
fails the row.

| family | functions |
| --- | --- |
";
    let row = |(family, names): (_, Vec<_>)| format!("| {family} | {} |\n", code_list(&names));
    std::iter::once(opening.into()).chain(mig_php::Function::families().map(row)).collect()
}
