//! Finds entities by the value of one column, asking for a whole batch's values at once.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use mig_core::{Result, Text, Type, Value};
use mig_process::{Operator, Search};
use mig_sql::{Connection, Dialect, TableColumn};
use wildmatch::WildMatchPattern;

use crate::Keyed;

/// The entities that have some value: what each has, by id.
type Holders = BTreeMap<i64, Text>;

/// One [`Search`]: what the database has answered, with the batch's own entities on top.
pub struct Finder {
    /// What it finds.
    pub search: Search,
    /// Selects an id and its value. None if nothing is stored.
    query: Option<(Keyed, TableColumn)>,
    wanted: HashSet<Text>,
    stored: HashMap<Text, Holders>,
    own: HashMap<Text, Holders>,
    /// The keys in `own` of each entity whose stored values no longer count.
    replaced: HashMap<i64, Vec<Text>>,
}

impl Finder {
    /// A finder for which the database has nothing.
    pub fn empty(search: Search) -> Self {
        let (wanted, stored, own, replaced) = Default::default();
        Self { search, query: None, wanted, stored, own, replaced }
    }

    /// Searches `column` of the rows that `select` gives as `SELECT id, column FROM … WHERE …`.
    pub fn new(
        search: Search,
        dialect: &dyn Dialect,
        mut select: Keyed,
        column: &TableColumn,
    ) -> Self {
        let name = dialect.quote(&column.name);
        let is_text = matches!(column.ty, Type::Text(_) | Type::Any);
        let is_folded = column.declaration_in("mysql").is_some_and(|it| it.ends_with("_ci"));
        select.key = match (dialect.name(), search.ignore_case && is_text && !is_folded) {
            ("sqlite", true) if column.ty == Type::Any => {
                format!("CAST({name} AS TEXT) COLLATE NOCASE_UTF8")
            }
            ("sqlite", false) if column.ty == Type::Any => format!("CAST({name} AS TEXT)"),
            ("sqlite", true) => format!("{name} COLLATE NOCASE_UTF8"),
            (_, true) => format!("lower({name})"),
            (_, false) => name,
        };
        Self { query: Some((select, column.clone())), ..Self::empty(search) }
    }

    /// Text that is equal for values that this search takes for equal.
    fn fold(&self, value: &str) -> Text {
        let is_number = self.query.as_ref().is_some_and(|(_, column)| {
            matches!(column.ty, Type::Int { .. } | Type::Decimal(_) | Type::Float | Type::Float32)
        });
        match mig_core::Decimal::parse(value).filter(|_| is_number) {
            Some(number) if number.as_str().contains('.') => {
                number.as_str().trim_end_matches('0').trim_end_matches('.').into()
            }
            Some(number) => number.as_str().into(),
            None if self.search.ignore_case => Text::from_str_to_lowercase(value),
            None => value.into(),
        }
    }

    /// Says which values an entity of the batch has now.
    pub fn replace(&mut self, id: i64, values: impl IntoIterator<Item = Text>) {
        for key in self.replaced.remove(&id).into_iter().flatten() {
            self.own.get_mut(&key).map(|holders| holders.remove(&id));
        }
        let mut keys = Vec::new();
        for value in values {
            keys.push(self.fold(&value));
            self.own.entry(self.fold(&value)).or_default().insert(id, value);
        }
        self.replaced.insert(id, keys);
    }

    /// The entities that have `value`, lowest id first. Without `db`, a value that was not fetched
    /// yet is noted for [`Finder::fetch`].
    pub fn find(
        &mut self,
        db: Option<&mut dyn Connection>,
        value: &str,
    ) -> Result<Vec<(i64, Text)>> {
        let key = self.fold(value);
        if !self.stored.contains_key(&key) {
            self.wanted.insert(key.clone());
            db.map(|db| self.fetch(db)).transpose()?;
        }
        let stored = self.stored.get(&key).into_iter().flatten();
        let mut found: Vec<_> = stored.filter(|(id, _)| !self.replaced.contains_key(id)).collect();
        match self.search.operator {
            Operator::Equal => found.extend(self.own.get(&key).into_iter().flatten()),
            _ => found
                .extend(self.own.iter().filter(|(it, _)| self.holds(it, &key)).flat_map(|it| it.1)),
        }
        found.sort_unstable();
        found.dedup_by_key(|(id, _)| *id);
        Ok(found.into_iter().map(|(id, value)| (*id, value.clone())).collect())
    }

    fn holds(&self, value: &str, wanted: &str) -> bool {
        let order = || mig_php::compare(&value.into(), &wanted.into());
        match self.search.operator {
            Operator::Equal => value == wanted,
            Operator::Unequal => value != wanted,
            Operator::Below => order().is_some_and(|it| it.is_lt()),
            Operator::AtMost => order().is_some_and(|it| it.is_le()),
            Operator::Above => order().is_some_and(|it| it.is_gt()),
            Operator::AtLeast => order().is_some_and(|it| it.is_ge()),
            Operator::StartsWith => value.starts_with(wanted),
            Operator::Contains => value.contains(wanted),
            Operator::EndsWith => value.ends_with(wanted),
            Operator::Like => WildMatchPattern::<'%', '_'>::new(wanted).matches(value),
        }
    }

    /// Asks the database for every value that was noted.
    pub fn fetch(&mut self, db: &mut dyn Connection) -> Result<()> {
        let wanted: Vec<_> = self.wanted.drain().collect();
        let mut found: HashMap<_, _> =
            wanted.iter().map(|key| (key.clone(), Holders::new())).collect();
        if let Some((query, column)) = self.query.as_ref().filter(|_| !wanted.is_empty()) {
            let mut each = |row: &mut [Value]| {
                let value = Text::from(mig_php::to_text(&row[1])?);
                let (id, key) = (mig_php::to_int(&row[0]), self.fold(&value));
                if self.search.operator == Operator::Equal {
                    found.get_mut(&key).map(|holders| holders.insert(id, value));
                } else if !row[1].is_null() {
                    let matching = found.iter_mut().filter(|(it, _)| self.holds(&key, it));
                    matching.for_each(|(_, holders)| drop(holders.insert(id, value.clone())));
                }
                Ok(())
            };
            // A value that the column cannot hold is not in it.
            let dialect = db.dialect();
            let fitted = |key: &Text| {
                let mut value = key.clone().into();
                dialect.fit(&mut value, column).ok().map(|()| value)
            };
            match self.search.operator {
                Operator::Equal => {
                    query.each(db, wanted.iter().filter_map(fitted).collect(), &mut each)?
                }
                // No index helps with most of the others, so one pass serves the whole batch.
                _ => query.all(db, &mut each)?,
            }
        }
        self.stored.extend(found);
        Ok(())
    }
}
