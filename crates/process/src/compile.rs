//! From a `process` section to a [`Pipeline`].

use mig_core::{Build, Config, ConfigKind, Error, Result, Text};

use crate::pipeline::{Operand, Rule, Step, StepSource};
use crate::{Name, Pipeline, ProcessPlugin, Uses};

impl Pipeline {
    /// Compiles a `process` section. Its errors are kept in `build`, so that all are reported.
    pub fn build(process: &Config, build: &mut Build<'_>) -> Self {
        let mut pipeline = Self::default();
        if process.entries().len() != process.items().count() || process.as_str().is_some() {
            let error = Error::config("`process` must map each property to its pipeline");
            build.keep::<()>(Err(error.at(process.place())));
        }
        let mut rule_uses = Vec::new();
        for entry in process.entries() {
            let (steps, uses) = pipeline.build_steps(&entry.value, build);
            if steps.is_empty() {
                continue;
            }
            let mut keys = entry.key.split('/').map(Text::from);
            let (slot, _) = pipeline.properties.insert_full(keys.next().unwrap_or_default());
            let (target, path) = (entry.key.clone(), keys.collect());
            pipeline.rules.push(Rule {
                target,
                slot,
                path,
                steps,
                reads: Vec::new(),
                makes_lookup: uses.lookup_rounds > 0,
            });
            rule_uses.push(uses);
        }
        pipeline.plan_rehearsal(rule_uses);
        pipeline
    }

    /// Compiles a name, one step or a list of steps.
    pub(crate) fn build_steps(
        &mut self,
        config: &Config,
        build: &mut Build<'_>,
    ) -> (Vec<Step>, Uses) {
        let mut uses = Uses::default();
        let steps = if config.as_str().is_some() {
            let source = Some(self.step_source(config, &mut uses));
            let place = config.place().clone();
            vec![Ok(Step { name: "get".into(), place, source, plugin: None })]
        } else if let ConfigKind::Scalar(_) = config.kind() {
            let error = Error::config("a property needs a source name, a step or a list of steps")
                .with_hint("for a fixed value, use `plugin: default_value`");
            vec![Err(error.at(config.place()))]
        } else if is_one_step(config) {
            vec![self.build_step(config, &mut uses, build)]
        } else {
            config.items().map(|step| self.build_step(step, &mut uses, build)).collect()
        };
        (steps.into_iter().filter_map(|step| build.keep(step)).collect(), uses)
    }

    fn build_step(
        &mut self,
        config: &Config,
        uses: &mut Uses,
        build: &mut Build<'_>,
    ) -> Result<Step> {
        let source = config.get("source").map(|source| self.step_source(source, uses));
        let plugin = build.plugin::<dyn ProcessPlugin>(config, "plugin")?;
        build.accept(config, &["source"]);
        let name: Text = config.get("plugin").and_then(Config::as_str).unwrap_or_default().into();
        uses.then(plugin.uses());
        let plugin = (name != "get").then_some(plugin);
        Ok(Step { name, place: config.place_of("plugin").clone(), source, plugin })
    }

    fn step_source(&mut self, source: &Config, uses: &mut Uses) -> StepSource {
        let mut operand = |name: &Config| {
            let text = name.to_value().to_string();
            if text.is_empty() {
                return Operand::ValueSoFar;
            }
            let name = Name::parse(&text, name.place());
            uses.names.push(name.clone());
            let index = if name.in_destination {
                self.properties.get_index_of(&name.head)
            } else {
                Some(self.sources.insert_full(name.head.clone()).0)
            };
            Operand::Named(name, index)
        };
        match source.kind() {
            ConfigKind::Scalar(_) => StepSource::One(operand(source)),
            _ => StepSource::List(source.items().map(operand).collect()),
        }
    }

    /// Finds the rules that lookups depend on, and the longest chain of lookups among them.
    fn plan_rehearsal(&mut self, rule_uses: Vec<Uses>) {
        let mut rounds = vec![0; self.properties.len()];
        for (rule, uses) in self.rules.iter_mut().zip(rule_uses) {
            let names = uses.names.iter().filter(|name| name.in_destination);
            rule.reads =
                names.filter_map(|name| self.properties.get_index_of(&name.head)).collect();
            let before = rule.reads.iter().map(|slot| rounds[*slot]).max();
            rounds[rule.slot] = rounds[rule.slot].max(before.unwrap_or(0) + uses.lookup_rounds);
            self.uses.then(uses);
        }
        self.lookups = self.with_what_they_read(|rule| rule.makes_lookup);
        self.uses.lookup_rounds = rounds.into_iter().max().unwrap_or(0);
    }
}

/// A map is one step unless it is a map of named steps. A step that forgot `plugin` still is one.
fn is_one_step(config: &Config) -> bool {
    let is_scalar = |item: &Config| matches!(item.kind(), ConfigKind::Scalar(_));
    config.entries().iter().any(|entry| entry.key == "plugin" || is_scalar(&entry.value))
}
