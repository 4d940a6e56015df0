//! The step that gives each source row its id, on a thread of its own.

use std::sync::Arc;

use foldhash::HashSet;
use mig_core::{Batch, Column, Error, Outputs, Result, Row, Schema, Step, Transform, Type, Value};
use mig_idmap::{IdHash, IdSet, REPEATED_ID};

use crate::Migration;

/// The columns that [`Identify`] appends.
const ADDED: [&str; 3] = ["mig:hash", "mig:content", "mig:repeated"];

/// Where a source's id is in its rows.
#[derive(Clone)]
pub(crate) struct Key {
    columns: Vec<(usize, Column)>,
}

impl Key {
    pub(crate) fn new(migration: &Migration, schema: &Schema) -> Result<Self> {
        let locate = |column: Column| Ok((migration.column(schema, &column.name, "ids")?, column));
        Ok(Self { columns: migration.source.key().into_iter().map(locate).collect::<Result<_>>()? })
    }

    pub(crate) fn parts<'a>(&self, values: &'a [Value]) -> impl Iterator<Item = &'a Value> + Clone {
        self.columns.iter().map(|(index, _)| &values[*index])
    }

    /// The id as `--idlist` spells it.
    pub(crate) fn text(&self, values: &[Value]) -> String {
        mig_idmap::id_text(self.parts(values))
    }

    /// The hash of a row's id, or why it has none that the map could hold.
    pub(crate) fn hash(&self, values: &[Value]) -> Result<IdHash> {
        // A JSON field that is missing reads as empty text.
        let blank = self.parts(values).all(|part| part.as_str() == Some(""));
        for (part, (_, column)) in self.parts(values).zip(&self.columns) {
            if blank || part.is_null() {
                return Err(Error::row(format!(
                    "the row has no value for its id `{}`",
                    column.name
                )));
            }
            let named = |error: Error| error.context(format_args!("the id `{}`", column.name));
            column.ty.fit(&mut part.clone()).map_err(named)?;
        }
        IdHash::of(self.parts(values))
    }
}

/// A row that has been through [`Identify`].
pub(crate) struct Identified<'a> {
    /// The source's own values.
    pub values: &'a [Value],
    /// None if the row has no usable id. It then has a fault.
    pub hash: Option<IdHash>,
    /// The row's digest, or empty.
    pub content: &'a str,
    /// Whether an earlier row had this id. It then has a fault.
    pub repeated: bool,
}

impl<'a> Identified<'a> {
    pub(crate) fn new(row: Row<'a>) -> Self {
        let (values, [hash, content, repeated]) =
            row.values.split_last_chunk().expect("Identify ran");
        let hash = match hash {
            Value::Bytes(bytes) => bytes.first_chunk().copied().map(IdHash),
            _ => None,
        };
        Self {
            values,
            hash,
            content: content.as_str().unwrap_or_default(),
            repeated: !repeated.is_null(),
        }
    }

    /// The source's own schema, from that of identified rows.
    pub(crate) fn source_schema(schema: &Schema) -> Schema {
        let mut schema = schema.clone();
        schema.columns.truncate(schema.columns.len() - ADDED.len());
        schema
    }
}

/// Hashes ids, marks rows that lack one or repeat one, and drops those outside `--idlist`.
pub(crate) struct Identify {
    pub migration: Arc<Migration>,
    pub only: Option<Vec<IdHash>>,
    /// Whether to make a digest of each row.
    pub digests: bool,
}

struct Identifier {
    key: Key,
    output: Arc<Schema>,
    only: Option<HashSet<IdHash>>,
    seen: IdSet,
    /// The settings that go into each digest, and then a row's own part.
    digest_input: Option<(Vec<u8>, usize)>,
}

impl Step for Identify {
    fn open(self: Box<Self>, inputs: &[Arc<Schema>]) -> Result<Box<dyn Transform>> {
        let mut output = Schema::clone(&inputs[0]);
        let key = Key::new(&self.migration, &output)?;
        output.columns.extend(ADDED.map(|name| Column::new(name, Type::Any)));
        let digest_input = self.digests.then(|| {
            // A row changes with the settings that its pipeline reads, and not with a new URL.
            let Migration { settings, pipeline, .. } = &*self.migration;
            let is_read = |key: &str| {
                key == "constants" || pipeline.uses().names.iter().any(|it| it.head == key)
            };
            let read = settings.iter().filter(|(key, _)| is_read(key)).map(|(_, it)| it.clone());
            let settings = IdHash::digest(&mig_php::serialize(&Value::List(read.collect()))).0;
            (settings.to_vec(), settings.len())
        });
        let only = self.only.map(HashSet::from_iter);
        Ok(Box::new(Identifier {
            key,
            output: output.into(),
            only,
            seen: IdSet::default(),
            digest_input,
        }))
    }
}

impl Identifier {
    fn digest(&mut self, values: &[Value]) -> Value {
        let Some((input, settings)) = &mut self.digest_input else { return Value::Null };
        input.truncate(*settings);
        for (name, value) in self.output.names().zip(values).filter(|(_, value)| !value.is_null()) {
            input.extend(name.bytes());
            mig_php::serialize_into(value, input);
        }
        IdHash::digest(input).to_text().into()
    }
}

impl Transform for Identifier {
    fn outputs(&self) -> Vec<Arc<Schema>> {
        vec![self.output.clone()]
    }

    fn push(&mut self, _: usize, mut batch: Batch, out: &mut dyn Outputs) -> Result<()> {
        let mut identified = batch.derive(self.output.clone());
        for index in 0..batch.len() {
            let Row { values, position, fault } = batch.row(index);
            let hash = self.key.hash(values);
            if self
                .only
                .as_ref()
                .is_some_and(|only| !hash.as_ref().is_ok_and(|it| only.contains(it)))
            {
                continue;
            }
            let repeated =
                hash.as_ref().map_or(Ok(false), |it| self.seen.insert(*it).map(|new| !new))?;
            let fault = if repeated {
                Some(Error::row(format!(
                    "{REPEATED_ID}: an earlier row has the id {}",
                    self.key.text(values)
                )))
            } else {
                fault.or(hash.as_ref().err()).cloned()
            };
            let hash = hash.ok().map_or(Value::Null, |hash| Value::Bytes(hash.0.to_vec()));
            let (number, added) =
                (position.number, [hash, self.digest(values), repeated.then_some(true).into()]);
            identified
                .push(number, batch.values_mut(index).iter_mut().map(Value::take).chain(added));
            if let Some(fault) = fault {
                identified.fault_last(fault);
            }
        }
        if identified.is_empty() { Ok(()) } else { out.send(0, identified) }
    }
}
