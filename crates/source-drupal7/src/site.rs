//! A Drupal 7 database: its tables, modules and variables.

use foldhash::{HashMap, HashSet};
use mig_core::{Error, Map, Result, Text, Value};
use mig_php::{array, from_bytes, to_bytes};
use mig_sql::{Access, Connection, Database, TableName};

use crate::Query;

/// An open connection to a Drupal 7 site's database. Tables are named without their prefix.
pub struct Site {
    db: Box<dyn Connection>,
    prefix: Text,
    tables: HashSet<Text>,
    modules: HashSet<Text>,
    /// Still serialized. Drupal 7 reads them all for every request, so they are few.
    variables: HashMap<Text, Value>,
}

impl Site {
    /// Connects. Without a `prefix`, it is that of the one site in the database.
    pub fn open(database: &Database, prefix: Option<&str>) -> Result<Self> {
        let mut db = database.connect(Access::Read)?;
        let listed = db.list()?.tables.into_iter().filter(|table| table.schema.is_none());
        let tables: HashSet<_> = listed.map(|table| table.name).collect();
        let prefix = choose_prefix(&tables, prefix).map_err(|error| error.context(database))?;
        let (modules, variables) = Default::default();
        let mut site = Self { db, prefix, tables, modules, variables };
        let enabled = Query::new("system", "s").columns("s", "name");
        let enabled = site.rows(&enabled.filter("s.type = 'module' AND s.status <> 0"))?;
        site.modules = enabled.iter().map(|row| text(&row[0]).into()).collect();
        let variables = site.rows(&Query::new("variable", "v").columns("v", "name value"))?;
        let named = |mut row: Vec<Value>| (text(&row[0]).into(), row[1].take());
        site.variables = variables.into_iter().map(named).collect();
        Ok(site)
    }

    /// What the names of its tables start with.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// Whether a module is enabled.
    pub fn has_module(&self, name: &str) -> bool {
        self.modules.contains(name)
    }

    /// Whether a table is there.
    pub fn has_table(&self, name: &str) -> bool {
        self.tables.contains(&self.table(name).name)
    }

    /// The names of a table's columns.
    pub fn columns(&mut self, table: &str) -> Result<Vec<Text>> {
        Ok(self.db.require_table(&self.table(table))?.names().map(Into::into).collect())
    }

    /// Whether a table has a column, such as one that a contributed module adds.
    pub fn has_column(&mut self, table: &str, column: &str) -> Result<bool> {
        Ok(self.columns(table)?.iter().any(|name| name == column))
    }

    /// Selects every column of a table.
    pub fn all_of(&mut self, table: &str, alias: &str) -> Result<Query> {
        let columns = self.columns(table)?;
        Ok(columns.iter().fold(Query::new(table, alias), |query, it| query.column(alias, it, it)))
    }

    /// A variable's value, if it is set.
    pub fn find_variable(&self, name: &str) -> Option<Value> {
        self.variables.get(name).map(unpack)
    }

    /// A variable's value, or null.
    pub fn variable(&self, name: &str) -> Value {
        self.find_variable(name).unwrap_or_default()
    }

    /// The code of the default language, if one was ever chosen.
    pub fn default_language(&self) -> Option<Text> {
        array::get(&self.variable("language_default"), "language")?.as_str().map(Into::into)
    }

    /// Whether a variable is a list or map with this value in it.
    pub fn variable_lists(&self, name: &str, value: &str) -> bool {
        array::values(&self.variable(name)).any(|listed| listed.as_str() == Some(value))
    }

    /// The rows of a query with a small result, with each value as text or null.
    pub fn rows(&mut self, query: &Query) -> Result<Vec<Vec<Value>>> {
        let mut rows = Vec::new();
        self.each(query, |row| rows.push(row.iter_mut().map(Value::take).collect()))?;
        Ok(rows)
    }

    /// As [`Site::rows`], by column name.
    pub fn records(&mut self, query: &Query) -> Result<Vec<Map>> {
        let named = |row: Vec<Value>| query.names().cloned().zip(row).collect();
        Ok(self.rows(query)?.into_iter().map(named).collect())
    }

    /// How many rows a query has.
    pub fn count(&mut self, query: &Query) -> Result<u64> {
        let sql = query.counting_sql(self.db.dialect(), &self.prefix);
        Ok(mig_php::to_int(&self.db.value(&sql, query.parameters())?) as u64)
    }

    pub(crate) fn is_distant(&self) -> bool {
        self.db.round_trip().is_some()
    }

    pub(crate) fn each(&mut self, query: &Query, mut each: impl FnMut(&mut [Value])) -> Result<()> {
        stream(&mut *self.db, &self.prefix, query, |row| {
            each(row);
            Ok(())
        })
    }

    /// The values of a query's second column, under the integer in its first.
    pub(crate) fn grouped(&mut self, query: &Query) -> Result<HashMap<i64, Vec<Value>>> {
        let mut groups = HashMap::<_, Vec<_>>::default();
        self.each(query, |row| {
            groups.entry(mig_php::to_int(&row[0])).or_default().push(row[1].take());
        })?;
        Ok(groups)
    }

    fn table(&self, name: &str) -> TableName {
        format!("{}{name}", self.prefix).as_str().into()
    }
}

/// Runs a query, and gives each value as PHP gets it from a database: as text, or null.
pub(crate) fn stream(
    db: &mut dyn Connection,
    prefix: &str,
    query: &Query,
    mut each: impl FnMut(&mut [Value]) -> Result<()>,
) -> Result<()> {
    db.query(&query.sql(db.dialect(), prefix), query.parameters(), &mut |row| {
        for value in row.iter_mut() {
            *value = match value.take() {
                plain @ (Value::Null | Value::Text(_)) => plain,
                Value::Bytes(bytes) => from_bytes(bytes),
                Value::Bool(flag) => if flag { "1" } else { "0" }.into(),
                Value::Int(number) => itoa::Buffer::new().format(number).into(),
                other => other.to_string().into(),
            };
        }
        each(row)
    })
}

/// A serialized column's value. As in PHP, one that is damaged or null gives false.
pub fn unpack(stored: &Value) -> Value {
    let unpacked = to_bytes(stored).and_then(|bytes| mig_php::unserialize_objects(&bytes));
    unpacked.unwrap_or(Value::Bool(false))
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn choose_prefix(tables: &HashSet<Text>, given: Option<&str>) -> Result<Text> {
    let is_site = |prefix: &&str| tables.contains(format!("{prefix}variable").as_str());
    let mut found: Vec<_> =
        tables.iter().filter_map(|name| name.strip_suffix("system")).filter(is_site).collect();
    found.sort_unstable();
    let listed = || found.iter().map(|it| format!("`{it}`")).collect::<Vec<_>>().join(", ");
    match (given, &found[..]) {
        (_, []) => Err(Error::config("no Drupal 7 site is there")
            .with_hint("such a site has the tables `system` and `variable`")),
        (Some(given), _) if found.contains(&given) => Ok(given.into()),
        (Some(given), _) => Err(Error::config(format!("no site has the table prefix `{given}`"))
            .with_hint(format!("the prefixes there are {}", listed()))),
        (None, &[only] | &[only @ "", ..]) => Ok(only.into()),
        (None, _) => Err(Error::config(format!("it holds sites with the prefixes {}", listed()))
            .with_hint("choose one with `prefix`")),
    }
}
