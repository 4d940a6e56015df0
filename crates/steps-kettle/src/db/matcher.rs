//! Finds the rows of a table that match each of many input rows, in one query.
//!
//! The keys are joined to the table on the server, so its collations and any condition apply as
//! they would row by row, and no index need be unique.

use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashSet;
use indexmap::IndexMap;
use mig_core::{Result, Type, Value};
use mig_kettle::db::{Binder, Fetcher, Link};
use mig_kettle::options::FieldName;
use mig_kettle::{Context, Fields, Kind, Row, choices, options};
use mig_sql::{Connection, Table, TableColumn};

use super::Columns;

choices! {
    pub enum Comparison {
        Equal = "=",
        EqualOrNull = "= ~NULL",
        Unequal = "<>",
        Below = "<",
        AtMost = "<=",
        Above = ">",
        AtLeast = ">=",
        Like = "LIKE",
        Between = "BETWEEN",
        Null = "IS NULL",
        NotNull = "IS NOT NULL",
    }
}

options! {
    pub struct KeyTerm {
        /// Column
        column: String = "field",
        /// Comparison
        comparison: Comparison = "condition" new "=",
        /// Field
        field: FieldName = "name",
        /// Second field
        second: FieldName = "name2",
    }
}

impl KeyTerm {
    pub fn new(column: &str, comparison: Comparison, field: &str) -> Self {
        Self {
            column: column.into(),
            comparison,
            field: FieldName(field.into()),
            second: FieldName::default(),
        }
    }
}

struct Term {
    column: TableColumn,
    comparison: Comparison,
    binders: Vec<Binder>,
    /// Whether a null in the column passes too.
    allows_null: bool,
}

/// The first matching row's values, and how many rows match.
#[derive(Clone, Default)]
pub struct Found {
    pub first: Option<Row>,
    pub count: u64,
}

pub struct Matcher {
    link: Link,
    pub table: Table,
    terms: Vec<Term>,
    /// The columns to fetch.
    pub fetchers: Vec<Fetcher>,
    selected: String,
    pub order_by: String,
    /// How many queries have been sent.
    asked: AtomicU64,
}

impl Matcher {
    pub fn new<'a>(
        context: &Context,
        link: &Link,
        table: &Table,
        fields: &Fields,
        keys: &[KeyTerm],
        wanted: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self> {
        let term = |key: &KeyTerm| {
            let used = match key.comparison {
                Comparison::Null | Comparison::NotNull => 0,
                Comparison::Between => 2,
                _ => 1,
            };
            let pairs = [&key.field, &key.second]
                .into_iter()
                .take(used)
                .map(|field| (key.column.as_str(), &**field));
            let binders = Columns::new(context, link, table, fields, pairs)?.binders;
            let column = Link::columns(table, [&key.column])?.columns.remove(0);
            Ok(Term { column, comparison: key.comparison, binders, allows_null: false })
        };
        let wanted = Link::columns(table, wanted)?.columns;
        Ok(Self {
            link: link.clone(),
            asked: AtomicU64::new(1),
            table: table.clone(),
            terms: keys.iter().map(term).collect::<Result<_>>()?,
            fetchers: wanted.iter().map(|column| Fetcher::new(context, link, column)).collect(),
            selected: wanted
                .iter()
                .map(|column| format!(", {}", link.dialect.read_column(column)))
                .collect(),
            order_by: String::new(),
        })
    }

    /// Lets a null in the column of this term pass.
    pub fn allow_null(&mut self, term: usize) {
        self.terms[term].allows_null = true;
    }

    fn binders(&self) -> impl Iterator<Item = (&Term, &Binder)> {
        self.terms.iter().flat_map(|term| term.binders.iter().map(move |binder| (term, binder)))
    }

    /// Whether rows can only match by having equal keys.
    pub fn is_equality(&self) -> bool {
        self.binders()
            .all(|(term, _)| matches!(term.comparison, Comparison::Equal | Comparison::EqualOrNull))
    }

    /// The field that a column is compared with.
    pub fn field_of(&self, column: &str) -> Option<usize> {
        self.terms
            .iter()
            .find(|term| term.column.name == column)
            .map(|term| term.binders.first().map_or(usize::MAX, |it| it.index))
    }

    /// A row's parameters, unless a null among them rules out every match.
    pub fn parameters(&self, row: &[Value]) -> Result<Option<Row>> {
        let mut parameters = Row::new();
        for (term, binder) in self.binders() {
            let loose = binder.loose(row)?;
            let mut exact = loose.clone();
            if loose.is_null() && term.comparison != Comparison::EqualOrNull {
                return Ok(None);
            }
            let fits = term.comparison != Comparison::Like
                && self.link.dialect.fit(&mut exact, &term.column).is_ok();
            parameters.push(if fits { exact } else { loose });
        }
        Ok(Some(parameters))
    }

    /// The condition for these parameters, in which `marker` spells each that is not null.
    fn condition(&self, parameters: &[Value], mut marker: impl FnMut() -> String) -> String {
        let mut parameters = parameters.iter();
        let spell = |term: &Term| {
            let column = self.link.dialect.quote(&term.column.name);
            let markers: Vec<_> = parameters
                .by_ref()
                .take(term.binders.len())
                .filter(|it| !it.is_null())
                .map(|_| marker())
                .collect();
            let test = match (term.comparison, &markers[..]) {
                (Comparison::EqualOrNull, []) => format!("{column} IS NULL"),
                (Comparison::EqualOrNull, [one]) => format!("{column} = {one}"),
                (comparison, _) => format!("{column} {comparison} {}", markers.join(" AND ")),
            };
            if term.allows_null { format!("({test} OR {column} IS NULL)") } else { test }
        };
        let tests: Vec<_> = self.terms.iter().map(spell).collect();
        if tests.is_empty() { "1 = 1".into() } else { tests.join(" AND ") }
    }

    /// What matches each row.
    pub fn find(&self, db: &mut dyn Connection, rows: &[&[Value]]) -> Result<Vec<Found>> {
        // Each distinct key is asked for once, and keys with nulls in the same places together.
        type Askers = IndexMap<Vec<u8>, (Row, Vec<usize>), foldhash::fast::RandomState>;
        let mut groups: IndexMap<Vec<bool>, Askers> = IndexMap::new();
        for (at, row) in rows.iter().enumerate() {
            let Some(parameters) = self.parameters(row)? else { continue };
            let mut bytes = Vec::new();
            parameters.iter().for_each(|value| value.write_canonical(&mut bytes));
            let group = groups.entry(parameters.iter().map(Value::is_null).collect()).or_default();
            group.entry(bytes).or_insert_with(|| (parameters, Vec::new())).1.push(at);
        }
        let mut found = vec![Found::default(); rows.len()];
        for group in groups.values() {
            for chunk in group.values().collect::<Vec<_>>().chunks(self.most_keys()) {
                let keys: Vec<_> = chunk.iter().map(|it| it.0.as_slice()).collect();
                for (answer, (_, askers)) in self.ask(db, &keys)?.into_iter().zip(chunk) {
                    askers
                        .iter()
                        .zip(std::iter::repeat_n(answer, askers.len()))
                        .for_each(|(&at, answer)| found[at] = answer);
                }
            }
        }
        Ok(found)
    }

    /// A power of two, within the engine's limits on parameters.
    fn most_keys(&self) -> usize {
        let (keys, parameters) = match self.link.dialect.name() {
            // SQL Server takes 1,000 rows in some lists of values.
            "mssql" => (512, 2000),
            "mysql" => (512, 30_000),
            _ => (2048, 30_000),
        };
        1 << (parameters / self.binders().count().max(1)).clamp(1, keys).ilog2()
    }

    fn ask(&self, db: &mut dyn Connection, keys: &[&[Value]]) -> Result<Vec<Found>> {
        // Padding to a power of two keeps the number of prepared statements small.
        let padded =
            keys.iter().chain(keys.last().into_iter().cycle()).take(keys.len().next_power_of_two());
        let parameters: Row =
            padded.flat_map(|key| key.iter().filter(|it| !it.is_null()).cloned()).collect();
        let mut answers = vec![Found::default(); keys.len()];
        db.query(&self.query(keys[0], keys.len().next_power_of_two()), &parameters, &mut |row| {
            let Some(answer) = row[0].as_int().and_then(|at| answers.get_mut(at as usize)) else {
                return Ok(());
            };
            answer.count += 1;
            if answer.first.is_none() {
                self.fetchers
                    .iter()
                    .zip(&mut row[1..])
                    .try_for_each(|(fetcher, value)| fetcher.adopt(value))?;
                answer.first = Some(row[1..].iter_mut().map(Value::take).collect());
            }
            Ok(())
        })?;
        Ok(answers)
    }

    fn query(&self, sample: &[Value], count: usize) -> String {
        let (dialect, table) = (self.link.dialect, self.link.dialect.table(&self.table.name));
        let used: Vec<_> =
            self.binders().zip(sample).filter(|it| !it.1.is_null()).map(|it| it.0).collect();
        let names: String = (1..=used.len()).map(|at| format!(", mig_{at}")).collect();
        let key = |number: usize| {
            let marker = |(at, (term, binder)): (usize, &(&Term, &Binder))| match dialect
                .placeholder(number * used.len() + at + 1)
            {
                marker if number == 0 && dialect.name() == "postgres" => format!(
                    ", CAST({marker} AS {})",
                    dialect.column_type(&widened(term, binder), false)
                ),
                marker => format!(", {marker}"),
            };
            format!("{number}{}", used.iter().enumerate().map(marker).collect::<String>())
        };
        let keys = (0..count).map(key).collect::<Vec<_>>();
        let (with, from) = match dialect.name() {
            // The first branch gives the keys their columns' collations.
            "mysql" => {
                let columns: String = (1..)
                    .zip(&used)
                    .map(|(at, it)| format!(", {} AS mig_{at}", dialect.quote(&it.0.column.name)))
                    .collect();
                (
                    String::new(),
                    format!(
                        "(SELECT -1 AS mig_0{columns} FROM {table} WHERE 1 = 0 UNION ALL SELECT {}) mig_keys",
                        keys.join(" UNION ALL SELECT ")
                    ),
                )
            }
            "sqlite" => (
                format!("WITH mig_keys (mig_0{names}) AS (VALUES ({})) ", keys.join("), (")),
                "mig_keys".into(),
            ),
            // A planner that can count the keys reads a table of some size whole for each batch. And
            // the text changes now and then, since a plan for a small table would outlive its growth.
            "postgres" => {
                let age = self.asked.fetch_add(1, Ordering::Relaxed).ilog2();
                let keys = format!("SELECT * FROM (VALUES ({})) k{age}", keys.join("), ("));
                (
                    String::new(),
                    format!("({keys} LIMIT (SELECT {count})) AS mig_keys (mig_0{names})"),
                )
            }
            _ => (
                String::new(),
                format!("(VALUES ({})) AS mig_keys (mig_0{names})", keys.join("), (")),
            ),
        };
        let mut markers = (1..).map(|at| format!("mig_{at}"));
        let condition = self.condition(sample, || markers.next().unwrap_or_default());
        let order = if self.order_by.trim().is_empty() {
            String::new()
        } else {
            format!(" ORDER BY {}", self.order_by)
        };
        format!(
            "{with}SELECT mig_0{} FROM {from} JOIN {table} ON {condition}{order}",
            self.selected
        )
    }

    /// The key's columns, if the drivers' calls for lists of keys can do the work.
    fn plain_key(&self) -> Option<Table> {
        let is_plain = self.is_equality()
            && self.terms.iter().all(|term| term.binders.len() == 1)
            && !self.terms.is_empty();
        is_plain.then(|| {
            Table::new(
                self.table.name.clone(),
                self.terms.iter().map(|term| term.column.clone()).collect(),
            )
        })
    }

    /// Runs `head WHERE …` for one row, whose other values come first. Returns the rows that matched.
    fn for_one(
        &self,
        db: &mut dyn Connection,
        head: &str,
        mut values: Row,
        key: Row,
    ) -> Result<u64> {
        let mut numbers = values.len() + 1..;
        let condition = self
            .condition(&key, || self.link.dialect.placeholder(numbers.next().unwrap_or_default()));
        values.extend(key.into_iter().filter(|it| !it.is_null()));
        db.execute(&format!("{head} WHERE {condition}"), &values)
    }

    fn is_listable(&self, key: &[Value]) -> bool {
        self.terms
            .iter()
            .zip(key)
            .all(|(term, value)| !value.is_null() && term.column.ty.fit(&mut value.clone()).is_ok())
    }

    /// Sets columns of what matches each row. No two rows may match the same.
    pub fn update(
        &self,
        db: &mut dyn Connection,
        columns: &Columns,
        rows: &[&[Value]],
    ) -> Result<()> {
        let dialect = self.link.dialect;
        let settings: Vec<_> = columns
            .table
            .names()
            .zip(1..)
            .map(|(name, at)| format!("{} = {}", dialect.quote(name), dialect.placeholder(at)))
            .collect();
        let head =
            format!("UPDATE {} SET {}", dialect.table(&self.table.name), settings.join(", "));
        let plain = self
            .plain_key()
            .filter(|key| columns.table.names().all(|name| key.column(name).is_none()));
        let mut listed = Row::new();
        for row in rows.iter().filter(|_| !settings.is_empty()) {
            let Some(key) = self.parameters(row)? else { continue };
            match plain.is_some() && self.is_listable(&key) {
                true => listed.extend(key.into_iter().chain(columns.values([*row])?)),
                false => drop(self.for_one(db, &head, columns.values([*row])?, key)?),
            }
        }
        let Some(mut table) = plain.filter(|_| !listed.is_empty()) else { return Ok(()) };
        table.columns.extend(columns.table.columns.iter().cloned());
        db.update(&table, self.terms.len(), &listed).map(drop)
    }

    /// Deletes what matches each row, and returns how many rows that were.
    pub fn delete(&self, db: &mut dyn Connection, rows: &[&[Value]]) -> Result<u64> {
        let (head, plain) = (
            format!("DELETE FROM {}", self.link.dialect.table(&self.table.name)),
            self.plain_key(),
        );
        let (mut listed, mut deleted) = (Row::new(), 0);
        for row in rows {
            match self.parameters(row)? {
                Some(key) if plain.is_some() && self.is_listable(&key) => listed.extend(key),
                Some(key) => deleted += self.for_one(db, &head, Row::new(), key)?,
                None => {}
            }
        }
        plain
            .filter(|_| !listed.is_empty())
            .map_or(Ok(deleted), |table| Ok(deleted + db.delete(&table, &listed)?))
    }

    /// Text that is the same for two rows if any collation might take their keys for equal.
    pub fn likeness(&self, row: &[Value]) -> Result<Option<String>> {
        let fold = |value: &Value| match value {
            Value::Text(text) => deunicode::deunicode(text.trim_end()).to_lowercase(),
            Value::Decimal(number) => format!("{}{:?}", number.is_negative(), number.significant()),
            other => other.to_string(),
        };
        let equal = |key: Row| {
            let parts = self.binders().zip(&key).filter(|((term, _), _)| {
                matches!(term.comparison, Comparison::Equal | Comparison::EqualOrNull)
            });
            parts.map(|(_, value)| fold(value) + "\0").collect()
        };
        Ok(self.parameters(row)?.map(equal))
    }

    /// The rows in runs, each of which ends before a key that it already has.
    pub fn runs<'a, 'b>(&self, rows: &'a [&'b [Value]]) -> Result<Vec<&'a [&'b [Value]]>> {
        let (mut runs, mut start, mut seen) = (Vec::new(), 0, HashSet::default());
        for (at, row) in rows.iter().enumerate() {
            if let Some(key) = self.likeness(row)?.and_then(|key| seen.replace(key)) {
                runs.push(&rows[std::mem::replace(&mut start, at)..at]);
                seen = HashSet::from_iter([key]);
            }
        }
        runs.push(&rows[start..]);
        Ok(runs)
    }
}

/// A type for a parameter that holds whatever the field may bring, and compares with the column.
fn widened(term: &Term, binder: &Binder) -> TableColumn {
    let ty = match (&term.column.ty, binder.kind()) {
        _ if term.comparison == Comparison::Like => Type::Text(None),
        (Type::Int { .. }, Kind::Number | Kind::BigNumber) | (Type::Decimal(_), _) => {
            Type::Decimal(None)
        }
        (Type::Int { .. }, _) => Type::BIGINT,
        (Type::Date | Type::Timestamp(_), _) => Type::Timestamp(6),
        (Type::Instant(_), _) => Type::Instant(6),
        (Type::Text(_), _) => Type::Text(None),
        (other, _) => other.clone(),
    };
    TableColumn::new("", ty)
}
