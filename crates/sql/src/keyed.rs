//! Statements that pick rows by a list of keys.

use std::borrow::Cow;

use mig_core::{Result, Value};

use crate::{Dialect, Table};

/// Below SQL Server's 2,098 parameters and, for keys of several columns, SQLite's 1,000 terms.
pub(crate) const MOST_PARAMETERS: usize = 1024;

/// Calls `run` with `head WHERE …` and its parameters, until every key is covered.
pub(crate) fn statements(
    dialect: &dyn Dialect,
    head: &str,
    key: &Table,
    values: &[Value],
    mut run: impl FnMut(&str, &[Value]) -> Result<()>,
) -> Result<()> {
    let width = key.columns.len();
    let mut prepared = (0, String::new());
    let most = if width == 1 { dialect.most_listed() } else { MOST_PARAMETERS / width * width };
    for chunk in values.chunks(most) {
        let chunk = if width == 1 { padded(chunk) } else { chunk.into() };
        if prepared.0 != chunk.len() {
            let condition = condition(dialect, key, chunk.len() / width);
            prepared = (chunk.len(), format!("{head} WHERE {condition}"));
        }
        run(&prepared.1, &chunk)?;
    }
    Ok(())
}

/// A list of alternatives, made up to a power of two with its first so that few statements need
/// preparing.
pub fn padded<T: Clone>(list: &[T]) -> Cow<'_, [T]> {
    let mut padded = Cow::from(list);
    if let Some(first) = list.first().filter(|_| !list.len().is_power_of_two()) {
        padded.to_mut().resize(list.len().next_power_of_two(), first.clone());
    }
    padded
}

fn condition(dialect: &dyn Dialect, key: &Table, keys: usize) -> String {
    let names: Vec<_> = key.names().map(|name| dialect.quote(name)).collect();
    if let [name] = names.as_slice() {
        let markers: Vec<_> = (1..=keys).map(|number| dialect.placeholder(number)).collect();
        return format!("{name} IN ({})", markers.join(", "));
    }
    let one_key = |index: usize| {
        let numbered = names.iter().zip(index * names.len() + 1..);
        let equal =
            numbered.map(|(name, number)| format!("{name} = {}", dialect.placeholder(number)));
        equal.collect::<Vec<_>>().join(" AND ")
    };
    (0..keys).map(one_key).collect::<Vec<_>>().join(" OR ")
}
