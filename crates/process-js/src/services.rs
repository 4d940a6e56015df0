//! What every script can ask for, whether or not it is working on a row.

use std::collections::HashMap;
use std::sync::Arc;

use mig_core::{Error, Lookup, Registry, Result, Text, Value};
use mig_js::Limits;
use mig_php::{Function, Timezone, array, to_text};
use mig_sql::{Access, Connections};
use parking_lot::Mutex;

use crate::dom;
use crate::query::Querier;

type LookUp = Box<dyn Fn(&str, &[Value]) -> Result<Lookup> + Send + Sync>;

/// What scripts get from the project around them.
pub struct Surroundings {
    /// The limits of each sandbox.
    pub limits: Limits,
    /// The ids of the project's migrations.
    pub migrations: Vec<Text>,
    /// Looks a source id up in the committed id map of a migration, for sources and hooks.
    pub lookup: LookUp,
    /// Takes what sources and hooks log.
    pub warn: Arc<dyn Fn(&Error) + Send + Sync>,
}

impl Default for Surroundings {
    fn default() -> Self {
        let (limits, migrations) = Default::default();
        Self {
            limits,
            migrations,
            lookup: Box::new(|_, _| Ok(Lookup::Missing)),
            warn: Arc::new(|_| {}),
        }
    }
}

pub(crate) struct Services {
    pub surroundings: Surroundings,
    pub connections: Arc<Connections>,
    zone: Arc<Timezone>,
    queriers: Mutex<HashMap<Text, Querier>>,
}

/// The host of a script that only describes itself.
pub(crate) fn no_host(name: &str, _: Vec<Value>) -> Result<Value> {
    Err(Error::row(format!("`{name}` cannot be used before the rows are read")))
}

/// The first `N` arguments. Those that were left out are null.
pub(crate) fn first<const N: usize>(arguments: Vec<Value>) -> [Value; N] {
    let mut arguments = arguments.into_iter();
    std::array::from_fn(|_| arguments.next().unwrap_or_default())
}

pub(crate) fn log_line(parts: &[Value]) -> String {
    let shown = |part: &Value| if part.is_null() { "null".into() } else { part.to_string() };
    parts.iter().map(shown).collect::<Vec<_>>().join(" ")
}

impl Services {
    pub(crate) fn new(surroundings: Surroundings, registry: &Registry) -> Self {
        let (connections, zone) = (registry.service(), registry.service());
        Self { surroundings, connections, zone, queriers: Mutex::default() }
    }

    pub(crate) fn call(&self, name: &str, arguments: Vec<Value>) -> Result<Value> {
        match name {
            "dom" => dom::operate(arguments),
            "parseHtml" => dom::parse(arguments),
            "lookup" => self.lookup(arguments, |migration, id, wants_stub| {
                if wants_stub {
                    return Err(Error::row("only a process plugin can make a stub"));
                }
                (self.surroundings.lookup)(migration, id)
            }),
            "log" => {
                (self.surroundings.warn)(&Error::row(log_line(&arguments)));
                Ok(Value::Null)
            }
            "php" => {
                let [name, parameters] = first(arguments);
                let mut parameters = array::into_values(parameters).unwrap_or_default();
                let function =
                    Function::find(&to_text(&name)?).map_err(|it| Error::row(it.to_string()))?;
                function.check_arity(parameters.len()).map_err(|it| Error::row(it.message()))?;
                function.call(&mut parameters, &self.zone)
            }
            "query" => {
                let [connection, sql, parameters] = first(arguments);
                self.query(&to_text(&connection)?, &to_text(&sql)?, &parameters)
            }
            _ => Err(Error::row(format!("`{name}` cannot be used in this kind of plugin"))),
        }
    }

    /// Answers `lookup` with what `find` says, as `migration_lookup` would give it.
    pub(crate) fn lookup(
        &self,
        arguments: Vec<Value>,
        find: impl FnOnce(&str, &[Value], bool) -> Result<Lookup>,
    ) -> Result<Value> {
        let [migration, id, wants_stub] = first(arguments);
        let (migration, known) = (to_text(&migration)?, &self.surroundings.migrations);
        if !known.iter().any(|id| *id == *migration) {
            let error =
                Error::row(format!("there is no migration `{migration}` to look ids up in"));
            return Err(error.suggest(&migration, known.iter().map(Text::as_str)));
        }
        let id = array::into_values(id).unwrap_or_else(|single| vec![single]);
        if mig_process::is_blank_id(&id) {
            return Ok(Value::Null);
        }
        match find(&migration, &id, wants_stub == Value::Bool(true))? {
            Lookup::Found(destination) => mig_process::looked_up_id(destination),
            Lookup::NoDestination | Lookup::Missing => Ok(Value::Null),
        }
    }

    fn query(&self, connection: &str, sql: &str, parameters: &Value) -> Result<Value> {
        let mut queriers = self.queriers.lock();
        if !queriers.contains_key(connection) {
            let db = self.connections.get(connection)?.connect(Access::Read)?;
            queriers.insert(connection.into(), Querier::new(db));
        }
        let querier = queriers.get_mut(connection).expect("it was just opened");
        querier.all_rows(sql, parameters, self.surroundings.limits.memory)
    }
}
