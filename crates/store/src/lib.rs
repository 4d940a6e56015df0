//! Drupal's destination plugins: how a processed row is saved and deleted. It knows nothing of id
//! maps.
//!
//! A store does not write at once. It leaves its rows in [`Pending`], which a whole batch shares
//! and flushes in a few bulk calls.
//!
//! ```
//! let mut registry = mig_core::Registry::default();
//! mig_store::register(&mut registry);
//! let names: Vec<_> = registry.names::<dyn mig_store::Store>().collect();
//! assert!(names.contains(&"entity:*") && names.contains(&"table"));
//! ```

mod claims;
mod entity;
mod export;
mod finder;
mod home;
mod ids;
mod inspect;
mod keyed;
mod keyed_table;
mod null;
mod pending;
mod plain_search;
mod remote;
mod service;
mod shape;
mod table;

use mig_core::{Column, Error, Place, PluginKind, Registry, Result, Text, Value};
use mig_sql::Connection;

pub use claims::{Claims, Notebook};
pub use entity::keys_of;
pub use finder::Finder;
pub use home::{EntityDestination, EntityHome, EntityOptions, Home, RowIs, View};
pub use ids::IdPool;
pub use inspect::{Difference, Expected, Inspector};
pub use keyed::Keyed;
pub use pending::{Deferred, Elsewhere, Existed, Pending, Ticket};
pub use service::{Outgoing, Parcel, Receipt, Record, Service};
pub use shape::Shape;

/// Adds the entity destinations, `table` and `null`.
pub fn register(registry: &mut Registry) {
    for family in ["entity", "entity_complete", "entity_reference_revisions", "entity_revision"] {
        registry.add(&format!("{family}:*"), home::build);
    }
    registry.add("null", null::build);
    registry.add("table", table::build);
}

/// A top-level destination property, which each processed row has a value for.
#[derive(Debug, Clone)]
pub struct Property {
    /// Its name.
    pub name: Text,
    /// Where the migration sets it.
    pub place: Place,
    /// Whether it may be only a step on the way: its name starts with `_`, or a later step reads it.
    pub scratch: bool,
    /// The keys that are set within it, as `value` in `body/value`. None if it is set as a whole.
    pub parts: Vec<Text>,
}

/// A destination plugin, configured but not yet connected.
pub trait Store: Send + Sync {
    /// Where its rows go, such as ``table `node` ``. It is stored, to notice a changed destination.
    fn identity(&self) -> String;

    /// The parts of a destination id. With none, nothing can be looked up or stubbed.
    fn id_columns(&self) -> Vec<Column>;

    /// How it is configured, if its rows are entities.
    fn entity_destination(&self) -> Option<&EntityDestination> {
        None
    }

    /// Whether several rows may be saved to one thing, which the first part of their ids names. It
    /// then belongs to all of them if it belongs to one.
    fn rows_share(&self) -> bool {
        false
    }

    /// Makes or checks its tables for rows of these properties. A transaction is open.
    fn open(
        &self,
        db: &mut dyn Connection,
        properties: &[Property],
        warnings: &mut Vec<Error>,
    ) -> Result<Box<dyn Saver>>;

    /// Opens it for reading back rows of these properties, without writing. None if it keeps none.
    fn inspect(
        &self,
        _db: &mut dyn Connection,
        _properties: &[Property],
    ) -> Result<Option<Box<dyn Inspector>>> {
        Err(Error::config(format!("rows cannot be read back from {}", self.identity())))
    }

    /// Deletes the rows with these ids, given part after part. Rows that have gone are no error.
    fn delete(&self, db: &mut dyn Connection, ids: &[Value]) -> Result<()>;

    /// The service that its rows are sent to, if they do not go to its [`Saver`].
    fn service(&self) -> Option<&dyn Service> {
        None
    }

    /// Its note of the rows that it adds, if they go [`Elsewhere`].
    fn claims(&self) -> Option<&Claims> {
        None
    }

    /// Those of its [claims](Store::claims) that it has rows for, as it would give their ids.
    fn held(&self, _db: &mut dyn Connection, _claimed: Vec<Vec<Value>>) -> Result<Vec<Vec<Value>>> {
        Ok(Vec::new())
    }

    /// Is told that the id map has committed the rows saved or deleted so far.
    fn committed(&self) {}

    /// Does the closing work of a run.
    fn finish(&self, _db: &mut dyn Connection) -> Result<()> {
        Ok(())
    }
}

impl PluginKind for dyn Store {
    const NAME: &str = "destination plugin";
}

/// An open [`Store`].
pub trait Saver: Send {
    /// Saves a row, taking its values.
    ///
    /// After a `Row` error nothing of the row is in `pending`, and no id is used up.
    fn save(
        &self,
        db: &mut dyn Connection,
        pending: &mut Pending,
        values: &mut [Value],
        role: Role<'_>,
    ) -> Result<Saved>;

    /// The indexes of the properties that [`Saver::foresee`] needs. None if it needs no call.
    fn foreseen(&self) -> Option<&[usize]> {
        None
    }

    /// Notes what saving a row will have to read, for [`Pending::fetch`] to get with the rest.
    fn foresee(
        &self,
        _db: &mut dyn Connection,
        _pending: &mut Pending,
        _values: &[Value],
        _previous: &[Value],
    ) -> Result<()> {
        Ok(())
    }

    /// Is told that `count` stubs will be saved, so that their ids can be reserved together.
    fn expect_stubs(
        &self,
        _db: &mut dyn Connection,
        _pending: &mut Pending,
        _count: usize,
    ) -> Result<()> {
        Ok(())
    }

    /// Whether rows take so long that the first transaction should have few.
    fn is_slow(&self) -> bool {
        false
    }
}

/// What a row is being saved as.
#[derive(Debug, Clone, Copy)]
pub enum Role<'a> {
    /// A source row, with the id that it got before, or an empty one.
    Row(&'a [Value]),
    /// A placeholder for a row that is still to come.
    Stub,
}

/// A row that is waiting in [`Pending`].
#[derive(Debug)]
pub struct Saved {
    /// The parts of its destination id.
    pub id: Vec<Value>,
    /// Finds out, after the flush, whether it was there already. None if it surely was not.
    pub ticket: Option<Ticket>,
}
