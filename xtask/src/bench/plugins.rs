//! Each process plugin, on the example that the reference gives for it, through the library.

use std::time::Instant;

use anyhow::{Result, anyhow, bail};
use mig_core::{Build, Map, PluginKind, Registry, Schema};
use mig_process::{Detached, Pipeline, ProcessPlugin};

use super::Args;
use super::measure::print_header;
use super::products::ROWS;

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
    print_header(&["plugin", "rows a second, on one core"]);
    for plugin in crate::docs::plugins().iter().filter(|it| it.kind == <dyn ProcessPlugin>::NAME) {
        let rate = rate(&registry, plugin.text().1, rows)?;
        let rate = rate.map_or("not timed: it waits on files or a network".into(), |rate| {
            format!("{rate:.0}")
        });
        println!("| `{}` | {rate} |", plugin.names[0]);
    }
    println!(
        "| a pipeline of ten | {:.0} |",
        rate(&registry, TEN_PLUGINS, rows)?.unwrap_or_default()
    );
    Ok(())
}

fn rate(registry: &Registry, example: &str, rows: u64) -> Result<Option<f64>> {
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
    let (started, mut output) = (Instant::now(), Vec::new());
    for _ in 0..rows {
        pipeline
            .run(&binding, &values, &mut Detached, &mut output)
            .map_err(|halt| anyhow!("{halt:?}"))?;
    }
    Ok(Some(rows as f64 / started.elapsed().as_secs_f64()))
}
