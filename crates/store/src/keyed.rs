//! A statement that is run for many values of one key, in few round trips.

use mig_core::{Result, Value};
use mig_sql::{Connection, Dialect, EachRow};

const MOST_LISTED: usize = 1024;
/// From this length on, consecutive integers are asked for as a range.
const SHORTEST_RANGE: usize = 32;

/// `SELECT …` or `DELETE …`, with conditions of its own and one key.
#[derive(Debug, Clone, Default)]
pub struct Keyed {
    /// The statement up to its `WHERE`.
    pub head: String,
    /// The key's column, quoted, or an expression.
    pub key: String,
    /// What follows the conditions, such as `FOR UPDATE`.
    pub tail: &'static str,
    conditions: Vec<String>,
    parameters: Vec<Value>,
}

impl Keyed {
    /// A statement with no other conditions.
    pub fn new(head: String, key: String) -> Self {
        Self { head, key, ..Self::default() }
    }

    /// The same, only for the rows whose `column` holds one of `values`.
    pub fn and(
        mut self,
        dialect: &dyn Dialect,
        column: &str,
        values: impl IntoIterator<Item = Value>,
    ) -> Self {
        let before = self.parameters.len();
        self.parameters.extend(values);
        let markers = markers(dialect, before, self.parameters.len() - before);
        self.conditions.push(format!("{} IN ({markers})", dialect.quote(column)));
        self
    }

    /// Streams the rows with these keys.
    pub fn each(&self, db: &mut dyn Connection, keys: Vec<Value>, each: EachRow<'_>) -> Result<()> {
        self.statements(db.dialect(), keys, |sql, parameters| db.query(sql, parameters, each))
    }

    /// Runs the statement for these keys.
    pub fn execute(&self, db: &mut dyn Connection, keys: Vec<Value>) -> Result<()> {
        self.statements(db.dialect(), keys, |sql, parameters| db.execute(sql, parameters).map(drop))
    }

    /// Streams the rows, whatever their keys.
    pub fn all(&self, db: &mut dyn Connection, each: EachRow<'_>) -> Result<()> {
        db.query(&self.sql("1 = 1"), &self.parameters, each)
    }

    fn sql(&self, condition: &str) -> String {
        let conditions: String = self.conditions.iter().flat_map(|it| [it, " AND "]).collect();
        format!("{} WHERE {conditions}{condition} {}", self.head, self.tail)
    }

    fn statements(
        &self,
        dialect: &dyn Dialect,
        mut keys: Vec<Value>,
        mut run: impl FnMut(&str, &[Value]) -> Result<()>,
    ) -> Result<()> {
        keys.sort_unstable_by(|a, b| (a.as_int(), a.as_str()).cmp(&(b.as_int(), b.as_str())));
        keys.dedup();
        let (taken, mut listed) = (self.parameters.len(), Vec::new());
        let follows = |a: &Value, b: &Value| {
            a.as_int().is_some_and(|it| it.checked_add(1).map(Value::Int).as_ref() == Some(b))
        };
        for stretch in keys.chunk_by(follows) {
            match stretch {
                [first, .., last] if stretch.len() >= SHORTEST_RANGE => {
                    let [low, high] = [1, 2].map(|number| dialect.placeholder(taken + number));
                    let sql = self.sql(&format!("{} BETWEEN {low} AND {high}", self.key));
                    run(&sql, &[&self.parameters[..], &[first.clone(), last.clone()]].concat())?;
                }
                _ => listed.extend_from_slice(stretch),
            }
        }
        for chunk in listed.chunks(MOST_LISTED) {
            // Padded to a power of two, so that few statements need preparing.
            let (mut parameters, count) =
                ([&self.parameters[..], chunk].concat(), chunk.len().next_power_of_two());
            parameters.resize(taken + count, chunk[0].clone());
            run(
                &self.sql(&format!("{} IN ({})", self.key, markers(dialect, taken, count))),
                &parameters,
            )?;
        }
        Ok(())
    }
}

fn markers(dialect: &dyn Dialect, after: usize, count: usize) -> String {
    (after + 1..=after + count)
        .map(|number| dialect.placeholder(number))
        .collect::<Vec<_>>()
        .join(",")
}
