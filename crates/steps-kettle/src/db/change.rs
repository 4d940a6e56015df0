//! Insert/update, Update, Delete and Synchronize after merge. Each looks a batch up at once, and
//! then writes it in a few statements.

use foldhash::HashMap;
use mig_core::{Error, Result, Value};
use mig_kettle::db::{Connection, Link, Session};
use mig_kettle::options::{FieldName, IfGiven, Unsupported, Var};
use mig_kettle::{Field, Format, Kind, Losses, Opened, Site, Step, options};

use super::Columns;
use super::matcher::{Found, KeyTerm, Matcher};
use super::writer::{Applied, Change, Writer};
use crate::fields::Input;

options! {
    pub struct Assigned {
        /// Column
        column: String = "name",
        /// Field
        field: FieldName = "rename",
        /// Update it
        is_updated: bool = "update" or "Y",
    }

    pub struct Delete {
        /// Connection
        connection: Connection = "connection",
        /// Schema
        schema: Var = "lookup/schema",
        /// Table
        table: Var = "lookup/table",
        /// Commit size
        commit: u64 = "commit" new "100",
        /// Keys
        keys: Vec<KeyTerm> = "lookup/key",
    }

    pub struct InsertUpdate {
        /// Table
        target: Delete = "",
        /// Never update
        only_inserts: bool = "update_bypassed",
        /// Columns
        values: Vec<Assigned> = "lookup/value",
    }

    pub struct Update {
        /// Table
        target: Delete = "",
        /// Skip the lookup
        is_blind: bool = "skip_lookup",
        /// Go on if a key is missing, with this flag field
        flag: IfGiven<String> = "error_ignored?ignore_flag_field",
        /// Columns
        values: Vec<Assigned> = "lookup/value",
    }

    pub struct Synchronize {
        /// Table
        target: Delete = "",
        /// Field with the operation
        operation: FieldName = "operation_order_field" new "flagfield",
        /// Insert when it is
        insert: Var = "order_insert" new "new",
        /// Update when it is
        update: Var = "order_update" new "changed",
        /// Delete when it is
        delete: Var = "order_delete" new "deleted",
        /// Fail if a key is missing
        looks_up: bool = "perform_lookup",
        /// The table's name is in a field
        _table_field: Unsupported = "tablename_in_field",
        /// Columns
        values: Vec<Assigned> = "lookup/value",
    }
}

impl Assigned {
    fn pair(&self) -> (&str, &str) {
        (&self.column, if self.field.is_empty() { &self.column } else { &self.field })
    }
}

/// What becomes of a row that matches nothing.
#[derive(Clone, Copy, PartialEq)]
enum IfMissing {
    Insert,
    Fail,
    Skip,
    Flag,
}

struct Upsert {
    matcher: Matcher,
    inserted: Columns,
    /// The updated columns, and those of them that are not the key itself.
    updated: Columns,
    beside_key: Columns,
    /// The format of the field of each updated column.
    formats: Vec<Format>,
    if_missing: IfMissing,
    /// Whether writing a row can change what a row with another key matches.
    goes_by_row: bool,
    losses: Losses,
}

impl Delete {
    fn upsert(
        &self,
        site: &Site,
        values: &[Assigned],
        updates: impl Fn(&Assigned) -> bool,
        if_missing: IfMissing,
    ) -> Result<(Link, Upsert)> {
        let link = site.link(&self.connection)?;
        let table = link.table(&self.schema, &self.table)?;
        let columns = |wanted: &dyn Fn(&Assigned) -> bool| {
            Columns::new(
                site,
                &link,
                &table,
                &site.input,
                values.iter().filter(|it| wanted(it)).map(Assigned::pair),
            )
        };
        let (inserted, updated) = (columns(&|_| true)?, columns(&updates)?);
        let matcher =
            Matcher::new(site, &link, &table, &site.input, &self.keys, updated.table.names())?;
        let is_key = |it: &Assigned| {
            table.column(&it.column).is_some_and(|column| matcher.field_of(&column.name).is_some())
        };
        let is_rekeyed = |binder: &mig_kettle::db::Binder| {
            matcher.field_of(&binder.column.name).is_some_and(|index| index != binder.index)
        };
        let written = if if_missing == IfMissing::Insert { &inserted } else { &updated };
        let upsert = Upsert {
            beside_key: columns(&|it| updates(it) && !is_key(it))?,
            formats: updated
                .binders
                .iter()
                .map(|binder| site.format(&site.input[binder.index]))
                .collect(),
            goes_by_row: !matcher.is_equality() || written.binders.iter().any(is_rekeyed),
            matcher,
            inserted,
            updated,
            if_missing,
            losses: site.losses.clone(),
        };
        Ok((link, upsert))
    }

    fn open_with(
        &self,
        site: &Site,
        link: &Link,
        table: &mig_sql::Table,
        flag: Option<Field>,
        change: impl Change + 'static,
    ) -> Result<Opened> {
        Opened::new(
            site.input.with(flag),
            Writer::new(site, link, self.commit, change).into_table(table)?,
        )
    }
}

impl Upsert {
    /// The indexes of the rows, in rounds. A key's second row waits for the second round.
    fn rounds(&self, rows: &[&[Value]]) -> Result<Vec<Vec<usize>>> {
        let (mut rounds, mut seen) = (Vec::<Vec<usize>>::new(), HashMap::<_, usize>::default());
        for (at, row) in rows.iter().enumerate() {
            let round = match self.matcher.likeness(row)? {
                _ if self.goes_by_row => at,
                Some(key) => *seen.entry(key).and_modify(|count| *count += 1).or_default(),
                None => 0,
            };
            rounds.resize_with(rounds.len().max(round + 1), Vec::new);
            rounds[round].push(at);
        }
        Ok(rounds)
    }

    /// The names of the updated columns in which a row differs from what was found.
    fn differences<'a>(
        &'a self,
        row: &'a [Value],
        old: &'a [Value],
    ) -> impl Iterator<Item = &'a str> {
        let columns = self
            .updated
            .binders
            .iter()
            .zip(&self.formats)
            .zip(self.matcher.fetchers.iter().zip(old));
        let differing = columns.filter(|((binder, format), (fetcher, old))| {
            !fetcher.format.compare(old, format, &row[binder.index]).is_ok_and(|it| it.is_eq())
        });
        differing.map(|((binder, _), _)| binder.column.name.as_str())
    }

    fn apply_round(
        &self,
        session: &mut Session,
        rows: &[&[Value]],
        applied: &mut Applied,
    ) -> Result<Vec<bool>> {
        let found = self.matcher.find(&mut *session.db, rows)?;
        let (mut new, mut changed, mut rekeyed) = (Vec::new(), Vec::new(), Vec::new());
        for (&row, Found { first, count }) in rows.iter().zip(&found) {
            let Some(old) = first else {
                match self.if_missing {
                    IfMissing::Fail => {
                        return Err(Error::row(format!(
                            "`{}` has no row with the key {}",
                            self.matcher.table.name,
                            self.key_text(row)?
                        )));
                    }
                    IfMissing::Insert => new.push(row),
                    IfMissing::Skip | IfMissing::Flag => {}
                }
                if self.if_missing == IfMissing::Insert && self.matcher.parameters(row)?.is_none() {
                    self.losses
                        .note("", "a row with a null key was inserted, and will be on every run");
                }
                continue;
            };
            if *count > 1 && !self.formats.is_empty() {
                self.losses.note("", "several rows had one key, and only the first was compared");
            }
            match self
                .differences(row, old)
                .map(|name| self.beside_key.table.column(name).is_none())
                .max()
            {
                Some(true) => rekeyed.push(row),
                Some(false) => changed.push(row),
                None => {}
            }
        }
        self.inserted.insert(&mut *session.db, new.iter().copied())?;
        self.matcher.update(&mut *session.db, &self.beside_key, &changed)?;
        self.matcher.update(&mut *session.db, &self.updated, &rekeyed)?;
        applied.inserted += new.len() as u64;
        applied.updated += (changed.len() + rekeyed.len()) as u64;
        Ok(found.iter().map(|found| found.first.is_some()).collect())
    }

    fn key_text(&self, row: &[Value]) -> Result<String> {
        Ok(self.matcher.parameters(row)?.map_or("null".into(), |key| {
            key.iter().map(Value::brief).collect::<Vec<_>>().join(", ")
        }))
    }
}

impl Change for Upsert {
    fn apply(&mut self, session: &mut Session, rows: &[&[Value]]) -> Result<Applied> {
        let mut applied = Applied::default();
        let mut flags = vec![Value::Null; rows.len()];
        for round in self.rounds(rows)? {
            let found = self.apply_round(
                session,
                &round.iter().map(|&at| rows[at]).collect::<Vec<_>>(),
                &mut applied,
            )?;
            round.into_iter().zip(found).for_each(|(at, found)| flags[at] = found.into());
        }
        Ok(if self.if_missing == IfMissing::Flag {
            Applied { added: flags, ..applied }
        } else {
            applied
        })
    }
}

impl Step for InsertUpdate {
    fn writes(&self) -> bool {
        true
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let (link, upsert) = self.target.upsert(
            site,
            &self.values,
            |it| it.is_updated && !self.only_inserts,
            IfMissing::Insert,
        )?;
        self.target.open_with(site, &link, &upsert.matcher.table.clone(), None, upsert)
    }
}

impl Step for Update {
    fn writes(&self) -> bool {
        true
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let flag = self
            .flag
            .0
            .as_ref()
            .filter(|name| !name.is_empty())
            .map(|name| Field::new(name, Kind::Boolean));
        let if_missing = match flag {
            Some(_) => IfMissing::Flag,
            None if self.is_blind || self.flag.0.is_some() => IfMissing::Skip,
            None => IfMissing::Fail,
        };
        let (link, upsert) = self.target.upsert(site, &self.values, |_| true, if_missing)?;
        self.target.open_with(site, &link, &upsert.matcher.table.clone(), flag, upsert)
    }
}

impl Change for Matcher {
    fn apply(&mut self, session: &mut Session, rows: &[&[Value]]) -> Result<Applied> {
        Ok(Applied { updated: self.delete(&mut *session.db, rows)?, ..Applied::default() })
    }
}

impl Step for Delete {
    fn validate(&self) -> Result<()> {
        if self.keys.is_empty() { Err(Error::config("it has no keys")) } else { Ok(()) }
    }

    fn writes(&self) -> bool {
        true
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let (link, Upsert { matcher, .. }) = self.upsert(site, &[], |_| false, IfMissing::Skip)?;
        self.open_with(site, &link, &matcher.table.clone(), None, matcher)
    }
}

struct Synchronizer {
    upsert: Upsert,
    operation: Input,
    /// What asks for a deletion, an update and an insertion, which is the order that they are done in.
    words: [String; 3],
}

impl Change for Synchronizer {
    fn apply(&mut self, session: &mut Session, rows: &[&[Value]]) -> Result<Applied> {
        let (upsert, mut applied) = (&self.upsert, Applied::default());
        for round in upsert.rounds(rows)? {
            let mut groups: [Vec<&[Value]>; 3] = Default::default();
            for row in round.into_iter().map(|at| rows[at]) {
                let word = self.operation.text(row)?;
                self.words
                    .iter()
                    .position(|it| !it.is_empty() && *it == word)
                    .into_iter()
                    .for_each(|at| groups[at].push(row));
            }
            let [deleted, updated, inserted] = groups;
            let count = upsert.matcher.delete(&mut *session.db, &deleted)?;
            if upsert.if_missing == IfMissing::Fail && count < deleted.len() as u64 {
                return Err(Error::row(format!(
                    "`{}` has no row with the key to delete",
                    upsert.matcher.table.name
                )));
            }
            upsert.apply_round(session, &updated, &mut applied)?;
            upsert.inserted.insert(&mut *session.db, inserted.iter().copied())?;
            applied.updated += count;
            applied.inserted += inserted.len() as u64;
        }
        Ok(applied)
    }
}

impl Step for Synchronize {
    fn writes(&self) -> bool {
        true
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let (link, upsert) = self.target.upsert(
            site,
            &self.values,
            |it| it.is_updated,
            if self.looks_up { IfMissing::Fail } else { IfMissing::Skip },
        )?;
        let (table, words) = (
            upsert.matcher.table.clone(),
            [&self.delete, &self.update, &self.insert].map(|it| it.0.clone()),
        );
        self.target.open_with(
            site,
            &link,
            &table,
            None,
            Synchronizer { upsert, operation: Input::new(site, &self.operation)?, words },
        )
    }
}
