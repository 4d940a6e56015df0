//! What all the plugins share: the connection, the check of the module, and reading in batches.

use std::sync::Arc;

use mig_core::{
    Build, Column, Config, Emitter, Error, ErrorKind, Origin, Reader, Result, Schema, Source, Text,
    Type, Value,
};
use mig_sql::{Access, Connections, Database};
use serde::Deserialize;

use crate::batch::{Batch, Names};
use crate::site::stream;
use crate::{Query, Site};

/// A batch starts small, and then takes as many rows as make about this many bytes.
const BATCH_BYTES: usize = 4 << 20;
const FEWEST_ROWS: usize = 8;
/// MariaDB plans a longer `IN` list as a join, which is slower.
const MOST_ROWS: usize = 512;

type Complete = Box<dyn FnMut(&mut Site, &mut Batch<'_>) -> Result<()> + Send>;

/// How a plugin reads one site.
pub(crate) struct Reading {
    query: Query,
    added: Vec<Text>,
    complete: Complete,
}

impl From<Query> for Reading {
    fn from(query: Query) -> Self {
        Self::new(query, "", |_, _| Ok(()))
    }
}

impl Reading {
    /// The rows of `query`, to which `complete` adds the properties `added`, with spaces between.
    pub(crate) fn new(
        query: Query,
        added: &str,
        complete: impl FnMut(&mut Site, &mut Batch<'_>) -> Result<()> + Send + 'static,
    ) -> Self {
        let added = added.split_whitespace().map(Into::into).collect();
        Self { query, added, complete: Box::new(complete) }
    }

    /// Announces further properties.
    pub(crate) fn adding(mut self, names: impl IntoIterator<Item = Text>) -> Self {
        self.added.extend(names);
        self
    }
}

#[derive(Deserialize)]
struct SharedOptions {
    key: Option<String>,
    prefix: Option<String>,
    source_module: Option<String>,
}

struct SiteSource<F> {
    connections: Arc<Connections>,
    options: SharedOptions,
    module: &'static str,
    key: Vec<Column>,
    config: Config,
    reading: F,
}

pub(crate) fn integer(name: &str) -> Column {
    Column::new(name, Type::BIGINT).required()
}

pub(crate) fn string(name: &str) -> Column {
    Column::new(name, Type::Text(Some(255))).required()
}

/// A source whose rows have the id `key`, and which needs `module` to be on.
pub(crate) fn source(
    build: &mut Build<'_>,
    module: &'static str,
    key: impl Into<Vec<Column>>,
    reading: impl Fn(&mut Site) -> Result<Reading> + Send + Sync + 'static,
) -> Result<Box<dyn Source>> {
    let config = build.config();
    build.accept(&config, &["target", "ignore_map"]);
    let (options, connections) = (build.options(&config)?, build.registry().service());
    Ok(Box::new(SiteSource { connections, options, module, key: key.into(), config, reading }))
}

impl<F: Fn(&mut Site) -> Result<Reading>> SiteSource<F> {
    fn reach(&self) -> Result<(Database, Site, Reading)> {
        let at = |option: &'static str| move |error: Error| error.at(self.config.place_of(option));
        let SharedOptions { key, prefix, source_module } = &self.options;
        let database = match key.as_deref().unwrap_or("migrate") {
            "default" => self.connections.drivers.require(&self.connections.db),
            key => self.connections.get(key),
        };
        let database = database.map_err(at("key"))?;
        let mut site = Site::open(&database, prefix.as_deref()).map_err(at("key"))?;
        let module = source_module.as_deref().unwrap_or(self.module);
        if !site.has_module(module) {
            let message = format!("The module {module} is not enabled in the source site.");
            return Err(at("plugin")(Error::fatal(message)));
        }
        let reading = (self.reading)(&mut site).map_err(at("plugin"))?;
        Ok((database, site, reading))
    }
}

impl<F: Fn(&mut Site) -> Result<Reading> + Send + Sync> Source for SiteSource<F> {
    fn key(&self) -> Vec<Column> {
        self.key.clone()
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        let (database, site, Reading { query, added, complete }) = self.reach()?;
        let high_water = self.config.get("high_water_property").and_then(|it| it.get("name"));
        let query = query.sorted_by(high_water.and_then(Config::as_str).unwrap_or_default());
        // In the order of the id, new ids come out the same on every run.
        let query = self.key.iter().fold(query, |query, column| query.sorted_by(&column.name));
        let names = query.names().cloned().chain(added).collect();
        Ok(Box::new(SiteReader { database, site, query, names, complete }))
    }

    fn count(&self) -> Result<u64> {
        let (_, mut site, reading) = self.reach()?;
        site.count(&reading.query)
    }
}

struct SiteReader {
    database: Database,
    site: Site,
    query: Query,
    names: Names,
    complete: Complete,
}

impl Reader for SiteReader {
    fn schema(&self) -> Arc<Schema> {
        Schema::untyped(self.names.iter().cloned()).into()
    }

    fn read(self: Box<Self>, out: &mut Emitter<'_>) -> Result<()> {
        let Self { database, mut site, query, names, mut complete } = *self;
        out.start(Origin { name: database.to_string(), unit: "row" })?;
        let (prefix, width) = (Text::from(site.prefix()), names.len());
        // Hands the rows on, and says how many the next batch should have.
        let mut send = |values: &mut Vec<Value>| {
            complete(&mut site, &mut Batch { names: &names, values })?;
            let (rows, bytes) = (values.len() / width, values.iter().map(Value::weight).sum());
            for row in values.chunks_mut(width) {
                out.row(out.emitted() + 1, row.iter_mut().map(Value::take))?;
            }
            values.clear();
            Ok((BATCH_BYTES * rows / usize::max(bytes, 1)).clamp(1, MOST_ROWS.min(rows * 4)))
        };
        let (mut values, mut rows_wanted) = (Vec::new(), FEWEST_ROWS);
        let read = stream(&mut *database.connect(Access::Read)?, &prefix, &query, |row| {
            let end = values.len() + width;
            values.extend(row.iter_mut().map(Value::take));
            values.resize(end, Value::Null);
            if end >= rows_wanted * width {
                rows_wanted = send(&mut values)?;
            }
            Ok(())
        });
        let read = read.and_then(|()| if values.is_empty() { Ok(0) } else { send(&mut values) });
        // A query that fails has not been read whole, so its error is never one row's.
        read.map(drop).map_err(|error: Error| match error.kind() {
            ErrorKind::Stopped => error,
            _ => error.with_kind(ErrorKind::Fatal),
        })
    }
}
