//! Reads what a database holds from its `sys` views.

mod columns;
mod keys;

use mig_core::{Result, Text, Value};
use mig_sql::{Connection, Listing, Table, TableName};

pub(crate) use columns::describe_query;
pub(crate) use keys::{referrers, untrusted_keys};

use crate::dialect::DIALECT;

pub(crate) fn describe(db: &mut dyn Connection, name: &TableName) -> Result<Option<Table>> {
    let mut table = Table::new(name.clone(), Vec::new());
    columns::read(db, &mut table)?;
    if table.columns.is_empty() {
        return Ok(None);
    }
    keys::read(db, &mut table)?;
    let sql = "SELECT type, name FROM sys.objects
               WHERE parent_object_id = OBJECT_ID(@P1) AND type IN ('C', 'TR', 'TA') ORDER BY name";
    table.extras.extend(about(db, sql, name)?.iter().map(|row| phrase(&row[0], &row[1])));
    Ok(Some(table))
}

pub(crate) fn list(db: &mut dyn Connection) -> Result<Listing> {
    let sql =
        "SELECT NULLIF(TABLE_SCHEMA, SCHEMA_NAME()), TABLE_NAME FROM INFORMATION_SCHEMA.TABLES
               WHERE TABLE_TYPE = 'BASE TABLE' AND TABLE_NAME <> 'sysdiagrams' ORDER BY 1, 2";
    let tables = db.rows(sql, &[])?.iter().map(|row| table_name(row)).collect();
    let sql = "SELECT type, name FROM sys.objects WHERE is_ms_shipped = 0
               AND type IN ('V', 'P', 'PC', 'FN', 'FS', 'FT', 'IF', 'TF', 'SN', 'SO') ORDER BY name";
    let others = db.rows(sql, &[])?.iter().map(|row| phrase(&row[0], &row[1])).collect();
    Ok(Listing { tables, others })
}

/// A view finds the new table by its name, but one that says `*` would show the wrong columns.
pub(crate) fn dependants(db: &mut dyn Connection, table: &TableName) -> Result<Vec<String>> {
    let sql = "SELECT type, name FROM sys.objects
               WHERE (parent_object_id = OBJECT_ID(@P1) AND type IN ('TR', 'TA'))
               OR (type = 'V' AND object_id IN (SELECT referencing_id
                   FROM sys.sql_expression_dependencies WHERE referenced_id = OBJECT_ID(@P1)))";
    let mut found: Vec<_> =
        about(db, sql, table)?.iter().map(|row| phrase(&row[0], &row[1])).collect();
    let sql = "SELECT DISTINCT USER_NAME(grantee_principal_id) FROM sys.database_permissions
               WHERE class = 1 AND major_id = OBJECT_ID(@P1)";
    found.extend(about(db, sql, table)?.iter().map(|row| format!("a grant to `{}`", row[0])));
    Ok(found)
}

/// Runs a query whose one parameter names a table.
fn about(db: &mut dyn Connection, sql: &str, table: &TableName) -> Result<Vec<Vec<Value>>> {
    db.rows(sql, &[DIALECT.table(table).into()])
}

fn phrase(kind: &Value, name: &Value) -> String {
    let kind = match text(kind).trim_end() {
        "C" => "check",
        "TR" | "TA" => "trigger",
        "V" => "view",
        "SN" => "synonym",
        "SO" => "sequence",
        _ => "routine",
    };
    format!("{kind} `{name}`")
}

/// From a schema, null for the default one, and a name.
fn table_name(parts: &[Value]) -> TableName {
    TableName { schema: parts[0].as_str().map(Into::into), name: text(&parts[1]) }
}

fn text(value: &Value) -> Text {
    value.to_string().into()
}

fn is_set(flag: &Value) -> bool {
    matches!(flag, Value::Bool(true) | Value::Int(1..))
}
