//! The set-based statements that apply a [`Source`] to a table.

use mig_core::{Error, Result, Value};
use mig_sql::{EachRow, Table, TableColumn};

use crate::client::Client;
use crate::dialect::DIALECT;
use crate::stage::Source;
use crate::types::{Declared, EXACT_COLLATION};

/// `ORDER BY` makes the server number an identity in the rows' order.
pub(crate) fn insert(client: &mut Client, into: &Table, source: Source<'_>) -> Result<u64> {
    let (table, names) = (DIALECT.table(&into.name), DIALECT.list(into.names()));
    let (values, from) = (stored(into).collect::<Vec<_>>().join(", "), source.sql);
    let sql = format!("INSERT INTO {table} ({names}) SELECT {values} FROM {from} ORDER BY s.n");
    client.count(&sql, source.bound)
}

/// An identity cannot be updated, so a row matches only if it has the right one already.
pub(crate) fn update(
    client: &mut Client,
    table: &Table,
    keys: usize,
    source: Source<'_>,
) -> Result<u64> {
    let (mut condition, mut settings) = (Vec::new(), Vec::new());
    for (index, term) in equalities(table).enumerate() {
        let is_fixed = index < keys || table.columns[index].identity;
        if is_fixed { condition.push(term) } else { settings.push(term) }
    }
    if settings.is_empty() {
        return Err(Error::row(format!("the identity of `{}` cannot be changed", table.name)));
    }
    let (condition, settings) = (condition.join(" AND "), settings.join(", "));
    let (name, from) = (DIALECT.table(&table.name), source.sql);
    let sql = format!("UPDATE t SET {settings} FROM {name} AS t JOIN {from} ON {condition}");
    client.count(&sql, source.bound)
}

pub(crate) fn delete(client: &mut Client, key: &Table, source: Source<'_>) -> Result<u64> {
    client.count(&format!("DELETE t FROM {}", with_keys(key, &source)), source.bound)
}

pub(crate) fn select(
    client: &mut Client,
    columns: &Table,
    key: &Table,
    source: Source<'_>,
    each: EachRow<'_>,
) -> Result<()> {
    let read: Vec<_> = columns.columns.iter().map(|column| DIALECT.read_column(column)).collect();
    let sql = format!("SELECT {} FROM {}", read.join(", "), with_keys(key, &source));
    client.run(&sql, source.bound, each)
}

fn with_keys(key: &Table, source: &Source<'_>) -> String {
    let (table, condition) = (DIALECT.table(&key.name), equalities(key).collect::<Vec<_>>());
    format!(
        "{table} AS t WHERE EXISTS (SELECT 1 FROM {} WHERE {})",
        source.sql,
        condition.join(" AND ")
    )
}

fn stored(table: &Table) -> impl Iterator<Item = String> {
    let columns = table.columns.iter().enumerate();
    columns.map(|(index, column)| Declared::of(column).stored(&format!("s.c{index}")))
}

fn equalities(table: &Table) -> impl Iterator<Item = String> {
    let pairs = table.names().zip(stored(table));
    pairs.map(|(name, value)| format!("t.{} = {value}", DIALECT.quote(name)))
}

/// Fails for a value that only the server can judge, and that writing would not refuse cleanly.
pub(crate) fn refuse_misfits(
    client: &mut Client,
    table: &Table,
    values: &[Value],
    source: &Source<'_>,
) -> Result<()> {
    let width = table.columns.len();
    for (index, column) in table.columns.iter().enumerate() {
        let cells = values.iter().skip(index).step_by(width);
        let Some((test, why)) = misfit_test(column, &format!("s.c{index}"), cells) else {
            continue;
        };
        let sql = format!("SELECT MIN(s.n) FROM {} WHERE {test}", source.sql);
        if let Some(row) = client.last_value(&sql, source.bound.clone())?.as_int() {
            let (value, ty) =
                (values[row as usize * width + index].brief(), Declared::of(column).sized);
            return Err(Error::row(format!(
                "`{}`: {value} does not fit {ty}: it {why}",
                column.name
            )));
        }
    }
    Ok(())
}

/// A condition that finds the misfits among `cells`, if there can be any, and what is wrong.
fn misfit_test<'a>(
    column: &TableColumn,
    carried: &str,
    mut cells: impl Iterator<Item = &'a Value>,
) -> Option<(String, &'static str)> {
    let declared = Declared::of(column);
    // An error in parsing it would end the transaction.
    if declared.name == "xml" {
        let test = format!("{carried} IS NOT NULL AND TRY_CAST({carried} AS xml) IS NULL");
        return Some((test, "is not well-formed"));
    }
    // The server would store `?`, or a letter that looks alike.
    let beyond_ascii = |cell: &Value| cell.as_str().is_some_and(|text| !text.is_ascii());
    (declared.has_code_page() && cells.any(beyond_ascii)).then(|| {
        let narrowed = format!("CAST({} AS varchar(max))", declared.stored(carried));
        let test = format!("CAST({narrowed} AS nvarchar(max)) COLLATE {EXACT_COLLATION} <> {carried} COLLATE {EXACT_COLLATION}");
        (test, "has a character that the column's code page lacks")
    })
}
