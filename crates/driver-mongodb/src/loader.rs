//! One load, without transactions: rows first, then a checkpoint. What an interrupted run wrote
//! after its checkpoint is removed by its counted ids, or recognized when the same rows come again.

use std::time::Duration;

use mig_core::{Error, Result, Rows, Value, Written};
use mig_sql::{Closing, Load, Loader, Mode, RoundTrip, Table};
use mongodb::Database;
use mongodb::bson::oid::ObjectId;
use mongodb::bson::{self, Bson, doc};

use crate::collection::Collection;
use crate::index;
use crate::lease::{self, Lease};
use crate::server::{call, malformed};
use crate::shape::{Ids, Shape, after, positions};
use crate::target::{Checkpoint, Target};
use crate::write::{Replay, Writer};

/// More than any run writes between two commits.
const MOST_UNCOMMITTED: u32 = 1 << 28;

pub(crate) struct MongoLoader {
    load: Load,
    lease: Lease,
    checkpoint: Checkpoint,
    writer: Writer,
    /// The documents added since the last commit.
    added: i64,
    round_trip: RoundTrip,
}

impl MongoLoader {
    pub(crate) fn open(db: &Database, load: Load) -> Result<Self> {
        let target = Target { db, load: &load };
        let mut shape =
            Shape::new(&load.table, Ids::Columns(positions(&load.table, &target.id_columns())?))?;
        let key =
            if load.mode == Mode::Upsert { positions(&load.table, &load.key)? } else { Vec::new() };
        let (lease, stored) = Lease::take(db, &lease::name(target.name(), load.shard.as_ref()))?;
        let existing = Collection::find(db, target.name())?;
        target.check(existing.as_ref())?;
        let resumed = match Checkpoint::of(stored, &load.job()) {
            Some(checkpoint) => target.holder_of(&checkpoint)?.map(|name| (name, checkpoint)),
            None => None,
        };
        // Once swapped in, its rows are the old ones, which must stay until the new ones are in.
        let resumed = resumed
            .filter(|(name, _)| !(load.restart && load.mode.is_atomic() && name == target.name()));
        let is_resumed = resumed.is_some();
        let (collection, checkpoint) = resumed.map_or_else(|| target.start(existing), Ok)?;
        if load.mode == Mode::Upsert {
            target.index_key()?;
        }
        if let Some([_, next]) = checkpoint.counted {
            shape.ids = Ids::Counted(next);
        }
        let writer = Writer { db: db.clone(), collection, shape, replay: Replay::Over, key };
        let (added, round_trip) = Default::default();
        let mut loader = Self { load, lease, checkpoint, writer, added, round_trip };
        match is_resumed {
            true if loader.load.restart
                || (loader.checkpoint.state.is_none() && loader.owns_all()) =>
            {
                loader.restart()?
            }
            true => loader.rollback()?,
            false => {}
        }
        loader.save()?;
        Ok(loader)
    }

    fn target(&self) -> Target<'_> {
        Target { db: &self.writer.db, load: &self.load }
    }

    /// Whether every document of the collection is this load's.
    fn owns_all(&self) -> bool {
        (self.load.mode == Mode::Create || self.load.mode.is_atomic()) && self.load.shard.is_none()
    }

    fn save(&self) -> Result<()> {
        self.lease.save(bson::serialize_to_bson(&self.checkpoint).map_err(malformed)?)
    }

    fn delete_counted(&self, from: ObjectId, last_committed: ObjectId) -> Result<()> {
        self.writer
            .delete(doc! { "$gte": from, "$lt": after(last_committed, MOST_UNCOMMITTED) })
            .map(drop)
    }

    /// Removes all that this load has written. The checkpoint goes first, in case this is cut short.
    fn restart(&mut self) -> Result<()> {
        let Checkpoint { counted, state, .. } = &self.checkpoint;
        if self.load.mode == Mode::Append && counted.is_none() && state.is_some() {
            let message = format!(
                "the rows that an interrupted copy added to `{}` cannot be told from others",
                self.load.table.name
            );
            return Err(Error::config(message).with_hint("finish the copy with --mode upsert"));
        }
        (self.checkpoint.state, self.checkpoint.rows) = (None, 0);
        self.save()?;
        if self.owns_all() {
            call(self.target().documents(&self.writer.collection).delete_many(doc! {}))?;
        } else if let (Mode::Append, Some([first, next])) =
            (self.load.mode, self.checkpoint.counted)
        {
            self.delete_counted(first, next)?;
        } else {
            self.rollback()?;
        }
        Ok(())
    }

    fn publish(&self) -> Result<()> {
        let (target, written) = (self.target(), &self.writer.collection);
        let keeps_definition = self.load.mode == Mode::Truncate
            && Collection::find(target.db, target.name())?.is_some();
        if self.checkpoint.is_made && !keeps_definition {
            index::ensure(target.db, written, target.indexes(&self.checkpoint))?;
        }
        self.lease.check()?;
        if written != target.name() {
            let [from, to] =
                [written, target.name()].map(|name| format!("{}.{name}", target.db.name()));
            let command = doc! { "renameCollection": from, "to": to, "dropTarget": true };
            call(target.db.client().database("admin").run_command(command))?;
        }
        self.lease.sync()?;
        if self.load.fingerprint.is_empty() { self.lease.save(Bson::Null) } else { Ok(()) }
    }

    fn discard(&mut self) -> Result<()> {
        self.lease.check()?;
        let (target, written) = (self.target(), &self.writer.collection);
        let is_untouched = self.checkpoint.state.is_none() && !self.load.mode.is_atomic();
        if written != target.name() || (self.checkpoint.is_made && is_untouched) {
            call(target.documents(written).drop())?;
        } else if self.load.mode == Mode::Create && is_untouched {
            self.restart()?;
        } else if self.writer.replay != Replay::Over && self.load.mode == Mode::Append {
            // Some rows may have arrived, which the same command will have to recognize.
            return Ok(());
        }
        self.lease.save(Bson::Null)
    }
}

impl Loader for MongoLoader {
    fn table(&self) -> &Table {
        &self.load.table
    }

    fn is_resumable(&self) -> bool {
        true
    }

    fn saved(&self) -> Option<&str> {
        self.checkpoint.state.as_deref()
    }

    fn is_new(&self) -> bool {
        self.checkpoint.is_made && self.load.mode != Mode::Truncate
    }

    fn round_trip(&self) -> Option<Duration> {
        self.round_trip.if_distant()
    }

    fn write(&mut self, rows: Rows<'_>) -> Result<Written> {
        self.round_trip.time(|| self.lease.check())?;
        let written = self.writer.write(rows)?;
        self.added += written.tally.created as i64;
        Ok(written)
    }

    fn holds(&mut self, keys: &[Value]) -> Result<Vec<bool>> {
        let mut held = vec![false; keys.len() / self.writer.key.len()];
        self.writer.find(keys)?.into_iter().for_each(|(index, _)| held[index] = true);
        Ok(held)
    }

    fn delete(&mut self, keys: &[Value]) -> Result<u64> {
        self.lease.check()?;
        let ids: Vec<_> = self.writer.find(keys)?.into_iter().map(|(_, id)| id).collect();
        let deleted = self.writer.delete(doc! { "$in": ids })?;
        self.added -= deleted as i64;
        Ok(deleted)
    }

    fn commit(&mut self, state: &str) -> Result<()> {
        if let (Some([_, committed]), Ids::Counted(next)) =
            (&mut self.checkpoint.counted, &self.writer.shape.ids)
        {
            *committed = *next;
        }
        self.checkpoint.rows = (self.checkpoint.rows + std::mem::take(&mut self.added)).max(0);
        self.checkpoint.state = Some(state.into());
        self.save()?;
        // A crash loses rows and checkpoint together, but not what the caller has noted elsewhere.
        if self.load.fingerprint.is_empty() { self.lease.sync() } else { Ok(()) }
    }

    fn rollback(&mut self) -> Result<()> {
        self.added = 0;
        if let Some([_, committed]) = self.checkpoint.counted {
            self.lease.check()?;
            return self.delete_counted(committed, committed);
        }
        let is_unique =
            self.load.key_is_unique && self.target().id_columns() == self.load.table.primary_key;
        self.writer.replay =
            if is_unique && self.owns_all() { Replay::Overwrite } else { Replay::Compare };
        Ok(())
    }

    fn finish(mut self: Box<Self>, closing: Closing) -> Result<()> {
        match closing {
            Closing::Publish => self.publish(),
            Closing::Suspend if !self.load.fingerprint.is_empty() => self.lease.sync(),
            Closing::Suspend | Closing::Discard => self.discard(),
        }
    }
}
