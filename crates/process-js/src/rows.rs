//! The rows of a script's `query` or `rows`.

use std::sync::Arc;

use mig_core::{Column, Emitter, Error, ErrorKind, Origin, Reader, Result, Schema, Source, Value};
use mig_php::array;
use mig_sql::Access;

use crate::instance::Instance;
use crate::prepare::open_schema;
use crate::query::{Querier, Query};
use crate::source::QueryText;

pub(crate) struct ScriptRows {
    pub instance: Arc<Instance>,
    pub key: Vec<Column>,
    pub query: Option<QueryText>,
}

impl Source for ScriptRows {
    fn key(&self) -> Vec<Column> {
        self.key.clone()
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        let instance = self.instance.clone();
        let Some(QueryText { connection, sql, parameters }) = &self.query else {
            let schema = open_schema(&Schema::default(), &self.key, &[], &instance);
            return Ok(Box::new(Generated { instance, schema }));
        };
        let database = instance.scripts.services.connections.get(connection);
        let at_script = |error: Error| error.at(instance.place());
        let mut querier = Querier::new(database.map_err(at_script)?.connect(Access::Read)?);
        let query = querier.prepare(sql, parameters).map_err(at_script)?;
        Ok(Box::new(Queried { querier, query }))
    }

    fn check(&self) -> Result<()> {
        let connections = &self.instance.scripts.services.connections;
        self.query.iter().try_for_each(|query| connections.get(&query.connection).map(drop))
    }
}

struct Queried {
    querier: Querier,
    query: Query,
}

impl Reader for Queried {
    fn schema(&self) -> Arc<Schema> {
        self.query.schema.clone()
    }

    fn read(mut self: Box<Self>, out: &mut Emitter<'_>) -> Result<()> {
        out.start(Origin { name: "the script's query".into(), unit: "row" })?;
        self.querier.db.query(&self.query.sql, &self.query.values, &mut |row| {
            out.row(out.emitted() + 1, row.iter_mut().map(Value::take))
        })
    }
}

struct Generated {
    instance: Arc<Instance>,
    schema: Arc<Schema>,
}

impl Reader for Generated {
    fn schema(&self) -> Arc<Schema> {
        self.schema.clone()
    }

    fn read(self: Box<Self>, out: &mut Emitter<'_>) -> Result<()> {
        let Self { instance, schema } = *self;
        out.start(Origin {
            name: instance.place().document.path.display().to_string(),
            unit: "row",
        })?;
        let mut worker = instance.worker()?;
        let mut host = |name: &str, arguments| instance.scripts.services.call(name, arguments);
        loop {
            let number = out.emitted() + 1;
            // A generator that has thrown gives no more rows, which must not pass for its end.
            let next = instance.call_in(&mut worker, "nextRow", &(number == 1).into(), &mut host);
            let next = next.map_err(|error| error.with_kind(ErrorKind::Fatal))?;
            match array::into_values(next).unwrap_or_default().pop() {
                None => return Ok(()),
                Some(Value::Map(mut fields)) => {
                    let take = |name| match name {
                        Schema::REST => Value::Map(std::mem::take(&mut fields)),
                        name => fields.shift_remove(name).unwrap_or_default(),
                    };
                    out.row(number, schema.names().map(take))?;
                }
                Some(other) => {
                    out.bad_row(number, [], Error::row(format!("{} is no object", other.brief())))?
                }
            }
        }
    }
}
