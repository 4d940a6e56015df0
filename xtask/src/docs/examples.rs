//! Runs the example of every plugin, and holds migrations against the JSON Schema.

use std::path::Path;
use std::sync::mpsc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use mig_app::{ImportRequest, Project, RowOutcome, Selection, Settings};
use mig_testkit::web::{Server, answer, target};
use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde_json::{Value as Json, json};

use super::{plugins, schema};
use crate::workspace::root;

fn read_yaml(text: &str) -> Result<Json> {
    let config = mig_spec_drupal::parse_yaml("example.yml".into(), text.into())?;
    Ok(serde_json::to_value(config.to_value())?)
}

/// The example with what it leaves out of a whole migration.
fn migration(example: &str) -> Result<String> {
    let given = read_yaml(example)?;
    let mut row = given["input"].clone();
    row["example_id"] = 1.into();
    let ids = json!({"example_id": {"type": "integer"}});
    let defaults = [
        ("id", json!("example")),
        ("source", json!({"plugin": "embedded_data", "data_rows": [row], "ids": ids})),
        ("process", json!({})),
        ("destination", json!({"plugin": "null"})),
    ];
    let missing = defaults.iter().filter(|(key, _)| given.get(key).is_none());
    Ok(missing.fold(example.into(), |text, (key, value)| format!("{text}{key}: {value}\n")))
}

fn serve(routes: Json) -> Server {
    Server::new(move |request| {
        let part = |key| routes[target(request)][key].as_str();
        match (part("body"), part("needs")) {
            (None, _) => answer(404, "", ""),
            (_, Some(needed)) if !request.contains(needed) => {
                let challenge =
                    part("challenge").map(|text| format!("WWW-Authenticate: {text}\r\n"));
                answer(401, &challenge.unwrap_or_default(), "")
            }
            (Some(body), _) => answer(200, "", &body.replace("https://example.org", "{base}")),
        }
    })
}

fn write_file(path: &Path, content: &Json) -> Result<()> {
    std::fs::create_dir_all(path.parent().context("a file has a folder")?)?;
    if let Some(text) = content.as_str() {
        return Ok(std::fs::write(path, text)?);
    }
    let rows: Vec<Vec<String>> = serde_json::from_value(content.clone())?;
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write_row_matrix(0, 0, rows)?;
    Ok(workbook.save(path)?)
}

fn select(database: &Connection, query: &str) -> Result<Json> {
    let mut statement = database.prepare(query)?;
    let names: Vec<String> = statement.column_names().map(Into::into).collect();
    let cell = |value: ValueRef<'_>| match value {
        ValueRef::Integer(number) => number.into(),
        other => Json::from(other.as_str().ok()),
    };
    let rows = statement.query_map([], |row| {
        Ok(Json::from_iter(names.iter().map(|name| (name, cell(row.get_ref_unwrap(&**name))))))
    })?;
    Ok(rows.collect::<Result<_, _>>()?)
}

/// The properties that the first row gets, or else every source row.
fn preview(project: &Project, id: &str, has_process: bool) -> Result<Json> {
    let (send, rows) = mpsc::channel();
    let report = project
        .preview(id, None, move |row| send.send(row).map_err(|_| mig_core::Error::stopped()));
    report.map_err(|errors| anyhow!("{errors:?}"))?.error.map_or(Ok(()), Err)?;
    let mut sources = Vec::new();
    for row in rows {
        match row.outcome {
            RowOutcome::Destination(properties) if has_process => return Ok(json!(properties)),
            RowOutcome::Destination(_) => sources.push(json!(row.source)),
            RowOutcome::Skipped(why) => bail!("the row was skipped: {why}"),
            RowOutcome::Error(cause) => bail!(cause),
        }
    }
    Ok(sources.into())
}

fn run(example: &str) -> Result<()> {
    ensure!(!example.is_empty(), "its options' doc comment has no `yaml` example");
    let (given, folder) = (read_yaml(example)?, tempfile::tempdir()?);
    let mut migration = migration(example)?;
    if let Some(routes) = given.get("server") {
        migration = migration.replace("https://example.org", &serve(routes.clone()).url);
    }
    std::fs::write(folder.path().join("example.yml"), migration)?;
    for (name, content) in given["files"].as_object().into_iter().flatten() {
        write_file(&folder.path().join(name), content)?;
    }
    let project =
        Project::open(folder.path(), Settings::default(), mig_app::registry(), Default::default())?;
    if given.get("output").is_none() {
        let errors: Vec<_> = project.check(&[])?.into_iter().flat_map(|it| it.errors).collect();
        ensure!(errors.is_empty(), "{errors:?}");
        return Ok(());
    }
    let database = Connection::open(folder.path().join("mig.sqlite"))?;
    database.execute_batch(given["setup"].as_str().unwrap_or_default())?;
    let output = match given["query"].as_str() {
        None => preview(
            &project,
            given["id"].as_str().unwrap_or("example"),
            given.get("process").is_some(),
        )?,
        Some(query) => {
            project.import(&Selection::all(), &ImportRequest::default(), |_| {})?;
            select(&database, query)?
        }
    };
    ensure!(output == given["output"], "it gives {output}");
    Ok(())
}

#[test]
fn every_example_gives_its_output() {
    let failure = |plugin: super::Plugin| {
        run(plugin.text().1).err().map(|error| format!("{}: {error:#}", plugin.names[0]))
    };
    let failures: Vec<_> = plugins().into_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn validator() -> impl Fn(&str) -> Result<(), String> {
    const NAME: &str = "urn:mig:migration";
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.add_resource(NAME, schema::migration(&plugins())).unwrap();
    let index = compiler.compile(NAME, &mut schemas).unwrap();
    move |yaml| {
        schemas.validate(&read_yaml(yaml).unwrap(), index).map_err(|error| format!("{error:#}"))
    }
}

#[test]
fn the_schema_accepts_every_example_migration() {
    let validate = validator();
    for plugin in plugins() {
        assert_eq!(validate(&migration(plugin.text().1).unwrap()), Ok(()), "{:?}", plugin.names);
    }
    let files = walkdir::WalkDir::new(root().join("docs/examples")).into_iter().flatten();
    let files: Vec<_> =
        files.filter(|file| file.path().extension() == Some("yml".as_ref())).collect();
    assert!(!files.is_empty());
    for file in files {
        assert_eq!(validate(&std::fs::read_to_string(file.path()).unwrap()), Ok(()), "{file:?}");
    }
}

#[test]
fn the_schema_finds_mistakes_but_allows_a_sites_own_plugins() {
    let validate = validator();
    for (section, is_valid) in [
        ("process: {a: {plugin: my_own, anything: [1]}}", true),
        ("process: {a: [{plugin: explode, delimiter: 1, limit: '2'}]}", true),
        ("source: {plugin: csv}", true),
        ("process: {a: 1}", false),
        ("process: {a: {plugin: explode}}", false),
        (
            "process: {a: {plugin: iterator, process: {b: [{plugin: skip_on_empty, method: x}]}}}",
            false,
        ),
        ("source: {plugin: url, data_fetcher_plugin: http, method: [GET]}", false),
        ("destination: {plugin: 'entity:node', default_bundle: [page]}", false),
    ] {
        assert_eq!(validate(&format!("id: a\n{section}")).is_ok(), is_valid, "{section}");
    }
}
