//! Writing one table of an [`Endpoint`](crate::Endpoint).

use std::sync::Arc;
use std::time::Duration;

use mig_core::{Error, Result, Rows, Text, Value, Written};

use crate::{Table, TableName};

/// What becomes of the rows that a table already has. Every mode makes a table that is missing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    /// There must be none, apart from those of this same interrupted load.
    #[default]
    Create,
    /// They stay.
    Append,
    /// They give way to the new rows, all at once. The table keeps its definition.
    Truncate,
    /// The table gives way to a new one, all at once.
    Replace,
    /// Those with the key of a new row take its values, and keep their other columns.
    Upsert,
}

impl Mode {
    /// Whether the old rows must stay until all new ones are in.
    pub fn is_atomic(self) -> bool {
        matches!(self, Self::Truncate | Self::Replace)
    }
}

/// A request to write one table.
#[derive(Debug, Clone, Default)]
pub struct Load {
    /// The table to make if need be, keys and indexes included. The rows have its columns.
    pub table: Table,
    /// What becomes of the rows that are there.
    pub mode: Mode,
    /// The columns that identify a row, if any are known. `Upsert` has at least one.
    pub key: Vec<Text>,
    /// Whether the source guarantees that no primary key comes twice.
    pub key_is_unique: bool,
    /// 32 hexadecimal digits that stand for the command. Only its own checkpoint is resumed.
    /// If empty, no checkpoint is kept, and each commit must outlive a crash of the server.
    pub fingerprint: String,
    /// Discard what an interrupted load with this fingerprint wrote. If those rows cannot be told
    /// from others, as after `Append`, the load is refused.
    pub restart: bool,
    /// When a whole database is copied, all of its tables. Foreign keys among them wait for
    /// [`Endpoint::link`](crate::Endpoint::link).
    pub companions: Arc<[TableName]>,
    /// Write beside other processes, to where the same load without this would write.
    pub shard: Option<Portion>,
}

/// One shard of a load that was opened, committed with no rows and suspended. It has a lock and a
/// checkpoint of its own, refuses no rows that are there, and always ends with `Closing::Suspend`.
#[derive(Debug, Clone)]
pub struct Portion {
    /// Which shard, from 0.
    pub index: u32,
    /// The `state` of that commit. A shard's checkpoint from under another state does not count.
    pub plan: String,
}

impl Load {
    /// What a checkpoint must be of: the command, and for a shard its plan.
    pub fn job(&self) -> String {
        self.fingerprint.clone() + self.shard.as_ref().map_or("", |shard| &shard.plan)
    }
}

/// One table, locked and open for writing. The caller calls `begin`, `write` any number of times,
/// then `commit` or `rollback`, again and again, and `finish` at the end.
///
/// After a crash, rows written since the last commit must be gone, or be written over when the
/// same rows come again.
pub trait Loader: Send {
    /// The target's own column for each column of the load, in the load's order. Values are fitted
    /// to these. A `generated` one is given values too, and the loader leaves them out.
    fn table(&self) -> &Table;

    /// Whether a commit outlives a crash. If not, there is only one, after the last row.
    fn is_resumable(&self) -> bool;

    /// The `state` of the last commit of an interrupted load with this fingerprint, if the target
    /// still holds its rows. They are kept, and the new ones follow them.
    fn saved(&self) -> Option<&str> {
        None
    }

    /// Whether this load made the table, perhaps in an earlier run.
    fn is_new(&self) -> bool {
        false
    }

    /// How long an answer takes at least, if the store is distant and each write waits for one.
    fn round_trip(&self) -> Option<Duration> {
        None
    }

    /// Another loader for the same table, with a connection and a checkpoint of its own, where the
    /// store gains from that. `part` counts from 1. Every part finishes before this loader does.
    fn part(&mut self, _part: u32) -> Result<Option<Box<dyn Loader>>> {
        Ok(None)
    }

    /// Starts a transaction.
    fn begin(&mut self) -> Result<()> {
        Ok(())
    }

    /// Writes fitted rows, as [`Writer::write`](mig_core::Writer::write) does. An upsert counts
    /// them as created, updated or unchanged; of two with one key, the later wins.
    fn write(&mut self, rows: Rows<'_>) -> Result<Written>;

    /// For `Upsert`: whether there is a row with exactly each key. Keys are fitted, and given part
    /// after part in the order of [`Load::key`].
    fn holds(&mut self, _keys: &[Value]) -> Result<Vec<bool>> {
        Err(Error::config("this kind of store cannot find rows by key"))
    }

    /// For `Upsert`: deletes the rows with these keys, and returns how many there were.
    fn delete(&mut self, _keys: &[Value]) -> Result<u64> {
        Err(Error::config("this kind of store cannot delete rows by key"))
    }

    /// Makes the rows durable together with `state`, a line of JSON that says where to go on.
    fn commit(&mut self, state: &str) -> Result<()>;

    /// Undoes what can be undone since the last commit.
    fn rollback(&mut self) -> Result<()> {
        Ok(())
    }

    /// Does the closing work. No transaction is open.
    fn finish(self: Box<Self>, closing: Closing) -> Result<()>;
}

/// How a load ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Closing {
    /// All rows are committed: put them in place and build the keys. Where the store has many
    /// tables the checkpoint stays until [`Endpoint::forget`](crate::Endpoint::forget), so a later
    /// run may resume, write nothing and close again.
    Publish,
    /// The same command may go on later: keep what was committed, through a crash of the server too.
    Suspend,
    /// It will not: remove what was kept aside and the checkpoint, and leave the old rows. This
    /// ends a failed `Truncate` or `Replace`, any load that failed before its first commit, and one
    /// that made a SQL table from a wrong guess.
    Discard,
}
