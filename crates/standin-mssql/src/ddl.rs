//! Statements that define things, each of which also keeps the catalog up to date.

use std::path::PathBuf;

use rusqlite::{Connection, Params, params};

use crate::translate::{SCHEMA_MARK, hide, name, parts, quoted, reveal, to_sqlite, unknown};
use crate::types::{NAMES, Ty};
use crate::{Outcome, Server, functions, refuse};

const DEFAULT_COLLATION: &str = "SQL_Latin1_General_CP1_CI_AS";
const CATALOG: [&str; 3] = ["`sys::columns`", "`sys::index_columns`", "`sys::foreign_key_columns`"];
const ACTION: &str = "NO ACTION|CASCADE|SET NULL|SET DEFAULT";

pub(crate) fn file(server: &Server, database: &str) -> PathBuf {
    server.folder.join(format!("{}.sqlite", hide(&database.to_lowercase())))
}

pub(crate) fn create_database(server: &Server, database: &str) -> Outcome {
    let db = Connection::open(file(server, database))?;
    functions::register(&db)?;
    db.execute_batch(&format!("PRAGMA synchronous = OFF; {}", include_str!("catalog.sql")))?;
    Ok(db.execute("INSERT INTO `sys::databases` (name) VALUES (?)", [database]).map(drop)?)
}

pub(crate) fn exists(db: &Connection, rows: &str, parameters: impl Params) -> Outcome<bool> {
    Ok(db.prepare_cached(&format!("SELECT 1 FROM {rows}"))?.exists(parameters)?)
}

pub(crate) fn run(db: &Connection, sql: &str) -> Outcome {
    if let Some([table, items]) = parts(sql, r"CREATE TABLE (\S+) \( (.*) \)") {
        create_table(db, table, items)
    } else if let Some([table, unchecked, item]) =
        parts(sql, r"ALTER TABLE (\S+) (WITH NOCHECK )?ADD (.*)")
    {
        add(db, table, item, unchecked.is_empty())
    } else if let Some([key]) = parts(sql, r"ALTER TABLE \S+ WITH CHECK CHECK CONSTRAINT (\S+)") {
        db.execute(
            "UPDATE `sys::foreign_key_columns` SET is_not_trusted = 0 WHERE name = ?",
            [name(key)],
        )?;
        check_foreign_keys(db, None, false)
    } else if let Some([unique, index, table, columns, filter]) =
        parts(sql, r"CREATE (UNIQUE )?INDEX (\S+) ON (\S+) \( ([^()]*) \)( WHERE .*)?")
    {
        create_index(db, table, &name(index), columns, !unique.is_empty(), filter)
    } else if let Some([key]) = parts(sql, r"ALTER TABLE \S+ DROP CONSTRAINT (\S+)") {
        match db.execute("DELETE FROM `sys::foreign_key_columns` WHERE name = ?", [name(key)])? {
            0 => refuse(3728, format!("'{}' is not a constraint.", name(key))),
            _ => Ok(()),
        }
    } else if let Some([optional, table]) = parts(sql, r"DROP TABLE (IF EXISTS )?(\S+)") {
        let referrers =
            "`sys::foreign_key_columns` WHERE referenced_object_id = ?1 AND object_id <> ?1";
        if exists(db, referrers, [name(table)])? {
            return refuse(3726, "The table is referenced by a FOREIGN KEY constraint.");
        }
        db.execute_batch(&reveal(&format!("DROP TABLE {optional}{table}")))?;
        in_catalog(db, "DELETE FROM {} WHERE object_id = ?", &[&name(table)])
    } else if let Some([schema]) = parts(sql, r"CREATE SCHEMA (\S+)") {
        Ok(db.execute("INSERT INTO `sys::schemas` VALUES (?)", [name(schema)]).map(drop)?)
    } else {
        unknown(sql)
    }
}

pub(crate) fn rename(db: &Connection, old: &str, new: &str) -> Outcome {
    let schema = old.find(SCHEMA_MARK).map_or("", |at| &old[..at + SCHEMA_MARK.len()]);
    let new = format!("{schema}{new}");
    db.execute_batch(&reveal(&format!("ALTER TABLE {} RENAME TO {}", quoted(old), quoted(&new))))?;
    let sql = "UPDATE `sys::foreign_key_columns` SET referenced_object_id = ? WHERE referenced_object_id = ?";
    db.execute(sql, [&new, old])?;
    in_catalog(db, "UPDATE {} SET object_id = ? WHERE object_id = ?", &[&new, old])
}

fn in_catalog(db: &Connection, template: &str, parameters: &[&str]) -> Outcome {
    for table in CATALOG {
        db.execute(&template.replace("{}", table), rusqlite::params_from_iter(parameters))?;
    }
    Ok(())
}

fn create_table(db: &Connection, table: &str, items: &str) -> Outcome {
    if let Some((schema, _)) = name(table).split_once(SCHEMA_MARK)
        && !exists(db, "`sys::schemas` WHERE name = ?", [schema])?
    {
        return refuse(2760, format!("The schema '{schema}' does not exist."));
    }
    let mut depth = 0;
    let items = items.split(|it| {
        depth += i32::from(it == '(') - i32::from(it == ')');
        it == ',' && depth == 0
    });
    let is_key = |item: &&str| parts::<0>(item, "(?:CONSTRAINT|PRIMARY|FOREIGN) .*").is_some();
    let (keys, columns): (Vec<_>, Vec<_>) = items.map(str::trim).partition(is_key);
    let columns: Vec<_> = columns.iter().map(|it| column(db, table, it)).collect::<Outcome<_>>()?;
    let temporary = if is_temporary(table) { "TEMP " } else { "" };
    db.execute_batch(&format!(
        "CREATE {temporary}TABLE {} ({})",
        reveal(table),
        columns.join(", ")
    ))?;
    keys.iter().try_for_each(|key| add(db, table, key, true))
}

fn is_temporary(table: &str) -> bool {
    name(table).starts_with('#')
}

fn add(db: &Connection, table: &str, item: &str, is_checked: bool) -> Outcome {
    let foreign = format!(
        r"(?:CONSTRAINT (\S+) )?FOREIGN KEY \( (.*) \) REFERENCES (\S+) \( (.*) \)(?: ON DELETE ({ACTION}))?(?: ON UPDATE ({ACTION}))?"
    );
    if let Some([columns]) = parts(item, r"(?:CONSTRAINT \S+ )?PRIMARY KEY \( (.*) \)") {
        create_index(db, table, "PK", columns, true, "")
    } else if let Some(key) = parts(item, &foreign) {
        add_foreign_key(db, table, key, is_checked)
    } else {
        Ok(db.execute_batch(&format!(
            "ALTER TABLE {} ADD {}",
            reveal(table),
            column(db, table, item)?
        ))?)
    }
}

/// Records a column, and gives its definition for SQLite.
fn column(db: &Connection, table: &str, item: &str) -> Outcome<String> {
    let syntax = format!(
        r"(\S+) ((?:{NAMES})(?: \( [^()]* \))?)(?: COLLATE (\w+))?( IDENTITY(?: \( 1 , 1 \))?)?(?: NULL|( NOT NULL))?(?: DEFAULT (.*?))?( CHECK .*)?"
    );
    let Some([column, declared, collation, identity, required, default, check]) =
        parts(item, &syntax)
    else {
        return unknown(item);
    };
    let (ty, is_identity) = (Ty::parse(declared)?, !identity.is_empty());
    let collation = if collation.is_empty() { DEFAULT_COLLATION } else { collation };
    if !is_temporary(table) {
        let definition = (!default.is_empty()).then(|| as_written(default));
        let has_collation = ty.is_text() && ty.name != "xml";
        db.execute(
            "INSERT INTO `sys::columns` VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                name(table),
                name(column),
                ty.name,
                ty.bytes(),
                ty.precision(),
                ty.scale(),
                has_collation.then_some(collation),
                required.is_empty() && !is_identity,
                is_identity,
                definition
            ],
        )?;
    }
    // The first word of a type gives SQLite its affinity.
    let storage = match ty.name.as_str() {
        _ if is_identity => "INTEGER PRIMARY KEY AUTOINCREMENT".into(),
        "real" | "float" => format!("'REAL {declared}'"),
        _ if ty.is_integer() => format!("'INTEGER {declared}'"),
        _ if ty.is_binary() => format!("'BLOB {declared}'"),
        _ if ty.is_moment() => format!("'TEXT {declared}' COLLATE moment"),
        "decimal" | "numeric" | "money" | "smallmoney" => {
            format!("'TEXT {declared}' COLLATE number")
        }
        _ => format!("'TEXT {declared}' {}", to_sqlite(&format!("COLLATE {collation}"))?),
    };
    let default = match default {
        "" => String::new(),
        _ if parts::<0>(default, r"(?:SYSDATETIME\w*|GETDATE) \( \)").is_some() => {
            " DEFAULT CURRENT_TIMESTAMP".into()
        }
        _ => to_sqlite(&format!(" DEFAULT {default}"))?,
    };
    let (column, check) = (reveal(column), to_sqlite(check)?);
    Ok(format!(
        "{column} {storage}{required}{default}{check} CHECK (typeof(convert({column}, '{declared}')) <> '')"
    ))
}

/// Tokens as the server shows a default.
fn as_written(tokens: &str) -> String {
    let text = tokens.replace(' ', "").replace("-'", "'-");
    format!(
        "({})",
        text.strip_prefix("x'")
            .map_or_else(|| reveal(&text), |hex| format!("0x{}", hex.trim_matches('\'')))
    )
}

fn create_index(
    db: &Connection,
    table: &str,
    index: &str,
    columns: &str,
    unique: bool,
    filter: &str,
) -> Outcome {
    let (id, is_primary) = (name(table), index == "PK");
    let shown =
        filter.strip_prefix(" WHERE ").map(|it| format!("({})", reveal(&it.replace('`', ""))));
    for (ordinal, column) in (1..).zip(columns.split(" , ").map(name)) {
        let unfit = "`sys::columns` WHERE object_id = ? AND name = ? AND (max_length < 0 OR (is_nullable AND ?))";
        if exists(db, unfit, params![id, column, is_primary])? {
            return refuse(1919, format!("The column '{column}' is invalid for use in this key."));
        }
        let row = params![id, index, ordinal, column, is_primary, unique, shown];
        db.execute("INSERT INTO `sys::index_columns` VALUES (?, ?, ?, ?, ?, ?, ?)", row)?;
    }
    if !unique {
        return Ok(());
    }
    // To a unique index, nulls are equal.
    let as_text: Vec<_> = columns.split(" , ").map(|column| format!("quote({column})")).collect();
    for terms in [columns, &as_text.join(", ")] {
        let unique_name: String =
            db.query_one("SELECT hex(randomblob(8))", [], |row| row.get(0))?;
        db.execute_batch(&reveal(&format!(
            "CREATE UNIQUE INDEX `{unique_name}` ON {table} ({terms}){filter}"
        )))?;
    }
    Ok(())
}

fn add_foreign_key(db: &Connection, table: &str, key: [&str; 6], is_checked: bool) -> Outcome {
    let [key, columns, parent, parent_columns, on_delete, on_update] = key;
    let key =
        if key.is_empty() { format!("FK_{}_{}", name(table), name(columns)) } else { name(key) };
    let actions = [on_delete, on_update].map(|it| if it.is_empty() { "NO ACTION" } else { it });
    let [on_delete, on_update] = actions.map(|action| action.to_uppercase().replace(' ', "_"));
    let pairs = columns.split(" , ").map(name).zip(parent_columns.split(" , ").map(name));
    for (ordinal, (column, parent_column)) in (1..).zip(pairs) {
        let alike = "`sys::columns` a JOIN `sys::columns` b USING (system_type_id, max_length, precision, scale)
            WHERE a.collation_name IS b.collation_name AND (a.object_id, a.name, b.object_id, b.name) = (?, ?, ?, ?)";
        if !exists(db, alike, params![name(table), column, name(parent), parent_column])? {
            return refuse(
                1778,
                format!("'{column}' differs in type or collation from '{parent_column}'."),
            );
        }
        let row = params![
            name(table),
            key,
            ordinal,
            column,
            name(parent),
            parent_column,
            on_delete,
            on_update,
            !is_checked
        ];
        db.execute(
            "INSERT INTO `sys::foreign_key_columns` VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            row,
        )?;
    }
    check_foreign_keys(db, None, false)
}

/// SQLite cannot add a key to a table, so orphans are looked for after each statement. A key that
/// was added unchecked counts only when its own table was `written`.
pub(crate) fn check_foreign_keys(
    db: &Connection,
    written: Option<&str>,
    after_delete: bool,
) -> Outcome {
    let mut keys = db.prepare_cached(
        "SELECT name, on_delete = 'CASCADE', format('%Q AS c WHERE %s AND NOT EXISTS (SELECT 1 FROM %Q AS p WHERE %s)',
            object_id, group_concat(format('c.%Q IS NOT NULL', parent_column_id), ' AND '), referenced_object_id,
            group_concat(format('p.%Q = c.%Q', referenced_column_id, parent_column_id), ' AND '))
         FROM `sys::foreign_key_columns` WHERE NOT is_not_trusted OR object_id = ? GROUP BY name",
    )?;
    for key in keys.query_map([written], |row| row.try_into())? {
        let (key, cascades, orphans): (String, bool, String) = key?;
        if cascades && after_delete {
            db.execute(&format!("DELETE FROM {orphans}"), [])?;
        } else if exists(db, &orphans, [])? {
            return refuse(
                547,
                format!("The statement conflicted with the FOREIGN KEY constraint '{key}'."),
            );
        }
    }
    Ok(())
}
