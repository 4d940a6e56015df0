//! Database lookup, which asks once for each batch.

use mig_core::{Batch, Error, ErrorKind, Result, Value};
use mig_kettle::db::{Connection, Link};
use mig_kettle::options::Var;
use mig_kettle::{Field, Kind, Opened, Operator, Out, Row, Site, Step, options};

use super::matcher::{Comparison, Found, KeyTerm, Matcher};
use crate::join::lookup::Fetched;

options! {
    pub struct DatabaseLookup {
        /// Connection
        connection: Connection = "connection",
        /// Schema
        schema: Var = "lookup/schema",
        /// Table
        table: Var = "lookup/table",
        /// Keys
        keys: Vec<KeyTerm> = "lookup/key",
        /// Columns to get
        values: Vec<Fetched> = "lookup/value",
        /// Order by
        order_by: Var = "lookup/orderby",
        /// Fail if several rows match
        needs_one: bool = "lookup/fail_on_multiple",
        /// Drop a row that matches nothing
        drops_missing: bool = "lookup/eat_row_on_failure",
        /// Cache
        caches: bool = "cache",
        /// Load the whole table, in which null matches null
        loads_all: bool = "cache_load_all",
    }
}

struct Lookup {
    link: Link,
    matcher: Matcher,
    kinds: Vec<Kind>,
    /// Nothing if a row that matches nothing is dropped.
    defaults: Option<Row>,
    needs_one: bool,
    /// What was found for the rows that are being dealt with.
    answers: std::vec::IntoIter<Found>,
}

impl Step for DatabaseLookup {
    fn open(&self, site: &Site) -> Result<Opened> {
        let link = site.link(&self.connection)?;
        let mut keys = self.keys.clone();
        let cached = keys
            .iter_mut()
            .filter(|key| self.caches && self.loads_all && key.comparison == Comparison::Equal);
        cached.for_each(|key| key.comparison = Comparison::EqualOrNull);
        let table = link.table(&self.schema, &self.table)?;
        let mut matcher = Matcher::new(
            site,
            &link,
            &table,
            &site.input,
            &keys,
            self.values.iter().map(|it| it.name.as_str()),
        )?;
        matcher.order_by = self.order_by.0.clone();
        let field = |(it, fetcher): (&Fetched, &mig_kettle::db::Fetcher)| {
            Field::new(&it.name, it.kind.or(fetcher.format.field.kind)).renamed(&it.rename)
        };
        let added: Vec<_> = self.values.iter().zip(&matcher.fetchers).map(field).collect();
        let defaults = (!self.drops_missing)
            .then(|| {
                self.values
                    .iter()
                    .zip(&added)
                    .map(|(it, field)| it.default(site, field.kind))
                    .collect()
            })
            .transpose()?;
        let kinds = added.iter().map(|field| field.kind).collect();
        Opened::new(
            site.input.with(added),
            Lookup {
                link,
                matcher,
                kinds,
                defaults,
                needs_one: self.needs_one,
                answers: Default::default(),
            },
        )
    }
}

impl Lookup {
    fn find(&self, rows: &[&[Value]]) -> Result<Vec<Found>> {
        self.link.ask(|session| self.matcher.find(&mut *session.db, rows))
    }
}

impl Operator for Lookup {
    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        let found = self
            .answers
            .next()
            .map_or_else(|| self.find(&[row]).map(|mut all| all.remove(0)), Ok)?;
        if self.needs_one && found.count > 1 {
            return Err(Error::row(format!(
                "{} rows of `{}` match",
                found.count, self.matcher.table.name
            )));
        }
        out.lines().input += u64::from(found.first.is_some());
        let Some(mut values) = found.first else {
            return self.defaults.as_ref().map_or(Ok(()), |defaults| {
                out.emit(row.drain(..).chain(defaults.iter().cloned()))
            });
        };
        for ((value, fetcher), kind) in
            values.iter_mut().zip(&self.matcher.fetchers).zip(&self.kinds)
        {
            fetcher.format.convert(value, *kind)?;
        }
        out.emit(row.drain(..).chain(values))
    }

    fn batch(&mut self, batch: Batch, out: &mut Out<'_>) -> Result<()> {
        // If some row is at fault, each is asked for by itself.
        let answers = self.find(&batch.rows().iter().map(|row| row.values).collect::<Vec<_>>());
        self.answers = answers
            .or_else(
                |error| if error.kind() == ErrorKind::Row { Ok(Vec::new()) } else { Err(error) },
            )?
            .into_iter();
        out.each_row(batch, |row, out| self.row(row, out))
    }
}
