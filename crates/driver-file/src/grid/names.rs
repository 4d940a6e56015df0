//! The columns of a file in which each row names its own.

use std::sync::OnceLock;

use indexmap::IndexSet;
use mig_core::{Error, Result, Text};

use super::{Form, Visitor};
use crate::location::Location;

/// More than any database takes, and a sign that the names are data.
const MOST_COLUMNS: usize = 16_384;

/// The names in the order of their first use, once a walk has reached the end.
#[derive(Default)]
pub(super) struct Names(OnceLock<Vec<Text>>);

impl Names {
    pub fn get(&self) -> Option<Vec<Text>> {
        self.0.get().cloned()
    }

    pub fn walk(
        &self,
        location: &Location,
        visitor: &mut dyn Visitor,
        read: impl FnOnce(&mut NamedRows<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut rows = NamedRows {
            location,
            visitor,
            names: IndexSet::new(),
            last_rows: Vec::new(),
            next: 0,
            count: 0,
        };
        read(&mut rows)?;
        self.0.get_or_init(|| rows.names.into_iter().collect());
        Ok(())
    }
}

/// Turns names into columns on the way to a visitor.
pub(super) struct NamedRows<'a> {
    location: &'a Location,
    pub visitor: &'a mut dyn Visitor,
    names: IndexSet<Text>,
    /// For each column, the last row that had it.
    last_rows: Vec<u64>,
    /// The column that most likely comes next.
    next: usize,
    /// How many rows have ended.
    pub count: u64,
}

impl NamedRows<'_> {
    pub fn cell(&mut self, name: &str, content: Option<(&str, Form)>) -> Result<()> {
        let column = self.column(name)?;
        self.next = column + 1;
        if std::mem::replace(&mut self.last_rows[column], self.count) == self.count {
            self.visitor.fault(Error::row(format!("it has `{name}` twice")));
        } else if let Some((text, form)) = content {
            self.location.show(self.visitor, column, text, form);
        }
        Ok(())
    }

    fn column(&mut self, name: &str) -> Result<usize> {
        if self.names.get_index(self.next).is_some_and(|likely| likely == name) {
            return Ok(self.next);
        } else if let Some(known) = self.names.get_index_of(name) {
            return Ok(known);
        } else if self.names.len() == MOST_COLUMNS {
            let file = self.location.name();
            return Err(Error::fatal(format!("the rows of {file} have over {MOST_COLUMNS} names")));
        }
        self.last_rows.push(u64::MAX);
        Ok(self.names.insert_full(name.into()).0)
    }

    pub fn end(&mut self, number: u64) -> Result<()> {
        (self.next, self.count) = (0, self.count + 1);
        self.visitor.end(number)
    }
}
