//! Reads indexes and foreign keys from `information_schema`.

use mig_core::{Result, Text, Value};
use mig_sql::{ForeignKey, Index, Table, TableName};

use crate::catalog::about_each;
use crate::connection::MySqlConnection;
use crate::declaration::Declaration;
use crate::layout::WIDEST_KEY;
use crate::link::Rows;
use crate::value::text;

pub(crate) const INDEXES: &str = "
    SELECT index_name, non_unique, column_name, sub_part, index_type FROM information_schema.statistics
    WHERE table_schema = ? AND table_name = ? ORDER BY index_name, seq_in_index";
pub(crate) const KEY_COLUMNS: &str = "
    SELECT constraint_name, column_name, referenced_table_schema, referenced_table_name, referenced_column_name
    FROM information_schema.key_column_usage
    WHERE table_schema = ? AND table_name = ? AND referenced_table_name IS NOT NULL ORDER BY 1, ordinal_position";
pub(crate) const KEY_RULES: &str = "
    SELECT constraint_name, delete_rule, update_rule FROM information_schema.referential_constraints
    WHERE constraint_schema = ? AND table_name = ? ORDER BY 1";

/// Adds what [`INDEXES`] found.
pub(crate) fn add_indexes(db: &MySqlConnection, table: &mut Table, indexes: &Rows) {
    for parts in indexes.chunk_by(|a, b| a[0] == b[0]) {
        let (name, unique) = (text(&parts[0][0]), text(&parts[0][1]) == "0");
        let columns: Vec<_> = parts.iter().map(|part| text(&part[2])).collect();
        let is_plain = matches!(&*text(&parts[0][4]), "BTREE" | "HASH")
            && parts.iter().all(|part| !part[2].is_null());
        // An index of whole columns finds what one of their beginnings does, if it can be built.
        let is_whole = parts.iter().all(|part| part[3].is_null());
        let can_be_whole =
            || !unique && width(db, table, &columns).is_some_and(|it| it <= WIDEST_KEY);
        if name == "PRIMARY" {
            table.primary_key = columns;
        } else if is_plain && (is_whole || can_be_whole()) {
            table.indexes.push(Index { name, columns, unique });
        } else {
            table.extras.push(format!("prefix, expression, full-text or spatial index `{name}`"));
        }
    }
}

fn width(db: &MySqlConnection, table: &Table, columns: &[Text]) -> Option<u32> {
    columns
        .iter()
        .map(|name| Declaration::new(&db.flavor.declare(table.column(name)?)).width())
        .sum()
}

/// The keys that [`KEY_COLUMNS`] and [`KEY_RULES`] found.
pub(crate) fn foreign_keys(db: &MySqlConnection, columns: &Rows, rules: &Rows) -> Vec<ForeignKey> {
    let foreign_key = |rules: &Vec<Value>| {
        let parts: Vec<_> =
            columns.iter().filter(|part| text(&part[0]) == text(&rules[0])).collect();
        Some(ForeignKey {
            name: Some(text(&rules[0])),
            columns: parts.iter().map(|part| text(&part[1])).collect(),
            parent: db.table_name(&parts.first()?[2], &parts[0][3]),
            parent_columns: parts.iter().map(|part| text(&part[4])).collect(),
            on_delete: text(&rules[1]),
            on_update: text(&rules[2]),
        })
    };
    rules.iter().filter_map(foreign_key).collect()
}

pub(crate) fn referrers(
    db: &mut MySqlConnection,
    parent: &TableName,
) -> Result<Vec<(TableName, ForeignKey)>> {
    let sql = "SELECT DISTINCT table_schema, table_name FROM information_schema.key_column_usage
               WHERE referenced_table_schema = ? AND referenced_table_name = ?
               AND table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')";
    let [schema, name] = db.named(parent);
    let (parent, mut found) = (db.table_name(&schema, &name), Vec::new());
    let children = db.rows(sql, &[schema, name])?;
    let children: Vec<_> = children.iter().map(|row| db.table_name(&row[0], &row[1])).collect();
    for (child, [columns, rules]) in
        children.iter().zip(about_each(db, [KEY_COLUMNS, KEY_RULES], &children)?)
    {
        let points_here = |key: &ForeignKey| {
            key.parent.schema == parent.schema && key.parent.name.eq_ignore_ascii_case(&parent.name)
        };
        let keys = foreign_keys(db, &columns, &rules).into_iter().filter(points_here);
        found.extend(keys.map(|key| (child.clone(), key)));
    }
    Ok(found)
}
