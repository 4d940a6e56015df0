//! Each process plugin, on the example that the reference gives for it, through the library.

use anyhow::{Result, anyhow, bail};
use mig_core::{Build, Map, PluginKind, Registry, Schema};
use mig_process::{Detached, Pipeline, ProcessPlugin};

use super::Args;
use super::measure::Measure;
use super::products::ROWS;
use super::report::Table;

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
"#;

pub fn run(args: &Args) -> Result<()> {
    let (registry, rows) = (mig_app::registry(), args.scaled(ROWS));
    let mut table = Table::new(args, "Process plugins");
    let plugins = crate::docs::plugins();
    let plugins = plugins.iter().filter(|it| it.kind == <dyn ProcessPlugin>::NAME);
    let examples = plugins.map(|plugin| (&*plugin.names[0], plugin.text().1));
    let copy = time(&registry, "process: {a: a}\ninput: {a: b}", rows)?.unwrap_or_default();
    for (name, example) in examples.chain([("a pipeline of ten", TEN_PLUGINS)]) {
        if let Some(ours) = time(&registry, example, rows)? {
            table.add(name, ours, "a plain mapping", copy.seconds)?;
        }
    }
    Ok(())
}

fn time(registry: &Registry, example: &str, rows: u64) -> Result<Option<Measure>> {
    let example = mig_spec_drupal::parse_yaml("example.yml".into(), example.into())?;
    let Some(process) = example.get("process") else { bail!("an example has no `process`") };
    let pipeline = Pipeline::build(process, &mut Build::new(registry));
    if pipeline.uses().has_effects {
        return Ok(None);
    }
    let input = example.get("input").map_or(&[][..], |input| input.entries());
    let schema = Schema::untyped(input.iter().map(|entry| entry.key.clone()));
    let values: Vec<_> = input.iter().map(|entry| entry.value.to_value()).collect();
    let binding = pipeline.bind(schema.into(), Map::default().into());
    let mut output = Vec::new();
    let mut row = |_| pipeline.run(&binding, &values, &mut Detached, &mut output).map(drop);
    Measure::of_call(|| (0..rows).try_for_each(&mut row).map_err(|halt| anyhow!("{halt:?}")))
        .map(Some)
}
