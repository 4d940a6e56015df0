//! Processing rows without saving anything.

use std::sync::Arc;

use mig_core::{
    Destination, Ending, Error, ErrorKind, Failure, Level, Lookup, Map, Plan, Result, Row, Rows,
    Schema, Session, Stub, Text, Value, Writer, Written, conceal,
};
use mig_idmap::{IdHash, IdSet, MapHome};
use mig_process::{Binding, Entities, Halt, Host, NEW_ID, NoEntities, Passage};
use mig_store::Pending;

use crate::identify::{Identified, Identify, Key};
use crate::{MapReader, Migration, Migrations, Warn};

/// A source row and what an import would make of it.
#[derive(Debug, Clone)]
pub struct PreviewRow {
    /// Its id, as `--idlist` spells it.
    pub id: String,
    /// The source's fields.
    pub source: Map,
    /// What became of it.
    pub outcome: Outcome,
    /// What plugins such as `log` recorded.
    pub messages: Vec<String>,
    /// The value after each step, in order, if that was asked for.
    pub trace: Vec<Traced>,
}

/// See [`Passage`].
#[derive(Debug, Clone)]
pub struct Traced {
    /// The property that was being made.
    pub property: Text,
    /// The step's plugin.
    pub plugin: Text,
    /// The line that the step is written on.
    pub line: usize,
    /// Whether it is within `sub_process`.
    pub is_nested: bool,
    /// The value that it gave.
    pub value: Value,
}

/// Which rows a preview shows, and how much of each.
#[derive(Debug, Clone, Default)]
pub struct PreviewOptions {
    /// At most this many.
    pub limit: Option<u64>,
    /// Only those with these ids.
    pub only: Option<Vec<IdHash>>,
    /// Whether to fill [`PreviewRow::trace`].
    pub traces: bool,
}

/// What a pipeline made of a row.
#[derive(Debug, Clone)]
pub enum Outcome {
    /// These properties would be saved.
    Destination(Map),
    /// It would be skipped, for this reason.
    Skipped(String),
    /// It would fail.
    Error(Error),
}

type Show = Box<dyn FnMut(PreviewRow) -> Result<()> + Send>;

/// The plan that hands `show` the rows that `options` ask for. Lookups read `maps`.
pub fn preview_plan(
    migration: Arc<Migration>,
    others: Arc<dyn Migrations>,
    maps: MapHome,
    options: PreviewOptions,
    warn: Warn,
    show: Show,
) -> Plan {
    let PreviewOptions { limit, only, traces } = options;
    let mut plan = Plan::new(&*migration.id);
    let source = plan.source(migration.source.clone());
    let identified =
        plan.step([source], Identify { migration: migration.clone(), only, digests: false });
    plan.destination(identified, Preview { migration, others, maps, limit, traces, warn, show });
    plan
}

struct Preview {
    migration: Arc<Migration>,
    others: Arc<dyn Migrations>,
    maps: MapHome,
    limit: Option<u64>,
    traces: bool,
    warn: Warn,
    show: Show,
}

struct Previewer {
    session: DiscardingSession,
    schema: Schema,
    key: Key,
    binding: Binding,
    remaining: u64,
    show: Show,
}

/// Reads the real maps, and only pretends to add to them.
struct DiscardingSession {
    migration: Arc<Migration>,
    others: Arc<dyn Migrations>,
    maps: MapReader,
    /// What was read of the entities. It is never flushed.
    pending: Pending,
    shown: IdSet,
    trace: Option<Vec<Traced>>,
    messages: Vec<String>,
}

impl Destination for Preview {
    fn open(self: Box<Self>, schema: &Arc<Schema>) -> Result<Box<dyn Writer>> {
        let Self { migration, others, maps, limit, traces, warn, show } = *self;
        let schema = Identified::source_schema(schema);
        let maps = MapReader::new(maps);
        let binding = migration.bind(&schema, &warn);
        let key = Key::new(&migration, &schema)?;
        let (shown, messages) = Default::default();
        let session = DiscardingSession {
            migration,
            others,
            maps,
            pending: Pending::new(0),
            shown,
            trace: traces.then(Vec::new),
            messages,
        };
        Ok(Box::new(Previewer {
            session,
            schema,
            key,
            binding,
            remaining: limit.unwrap_or(u64::MAX),
            show,
        }))
    }
}

impl Previewer {
    fn show(&mut self, row: Row<'_>, outcome: Outcome, written: &mut Written) -> Result<()> {
        match &outcome {
            Outcome::Destination(_) => written.tally.unchanged += 1,
            Outcome::Skipped(_) => written.tally.skipped += 1,
            Outcome::Error(cause) => written.fail(Failure::new(row, None, cause.clone())),
        }
        self.remaining -= 1;
        let source = concealed(self.schema.to_map(row.values));
        let messages = std::mem::take(&mut self.session.messages);
        let trace = self.session.trace.as_mut().map(std::mem::take).unwrap_or_default();
        let id = conceal(self.key.text(row.values)).into();
        (self.show)(PreviewRow { id, source, outcome, messages, trace })
    }
}

fn concealed(mut fields: Map) -> Map {
    fields.values_mut().for_each(Value::conceal);
    fields
}

impl Writer for Previewer {
    fn write(&mut self, rows: Rows<'_>) -> Result<Written> {
        let migration = self.session.migration.clone();
        let looks_at_itself = migration.looks_up_itself();
        self.session.pending = Pending::new(0);
        let (mut written, mut values) = (Written::default(), Vec::new());
        for row in rows.iter().take(self.remaining.try_into().unwrap_or(usize::MAX)) {
            let Identified { values: source, hash, .. } = Identified::new(row);
            let outcome =
                match migration.process(&self.binding, source, &mut self.session, &mut values) {
                    Ok(()) | Err(Halt::Stop) => {
                        Outcome::Destination(concealed(migration.pipeline.to_map(&mut values)))
                    }
                    Err(Halt::Skip(why)) => Outcome::Skipped(
                        conceal(why.as_deref().unwrap_or("a step skipped the row")).into(),
                    ),
                    Err(Halt::Fail(cause)) if cause.kind() == ErrorKind::Row => {
                        Outcome::Error(cause)
                    }
                    Err(Halt::Fail(error)) => return Err(error),
                };
            if let (Some(hash), Outcome::Destination(_), true) = (hash, &outcome, looks_at_itself) {
                self.session.shown.insert(hash)?;
            }
            self.show(row, outcome, &mut written)?;
        }
        Ok(written)
    }

    fn reject(&mut self, row: Row<'_>, cause: Error) -> Result<Written> {
        let mut written = Written::default();
        self.show(row, Outcome::Error(cause), &mut written).map(|()| written)
    }

    fn is_full(&self) -> bool {
        self.remaining == 0
    }

    fn finish(self: Box<Self>, _: Ending) -> Result<()> {
        Ok(())
    }
}

impl Host for DiscardingSession {
    fn passed(&mut self, Passage { property, plugin, place, is_nested, value }: Passage<'_>) {
        let Some(trace) = &mut self.trace else { return };
        // An object, such as a document, is changed in place by later steps.
        let mut value =
            value.find_opaque().map_or_else(|| value.clone(), |_| value.to_string().into());
        value.conceal();
        trace.push(Traced {
            property: property.into(),
            plugin: plugin.into(),
            line: place.line(),
            is_nested,
            value,
        });
    }

    fn entities(&mut self) -> Result<Box<dyn Entities + '_>> {
        Ok(match self.maps.connection()? {
            Some(db) => self.migration.entities(&mut **db, &mut self.pending, false),
            None => Box::new(NoEntities),
        })
    }
}

impl Session for DiscardingSession {
    fn migration(&self) -> &str {
        &self.migration.id
    }

    fn lookup(&mut self, migration: &str, source_id: &[Value]) -> Result<Lookup> {
        let stored = self.maps.lookup(migration, source_id)?;
        let may_be_new = !matches!(stored, Lookup::Found(_)) && migration == self.migration.id;
        if may_be_new && self.shown.contains(IdHash::of(source_id)?)? {
            return Ok(Lookup::Found(vec![NEW_ID.into()]));
        }
        Ok(stored)
    }

    fn stub(&mut self, migration: &str, _: &[Value]) -> Result<Stub> {
        let target = self.others.get(migration).transpose();
        let target = target.map_err(|error| error.with_kind(ErrorKind::Row))?;
        Ok(match target.map_or(0, |target| target.store.id_columns().len()) {
            0 => Stub::Impossible,
            parts => Stub::Created(vec![NEW_ID.into(); parts]),
        })
    }

    fn message(&mut self, _: Level, text: String) {
        self.messages.push(conceal(text).into());
    }
}
