//! A source whose rows go through a script's `prepareRow`.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mig_core::{
    Batch, Column, Emitter, ErrorKind, Field, Origin, Reader, Result, Row, Schema, Source, Text,
    Type, Value,
};
use mig_js::Host;
use mig_php::{array, to_text};

use crate::instance::Instance;
use crate::services::{first, log_line};

/// A slow hook hands over the rows that it has this often, so that an import can commit or stop.
const LONGEST_HOLD: Duration = Duration::from_secs(1);

pub(crate) struct Prepared {
    pub source: Box<dyn Source>,
    pub key: Vec<Column>,
    /// The fields that the script says it adds.
    pub added: Vec<Text>,
    pub hook: Arc<Instance>,
}

/// The columns of `base`, then those that an import must find by name, then room for any others.
pub(crate) fn open_schema(
    base: &Schema,
    key: &[Column],
    added: &[Text],
    script: &Instance,
) -> Arc<Schema> {
    let mut schema = Schema { loose_names: base.loose_names, ..Schema::untyped(base.names()) };
    let high_water =
        array::get_path(&script.options, &["high_water_property".into(), "name".into()]);
    let named = key.iter().map(|column| &column.name).chain(added).map(Text::as_str);
    for name in named.chain(high_water.and_then(Value::as_str)).chain([Schema::REST, Schema::SKIP])
    {
        if schema.index_of(name).is_none() {
            schema.columns.push(Column::new(name, Type::Any));
        }
    }
    schema.into()
}

impl Source for Prepared {
    fn key(&self) -> Vec<Column> {
        self.key.clone()
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        let reader = self.source.open()?;
        let schema = open_schema(&reader.schema(), &self.key, &self.added, &self.hook);
        Ok(Box::new(Preparer { reader, schema, hook: self.hook.clone() }))
    }

    fn check(&self) -> Result<()> {
        self.source.check()
    }

    fn fields(&self) -> Result<Vec<Field>> {
        let mut fields = self.source.fields()?;
        fields.retain(|field| !self.added.contains(&field.name));
        fields.extend(
            self.added.iter().map(|name| Field { name: name.clone(), label: name.clone() }),
        );
        Ok(fields)
    }

    fn count(&self) -> Result<u64> {
        self.source.count()
    }
}

struct Preparer {
    reader: Box<dyn Reader>,
    schema: Arc<Schema>,
    hook: Arc<Instance>,
}

impl Reader for Preparer {
    fn schema(&self) -> Arc<Schema> {
        self.schema.clone()
    }

    fn read(self: Box<Self>, out: &mut Emitter<'_>) -> Result<()> {
        let Self { reader, schema, hook } = *self;
        let [rest, skip] =
            [Schema::REST, Schema::SKIP].map(|it| schema.index_of(it).expect("it was added"));
        let mut host = RowHost { hook: &hook, schema: &schema, rest, skip, values: Vec::new() };
        let (progress, mut origin) = (Rc::new(Cell::new(None)), Origin::default());
        let shared = progress.clone();
        out.estimate_with(move || shared.get());
        let mut prepare_all = |batch: Batch| {
            if origin != **batch.origin() {
                origin = Origin::clone(batch.origin());
                out.start(origin.clone())?;
            }
            progress.set(batch.progress);
            let mut since = Instant::now();
            batch.rows().iter().try_for_each(|row| {
                if since.elapsed() > LONGEST_HOLD {
                    out.flush()?;
                    since = Instant::now();
                }
                host.prepare(row, out)
            })
        };
        let mut unprepared = Emitter::new(reader.schema(), &mut prepare_all);
        reader.read(&mut unprepared)?;
        unprepared.flush()
    }
}

struct RowHost<'a> {
    hook: &'a Instance,
    schema: &'a Schema,
    rest: usize,
    skip: usize,
    values: Vec<Value>,
}

impl RowHost<'_> {
    fn prepare(&mut self, row: Row<'_>, out: &mut Emitter<'_>) -> Result<()> {
        self.values.extend_from_slice(row.values);
        self.values.resize(self.schema.columns.len(), Value::Null);
        let mut fault = row.fault.cloned();
        if fault.is_none() && self.values[self.skip].is_null() {
            match self.hook.call("prepare", &Value::Null, self) {
                Err(error) if error.kind() != ErrorKind::Row => return Err(error),
                prepared => fault = prepared.err(),
            }
        }
        let (number, values) = (row.position.number, self.values.drain(..));
        match fault {
            Some(cause) => out.bad_row(number, values, cause),
            None => out.row(number, values),
        }
    }

    /// The column that holds the property `name`, and the keys that lead to it from there.
    fn locate(&self, name: &Value) -> Result<(usize, Vec<Text>)> {
        let mut path: Vec<_> = to_text(name)?.split('/').map(Text::from).collect();
        let Some(column) = self.schema.index_of(&path[0]) else { return Ok((self.rest, path)) };
        Ok((column, path.split_off(1)))
    }
}

impl Host for RowHost<'_> {
    fn call(&mut self, name: &str, arguments: Vec<Value>) -> Result<Value> {
        match name {
            "get" => {
                let [name] = first(arguments);
                let (column, path) = self.locate(&name)?;
                let setting =
                    || array::get_path(&self.hook.options, &path).filter(|_| column == self.rest);
                return Ok(array::get_path(&self.values[column], &path)
                    .or_else(setting)
                    .cloned()
                    .into());
            }
            "set" => {
                let [name, value] = first(arguments);
                let (column, path) = self.locate(&name)?;
                array::set_path(&mut self.values[column], &path, value);
            }
            "source" => {
                let mut all = array::into_map(self.hook.options.clone());
                all.extend(self.schema.to_map(&self.values));
                return Ok(all.into());
            }
            "skip" => self.values[self.skip] = log_line(&arguments).into(),
            _ => return self.hook.scripts.services.call(name, arguments),
        }
        Ok(Value::Null)
    }
}
