use mig_core::{Build, Map, Result, Text, Value};
use mig_php::array;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::pipeline::{Step, run_steps};
use crate::row::Input;
use crate::{Halt, Pipeline, ProcessPlugin, Row, Uses};

/// Runs a `process` section of its own on each item of a list. An item that it skips is dropped.
///
/// ```yaml
/// process:
///   images:
///     plugin: sub_process
///     source: photos
///     process: {target_id: id, alt: caption}
/// input: {photos: [{id: 4, caption: Harbour}]}
/// output: {images: [{target_id: 4, alt: Harbour}]}
/// ```
#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "pipelines are compiled from the configuration, which has places")]
pub struct Options {
    /// The pipelines for an item, which is their source row.
    #[schemars(with = "Value")]
    process: IgnoredAny,
    /// A pipeline that turns an item's key into its new key. Null drops the item.
    #[schemars(with = "Option<Value>")]
    key: Option<IgnoredAny>,
    /// Make the outer source row visible inside.
    #[serde(default)]
    include_source: bool,
    /// The name under which the outer row is visible; `source` by default.
    source_key: Option<String>,
}

struct SubProcess {
    pipeline: Pipeline,
    key: Option<Vec<Step>>,
    outer_row_as: Option<Text>,
    uses: Uses,
}

pub fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    let config = build.config();
    let process = config.get("process");
    let mut pipeline = process.map(|rules| Pipeline::build(rules, build)).unwrap_or_default();
    let mut uses = pipeline.uses().clone();
    let key = config.get("key").map(|key| {
        let (steps, key_uses) = pipeline.build_steps(key, build);
        uses.then(key_uses);
        steps
    });
    let outer_row_as =
        options.include_source.then(|| options.source_key.as_deref().unwrap_or("source").into());
    // Of the names inside, only `source/NAME` is one of the outer row's.
    uses.names.retain_mut(|name| {
        let outer = !name.in_destination && Some(&name.head) == outer_row_as.as_ref();
        if outer && !name.path.is_empty() {
            name.head = name.path.remove(0);
            return true;
        }
        false
    });
    Ok(Box::new(SubProcess { pipeline, key, outer_row_as, uses }))
}

impl SubProcess {
    fn process(&self, key: Text, item: &Value, outer: &mut Row<'_>) -> Result<(Text, Value), Halt> {
        let mut output = Vec::new();
        let mut row = self.pipeline.row(Input::Array(item), outer.session, &mut output);
        self.pipeline.fill(&mut row)?;
        let key = match &self.key {
            None => key,
            Some(steps) => match run_steps(steps, array::key_value(key), &mut row)? {
                Value::Null => return Err(Halt::Skip(None)),
                new_key => array::to_key(&new_key)?,
            },
        };
        Ok((key, array::from_map(self.pipeline.to_map(&mut output))))
    }
}

impl ProcessPlugin for SubProcess {
    fn transform(&self, value: Value, row: &mut Row<'_>) -> Result<Value, Halt> {
        let mut results = Map::default();
        for (key, mut item) in array::into_map(value) {
            if !array::is_array(&item) {
                return Err(Halt::expected("each item to be a list or a map", &item));
            }
            if let Some(name) = &self.outer_row_as
                && array::get(&item, name).is_none()
            {
                array::set_path(&mut item, std::slice::from_ref(name), row.source());
            }
            match self.process(key, &item, row) {
                Ok((key, result)) => drop(results.insert(key, result)),
                Err(Halt::Skip(_)) => {}
                Err(other) => return Err(other),
            }
        }
        Ok(array::from_map(results))
    }

    fn takes_lists(&self) -> bool {
        true
    }

    fn gives_list(&self, _: &Value) -> bool {
        true
    }

    fn uses(&self) -> Uses {
        self.uses.clone()
    }
}
