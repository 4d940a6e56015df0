//! Reads a table's description from SQLite's pragmas.

use mig_core::{Decimal, Result, Text, Value};
use mig_sql::{
    ColumnDefault, Connection, ForeignKey, Index, Listing, Native, Table, TableColumn, TableName,
};

use crate::dialect::{ENGINE, declared_type};

pub(crate) fn describe(db: &mut dyn Connection, name: &TableName) -> Result<Option<Table>> {
    let named = [Value::from(name.name.clone())];
    let sql = r#"SELECT name, upper(type), "notnull", dflt_value, pk, hidden
                 FROM pragma_table_xinfo(?) WHERE hidden <> 1 ORDER BY cid"#;
    let rows = db.rows(sql, &named)?;
    if rows.is_empty() {
        return Ok(None);
    }
    let mut key: Vec<_> = rows.iter().filter(|row| is_set(&row[4])).collect();
    key.sort_by_key(|row| row[4].as_int());
    let mut table = Table::new(name.clone(), rows.iter().map(|row| column(row)).collect())
        .with_primary_key(key.iter().map(|row| text(&row[0])));
    let key_has_index = read_indexes(db, &mut table)?;
    if let [only] = table.primary_key.as_slice()
        && !key_has_index
    {
        // A primary key without an index is the row id, which SQLite numbers.
        let is_key = |column: &&mut TableColumn| column.name == only;
        table.columns.iter_mut().filter(is_key).for_each(|it| *it = it.clone().identity());
    }
    table.foreign_keys = foreign_keys(db, &named)?;
    table.extras.extend(triggers(db, name)?);
    // No pragma tells of these, so the table's own statement is searched.
    let sql = "SELECT sql GLOB '*[ ,(][Cc][Hh][Ee][Cc][Kk][ (]*', sql LIKE '% COLLATE %'
               FROM sqlite_schema WHERE type = 'table' AND name = ? COLLATE NOCASE";
    let found = db.rows(sql, &named)?.concat().into_iter().zip(["checks", "collations"]);
    table.extras.extend(found.filter(|(flag, _)| is_set(flag)).map(|(_, what)| what.into()));
    Ok(Some(table))
}

pub(crate) fn triggers(db: &mut dyn Connection, table: &TableName) -> Result<Vec<String>> {
    let sql =
        "SELECT name FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE";
    let rows = db.rows(sql, &[table.name.clone().into()])?;
    Ok(rows.iter().map(|row| format!("trigger `{}`", row[0])).collect())
}

pub(crate) fn list(db: &mut dyn Connection) -> Result<Listing> {
    let sql = r"SELECT name, type FROM pragma_table_list WHERE schema = 'main'
                AND type <> 'shadow' AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name";
    let mut listing = Listing::default();
    for row in db.rows(sql, &[])? {
        match row[1].as_str() {
            Some("table") => listing.tables.push(text(&row[0]).as_str().into()),
            Some("view") => listing.others.push(format!("view `{}`", row[0])),
            _ => listing.others.push(format!("virtual table `{}`", row[0])),
        }
    }
    Ok(listing)
}

fn column(row: &[Value]) -> TableColumn {
    let declaration = row[1].to_string();
    TableColumn {
        name: text(&row[0]),
        ty: declared_type(&declaration),
        required: is_set(&row[2]),
        default: row[3].as_str().and_then(default),
        identity: false,
        generated: is_set(&row[5]),
        native: Some(Native { engine: ENGINE, declaration }),
    }
}

fn default(sql: &str) -> Option<ColumnDefault> {
    let quoted = sql.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    Some(match sql.to_uppercase().as_str() {
        "NULL" => return None,
        "CURRENT_TIMESTAMP" | "CURRENT_DATE" | "CURRENT_TIME" => ColumnDefault::Now,
        flag @ ("TRUE" | "FALSE") => ColumnDefault::Literal((flag == "TRUE").into()),
        _ if let Some(inner) = quoted.filter(|inner| !inner.replace("''", "").contains('\'')) => {
            ColumnDefault::Literal(inner.replace("''", "'").into())
        }
        _ if let Some(number) = Decimal::parse(sql) => ColumnDefault::Literal(number.into()),
        _ => ColumnDefault::Other(sql.into()),
    })
}

/// Fills in the indexes, and says whether the primary key has one of its own.
fn read_indexes(db: &mut dyn Connection, table: &mut Table) -> Result<bool> {
    let sql = r#"SELECT list.name, list."unique", list.origin, list.partial, info.name
                 FROM pragma_index_list(?) list, pragma_index_info(list.name) info
                 ORDER BY list.seq DESC, info.seqno"#;
    let rows = db.rows(sql, &[table.name.name.clone().into()])?;
    let mut key_has_index = false;
    for parts in rows.chunk_by(|a, b| a[0] == b[0]) {
        let (name, unique) = (text(&parts[0][0]), is_set(&parts[0][1]));
        if parts[0][2].as_str() == Some("pk") {
            key_has_index = true;
        } else if is_set(&parts[0][3]) || parts.iter().any(|part| part[4].is_null()) {
            table.extras.push(format!("partial or expression index `{name}`"));
        } else {
            let columns = parts.iter().map(|part| text(&part[4])).collect();
            table.indexes.push(Index { name, columns, unique });
        }
    }
    Ok(key_has_index)
}

fn foreign_keys(db: &mut dyn Connection, named: &[Value]) -> Result<Vec<ForeignKey>> {
    // A key that names no parent columns means the parent's primary key.
    let sql = r#"SELECT id, "table", "from", on_delete, on_update, coalesce("to",
                   (SELECT name FROM pragma_table_info(list."table") WHERE pk = list.seq + 1))
                 FROM pragma_foreign_key_list(?) list ORDER BY id DESC, seq"#;
    let foreign_key = |parts: &[Vec<Value>]| ForeignKey {
        name: None,
        columns: parts.iter().map(|part| text(&part[2])).collect(),
        parent: text(&parts[0][1]).as_str().into(),
        parent_columns: parts.iter().map(|part| text(&part[5])).collect(),
        on_delete: text(&parts[0][3]),
        on_update: text(&parts[0][4]),
    };
    Ok(db.rows(sql, named)?.chunk_by(|a, b| a[0] == b[0]).map(foreign_key).collect())
}

pub(crate) fn referrers(
    db: &mut dyn Connection,
    parent: &TableName,
) -> Result<Vec<(TableName, ForeignKey)>> {
    let sql = r#"SELECT DISTINCT child.name FROM sqlite_schema child, pragma_foreign_key_list(child.name) list
                 WHERE child.type = 'table' AND list."table" = ? COLLATE NOCASE"#;
    let mut found = Vec::new();
    for child in db.rows(sql, &[parent.name.clone().into()])? {
        let keys = foreign_keys(db, &child)?.into_iter();
        let to_parent = keys.filter(|key| key.parent.name.eq_ignore_ascii_case(&parent.name));
        found.extend(to_parent.map(|key| (text(&child[0]).as_str().into(), key)));
    }
    Ok(found)
}

fn text(value: &Value) -> Text {
    value.to_string().into()
}

fn is_set(flag: &Value) -> bool {
    flag.as_int().is_some_and(|number| number != 0)
}
