use std::sync::Arc;

use mig_core::{Error, Map, Place, Result, Schema, Source, Text, Value};
use mig_process::{Binding, Entities, Halt, Host, Pipeline};
use mig_sql::Connection;
use mig_store::{EntityHome, Pending, Property, Store, View};

/// Takes the warnings that only show once the data is in sight.
pub type Warn = Arc<dyn Fn(&Error) + Send + Sync>;

/// How a migration tells that an imported row has changed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Changes {
    /// It does not: only `--update` processes such a row again.
    #[default]
    Ignored,
    /// By a digest of the row (`track_changes`).
    Tracked,
    /// By this property being above the highest value of the last import (`high_water_property`).
    HighWater(Text),
}

/// A migration, ready to run.
pub struct Migration {
    /// Its id.
    pub id: Text,
    /// Where its rows come from.
    pub source: Arc<dyn Source>,
    /// Where the source is configured.
    pub source_place: Place,
    /// The source's settings, which every row can be asked for.
    pub settings: Arc<Map>,
    /// How it notices changed rows.
    pub changes: Changes,
    /// What turns a source row into destination properties.
    pub pipeline: Pipeline,
    /// Where they go.
    pub store: Arc<dyn Store>,
    /// Where its steps find and make entities.
    pub home: Arc<dyn EntityHome>,
}

/// The migrations that lookups can name.
pub trait Migrations: Send + Sync {
    /// The migration with this id, or why it cannot run; `None` if there is none.
    fn get(&self, id: &str) -> Option<Result<Arc<Migration>>>;
}

impl Migration {
    /// Resolves the pipeline's names, warning of each that nothing in the source answers to.
    pub(crate) fn bind(&self, schema: &Schema, warn: &Warn) -> Binding {
        let names = self.pipeline.uses().names.iter().filter(|name| !name.in_destination);
        for name in names.filter(|name| !self.settings.contains_key(&name.head)) {
            if schema.index_of(&name.head).or(schema.index_of(Schema::REST)).is_none() {
                let warning =
                    Error::config(format!("the source has no `{}`, so this is null", name.head));
                warn(&warning.at(&name.place).suggest(&name.head, schema.names()));
            }
        }
        self.pipeline.bind(schema.clone().into(), self.settings.clone())
    }

    /// Runs the pipeline, and leaves in `output` only what a destination can hold.
    pub(crate) fn process(
        &self,
        binding: &Binding,
        source: &[Value],
        session: &mut dyn Host,
        output: &mut Vec<Value>,
    ) -> Result<(), Halt> {
        self.pipeline.run(binding, source, session, output)?;
        for (name, value) in self.pipeline.properties().zip(output) {
            let Some(object) = value.find_opaque() else { continue };
            if !self.is_scratch(name) {
                let error = Error::row(format!("{name}: {object} cannot be saved"))
                    .with_hint("end the pipeline with `plugin: dom` and `method: export`");
                return Err(error
                    .at(&self.pipeline.place_of(name).cloned().unwrap_or_default())
                    .into());
            }
            *value = Value::Null;
        }
        Ok(())
    }

    /// Whether its steps read its own id map.
    pub(crate) fn looks_up_itself(&self) -> bool {
        let uses = self.pipeline.uses();
        uses.looks_up_itself || uses.lookups.iter().any(|(id, _)| *id == self.id)
    }

    /// The entities, as a batch with these unwritten rows sees them.
    pub(crate) fn entities<'a>(
        &'a self,
        db: &'a mut dyn Connection,
        pending: &'a mut Pending,
        is_rehearsal: bool,
    ) -> Box<dyn Entities + 'a> {
        let destination = self.store.entity_destination();
        self.home.clone().entities(View { db, pending, destination, is_rehearsal })
    }

    fn is_scratch(&self, property: &str) -> bool {
        let mut names = self.pipeline.uses().names.iter();
        property.starts_with('_') || names.any(|read| read.in_destination && read.head == property)
    }

    /// The source column that `option` names.
    pub(crate) fn column(&self, schema: &Schema, name: &str, option: &str) -> Result<usize> {
        schema.index_of(name).ok_or_else(|| {
            let fields = schema.names().map(|name| format!("`{name}`")).collect::<Vec<_>>();
            Error::config(format!("`{option}` names `{name}`, which the source does not have"))
                .with_hint(format!("its fields are {}", fields.join(", ")))
                .suggest(name, schema.names())
                .at(&self.source_place)
        })
    }

    pub(crate) fn properties(&self) -> Vec<Property> {
        let property = |name: &str| Property {
            name: name.into(),
            place: self.pipeline.place_of(name).cloned().unwrap_or_default(),
            scratch: self.is_scratch(name),
            parts: self.pipeline.parts_of(name),
        };
        self.pipeline.properties().map(property).collect()
    }
}
