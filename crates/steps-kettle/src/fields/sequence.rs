//! Steps that number rows.

use mig_core::{Batch, Result, Value};
use mig_kettle::db::{Connection, Link};
use mig_kettle::options::{IfGiven, Var};
use mig_kettle::{Field, Kind, Opened, Operator, Out, Row, Site, Step, options};

use super::Named;
use crate::db::keys::next_values;

options! {
    pub struct Sequence {
        /// Field
        name: String = "valuename" new "id",
        /// Count here
        _counts: bool = "use_counter" new "Y",
        /// Name of the counter
        counter: String = "counter_name",
        /// Start at
        start: i64 = "start_at" or "1",
        /// Step
        step: i64 = "increment_by" or "1",
        /// Start again after
        most: i64 = "max_value" or "999999999",
        /// Use a sequence of a database
        is_in_database: bool = "use_database",
        /// Connection
        connection: IfGiven<Connection> = "use_database?connection",
        /// Schema
        schema: Var = "schema",
        /// Sequence
        sequence: Var = "seqname",
    }

    pub struct ChangeSequence {
        /// Field
        name: String = "resultfieldName" new "number",
        /// Start at
        start: i64 = "start" or "1",
        /// Step
        step: i64 = "increment" or "1",
        /// Start again when these change
        fields: Vec<Named> = "fields/field",
    }
}

struct FromDatabase {
    link: Link,
    sequence: String,
    drawn: std::vec::IntoIter<i64>,
}

impl Operator for FromDatabase {
    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        out.emit(row.drain(..).chain([self.drawn.next().into()]))
    }

    fn batch(&mut self, batch: Batch, out: &mut Out<'_>) -> Result<()> {
        self.drawn =
            next_values(&mut self.link.session(), &self.sequence, batch.len())?.into_iter();
        out.each_row(batch, |row, out| self.row(row, out))
    }
}

impl Step for Sequence {
    fn writes(&self) -> bool {
        self.is_in_database
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let fields = site.input.with([Field::new(&self.name, Kind::Integer)]);
        if let Some(connection) = &self.connection.0 {
            let sequence = if self.schema.is_empty() {
                self.sequence.0.clone()
            } else {
                format!("{}.{}", &*self.schema, &*self.sequence)
            };
            return Opened::new(
                fields,
                FromDatabase { link: site.link(connection)?, sequence, drawn: Default::default() },
            );
        }
        let counter =
            site.run.counter(if self.counter.is_empty() { &self.name } else { &self.counter });
        let Self { start, step, most, .. } = *self;
        Opened::map(fields, move |row| {
            let mut next = counter.lock();
            let value = next.unwrap_or(start);
            let is_over = |it: &i64| {
                (step > 0 && most > start && *it > most) || (step < 0 && most < start && *it < most)
            };
            *next = value.checked_add(step).filter(|it| !is_over(it));
            row.push(value.into());
            Ok(())
        })
    }
}

impl Step for ChangeSequence {
    fn open(&self, site: &Site) -> Result<Opened> {
        let mut groups = crate::group::Neighbours::new(site.key(&site.input, &self.fields)?);
        let (start, step, mut value) = (self.start, self.step, self.start);
        Opened::map(site.input.with([Field::new(&self.name, Kind::Integer)]), move |row| {
            value = if groups.starts_group(row)? { start } else { value.saturating_add(step) };
            row.push(Value::Int(value));
            Ok(())
        })
    }
}
