//! A statement that is run for many values of one key, in few round trips.

use mig_core::{Result, Value};
use mig_sql::{Connection, Dialect, EachRow};

/// Integers are asked for as ranges if they make up this few, and those are this long on average.
const MOST_RANGES: usize = 16;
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
        let taken = self.parameters.len();
        if let Some(ranges) = ranges(&keys) {
            let ranges = mig_sql::padded(&ranges);
            let between = |index: usize| {
                let [low, high] = [1, 2].map(|at| dialect.placeholder(taken + 2 * index + at));
                format!("{} BETWEEN {low} AND {high}", self.key)
            };
            let terms: Vec<_> = (0..ranges.len()).map(between).collect();
            let sql = self.sql(&format!("({})", terms.join(" OR ")));
            return run(&sql, &[&self.parameters, ranges.as_flattened()].concat());
        }
        for chunk in keys.chunks(dialect.most_listed()).map(mig_sql::padded) {
            let parameters = [&self.parameters[..], &chunk].concat();
            let list = markers(dialect, taken, chunk.len());
            run(&self.sql(&format!("{} IN ({list})", self.key)), &parameters)?;
        }
        Ok(())
    }
}

/// The first and the last of each stretch of consecutive integers, if those are few and long.
fn ranges(sorted: &[Value]) -> Option<Vec<[Value; 2]>> {
    let follows = |a: &Value, b: &Value| {
        a.as_int().is_some_and(|it| it.checked_add(1).map(Value::Int).as_ref() == Some(b))
    };
    let ends = |stretch: &[Value]| [stretch[0].clone(), stretch[stretch.len() - 1].clone()];
    let ranges: Vec<_> = sorted.chunk_by(follows).take(MOST_RANGES + 1).map(ends).collect();
    (1..=MOST_RANGES.min(sorted.len() / SHORTEST_RANGE)).contains(&ranges.len()).then_some(ranges)
}

fn markers(dialect: &dyn Dialect, after: usize, count: usize) -> String {
    (after + 1..=after + count)
        .map(|number| dialect.placeholder(number))
        .collect::<Vec<_>>()
        .join(",")
}
