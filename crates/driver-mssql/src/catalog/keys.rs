use mig_core::{Result, Text, Value};
use mig_sql::{Connection, ForeignKey, Index, Table, TableName};

use super::{about, is_set, table_name, text};

const INDEXES: &str = "
    SELECT i.name, i.is_primary_key, i.is_unique, i.type, i.is_disabled, i.filter_definition,
        COL_NAME(c.object_id, c.column_id)
    FROM sys.indexes i JOIN sys.index_columns c ON c.object_id = i.object_id AND c.index_id = i.index_id
    WHERE i.object_id = OBJECT_ID(@P1) AND (c.key_ordinal > 0 OR i.type > 2)
    ORDER BY i.index_id, c.key_ordinal";

/// A disabled key constrains nothing.
const FOREIGN_KEYS: &str = "
    SELECT f.object_id, f.name, f.delete_referential_action_desc, f.update_referential_action_desc,
        NULLIF(OBJECT_SCHEMA_NAME(f.parent_object_id), SCHEMA_NAME()), OBJECT_NAME(f.parent_object_id),
        NULLIF(OBJECT_SCHEMA_NAME(f.referenced_object_id), SCHEMA_NAME()), OBJECT_NAME(f.referenced_object_id),
        COL_NAME(f.parent_object_id, c.parent_column_id), COL_NAME(f.referenced_object_id, c.referenced_column_id)
    FROM sys.foreign_keys f JOIN sys.foreign_key_columns c ON c.constraint_object_id = f.object_id
    WHERE f.is_disabled = 0";

/// Fills in the keys and indexes of a table that has its columns.
pub(super) fn read(db: &mut dyn Connection, table: &mut Table) -> Result<()> {
    for parts in about(db, INDEXES, &table.name)?.chunk_by(|a, b| a[0] == b[0]) {
        let first = &parts[0];
        let columns = spelled(table, parts.iter().map(|part| text(&part[6])));
        let is_tree = matches!(first[3], Value::Int(1 | 2)) && !is_set(&first[4]);
        if is_set(&first[1]) {
            table.primary_key = columns;
        } else if is_tree && first[5].as_str().is_none_or(|it| only_skips_nulls(it, &columns)) {
            table.indexes.push(Index { name: text(&first[0]), columns, unique: is_set(&first[2]) });
        } else {
            table.extras.push(format!("filtered, disabled or special index `{}`", first[0]));
        }
    }
    for (_, key) in foreign_keys(db, "parent_object_id", &table.name)? {
        let columns = spelled(table, key.columns.iter().cloned());
        table.foreign_keys.push(ForeignKey { columns, ..key });
    }
    Ok(())
}

pub(crate) fn referrers(
    db: &mut dyn Connection,
    parent: &TableName,
) -> Result<Vec<(TableName, ForeignKey)>> {
    foreign_keys(db, "referenced_object_id", parent)
}

/// The names of the foreign keys from and to a table that were added without a check.
pub(crate) fn untrusted_keys(
    db: &mut dyn Connection,
    table: &TableName,
) -> Result<Vec<(TableName, Text)>> {
    let sql = "SELECT OBJECT_SCHEMA_NAME(parent_object_id), OBJECT_NAME(parent_object_id), name
               FROM sys.foreign_keys WHERE is_not_trusted = 1 AND is_disabled = 0
               AND OBJECT_ID(@P1) IN (parent_object_id, referenced_object_id)";
    Ok(about(db, sql, table)?.iter().map(|row| (table_name(row), text(&row[2]))).collect())
}

fn spelled(table: &Table, names: impl Iterator<Item = Text>) -> Vec<Text> {
    names.map(|name| table.column(&name).map_or(name, |column| column.name.clone())).collect()
}

/// Such a filter makes a unique index what it is elsewhere, where nulls never clash.
fn only_skips_nulls(filter: &str, columns: &[Text]) -> bool {
    filter.split(" AND ").all(|term| {
        let name = term.trim_matches(['(', ')']).strip_suffix(" IS NOT NULL");
        name.is_some_and(|name| columns.iter().any(|it| it == name.trim_matches(['[', ']'])))
    })
}

/// The keys that have `table` at this `end`, each with the table that it belongs to.
fn foreign_keys(
    db: &mut dyn Connection,
    end: &str,
    table: &TableName,
) -> Result<Vec<(TableName, ForeignKey)>> {
    let sql = format!(
        "{FOREIGN_KEYS} AND f.{end} = OBJECT_ID(@P1) ORDER BY f.object_id, c.constraint_column_id"
    );
    let key = |parts: &[Vec<Value>]| {
        let first = &parts[0];
        let [on_delete, on_update] =
            [2, 3].map(|index| text(&first[index]).replace('_', " ").into());
        let [columns, parent_columns] =
            [8, 9].map(|index| parts.iter().map(|part| text(&part[index])).collect());
        let (name, parent) = (Some(text(&first[1])), table_name(&first[6..]));
        (
            table_name(&first[4..]),
            ForeignKey { name, columns, parent, parent_columns, on_delete, on_update },
        )
    };
    Ok(about(db, &sql, table)?.chunk_by(|a, b| a[0] == b[0]).map(key).collect())
}
