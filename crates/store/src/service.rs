//! Stores behind a service, which gives the ids itself and which no transaction covers.
//!
//! The service may use the very database that holds the id map, so it is only ever called while no
//! transaction is open.

use mig_core::{Error, Result, Text, Value};
use mig_sql::Connection;

use crate::{Property, Role};

/// What a [`Store`](crate::Store) does in place of writing to [`Pending`](crate::Pending).
pub trait Service: Send + Sync {
    /// How many parcels may be on their way at once.
    fn jobs(&self) -> usize;

    /// Refuses an import of these properties that cannot work, before its first row.
    fn check(&self, properties: &[Property], warnings: &mut Vec<Error>) -> Result<()>;

    /// Gets a row ready to be sent, taking its values. The same row may come again after any
    /// failure, and must then not be added twice.
    fn pack(&self, db: &mut dyn Connection, row: Outgoing<'_>) -> Result<Parcel>;

    /// Deletes the rows that [`Store::delete`](crate::Store::delete) is about to be asked for, and
    /// leaves it to report those that could not be.
    fn delete_ahead(&self, db: &mut dyn Connection, ids: &[Value]) -> Result<()>;

    /// Deletes the rows that a run of `migration` added but did not live to record.
    fn delete_unrecorded(&self, db: &mut dyn Connection, migration: &str) -> Result<()>;
}

/// A processed row or stub.
pub struct Outgoing<'a> {
    /// The id of its migration.
    pub migration: &'a str,
    /// What tells it from that migration's other rows, in this run and in later ones.
    pub name: &'a str,
    /// The migration's properties.
    pub properties: &'a [Property],
    /// A value for each.
    pub values: &'a mut [Value],
    /// What it is saved as.
    pub role: Role<'a>,
}

/// A row that is ready to be sent.
pub struct Parcel {
    /// Parcels of one lane are sent one after the other.
    pub lane: Option<Text>,
    /// Sends it, on any thread.
    pub send: Box<dyn FnOnce() -> Result<Receipt> + Send>,
}

/// What to write in the transaction that records a row in the id map.
pub type Record = Box<dyn FnOnce(&mut dyn Connection) -> Result<()> + Send>;

/// A row that has arrived.
pub struct Receipt {
    /// The parts of its destination id.
    pub id: Vec<Value>,
    /// Whether it was there already, other than from an attempt that was never recorded.
    pub existed: bool,
    /// What the service has to remember of it.
    pub record: Record,
}
