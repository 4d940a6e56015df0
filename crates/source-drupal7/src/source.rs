//! What all the plugins share: the connection, the check of the module, and reading in batches.

use std::iter::repeat;
use std::sync::{Arc, mpsc};
use std::thread;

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
/// Each batch costs a round trip or two for every field, which outweighs that at a distance.
const MOST_DISTANT_ROWS: usize = 8192;
const ROWS_AHEAD: usize = 64;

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

/// The site that a plugin's options name.
pub(crate) struct Location {
    connections: Arc<Connections>,
    options: LocationOptions,
    config: Config,
}

#[derive(Deserialize)]
struct LocationOptions {
    key: Option<String>,
    prefix: Option<String>,
}

impl Location {
    pub(crate) fn new(build: &mut Build<'_>) -> Result<Self> {
        let (config, connections) = (build.config(), build.registry().service());
        Ok(Self { connections, options: build.options(&config)?, config })
    }

    pub(crate) fn open(&self) -> Result<(Database, Site)> {
        let database = match self.options.key.as_deref().unwrap_or("migrate") {
            "default" => self.connections.drivers.require(&self.connections.db),
            key => self.connections.get(key),
        };
        let open = |database| {
            Site::open(&database, self.options.prefix.as_deref()).map(|site| (database, site))
        };
        database.and_then(open).map_err(|error| error.at(self.config.place_of("key")))
    }
}

struct SiteSource<F> {
    location: Location,
    module: &'static str,
    key: Vec<Column>,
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
    build.accept(&build.config(), &["target", "ignore_map"]);
    Ok(Box::new(SiteSource { location: Location::new(build)?, module, key: key.into(), reading }))
}

impl<F: Fn(&mut Site) -> Result<Reading>> SiteSource<F> {
    fn reach(&self) -> Result<(Database, Site, Reading)> {
        let ((database, mut site), config) = (self.location.open()?, &self.location.config);
        let module = config.get("source_module").and_then(Config::as_str).unwrap_or(self.module);
        let reading = if site.has_module(module) {
            (self.reading)(&mut site)
        } else {
            Err(Error::fatal(format!("The module {module} is not enabled in the source site.")))
        };
        Ok((database, site, reading.map_err(|error| error.at(config.place_of("plugin")))?))
    }
}

impl<F: Fn(&mut Site) -> Result<Reading> + Send + Sync> Source for SiteSource<F> {
    fn key(&self) -> Vec<Column> {
        self.key.clone()
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        let (database, site, Reading { query, added, complete }) = self.reach()?;
        let high_water =
            self.location.config.get("high_water_property").and_then(|it| it.get("name"));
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
        let (send, receive) = mpsc::sync_channel(ROWS_AHEAD);
        // A driver cannot serve a second query from within the first.
        let read_ahead = move || {
            stream(&mut *database.connect(Access::Read)?, &prefix, &query, |row| {
                let row = row.iter_mut().map(Value::take).chain(repeat(Value::Null)).take(width);
                send.send(row.collect::<Vec<_>>()).map_err(|_| Error::stopped())
            })
        };
        let mut emit = |receive: mpsc::Receiver<Vec<Value>>| {
            let (most, growth) =
                if site.is_distant() { (MOST_DISTANT_ROWS, 32) } else { (MOST_ROWS, 4) };
            let mut rows = FEWEST_ROWS;
            loop {
                let mut values: Vec<_> = receive.iter().take(rows).flatten().collect();
                if values.is_empty() {
                    return Ok(());
                }
                complete(&mut site, &mut Batch { names: &names, values: &mut values })?;
                let bytes: usize = values.iter().map(Value::weight).sum();
                rows = (BATCH_BYTES * rows / bytes).clamp(1, most.min(rows * growth));
                for row in values.chunks_mut(width) {
                    out.row(out.emitted() + 1, row.iter_mut().map(Value::take))?;
                }
            }
        };
        let read = thread::scope(|scope| {
            let (reader, emitted) = (scope.spawn(read_ahead), emit(receive));
            emitted.and(reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        // A query that fails has not been read whole, so its error is never one row's.
        read.map_err(|error: Error| match error.kind() {
            ErrorKind::Stopped => error,
            _ => error.with_kind(ErrorKind::Fatal),
        })
    }
}
