//! The part of a plan that writes documents: a step that shapes them and deals them out, and a
//! destination for each lane. A key always takes the same lane, so of two with one key the later wins.

use std::sync::Arc;

use mig_core::{
    Batch, Column, Destination, Ending, Error, Failure, NodeId, Outputs, Plan, Result, Row, Rows,
    Schema, Step, Tally, Transform, Type, Value, Writer, Written,
};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Addressed, Changes, Shaper, Target};

/// What the batches of all lanes hold together, at each stage of their way.
const BYTES_IN_ALL: usize = 3 << 20;
/// The first batches are small, so that Solr starts at once.
const FIRST_BYTES: usize = 64 << 10;

/// How documents are written to a collection.
#[derive(Clone)]
pub struct Lanes {
    /// The collection.
    pub target: Arc<Target>,
    /// What to do to the fields.
    pub changes: Changes,
    /// How many requests are under way at once.
    pub count: usize,
    /// The most documents that wait for a request.
    pub most_rows: usize,
}

impl Lanes {
    /// Writes the documents of `input`, whose rows have the [`document_schema`](crate::document_schema).
    pub fn add_to(&self, plan: &mut Plan, input: NodeId) {
        let dealer = plan.step([input], self.clone());
        for lane in 0..self.count {
            plan.destination(dealer.output(lane), Poster(self.target.clone()));
        }
    }
}

#[derive(Default)]
struct Lane {
    batch: Option<Batch>,
    bytes: usize,
    limit: usize,
}

struct Dealer {
    settings: Lanes,
    shaper: Shaper,
    schema: Arc<Schema>,
    lanes: Vec<Lane>,
}

impl Step for Lanes {
    fn open(self: Box<Self>, _: &[Arc<Schema>]) -> Result<Box<dyn Transform>> {
        let columns =
            [("document", Type::Json), ("key", Type::Text(None)), ("shard", Type::BIGINT)];
        Ok(Box::new(Dealer {
            shaper: self.target.shaper(self.changes.clone()),
            schema: Schema::new(columns.map(|(name, ty)| Column::new(name, ty)).into()).into(),
            lanes: (0..self.count)
                .map(|_| Lane { limit: FIRST_BYTES, ..Lane::default() })
                .collect(),
            settings: *self,
        }))
    }
}

impl Dealer {
    /// The lane of a row and its values there, or why it is bad.
    fn prepare(&mut self, row: Row<'_>) -> Result<(usize, [Value; 3])> {
        let document = match (row.fault, &row.values[0]) {
            (None, Value::Json(document)) if document.starts_with('{') => document,
            (fault, _) => {
                return Err(fault
                    .cloned()
                    .unwrap_or_else(|| Error::row("it is not a JSON object")));
            }
        };
        let (shaped, target) = (self.shaper.shape(document)?, &self.settings.target);
        let shard = target.shard_for(&shaped)?;
        // Each shard has lanes of its own, as far as there are enough.
        let each = (self.lanes.len() / target.collection.shards.len()).max(1);
        let hash = xxh3_64(shaped.key.as_deref().unwrap_or_default().as_bytes()) as usize;
        let lane = shard.map_or(hash, |shard| shard * each + hash % each) % self.lanes.len();
        let shard = shard.map(|shard| shard as u64);
        Ok((lane, [Value::Json(shaped.document.into()), shaped.key.into(), shard.into()]))
    }

    fn as_it_came(&mut self, row: Row<'_>) -> [Value; 3] {
        let key = self.shaper.key_of(&row.values[0].to_string());
        [row.values[0].clone(), key.into(), Value::Null]
    }
}

impl Transform for Dealer {
    fn outputs(&self) -> Vec<Arc<Schema>> {
        vec![self.schema.clone(); self.lanes.len()]
    }

    fn push(&mut self, _: usize, batch: Batch, out: &mut dyn Outputs) -> Result<()> {
        for row in batch.rows().iter() {
            let (index, values, fault) = match self.prepare(row) {
                Ok((index, values)) => (index, values, None),
                Err(cause) => (0, self.as_it_came(row), Some(cause)),
            };
            let lane = &mut self.lanes[index];
            let rows = lane
                .batch
                .get_or_insert_with(|| Batch::new(self.schema.clone(), batch.origin().clone(), 0));
            lane.bytes +=
                rows.push(row.position.number, values).iter().map(Value::weight).sum::<usize>();
            rows.progress = batch.progress;
            if let Some(cause) = fault {
                rows.fault_last(cause);
            }
            if lane.bytes >= lane.limit || rows.len() >= self.settings.most_rows {
                (lane.bytes, lane.limit) =
                    (0, (lane.limit * 2).min(BYTES_IN_ALL / self.settings.count));
                lane.batch.take().map_or(Ok(()), |rows| out.send(index, rows))?;
            }
        }
        Ok(())
    }

    fn end(&mut self, _: usize, out: &mut dyn Outputs) -> Result<()> {
        let rest = self.lanes.iter_mut().map(|lane| lane.batch.take()).enumerate();
        rest.filter_map(|(index, rows)| Some((index, rows?)))
            .try_for_each(|(index, rows)| out.send(index, rows))
    }
}

struct Poster(Arc<Target>);

impl Destination for Poster {
    fn open(self: Box<Self>, _: &Arc<Schema>) -> Result<Box<dyn Writer>> {
        Ok(self)
    }
}

impl Writer for Poster {
    fn write(&mut self, rows: Rows<'_>) -> Result<Written> {
        let documents: Vec<_> = rows.iter().map(addressed).collect();
        self.0.add(&documents)?;
        // Solr does not say which of them were there already.
        Ok(Tally { created: rows.len() as u64, ..Tally::default() }.into())
    }

    fn reject(&mut self, row: Row<'_>, cause: Error) -> Result<Written> {
        Ok(Failure::new(row, row.values[1].as_str().map(String::from), cause).into())
    }

    fn finish(self: Box<Self>, _: Ending) -> Result<()> {
        Ok(())
    }
}

fn addressed(row: Row<'_>) -> Addressed<'_> {
    let [Value::Json(document), Value::Text(key), shard] = row.values else {
        unreachable!("the dealer gives each sound row a document and a key")
    };
    Addressed { document, key, shard: shard.as_int().map(|shard| shard as usize) }
}
