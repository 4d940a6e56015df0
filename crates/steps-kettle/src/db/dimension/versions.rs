//! Finds, closes and adds the versions of a dimension's rows.

use mig_core::{Result, Value};
use mig_kettle::db::Session;
use mig_kettle::{Context, Kind, Row};
use mig_sql::Table;

use super::{Role, Start};
use crate::db::Columns;
use crate::db::keys::Keys;
use crate::db::matcher::Matcher;
use crate::db::writer::{Applied, Change};
use crate::fields::Input;

/// The fields that are added to a row while it is dealt with. No user's field has their names.
pub const SLOTS: [(&str, Kind); 7] = [
    ("\0date", Kind::Date),
    ("\0key", Kind::Integer),
    ("\0version", Kind::Integer),
    ("\0from", Kind::Date),
    ("\0to", Kind::Date),
    ("\0now", Kind::Date),
    ("\0current", Kind::Boolean),
];
pub const DATE: usize = 0;
pub const KEY: usize = 1;
pub const VERSION: usize = 2;
pub const FROM: usize = 3;
pub const TO: usize = 4;
pub const NOW: usize = 5;
pub const IS_CURRENT: usize = 6;

/// The statements of a dimension that is updated.
pub struct Updates {
    pub insert: Columns,
    pub by_key: Matcher,
    pub close: Columns,
    pub overwrite: Columns,
    pub by_natural_key: Matcher,
    pub punch: Columns,
    pub keys: Keys,
    /// The field of each fetched column after the key and the version.
    pub compared: Vec<(Input, Role)>,
}

pub struct Versions {
    pub context: Context,
    pub width: usize,
    /// Finds the key, the version and the attributes that hold at a row's date.
    pub current: Matcher,
    pub updates: Option<Updates>,
    pub date: Option<Input>,
    pub start: (Start, Option<Input>),
    pub range: [Value; 2],
}

/// The rows of one run, by what is to be done for each.
#[derive(Default)]
struct Work {
    inserted: Vec<Row>,
    closed: Vec<Row>,
    overwritten: Vec<Row>,
    punched: Vec<Row>,
}

fn slices(rows: &[Row]) -> Vec<&[Value]> {
    rows.iter().map(Vec::as_slice).collect()
}

impl Versions {
    fn extended(&self, row: &[Value]) -> Row {
        let run = &self.context.run;
        let date =
            self.date.as_ref().map_or(Value::Timestamp(run.started_at), |it| row[it.index].clone());
        let slots = [
            date,
            Value::Null,
            1.into(),
            self.range[0].clone(),
            self.range[1].clone(),
            Value::Timestamp(run.host.now()),
            true.into(),
        ];
        [row, &slots].concat()
    }

    /// Sorts a row into `work`, and returns its key unless it needs a new one.
    fn plan(
        &self,
        updates: &Updates,
        mut row: Row,
        old: Option<Row>,
        work: &mut Work,
    ) -> Result<Option<Value>> {
        let slot = |slot: usize| self.width + slot;
        let mut changed = Vec::new();
        for (((input, role), fetcher), old) in updates
            .compared
            .iter()
            .zip(&self.current.fetchers[2..])
            .zip(old.iter().flat_map(|it| &it[2..]))
        {
            changed.extend(
                input
                    .format
                    .compare(&row[input.index], &fetcher.format, old)?
                    .is_ne()
                    .then_some(*role),
            );
        }
        row[slot(FROM)] = match &self.start {
            (_, Some(input)) => row[input.index].clone(),
            (Start::Now, _) => row[slot(NOW)].clone(),
            (Start::OfRun, _) => Value::Timestamp(self.context.run.started_at),
            _ if old.is_some() => row[slot(DATE)].clone(),
            (Start::Null, _) => Value::Null,
            _ => self.range[0].clone(),
        };
        if changed.contains(&Role::Punched) {
            work.punched.push(row.clone());
        }
        if let Some(old) = old {
            let number = |at: usize| self.current.fetchers[at].format.int(&old[at]);
            row[slot(KEY)] = number(0)?.into();
            if !changed.contains(&Role::Versioned) {
                let key = row[slot(KEY)].clone();
                work.overwritten.extend((!changed.is_empty()).then_some(row));
                return Ok(Some(key));
            }
            let mut closed = row.clone();
            (closed[slot(TO)], closed[slot(IS_CURRENT)]) = (row[slot(FROM)].clone(), false.into());
            work.closed.push(closed);
            row[slot(VERSION)] = (number(1)? + 1).into();
        }
        work.inserted.push(row);
        Ok(None)
    }

    fn update(
        &self,
        updates: &Updates,
        session: &mut Session,
        run: &[&[Value]],
        applied: &mut Applied,
    ) -> Result<()> {
        let (found, mut work) = (self.current.find(&mut *session.db, run)?, Work::default());
        let keys = run
            .iter()
            .zip(found)
            .map(|(row, found)| self.plan(updates, row.to_vec(), found.first, &mut work))
            .collect::<Result<Vec<_>>>()?;
        let fresh = updates.keys.take(session, work.inserted.len())?;
        work.inserted
            .iter_mut()
            .zip(&fresh)
            .for_each(|(row, key)| row[self.width + KEY] = Value::Int(*key));
        let (db, mut fresh) = (&mut *session.db, fresh.into_iter());
        updates.by_key.update(db, &updates.close, &slices(&work.closed))?;
        updates.insert.insert(db, slices(&work.inserted))?;
        updates.by_key.update(db, &updates.overwrite, &slices(&work.overwritten))?;
        updates.by_natural_key.update(db, &updates.punch, &slices(&work.punched))?;
        applied
            .added
            .extend(keys.into_iter().map(|key| key.unwrap_or_else(|| fresh.next().into())));
        applied.inserted += work.inserted.len() as u64;
        applied.updated += (work.closed.len() + work.overwritten.len()) as u64;
        Ok(())
    }
}

impl Change for Versions {
    /// Adds the row that stands for "unknown".
    fn begin(&mut self, session: &mut Session, has_rows: bool) -> Result<()> {
        let Some(updates) = self.updates.as_ref().filter(|_| has_rows && self.context.copy == 0)
        else {
            return Ok(());
        };
        let mut row = self.extended(&vec![Value::Null; self.width]);
        row[self.width + KEY] = 0.into();
        if updates.by_key.find(&mut *session.db, &[&row])?[0].first.is_some() {
            return Ok(());
        }
        let columns = &updates.insert.table;
        session.db.insert(
            &Table::new(columns.name.clone(), columns.columns[..2].to_vec()),
            &updates.insert.values([&*row])?[..2],
        )
    }

    fn apply(&mut self, session: &mut Session, rows: &[&[Value]]) -> Result<Applied> {
        let (extended, mut applied): (Vec<_>, _) =
            (rows.iter().map(|row| self.extended(row)).collect(), Applied::default());
        if let Some(updates) = &self.updates {
            self.current
                .runs(&slices(&extended))?
                .into_iter()
                .try_for_each(|run| self.update(updates, session, run, &mut applied))?;
            return Ok(applied);
        }
        for found in self.current.find(&mut *session.db, &slices(&extended))? {
            let mut values =
                found.first.unwrap_or_else(|| vec![Value::Null; self.current.fetchers.len()]);
            values.remove(1);
            values[0] = if values[0].is_null() {
                0
            } else {
                self.current.fetchers[0].format.int(&values[0])?
            }
            .into();
            applied.added.append(&mut values);
        }
        Ok(applied)
    }
}
