//! A script's SQL, with its values bound.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use mig_core::{Error, Result, Schema, Value};
use mig_php::array;
use mig_sql::Connection;
use regex_lite::Regex;

/// How many queries' columns are remembered.
const REMEMBERED: usize = 256;

/// A mark, or something in which a `?` or a `:` is none: a string, a name, a comment or a cast.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)'[^']*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/|::|\?|:[A-Za-z_]\w*(?:\[\])?"#)
        .expect("the pattern is valid")
});

pub(crate) struct Querier {
    pub db: Box<dyn Connection>,
    schemas: HashMap<String, Arc<Schema>>,
}

pub(crate) struct Query {
    pub sql: String,
    pub values: Vec<Value>,
    pub schema: Arc<Schema>,
}

impl Querier {
    pub(crate) fn new(db: Box<dyn Connection>) -> Self {
        Self { db, schemas: HashMap::new() }
    }

    pub(crate) fn prepare(&mut self, written: &str, parameters: &Value) -> Result<Query> {
        let dialect = self.db.dialect();
        let (sql, values) = bind(written, parameters, |number| dialect.placeholder(number))?;
        if !self.schemas.contains_key(&sql) {
            if self.schemas.len() == REMEMBERED {
                self.schemas.clear();
            }
            // Not every engine describes a query that has marks, and the names do not depend on them.
            let (unbound, _) = bind(written, parameters, |_| "NULL".into())?;
            let columns =
                self.db.describe_query(&sql).or_else(|_| self.db.describe_query(&unbound))?;
            self.schemas
                .insert(sql.clone(), Schema::untyped(columns.into_iter().map(|it| it.name)).into());
        }
        Ok(Query { schema: self.schemas[&sql].clone(), sql, values })
    }

    /// A list with a map for each row, if that takes no more than `room` bytes.
    pub(crate) fn all_rows(
        &mut self,
        sql: &str,
        parameters: &Value,
        mut room: usize,
    ) -> Result<Value> {
        let (Query { sql, values, schema }, mut rows) =
            (self.prepare(sql, parameters)?, Vec::new());
        self.db.query(&sql, &values, &mut |values| {
            let row = Value::from(schema.to_map(values));
            room = room.checked_sub(row.weight()).ok_or_else(|| {
                Error::row("the query's rows are past the script's memory limit")
                    .with_hint("a source's `query` streams any number")
            })?;
            rows.push(row);
            Ok(())
        })?;
        Ok(Value::List(rows))
    }
}

/// The SQL with the engine's own marks, and the value for each.
fn bind(
    written: &str,
    parameters: &Value,
    mark: impl Fn(usize) -> String,
) -> Result<(String, Vec<Value>)> {
    let (mut sql, mut values, mut done) = (String::new(), Vec::new(), 0);
    let (is_named, mut listed) = (matches!(parameters, Value::Map(_)), array::values(parameters));
    for token in TOKEN.find_iter(written) {
        let text = token.as_str();
        let value = match text.strip_prefix(':').filter(|name| *name != ":") {
            Some(name) if is_named => {
                array::get(parameters, name.trim_end_matches("[]")).or(array::get(parameters, text))
            }
            None if text == "?" && !is_named => listed.next(),
            _ => continue,
        };
        let items = match value
            .ok_or_else(|| Error::row(format!("the query has no value for a `{text}`")))?
        {
            Value::List(items) if items.is_empty() => {
                return Err(Error::row("an empty list cannot be bound"));
            }
            Value::List(items) => items.as_slice(),
            single => std::slice::from_ref(single),
        };
        let marks: Vec<_> = (values.len() + 1..).take(items.len()).map(&mark).collect();
        sql.extend([&written[done..token.start()], &marks.join(", ")]);
        values.extend_from_slice(items);
        done = token.end();
    }
    if !is_named && listed.next().is_some() {
        return Err(Error::row("the query has more values than `?` marks"));
    }
    Ok((sql + &written[done..], values))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_are_found_outside_strings_and_comments() {
        for (sql, parameters, expected) in [
            (
                "a = ? AND b IN (?) -- ?",
                r#"[1, ["x", "y"]]"#,
                Some("a = $1 AND b IN ($2, $3) -- ?"),
            ),
            (
                "'it''s :a' = :a::text OR c IN (:b[])",
                r#"{"a": 1, ":b[]": [2]}"#,
                Some("'it''s :a' = $1::text OR c IN ($2)"),
            ),
            ("a = ?", "[]", None),
            ("a = 1", "[1]", None),
        ] {
            let bound = bind(sql, &serde_json::from_str(parameters).unwrap(), |n| format!("${n}"));
            assert_eq!(bound.ok().map(|(sql, _)| sql).as_deref(), expected);
        }
    }
}
