//! A `SELECT` that any engine and table prefix can spell.

use indexmap::IndexMap;
use mig_core::{Text, Value};
use mig_sql::Dialect;

/// A query on a site's tables. Names are quoted and values bound; conditions are SQL.
#[derive(Clone)]
pub struct Query {
    /// By the name in the result: the table's alias and the column.
    columns: IndexMap<Text, (Text, Text)>,
    /// What leads up to each table, its name, and what follows it.
    tables: Vec<(&'static str, Text, String)>,
    conditions: Vec<String>,
    parameters: Vec<Value>,
    order: Vec<(Text, Text)>,
    is_distinct: bool,
}

impl Query {
    /// Reads from `table`, which conditions call `alias`. It has no columns yet.
    pub fn new(table: &str, alias: &str) -> Self {
        let (columns, conditions, parameters, order) = Default::default();
        let tables = vec![("FROM", table.into(), alias.into())];
        Self { columns, tables, conditions, parameters, order, is_distinct: false }
    }

    /// Adds columns, which have spaces between their names.
    pub fn columns(self, alias: &str, names: &str) -> Self {
        names.split_whitespace().fold(self, |query, name| query.column(alias, name, name))
    }

    /// Adds a column under another name.
    pub fn column(mut self, alias: &str, column: &str, name: &str) -> Self {
        self.columns.insert(name.into(), (alias.into(), column.into()));
        self
    }

    /// Adds an inner join.
    pub fn join(mut self, table: &str, alias: &str, on: &str) -> Self {
        self.tables.push(("JOIN", table.into(), format!("{alias} ON {on}")));
        self
    }

    /// Adds a left join.
    pub fn left_join(mut self, table: &str, alias: &str, on: &str) -> Self {
        self.tables.push(("LEFT JOIN", table.into(), format!("{alias} ON {on}")));
        self
    }

    /// Adds a condition.
    pub fn filter(mut self, condition: &str) -> Self {
        self.conditions.push(format!("({condition})"));
        self
    }

    /// Adds a condition with a `?` for each of `values`.
    pub fn filter_with(mut self, condition: &str, values: &[impl AsRef<str>]) -> Self {
        self.parameters.extend(values.iter().map(|value| value.as_ref().into()));
        self.filter(condition)
    }

    /// Keeps the rows whose `column` is one of `values`, if any are given.
    pub fn among(self, column: &str, values: &[impl AsRef<str>]) -> Self {
        if values.is_empty() {
            return self;
        }
        self.filter_with(&format!("{column} IN ({})", vec!["?"; values.len()].join(", ")), values)
    }

    /// Keeps the rows whose `column` is one of these integers.
    pub(crate) fn with_ids(self, column: &str, ids: impl IntoIterator<Item = i64>) -> Self {
        let mut condition = format!("{column} IN (");
        for id in ids {
            condition.extend([itoa::Buffer::new().format(id), ","]);
        }
        condition.pop();
        self.filter(&(condition + ")"))
    }

    /// Sorts by those of these columns of the result that it has, after any earlier order.
    pub fn sorted_by(mut self, names: &str) -> Self {
        for column in names.split_whitespace().filter_map(|name| self.columns.get(name)) {
            if !self.order.contains(column) {
                self.order.push(column.clone());
            }
        }
        self
    }

    /// Leaves out repeated rows.
    pub fn distinct(self) -> Self {
        Self { is_distinct: true, ..self }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &Text> {
        self.columns.keys()
    }

    pub(crate) fn parameters(&self) -> &[Value] {
        &self.parameters
    }

    pub(crate) fn sql(&self, dialect: &'static dyn Dialect, prefix: &str) -> String {
        let spell = |(alias, column): &(Text, Text)| format!("{alias}.{}", dialect.quote(column));
        let columns: Vec<_> = self.columns.values().map(spell).collect();
        let distinct = if self.is_distinct { "DISTINCT " } else { "" };
        let sql = format!("SELECT {distinct}{}{}", columns.join(", "), self.body(dialect, prefix));
        let order: Vec<_> = self.order.iter().map(spell).collect();
        if order.is_empty() { sql } else { format!("{sql} ORDER BY {}", order.join(", ")) }
    }

    pub(crate) fn counting_sql(&self, dialect: &'static dyn Dialect, prefix: &str) -> String {
        if !self.is_distinct {
            return format!("SELECT count(*){}", self.body(dialect, prefix));
        }
        let unsorted = Self { order: Vec::new(), ..self.clone() };
        format!("SELECT count(*) FROM ({}) counted", unsorted.sql(dialect, prefix))
    }

    fn body(&self, dialect: &'static dyn Dialect, prefix: &str) -> String {
        let mut sql = String::new();
        for (keyword, table, rest) in &self.tables {
            sql += &format!(" {keyword} {} {rest}", dialect.quote(&format!("{prefix}{table}")));
        }
        if !self.conditions.is_empty() {
            sql += " WHERE ";
        }
        for (number, part) in self.conditions.join(" AND ").split('?').enumerate() {
            sql.extend((number > 0).then(|| dialect.placeholder(number)));
            sql += part;
        }
        sql
    }
}
