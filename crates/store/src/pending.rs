//! The rows of a batch that are not written yet, and the ids given to them.

use std::collections::VecDeque;
use std::sync::Arc;

use mig_core::{Result, Value};
use mig_sql::{Connection, TableName};

use crate::Shape;

/// A claim on knowing whether a merged row was there already.
#[derive(Debug, Clone, Copy)]
pub struct Ticket {
    group: usize,
    row: usize,
}

/// The answers to a flush's [`Ticket`]s.
#[derive(Debug)]
pub struct Existed(Vec<Vec<bool>>);

impl Existed {
    /// Whether the row was there before it was merged.
    pub fn get(&self, ticket: Ticket) -> bool {
        self.0[ticket.group][ticket.row]
    }
}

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

struct IdPool {
    table: TableName,
    reserved: VecDeque<i64>,
    /// The highest id given out or met in a row.
    highest: i64,
}

/// Unwritten rows of any number of stores, which share each table's ids in row order.
pub struct Pending {
    groups: Vec<Group>,
    pools: Vec<IdPool>,
    expected_rows: usize,
}

impl Pending {
    /// Starts empty. Ids are reserved `expected_rows` at a time.
    pub fn new(expected_rows: usize) -> Self {
        Self { groups: Vec::new(), pools: Vec::new(), expected_rows: expected_rows.max(1) }
    }

    fn pool(&mut self, table: &TableName) -> &mut IdPool {
        let index = self.pools.iter().position(|pool| pool.table == *table).unwrap_or_else(|| {
            self.pools.push(IdPool { table: table.clone(), reserved: VecDeque::new(), highest: 0 });
            self.pools.len() - 1
        });
        &mut self.pools[index]
    }

    /// The next id for column number `column` of a shape's table.
    pub fn next_id(
        &mut self,
        db: &mut dyn Connection,
        shape: &Shape,
        column: usize,
    ) -> Result<i64> {
        let count = self.expected_rows;
        let pool = self.pool(&shape.table.name);
        loop {
            match pool.reserved.pop_front() {
                Some(id) if id > pool.highest => {
                    pool.highest = id;
                    return Ok(id);
                }
                Some(_) => {}
                None => {
                    let key = shape.table.project([&shape.table.columns[column].name])?;
                    pool.reserved = db.reserve_ids(&key, count, pool.highest)?.into();
                }
            }
        }
    }

    /// Notes an id that a row brought with it, so that later ones come after it.
    pub fn note_id(&mut self, shape: &Shape, id: i64) {
        let pool = self.pool(&shape.table.name);
        pool.highest = pool.highest.max(id);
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
        Ticket { group, row: stubs.len() - 1 }
    }

    /// Writes everything, table after table in the order first used, so that a stub comes before
    /// the row that refers to it.
    pub fn flush(self, db: &mut dyn Connection) -> Result<Existed> {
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
