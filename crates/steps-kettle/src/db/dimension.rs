//! Dimension lookup/update: slowly changing dimensions of types 1 and 2.

use jiff::civil::{Date, DateTime, Time};
use mig_core::{Error, Result, Value};
use mig_kettle::db::{Connection, Link, Session};
use mig_kettle::options::{FieldName, IfGiven, Var};
use mig_kettle::{Context, Field, Fields, Kind, Opened, Row, Site, Step, choices, options};
use mig_sql::Table;

use super::Columns;
use super::combination::KeyField;
use super::keys::{Keys, TechnicalKey};
use super::matcher::{Comparison, KeyTerm, Matcher};
use super::writer::{Applied, Change, Writer};
use crate::fields::Input;

choices! {
    /// What a change does, or what the column holds. When only looking up, it is the field's type.
    pub enum Role {
        Versioned = "Insert" | "Y",
        Overwritten = "Update" | "N",
        Punched = "Punch through",
        Touched = "DateInsertedOrUpdated",
        Inserted = "DateInserted",
        Updated = "DateUpdated",
        IsCurrent = "LastVersion",
        Fetched = "String" | "Integer" | "Number" | "BigNumber" | "Date" | "Timestamp" | "Boolean" | "Binary" | "None" | "-",
    }

    pub enum Start { Usual = "none", Now = "sysdate", OfRun = "trans_start", Null = "null", Column = "column_value", }
}

options! {
    pub struct Attribute {
        /// Field
        field: FieldName = "name",
        /// Column
        column: String = "lookup",
        /// On a change
        role: Role = "update" new "Insert",
    }

    pub struct Dimension {
        /// Connection
        connection: Connection = "connection",
        /// Schema
        schema: Var = "schema",
        /// Table
        table: Var = "table",
        /// Commit size
        commit: u64 = "commit" new "100",
        /// Update the dimension
        updates: bool = "update" new "Y",
        /// Keys
        keys: Vec<KeyField> = "fields/key",
        /// Fields
        attributes: Vec<Attribute> = "fields/field",
        /// Technical key
        technical: TechnicalKey = "",
        /// Its name as a field
        key_name: String = "fields/return/rename",
        /// Version column
        version: String = "fields/return/version" new "version",
        /// Field with the date, if not now
        date: FieldName = "fields/date/name",
        /// Column for the start of a version
        from: String = "fields/date/from" new "date_from",
        /// Column for its end
        to: String = "fields/date/to" new "date_to",
        /// First year
        first_year: i64 = "min_year" or "1900",
        /// Last year
        last_year: i64 = "max_year" or "2199",
        /// Versions start at
        start: IfGiven<Start> = "use_start_date_alternative?start_date_alternative",
        /// Field with that start
        start_field: FieldName = "start_date_field_name",
    }
}

/// The fields that are added to a row while it is dealt with. No user's field has their names.
const SLOTS: [(&str, Kind); 7] = [
    ("\0date", Kind::Date),
    ("\0key", Kind::Integer),
    ("\0version", Kind::Integer),
    ("\0from", Kind::Date),
    ("\0to", Kind::Date),
    ("\0now", Kind::Date),
    ("\0current", Kind::Boolean),
];
const DATE: usize = 0;
const KEY: usize = 1;
const VERSION: usize = 2;
const FROM: usize = 3;
const TO: usize = 4;
const NOW: usize = 5;
const IS_CURRENT: usize = 6;

/// The statements of a dimension that is updated.
struct Updates {
    insert: Columns,
    by_key: Matcher,
    close: Columns,
    overwrite: Columns,
    by_natural_key: Matcher,
    punch: Columns,
    keys: Keys,
    /// The field of each fetched column after the key and the version.
    compared: Vec<(Input, Role)>,
}

struct Versions {
    context: Context,
    width: usize,
    /// Finds the key, the version and the attributes that hold at a row's date.
    current: Matcher,
    updates: Option<Updates>,
    date: Option<Input>,
    start: (Start, Option<Input>),
    range: [Value; 2],
}

impl Dimension {
    fn range(&self) -> Result<[Value; 2]> {
        let day = |year: i64, month, day| Date::new(year.try_into().ok()?, month, day).ok();
        let (first, last) = day(self.first_year, 1, 1)
            .zip(day(self.last_year, 12, 31))
            .ok_or_else(|| Error::config("its years are out of range"))?;
        Ok([DateTime::from(first), last.to_datetime(Time::constant(23, 59, 59, 999_000_000))]
            .map(Value::Timestamp))
    }

    fn data(&self) -> impl Iterator<Item = &Attribute> {
        self.attributes.iter().filter(|it| {
            !self.updates || matches!(it.role, Role::Versioned | Role::Overwritten | Role::Punched)
        })
    }

    fn updates(
        &self,
        site: &Site,
        link: &Link,
        table: &Table,
        fields: &Fields,
        natural: &[KeyTerm],
    ) -> Result<Updates> {
        let of_roles = |roles: &'static [Role]| {
            self.attributes.iter().filter(|it| roles.contains(&it.role)).map(|it| match it.role {
                Role::Touched | Role::Inserted | Role::Updated => (&*it.column, SLOTS[NOW].0),
                Role::IsCurrent => (&*it.column, SLOTS[IS_CURRENT].0),
                _ => (&*it.column, &*it.field),
            })
        };
        let columns = |pairs: Vec<(&str, &str)>| Columns::new(site, link, table, fields, pairs);
        let own = [
            (&self.technical.column, KEY),
            (&self.version, VERSION),
            (&self.from, FROM),
            (&self.to, TO),
        ]
        .map(|(column, slot)| (column.as_str(), SLOTS[slot].0));
        let natural_pairs = self.keys.iter().map(|it| (&*it.column, &*it.field));
        use Role::{Inserted, IsCurrent, Overwritten, Punched, Touched, Updated, Versioned};
        Ok(Updates {
            insert: columns(
                own.into_iter()
                    .chain(natural_pairs)
                    .chain(of_roles(&[
                        Versioned,
                        Overwritten,
                        Punched,
                        Touched,
                        Inserted,
                        IsCurrent,
                    ]))
                    .collect(),
            )?,
            by_key: Matcher::new(
                site,
                link,
                table,
                fields,
                &[KeyTerm::new(own[0].0, Comparison::Equal, own[0].1)],
                [],
            )?,
            close: columns(
                [own[3]].into_iter().chain(of_roles(&[Touched, Updated, IsCurrent])).collect(),
            )?,
            overwrite: columns(
                of_roles(&[Versioned, Overwritten, Punched, Touched, Updated]).collect(),
            )?,
            by_natural_key: Matcher::new(site, link, table, fields, natural, [])?,
            punch: columns(of_roles(&[Punched, Touched, Updated]).collect())?,
            keys: Keys::new(site, link, table, &self.technical)?,
            compared: self
                .data()
                .map(|it| Ok((Input::new(site, &it.field)?, it.role)))
                .collect::<Result<_>>()?,
        })
    }
}

impl Step for Dimension {
    fn writes(&self) -> bool {
        self.updates
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let link = site.link(&self.connection)?;
        let (table, fields) = (
            link.table(&self.schema, &self.table)?,
            site.input.with(SLOTS.map(|(name, kind)| Field::new(name, kind))),
        );
        let natural: Vec<_> = self
            .keys
            .iter()
            .map(|it| KeyTerm::new(&it.column, Comparison::Equal, &it.field))
            .collect();
        let dated = [
            KeyTerm::new(&self.from, Comparison::AtMost, SLOTS[DATE].0),
            KeyTerm::new(&self.to, Comparison::Above, SLOTS[DATE].0),
        ];
        let wanted = [&*self.technical.column, &self.version]
            .into_iter()
            .chain(self.data().map(|it| &*it.column));
        let mut current =
            Matcher::new(site, &link, &table, &fields, &[&natural[..], &dated].concat(), wanted)?;
        let start = self.start.0.unwrap_or(Start::Usual);
        if matches!(start, Start::Null | Start::Column) {
            current.allow_null(natural.len());
        }
        let fetched = self
            .data()
            .zip(&current.fetchers[2..])
            .filter(|_| !self.updates)
            .map(|(it, fetcher)| fetcher.format.field.renamed(&it.field));
        let added: Vec<_> =
            [Field::new(&self.technical.column, Kind::Integer).renamed(&self.key_name)]
                .into_iter()
                .chain(fetched)
                .collect();
        let versions = Versions {
            context: site.context.clone(),
            width: site.input.len(),
            current,
            updates: self
                .updates
                .then(|| self.updates(site, &link, &table, &fields, &natural))
                .transpose()?,
            date: Input::optional(site, &self.date)?,
            start: (
                start,
                (start == Start::Column)
                    .then(|| Input::new(site, &self.start_field))
                    .transpose()?,
            ),
            range: self.range()?,
        };
        Opened::new(
            site.input.with(added),
            Writer::new(site, &link, self.commit, versions).into_table(&table)?,
        )
    }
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
