use mig_core::{Error, Result, Value};
use mig_kettle::options::{FieldName, Var};
use mig_kettle::{Fields, Key, Kind, Opened, Operator, Out, Row, Site, Step, options};
use mig_spill::RowMap;

use super::Neighbours;

options! {
    pub struct Compared {
        /// Field
        name: FieldName = "name",
        /// Ignore case
        ignores_case: bool = "case_insensitive",
    }

    pub struct UniqueByHash {
        /// Fields to compare, if not all
        fields: Vec<Compared> = "fields/field",
        /// Send repeats down the error hop
        rejects: bool = "reject_duplicate_row",
        /// Error description
        description: Var = "error_description" or "the row is a duplicate",
    }

    pub struct Unique {
        /// Repeats
        repeats: UniqueByHash = "",
        /// Count the rows
        counts: bool = "count_rows",
        /// Count field
        count_field: String = "count_field",
    }
}

impl UniqueByHash {
    fn key(&self, site: &Site) -> Result<Key> {
        let mut fields: Fields = site.input.clone();
        for compared in &self.fields {
            fields.0[site.input.index(&compared.name)?].ignores_case = compared.ignores_case;
        }
        match self.fields.is_empty() {
            true => site.key(&fields, fields.iter().map(|field| &field.name)),
            false => site.key(&fields, self.fields.iter().map(|it| &it.name)),
        }
    }

    /// What a repeat is rejected with, if it is.
    fn rejection(&self, site: &Site) -> Option<Error> {
        (self.rejects && site.has_error_hop).then(|| Error::row(&*self.description))
    }
}

impl Step for UniqueByHash {
    fn open(&self, site: &Site) -> Result<Opened> {
        let (key, rejection) = (self.key(site)?.exact(), self.rejection(site));
        let (mut seen, mut bytes) = (RowMap::default(), Vec::new());
        Opened::each(site.input.clone(), move |row, out| {
            key.write(row, &mut bytes)?;
            if seen.insert(&bytes, &[])? {
                out.push(row)
            } else {
                rejection.clone().map_or(Ok(()), Err)
            }
        })
    }
}

struct Runs {
    neighbours: Neighbours,
    rejection: Option<Error>,
    counts: bool,
    /// The first row of the run, and how many it has.
    current: Option<(Row, i64)>,
}

impl Step for Unique {
    fn open(&self, site: &Site) -> Result<Opened> {
        let mut fields = site.input.clone();
        let counts = self.counts && fields.add(&self.count_field, Kind::Integer);
        let neighbours = Neighbours::sorted(self.repeats.key(site)?, &site.losses);
        Opened::new(
            fields,
            Runs { neighbours, rejection: self.repeats.rejection(site), counts, current: None },
        )
    }
}

impl Operator for Runs {
    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        if self.neighbours.starts_group(row)? {
            self.finish(out)?;
        }
        let (_, count) = self.current.get_or_insert_with(|| (std::mem::take(row), 0));
        *count += 1;
        self.rejection.clone().filter(|_| *count > 1).map_or(Ok(()), Err)
    }

    fn finish(&mut self, out: &mut Out<'_>) -> Result<()> {
        let Some((row, count)) = self.current.take() else { return Ok(()) };
        out.emit(row.into_iter().chain(self.counts.then_some(Value::Int(count))))
    }
}
