//! Runs the steps of each property over a row.

use std::sync::Arc;

use indexmap::IndexSet;
use mig_core::{Map, Place, Schema, Text, Value};
use mig_php::array;

use crate::row::Input;
use crate::{Binding, Halt, Host, Name, Passage, ProcessPlugin, Row, Uses};

/// A compiled `process` section.
#[derive(Default)]
pub struct Pipeline {
    pub(crate) rules: Vec<Rule>,
    /// The top-level destination properties. A processed row has a value for each.
    pub(crate) properties: IndexSet<Text>,
    /// The top-level source names that steps read.
    pub(crate) sources: IndexSet<Text>,
    pub(crate) uses: Uses,
    pub(crate) lookups: Rehearsal,
}

/// One entry of `process`: the steps that make a property.
pub(crate) struct Rule {
    pub target: Text,
    pub slot: usize,
    pub path: Vec<Text>,
    pub steps: Vec<Step>,
    /// The properties that it reads.
    pub reads: Vec<usize>,
    pub makes_lookup: bool,
}

/// Which rules of a pipeline a rehearsal runs.
#[derive(Debug, Clone, Default)]
pub struct Rehearsal(pub(crate) Vec<bool>);

pub(crate) struct Step {
    pub name: Text,
    pub place: Place,
    pub source: Option<StepSource>,
    /// None for `get`, whose whole job is its `source`.
    pub plugin: Option<Box<dyn ProcessPlugin>>,
}

pub(crate) enum StepSource {
    One(Operand),
    List(Vec<Operand>),
}

pub(crate) enum Operand {
    ValueSoFar,
    /// A name, and its index among the pipeline's sources or properties.
    Named(Name, Option<usize>),
}

impl Pipeline {
    /// The top-level destination properties, in the order of a processed row's values.
    pub fn properties(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.properties.iter().map(Text::as_str)
    }

    /// Where a top-level property is first set.
    pub fn place_of(&self, property: &str) -> Option<&Place> {
        let slot = self.properties.get_index_of(property)?;
        Some(&self.rules.iter().find(|rule| rule.slot == slot)?.steps.first()?.place)
    }

    /// What the steps reach for.
    pub fn uses(&self) -> &Uses {
        &self.uses
    }

    /// Resolves source names for rows of `schema`, falling back on the source's `settings`.
    pub fn bind(&self, schema: Arc<Schema>, settings: Arc<Map>) -> Binding {
        let columns = self.sources.iter().map(|name| schema.index_of(name)).collect();
        let [rest, skip] = [Schema::REST, Schema::SKIP].map(|name| schema.index_of(name));
        Binding { schema, settings, columns, rest, skip }
    }

    /// Processes a row, leaving a value for each property in `output`. Never gives [`Halt::Stop`].
    pub fn run(
        &self,
        binding: &Binding,
        values: &[Value],
        session: &mut dyn Host,
        output: &mut Vec<Value>,
    ) -> Result<(), Halt> {
        if let Some(why) = binding.skip.and_then(|column| values[column].as_str()) {
            return Err(Halt::Skip((!why.is_empty()).then(|| why.into())));
        }
        self.fill(&mut self.row(Input::Columns(binding, values), session, output))
    }

    /// The keys that are set within a top-level property. None if it is set as a whole.
    pub fn parts_of(&self, property: &str) -> Vec<Text> {
        let slot = self.properties.get_index_of(property);
        let rules = self.rules.iter().filter(|rule| Some(rule.slot) == slot);
        let key = |rule: &Rule| {
            rule.path
                .iter()
                .find(|key| key.parse::<usize>().is_err())
                .or(rule.path.first())
                .cloned()
        };
        rules.map(key).collect::<Option<_>>().unwrap_or_default()
    }

    /// The rules that make lookups, and the values that those need.
    pub fn lookups(&self) -> &Rehearsal {
        &self.lookups
    }

    /// The rules that lead to the properties at these indexes.
    pub fn leading_to(&self, properties: &[usize]) -> Rehearsal {
        self.with_what_they_read(|rule| properties.contains(&rule.slot))
    }

    pub(crate) fn with_what_they_read(&self, is_wanted: impl Fn(&Rule) -> bool) -> Rehearsal {
        let (mut needed, mut rules) =
            (vec![false; self.properties.len()], vec![false; self.rules.len()]);
        for (index, rule) in self.rules.iter().enumerate().rev() {
            if is_wanted(rule) || needed[rule.slot] {
                rules[index] = true;
                rule.reads.iter().for_each(|slot| needed[*slot] = true);
            }
        }
        Rehearsal(rules)
    }

    /// Runs just some rules, to learn what a row will ask for, so that a whole batch's can be
    /// fetched at once. Failures are passed over.
    pub fn rehearse(
        &self,
        rehearsal: &Rehearsal,
        binding: &Binding,
        values: &[Value],
        session: &mut dyn Host,
        scratch: &mut Vec<Value>,
    ) {
        let mut row = self.row(Input::Columns(binding, values), session, scratch);
        for (rule, _) in self.rules.iter().zip(&rehearsal.0).filter(|(_, is_run)| **is_run) {
            // The real run meets the same failure, and reports it.
            let _ = rule.apply(&mut row);
        }
    }

    /// The properties of a processed row that are set, as a map.
    pub fn to_map(&self, output: &mut [Value]) -> Map {
        let set = self.properties.iter().zip(output).filter(|(_, value)| !value.is_null());
        set.map(|(name, value)| (name.clone(), value.take())).collect()
    }

    pub(crate) fn row<'a>(
        &'a self,
        input: Input<'a>,
        session: &'a mut dyn Host,
        output: &'a mut Vec<Value>,
    ) -> Row<'a> {
        output.clear();
        output.resize(self.properties.len(), Value::Null);
        Row { input, properties: &self.properties, output, property: "", session }
    }

    pub(crate) fn fill<'a>(&'a self, row: &mut Row<'a>) -> Result<(), Halt> {
        self.rules.iter().try_for_each(|rule| rule.apply(row))
    }
}

impl Rule {
    fn apply<'a>(&'a self, row: &mut Row<'a>) -> Result<(), Halt> {
        row.property = &self.target;
        let value = run_steps(&self.steps, Value::Null, row)?;
        if !value.is_null() {
            array::set_path(&mut row.output[self.slot], &self.path, value);
        }
        Ok(())
    }
}

pub(crate) fn run_steps(
    steps: &[Step],
    mut value: Value,
    row: &mut Row<'_>,
) -> Result<Value, Halt> {
    let mut multiple = false;
    for step in steps {
        match &step.source {
            None => {}
            Some(StepSource::One(operand)) => {
                value = operand.read(&value, row);
                multiple = array::is_array(&value);
            }
            Some(StepSource::List(operands)) => {
                value = Value::List(operands.iter().map(|one| one.read(&value, row)).collect());
                multiple = false;
            }
        }
        if step.source.is_some() {
            step.tell("get", &value, row);
        }
        let Some(plugin) = step.plugin.as_deref() else { continue };
        let mut stopped = false;
        let mut transform = |value| match plugin.transform(value, row) {
            Err(Halt::Stop) => {
                stopped = true;
                Ok(Value::Null)
            }
            other => other,
        };
        let result = if multiple && !plugin.takes_lists() {
            array::into_values(value)
                .map_err(|single| Halt::expected("a list of values", &single))
                .and_then(|items| items.into_iter().map(&mut transform).collect())
                .map(Value::List)
        } else {
            transform(value).inspect(|result| multiple = plugin.gives_list(result))
        };
        value = result.map_err(|halt| step.explain(halt, row.property))?;
        step.tell(&step.name, &value, row);
        if stopped {
            break;
        }
    }
    Ok(value)
}

impl Operand {
    #[inline]
    fn read(&self, so_far: &Value, row: &Row<'_>) -> Value {
        match self {
            Self::ValueSoFar => so_far.clone(),
            Self::Named(name, index) => row.find(name, *index).clone(),
        }
    }
}

impl Step {
    #[inline]
    fn tell(&self, plugin: &str, value: &Value, row: &mut Row<'_>) {
        let (property, is_nested) = (row.property, matches!(row.input, Input::Array(_)));
        row.session.passed(Passage { property, plugin, place: &self.place, is_nested, value });
    }

    #[cold]
    fn explain(&self, halt: Halt, property: &str) -> Halt {
        match halt {
            Halt::Skip(Some(message)) => Halt::Skip(Some(format!("{property}: {message}"))),
            Halt::Fail(error) => {
                Halt::Fail(error.context(format_args!("{property}: {}", self.name)).at(&self.place))
            }
            other => other,
        }
    }
}
