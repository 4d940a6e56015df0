//! Reads descriptions from `pg_catalog`.

use mig_core::{Decimal, Result, Text, Type, Value};
use mig_sql::{
    ColumnDefault, Connection, Dialect, ForeignKey, Index, Listing, Native, Table, TableColumn,
    TableName,
};

use crate::dialect::{ENGINE, PostgresDialect, THIS_DATABASE, declared_type};

/// The declaration of `a.atttypid` and `a.atttypmod` behind any domains, and whether it is built in.
/// `OFFSET 0` keeps the planner from reading all of `pg_type` for each column.
const BASE_TYPE: &str = "LATERAL (
    WITH RECURSIVE chain (id, size) AS (
        SELECT a.atttypid, a.atttypmod
        UNION ALL SELECT below.* FROM chain,
          LATERAL (SELECT typbasetype, typtypmod FROM pg_type WHERE oid = id AND typtype = 'd' OFFSET 0) below)
    SELECT format_type(id, size) AS declaration, typnamespace = 'pg_catalog'::regnamespace AS built_in
    FROM chain, LATERAL (SELECT typnamespace FROM pg_type WHERE oid = id AND typtype <> 'd' OFFSET 0) y) base";

/// A table's place, and roughly how many rows it has.
pub(crate) type Located = (String, Option<u64>);

const USER_SCHEMA: &str = r"nspname NOT LIKE 'pg\_%' AND nspname <> 'information_schema'";

/// A table as the parameter of `to_regclass`.
pub(crate) fn named(table: &TableName) -> Value {
    (&PostgresDialect as &dyn Dialect).table(table).into()
}

/// The names of the columns of `table` whose numbers are in the array `numbers`, in that order.
fn column_names(table: &str, numbers: &str) -> String {
    format!(
        "ARRAY(SELECT attname::text FROM unnest({numbers}) WITH ORDINALITY k (number, place)
               JOIN pg_attribute ON attrelid = {table} AND attnum = number ORDER BY place)"
    )
}

/// The schema, unless it is the default one, and the name of the table whose id is `table`.
fn name_parts(table: &str) -> String {
    format!(
        "(SELECT ARRAY[nullif(nspname, current_schema()), relname]::text[] FROM pg_class r
          JOIN pg_namespace n ON n.oid = relnamespace WHERE r.oid = {table})"
    )
}

/// Runs a query about the table `table_id` for each of `tables`, in one round trip, and gives the
/// rows of each. The subquery hides their number, so that one plan serves every call.
fn about_each(
    db: &mut dyn Connection,
    sql: &str,
    tables: &[TableName],
) -> Result<Vec<Vec<Vec<Value>>>> {
    let sql = format!(
        "SELECT found.*, nth FROM (SELECT to_regclass(name)::oid AS table_id, nth
           FROM unnest((SELECT $1::text[])) WITH ORDINALITY named (name, nth) OFFSET 0) wanted,
         LATERAL ({sql} OFFSET 0) found"
    );
    let mut found = vec![Vec::new(); tables.len()];
    if !tables.is_empty() {
        for mut row in db.rows(&sql, &[Value::List(tables.iter().map(named).collect())])? {
            let nth = row.pop().and_then(|nth| nth.as_int()).unwrap_or(1);
            found[nth as usize - 1].push(row);
        }
    }
    Ok(found)
}

pub(crate) fn locate(
    db: &mut dyn Connection,
    tables: &[TableName],
) -> Result<Vec<Option<Located>>> {
    let sql = "SELECT concat_ws('/', extract(epoch FROM pg_postmaster_start_time()), current_database(), oid),
                      CASE WHEN reltuples > 0 THEN reltuples::int8 END FROM pg_class WHERE oid = table_id";
    let located = |row: &Vec<Value>| (row[0].to_string(), row[1].as_int().map(|rows| rows as u64));
    Ok(about_each(db, sql, tables)?.iter().map(|rows| rows.first().map(located)).collect())
}

pub(crate) fn describe(db: &mut dyn Connection, names: &[TableName]) -> Result<Vec<Option<Table>>> {
    let sql = format!(
        "SELECT attname, declaration, built_in, attnotnull, pg_get_expr(adbin, adrelid),
                attidentity <> '', attgenerated <> '', relhasindex,
                relhastriggers OR relhassubclass
                  OR (SELECT typtype = 'd' OR typcollation <> attcollation FROM pg_type WHERE oid = atttypid)
                  OR (SELECT count(*) > 0 FROM pg_constraint WHERE conrelid = table_id AND contype IN ('c', 'f'))
                  OR (SELECT count(*) > 0 FROM pg_policy WHERE polrelid = table_id)
         FROM pg_attribute a JOIN pg_class c ON c.oid = attrelid AND relkind IN ('r', 'p', 'v', 'm', 'f')
         LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum, {BASE_TYPE}
         WHERE attrelid = table_id AND attnum > 0 AND NOT attisdropped ORDER BY attnum"
    );
    let columns = about_each(db, &sql, names)?;
    let mut tables: Vec<_> =
        names.iter().zip(&columns).map(|(name, rows)| table(name, rows)).collect();
    // Most tables have nothing that a further query would find.
    let flagged =
        |flag: usize| columns.iter().map(move |rows| rows.iter().any(|row| is_true(&row[flag])));
    read_indexes(db, chosen(&mut tables, flagged(7)))?;
    read_rules(db, chosen(&mut tables, flagged(8)))?;
    Ok(tables)
}

fn table(name: &TableName, columns: &[Vec<Value>]) -> Option<Table> {
    let mut table = Table::new(name.clone(), columns.iter().map(|row| table_column(row)).collect());
    for column in &table.columns {
        let phrase = |declared| format!("type {declared} of `{}`", column.name);
        table.extras.extend(column.declaration_in(THIS_DATABASE).map(phrase));
    }
    (!columns.is_empty()).then_some(table)
}

fn chosen(tables: &mut [Option<Table>], flags: impl Iterator<Item = bool>) -> Vec<&mut Table> {
    tables
        .iter_mut()
        .zip(flags)
        .filter_map(|(table, flag)| table.as_mut().filter(|_| flag))
        .collect()
}

fn names_of(tables: &[&mut Table]) -> Vec<TableName> {
    tables.iter().map(|table| table.name.clone()).collect()
}

/// Adds the foreign keys, and a phrase for each rule that a [`Table`] cannot express.
fn read_rules(db: &mut dyn Connection, tables: Vec<&mut Table>) -> Result<()> {
    let sql = "SELECT format('check `%s`', conname) FROM pg_constraint WHERE conrelid = table_id AND contype = 'c'
        UNION ALL SELECT format('trigger `%s`', tgname) FROM pg_trigger WHERE tgrelid = table_id AND NOT tgisinternal
        UNION ALL SELECT format('policy `%s`', polname) FROM pg_policy WHERE polrelid = table_id
        UNION ALL SELECT format('collation of `%s`', attname) FROM pg_attribute JOIN pg_type y ON y.oid = atttypid
                  WHERE attrelid = table_id AND attnum > 0 AND attcollation <> typcollation
        UNION ALL SELECT format('domain of `%s`', attname) FROM pg_attribute JOIN pg_type y ON y.oid = atttypid
                  WHERE attrelid = table_id AND typtype = 'd'
        UNION ALL SELECT 'partitions or child tables, whose rows it includes' FROM pg_class
                  WHERE oid = table_id AND relhassubclass";
    let names = names_of(&tables);
    let found = foreign_keys(db, "conrelid", &names)?.into_iter().zip(about_each(db, sql, &names)?);
    for (table, (keys, extras)) in tables.into_iter().zip(found) {
        table.foreign_keys = keys.into_iter().map(|(_, key)| key).collect();
        table.extras.extend(extras.iter().map(|row| row[0].to_string()));
    }
    Ok(())
}

pub(crate) fn phrases(
    db: &mut dyn Connection,
    sql: &str,
    parameters: &[Value],
) -> Result<Vec<String>> {
    Ok(db.rows(sql, parameters)?.iter().map(|row| row[0].to_string()).collect())
}

pub(crate) fn describe_columns(
    db: &mut dyn Connection,
    names: &[TableName],
) -> Result<Vec<Option<Table>>> {
    let sql = format!(
        "SELECT found.*, place FROM unnest($1::text[]) WITH ORDINALITY wanted (name, place),
         LATERAL (SELECT attname, declaration, built_in, attnotnull, pg_get_expr(adbin, adrelid),
                    attidentity <> '', attgenerated <> '', attnum
                  FROM pg_attribute a JOIN pg_class c ON c.oid = attrelid AND relkind IN ('r', 'p', 'v', 'm', 'f')
                  LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum, {BASE_TYPE}
                  WHERE attrelid = (SELECT to_regclass(name)::oid) AND attnum > 0 AND NOT attisdropped OFFSET 0) found
         ORDER BY place, attnum"
    );
    let rows = db.rows(&sql, &[Value::List(names.iter().map(named).collect())])?;
    let table = |(name, place): (&TableName, i64)| {
        let own = rows.iter().filter(|row| row.last() == Some(&Value::Int(place)));
        let columns: Vec<_> = own.map(|row| table_column(row)).collect();
        (!columns.is_empty()).then(|| Table::new(name.clone(), columns))
    };
    Ok(names.iter().zip(1..).map(table).collect())
}

fn typed_column(name: Text, declaration: &Value, built_in: &Value) -> TableColumn {
    let (engine, declaration) =
        (if is_true(built_in) { ENGINE } else { THIS_DATABASE }, declaration.to_string());
    let column = TableColumn::new(name, declared_type(&declaration));
    TableColumn { native: Some(Native { engine, declaration }), ..column }
}

fn table_column(row: &[Value]) -> TableColumn {
    let column = typed_column(text(&row[0]), &row[1], &row[2]);
    let (expression, generated) = (row[4].as_str(), is_true(&row[6]));
    let is_serial = matches!(column.ty, Type::Int { .. })
        && expression.is_some_and(|it| it.starts_with("nextval("));
    let default =
        expression.filter(|_| !is_serial && !generated).and_then(|sql| default(sql, &column.ty));
    TableColumn {
        required: is_true(&row[3]),
        default,
        identity: is_serial || is_true(&row[5]),
        generated,
        ..column
    }
}

/// A query's column, given the ids of its type and of the table column that it shows, if any.
pub(crate) fn result_column(
    db: &mut dyn Connection,
    name: Text,
    ids: [i64; 3],
) -> Result<TableColumn> {
    let sql = format!(
        "SELECT declaration, built_in FROM (SELECT $1::int8::oid AS atttypid, coalesce((SELECT atttypmod
           FROM pg_attribute WHERE attrelid = $2::int8::oid AND attnum = $3::int8), -1) AS atttypmod) a, {BASE_TYPE}"
    );
    let row = db.rows(&sql, &ids.map(Value::Int))?.concat();
    Ok(typed_column(name, &row[0], &row[1]))
}

fn default(sql: &str, ty: &Type) -> Option<ColumnDefault> {
    const NOW: [&str; 6] = [
        "now()",
        "CURRENT_TIMESTAMP",
        "LOCALTIMESTAMP",
        "CURRENT_DATE",
        "LOCALTIME",
        "transaction_timestamp()",
    ];
    let is_type =
        |cast: &str| cast.chars().all(|it| it.is_alphanumeric() || " _.,()[]\"".contains(it));
    let bare =
        sql.rsplit_once("::").filter(|(_, cast)| is_type(cast)).map_or(sql, |(bare, _)| bare);
    let quoted = bare.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    let quoted = quoted.filter(|inner| !inner.replace("''", "").contains('\''));
    let is_now = |name: &&str| sql.strip_prefix(name).is_some_and(|digits| digits.len() <= 3);
    Some(ColumnDefault::Literal(match (quoted, ty) {
        _ if bare == "NULL" => return None,
        _ if NOW.iter().any(is_now) => return Some(ColumnDefault::Now),
        (Some("{}"), Type::List(_)) => Value::List(Vec::new()),
        (Some(hex), Type::Bytes(_))
            if let Ok(bytes) = const_hex::decode(hex.trim_start_matches("\\x")) =>
        {
            Value::Bytes(bytes)
        }
        (Some(inner), _) if !matches!(ty, Type::Bytes(_)) => inner.replace("''", "'").into(),
        (None, _) if let Ok(flag) = bare.parse::<bool>() => flag.into(),
        (None, _) if let Some(number) = Decimal::parse(bare.trim_matches(['(', ')'])) => {
            number.into()
        }
        _ => return Some(ColumnDefault::Other(sql.into())),
    }))
}

fn read_indexes(db: &mut dyn Connection, tables: Vec<&mut Table>) -> Result<()> {
    let columns = column_names("indrelid", "indkey[:indnkeyatts - 1]");
    let sql = format!(
        "SELECT relname, indisprimary, indisunique, indpred IS NULL AND indexprs IS NULL AND amname = 'btree', {columns}
         FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = relam
         WHERE indrelid = table_id AND indisvalid ORDER BY indexrelid"
    );
    let found = about_each(db, &sql, &names_of(&tables))?;
    tables.into_iter().zip(found).for_each(|(table, rows)| add_indexes(table, &rows));
    Ok(())
}

fn add_indexes(table: &mut Table, rows: &[Vec<Value>]) {
    for row in rows {
        let (name, columns) = (text(&row[0]), texts(&row[4]));
        match (is_true(&row[1]), is_true(&row[3])) {
            (true, _) => table.primary_key = columns,
            (false, true) => table.indexes.push(Index { name, columns, unique: is_true(&row[2]) }),
            (false, false) => {
                table.extras.push(format!("partial, expression or special index `{name}`"))
            }
        }
    }
}

/// For each table, the keys whose `end` it is, each with the table that has it.
pub(crate) fn foreign_keys(
    db: &mut dyn Connection,
    end: &str,
    tables: &[TableName],
) -> Result<Vec<Vec<(TableName, ForeignKey)>>> {
    let sql = format!(
        "SELECT {}, conname, {}, {}, {}, confdeltype::text, confupdtype::text FROM pg_constraint
         WHERE {end} = table_id AND contype = 'f' AND conparentid = 0 ORDER BY oid",
        name_parts("conrelid"),
        column_names("conrelid", "conkey"),
        name_parts("confrelid"),
        column_names("confrelid", "confkey"),
    );
    let action = |code: &Value| match code.as_str() {
        Some("r") => "RESTRICT",
        Some("c") => "CASCADE",
        Some("n") => "SET NULL",
        Some("d") => "SET DEFAULT",
        _ => "NO ACTION",
    };
    let key = |row: &[Value]| ForeignKey {
        name: Some(text(&row[1])),
        columns: texts(&row[2]),
        parent: table_name(&row[3]),
        parent_columns: texts(&row[4]),
        on_delete: action(&row[5]).into(),
        on_update: action(&row[6]).into(),
    };
    let keys =
        |rows: &Vec<Vec<Value>>| rows.iter().map(|row| (table_name(&row[0]), key(row))).collect();
    Ok(about_each(db, &sql, tables)?.iter().map(keys).collect())
}

pub(crate) fn list(db: &mut dyn Connection) -> Result<Listing> {
    let owned_by = |kinds| {
        format!("EXISTS (SELECT FROM pg_depend WHERE objid = o.oid AND deptype IN ({kinds}))")
    };
    let (in_extension, in_column) = (owned_by("'e'"), owned_by("'a', 'i'"));
    let sql = format!(
        "SELECT {}, relkind::text FROM pg_class o JOIN pg_namespace s ON s.oid = relnamespace
         WHERE {USER_SCHEMA} AND NOT relispartition AND NOT {in_extension}
           AND (relkind IN ('r', 'p', 'v', 'm', 'f') OR relkind = 'S' AND NOT {in_column})
         ORDER BY nspname, relname",
        name_parts("o.oid")
    );
    let mut listing = Listing::default();
    for row in db.rows(&sql, &[])? {
        let name = table_name(&row[0]);
        match row[1].as_str() {
            Some("r" | "p") => listing.tables.push(name),
            Some("f") => listing.others.push(format!("foreign table `{name}`")),
            Some("S") => listing.others.push(format!("sequence `{name}`")),
            _ => listing.others.push(format!("view `{name}`")),
        }
    }
    let sql = format!(
        "SELECT DISTINCT format('routine `%s`', proname) FROM pg_proc o
         JOIN pg_namespace s ON s.oid = pronamespace WHERE {USER_SCHEMA} AND NOT {in_extension} ORDER BY 1"
    );
    listing.others.extend(phrases(db, &sql, &[])?);
    Ok(listing)
}

fn table_name(parts: &Value) -> TableName {
    let [schema, name] = <[Text; 2]>::try_from(texts(parts)).unwrap_or_default();
    TableName { schema: Some(schema).filter(|it| !it.is_empty()), name }
}

fn text(value: &Value) -> Text {
    value.to_string().into()
}

fn texts(list: &Value) -> Vec<Text> {
    if let Value::List(items) = list { items.iter().map(text).collect() } else { Vec::new() }
}

fn is_true(flag: &Value) -> bool {
    *flag == Value::Bool(true)
}
