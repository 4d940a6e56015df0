use mig_core::{Build, Config, ConfigKind, Result, Text, Value};
use mig_php::array;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, Name, ProcessPlugin, Row, Uses};

/// Builds a list or a map from a template.
///
/// ```yaml
/// process:
///   tags:
///     plugin: array_template
///     source: ids
///     template: {target_id: "pipeline:", langcode: "source:lang"}
/// input: {ids: [4, 7], lang: en}
/// output: {tags: [{target_id: 4, langcode: en}, {target_id: 7, langcode: en}]}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// A list or a map. In it, `source:NAME` and `dest:NAME` stand for properties, `pipeline:` for
    /// the value and `pipeline:PATH` for a part of it. Everything else is literal.
    template: Value,
}

enum Template {
    Literal(Value),
    Property(Name),
    Pipeline(Vec<Text>),
    List(Vec<Template>),
    Map(Vec<(Text, Template)>),
}

struct ArrayTemplate {
    template: Template,
    names: Vec<Name>,
}

pub fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    let config = build.config();
    let Some(template) = config.get("template").filter(|_| array::is_array(&options.template))
    else {
        return Err(build.invalid("template", "`template` must be a list or a map"));
    };
    let mut names = Vec::new();
    Ok(Box::new(ArrayTemplate { template: Template::new(template, &mut names), names }))
}

impl Template {
    fn new(config: &Config, names: &mut Vec<Name>) -> Self {
        match (config.kind(), config.as_str().and_then(|text| text.split_once(':'))) {
            (_, Some((side @ ("source" | "dest"), path))) => {
                let name = Name::on_side(side == "dest", path, config.place());
                names.push(name.clone());
                Self::Property(name)
            }
            (_, Some(("pipeline", ""))) => Self::Pipeline(Vec::new()),
            (_, Some(("pipeline", path))) => {
                Self::Pipeline(path.split('/').map(Text::from).collect())
            }
            (ConfigKind::Scalar(value), _) => Self::Literal(value.clone()),
            (ConfigKind::List(items), _) => {
                Self::List(items.iter().map(|item| Self::new(item, names)).collect())
            }
            (ConfigKind::Map(entries), _) => Self::Map(
                entries.iter().map(|at| (at.key.clone(), Self::new(&at.value, names))).collect(),
            ),
        }
    }

    fn fill(&self, value: &Value, row: &Row<'_>) -> Value {
        match self {
            Self::Literal(literal) => literal.clone(),
            Self::Property(name) => row.get(name).clone(),
            Self::Pipeline(path) => array::get_path(value, path).cloned().into(),
            Self::List(items) => {
                Value::List(items.iter().map(|item| item.fill(value, row)).collect())
            }
            Self::Map(entries) => array::from_map(
                entries.iter().map(|(key, item)| (key.clone(), item.fill(value, row))).collect(),
            ),
        }
    }
}

impl ProcessPlugin for ArrayTemplate {
    fn transform(&self, value: Value, row: &mut Row<'_>) -> Result<Value, Halt> {
        Ok(self.template.fill(&value, row))
    }

    fn uses(&self) -> Uses {
        Uses { names: self.names.clone(), ..Uses::default() }
    }
}
