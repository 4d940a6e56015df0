//! The rows of a batch that are not written yet, and the ids given to them.

use std::any::Any;
use std::sync::Arc;

use mig_core::{Result, Value};
use mig_sql::{Connection, TableName};

use crate::{IdPool, Shape};

/// A claim on knowing whether a merged row was there already.
#[derive(Debug, Clone, Copy)]
pub enum Ticket {
    /// The flush will tell. A row that was there counts as updated.
    Merged {
        /// Which rows it was queued with.
        group: usize,
        /// Its place among them.
        row: usize,
    },
    /// It was there. As drush has it for entities, the row counts as created if the map had no id.
    Existed,
}

/// The answers to a flush's [`Ticket`]s.
#[derive(Debug)]
pub struct Existed(Vec<Vec<bool>>);

impl Existed {
    /// Whether the row was there before it was merged.
    pub fn get(&self, ticket: Ticket) -> bool {
        match ticket {
            Ticket::Merged { group, row } => self.0[group][row],
            Ticket::Existed => true,
        }
    }
}

/// What a store keeps for the length of a batch, in a form of its own.
pub trait Deferred: Any + Send {
    /// Reads all that was noted as wanted.
    fn fetch(&mut self, db: &mut dyn Connection) -> Result<()>;

    /// Writes what is unwritten.
    fn flush(self: Box<Self>, db: &mut dyn Connection) -> Result<()>;
}

/// How many inserted and merged values of each group someone has looked at.
#[derive(Default)]
pub(crate) struct Seen(Vec<[usize; 2]>);

/// A place for rows outside the database, which no transaction can undo.
pub trait Elsewhere: Send + Sync {
    /// Adds or writes over each row, and says which were there and not of this migration's making.
    /// Rows marked in `stubs` are only ever added. The same rows may come again after any failure.
    fn merge(&self, values: Vec<Value>, stubs: &[bool]) -> Result<Vec<bool>>;
}

enum Home {
    Table(Arc<Shape>),
    Elsewhere(Arc<dyn Elsewhere>),
}

struct Group {
    home: Home,
    inserts: Vec<Value>,
    merges: Vec<Value>,
    /// For each merge, whether it is a stub.
    stubs: Vec<bool>,
}

/// Unwritten rows of any number of stores, which share each table's ids in row order.
pub struct Pending {
    groups: Vec<Group>,
    pools: Vec<(TableName, IdPool)>,
    parts: Vec<Box<dyn Deferred>>,
    /// How many of the batch's rows will need an id.
    pub expected_rows: usize,
}

impl Pending {
    /// Starts empty. Ids are reserved `expected_rows` at a time.
    pub fn new(expected_rows: usize) -> Self {
        Self { groups: Vec::new(), pools: Vec::new(), parts: Vec::new(), expected_rows }
    }

    /// The batch's one `T`, which `make` starts.
    pub fn part<T: Deferred>(&mut self, make: impl FnOnce() -> T) -> &mut T {
        let index = self.parts.iter().position(|part| (&**part as &dyn Any).is::<T>());
        let part: &mut dyn Any = match index {
            Some(index) => &mut *self.parts[index],
            None => &mut **self.parts.push_mut(Box::new(make())),
        };
        part.downcast_mut().expect("it was chosen by its type")
    }

    /// Reads all that was noted as wanted.
    pub fn fetch(&mut self, db: &mut dyn Connection) -> Result<()> {
        self.parts.iter_mut().try_for_each(|part| part.fetch(db))
    }

    pub(crate) fn pool(&mut self, table: &TableName) -> &mut IdPool {
        match self.pools.iter().position(|(name, _)| name == table) {
            Some(index) => &mut self.pools[index].1,
            None => &mut self.pools.push_mut((table.clone(), IdPool::default())).1,
        }
    }

    /// The next id for column number `column` of a shape's table. A stub or a generated entity
    /// `is_side_row`, and not among the expected ones.
    pub fn next_id(
        &mut self,
        db: &mut dyn Connection,
        shape: &Shape,
        column: usize,
        is_side_row: bool,
    ) -> Result<i64> {
        let expected = if is_side_row { 0 } else { self.expected_rows };
        let key = || shape.table.project([&shape.table.columns[column].name]);
        self.pool(&shape.table.name).next(db, key, expected)
    }

    /// Notes an id that a row brought with it, so that later ones come after it.
    pub fn note_id(&mut self, shape: &Shape, id: i64) {
        self.pool(&shape.table.name).note(id);
    }

    /// Shows `each` the rows for a table that have been queued since it was last called with `seen`.
    pub(crate) fn catch_up(
        &self,
        table: &str,
        seen: &mut Seen,
        mut each: impl FnMut(&Shape, &[Value]),
    ) {
        seen.0.resize(self.groups.len(), [0; 2]);
        for (group, seen) in self.groups.iter().zip(&mut seen.0) {
            let Home::Table(shape) = &group.home else { continue };
            for (values, seen) in [&group.inserts, &group.merges].into_iter().zip(seen) {
                let rows = values[std::mem::replace(seen, values.len())..]
                    .chunks(shape.table.columns.len());
                rows.filter(|_| shape.table.name.name == table).for_each(|row| each(shape, row));
            }
        }
    }

    fn group(&mut self, shape: &Arc<Shape>) -> usize {
        let is_ours =
            |group: &Group| matches!(&group.home, Home::Table(it) if Arc::ptr_eq(it, shape));
        self.groups.iter().position(is_ours).unwrap_or_else(|| {
            let inserts = Vec::with_capacity(self.expected_rows * shape.table.columns.len());
            self.groups.push(Group {
                home: Home::Table(shape.clone()),
                inserts,
                merges: Vec::new(),
                stubs: Vec::new(),
            });
            self.groups.len() - 1
        })
    }

    /// Queues a row whose key is new.
    pub fn insert(&mut self, shape: &Arc<Shape>, row: Vec<Value>) {
        let group = self.group(shape);
        self.groups[group].inserts.extend(row);
    }

    /// Queues a row that is added or written over, as its key turns out to be new or not.
    /// A stub never writes over anything.
    pub fn merge(&mut self, shape: &Arc<Shape>, row: Vec<Value>, is_stub: bool) -> Ticket {
        let group = self.group(shape);
        self.merge_in(group, row, is_stub)
    }

    /// The same, for a row that goes to no table.
    pub fn merge_elsewhere(
        &mut self,
        place: &Arc<dyn Elsewhere>,
        row: Vec<Value>,
        is_stub: bool,
    ) -> Ticket {
        let is_ours =
            |group: &Group| matches!(&group.home, Home::Elsewhere(it) if Arc::ptr_eq(it, place));
        let group = self.groups.iter().position(is_ours).unwrap_or_else(|| {
            let (inserts, merges, stubs) = Default::default();
            self.groups.push(Group {
                home: Home::Elsewhere(place.clone()),
                inserts,
                merges,
                stubs,
            });
            self.groups.len() - 1
        });
        self.merge_in(group, row, is_stub)
    }

    fn merge_in(&mut self, group: usize, row: Vec<Value>, is_stub: bool) -> Ticket {
        let Group { merges, stubs, .. } = &mut self.groups[group];
        merges.extend(row);
        stubs.push(is_stub);
        Ticket::Merged { group, row: stubs.len() - 1 }
    }

    /// Writes everything, table after table in the order first used, so that a stub comes before
    /// the row that refers to it.
    pub fn flush(self, db: &mut dyn Connection) -> Result<Existed> {
        self.parts.into_iter().try_for_each(|part| part.flush(db))?;
        let flush_group = |Group { home, inserts, merges, stubs }| match home {
            Home::Table(shape) => {
                shape.insert(db, inserts)?;
                shape.merge(db, merges, &stubs)
            }
            Home::Elsewhere(place) => place.merge(merges, &stubs),
        };
        self.groups.into_iter().map(flush_group).collect::<Result<_>>().map(Existed)
    }
}
