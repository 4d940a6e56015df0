//! Process plugins: each on its example through the library, and scripts and files through `mig`.

use std::fs::File;
use std::hint::black_box;

use anyhow::{Context, Result, anyhow};
use mig_core::{Build, Map, PluginKind, Registry, Schema, Value};
use mig_process::{Detached, Pipeline, ProcessPlugin};
use mig_testkit::distant;
use mig_testkit::web::Server;

use super::measure::Measure;
use super::project::Project;
use super::report::Table;
use super::shapes::{PLAIN, ROWS};
use super::{Args, bare};

const TEN_PLUGINS: &str = r#"
process:
  title:
    - {plugin: skip_on_empty, source: title, method: row}
    - {plugin: callback, callable: trim}
    - {plugin: str_replace, regex: true, search: '/\s+/', replace: ' '}
    - {plugin: substr, start: 0, length: 40}
  alias: {plugin: machine_name, source: '@title'}
  day: {plugin: format_date, source: day, from_format: d/m/Y, to_format: Y-m-d}
  tags:
    - {plugin: explode, source: tags, delimiter: ','}
    - {plugin: static_map, map: {a: 1, b: 2}, bypass: true}
    - {plugin: concat, delimiter: '|'}
  type: {plugin: default_value, default_value: article}
input: {title: ' A folding  café stool, in oak ', day: 31/12/2021, tags: 'a,b,c'}
output: {type: article}
"#;

const CSV: &str = "plugin: csv, path: in.csv, ids: [id]";
const SCRIPT: &str = r#"import { process, source } from "mig";
process("shout", (text) => text.toUpperCase());
source("prepared", { extends: "csv", prepareRow(row) { row.set("loud", row.get("note").toUpperCase()); } });
source("counted", { ids: { id: { type: "integer" } }, *rows({ count }) { for (let id = 1; id <= count; id++) yield { id, loud: "OAK" }; } });
"#;
/// Each job, its source and its process.
const SCRIPTED: [(&str, &str, &str); 3] = [
    ("a process plugin in JavaScript", CSV, "loud: {plugin: shout, source: note}"),
    ("prepareRow in JavaScript", "plugin: prepared, path: in.csv, ids: [id]", "loud: loud"),
    ("a source in JavaScript", "plugin: counted, count: ROWS", "loud: loud"),
];

const FILES: u64 = 400;
const FILE_SIZE: usize = 32 << 10;
/// Each job and its plugin's options.
const FILE_PLUGINS: [(&str, &str); 5] = [
    ("file_copy", "plugin: file_copy, source: [from, to]"),
    ("file_import", "plugin: file_import, source: from, destination: to"),
    ("file_blob", "plugin: file_blob, source: [to, constants/content]"),
    ("download", "plugin: download, source: [from, to]"),
    ("download, 20 ms away", "plugin: download, source: [from, to]"),
];

pub fn run(args: &Args) -> Result<()> {
    examples(args)?;
    let mut table = Table::new(args, "Script and file plugins");
    scripts(args, &mut table)?;
    let mut wanted = FILE_PLUGINS.into_iter().filter(|it| args.wants(it.0));
    wanted.try_for_each(|(job, options)| files(args, &mut table, job, options))
}

fn examples(args: &Args) -> Result<()> {
    let (mut table, registry) = (Table::new(args, "Process plugins"), mig_app::registry());
    let plugins = crate::docs::plugins();
    let plugins = plugins.iter().filter(|it| it.kind == <dyn ProcessPlugin>::NAME);
    let examples = plugins.map(|plugin| (&*plugin.names[0], plugin.text().1));
    for (name, example) in examples.chain([("a pipeline of ten", TEN_PLUGINS)]) {
        if args.wants(name)
            && let Some([ours, limit]) = time(&registry, example, args.scaled(ROWS / 2))?
        {
            table.add(name, ours, "its input and output through serde_json", limit.seconds)?;
        }
    }
    Ok(())
}

/// An example and its limit, unless it acts on files or needs a site to give any output.
fn time(registry: &Registry, example: &str, rows: u64) -> Result<Option<[Measure; 2]>> {
    let example = mig_spec_drupal::parse_yaml("example.yml".into(), example.into())?;
    let process = example.get("process").context("an example has no `process`")?;
    let pipeline = Pipeline::build(process, &mut Build::new(registry));
    if pipeline.uses().has_effects || example.get("output").is_none() {
        return Ok(None);
    }
    let input = example.get("input").map_or(&[][..], |input| input.entries());
    let schema = Schema::untyped(input.iter().map(|entry| entry.key.clone()));
    let values: Vec<_> = input.iter().map(|entry| entry.value.to_value()).collect();
    let (binding, mut output) = (pipeline.bind(schema.into(), Map::default().into()), Vec::new());
    let row = |_| pipeline.run(&binding, &values, &mut Detached, &mut output).map(drop);
    let ours =
        Measure::of_call(|| (0..rows).try_for_each(row).map_err(|halt| anyhow!("{halt:?}")))?;
    let text = serde_json::to_string(&values)?;
    let row = |_| {
        black_box((serde_json::from_str::<Value>(&text)?, serde_json::to_string(&output)?));
        Ok(())
    };
    Ok(Some([ours, Measure::of_call(|| (0..rows).try_for_each(row))?]))
}

fn scripts(args: &Args, table: &mut Table<'_>) -> Result<()> {
    let (project, rows) = (Project::new(), PLAIN.rows(args) / 2);
    PLAIN.write(&project.file("in.csv"), 1..rows + 1)?;
    project.0.write("plugins/site.js", SCRIPT);
    let preview = |source: &str, process| {
        project.migration(&source.replace("ROWS", &rows.to_string()), process, "plugin: 'null'");
        args.best(|| project.time("preview timed --limit 0 --json", "OAK"))
    };
    for (job, source, process) in SCRIPTED.into_iter().filter(|it| args.wants(it.0)) {
        let built_in =
            preview(CSV, "loud: {plugin: callback, callable: strtoupper, source: note}")?;
        table.add(job, preview(source, process)?, "built-in plugins", built_in.seconds)?;
    }
    Ok(())
}

fn files(args: &Args, table: &mut Table<'_>, job: &str, options: &str) -> Result<()> {
    let (project, content) = (Project::new(), "x".repeat(FILE_SIZE));
    let (original, is_distant) = (project.file("original.txt"), job.ends_with("away"));
    let count = args.scaled(if is_distant { FILES / 8 } else { FILES }).max(2);
    let served = original.clone();
    let server = Server::of_files(move |_| served.clone());
    let base = if is_distant { distant(&server.url)? } else { server.url };
    let from = |id| match job.starts_with("download") {
        true => format!("{}/{id}", base.trim_end_matches('/')),
        false => original.display().to_string(),
    };
    let lines: String =
        (0..count).map(|id| format!("{id},{},public://{id}.txt\n", from(id))).collect();
    project.0.write("original.txt", &content).write("in.csv", format!("id,from,to\n{lines}"));
    let source = format!("{CSV}, constants: {{content: {content}}}");
    project.migration(&source, &format!("uri: {{{options}}}"), "plugin: 'entity:node'");
    let ours = project.time("import timed", &format!("({count} created"))?;
    let save = |id| match (from(id), project.file(&format!("{id}.copy"))) {
        (url, to) if url.starts_with("http") => bare::save(bare::get(&url)?, &to),
        (path, to) => bare::save(File::open(path)?, &to),
    };
    let limit = Measure::of_call(|| (0..count).try_for_each(save))?;
    table.add(job, ours, "a loop that saves and syncs each", limit.seconds)
}
