//! Dimension lookup/update: slowly changing dimensions of types 1 and 2.

mod versions;

use jiff::civil::{Date, DateTime, Time};
use mig_core::{Error, Result, Value};
use mig_kettle::db::{Connection, Link};
use mig_kettle::options::{FieldName, IfGiven, Var};
use mig_kettle::{Field, Fields, Kind, Opened, Site, Step, choices, options};
use mig_sql::Table;

use self::versions::{DATE, FROM, IS_CURRENT, KEY, NOW, SLOTS, TO, Updates, VERSION, Versions};
use super::Columns;
use super::combination::KeyField;
use super::keys::{Keys, TechnicalKey};
use super::matcher::{Comparison, KeyTerm, Matcher};
use super::writer::Writer;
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
