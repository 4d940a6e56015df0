//! Asks for the rows that match many keys at once.

use std::sync::atomic::Ordering;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashMapExt};
use indexmap::IndexMap;
use mig_core::{Result, Type, Value};
use mig_kettle::db::Binder;
use mig_kettle::{Kind, Row};
use mig_sql::{Connection, TableColumn};

use super::{Comparison, Matcher, Term};

/// The first matching row's values, and how many rows match.
#[derive(Clone, Default)]
pub struct Found {
    pub first: Option<Row>,
    pub count: u64,
}

impl Matcher {
    /// What matches each row.
    pub fn find(&self, db: &mut dyn Connection, rows: &[&[Value]]) -> Result<Vec<Found>> {
        let (width, mut parameters) = (self.binders().count(), Row::new());
        let (mut bytes, mut askers) = (Vec::new(), Vec::new());
        for (at, row) in rows.iter().enumerate() {
            let (first, start) = (parameters.len(), bytes.len());
            if self.add_parameters(row, &mut parameters)? {
                parameters[first..].iter().for_each(|value| value.write_canonical(&mut bytes));
                askers.push((at, start..bytes.len(), first..first + width));
            }
        }
        // Each distinct key is asked for once, and keys with nulls in the same places together.
        let mut groups: IndexMap<Vec<usize>, Vec<_>, RandomState> = IndexMap::default();
        let (mut firsts, mut repeats) = (HashMap::with_capacity(askers.len()), Vec::new());
        for (at, identity, key) in askers {
            let (first, key) = (*firsts.entry(&bytes[identity]).or_insert(at), &parameters[key]);
            let nulls = (0..width).filter(|&at| key[at].is_null());
            match first == at {
                true => groups.entry(nulls.collect()).or_default().push((at, key)),
                false => repeats.push((at, first)),
            }
        }
        let mut found = vec![Found::default(); rows.len()];
        for chunk in groups.values().flat_map(|group| group.chunks(self.most_keys())) {
            let answers = self.ask(db, &Vec::from_iter(chunk.iter().map(|it| it.1)))?;
            chunk.iter().zip(answers).for_each(|((at, _), answer)| found[*at] = answer);
        }
        repeats.into_iter().for_each(|(at, first)| found[at] = found[first].clone());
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
