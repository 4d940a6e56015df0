//! Finds, reads and makes entities in plain tables.

use std::sync::Arc;

use foldhash::HashMap;
use mig_core::{Error, Map, Result, Text, Value};
use mig_php::{array, to_text};
use mig_process::{Entities, FieldOf, Search};
use mig_sql::{Connection, Table};

use crate::entity::keys_of;
use crate::pending::Seen;
use crate::{Deferred, Finder, Keyed, Shape, View};

/// What a batch knows of the tables.
#[derive(Default)]
struct Known {
    tables: HashMap<Text, Option<Arc<Table>>>,
    finders: Vec<(Finder, Seen)>,
    columns: Vec<Column>,
    shapes: Vec<Arc<Shape>>,
}

/// The values of one column, by id. An id with no row has none.
struct Column {
    of: (Text, Text),
    select: Keyed,
    wanted: Vec<i64>,
    values: HashMap<i64, Option<Value>>,
    seen: Seen,
}

impl Column {
    fn fetch(&mut self, db: &mut dyn Connection) -> Result<()> {
        self.wanted.retain(|id| !self.values.contains_key(id));
        self.values.extend(self.wanted.iter().map(|id| (*id, None)));
        self.select.each(db, self.wanted.drain(..).map(Value::Int).collect(), &mut |row| {
            self.values.insert(mig_php::to_int(&row[0]), Some(row[1].take()));
            Ok(())
        })
    }
}

impl Deferred for Known {
    fn fetch(&mut self, db: &mut dyn Connection) -> Result<()> {
        self.finders.iter_mut().try_for_each(|(finder, _)| finder.fetch(db))?;
        self.columns.iter_mut().try_for_each(|column| column.fetch(db))
    }

    fn flush(self: Box<Self>, _: &mut dyn Connection) -> Result<()> {
        Ok(())
    }
}

pub(crate) struct PlainEntities<'a>(pub View<'a>);

impl PlainEntities<'_> {
    fn known(&mut self) -> &mut Known {
        self.0.pending.part(Known::default)
    }

    fn table(&mut self, name: &str) -> Result<Option<Arc<Table>>> {
        if !self.known().tables.contains_key(name) {
            let table = self.0.db.columns_of(&name.into())?.map(Arc::new);
            self.known().tables.insert(name.into(), table);
        }
        Ok(self.known().tables[name].clone())
    }

    /// Selects the id and one column, or null if the table lacks that.
    fn select(&self, table: &Table, column: &str) -> Keyed {
        let (dialect, (id, _)) = (self.0.db.dialect(), keys_of(&table.name.name));
        let column = table.column(column).map_or("NULL".into(), |it| dialect.quote(&it.name));
        let (id, table) = (dialect.quote(id), dialect.table(&table.name));
        Keyed::new(format!("SELECT {id}, {column} FROM {table}"), id)
    }

    fn finder(&mut self, search: &Search, field: &str) -> Result<Finder> {
        let Some(table) = self.table(&search.entity_type)? else {
            return Ok(Finder::empty(search.clone()));
        };
        let (dialect, mut select) = (self.0.db.dialect(), self.select(&table, field));
        for (key, values) in search.within.iter().filter(|(_, values)| !values.is_empty()) {
            select = select.and(
                dialect,
                &table.require(key)?.name,
                values.iter().cloned().map(Value::from),
            );
        }
        Ok(Finder::new(search.clone(), dialect, select, table.require(field)?))
    }
}

fn cell<'a>(shape: &Shape, row: &'a [Value], name: &str) -> Option<&'a Value> {
    shape.table.names().position(|it| it.eq_ignore_ascii_case(name)).map(|at| &row[at])
}

impl Entities for PlainEntities<'_> {
    fn find(&mut self, search: &Search, value: &str) -> Result<Vec<(Text, Text)>> {
        let field =
            if search.field.is_empty() { keys_of(&search.entity_type).0 } else { &search.field };
        let known = self.known().finders.iter().position(|(it, _)| it.search == *search);
        let (mut finder, mut seen) = match known {
            Some(at) => self.known().finders.swap_remove(at),
            None => (self.finder(search, field)?, Seen::default()),
        };
        self.0.pending.catch_up(&search.entity_type, &mut seen, |shape, row| {
            let is_within = search.within.as_ref().is_none_or(|(key, values)| {
                values.is_empty()
                    || cell(shape, row, key)
                        .is_none_or(|it| values.contains(&it.to_string().into()))
            });
            if let (Some(id), Some(value)) = (row[0].as_int(), cell(shape, row, field)) {
                finder
                    .replace(id, (is_within && !value.is_null()).then(|| value.to_string().into()));
            }
        });
        let found = finder.find(if self.0.is_rehearsal { None } else { Some(self.0.db) }, value);
        self.known().finders.push((finder, seen));
        Ok(found?.into_iter().map(|(id, value)| (id.to_string().into(), value)).collect())
    }

    fn field(
        &mut self,
        FieldOf { entity_type, field, .. }: &FieldOf,
        id: &str,
    ) -> Result<Option<Vec<Value>>> {
        let (Ok(id), Some(table)) = (id.parse(), self.table(entity_type)?) else { return Ok(None) };
        let of = (entity_type.clone(), field.clone());
        let mut column = match self.known().columns.iter().position(|it| it.of == of) {
            Some(at) => self.known().columns.swap_remove(at),
            None => {
                let (wanted, values, seen) = Default::default();
                Column { of, select: self.select(&table, field), wanted, values, seen }
            }
        };
        self.0.pending.catch_up(entity_type, &mut column.seen, |shape, row| {
            let value = cell(shape, row, field).cloned().unwrap_or_default();
            column.values.extend(row[0].as_int().map(|id| (id, Some(value))));
        });
        column.wanted.push(id);
        if !self.0.is_rehearsal {
            column.fetch(self.0.db)?;
        }
        let value = column.values.get(&id).cloned().flatten();
        self.known().columns.push(column);
        value.map(items).transpose()
    }

    fn create(&mut self, entity_type: &str, values: Map) -> Result<Text> {
        let (id, _) = keys_of(entity_type);
        let table = self
            .table(entity_type)?
            .ok_or_else(|| Error::fatal(format!("there is no table `{entity_type}`")))?;
        let table = table.project(std::iter::once(id).chain(values.keys().map(Text::as_str)))?;
        let shapes = &mut self.known().shapes;
        let shape = shapes.iter().find(|it| it.table == table).cloned().unwrap_or_else(|| {
            let overwritten = vec![true; table.columns.len()];
            shapes.push_mut(Arc::new(Shape { table, keys: 1, overwritten })).clone()
        });
        let mut row: Vec<_> = std::iter::once(Value::Null).chain(values.into_values()).collect();
        self.0.db.dialect().fit_row(&mut row, &shape.table.columns)?;
        let id = self.0.pending.next_id(self.0.db, &shape, 0, true)?;
        row[0] = id.into();
        self.0.pending.insert(&shape, row);
        Ok(id.to_string().into())
    }

    fn expect(&mut self, entity_type: &str, count: usize) -> Result<()> {
        self.0.pending.pool(&entity_type.into()).side_rows += count;
        Ok(())
    }
}

/// A cell as the items of a field. A structured one was stored as JSON.
fn items(cell: Value) -> Result<Vec<Value>> {
    let parsed = cell
        .as_str()
        .filter(|it| it.starts_with(['[', '{']))
        .and_then(|it| serde_json::from_str(it).ok());
    let item = |item: Value| match array::is_array(&item) {
        true => Ok(item),
        false => Ok(Map::from_iter([("value".into(), (*to_text(&item)?).into())]).into()),
    };
    match parsed.unwrap_or(cell) {
        Value::Null => Ok(Vec::new()),
        Value::List(items) => items.into_iter().map(item).collect(),
        single => Ok(vec![item(single)?]),
    }
}
