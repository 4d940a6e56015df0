//! Finds the rows of a table that match each of many input rows, in one query.
//!
//! The keys are joined to the table on the server, so its collations and any condition apply as
//! they would row by row, and no index need be unique.

mod change;
mod find;

use std::fmt::Write;
use std::sync::atomic::AtomicU64;

use foldhash::HashSet;
use mig_core::{Result, Text, Value};
use mig_kettle::db::{Binder, Fetcher, Link};
use mig_kettle::options::FieldName;
use mig_kettle::{Context, Fields, Row, choices, options};
use mig_sql::{Table, TableColumn};

pub use self::find::Found;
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

impl Term {
    fn is_equality(&self) -> bool {
        matches!(self.comparison, Comparison::Equal | Comparison::EqualOrNull)
    }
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
        self.binders().all(|(term, _)| term.is_equality())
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
        Ok(self.add_parameters(row, &mut parameters)?.then_some(parameters))
    }

    /// Adds them to a list, and says whether anything can match.
    fn add_parameters(&self, row: &[Value], parameters: &mut Row) -> Result<bool> {
        for (term, binder) in self.binders() {
            let mut value = binder.loose(row)?;
            if value.is_null() && term.comparison != Comparison::EqualOrNull {
                return Ok(false);
            }
            let fits = term.comparison != Comparison::Like
                && self.link.dialect.fit(&mut value, &term.column).is_ok();
            parameters.push(if fits { value } else { binder.loose(row)? });
        }
        Ok(true)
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

    /// Text that is the same for two rows if any collation might take their keys for equal.
    pub fn likeness(&self, row: &[Value]) -> Result<Option<Text>> {
        let Some(key) = self.parameters(row)? else { return Ok(None) };
        let mut likeness = Text::default();
        for (_, value) in self.binders().zip(&key).filter(|((term, _), _)| term.is_equality()) {
            let _ = match value {
                Value::Text(text) => {
                    write!(likeness, "{}\0", deunicode::deunicode(text.trim_end()).to_lowercase())
                }
                Value::Decimal(it) => {
                    write!(likeness, "{}{:?}\0", it.is_negative(), it.significant())
                }
                other => write!(likeness, "{other}\0"),
            };
        }
        Ok(Some(likeness))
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
