//! Reads tables and columns from `information_schema`.

use mig_core::{Result, Type, Value};
use mig_sql::{ColumnDefault, Dialect, Listing, Native, Table, TableColumn, TableName};

use crate::connection::MySqlConnection;
use crate::declaration::{Declaration, unquote};
use crate::dialect::{ENGINE, Flavor};
use crate::keys;
use crate::link::Rows;
use crate::value::text;

/// Each catalog is asked by itself: joined, MariaDB would open every table of the server.
const OF_TABLE: &str = "table_schema = ? AND table_name = ?";

const TRIGGERS: &str = "SELECT trigger_name FROM information_schema.triggers
                        WHERE event_object_schema = ? AND event_object_table = ?";

/// Keeps a request far below any server's `max_allowed_packet`.
const TABLES_AT_ONCE: usize = 200;

/// Runs queries whose two `?` are a schema and a name, for many tables in each round trip.
pub(crate) fn about_each<const N: usize>(
    db: &mut MySqlConnection,
    queries: [&str; N],
    tables: &[TableName],
) -> Result<Vec<[Rows; N]>> {
    let mut found = Vec::new();
    for tables in tables.chunks(TABLES_AT_ONCE) {
        let spell = |table| {
            let [schema, name] = db.named(table).map(|part| db.flavor.literal(&part));
            let fillers = [schema, name, String::new()];
            queries.map(|sql| sql.split('?').zip(&fillers).flat_map(|(a, b)| [a, b]).collect())
        };
        let spelled: Vec<String> = tables.iter().flat_map(spell).collect();
        let mut answers = db.link.ask_all(&spelled)?.into_iter();
        found.extend(tables.iter().map(|_| queries.map(|_| answers.next().unwrap_or_default())));
    }
    Ok(found)
}

fn columns(db: &mut MySqlConnection, names: &[TableName]) -> Result<Vec<[Rows; 1]>> {
    let sql = format!(
        "SELECT column_name, column_type, collation_name, is_nullable, column_default, extra
         FROM information_schema.columns WHERE {OF_TABLE} ORDER BY ordinal_position"
    );
    about_each(db, [&sql], names)
}

fn bare_table(flavor: Flavor, name: &TableName, rows: &Rows) -> Table {
    Table::new(name.clone(), rows.iter().map(|row| column(flavor, row)).collect())
}

pub(crate) fn describe_columns(
    db: &mut MySqlConnection,
    names: &[TableName],
) -> Result<Vec<Option<Table>>> {
    let found = names.iter().zip(columns(db, names)?);
    Ok(found
        .map(|(name, [rows])| (!rows.is_empty()).then(|| bare_table(db.flavor, name, &rows)))
        .collect())
}

pub(crate) fn describe(
    db: &mut MySqlConnection,
    names: &[TableName],
) -> Result<Vec<Option<Table>>> {
    let columns = columns(db, names)?;
    let named =
        names.iter().zip(&columns).map(|(name, [rows])| (!rows.is_empty()).then_some((name, rows)));
    let present: Vec<_> = named.clone().flatten().map(|(name, _)| name.clone()).collect();
    let queries = [checks(db.flavor), keys::INDEXES, keys::KEY_COLUMNS, keys::KEY_RULES, TRIGGERS];
    let mut details = about_each(db, queries, &present)?.into_iter();
    Ok(named
        .map(|found| found.and_then(|(name, rows)| Some(table(db, name, rows, details.next()?))))
        .collect())
}

fn table(db: &MySqlConnection, name: &TableName, rows: &Rows, details: [Rows; 5]) -> Table {
    let [checks, indexes, key_columns, key_rules, triggers] = details;
    let mut table = bare_table(db.flavor, name, rows);
    add_checks(db.flavor, &mut table, &checks);
    keys::add_indexes(db, &mut table, &indexes);
    table.foreign_keys = keys::foreign_keys(db, &key_columns, &key_rules);
    table.extras.extend(triggers.iter().map(|row| trigger(row)));
    let updated = rows.iter().filter(|row| text(&row[5]).contains("on update"));
    table.extras.extend(updated.map(|row| format!("ON UPDATE of `{}`", text(&row[0]))));
    if rows.iter().any(|row| text(&row[2]).ends_with("_ci")) {
        table.extras.push("collations".into());
    }
    table
}

fn column(flavor: Flavor, row: &[Value]) -> TableColumn {
    let mut declaration = text(&row[1]).to_string();
    if !row[2].is_null() {
        declaration += &format!(" COLLATE {}", text(&row[2]));
    }
    let extra = text(&row[5]);
    let mut column = TableColumn {
        required: text(&row[3]) == "NO",
        identity: extra.contains("auto_increment"),
        generated: extra.contains(" GENERATED") && !extra.starts_with("DEFAULT_GENERATED"),
        ..TableColumn::new(text(&row[0]), Declaration::new(&declaration).ty())
    };
    column.native = Some(Native { engine: ENGINE, declaration });
    if !row[4].is_null() {
        let is_sql = flavor == Flavor::MariaDb || extra.contains("DEFAULT_GENERATED");
        column.default = default(flavor, &text(&row[4]), is_sql, &column);
    }
    column
}

/// MariaDB shows every default as SQL. MySQL shows a fixed one bare, and escapes an expression.
fn default(
    flavor: Flavor,
    shown: &str,
    is_sql: bool,
    column: &TableColumn,
) -> Option<ColumnDefault> {
    const CLOCKS: [&str; 5] = ["current_timestamp", "now", "curdate", "curtime", "utc_timestamp"];
    let unescaped = unquote(&format!("'{shown}'")).map(|(sql, _)| sql.into_owned());
    let sql = unescaped.filter(|_| flavor == Flavor::MySql && is_sql).unwrap_or(shown.into());
    let function = sql.trim_end_matches(|it: char| it.is_ascii_digit() || "()".contains(it));
    let quoted = unquote(sql.trim_start_matches("_utf8mb4")).filter(|(_, rest)| rest.is_empty());
    let mut value: Value = match &column.ty {
        _ if is_sql && sql == "NULL" => return None,
        _ if is_sql && CLOCKS.contains(&&*function.to_lowercase()) => {
            return Some(ColumnDefault::Now);
        }
        Type::Bool | Type::Int { .. } if let Some(bits) = sql.strip_prefix("b'") => {
            u64::from_str_radix(bits.trim_end_matches('\''), 2).ok().into()
        }
        // MySQL shows bytes only up to the first zero.
        Type::Bytes(_) if !is_sql => Value::Null,
        Type::Bytes(_) if let Some(hex) = sql.strip_prefix("0x").or(sql.strip_prefix("x'")) => {
            const_hex::decode(hex.trim_end_matches('\'')).map_or(Value::Null, Value::Bytes)
        }
        _ if !is_sql => shown.into(),
        _ if let Some((literal, _)) = quoted => literal.as_ref().into(),
        _ => mig_core::Decimal::parse(&sql).into(),
    };
    // The catalog shows `?` for a character outside the basic plane, and for a byte that is none.
    let is_exact = !value.is_null() && !sql.contains('?') && column.ty.fit(&mut value).is_ok();
    Some(if is_exact { ColumnDefault::Literal(value) } else { ColumnDefault::Other(sql) })
}

fn checks(flavor: Flavor) -> &'static str {
    match flavor {
        Flavor::MariaDb => {
            "SELECT constraint_name, check_clause FROM information_schema.check_constraints
             WHERE constraint_schema = ? AND table_name = ?"
        }
        Flavor::MySql => {
            "SELECT constraint_name, check_clause FROM information_schema.check_constraints
             JOIN information_schema.table_constraints USING (constraint_schema, constraint_name)
             WHERE table_schema = ? AND table_name = ? AND constraint_type = 'CHECK'"
        }
    }
}

/// Lists the checks, except that one which only asks for JSON gives its column that type.
fn add_checks(flavor: Flavor, table: &mut Table, checks: &Rows) {
    for row in checks {
        let is_json = |it: &&mut TableColumn| {
            it.ty == Type::Text(None)
                && text(&row[1]) == format!("json_valid({})", flavor.quote(&it.name))
        };
        match table.columns.iter_mut().find(is_json) {
            Some(column) => (column.ty, column.native) = (Type::Json, None),
            None => table.extras.push(format!("check `{}`", text(&row[0]))),
        }
    }
}

fn trigger(row: &[Value]) -> String {
    format!("trigger `{}`", text(&row[0]))
}

pub(crate) fn triggers(db: &mut MySqlConnection, table: &TableName) -> Result<Vec<String>> {
    Ok(db.rows(TRIGGERS, &db.named(table))?.iter().map(|row| trigger(row)).collect())
}

/// As [`fact`], for many tables and as text.
pub(crate) fn facts(
    db: &mut MySqlConnection,
    tables: &[TableName],
    expressions: &str,
) -> Result<Vec<Option<Vec<Value>>>> {
    let found = about_each(db, [&about_table(expressions)], tables)?;
    Ok(found.into_iter().map(|[mut rows]| rows.pop()).collect())
}

fn about_table(expressions: &str) -> String {
    format!("SELECT {expressions} FROM information_schema.tables t WHERE {OF_TABLE}")
}

/// An expression over the table's row `t` in the catalog, if it has one.
pub(crate) fn fact(
    db: &mut MySqlConnection,
    table: &TableName,
    expression: &str,
) -> Result<Option<Value>> {
    Ok(db.rows(&about_table(expression), &db.named(table))?.concat().pop())
}

pub(crate) fn list(db: &mut MySqlConnection) -> Result<Listing> {
    let mut listing = Listing::default();
    for sql in [
        "SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = ?",
        "SELECT routine_name, 'routine' FROM information_schema.routines WHERE routine_schema = ?",
        "SELECT event_name, 'event' FROM information_schema.events WHERE event_schema = ?",
    ] {
        for row in db.rows(&format!("{sql} ORDER BY 1"), &[db.link.address.database().into()])? {
            let name = text(&row[0]);
            match text(&row[1]).to_lowercase().as_str() {
                "base table" | "system versioned" => listing.tables.push(name.as_str().into()),
                kind => listing.others.push(format!("{kind} `{name}`")),
            }
        }
    }
    Ok(listing)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defaults_are_read_as_each_server_shows_them() {
        use Flavor::{MariaDb, MySql};
        for (flavor, declared, shown, extra, expected) in [
            (MariaDb, "varchar(9)", "'it''s'", "", "it's"),
            (MariaDb, "varchar(9)", "NULL", "", "none"),
            (MariaDb, "varchar(9)", "'NULL'", "", "NULL"),
            (MariaDb, "int(11)", "-1", "", "-1"),
            (MariaDb, "int(11)", "(1 + 1)", "", "other"),
            (MariaDb, "bit(8)", "b'101'", "", "5"),
            (MariaDb, "datetime(6)", "current_timestamp(6)", "", "now"),
            (MariaDb, "date", "'0000-00-00'", "", "other"),
            (MySql, "varchar(9)", "now()", "", "now()"),
            (MySql, "varbinary(9)", "0x61", "", "other"),
            (MySql, "text", r"_utf8mb4\'it\\\'s\'", "DEFAULT_GENERATED", "it's"),
            (MySql, "timestamp", "CURRENT_TIMESTAMP", "DEFAULT_GENERATED", "now"),
        ] {
            let row = [
                "c".into(),
                declared.into(),
                Value::Null,
                "YES".into(),
                shown.into(),
                extra.into(),
            ];
            let found = match column(flavor, &row).default {
                None => "none".into(),
                Some(ColumnDefault::Literal(value)) => value.to_string(),
                Some(ColumnDefault::Now) => "now".into(),
                Some(ColumnDefault::Other(_)) => "other".into(),
            };
            assert_eq!(found, expected, "{shown}");
        }
    }
}
