//! A script's process plugin.

use mig_core::{Build, Error, Level, Lookup, Purpose, Result, Stub, Text, Value};
use mig_js::Host;
use mig_php::{array, to_text};
use mig_process::{Halt, Name, ProcessPlugin, Row, Uses};
use serde::Deserialize;

use crate::instance::Instance;
use crate::services::{first, log_line};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Description {
    handle_multiples: bool,
    multiple: bool,
    lookups: Vec<Text>,
}

struct ScriptStep {
    instance: Instance,
    description: Description,
}

pub(crate) fn build(instance: Instance, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    let description = Build::new(build.registry()).options(&instance.describe(build)?)?;
    Ok(Box::new(ScriptStep { instance, description }))
}

impl ProcessPlugin for ScriptStep {
    fn transform(&self, value: Value, row: &mut Row<'_>) -> Result<Value, Halt> {
        let mut host = RowHost { step: self, row, halt: None };
        let result = self.instance.call("transform", &value, &mut host)?;
        host.halt.map_or(Ok(result), Err)
    }

    fn takes_lists(&self) -> bool {
        self.description.handle_multiples
    }

    fn gives_list(&self, result: &Value) -> bool {
        self.description.multiple && array::is_array(result)
    }

    fn uses(&self) -> Uses {
        let lookups = &self.description.lookups;
        Uses {
            lookups: lookups.iter().map(|id| (id.clone(), self.instance.place().clone())).collect(),
            stubs: lookups.clone(),
            lookup_rounds: usize::from(!lookups.is_empty()),
            ..Uses::default()
        }
    }
}

struct RowHost<'a, 'r> {
    step: &'a ScriptStep,
    row: &'a mut Row<'r>,
    halt: Option<Halt>,
}

impl RowHost<'_, '_> {
    fn lookup(&mut self, migration: &str, id: &[Value], wants_stub: bool) -> Result<Lookup> {
        if wants_stub && !self.step.description.lookups.iter().any(|it| it == migration) {
            return Err(Error::row(format!(
                "to make a stub in `{migration}`, list it in `lookups`"
            )));
        }
        Ok(match self.row.session.lookup(migration, id)? {
            Lookup::Missing if wants_stub => match self.row.session.stub(migration, id)? {
                Stub::Created(destination) => Lookup::Found(destination),
                Stub::Skipped(_) | Stub::Impossible => Lookup::Missing,
            },
            other => other,
        })
    }
}

impl Host for RowHost<'_, '_> {
    fn call(&mut self, name: &str, arguments: Vec<Value>) -> Result<Value> {
        let instance = &self.step.instance;
        match name {
            "get" => {
                let [name] = first(arguments);
                return Ok(self.row.get(&Name::parse(&to_text(&name)?, instance.place())).clone());
            }
            "source" => return Ok(self.row.source()),
            "property" => return Ok(self.row.property().into()),
            "isStub" => return Ok((self.row.session.purpose() == Purpose::Stub).into()),
            "lookup" => {
                let find = |migration: &str, id: &[Value], stub| self.lookup(migration, id, stub);
                return instance.scripts.services.lookup(arguments, find);
            }
            "log" => self.row.session.message(Level::Informational, log_line(&arguments)),
            "stop" => self.halt = Some(Halt::Stop),
            "skip" => {
                self.halt = Some(Halt::Skip(Some(log_line(&arguments)).filter(|it| !it.is_empty())))
            }
            _ => return instance.scripts.services.call(name, arguments),
        }
        Ok(Value::Null)
    }
}
