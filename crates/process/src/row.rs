//! A row while it is being processed.

use std::sync::Arc;

use indexmap::IndexSet;
use mig_core::{Level, Lookup, Map, Result, Schema, Session, Stub, Text, Value};
use mig_php::array;

use crate::{Host, Name};

/// A pipeline's source names, resolved against one schema.
#[derive(Debug, Clone)]
pub struct Binding {
    pub(crate) schema: Arc<Schema>,
    /// The source's settings, which Drupal copies into each row under its fields.
    pub(crate) settings: Arc<Map>,
    /// The column for each of the pipeline's source names.
    pub(crate) columns: Vec<Option<usize>>,
    /// The columns [`Schema::REST`] and [`Schema::SKIP`].
    pub(crate) rest: Option<usize>,
    pub(crate) skip: Option<usize>,
}

/// Where source names are looked up.
#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    Columns(&'a Binding, &'a [Value]),
    /// An item of `sub_process`.
    Array(&'a Value),
}

impl<'a> Input<'a> {
    /// The top-level property `head`, which is name number `index` if the pipeline itself reads it.
    #[inline]
    pub(crate) fn get(self, head: &str, index: Option<usize>) -> Option<&'a Value> {
        match self {
            Self::Array(item) => array::get(item, head),
            Self::Columns(binding, values) => {
                let column = match index {
                    Some(index) => binding.columns[index],
                    None => binding.schema.index_of(head),
                };
                let in_rest = || array::get(&values[binding.rest?], head);
                column
                    .map(|column| &values[column])
                    .or_else(in_rest)
                    .or_else(|| binding.settings.get(head))
            }
        }
    }
}

/// What a plugin sees besides its value: the source, the destination so far, and the session.
pub struct Row<'a> {
    pub(crate) input: Input<'a>,
    pub(crate) properties: &'a IndexSet<Text>,
    pub(crate) output: &'a mut [Value],
    pub(crate) property: &'a str,
    /// The batch's id maps, entities and messages.
    pub session: &'a mut dyn Host,
}

impl Row<'_> {
    /// The value of a property. One that is missing is null.
    pub fn get(&self, name: &Name) -> &Value {
        self.find(name, None)
    }

    #[inline]
    pub(crate) fn find(&self, name: &Name, index: Option<usize>) -> &Value {
        let head = if name.in_destination {
            let slot = index.or_else(|| self.properties.get_index_of(&name.head));
            slot.map(|slot| &self.output[slot])
        } else {
            self.input.get(&name.head, index)
        };
        head.and_then(|head| array::get_path(head, &name.path)).unwrap_or(&Value::Null)
    }

    /// The destination property being made, as the migration spells it.
    pub fn property(&self) -> &str {
        self.property
    }

    /// The whole source row, with the source's settings, as an array.
    pub fn source(&self) -> Value {
        match self.input {
            Input::Array(item) => item.clone(),
            Input::Columns(binding, values) => {
                let mut row = Map::clone(&binding.settings);
                row.extend(binding.schema.to_map(values));
                row.into()
            }
        }
    }
}

/// A session with no destination: lookups miss, and messages are dropped.
pub struct Detached;

impl Host for Detached {}

impl Session for Detached {
    fn migration(&self) -> &str {
        ""
    }

    fn lookup(&mut self, _migration: &str, _source_id: &[Value]) -> Result<Lookup> {
        Ok(Lookup::Missing)
    }

    fn stub(&mut self, _migration: &str, _source_id: &[Value]) -> Result<Stub> {
        Ok(Stub::Impossible)
    }

    fn message(&mut self, _level: Level, _text: String) {}
}
